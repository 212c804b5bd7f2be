// Package mpi runs [weft.PMap] across the processes of a job that mpirun or srun has started.
//
// It loads the system's library when there is a launcher, without cgo: Open MPI, MPICH or a
// relative, or any with the standard ABI of MPI-5. Without a launcher the process is a
// world of one, and needs none. On Linux, importing the package makes a program dynamically linked.
//
// Every rank must make the same calls in the same order, one at a time: those of [World.Group],
// of programs on such a group, and of [World.Close]. The ranks check that they do before each.
package mpi

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/bridge"
	"github.com/weft/weft/internal/run/collective"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/site"
	"github.com/weft/weft/internal/sys/sysinfo"
)

// The kinds of failure that only several ranks have, for use with [errors.Is].
var (
	// ErrMismatch is for a call that some rank did not make alike, or could not make. No rank
	// ran it or lost a donated argument to it, and the world can still be used. From [Init],
	// it is for a launcher that does not match the library.
	ErrMismatch = collective.ErrMismatch
	// ErrBroken is for a call that timed out, was cancelled or failed on some rank while others
	// depended on it, and for every later one. MPI cannot take a transfer back, so the process should exit.
	ErrBroken = collective.ErrBroken
)

const defaultTimeout = 10 * time.Minute

// Config configures [Init]. Its zero value is the default.
type Config struct {
	// Timeout is the longest that a rank waits for others at one time, or none if it is
	// negative. The default is WEFT_MPI_TIMEOUT, such as "90s", or else ten minutes.
	Timeout time.Duration
	// Library is the name or path of the library. The default is WEFT_MPI_LIBRARY, or
	// else the first that loads of the usual names, those that suit the launcher first.
	Library string
}

func (c Config) withDefaults() (_ Config, err error) {
	if text := os.Getenv("WEFT_MPI_TIMEOUT"); text != "" && c.Timeout == 0 {
		if c.Timeout, err = time.ParseDuration(text); err != nil {
			return c, fault.New(fault.Argument, "WEFT_MPI_TIMEOUT is %q, which is not a duration such as 90s", text)
		}
	}
	return Config{cmp.Or(c.Timeout, defaultTimeout), cmp.Or(c.Library, os.Getenv("WEFT_MPI_LIBRARY"))}, nil
}

// World is the processes of a job, which are its ranks.
type World struct {
	seat    seat
	host    host
	timeout time.Duration
	turns   *collective.World
	session *session // nil without a launcher
}

// Init joins the job's other ranks, which a process can do once. It should come before
// [weft.Open], as from then on weft keeps to this rank's share of the host's cores, memory and GPUs.
func Init(ctx context.Context, c Config) (*World, error) {
	c, err := c.withDefaults()
	if err == nil && ctx == nil {
		err = errNoContext
	}
	if err != nil {
		return nil, blame("init", err)
	}
	l, launched := findLauncher(os.Getenv)
	if !launched {
		return &World{seat: seat{0, 1}, host: alone, turns: collective.NewWorld(nil, 0, 1)}, nil
	}
	s, err := start(ctx, l, c)
	if err != nil {
		return nil, blame("init", err)
	}
	sysinfo.Share(sysinfo.Sharing{Host: s.host.ranks.among, Cores: s.host.cores.among, GPUs: s.host.masks.among, GPUPlace: s.host.masks.place})
	turns := collective.NewWorld(s.network, s.comm.Rank, s.comm.Size)
	return &World{seat{s.comm.Rank, s.comm.Size}, s.host, c.Timeout, turns, s}, nil
}

var (
	errNoContext = fault.New(fault.Argument, "the context is nil")
	errNoWorld   = fault.New(fault.Argument, "the world is nil, or did not come from Init")
)

func (w *World) orEmpty() *World { return cmp.Or(w, new(World)) }

// Rank returns this process's number, from 0.
func (w *World) Rank() int { return w.orEmpty().seat.place }

// Size returns the number of ranks.
func (w *World) Size() int { return w.orEmpty().seat.among }

// LocalRank returns this process's number among the ranks on its host.
func (w *World) LocalRank() int { return w.orEmpty().host.ranks.place }

// LocalSize returns the number of ranks on this host.
func (w *World) LocalSize() int { return w.orEmpty().host.ranks.among }

var root = bridge.Get[weft.Runtime, weft.Array, weft.Reduction, weft.Group, weft.Axis]()

// Group returns the group of the devices that each rank gives, in the order of the ranks.
// They need not give equally many. A program on it takes and returns only this rank's shards.
//
// A rank that gives none gets those like its runtime's default device: all the logical CPU
// devices, or its part of the GPUs that it sees, which the ranks on a host divide by their UUIDs.
func (w *World) Group(ctx context.Context, rt *weft.Runtime, devices ...*weft.Device) (*weft.Group, error) {
	if w.Size() == 0 {
		return nil, blame("group", errNoWorld)
	}
	var failure error
	if ctx == nil {
		ctx, failure = context.Background(), errNoContext
	}
	devices, err := w.chooseDevices(ctx, rt, devices)
	if err != nil {
		return nil, blame("group", err)
	}
	g, err := root.Span(ctx, w.turns, rt, devices, failure)
	if err == nil && g.Devices()[0].Driver() == "cpu" {
		w.host.warnOfIdleCores(rt)
	}
	return g, err
}

// Close waits for every rank to close its world, and ends MPI. Closing again has no effect.
//
// If a process exits without a Close that succeeded, the launcher ends the whole job
// with a failure. So a rank that cannot go on should simply exit.
func (w *World) Close() error {
	if w.Size() == 0 {
		return nil
	}
	err := w.turns.Close(context.Background())
	if errors.Is(err, fault.Closed) {
		return nil
	}
	if err == nil && w.session != nil {
		err = w.session.end(w.timeout)
	}
	return blame("close", err)
}

// blame returns err, unless that is nil, as a failure of op at the caller's line.
func blame(op string, err error) error {
	if err == nil {
		return nil
	}
	at := site.Caller()
	return &weft.Error{Op: "mpi " + op, File: at.File, Line: at.Line, Err: err}
}
