package devices

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/random"
)

func groupOf(t testing.TB, views ...*weft.Runtime) *weft.Group {
	t.Helper()
	var devices []*weft.Device
	for _, view := range views {
		devices = append(devices, view.DefaultDevice())
	}
	g, err := views[0].Group(devices...)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// rig is a group in a runtime of its own.
type rig struct {
	*weft.Group
	cpu   *weft.Runtime        // on a device outside the group
	views []*weft.Runtime      // by replica
	fakes []*testdevice.Device // by replica; nil for a CPU device
}

// newRig makes a CPU device for each c, a test device for each t, and one that can pin for each p.
func newRig(t *testing.T, kinds string, opts ...weft.Option) *rig {
	rt := testrt.Open(t, append(opts, weft.WithCPUDevices(1+strings.Count(kinds, "c")))...)
	r, cpus := &rig{cpu: rt, fakes: make([]*testdevice.Device, len(kinds))}, rt.Devices()[1:]
	for i, kind := range kinds {
		if kind == 'c' {
			r.views, cpus = append(r.views, rt.On(cpus[0])), cpus[1:]
			continue
		}
		r.fakes[i] = testdevice.New(testdevice.Config{Info: driver.Info{Pins: kind == 'p'}})
		r.views = append(r.views, testrt.On(t, rt, r.fakes[i]))
	}
	r.Group = groupOf(t, r.views...)
	return r
}

func eachRig(t *testing.T, test func(t *testing.T, r *rig), kinds ...string) {
	for _, k := range kinds {
		t.Run(k, func(t *testing.T) { test(t, newRig(t, k)) })
	}
}

// sharded returns counting numbers, with a row of some length ready on each device.
func (r *rig) sharded(t *testing.T, length int) *weft.Array {
	t.Helper()
	whole := r.cpu.Arange(weft.Float32, r.Size()*length)
	defer whole.Free()
	return wefttest.Ready(t, r.Shard(whole.Reshape(r.Size(), length).Donate(), 0))
}

// mapped is PMap for a function of one array.
func mapped(g *weft.Group, f func(weft.Axis, *weft.Array) *weft.Array, opts ...weft.PMapOption) *weft.Program {
	return weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) arrays { return arrays{f(ax, in[0])} }, opts...)
}

type eventLog struct {
	sync.Mutex
	events []event.Event
}

func (l *eventLog) Record(e event.Event) {
	l.Lock()
	defer l.Unlock()
	l.events = append(l.events, e)
}

// observe returns the events of the work that f does.
func observe(t *testing.T, rt *weft.Runtime, f func()) *eventLog {
	t.Helper()
	log := new(eventLog)
	stop, err := access.HAL.Observe(rt.Manager(), log)
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	f()
	return log
}

func (l *eventLog) of(kind event.Kind) []event.Event {
	l.Lock()
	defer l.Unlock()
	return slices.DeleteFunc(slices.Clone(l.events), func(e event.Event) bool { return e.Kind != kind })
}

func (l *eventLog) expect(t *testing.T, what string, kind event.Kind, want int) {
	t.Helper()
	if got := len(l.of(kind)); got != want {
		t.Errorf("got %d %s, want %d", got, what, want)
	}
}

func TestPMapSumsWithADonation(t *testing.T) {
	views := wefttest.Mixed(t)
	for _, pair := range [][]*weft.Runtime{views[:2], views[2:], views[1:3], {views[3], views[0]}} {
		g, data := groupOf(t, pair...), wefttest.Counting(views[0], 2, 3)
		y := g.Shard(data, 0)
		out := wefttest.Call(t, weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) arrays {
			return arrays{in[0].Add(ax.Sum(in[1]))}
		}), data.Mul(data), y.Donate())
		wefttest.ExpectShape(t, out[0], 2, 3)
		wefttest.Expect[float32](t, out[0], 3, 6, 11, 12, 21, 32)
		wefttest.Expect[float32](t, data, 0, 1, 2, 3, 4, 5)
		wefttest.ExpectFailure(t, y, weft.ErrFreed)
	}
}

func TestOneFunctionRunsOnEveryDevice(t *testing.T) {
	views, traces := wefttest.Mixed(t), 0
	rt := views[0]
	affine := func(in ...*weft.Array) *weft.Array { traces++; return in[0].MatMul(in[1]).Add(in[2]) }
	args := arrays{wefttest.Counting(rt, 2, 3), wefttest.Vector(rt, 1, 2, 3), wefttest.Vector(rt, 10, 20)}
	p := weft.Compile(rt.Soft(), wefttest.Single(affine))
	for _, view := range views {
		d := view.DefaultDevice()
		for _, y := range (arrays{weft.JIT(rt.On(d).Soft(), wefttest.Single(affine))(args...)[0], wefttest.Call(t, p.On(d), args...)[0]}) {
			if wefttest.Expect[float32](t, y, 18, 46); y.Device() != d {
				t.Errorf("the result is on %v, not %v", y.Device(), d)
			}
		}
	}
	if traces != len(views)+1 {
		t.Errorf("got %d traces, want one for each JIT and one for the program", traces)
	}
}

func TestPMapTracesOnceAndFeedsItself(t *testing.T) {
	eachRig(t, func(t *testing.T, r *rig) {
		traces, step := 0, wefttest.Vector(r.cpu, 1, 2)
		p := weft.PMap(r.Group, func(_ weft.Axis, in ...*weft.Array) arrays {
			traces++
			return arrays{in[0].Add(in[1]), in[1].Add(step)}
		}, weft.InAxes(-1, weft.NoAxis), weft.OutAxes(1, weft.NoAxis))
		state := wefttest.Call(t, p, wefttest.Counting(r.cpu, 2, 3), step)
		log := observe(t, r.cpu, func() { state = wefttest.Call(t, p, wefttest.Call(t, p, state...)...) })
		log.expect(t, "transfers", event.Transfer, 0)
		log.expect(t, "compiles", event.Compile, 0)
		log.expect(t, "kernels", event.Kernel, 2*3)
		wefttest.Expect[float32](t, state[0], 6, 7, 8, 15, 16, 17)
		if neg := state[0].Neg(); traces != 1 || neg.Device() != r.Devices()[0] {
			t.Errorf("after %d traces an op on the result is on %v", traces, neg.Device())
		}
	}, "ccc", "tcp")
}

func TestCollectivesOfNegativesAndColumns(t *testing.T) {
	eachRig(t, func(t *testing.T, r *rig) {
		wefttest.Expect[int32](t, wefttest.Call(t, mapped(r.Group, weft.Axis.Max), r.cpu.Full(weft.Int32, -1, 2))[0], -1, -1)
		column := mapped(r.Group, func(ax weft.Axis, x *weft.Array) *weft.Array { return ax.Sum(x.Slice(weft.All(), weft.At(1))) })
		wefttest.Expect[float32](t, wefttest.Call(t, column, wefttest.Counting(r.cpu, 2, 3, 2))[0], 8, 12, 16, 8, 12, 16)
	}, "cc", "tt")
}

// The kernel that writes one piece could also store what the other piece's exchange needs.
func TestPiecesOnBothSidesOfAnExchange(t *testing.T) {
	eachRig(t, func(t *testing.T, r *rig) {
		p := weft.PMap(r.Group, func(ax weft.Axis, in ...*weft.Array) arrays {
			y := in[0].Exp2().Log2().Round() // too costly to compute twice
			return arrays{ax.Max(weft.Concat(0, y, ax.Sum(in[1]))), ax.Sum(y.Add(1))}
		}, weft.OutAxes(weft.NoAxis))
		out := wefttest.Call(t, p, wefttest.Counting(r.cpu, 2, 2), wefttest.Counting(r.cpu, 2, 1).Add(10))
		wefttest.Expect[float32](t, weft.Concat(0, out...), 2, 3, 21, 4, 6)
	}, "cc", "tt")
}

func TestReplicasRunAtOnce(t *testing.T) {
	r := newRig(t, "ttt")
	x, p := r.sharded(t, 4), mapped(r.Group, func(_ weft.Axis, x *weft.Array) *weft.Array { return x.Neg() })
	var arrivals sync.WaitGroup
	met := make(chan struct{})
	for _, d := range r.fakes {
		arrivals.Add(1)
		d.Hook(testdevice.Execute, func() error {
			arrivals.Done()
			select {
			case <-met:
				return nil
			case <-time.After(time.Minute):
				return errors.New("the other replicas never began")
			}
		})
	}
	go func() { arrivals.Wait(); close(met) }()
	wefttest.Call(t, p, x)
}

// Two CPU replicas wait for each other in the observer, inside their launches.
type meeting chan struct{}

func (m meeting) Record(e event.Event) {
	if e.Kind == event.Kernel {
		select {
		case m <- struct{}{}:
		case <-m:
		case <-time.After(time.Minute):
			panic("the other replica never came")
		}
	}
}

func TestHeavyCPUReplicasRunAtOnce(t *testing.T) {
	r := newRig(t, "cc")
	x := r.sharded(t, 1<<17)
	stop, err := access.HAL.Observe(r.cpu.Manager(), make(meeting))
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	wefttest.Call(t, mapped(r.Group, func(_ weft.Axis, x *weft.Array) *weft.Array { return x.Neg() }), x)
}

func TestSmallExchangesTravelTogether(t *testing.T) {
	r := newRig(t, "tt")
	p := weft.PMap(r.Group, func(ax weft.Axis, in ...*weft.Array) arrays {
		return arrays{ax.Sum(in[0]), ax.Sum(in[1].Neg()), ax.Mean(in[0].Max()), ax.Sum(in[1].Mul(2))}
	}, weft.OutAxes(weft.NoAxis))
	x, y := r.sharded(t, 2), r.sharded(t, 3)
	var out arrays
	log := observe(t, r.cpu, func() { out = wefttest.Call(t, p, x, y) })
	log.expect(t, "exchanges", event.Collective, 2)
	log.expect(t, "reads and writes", event.Transfer, 4)
	wefttest.Expect[float32](t, weft.Concat(0, out[0], out[1], out[2].Reshape(1), out[3]), 2, 4, -3, -5, -7, 2, 6, 10, 14)
}

func TestMomentsOfADrawShareOneKernel(t *testing.T) {
	r := newRig(t, "cc")
	p := weft.PMap(r.Group, func(ax weft.Axis, _ ...*weft.Array) arrays {
		x := random.Normal(ax.Index().Runtime().NextKey(), weft.Float32, 1<<18)
		return arrays{ax.Mean(x.Mean()), ax.Mean(x.Square().Mean())}
	}, weft.OutAxes(weft.NoAxis))
	plan, err := p.Explain(t.Context())
	if err != nil || !strings.Contains(plan, "reads 0 B, writes 8 B") || strings.Count(plan, "kernel 1:") != 2 {
		t.Errorf("want a kernel that stores only the means, and one after both exchanges; got %v\n%s", err, plan)
	}
	moments, err := weft.ToSlice[float32](weft.Stack(0, wefttest.Call(t, p)...))
	if err != nil || max(moments[0], -moments[0], moments[1]-1, 1-moments[1]) > 0.02 {
		t.Errorf("the moments are %v, %v", moments, err)
	}
}

func TestSmallGathersAndDealsTravelTogether(t *testing.T) {
	run := func(kinds string) (out arrays) {
		r := newRig(t, kinds)
		p := weft.PMap(r.Group, func(ax weft.Axis, in ...*weft.Array) arrays {
			return arrays{ax.AllGather(in[0], 0), ax.AllToAll(in[0], 0, 0), ax.AllGather(in[1], 0), ax.AllToAll(in[1], 0, 0)}
		})
		x, y := r.sharded(t, 3), r.sharded(t, 6)
		log := observe(t, r.cpu, func() { out = wefttest.Call(t, p, x, y) })
		if kinds == "ttt" {
			log.expect(t, "exchanges", event.Collective, 2*3)
		}
		return out
	}
	apart := run("ccc")
	for i, x := range run("ttt") {
		wefttest.ExpectSame(t, x, apart[i])
	}
}

func TestLargeExchangesMoveUnderTwiceTheArray(t *testing.T) {
	const length = 5 << 13
	broadcast := func(ax weft.Axis, x *weft.Array) *weft.Array { return ax.Broadcast(x, 1) }
	eachRig(t, func(t *testing.T, r *rig) {
		x, direct := r.sharded(t, length), r.fakes[0] == nil
		whole := x.To(r.cpu.DefaultDevice())
		for i, f := range []func(weft.Axis, *weft.Array) *weft.Array{weft.Axis.Sum, broadcast} {
			var y *weft.Array
			moved := make(map[string]int64)
			for _, e := range observe(t, r.cpu, func() { y = wefttest.Call(t, mapped(r.Group, f, weft.OutAxes(weft.NoAxis)), x)[0] }).of(event.Transfer) {
				moved[e.Device+" "+e.Name] += e.Bytes
			}
			for way, bytes := range moved {
				if bytes >= 2*4*length {
					t.Errorf("%s has %d bytes for an array of %d", way, bytes, 4*length)
				}
			}
			if direct != (len(moved) == 0) {
				t.Errorf("the transfers are %v", moved)
			}
			for _, shard := range y.Shards() {
				wefttest.ExpectSame(t, shard, arrays{whole.Sum(0), whole.Slice(weft.At(1))}[i])
			}
		}
	}, "ttptt", "ccccc")
}

func TestReplicasDrawTheirOwnNumbers(t *testing.T) {
	r := newRig(t, "ctc")
	p := mapped(r.Group, func(ax weft.Axis, x *weft.Array) *weft.Array {
		first := random.Bits(x.Runtime().NextKey(), weft.Uint64, 1)
		return weft.Concat(0, ax.Permute(first, [2]int{0, 1}, [2]int{1, 2}, [2]int{2, 0}), random.Bits(x.Runtime().NextKey(), weft.Uint64, 1))
	})
	x := r.sharded(t, 1)
	draw := func() []uint64 {
		if err := r.views[0].Seed(1); err != nil {
			t.Fatal(err)
		}
		return wefttest.Elements[uint64](t, weft.Concat(0, wefttest.Call(t, p, x)[0], wefttest.Call(t, p, x)[0]))
	}
	if got := draw(); len(slices.Compact(slices.Sorted(slices.Values(got)))) != 12 || !slices.Equal(got, draw()) {
		t.Errorf("the draws %v must all differ, and follow from the first device's seed", got)
	}
}

func TestBatchPadsAndMasks(t *testing.T) {
	r := newRig(t, "ctc")
	for rows, each := range []int{0, 1, 1, 1, 2} {
		batches, mask := r.Batch(wefttest.Counting(r.cpu, rows, 2).Add(1))
		wefttest.ExpectShape(t, batches, 3, each, 2)
		wefttest.ExpectShape(t, mask, 3, each)
		wefttest.ExpectSame(t, batches.Reshape(3*each, 2), weft.Concat(0, wefttest.Counting(r.cpu, rows, 2).Add(1), r.cpu.Zeros(weft.Float32, 3*each-rows, 2)))
		wefttest.Expect(t, mask, append(slices.Repeat([]bool{true}, rows), make([]bool, 3*each-rows)...)...)
	}
	batches, _ := r.Batch(r.cpu.Ones(weft.Float32))
	wefttest.ExpectFailure(t, batches, weft.ErrShape, "rows")
}

func TestProfileShowsReplicasAndCollectives(t *testing.T) {
	r := newRig(t, "ct")
	x := r.sharded(t, 3)
	p, dir := startProfile(t, r.cpu)
	step := mapped(r.Group, func(ax weft.Axis, x *weft.Array) *weft.Array { return ax.Sum(x).Tanh() })
	wefttest.Call(t, step, x)
	expectSummary(t, string(savedFile(t, p, dir, "summary.txt")), `\S*tanh cpu:1 \S+ 1`, `\S*tanh test:0 \S+ 1`, "collectives 2")
	if trace := string(savedFile(t, p, dir, "trace.json")); strings.Count(trace, `"collective psum"`) != 2 {
		t.Errorf("want the sum on both devices in %s", trace)
	}
	if text, err := step.Explain(t.Context(), x); err != nil || !strings.Contains(text, "exchange: psum of float32(3,)") {
		t.Errorf("got %q and %v", text, err)
	}
}

func TestPMapRefusesBeforeConsuming(t *testing.T) {
	r := newRig(t, "ct")
	type array = *weft.Array
	x := r.sharded(t, 3)
	first := func(_ weft.Axis, in ...array) arrays { return in[:1] }
	var kept weft.Axis
	wefttest.Call(t, mapped(r.Group, func(ax weft.Axis, x array) array { kept = ax; return x }), x)
	freed := r.sharded(t, 3)
	freed.Free()
	for i, c := range []struct {
		p    *weft.Program
		more array
		kind error
		text string
	}{
		{weft.PMap(r.Group, first), wefttest.Counting(r.cpu, 3), weft.ErrShape, "argument 1: axis 0 of shape (3,) must have length 2"},
		{weft.PMap(r.Group, first), r.cpu.Ones(weft.Int8), weft.ErrShape, "argument 1: an array with no axes cannot be shared out along axis 0; NoAxis"},
		{weft.PMap(r.Group, first), wefttest.Counting(testrt.Open(t), 2), weft.ErrDevice, "another runtime"},
		{weft.PMap(r.Group, first), freed, weft.ErrFreed, ""},
		{weft.PMap(r.Group, first), x, weft.ErrArgument, "donated"},
		{weft.PMap(r.Group, first, weft.InAxes(0, 0, 0)), nil, weft.ErrArgument, "InAxes"},
		{weft.PMap(r.Group, first, weft.OutAxes()), nil, weft.ErrArgument, "OutAxes"},
		{weft.PMap(r.Group, first, weft.OutAxes(2)), nil, weft.ErrShape, "result 0"},
		{weft.PMap(r.Group, first).On(r.Devices()[0]), nil, weft.ErrUnsupported, "group"},
		{weft.PMap(r.Group, nil), nil, weft.ErrArgument, "nil"},
		{mapped(r.Group, func(ax weft.Axis, x array) array { return ax.ReduceScatter(x, 0) }), nil, weft.ErrShape, "divide"},
		{mapped(r.Group, func(ax weft.Axis, x array) array { return ax.AllGather(x, 1) }), nil, weft.ErrShape, "axis"},
		{mapped(r.Group, func(ax weft.Axis, x array) array { return ax.Broadcast(x, 2) }), nil, weft.ErrArgument, "replica 2"},
		{mapped(r.Group, func(ax weft.Axis, x array) array { return ax.Permute(x, [2]int{0, 1}, [2]int{1, 1}) }), nil, weft.ErrArgument, "two sources"},
		{mapped(r.Group, func(_ weft.Axis, x array) array { return kept.Sum(x) }), nil, weft.ErrTracer, "kept"},
		{mapped(r.Group, func(ax weft.Axis, _ array) array { return ax.Sum(nil) }), nil, weft.ErrArgument, "nil"},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			if c.more == nil {
				c.more = wefttest.Counting(r.cpu, 2)
			}
			wefttest.ExpectError(t, wefttest.ErrorOf(c.p.Call(t.Context(), x.Donate(), c.more)), c.kind, c.text)
			wefttest.Expect[float32](t, x, 0, 1, 2, 3, 4, 5)
		})
	}
	nested := weft.Compile(r.cpu, func(in ...array) arrays {
		wefttest.ExpectError(t, wefttest.ErrorOf(weft.PMap(r.Group, first).Call(context.Background(), in...)), weft.ErrUnsupported)
		return in
	})
	wefttest.Call(t, nested, x)
	wefttest.ExpectError(t, wefttest.ErrorOf(r.cpu.Group(r.Devices()[0], r.Devices()[0])), weft.ErrArgument, "twice")
}

func TestNilGroupsAndAxesNeverPanic(t *testing.T) {
	r := newRig(t, "cc")
	x := r.sharded(t, 2)
	for _, receiver := range []any{(*weft.Group)(nil), new(weft.Group), weft.Axis{}} {
		wefttest.CallEveryMethod(t, receiver, func(_ string, result any) {
			if y, ok := result.(*weft.Array); ok {
				wefttest.ExpectError(t, y.Err(), weft.ErrArgument)
			}
		}, x)
	}
	identity := func(_ weft.Axis, in ...*weft.Array) arrays { return in }
	for _, g := range []*weft.Group{nil, {}} {
		wefttest.ExpectError(t, wefttest.ErrorOf(weft.PMap(g, identity).Call(t.Context(), x)), weft.ErrArgument, "group")
	}
	for _, receiver := range []any{r.Group, x, weft.PMap(r.Group, identity, nil), weft.PMap(nil, nil)} {
		wefttest.CallEveryMethod(t, receiver, func(string, any) {}, t.Context(), new(weft.Array), arrays{nil})
	}
	wefttest.Call(t, weft.PMap(r.Group, func(weft.Axis, ...*weft.Array) arrays { return nil }))
	wefttest.Expect[int32](t, wefttest.Call(t, weft.PMap(r.Group, func(ax weft.Axis, _ ...*weft.Array) arrays { return arrays{ax.Index()} }))[0], 0, 1)
}
