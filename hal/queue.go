package hal

import (
	"cmp"
	"container/list"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/sys/fault"
)

// queueDepth is how many unfinished batches a queue holds before submitting blocks.
const queueDepth = 1024

// Queue runs batches on a device. Those that are ready run in the order in which
// they became so, and one that waits holds up no other. An idle queue has no goroutine.
type Queue struct {
	device *Device
	number int
	slots  chan struct{} // one is held for each unfinished batch

	// Unless the device is on the host, the first batch that can opens a stream.
	async       driver.AsyncStream
	closeStream func() error
	closed      atomic.Bool // set under the lock

	mu         sync.Mutex
	unfinished list.List // of *batch, in the order of their serial numbers
	ready      lane      // to be given to the device
	issued     lane      // to be waited for
	failed     lane      // to be ended without running
	calls      int       // how many of the ready batches are unbounded
	submitted  uint64
	failures   failures
	progress   chan struct{} // if not nil, closed when a lane moves
}

func newQueue(d *Device, number int) *Queue {
	q := &Queue{device: d, number: number, slots: make(chan struct{}, queueDepth)}
	q.closeStream = sync.OnceValue(func() error {
		if q.async == nil {
			return nil
		}
		return q.async.Close()
	})
	q.ready.serve, q.issued.serve, q.failed.serve = q.issue, q.retire, q.retire
	return q
}

func (q *Queue) exists() bool { return q != nil && q.device != nil }

// Device returns the device that the queue belongs to.
func (q *Queue) Device() *Device {
	if !q.exists() {
		return nil
	}
	return q.device
}

// String names the queue, as in "cpu:0 queue 1".
func (q *Queue) String() string {
	if !q.exists() {
		return "no queue"
	}
	return fmt.Sprintf("%v queue %d", q.device, q.number)
}

// Submit queues a batch, which holds its buffers until it ends. If Submit fails,
// nothing was queued and no semaphore changes.
//
// The context governs the batch to its end: once that is done, a batch that has
// not begun fails at once, and one that is running stops at its next command.
// Commands that a GPU has been handed are not called back. Submit blocks while
// the queue has 1024 unfinished batches.
func (q *Queue) Submit(ctx context.Context, b Batch) error {
	if !q.exists() {
		return errNoQueue
	}
	if err := b.check(q.device); err != nil {
		return err
	}
	queued := newTransfer(ctx, slices.Clone(b.Commands), slices.Clone(b.Signal))
	queued.reported = true
	return q.submit(queued, b.Wait)
}

// submit queues b to run once wait is reached. If it fails, b is untouched.
func (q *Queue) submit(b *batch, wait []Timepoint) error {
	if b.trail = q.device.observer.watch(); b.trail != nil {
		b.trail.queue = q.number
		defer b.trail.end(event.Submit, b.name)
	}
	if err := q.admit(b); err != nil {
		return err
	}
	if b.follower = event.FollowerOf(b.ctx); b.follower != nil {
		b.follower.Queued()
	}
	var awaited []Timepoint
	for _, t := range wait {
		if s := t.Semaphore; b.pure && s.signaller.Load() == q && s.inLine.Load() {
			b.follows = append(b.follows, s)
		} else {
			awaited = append(awaited, t)
		}
	}
	q.locked(func() { b.unmet = len(awaited) })
	for _, t := range awaited {
		b.unhooks = append(b.unhooks, t.Semaphore.notify(t.Value, func(err error) { q.met(b, err) }))
	}
	if b.ctx.Done() != nil && (awaited != nil || !b.pure) {
		stop := context.AfterFunc(b.ctx, func() { q.met(b, context.Cause(b.ctx)) })
		b.unhooks = append(b.unhooks, func() { stop() })
	}
	q.locked(func() {
		b.state = waiting
		q.review(b)
		q.advance()
	})
	return nil
}

// admit takes a slot and b's buffers, and lists b as unfinished.
func (q *Queue) admit(b *batch) error {
	if err := checkContext(b.ctx); err != nil {
		return err
	}
	if err := q.device.Err(); err != nil {
		return err
	}
	select {
	case q.slots <- struct{}{}:
	case <-b.ctx.Done():
		return context.Cause(b.ctx)
	}
	err := b.hold()
	if err == nil {
		if err = q.list(b); err != nil {
			releaseAll(b.buffers)
		}
	}
	if err != nil {
		<-q.slots
	}
	return err
}

func (q *Queue) list(b *batch) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed.Load() {
		return q.errClosed()
	}
	if b.made == 0 {
		b.made = clock.Add(1)
	}
	b.countHeld(1)
	q.submitted++
	b.serial, b.element = q.submitted, q.unfinished.PushBack(b)
	for _, t := range b.signal {
		t.Semaphore.promise(q, t.Value)
	}
	return nil
}

// met records that one thing b waits for has come, or that err has come instead.
func (q *Queue) met(b *batch, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if b.state != ready {
		b.unmet, b.err = b.unmet-1, cmp.Or(b.err, err)
		q.review(b)
	} else if i := slices.Index(q.ready.batches, b); i > 0 && !b.pure {
		// Its context has ended behind other work. A pure batch keeps its
		// place, which those that follow it rely on.
		b.err = err
		q.remove(&q.ready, i)
		q.push(&q.failed, b)
	}
}

// review makes b ready if it has no more to wait for. The caller holds the lock.
func (q *Queue) review(b *batch) {
	if b.state != waiting || b.unmet > 0 && b.err == nil {
		return
	}
	b.state = ready
	if b.err != nil {
		b.run()
		q.push(&q.failed, b)
		return
	}
	if b.unbounded {
		q.calls++
	} else if q.calls == 0 {
		b.run()
	}
	q.push(&q.ready, b)
	if b.pure {
		b.signal[0].Semaphore.inLine.Store(true)
	}
	if b.pure && q == q.device.queue && !q.device.info.OnHost { // a CPU may run a later launch at once, on its caller's goroutine
		b.extraHold = lineHold
		for _, buffer := range b.buffers {
			buffer.holders.Add(lineHold)
		}
	}
}

func (q *Queue) errClosed() error { return fault.New(fault.Closed, "%v is closed", q) }

func (q *Queue) locked(f func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	f()
}
