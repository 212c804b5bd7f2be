package hal_test

import (
	"context"
	"testing"
	"time"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/testkit/testdevice"
)

func TestDriverFailuresStayInTheirBatch(t *testing.T) {
	for _, point := range []testdevice.Point{testdevice.NewStream, testdevice.Enqueue, testdevice.Execute} {
		d, fake := newFake(t, 0, driver.Info{})
		b, ctx := allocate(t, d, 2), t.Context()
		fake.FailNext(point, errBroken)
		failing := submit(t, d.Queue(), nil, fill(b, 1))
		dependant := submit(t, newCPU(t, 0, 0).Queue(), failing)
		ok(t, submit(t, d.Queue(), nil, fill(b, 2)).Wait(ctx, 1))
		fails(t, dependant.Wait(ctx, 1), errBroken)
		prints(t, contents(t, b), "[2 2]")
		fake.FailNext(point, errBroken)
		if point != testdevice.NewStream {
			fails(t, b.Write(ctx, 0, []byte{3}), errBroken)
		}
	}
}

func TestLostDevice(t *testing.T) {
	for _, lastIsCall := range []bool{false, true} {
		d, fake := newFake(t, 0, driver.Info{})
		other, _ := newFake(t, 1, driver.Info{})
		m, b, ctx := newManager(t, d, other), allocate(t, d, 8), t.Context()
		commands := []hal.Command{fill(b, 1)}
		ok(t, submit(t, d.Queue(), nil, commands...).Wait(ctx, 1))
		if fake.Lose(); lastIsCall {
			commands = append(commands, failWith(nil))
		}
		fails(t, submit(t, d.Queue(), nil, commands...).Wait(ctx, 1), driver.ErrLost, "test:0")
		for _, err := range []error{
			d.Err(), d.Synchronize(ctx), m.WaitIdle(ctx), m.WaitIdle(ctx), m.Flush(ctx), d.Queue().Submit(ctx, hal.Batch{}),
			b.Read(ctx, 0, make([]byte, 1)), errOf(d.Allocator().Allocate(ctx, hal.BufferSpec{Size: 1})),
		} {
			fails(t, err, hal.ErrDevice, "test:0: the device is lost")
		}
		prints(t, must(m.ResolvePlacement(hal.PlacementSpec{})), "test:1")
	}
}

// An errgroup's context, for one, has another device's error as its cause.
func TestNewsOfALossLosesNoOtherDevice(t *testing.T) {
	d, fake := newFake(t, 0, driver.Info{Memory: miB})
	b, done := allocate(t, d, miB), new(hal.Semaphore)
	fails(t, submit(t, d.Queue(), nil, failWith(driver.ErrLost)).Wait(t.Context(), 1), driver.ErrLost)

	ctx, cancel := context.WithCancelCause(t.Context())
	fake.Hook(testdevice.Enqueue, func() error { cancel(driver.ErrLost); return nil })
	ok(t, d.Queue().Submit(ctx, hal.Batch{Commands: []hal.Command{fill(b, 1), fill(b, 2)}, Signal: at(done, 1)}))
	fails(t, done.Wait(t.Context(), 1), driver.ErrLost)
	fake.Hook(testdevice.Enqueue, nil)

	pause(t, fake)
	submit(t, d.Queue(), nil, fill(b, 1))
	ctx, stop := context.WithTimeoutCause(t.Context(), 20*time.Millisecond, driver.ErrLost)
	defer stop()
	fails(t, errOf(d.Allocator().Allocate(ctx, hal.BufferSpec{Size: miB})), driver.ErrLost)
	ok(t, d.Err())
}

func TestCancellationBehindRunningWork(t *testing.T) {
	d := newCPU(t, 0, 0)
	q, b := d.Queue(), allocate(t, d, 1)
	slow, release := stall(t)
	var timeline, waiting hal.Semaphore
	ok(t, q.Submit(t.Context(), hal.Batch{Commands: []hal.Command{slow, fill(b, 1)}, Signal: at(&timeline, 1)}))
	ctx, cancel := context.WithCancel(t.Context())
	ok(t, q.Submit(ctx, hal.Batch{Commands: []hal.Command{fill(b, 2)}, Signal: at(&timeline, 2)}))
	ok(t, q.Submit(ctx, hal.Batch{Wait: at(&timeline, 1), Commands: []hal.Command{fill(b, 3)}, Signal: at(&waiting, 1)}))
	cancel()
	fails(t, timeline.Wait(t.Context(), 2), context.Canceled)
	fails(t, waiting.Wait(t.Context(), 1), context.Canceled)

	// The first batch is untouched, though it shares a timeline with one that failed.
	fails(t, q.Flush(brief(t)), context.DeadlineExceeded)
	first := blocked(t, func() error { return timeline.Wait(t.Context(), 1) })
	release()
	ok(t, first())
	prints(t, contents(t, b), "[1]")
	fails(t, timeline.Signal(3), context.Canceled)
}

func TestSemaphoreFail(t *testing.T) {
	var s hal.Semaphore
	ok(t, s.Signal(3))
	s.Fail(nil)
	wait := blocked(t, func() error { return s.Wait(t.Context(), 4) })
	s.Fail(errBroken)
	s.Fail(context.Canceled)
	fails(t, wait(), errBroken)
	fails(t, s.Wait(t.Context(), 9), errBroken)
	ok(t, s.Wait(t.Context(), 3))
}

func TestFullQueue(t *testing.T) {
	d, start := newCPU(t, 0, 0), new(hal.Semaphore)
	q, closing := d.Queue(), must(d.NewQueue())
	for range 1024 {
		submit(t, q, start)
		submit(t, closing, start)
	}
	var refused hal.Semaphore
	fails(t, q.Submit(brief(t), hal.Batch{Signal: at(&refused, 1)}), context.DeadlineExceeded)
	prints(t, must(refused.Query()), "0")

	wait := blocked(t, func() error { return closing.Submit(t.Context(), hal.Batch{}) })
	ok(t, closing.Close())
	fails(t, wait(), hal.ErrClosed)
	fails(t, errOf(access.HAL.Dispatch(t.Context(), closing, new(driver.Script), nil, nil, nil)), hal.ErrClosed)
	fails(t, q.Close(), hal.ErrArgument)

	wait = blocked(t, func() error { return q.Submit(t.Context(), hal.Batch{}) })
	ok(t, start.Signal(1))
	ok(t, wait())
	ok(t, d.WaitIdle(t.Context()))
}
