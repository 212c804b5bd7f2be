package devices

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// threePhases has kernels before, between and after two exchanges.
func threePhases(ax weft.Axis, x *weft.Array) *weft.Array {
	return ax.Max(ax.Sum(x.Neg()).Add(x)).Sub(x)
}

// inLockstep is threePhases, in a branch in a loop that stacks its results.
func inLockstep(ax weft.Axis, x *weft.Array) *weft.Array {
	_, ys := weft.Scan(func(holds, _ arrays) (_, _ arrays) {
		return arrays{holds[0].LogicalNot()}, arrays{when(holds[0], x, func(x *weft.Array) *weft.Array { return threePhases(ax, x) })}
	}, arrays{ax.Index().Runtime().Scalar(weft.Bool, true)}, nil, weft.ScanConfig{Length: 2})
	return ys[0].Slice(weft.At(0))
}

func (r *rig) active() (bytes int64) {
	for _, d := range r.Devices() {
		bytes += d.Allocator().Stats().Active
	}
	return bytes
}

// Each case strikes one replica at the first point of a kind that it comes to, in
// another call at the second, and so on until a call has no more of them.
func TestOneReplicaFailsAtEveryStep(t *testing.T) {
	broken := errors.New("broken")
	for _, c := range []struct {
		name   string
		at     testdevice.Point
		length int
		cause  error
		f      func(weft.Axis, *weft.Array) *weft.Array
	}{
		{"compile", testdevice.Compile, 8, broken, threePhases},
		{"enqueue", testdevice.Enqueue, 8, broken, threePhases},
		{"execute", testdevice.Execute, 8, broken, threePhases},
		{"execute shared out", testdevice.Execute, 3 << 13, broken, threePhases},
		{"memory", testdevice.Alloc, 8, weft.ErrOutOfMemory, threePhases},
		{"cancel", testdevice.Execute, 8, context.Canceled, threePhases},
		{"lose", testdevice.Execute, 8, weft.ErrDevice, threePhases},
		{"compile", testdevice.Compile, 8, broken, inLockstep},
		{"execute", testdevice.Execute, 8, broken, inLockstep},
		{"memory", testdevice.Alloc, 8, weft.ErrOutOfMemory, inLockstep},
		{"cancel", testdevice.Execute, 8, context.Canceled, inLockstep},
		{"lose", testdevice.Execute, 8, weft.ErrDevice, inLockstep},
	} {
		for _, victim := range []int{0, 2} {
			if c.length > 8 && victim == 0 {
				continue
			}
			t.Run(fmt.Sprint(c.name, " ", victim), func(t *testing.T) {
				failures := 0
				for step, struck := int64(0), true; struck; step++ {
					r := newRig(t, "tct")
					d, x, p := r.fakes[victim], r.sharded(t, c.length), mapped(r.Group, c.f)
					ctx, cancel := context.WithCancel(t.Context())
					var count atomic.Int64
					d.Hook(c.at, func() error {
						switch n := count.Add(1) - 1; {
						case n >= step && c.name == "memory": // a pool tries again
							return fault.New(fault.OutOfMemory, "out of memory")
						case n != step:
						case c.name == "cancel":
							cancel()
						case c.name == "lose":
							d.Lose()
						default:
							return broken
						}
						return nil
					})
					before := r.active()
					out, err := p.Call(ctx, x)
					after := r.active()
					d.Hook(c.at, nil)
					cancel()
					struck = count.Load() > step
					if err == nil && (!struck || c.name == "cancel" || c.name == "memory") { // too late, or other work gave some back
						wefttest.Expect[float32](t, out[0].Slice(weft.At(0), weft.At(0)), float32(-c.length))
						continue
					}
					failures++
					if wefttest.ExpectError(t, err, c.cause); c.name != "cancel" {
						wefttest.ExpectError(t, err, c.cause, "on "+r.Devices()[victim].String()+":")
					}
					if after != before {
						t.Errorf("at step %d the bytes in use went from %d to %d", step, before, after)
					}
					if c.name == "lose" {
						wefttest.ExpectError(t, wefttest.ErrorOf(p.Call(t.Context(), x)), weft.ErrDevice, r.Devices()[victim].String())
						wefttest.Expect[float32](t, wefttest.Call(t, mapped(groupOf(t, r.views[1], r.views[2-victim]), weft.Axis.Sum), wefttest.Vector(r.cpu, 1, 2))[0], 3, 3)
					} else if c.length == 8 {
						wefttest.Expect[float32](t, wefttest.Call(t, p, x)[0].Slice(weft.At(0), weft.At(0)), -8)
					}
				}
				if failures < 2 {
					t.Errorf("only %d calls failed", failures)
				}
			})
		}
	}
}

func TestACPUReplicaFails(t *testing.T) {
	for _, length := range []int{2048, 1 << 17} { // in turn, and at once
		r := newRig(t, "ccc", weft.WithMemoryLimit(4<<20))
		x, victim := r.sharded(t, length), r.Devices()[1].String()
		take := weft.PMap(r.Group, func(ax weft.Axis, in ...*weft.Array) arrays {
			return arrays{ax.Sum(in[0].Neg()).Add(in[0].Take(in[1], 0))}
		})
		before := r.active()
		wefttest.ExpectError(t, wefttest.ErrorOf(take.Call(t.Context(), x, weft.FromSlice(r.cpu, []int{0, length, 0}))), weft.ErrIndex, victim)
		var held arrays
		for len(held) == 0 || held[len(held)-1].Err() == nil {
			held = append(held, r.views[1].Arange(weft.Float32, length))
		}
		wefttest.ExpectError(t, wefttest.ErrorOf(take.Call(t.Context(), x, r.cpu.Zeros(weft.Int32, 3))), weft.ErrOutOfMemory, victim)
		for _, y := range held {
			y.Free()
		}
		if r.active() != before {
			t.Errorf("the bytes in use went from %d to %d", before, r.active())
		}
		wefttest.Call(t, take, x, r.cpu.Zeros(weft.Int32, 3))
		wefttest.ExpectError(t, wefttest.ErrorOf(take.Call(t.Context(), x.Donate(), r.cpu.Full(weft.Int32, length, 3))), weft.ErrIndex, "donated arguments are gone")
	}
}

func TestReplicasThatWaitForAnArgumentAreStopped(t *testing.T) {
	r := newRig(t, "ct")
	slow := testdevice.New(testdevice.Config{})
	late := wefttest.Ready(t, wefttest.Counting(testrt.On(t, r.cpu, slow), 2, 3))
	defer slow.Pause()()
	p := weft.PMap(r.Group, func(ax weft.Axis, in ...*weft.Array) arrays { return arrays{ax.Sum(in[0].Neg()).Add(in[1])} })
	x, broken := r.sharded(t, 3), errors.New("broken")
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	wefttest.ExpectError(t, wefttest.ErrorOf(p.Call(ctx, x, late)), context.DeadlineExceeded)
	r.fakes[1].FailNext(testdevice.Execute, broken)
	wefttest.ExpectError(t, wefttest.ErrorOf(p.Call(t.Context(), x, late)), broken, "on test:0:")
}

func TestOverlappingGroupsNeverDeadlock(t *testing.T) {
	r := newRig(t, "ctcp")
	var callers sync.WaitGroup
	for _, order := range []string{"01", "10", "123", "321", "0213", "20", "31"} {
		var views []*weft.Runtime
		for _, digit := range order {
			views = append(views, r.views[digit-'0'])
		}
		n, g := len(views), groupOf(t, views...)
		p := mapped(g, func(ax weft.Axis, x *weft.Array) *weft.Array { return ax.Max(ax.Mean(x)).Add(1) })
		for range 2 {
			callers.Go(func() {
				x := r.cpu.Zeros(weft.Float32, n)
				for range 25 {
					out, err := p.Call(t.Context(), x.Donate())
					if err != nil {
						t.Error(err)
						return
					}
					x = out[0]
				}
				if got, err := weft.Item[float32](x.Sum()); err != nil || got != float32(25*n) {
					t.Errorf("on %s got %v and %v", order, got, err)
				}
			})
		}
	}
	callers.Wait()
}
