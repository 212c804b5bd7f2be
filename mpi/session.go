package mpi

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/mpi/internal/libmpi"
)

// session is a started library, which has a thread to itself since MPI must end on the one where it began.
type session struct {
	comm    *libmpi.Comm
	network *network
	host    host
	stop    chan struct{}
	stopped chan error
}

// started keeps the one session that a process can have, with its watcher, from being collected.
var started atomic.Pointer[session]

// start starts MPI under a launcher. Its calls cannot be cancelled, so giving up leaves them running.
func start(ctx context.Context, l launcher, c Config) (*session, error) {
	names := l.libraries
	if c.Library != "" {
		names = []string{c.Library}
	}
	s := &session{stop: make(chan struct{}), stopped: make(chan error, 1)}
	if !started.CompareAndSwap(nil, s) {
		return nil, fault.New(fault.Unsupported, "a process can start MPI only once")
	}
	lib, err := libmpi.Open(names...)
	if err != nil {
		started.Store(nil)
		return nil, fault.New(fault.Unsupported, "the process was started by %s, but no MPI library loads (WEFT_MPI_LIBRARY can name one): %w", l.name, err)
	}
	memory, err := newStaging()
	if err != nil {
		started.Store(nil)
		return nil, err
	}
	ready := make(chan error, 1)
	go s.run(l, lib, memory, ready)
	if err := await(ctx, c.Timeout, ready); err != nil {
		return nil, fmt.Errorf("starting %v: %w", lib, err)
	}
	s.network = newNetwork(s.comm, memory, c.Timeout)
	return s, nil
}

func (s *session) run(l launcher, lib *libmpi.Library, memory *staging, ready chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	dismiss := watch(l)
	finalize := func() error {
		memory.free() // first, so that the library's hook on munmap is not in use as it is unloaded
		return lib.Finalize()
	}
	var err error
	if s.comm, err = lib.Init(); err == nil && l.size != 0 && s.comm.Size != l.size {
		err = errors.Join(fault.New(ErrMismatch, "the launcher does not match the library: %s started %d processes, and the library sees %d; "+
			"use the library's own launcher, or name the launcher's library in WEFT_MPI_LIBRARY", l.name, l.size, s.comm.Size), finalize())
	}
	if err == nil {
		s.host, err = meetOnHost(s.comm, memory)
	}
	ready <- err
	<-s.stop // never, unless the job ends well
	if err = finalize(); err == nil {
		dismiss()
	}
	s.stopped <- err
}

func (s *session) end(timeout time.Duration) error {
	close(s.stop)
	return await(context.Background(), timeout, s.stopped)
}

func await(ctx context.Context, timeout time.Duration, outcome <-chan error) error {
	var late <-chan time.Time
	if timeout > 0 {
		late = time.After(timeout)
	}
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-late:
		return fault.New(context.DeadlineExceeded, "timed out after %v of waiting for the other ranks", timeout)
	}
}
