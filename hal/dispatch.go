package hal

import (
	"context"
	"slices"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/fault"
)

// compile prepares a kernel for dispatch.
func (d *Device) compile(k *kernel.Kernel, r driver.Request) (driver.Executable, error) {
	switch {
	case d.described() == noDevice:
		return nil, errNoDevice
	case k == nil:
		return nil, fault.New(fault.Argument, "the kernel is nil")
	}
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.gate.leave()
	defer d.observer.watch().end(event.Compile, k.Name)
	e, err := d.impl.Compile(k, r)
	return e, d.noteLoss(err)
}

type binding = driver.Binding[Buffer]

// dispatch runs a script, whose arguments the caller has bound at the start of
// table and holds during the call. It binds the script's own buffers after
// them, and the caller then holds those that are results. For a result the caller
// may bind an argument that nothing else holds, which is then overwritten. A CPU
// device's arguments may be another CPU device's.
//
// The results are complete when the returned semaphore reaches 1, or at once if
// that is nil: a CPU device with nothing to wait for runs the script on the
// caller's goroutine.
func (q *Queue) dispatch(ctx context.Context, s *driver.Script, table []binding, params []uint64, wait []Timepoint) (*Semaphore, error) {
	switch {
	case !q.exists():
		return nil, errNoQueue
	case s == nil:
		return nil, fault.New(fault.Argument, "the script is nil")
	case q.closed.Load():
		return nil, q.errClosed()
	}
	d := q.device
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.gate.leave()
	own, pool := table[len(table)-len(s.Sizes):], d.allocator.pools[0]
	running, err := d.allocator.allocate(ctx, pool, s.Sizes, s.Results, table)
	if err != nil {
		return nil, err
	}
	var done *Semaphore
	if d.info.OnHost && len(wait) == 0 {
		err = q.runInline(ctx, s, table, params)
	} else {
		done, err = q.enqueue(ctx, s, slices.Clone(table), slices.Clone(params), wait, running.made)
	}
	for i, b := range own {
		if i >= s.Results || err != nil {
			b.Buffer.Release()
		}
	}
	pool.finish(running)
	return done, err
}

func (q *Queue) runInline(ctx context.Context, s *driver.Script, table []binding, params []uint64) error {
	var few [4]*Device
	owners := few[:0] // of the buffers that are not its own, which must stay open
	defer func() {
		for _, d := range owners {
			d.gate.leave()
		}
	}()
	for _, b := range table {
		if d := b.Buffer.device; d != q.device {
			if err := d.enter(); err != nil {
				return err
			}
			owners = append(owners, d)
		}
	}
	inline := issuer{ctx: ctx, device: q.device, stream: q.device.hostStream, trail: q.device.observer.watch()}
	if inline.trail != nil {
		inline.trail.queue = q.number
	}
	err := inline.script(s, table, params)
	inline.trail.end(event.Submit, "dispatch")
	return err
}

// enqueue queues a script. If its buffers were just taken from the pool, made says when.
func (q *Queue) enqueue(ctx context.Context, script *driver.Script, table []binding, params []uint64, wait []Timepoint, made uint64) (*Semaphore, error) {
	done := new(Semaphore)
	b := &batch{
		ctx: ctx, name: "dispatch", signal: []Timepoint{{done, 1}}, pure: true, made: made,
		issue: func(s issuer) error { return s.script(script, table, params) },
	}
	for _, bound := range table {
		b.buffers = append(b.buffers, bound.Buffer)
	}
	if err := q.submit(b, wait); err != nil {
		return nil, err
	}
	return done, nil
}
