package devices

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func eachRoute(t *testing.T, test func(t *testing.T, from, to *weft.Runtime)) {
	views := wefttest.Mixed(t)
	for _, from := range views {
		for _, to := range views {
			t.Run(fmt.Sprint(from.DefaultDevice(), " to ", to.DefaultDevice()), func(t *testing.T) { test(t, from, to) })
		}
	}
}

func newQueue(t *testing.T, d *weft.Device) *hal.Queue {
	q, err := d.NewQueue()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { q.Close() })
	return q
}

func TestTransfersBetweenAnyDevices(t *testing.T) {
	eachRoute(t, func(t *testing.T, from, to *weft.Runtime) {
		d, x := to.DefaultDevice(), wefttest.Counting(from, 40, 50)
		for _, view := range (arrays{x, x.Transpose(), x.Slice(weft.At(3)), x.Flip(), x.Slice(weft.Until(0)), x.Sum()}) {
			for _, q := range []*hal.Queue{nil, newQueue(t, x.Device()), newQueue(t, d)} {
				moved := view.Transfer(t.Context(), d, weft.TransferConfig{Queue: q})
				wefttest.ExpectShape(t, moved, view.Shape()...)
				wefttest.Expect(t, moved.Add(0), wefttest.Elements[float32](t, view)...)
				if moved.Device() != d {
					t.Errorf("the result is on %v", moved.Device())
				}
			}
		}
	})
}

func TestTransferRunsOnTheChosenQueue(t *testing.T) {
	eachRoute(t, func(t *testing.T, from, to *weft.Runtime) {
		if from == to {
			t.Skip("a transfer to the same device uses no queue")
		}
		for _, side := range []*weft.Runtime{from, to} {
			q, x, release := newQueue(t, side.DefaultDevice()), wefttest.Vector(from, 1, 2), make(chan struct{})
			block := hal.Call(func(context.Context) error { <-release; return nil })
			if err := q.Submit(t.Context(), hal.Batch{Commands: []hal.Command{block}}); err != nil {
				t.Fatal(err)
			}
			moved := x.Transfer(t.Context(), to.DefaultDevice(), weft.TransferConfig{Queue: q})
			wefttest.Expect[float32](t, x.To(to.DefaultDevice()), 1, 2) // other queues go on
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			wefttest.ExpectError(t, moved.Wait(ctx), context.DeadlineExceeded)
			cancel()
			x.Free()
			close(release)
			wefttest.Expect[float32](t, moved, 1, 2)
		}
	})
}

func TestTransferIntoADonatedDestination(t *testing.T) {
	eachRoute(t, func(t *testing.T, from, to *weft.Runtime) {
		d, x := to.DefaultDevice(), wefttest.Counting(from, 2048)
		want := wefttest.Elements[float32](t, x)
		for _, shared := range []bool{false, true} {
			into := to.Ones(weft.Float32, 2048)
			wefttest.Expect[float32](t, into.Sum(), 2048)
			view := into.Flip()
			if !shared {
				view.Free()
			}
			d.Allocator().ClearCache()
			before := d.Allocator().Stats().Active
			moved := x.Transfer(t.Context(), d, weft.TransferConfig{Into: into.Donate()})
			wefttest.Expect(t, moved, want...)
			wefttest.ExpectFailure(t, into, weft.ErrFreed)
			if grown := d.Allocator().Stats().Active > before; grown != shared {
				t.Errorf("with a view alive: %v; memory grew: %v", shared, grown)
			}
			if shared {
				wefttest.Expect[float32](t, view.Sum(), 2048)
			}
		}
	})
}

func TestTransferRefusesBeforeConsuming(t *testing.T) {
	views := wefttest.Mixed(t)
	x, d := wefttest.Vector(views[0], 1, 2), views[2].DefaultDevice()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx   context.Context
		into  *weft.Array
		queue *hal.Queue
		kind  error
	}{
		{t.Context(), wefttest.Vector(views[2], 1), nil, weft.ErrShape},
		{t.Context(), views[2].Ones(weft.Int32, 2), nil, weft.ErrDType},
		{t.Context(), wefttest.Vector(views[1], 1, 2), nil, weft.ErrDevice},
		{t.Context(), wefttest.Vector(views[2], 1, 2), views[1].DefaultDevice().Queue(), weft.ErrDevice},
		{cancelled, wefttest.Vector(views[2], 1, 2), nil, context.Canceled},
	} {
		wefttest.ExpectFailure(t, x.Donate().Transfer(c.ctx, d, weft.TransferConfig{Into: c.into.Donate(), Queue: c.queue}), c.kind)
		if err := errors.Join(x.Err(), c.into.Err()); err != nil {
			t.Error(err)
		}
	}
	wefttest.ExpectFailure(t, x.Transfer(t.Context(), d, weft.TransferConfig{Into: wefttest.Vector(views[2], 1, 2)}), weft.ErrArgument, "Donate")
	wefttest.ExpectFailure(t, x.Transfer(t.Context(), x.Device(), weft.TransferConfig{Into: x.Donate()}), weft.ErrArgument, "donated")
	wefttest.Expect[float32](t, x, 1, 2)
}

func TestTransferCarriesALateFailure(t *testing.T) {
	views := wefttest.Mixed(t)
	bad := wefttest.Vector(views[2], 1, 2).Take(weft.FromSlice(views[2], []int{2}), 0)
	for _, to := range views {
		wefttest.ExpectFailure(t, bad.To(to.DefaultDevice()).Neg(), weft.ErrIndex)
	}
}

func TestTransferOfCollections(t *testing.T) {
	views := wefttest.Mixed(t)
	d := views[2].DefaultDevice()
	list := arrays{wefttest.Vector(views[0], 1), nil, wefttest.Vector(views[3], 3)}
	moved, named := weft.TransferSlice(list, d), weft.TransferMap(map[string]*weft.Array{"w": list[0]}, d)
	wefttest.Expect[float32](t, moved[0].Add(moved[2]).Add(named["w"]), 5)
	wefttest.ExpectFailure(t, moved[1], weft.ErrArgument)
	if moved[0].Device() != d || list[0].Device() == d || weft.TransferSlice(arrays(nil), d) != nil {
		t.Error("the results must be on the device, and the arguments unchanged")
	}
}

func TestDonationConsumesTheHandle(t *testing.T) {
	for _, rt := range wefttest.Mixed(t) {
		add := func(x, y *weft.Array) *weft.Array { return x.Add(y) }
		for _, f := range []func(x, y *weft.Array) *weft.Array{add, weft.JIT(rt, add)} {
			x := wefttest.Counting(rt, 100, 100)
			view, copied := x.Transpose(), x.Copy()
			wefttest.Expect[float32](t, x.Donate().Max(1).Slice(weft.At(0)).Reshape(), 99)
			wefttest.ExpectFailure(t, x.Neg(), weft.ErrFreed, "donated")

			x = view.Transpose()
			wefttest.ExpectFailure(t, f(x.Donate(), x), weft.ErrArgument, "donated")
			wefttest.ExpectFailure(t, f(x.Donate(), x.Donate()), weft.ErrArgument, "donated")
			wefttest.ExpectFailure(t, f(x.Donate(), wefttest.Vector(rt, 1, 2)), weft.ErrShape)
			x.Donate().Free()
			wefttest.Expect[float64](t, f(x.Donate(), view).AsType(weft.Float64).Sum(), 99990000)
			wefttest.ExpectFailure(t, x, weft.ErrFreed)
			wefttest.Expect(t, view.Transpose(), wefttest.Elements[float32](t, copied)...)
		}
	}
}

func TestOneOfTwoRacingDonationsWins(t *testing.T) {
	rt := testrt.Open(t)
	add := weft.JIT(rt, func(x, y *weft.Array) *weft.Array { return x.Add(y) })
	for range 300 {
		x, y := wefttest.Vector(rt, 1), wefttest.Vector(rt, 2)
		var results [2]*weft.Array
		var calls sync.WaitGroup
		calls.Go(func() { results[0] = add(x.Donate(), y.Donate()) })
		calls.Go(func() { results[1] = add(y.Donate(), x.Donate()) })
		calls.Wait()
		if results[0].Err() != nil {
			results[0], results[1] = results[1], results[0]
		}
		wefttest.Expect[float32](t, results[0], 3)
		wefttest.ExpectFailure(t, results[1], weft.ErrFreed)
	}
}

func TestAFailedLaunchSaysThatDonationsAreGone(t *testing.T) {
	rt := testrt.Open(t)
	x := wefttest.Vector(rt, 1, 2)
	wefttest.ExpectFailure(t, x.Donate().Take(weft.FromSlice(rt, []int{2}), 0), weft.ErrIndex, "donated arguments are gone")
	wefttest.ExpectFailure(t, x, weft.ErrFreed)
}
