package hal

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/sys/fault"
)

// Semaphore is a timeline: a counter that only rises, and that work on any
// device can wait for. Once it has failed it keeps its error, which every wait
// for a value that it has not reached gives. A batch that fails spares the lower
// values that batches submitted before the failure are to signal. The zero value is at 0.
type Semaphore struct {
	mu      sync.Mutex
	value   uint64
	err     error
	waiters []*waiter
	owed    []uint64 // the values that unfinished batches may yet bring it to

	signaller atomic.Pointer[Queue] // of the batch that was last submitted to signal it
	inLine    atomic.Bool           // that batch is pure, and ready
}

type waiter struct {
	value uint64
	wake  func(error)
}

// Timepoint is a value on a semaphore's timeline.
type Timepoint struct {
	Semaphore *Semaphore
	Value     uint64
}

// Query returns the semaphore's value, and its error if it has failed.
func (s *Semaphore) Query() (uint64, error) {
	if s == nil {
		return 0, errNoSemaphore
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.value, s.err
}

// Signal raises the semaphore to value. It is an error if the semaphore is
// already there, or has failed.
func (s *Semaphore) Signal(value uint64) error {
	if s == nil {
		return errNoSemaphore
	}
	s.mu.Lock()
	err := s.err
	if err == nil && value <= s.value {
		err = fault.New(fault.Argument, "cannot signal %d on a semaphore that is at %d", value, s.value)
	}
	if err == nil {
		s.value = value
	}
	s.unlockAndWake()
	return err
}

// Fail ends the timeline with err, unless it has failed already or err is nil.
func (s *Semaphore) Fail(err error) {
	if s == nil || err == nil {
		return
	}
	s.mu.Lock()
	s.err, s.owed = cmp.Or(s.err, err), nil
	s.unlockAndWake()
}

// promise records that a batch on q is to signal value.
func (s *Semaphore) promise(q *Queue, value uint64) {
	s.signaller.Store(q)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.owed = append(s.owed, value)
	}
}

// fulfil ends a promise with the outcome of its batch.
func (s *Semaphore) fulfil(value uint64, err error) {
	s.mu.Lock()
	if i := slices.Index(s.owed, value); i >= 0 && err == nil {
		s.value, s.owed = max(s.value, value), slices.Delete(s.owed, i, i+1)
	} else if i >= 0 {
		s.err, s.owed = cmp.Or(s.err, err), slices.DeleteFunc(s.owed, func(v uint64) bool { return v >= value })
	}
	s.unlockAndWake()
}

// reach returns the highest value that the semaphore may come to. The caller holds the lock.
func (s *Semaphore) reach() uint64 {
	switch {
	case s.err == nil:
		return math.MaxUint64
	case len(s.owed) > 0:
		return max(s.value, slices.Max(s.owed))
	}
	return s.value
}

func (s *Semaphore) unlockAndWake() {
	var woken []*waiter
	value, reach, err := s.value, s.reach(), s.err
	s.waiters = slices.DeleteFunc(s.waiters, func(w *waiter) bool {
		if value < w.value && w.value <= reach {
			return false
		}
		woken = append(woken, w)
		return true
	})
	s.mu.Unlock()
	for _, w := range woken {
		if w.value <= value {
			w.wake(nil)
		} else {
			w.wake(err)
		}
	}
}

// Wait returns when the semaphore reaches value or fails, or ctx ends.
func (s *Semaphore) Wait(ctx context.Context, value uint64) error {
	switch {
	case s == nil:
		return errNoSemaphore
	case ctx == nil:
		return errNoContext
	}
	s.mu.Lock()
	now, reach, err := s.value, s.reach(), s.err
	s.mu.Unlock()
	switch {
	case value <= now:
		return nil
	case value > reach:
		return err
	}
	if q := s.signaller.Load(); q != nil {
		defer q.device.observer.watch().end(event.Wait, "wait")
	}
	return s.wait(ctx, value)
}

func (s *Semaphore) wait(ctx context.Context, value uint64) error {
	result := make(chan error, 1)
	defer s.notify(value, func(err error) { result <- err })()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// notify arranges one call of wake, perhaps at once, unless cancel comes first.
func (s *Semaphore) notify(value uint64, wake func(error)) (cancel func()) {
	w := &waiter{value, wake}
	s.mu.Lock()
	s.waiters = append(s.waiters, w)
	s.unlockAndWake()
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.waiters = slices.DeleteFunc(s.waiters, func(other *waiter) bool { return other == w })
	}
}
