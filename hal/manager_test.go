package hal_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/testkit/testdevice"
)

func TestRegister(t *testing.T) {
	d, fake := newFake(t, 0, driver.Info{})
	namesake, _ := newFake(t, 0, driver.Info{})
	m, ctx := newManager(t, d), t.Context()
	fails(t, m.Register(d), hal.ErrArgument, "registered already")
	fails(t, m.Register(namesake), hal.ErrArgument, "another device")
	fails(t, m.Unregister(ctx, namesake), hal.ErrNotFound)

	resume := pause(t, fake)
	done := submit(t, d.Queue(), nil, fill(allocate(t, d, 8), 1))
	fails(t, m.Unregister(brief(t), d), context.DeadlineExceeded)
	prints(t, m.Has(d), "true")
	unregister := blocked(t, func() error { return m.Unregister(ctx, d) })
	resume()
	ok(t, unregister())
	prints(t, must(done.Query()), "1")
	fails(t, m.Unregister(ctx, d), hal.ErrNotFound)
	ok(t, m.Close())
	ok(t, d.Err())
	fails(t, m.Register(d), hal.ErrClosed)
}

func TestRegisterConcurrently(t *testing.T) {
	m, devices := newManager(t), []*hal.Device{newCPU(t, 0, 0), newCPU(t, 1, 0), newCPU(t, 2, 0)}
	var balance [3]atomic.Int32
	var all sync.WaitGroup
	for worker := range 8 {
		all.Go(func() {
			for i := range 200 {
				n := (worker + i) % 3
				if i%2 == 0 && m.Register(devices[n]) == nil {
					balance[n].Add(1)
				} else if i%2 == 1 && m.Unregister(t.Context(), devices[n]) == nil {
					balance[n].Add(-1)
				}
				if err := errors.Join(devices[n].Queue().Submit(t.Context(), hal.Batch{}), m.Flush(t.Context()), m.WaitIdle(t.Context())); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	for i, d := range devices {
		if n := balance[i].Load(); n != 0 && n != 1 || m.Has(d) != (n == 1) {
			t.Errorf("%v was registered %d times more than unregistered, and Has gives %v", d, n, m.Has(d))
		}
	}
}

func TestWaitIdle(t *testing.T) {
	host := newCPU(t, 0, 0)
	d, fake := newFake(t, 0, driver.Info{})
	m, ctx, errOther := newManager(t, host, d), t.Context(), errors.New("other")
	resume := pause(t, fake)
	fake.FailNext(testdevice.Execute, errOther)
	submit(t, d.Queue(), nil, fill(allocate(t, d, 8), 1))
	for range 10 {
		submit(t, host.Queue(), nil, failWith(errBroken))
	}
	ok(t, host.Synchronize(ctx))
	fails(t, m.WaitIdle(brief(t)), context.DeadlineExceeded)
	wait := blocked(t, func() error { return m.WaitIdle(ctx) })
	late := newCPU(t, 1, 0)
	ok(t, m.Register(late))
	ok(t, m.Unregister(ctx, late))
	resume()
	err := wait()
	fails(t, err, errBroken, "cpu:0 queue 0: broken", "2 more batches failed")
	fails(t, err, errOther, "test:0 queue 0: other")
	ok(t, m.WaitIdle(ctx))
}

func TestFlush(t *testing.T) {
	d, fake := newFake(t, 0, driver.Info{})
	m, b := newManager(t, d), allocate(t, d, 8)
	resume, proceed := pause(t, fake), make(chan struct{})
	var handed atomic.Int32
	fake.Hook(testdevice.Enqueue, func() error { <-proceed; handed.Add(1); return nil })
	submit(t, d.Queue(), new(hal.Semaphore), fill(b, 1))
	submit(t, d.Queue(), nil, fill(b, 2))
	done := submit(t, d.Queue(), nil, fill(b, 3))
	flush := blocked(t, func() error { return m.Flush(t.Context()) })
	close(proceed)
	ok(t, flush())
	prints(t, []int{int(handed.Load()), fake.Executed()}, "[2 0]")
	resume()
	ok(t, done.Wait(t.Context(), 1))
}

func TestCloseDrainsAcrossDevices(t *testing.T) {
	before := goleak.IgnoreCurrent()
	d, fake := newFake(t, 0, driver.Info{Pins: true})
	devices := []*hal.Device{d, newCPU(t, 1, 0), newCPU(t, 0, 0)}
	m, own, shared := newManager(t, devices...), allocate(t, d, miB), allocate(t, devices[2], miB)
	must(d.Allocator().Allocate(t.Context(), hal.BufferSpec{Size: 8, Type: hal.HostLocal}))
	result := must(hal.AllocateHost(t.Context(), hal.BufferSpec{Size: 2}))
	defer result.Release()
	resume := pause(t, fake)
	last := submit(t, d.Queue(), nil, fill(own, 7), hal.Copy(shared, 0, own, 0, miB))
	for i := range 20 {
		last = submit(t, devices[i%3].Queue(), last, hal.Copy(result, 0, shared, 9, 2))
	}
	stuck := submit(t, devices[1].Queue(), submit(t, d.Queue(), new(hal.Semaphore)))
	closed := blocked(t, m.Close)
	resume()
	ok(t, closed())
	prints(t, must(last.Query()), "1")
	prints(t, contents(t, result), "[7 7]")
	fails(t, errOf(stuck.Query()), hal.ErrClosed)
	prints(t, fake.Allocations(), "0")
	fails(t, shared.Map(func([]byte) error { return nil }), hal.ErrClosed)
	goleak.VerifyNone(t, before)
}

func TestCloseDuringUse(t *testing.T) {
	for range 20 {
		d, _ := newFake(t, 0, driver.Info{})
		m := newManager(t, d, newCPU(t, 0, 0))
		var all, started sync.WaitGroup
		for _, d := range slices.Repeat(m.Devices(), 3) {
			started.Add(1)
			all.Go(func() {
				err := useOnce(d)
				for started.Done(); err == nil; {
					err = useOnce(d)
				}
				if !errors.Is(err, hal.ErrClosed) {
					t.Error(err)
				}
			})
		}
		started.Wait()
		all.Go(func() { _ = d.Close() }) // m.Close gives the same error
		ok(t, m.Close())
		all.Wait()
	}
}

func useOnce(d *hal.Device) error {
	ctx := context.Background()
	b, err := d.Allocator().Allocate(ctx, hal.BufferSpec{Size: 256 * kiB})
	if err != nil {
		return err
	}
	defer b.Release()
	q, err := d.NewQueue()
	if err != nil {
		return err
	}
	return errors.Join(b.Write(ctx, 0, []byte{1}), q.Submit(ctx, hal.Batch{Commands: []hal.Command{fill(b, 1)}}), q.Close())
}
