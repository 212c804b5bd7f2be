package hal

import (
	"container/list"
	"context"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/sys/fault"
)

// Batch is work for a queue. Its commands run in order once all of Wait has been
// reached, and then all of Signal is signalled.
//
// If a command fails, or a semaphore in Wait, or the batch's context ends, the
// semaphores in Signal fail with that error. The later commands are skipped,
// except for those that a GPU has been handed already.
type Batch struct {
	Wait     []Timepoint
	Commands []Command
	Signal   []Timepoint
}

// check reports why d cannot run the batch, if that is so.
func (b *Batch) check(d *Device) error {
	for _, t := range slices.Concat(b.Wait, b.Signal) {
		if t.Semaphore == nil {
			return errNoSemaphore
		}
	}
	for _, t := range b.Signal {
		if err := t.checkAhead(b.Wait); err != nil {
			return err
		}
	}
	for i := range b.Commands {
		c := &b.Commands[i]
		err := c.check()
		for _, p := range []place{c.dst, c.src} {
			if err != nil || p.remote() == nil || p.remote() == d {
				continue
			}
			if ownEnd := c.dst.remote() == d || c.src.remote() == d; !ownEnd || !d.IsPeer(p.remote()) {
				err = fault.New(fault.Device, "%v cannot reach the memory of %v; copy through a host buffer", d, p.remote())
			}
		}
		if err != nil {
			return fmt.Errorf("command %d: %w", i, err)
		}
	}
	return nil
}

// checkAhead reports why a batch that waits for some timepoints cannot signal t.
func (t Timepoint) checkAhead(wait []Timepoint) error {
	reached, _ := t.Semaphore.Query()
	for _, w := range wait {
		if w.Semaphore == t.Semaphore {
			reached = max(reached, w.Value)
		}
	}
	if t.Value <= reached {
		return fault.New(fault.Argument, "cannot signal %d on a semaphore that will be at %d already", t.Value, reached)
	}
	return nil
}

// batch is submitted work.
type batch struct {
	ctx     context.Context
	name    string
	issue   func(issuer) error
	buffers []*Buffer // held until the batch ends
	signal  []Timepoint

	made     uint64         // its value of the clock that orders it among requests for memory
	follower event.Follower // or nil

	// pure says that the batch writes only buffers of its own. It can be issued before
	// earlier pure batches on the queue have ended. If one of those fails, this batch
	// inherits the failure, so nobody sees what it computed from their results.
	pure    bool
	follows []*Semaphore
	// reported says that WaitIdle gives its failure.
	reported bool
	// unbounded says that it calls the user's code, so no allocation should wait
	// for it, nor for the batches behind it.
	unbounded bool

	// These are guarded by the queue's lock.
	serial    uint64
	turn      uint64 // in the ready lane
	element   *list.Element
	state     batchState
	unmet     int   // timepoints
	extraHold int64 // what it has added to each buffer's holders besides 1
	err       error // until the batch is ready

	// These belong to the goroutine that has the batch.
	unhooks []func()
	pools   []*pool // where it counts as running
	entered int     // how many of the buffers' devices it keeps open
	trail   *trail
	fence   driver.Fence
	flushed driver.Fence // of the commands that a loop last handed to the device, until that is waited for
}

type batchState uint8

const (
	submitting batchState = iota
	waiting
	ready // or further on
)

// newTransfer returns the batch for commands that have been checked.
func newTransfer(ctx context.Context, commands []Command, signal []Timepoint) *batch {
	b := &batch{ctx: ctx, name: "submit", signal: signal}
	for i := range commands {
		b.buffers = commands[i].appendBuffers(b.buffers)
		b.unbounded = b.unbounded || commands[i].op == opCall
	}
	b.issue = func(s issuer) (err error) {
		for i := 0; i < len(commands) && err == nil; i++ {
			err = s.command(&commands[i])
		}
		return err
	}
	return b
}

func (b *batch) hold() error {
	for i, buffer := range b.buffers {
		if err := buffer.Retain(); err != nil {
			releaseAll(b.buffers[:i])
			return err
		}
	}
	return nil
}

// countHeld tells the pools of b's buffers that a queued call holds them, or with -1 that it no longer does.
func (b *batch) countHeld(sign int64) {
	for _, buffer := range b.buffers {
		if buffer.block != nil {
			buffer.block.pool.held.Add(sign * buffer.block.size)
		}
	}
}

// run has allocations wait for the memory that b holds, instead of failing.
func (b *batch) run() {
	for _, buffer := range b.buffers {
		if buffer.block != nil && !b.unbounded && !slices.Contains(b.pools, buffer.block.pool) {
			b.pools = append(b.pools, buffer.block.pool)
			buffer.block.pool.start(call{made: b.made})
		}
	}
}

// enter keeps the buffers' devices, which need not be the queue's, from freeing them.
func (b *batch) enter() error {
	for ; b.entered < len(b.buffers); b.entered++ {
		if err := b.buffers[b.entered].device.enter(); err != nil {
			return err
		}
	}
	return nil
}

// inherited returns the first known failure among the batches that b did not wait for.
func (b *batch) inherited() error {
	if b == nil {
		return nil
	}
	for _, s := range b.follows {
		if _, err := s.Query(); err != nil {
			return err
		}
	}
	return nil
}

// waitFlushed waits for the commands that a loop last handed to the device, and returns their failure.
func (b *batch) waitFlushed() error {
	fence := b.flushed
	if b.flushed = nil; fence == nil {
		return nil
	}
	return fence()
}

// end gives back what the batch holds, before anyone can see that it has ended.
func (b *batch) end() {
	for _, unhook := range b.unhooks {
		unhook()
	}
	b.trail.collect()
	for _, buffer := range b.buffers {
		buffer.drop(1 + b.extraHold)
	}
	b.countHeld(-1)
	for _, buffer := range b.buffers[:b.entered] {
		buffer.device.gate.leave()
	}
	for _, t := range b.signal {
		t.Semaphore.fulfil(t.Value, b.err)
	}
	// By now the batches that were waiting for this one count as running.
	for _, p := range b.pools {
		p.finish(call{made: b.made})
	}
}

func releaseAll(buffers []*Buffer) {
	for _, b := range buffers {
		b.Release()
	}
}
