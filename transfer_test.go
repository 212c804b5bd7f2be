package weft_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
)

// mixed returns views on two CPU devices and two with memory of their own, of
// which the last can pin the host's.
func mixed(t *testing.T) []*weft.Runtime {
	rt := testrt.Open(t, weft.WithCPUDevices(2))
	return []*weft.Runtime{
		rt.On(rt.Devices()[0]), rt.On(rt.Devices()[1]),
		testrt.On(t, rt, testdevice.New(testdevice.Config{})),
		testrt.On(t, rt, testdevice.New(testdevice.Config{Info: driver.Info{Pins: true}})),
	}
}

func eachRoute(t *testing.T, test func(t *testing.T, from, to *weft.Runtime)) {
	views := mixed(t)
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
		d, x := to.DefaultDevice(), counting(from, 40, 50)
		for _, view := range (arrays{x, x.Transpose(), x.Slice(weft.At(3)), x.Flip(), x.Slice(weft.Until(0)), x.Sum()}) {
			for _, q := range []*hal.Queue{nil, newQueue(t, x.Device()), newQueue(t, d)} {
				moved := view.Transfer(t.Context(), d, weft.TransferConfig{Queue: q})
				expectShape(t, moved, view.Shape()...)
				expect(t, moved.Add(0), elements[float32](t, view)...)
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
			return
		}
		for _, side := range []*weft.Runtime{from, to} {
			q, x, release := newQueue(t, side.DefaultDevice()), vector(from, 1, 2), make(chan struct{})
			block := hal.Call(func(context.Context) error { <-release; return nil })
			if err := q.Submit(t.Context(), hal.Batch{Commands: []hal.Command{block}}); err != nil {
				t.Fatal(err)
			}
			moved := x.Transfer(t.Context(), to.DefaultDevice(), weft.TransferConfig{Queue: q})
			expect[float32](t, x.To(to.DefaultDevice()), 1, 2) // other queues go on
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			expectError(t, moved.Wait(ctx), context.DeadlineExceeded)
			cancel()
			x.Free()
			close(release)
			expect[float32](t, moved, 1, 2)
		}
	})
}

func TestTransferIntoADonatedDestination(t *testing.T) {
	eachRoute(t, func(t *testing.T, from, to *weft.Runtime) {
		d, x := to.DefaultDevice(), counting(from, 2048)
		want := elements[float32](t, x)
		for _, shared := range []bool{false, true} {
			into := to.Ones(weft.Float32, 2048)
			expect[float32](t, into.Sum(), 2048)
			view := into.Flip()
			if !shared {
				view.Free()
			}
			d.Allocator().ClearCache()
			before := d.Allocator().Stats().Active
			moved := x.Transfer(t.Context(), d, weft.TransferConfig{Into: into.Donate()})
			expect(t, moved, want...)
			expectFailure(t, into, weft.ErrFreed)
			if grown := d.Allocator().Stats().Active > before; grown != shared {
				t.Errorf("with a view alive: %v; memory grew: %v", shared, grown)
			}
			if shared {
				expect[float32](t, view.Sum(), 2048)
			}
		}
	})
}

func TestTransferRefusesBeforeConsuming(t *testing.T) {
	views := mixed(t)
	x, d := vector(views[0], 1, 2), views[2].DefaultDevice()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx   context.Context
		into  *weft.Array
		queue *hal.Queue
		kind  error
	}{
		{t.Context(), vector(views[2], 1), nil, weft.ErrShape},
		{t.Context(), views[2].Ones(weft.Int32, 2), nil, weft.ErrDType},
		{t.Context(), vector(views[1], 1, 2), nil, weft.ErrDevice},
		{t.Context(), vector(views[2], 1, 2), views[1].DefaultDevice().Queue(), weft.ErrDevice},
		{cancelled, vector(views[2], 1, 2), nil, context.Canceled},
	} {
		expectFailure(t, x.Donate().Transfer(c.ctx, d, weft.TransferConfig{Into: c.into.Donate(), Queue: c.queue}), c.kind)
		if err := errors.Join(x.Err(), c.into.Err()); err != nil {
			t.Error(err)
		}
	}
	expectFailure(t, x.Transfer(t.Context(), d, weft.TransferConfig{Into: vector(views[2], 1, 2)}), weft.ErrArgument, "Donate")
	expectFailure(t, x.Transfer(t.Context(), x.Device(), weft.TransferConfig{Into: x.Donate()}), weft.ErrArgument, "donated")
	expect[float32](t, x, 1, 2)
}

func TestTransferCarriesALateFailure(t *testing.T) {
	views := mixed(t)
	bad := vector(views[2], 1, 2).Take(weft.FromSlice(views[2], []int{2}), 0)
	for _, to := range views {
		expectFailure(t, bad.To(to.DefaultDevice()).Neg(), weft.ErrIndex)
	}
}

func TestTransferOfCollections(t *testing.T) {
	views := mixed(t)
	d := views[2].DefaultDevice()
	list := arrays{vector(views[0], 1), nil, vector(views[3], 3)}
	moved, named := weft.TransferSlice(list, d), weft.TransferMap(map[string]*weft.Array{"w": list[0]}, d)
	expect[float32](t, moved[0].Add(moved[2]).Add(named["w"]), 5)
	expectFailure(t, moved[1], weft.ErrArgument)
	if moved[0].Device() != d || list[0].Device() == d || weft.TransferSlice(arrays(nil), d) != nil {
		t.Error("the results must be on the device, and the arguments unchanged")
	}
}

func TestDonationConsumesTheHandle(t *testing.T) {
	for _, rt := range mixed(t) {
		add := func(x, y *weft.Array) *weft.Array { return x.Add(y) }
		for _, f := range []func(x, y *weft.Array) *weft.Array{add, weft.JIT(rt, add)} {
			x := counting(rt, 100, 100)
			view, copied := x.Transpose(), x.Copy()
			expect[float32](t, x.Donate().Max(1).Slice(weft.At(0)).Reshape(), 99)
			expectFailure(t, x.Neg(), weft.ErrFreed, "donated")

			x = view.Transpose()
			expectFailure(t, f(x.Donate(), x), weft.ErrArgument, "donated")
			expectFailure(t, f(x.Donate(), x.Donate()), weft.ErrArgument, "donated")
			expectFailure(t, f(x.Donate(), vector(rt, 1, 2)), weft.ErrShape)
			x.Donate().Free()
			expect[float64](t, f(x.Donate(), view).AsType(weft.Float64).Sum(), 99990000)
			expectFailure(t, x, weft.ErrFreed)
			expect(t, view.Transpose(), elements[float32](t, copied)...)
		}
	}
}

func TestOneOfTwoRacingDonationsWins(t *testing.T) {
	rt := testrt.Open(t)
	add := weft.JIT(rt, func(x, y *weft.Array) *weft.Array { return x.Add(y) })
	for range 300 {
		x, y := vector(rt, 1), vector(rt, 2)
		var results [2]*weft.Array
		var calls sync.WaitGroup
		calls.Go(func() { results[0] = add(x.Donate(), y.Donate()) })
		calls.Go(func() { results[1] = add(y.Donate(), x.Donate()) })
		calls.Wait()
		if results[0].Err() != nil {
			results[0], results[1] = results[1], results[0]
		}
		expect[float32](t, results[0], 3)
		expectFailure(t, results[1], weft.ErrFreed)
	}
}

func TestAFailedLaunchSaysThatDonationsAreGone(t *testing.T) {
	rt := testrt.Open(t)
	x := vector(rt, 1, 2)
	expectFailure(t, x.Donate().Take(weft.FromSlice(rt, []int{2}), 0), weft.ErrIndex, "donated arguments are gone")
	expectFailure(t, x, weft.ErrFreed)
}
