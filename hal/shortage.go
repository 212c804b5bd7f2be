package hal

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
)

// This file has what a pool does with a request that does not fit at once.
//
//  1. It collects garbage. Requests that are short at the same time share a collection.
//  2. If the calls that were under way hold enough to make a difference, it waits for them.
//  3. If only memory that was taken since it arrived is in its way, it has been overtaken.
//     It then holds new requests back until the running calls have ended.
//
// Other requests go on as usual during steps 1 and 2, and only a request that could
// fit reaches step 3. So one that cannot fit never delays one that fits at once.

// clock is a counter, not a time. Each call, grant and waiter takes its next value, on all
// devices, so comparing two values tells which came first.
var clock atomic.Uint64

// request is the memory that one call needs. It gets all of it or none, so that two
// calls never each hold half of what the other needs.
type request struct {
	sizes  []int64
	blocks []*block // one for each size, once granted
	kept   int      // how many of the sizes outlast the call; the rest are scratch
	args   int64    // the bytes of the blocks that hold the call's arguments
	call

	// A try that fails sets these. They describe that moment, since calls may have ended by the time they are read.
	room     int64 // r would have fitted had others held no more than this
	bySystem bool  // the driver or the host's budget refused it, and not the limit

	collecting time.Duration // how long it last waited for a collection
}

// call is running work that will give memory back. The zero call stands for none.
type call struct {
	made uint64 // its value of the clock
	held int64  // the bytes of its whole blocks, which it adds to pool.held while it runs
}

// shortage is the state of a waiter, which is a request that did not fit at once.
type shortage struct {
	arrived uint64 // its value of the clock
	earlier int    // running calls that were made before then
}

// acquire fills r.blocks, and counts the caller as running until it calls [pool.finish].
func (p *pool) acquire(ctx context.Context, r *request) error {
	total := sum(r.sizes)
	switch size := slices.Max(r.sizes); {
	case size > p.largest:
		return p.refuse(fault.New(fault.OutOfMemory, "out of memory: %s requested, over the largest allocation of %s", fault.Bytes(size), fault.Bytes(p.largest)))
	case total > p.limit:
		return p.refuse(fault.New(fault.OutOfMemory, "out of memory: %s requested, over the limit of %s", fault.Bytes(total), fault.Bytes(p.limit)))
	}
	if reopened := p.heldBack.Load(); reopened != nil {
		if err := receive(ctx, *reopened); err != nil {
			return err
		}
	}
	err := p.try(r)
	if isShort(err) {
		err = p.refuse(p.makeRoom(ctx, r))
	}
	return err
}

func isShort(err error) bool { return err != nil && errors.Is(err, fault.OutOfMemory) }

// refuse counts err if it is a refusal, and returns it.
func (p *pool) refuse(err error) error {
	if isShort(err) {
		p.refusals.Add(1)
	}
	return err
}

// makeRoom takes the three steps.
func (p *pool) makeRoom(ctx context.Context, r *request) error {
	p.mu.Lock()
	w, held := &shortage{arrived: clock.Add(1), earlier: p.running}, p.held.Load()
	p.waiters[w] = struct{}{}
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.waiters, w)
	}()

	err := p.tidyAndTry(ctx, r)
	if isShort(err) && held > 0 && p.stillHeld(w.arrived)-held <= r.room {
		err = p.awaitCalls(ctx, r, &w.earlier)
	}
	if isShort(err) && p.stillHeld(w.arrived) <= r.room {
		err = p.awaitAlone(ctx, r)
	}
	if isShort(err) {
		p.rest(min(3*r.collecting, longestRest), sum(r.sizes))
	}
	return err
}

// longestRest bounds the pause between a refusal and the next collection.
const longestRest = 50 * time.Millisecond

// pause is a time after a refusal, in which requests of much the same size start no collection.
type pause struct {
	refused int64 // bytes
	over    chan struct{}
}

// rest starts a pause, unless there is one already. Callers that keep asking for too
// much would otherwise keep the collector running, and slow the whole process.
func (p *pool) rest(d time.Duration, refused int64) {
	if pause := (&pause{refused, make(chan struct{})}); p.pause.CompareAndSwap(nil, pause) {
		time.AfterFunc(d, func() {
			p.pause.Store(nil)
			close(pause.over)
		})
	}
}

// awaitAlone is step 3. Another waiter may take the memory first, and then this one waits again.
// It gives up only when no call is running, and nothing was granted while it waited.
func (p *pool) awaitAlone(ctx context.Context, r *request) error {
	defer p.holdBack()()
	for {
		p.mu.Lock()
		grants := p.grants
		p.mu.Unlock()
		err := p.awaitCalls(ctx, r, &p.running)
		p.mu.Lock()
		alone := p.grants == grants && p.running == 0
		p.mu.Unlock()
		if !isShort(err) || alone {
			return err
		}
	}
}

// tidyAndTry is try after freeing what can be freed without waiting.
func (p *pool) tidyAndTry(ctx context.Context, r *request) error {
	if pause := p.pause.Load(); pause != nil && sum(r.sizes) > pause.refused/2 {
		if err := receive(ctx, pause.over); err != nil {
			return err
		}
	}
	start := time.Now()
	if err := receive(ctx, hostmem.Collection()); err != nil {
		return err
	}
	r.collecting = time.Since(start)
	err := p.try(r)
	if isShort(err) && r.bySystem {
		p.dropIdle()
		err = p.try(r)
	}
	return err
}

// awaitCalls tries r each time that a call ends, until *count is 0, and then once more after a
// collection. The count is of running calls, and the pool's lock guards it.
func (p *pool) awaitCalls(ctx context.Context, r *request, count *int) error {
	for {
		p.mu.Lock()
		if p.callEnded == nil {
			p.callEnded = make(chan struct{})
		}
		ended, left := p.callEnded, *count
		p.mu.Unlock()

		if err := p.try(r); !isShort(err) {
			return err
		}
		if left == 0 {
			return p.tidyAndTry(ctx, r)
		}
		if err := receive(ctx, ended); err != nil {
			return err
		}
	}
}

// stillHeld returns the bytes that were granted before some time on the clock, and are still in use.
func (p *pool) stillHeld(before uint64) (held int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for b := range p.blocks {
		if b.granted != 0 && b.granted < before {
			held += b.size
		}
	}
	return held
}

// holdBack makes new requests wait. They go on once every caller of holdBack has called resume.
func (p *pool) holdBack() (resume func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.overtaken++; p.overtaken == 1 {
		p.heldBack.Store(new(make(chan struct{})))
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.overtaken--; p.overtaken == 0 {
			close(*p.heldBack.Swap(nil))
		}
	}
}

// start counts a queued call as running.
func (p *pool) start(c call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.countRunning(c, 1)
}

// finish ends what acquire or start began.
func (p *pool) finish(c call) {
	if c == (call{}) {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.countRunning(c, -1)
	p.wake()
}

// countRunning changes the counts of running calls, and wakes the waiters if one of
// the counts reaches 0. The caller holds the lock.
func (p *pool) countRunning(c call, by int) {
	p.held.Add(int64(by) * c.held)
	if p.running += by; len(p.waiters) == 0 {
		return
	}
	reachedZero := p.running == 0
	for w := range p.waiters {
		if c.made < w.arrived {
			w.earlier += by
			reachedZero = reachedZero || w.earlier == 0
		}
	}
	if reachedZero {
		p.wake()
	}
}

// wake has the waiters try again. The caller holds the lock.
func (p *pool) wake() {
	if p.callEnded != nil {
		close(p.callEnded)
		p.callEnded = nil
	}
}

// receive waits until done is closed or ctx ends.
func receive(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
