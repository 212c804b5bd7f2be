package compile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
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

// launches counts the kernels that a runtime runs.
type launches struct{ atomic.Int32 }

func (l *launches) Record(e event.Event) {
	if e.Kind == event.Kernel {
		l.Add(1)
	}
}

func countLaunches(t *testing.T, rt *weft.Runtime) *launches {
	t.Helper()
	l := new(launches)
	stop, err := access.HAL.Observe(rt.Manager(), l)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return l
}

// expect checks the launches since it was last called.
func (l *launches) expect(t *testing.T, want int32, when string) {
	t.Helper()
	if got := l.Swap(0); got != want {
		t.Errorf("%d kernels ran %s, want %d", got, when, want)
	}
}

// whileTracing calls f from inside a function that is traced and never run.
func whileTracing(t *testing.T, rt *weft.Runtime, f func()) {
	t.Helper()
	if _, err := weft.Compile(rt, func(...*weft.Array) arrays { f(); return nil }).Support(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func peak(rt *weft.Runtime) int64 { return rt.DefaultDevice().Allocator().Stats().Peak }

// constantWork lists computations on closed-over arrays alone, each of which gives 4 × 4 floats.
func constantWork(rt *weft.Runtime) map[string]func() *weft.Array {
	w, key := wefttest.Drawn(rt, rand.New(rand.NewPCG(1, 2)), 4, 4).AsType(weft.Float32), random.Key(rt, 7)
	scaled := weft.JIT(rt, func(x *weft.Array) (*weft.Array, *weft.Array) { return x.Mul(w), x.Tanh() })
	greatest := &weft.Reduction{Identity: []weft.Operand{-1e30}, Combine: func(a, b arrays) arrays { return arrays{a[0].Maximum(b[0])} }}
	return map[string]func() *weft.Array{
		"ops":      func() *weft.Array { return w.Mul(0.1).Add(w).Exp() },
		"views":    func() *weft.Array { return w.Neg().Transpose().Reshape(16).Flip().Reshape(4, 4).Sin() },
		"a stride": func() *weft.Array { return w.Neg().Slice(weft.At(1)).BroadcastTo(4, 4) },
		"creation": func() *weft.Array {
			return rt.Eye(weft.Float32, 4).Add(rt.Arange(weft.Int8, 4)).Sub(rt.Ones(weft.Float32))
		},
		"a draw":   func() *weft.Array { return random.Normal(random.Split(key, 2)[1], weft.Float32, 4, 4) },
		"a call":   func() *weft.Array { a, b := scaled(w.Neg()); return a.Sub(b) },
		"a slope":  func() *weft.Array { return wefttest.SlopeOf((*weft.Array).Sin)(w.Neg()) },
		"a kernel": func() *weft.Array { return w.Sub(greatest.Apply([]int{0}, w.Neg())[0]) },
		"a sort":   func() *weft.Array { return w.Neg().Sort(1).SetAt(3, weft.At(2)) },
	}
}

func TestClosedOverWorkJoinsEveryKindOfTrace(t *testing.T) {
	rt := testrt.Open(t)
	x, ran := wefttest.Counting(rt, 4, 4), countLaunches(t, rt)
	group, err := rt.Group(rt.DefaultDevice())
	if err != nil {
		t.Fatal(err)
	}
	for name, work := range constantWork(rt) {
		t.Run(name, func(t *testing.T) {
			constant := work()
			quietly := func() *weft.Array {
				before := ran.Load()
				c := work()
				if ran.Load() != before {
					t.Error("a kernel ran while the function was traced")
				}
				return c
			}
			times := func(x *weft.Array) *weft.Array { return x.Mul(quietly()) }
			variadic := func(in ...*weft.Array) arrays { return arrays{times(in[0])} }
			want, stacked := x.Mul(constant), x.BroadcastTo(2, 4, 4)
			wefttest.ExpectSame(t, weft.JIT(rt, times)(x), want)
			wefttest.ExpectSame(t, weft.JIT(rt, func(*weft.Array) *weft.Array { return quietly() })(x), constant)
			wefttest.ExpectSame(t, wefttest.SlopeOf(times)(x), constant)
			wefttest.ExpectSame(t, weft.JIT(rt, wefttest.SlopeOf(times))(x), constant)

			split := weft.Split(rt, variadic, weft.SplitConfig{ChunkSize: 1})
			for _, got := range wefttest.BothWays(func(in ...*weft.Array) *weft.Array { return wefttest.Call(t, split, in...)[0] }, stacked) {
				wefttest.ExpectSame(t, got, want.BroadcastTo(2, 4, 4))
			}
			mapped := weft.PMap(group, func(_ weft.Axis, in ...*weft.Array) arrays { return variadic(in...) })
			wefttest.ExpectSame(t, wefttest.Call(t, mapped, x.ExpandDims(0))[0].Squeeze(0), want)
			sum := &weft.Reduction{Map: variadic, Identity: []weft.Operand{0}, Combine: func(a, b arrays) arrays { return arrays{a[0].Add(b[0])} }}
			wefttest.ExpectSame(t, sum.Apply([]int{}, x)[0], want)

			var kept *weft.Array
			whileTracing(t, rt, func() {
				wefttest.ExpectSame(t, quietly(), constant)
				kept = quietly()
			})
			wefttest.ExpectSame(t, kept.Transpose(), constant.Transpose())
		})
	}
}

func TestClosedOverArraysTakeTheMemoryOfArguments(t *testing.T) {
	distances := func(p, x *weft.Array) *weft.Array { return p.ExpandDims(1).Sub(p).Square().Sum(-1).Mul(x) }
	var peaks [2]int64
	for i := range peaks {
		rt := testrt.Open(t)
		p, x := rt.Ones(weft.Float32, 200, 64), rt.Ones(weft.Float32)
		if i == 0 {
			wefttest.Ready(t, weft.JIT(rt, distances)(p, x))
		} else {
			wefttest.Ready(t, weft.JIT(rt, func(x *weft.Array) *weft.Array { return distances(p, x) })(x))
		}
		peaks[i] = peak(rt)
	}
	if peaks[1] > 2*peaks[0] { // the distances may be stored once, but the differences are 64 times as large
		t.Errorf("the points take %d bytes as an argument, and %d when closed over", peaks[0], peaks[1])
	}

	rt := testrt.Open(t)
	w := rt.Ones(weft.Int8, 512, 512)
	layer := weft.JIT(rt, func(x *weft.Array) *weft.Array { return w.AsType(weft.Float32).Mul(0.5).MatMul(x) })
	for n := 1; n <= 4; n++ {
		wefttest.Expect[float32](t, layer(rt.Ones(weft.Float32, 512, n)).Min(), 256)
	}
	if held := rt.DefaultDevice().Allocator().Stats().Active; held > 2*int64(w.Size()) {
		t.Errorf("four traces hold %d bytes for weights of %d", held, w.Size())
	}
}

func TestConcurrentReadsComputeADeferredArrayOnce(t *testing.T) {
	rt := testrt.Open(t, weft.WithCPUDevices(2))
	w, ran := wefttest.Counting(rt, 3), countLaunches(t, rt)
	for name, read := range map[string]func(*weft.Array) error{
		"ToSlice": func(x *weft.Array) error { return wefttest.ErrorOf(weft.ToSlice[float32](x)) },
		"Wait":    func(x *weft.Array) error { return x.Wait(t.Context()) },
		"Err":     (*weft.Array).Err,
		"String":  func(x *weft.Array) error { _ = x.String(); return nil },
		"To":      func(x *weft.Array) error { return x.To(rt.Devices()[1]).Wait(t.Context()) },
	} {
		var during, after *weft.Array
		whileTracing(t, rt, func() {
			during, after = w.Add(1).Square().Neg(), w.Add(2).Square().Neg()
			if during.Dim(0) != 3 || during.DType() != weft.Float32 {
				t.Errorf("the array is %v%v", during.DType(), during.Shape())
			}
			ran.expect(t, 0, "before "+name)
			if err := read(during); err != nil {
				t.Error(err)
			}
			ran.expect(t, 1, "for "+name)
		})
		var readers sync.WaitGroup
		for range 8 {
			readers.Go(func() {
				if err := errors.Join(read(during), read(after)); err != nil {
					t.Error(err)
				}
			})
		}
		readers.Wait()
		wefttest.Expect[float32](t, during, -1, -4, -9)
		wefttest.Expect[float32](t, after, -4, -9, -16)
		ran.expect(t, 1, "for concurrent calls of "+name)
	}
}

func TestDeferredArraysHoldAndFreeTheirOperands(t *testing.T) {
	rt := testrt.Open(t)
	both := weft.JIT(rt, func(x *weft.Array) (*weft.Array, *weft.Array) { return x.Neg(), x.Add(1) })
	for _, read := range []bool{false, true} {
		var y *weft.Array
		whileTracing(t, rt, func() {
			w := wefttest.Vector(rt, 1, 2, 3)
			doubled := w.Mul(2)
			unused, next := both(doubled)
			y = next.Flip()
			for _, x := range (arrays{w, doubled, unused, next}) {
				x.Free()
			}
			wefttest.ExpectFailure(t, doubled.Neg(), weft.ErrFreed, "neg")
			wefttest.ExpectFailure(t, doubled.Flip(), weft.ErrFreed, "flip")
		})
		if live := rt.LiveArrays(nil); len(live) != 1 || live[0] != y {
			t.Errorf("%d arrays are live, want only the result", len(live))
		}
		if read {
			wefttest.Expect[float32](t, y, 7, 5, 3)
		}
		y.Free()
		wefttest.ExpectFailure(t, y, weft.ErrFreed)
		wefttest.ExpectActive(t, rt, 0)
	}
}

func TestDonatingADeferredArray(t *testing.T) {
	rt := testrt.Open(t)
	var y *weft.Array
	whileTracing(t, rt, func() {
		w := wefttest.Counting(rt, 1<<16)
		y = w.Donate().Add(1).Mul(2)
		wefttest.ExpectFailure(t, w, weft.ErrFreed)
	})
	wefttest.Ready(t, y)
	before := peak(rt)
	z := y.Donate().Neg()
	wefttest.ExpectFailure(t, y, weft.ErrFreed)
	if wefttest.Expect[float32](t, z.Slice(weft.Until(2)), -2, -4); peak(rt) != before {
		t.Errorf("the peak rose from %d bytes to %d", before, peak(rt))
	}
}

func TestDeferredFailures(t *testing.T) {
	rt := testrt.Open(t, weft.WithCPUDevices(2), weft.WithMemoryLimit(1<<20))
	w, beyond := wefttest.Counting(rt, 3), weft.FromSlice(rt, []int32{1, 5})
	elsewhere := w.To(rt.Devices()[1])
	whileTracing(t, rt, func() {
		if bad := w.Neg().Add(beyond); bad.Shape() != nil {
			t.Error("a mistake in shapes was put off")
		}
		wefttest.ExpectFailure(t, w.Neg().Add(elsewhere), weft.ErrDevice)
		wefttest.ExpectFailure(t, rt.Ones(weft.Float32, 1<<20).Neg(), weft.ErrOutOfMemory)
		wefttest.Expect[float32](t, rt.Ones(weft.Float32, 1<<20).Sum(), 1<<20)
		wefttest.Expect[float32](t, w.Add(1).BroadcastTo(1<<20, 3).Slice(weft.At(-1)), 1, 2, 3)

		_, _, line, _ := runtime.Caller(0)
		taken := w.Neg().Take(beyond, 0)
		e, ok := errors.AsType[*weft.Error](taken.Exp().Err())
		if !ok || !errors.Is(e, weft.ErrIndex) || e.Op != "take" || e.Line != line+1 {
			t.Errorf("got %v, want an index error of the take on line %d", e, line+1)
		}
	})
	wefttest.ExpectFailure(t, weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.Add(w.Take(beyond, 0).Sum()) })(w), weft.ErrIndex)
}

func TestOtherGoroutinesStayEagerDuringATrace(t *testing.T) {
	rt := testrt.Open(t)
	w, ran := wefttest.Counting(rt, 3), countLaunches(t, rt)
	inside, done := make(chan struct{}), make(chan struct{})
	var tracer sync.WaitGroup
	tracer.Go(func() { whileTracing(t, rt, func() { close(inside); <-done }) })
	<-inside
	w.Neg().Exp()
	ran.expect(t, 2, "for two eager ops")
	close(done)
	tracer.Wait()
}

func TestLoopsOnClosedOverArraysStayBounded(t *testing.T) {
	rt := testrt.Open(t)
	const length, parts, steps = 1 << 18, 100, 3000
	whileTracing(t, rt, func() {
		total, data := rt.Zeros(weft.Int32, length), make([]int32, length)
		for i := range parts {
			data[0] = int32(i)
			part, before := weft.FromSlice(rt, data), total
			total = total.Add(part)
			part.Free()
			before.Free()
		}
		wefttest.Expect[int32](t, total.Max(), parts*(parts-1)/2)
	})
	if most := int64(parts / 4 * 4 * length); peak(rt) > most {
		t.Errorf("adding up %d freed arrays took %d bytes", parts, peak(rt))
	}

	count := weft.JIT(rt, func(x *weft.Array) *weft.Array {
		c := rt.Zeros(weft.Int32, 4)
		for range steps {
			c = c.Add(1)
		}
		return x.Add(c)
	})
	wefttest.Expect[int32](t, count(rt.Ones(weft.Int32)).Max(), steps+1)

	// Reading each step's sum must not repeat all the steps before it.
	ran := countLaunches(t, rt)
	whileTracing(t, rt, func() {
		c := rt.Ones(weft.Int32, 4, 4)
		for range 50 {
			c = c.Sort(0)
			wefttest.Expect[int64](t, c.Sum(), 16)
		}
	})
	if got := ran.Load(); got > 50*8 {
		t.Errorf("50 sorts and sums took %d kernels", got)
	}
}

// Each freed array is behind a pending op of its own, so no one chain of ops holds more than one.
func TestBranchesOnClosedOverArraysStayBounded(t *testing.T) {
	const length, parts = 1 << 18, 100
	rt := testrt.Open(t, weft.WithMemoryLimit(parts/3*4*length))
	f := weft.JIT(rt, func(x *weft.Array) *weft.Array {
		total, data := rt.Zeros(weft.Int64), make([]int32, length)
		for i := range parts {
			data[0] = int32(i)
			part := weft.FromSlice(rt, data)
			sum, before := part.Sum(), total
			total = total.Add(sum)
			part.Free()
			sum.Free()
			before.Free()
		}
		return x.Add(total)
	})
	wefttest.Expect[int64](t, f(rt.Zeros(weft.Int64)), parts*(parts-1)/2)
}

func TestATraceDoesNotKeepAllThatItsFunctionMade(t *testing.T) {
	const length, parts = 1 << 18, 100
	rt := testrt.Open(t, weft.WithMemoryLimit(parts/3*4*length))
	f := weft.JIT(rt, func(x *weft.Array) *weft.Array {
		data := make([]int32, length)
		for i := range parts {
			data[0] = int32(i)
			x = x.Add(weft.FromSlice(rt, data).Sum())
		}
		return x
	})
	wefttest.Expect[int64](t, f(rt.Zeros(weft.Int64)), parts*(parts-1)/2)
}

func TestAnArrayIsLetGoOnceItsSummaryIsComputed(t *testing.T) {
	rt := testrt.Open(t)
	data := wefttest.Ready(t, rt.Full(weft.Float32, 3, 1<<20).Copy())
	f, x := weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.Sub(data.Mean()) }), rt.Zeros(weft.Float32)
	wefttest.Expect[float32](t, f(x), -3)
	data.Free()
	pool := rt.DefaultDevice().Allocator()
	for deadline := time.Now().Add(10 * time.Second); pool.Stats().Active > 0; pool.ClearCache() {
		if time.Now().After(deadline) {
			t.Fatalf("%d bytes are still held", pool.Stats().Active)
		}
	}
	wefttest.Expect[float32](t, f(x), -3)
	other := testrt.On(t, rt, testdevice.New(testdevice.Config{}))
	wefttest.ExpectOn(t, f(other.Zeros(weft.Float32)), other, -3)
}

func TestCancellingACallSparesWhatItKept(t *testing.T) {
	rt := testrt.Open(t)
	ctx, cancel := context.WithCancel(t.Context())
	w, double := rt.Ones(weft.Float32), weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.Mul(2) })
	prepared := sync.OnceValue(func() *weft.Array {
		cancel()
		slope := wefttest.SlopeOf((*weft.Array).Square)
		return double(w).Add(slope(w)).Add(wefttest.SlopeOf(slope)(w))
	})
	p := weft.Compile(rt, func(in ...*weft.Array) arrays { return arrays{in[0].Add(prepared())} })
	_, err := p.Call(ctx, w)
	wefttest.ExpectError(t, err, context.Canceled)
	wefttest.Expect[float32](t, wefttest.Call(t, p, w)[0], 7)
}

func TestHandlesOnOneArrayAreOneConstant(t *testing.T) {
	rt := testrt.Open(t, weft.WithCPUDevices(2))
	w, other := rt.Ones(weft.Float32, 256, 256), rt.On(rt.Devices()[1])
	f := weft.JIT(rt, func(x *weft.Array) *weft.Array {
		return x.Add(w).Add(w.Transpose().Transpose()).Add(w.Reshape(256, 256)).Sum()
	})
	wefttest.Expect[float32](t, f(other.Zeros(weft.Float32)), 3*256*256)
	if held := other.DefaultDevice().Allocator().Stats().Active; held >= 2*4*int64(w.Size()) {
		t.Errorf("the other device holds %d bytes", held)
	}
}

func TestCombineRefusesDeferredArrays(t *testing.T) {
	rt := testrt.Open(t)
	r := &weft.Reduction{Identity: []weft.Operand{0}, Combine: func(a, b arrays) arrays {
		return arrays{a[0].Add(b[0]).Add(rt.Zeros(weft.Float32))}
	}}
	wefttest.ExpectFailure(t, r.Apply(nil, wefttest.Counting(rt, 3))[0], weft.ErrUnsupported, "in Combine", "no other array")
}

func TestACallOnClosedOverArraysKeepsItsOwnTrace(t *testing.T) {
	rt := testrt.Open(t)
	w, c, traces := wefttest.Vector(rt, 2), wefttest.Vector(rt, 3), 0
	inner := weft.JIT(rt, func(x *weft.Array) *weft.Array {
		traces++
		defer x.Free() // which does nothing to a tracer
		return x.Mul(w)
	})
	wefttest.Expect[float32](t, inner(c), 6)
	w.Free()
	wefttest.Expect[float32](t, weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.Add(inner(inner(c))) })(c), 15)
	if traces != 1 {
		t.Errorf("the inner function was traced %d times", traces)
	}
}

func TestConstantWorkNeedsNothingOfTheDevice(t *testing.T) {
	rt := testrt.Open(t)
	narrow := testrt.On(t, rt, testdevice.New(testdevice.Config{Info: driver.Info{DTypes: []weft.DType{weft.Float32}, Routines: []string{}}}))
	w := wefttest.Doubles(rt, 0, 1, 2)
	for name, ramp := range map[string]func() *weft.Array{
		"a cast":  func() *weft.Array { return w.Abs().AsType(weft.Float32) },
		"a range": func() *weft.Array { return rt.Linspace(weft.Float32, 0, 2, 3) },
		"a chain": func() *weft.Array { return rt.Arange(weft.Float64, 3).Square().Sqrt().AsType(weft.Float32) },
		"a sort":  func() *weft.Array { return rt.Arange(weft.Int32, 3).Flip().Sort(0).AsType(weft.Float32) },
	} {
		t.Run(name, func(t *testing.T) {
			f := func(x *weft.Array) *weft.Array { return x.Add(ramp()) }
			if s, err := weft.SupportFor(rt, f, weft.ArraySpec{DType: weft.Float32}); err != nil || len(s.Lacks) > 0 {
				t.Errorf("got %v and the error %v", s.Lacks, err)
			}
			wefttest.ExpectOn(t, weft.JIT(rt, f)(narrow.Ones(weft.Float32)), narrow, 1, 2, 3)
		})
	}
}

func TestConstantWorkIsSharedByAllTraces(t *testing.T) {
	rt := testrt.Open(t)
	w := wefttest.Ready(t, wefttest.Counting(rt, 256, 256).Sin())
	body := func(x *weft.Array) *weft.Array { return x.MatMul(w.Tanh()) }
	f, inputs := weft.JIT(rt, body), arrays{}
	for rows := range 4 {
		inputs = append(inputs, wefttest.Ready(t, wefttest.Counting(rt, rows+2, 256).Cos()))
	}
	results, done := measure(t, rt, func() (results arrays) {
		for _, x := range slices.Concat(inputs, inputs) {
			results = append(results, f(x))
			runtime.GC() // which must not drop what the traces share
		}
		return results
	})
	if want := map[string]int{"tanh": 1, "pack": 1, "matmul": 8}; !maps.Equal(done.launches, want) {
		t.Errorf("the launches were %v, want %v", done.launches, want)
	}
	computed := w.Tanh() // an eager product would not read panels, and so would add in another order
	product := weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.MatMul(computed) })
	for i, x := range inputs {
		wefttest.ExpectSame(t, results[i], product(x))
	}
}

func TestConstantsThatShareASumAreComputedTogether(t *testing.T) {
	rt := testrt.Open(t)
	w := wefttest.Ready(t, wefttest.Counting(rt, 256, 256).Sin())
	f := weft.JIT(rt, func(in ...*weft.Array) arrays {
		sums := w.Sum(0)
		return arrays{sums.Neg(), sums.Abs(), w.Tanh()}[in[0].Size():]
	})
	f(rt.Zeros(weft.Float32, 1))
	_, done := measure(t, rt, func() arrays { return f(rt.Zeros(weft.Float32, 0)) })
	if ran := fmt.Sprint(done.launches); !strings.Contains(ran, "abs") || strings.Contains(ran, "tanh") {
		t.Errorf("want abs to be computed again with the sum, and tanh to be reused: %s", ran)
	}
}

// A trace that closes over other contents must not be given what an earlier one computed.
func TestConstantWorkFollowsItsConstants(t *testing.T) {
	rt := testrt.Open(t)
	w := rt.Zeros(weft.Float32, 2048).Copy()
	f := weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.Sum().Add(w.Neg().Min()) }, weft.WithMaxTraces(1))
	for n := 1; n <= 4; n++ {
		w = w.Donate().Add(1)
		wefttest.Expect(t, f(rt.Zeros(weft.Float32, n)), float32(-n))
	}
}
