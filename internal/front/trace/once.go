package trace

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/sys/cache"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/goroutine"
)

// maxRuns bounds the unfinished runs of one function, so that endless recursion is an error
// and not a stack overflow.
const maxRuns = 10_000

var errRunaway = fault.New(fault.Unsupported, "the function calls itself more than %d deep", maxRuns)

// Recursion follows the runs of a function that may call its own compiled form. The zero
// value is ready for use.
type Recursion struct {
	runs      atomic.Int32
	runaway   atomic.Bool // maxRuns was exceeded, and some runs have yet to end
	reentered atomic.Bool // a goroutine that may be part of a shared trace has called the function
}

// Enter counts a run of the function until Leave, which must follow even if Enter fails.
func (r *Recursion) Enter() error {
	if r.runs.Add(1) > maxRuns {
		r.runaway.Store(true)
	}
	if r.runaway.Load() {
		return errRunaway
	}
	return nil
}

// Leave ends a run.
func (r *Recursion) Leave() {
	if r.runs.Add(-1) == 0 {
		r.runaway.Store(false)
	}
}

// ancestryDelay is how long a call waits before it looks up which goroutine started its own.
// The look-up stops the world, and most traces end sooner. Its answer does not depend on the delay.
const ancestryDelay = 50 * time.Millisecond

// stallInterval is how much later a call looks whether the traces are themselves waiting. It then looks ever more seldom.
const stallInterval = time.Second

// Once returns the plan that a function's cache has for key, calling trace if there is none.
//
// A call that finds another tracing the same key waits for it, until ctx ends. But a trace
// may itself be waiting for this call: when a function calls itself, directly or on a
// goroutine, or when two functions call each other. So a call does not wait if its goroutine
// is making a shared trace, or may descend from one that is. It traces for itself instead,
// and that plan is not cached.
//
// A function may also wait for a goroutine that it did not start, such as a worker of a pool,
// which calls the function. So a call stops waiting, too, once it finds every shared trace blocked
// on another goroutine. It waits for any length of time while one computes, sleeps or reads.
func Once[P any](ctx context.Context, r *Recursion, plans *cache.Cache[P], key string, trace func() (P, error)) (P, error) {
	for {
		plan, pending, err := plans.TryLoad(key, func() (P, error) {
			defer sharers.add()()
			r.reentered.Store(false)
			defer r.reentered.Store(false)
			return trace()
		})
		if pending == nil {
			return plan, err
		}
		if ended, err := r.await(ctx, pending); err != nil {
			return plan, err
		} else if !ended {
			return trace()
		}
	}
}

// await waits for another call's trace to end, unless that could be a deadlock.
func (r *Recursion) await(ctx context.Context, pending <-chan struct{}) (ended bool, err error) {
	if r.reentered.Load() || sharers.has(goroutine.Current()) {
		return false, nil
	}
	delay := time.NewTimer(ancestryDelay)
	defer delay.Stop()
	for first, next := true, stallInterval; ; first, next = false, 2*next {
		select {
		case <-pending:
			return true, nil
		case <-ctx.Done():
			return false, context.Cause(ctx)
		case <-delay.C:
			if first && sharers.mayHaveStarted(goroutine.CurrentID()) {
				r.reentered.Store(true) // spares each further level of the recursion the delay
				return false, nil
			} else if !first && sharers.areStalled() {
				return false, nil
			}
			delay.Reset(next)
		}
	}
}

// sharers has the goroutines, of all runtimes, that are making a trace that others may wait for.
var sharers = sharerSet{ids: make(map[goroutine.Key]goroutine.ID)}

type sharerSet struct {
	mu      sync.Mutex
	ids     map[goroutine.Key]goroutine.ID
	parents map[goroutine.ID]goroutine.ID // the last look-up, which serves all the goroutines in it
	waiting map[goroutine.ID]bool
	seenAt  time.Time // when that was looked up
}

// add lists the calling goroutine until remove is called.
func (s *sharerSet) add() (remove func()) {
	key := goroutine.Current()
	if s.has(key) {
		return func() {}
	}
	id := goroutine.CurrentID()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ids[key] = id
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if delete(s.ids, key); len(s.ids) == 0 {
			s.parents, s.waiting = nil, nil
		}
	}
}

func (s *sharerSet) has(key goroutine.Key) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, ok := s.ids[key]
	return ok
}

// mayHaveStarted reports whether a goroutine may descend from one of the set.
//
// A line of parents can be followed only up to a goroutine that has ended, or that a timer
// started. Any sharer may be above that one, unless the sharer is itself beneath it.
func (s *sharerSet) mayHaveStarted(id goroutine.ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.ids) == 0 {
		return false
	}
	_, known := s.parents[id]
	for _, sharer := range s.ids {
		_, ok := s.parents[sharer]
		known = known && ok
	}
	if !known {
		s.parents = goroutine.Parents()
	}
	for _, sharer := range s.ids {
		top, met := s.climb(id, sharer)
		if sharersTop, _ := s.climb(sharer, 0); met || top != goroutine.Main && top != sharersTop {
			return true
		}
	}
	return false
}

// areStalled reports whether each goroutine of the set is waiting for another. One look-up
// serves all the calls that ask within an interval.
func (s *sharerSet) areStalled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == nil || time.Since(s.seenAt).Abs() >= stallInterval {
		s.waiting, s.seenAt = goroutine.Waiting(), time.Now()
	}
	for _, id := range s.ids {
		if !s.waiting[id] {
			return false
		}
	}
	return len(s.ids) > 0
}

// climb returns the earliest known ancestor of a goroutine, and whether it met another on the way there.
func (s *sharerSet) climb(id, other goroutine.ID) (top goroutine.ID, met bool) {
	for s.parents[id] != 0 {
		id = s.parents[id]
		met = met || id == other
	}
	return id, met
}
