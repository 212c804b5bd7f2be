package compile

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// checkSignature compiles an F whose result i is its arguments as the digits of
// a number, plus i million.
func checkSignature[F weft.Func](t *testing.T, rt *weft.Runtime) {
	t.Helper()
	signature := reflect.TypeFor[F]()
	f := reflect.MakeFunc(signature, func(in []reflect.Value) (out []reflect.Value) {
		number := rt.Zeros(weft.Float32)
		for _, digit := range in {
			number = number.Mul(10).Add(digit.Interface())
		}
		for i := range signature.NumOut() {
			out = append(out, reflect.ValueOf(number.Add(1e6*i)))
		}
		return out
	})
	compiled := reflect.ValueOf(weft.JIT(rt, f.Interface().(F)))
	args, number := make([]reflect.Value, signature.NumIn()), 0
	for i := range args {
		args[i], number = reflect.ValueOf(wefttest.Vector(rt, float32(i+1))), 10*number+i+1
	}
	for i, result := range compiled.Call(args) {
		wefttest.Expect(t, result.Interface().(*weft.Array), float32(number+1e6*i))
	}
	args[len(args)-1] = reflect.ValueOf(wefttest.Vector(rt).Max())
	for _, result := range compiled.Call(args) {
		wefttest.ExpectFailure(t, result.Interface().(*weft.Array), weft.ErrShape, "max")
	}
}

func checkSignatures[One, Two, Three weft.Func](t *testing.T, rt *weft.Runtime) {
	t.Helper()
	checkSignature[One](t, rt)
	checkSignature[Two](t, rt)
	checkSignature[Three](t, rt)
}

func TestJITSignatures(t *testing.T) {
	type a = *weft.Array
	type named func(a) a
	rt := testrt.Open(t)
	checkSignatures[named, func(a) (a, a), func(a) (a, a, a)](t, rt)
	checkSignatures[func(a, a) a, func(a, a) (a, a), func(a, a) (a, a, a)](t, rt)
	checkSignatures[func(a, a, a) a, func(a, a, a) (a, a), func(a, a, a) (a, a, a)](t, rt)
	checkSignatures[func(a, a, a, a) a, func(a, a, a, a) (a, a), func(a, a, a, a) (a, a, a)](t, rt)
	checkSignatures[func(a, a, a, a, a) a, func(a, a, a, a, a) (a, a), func(a, a, a, a, a) (a, a, a)](t, rt)
	checkSignatures[func(a, a, a, a, a, a) a, func(a, a, a, a, a, a) (a, a), func(a, a, a, a, a, a) (a, a, a)](t, rt)
}

func TestVariadicJITFailsInEveryResult(t *testing.T) {
	rt := testrt.Open(t)
	x, bad := wefttest.Vector(rt, 1, 2), wefttest.Vector(rt).Max()
	each := weft.JIT(rt, func(in ...*weft.Array) (out arrays) {
		for _, x := range in {
			out = append(out, x.Add(in[0]), x.Neg())
		}
		return out
	})
	for i, args := range []arrays{{bad, x}, {x, x}, {x, bad}, {x, wefttest.Vector(rt, 1, 2, 3)}, {x, x, bad}, {}} {
		out := each(args...)
		if len(out) != 2*len(args) {
			t.Fatalf("call %d has %d results", i, len(out))
		}
		for _, y := range out {
			if (y.Err() == nil) != (i == 1) {
				t.Errorf("call %d gives the error %v", i, y.Err())
			}
		}
	}
}

// counted returns a compiled function that doubles, and its number of traces.
func counted(rt *weft.Runtime, opts ...weft.CompileOption) (func(*weft.Array) *weft.Array, *atomic.Int32) {
	traces := new(atomic.Int32)
	return weft.JIT(rt, func(x *weft.Array) *weft.Array {
		traces.Add(1)
		runtime.Gosched()
		return x.Add(x)
	}, opts...), traces
}

func TestTracesOncePerLayout(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		double, traces := counted(rt)
		x := wefttest.Counting(rt, 2, 2)
		for i, c := range []struct {
			arg    *weft.Array
			traces int32
		}{
			{x, 1}, {x.Add(1), 1}, {wefttest.Counting(rt, 3, 2).Slice(weft.From(1)), 1}, {x.Transpose().Transpose(), 1},
			{x.Transpose(), 2}, {x.Flip(0), 3}, {x.Reshape(4), 4}, {x.AsType(weft.Int32), 5}, {x, 5},
			{x.Reshape(1, 4), 6}, {x.Reshape(4, 1).Transpose(), 6},
		} {
			wefttest.Expect(t, double(c.arg).Equal(c.arg.Mul(2)).All(), true)
			if got := traces.Load(); got != c.traces {
				t.Fatalf("call %d leaves %d traces, want %d", i, got, c.traces)
			}
		}
	})
}

func TestConcurrentCallsShareATrace(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		double, traces := counted(rt)
		var calls sync.WaitGroup
		for i := range 16 {
			calls.Go(func() {
				for range 20 {
					x := rt.Full(weft.Int64, i, 2000)
					y := double(x)
					x.Free()
					if got, err := weft.Item[int64](y.Sum()); got != int64(4000*i) {
						t.Errorf("goroutine %d got %d and the error %v", i, got, err)
					}
					y.Free()
				}
			})
		}
		if calls.Wait(); traces.Load() != 1 {
			t.Errorf("got %d traces", traces.Load())
		}
	})
}

func TestTracesAreBounded(t *testing.T) {
	rt := testrt.Open(t)
	double, traces := counted(rt, weft.WithMaxTraces(4))
	for n := 1; n <= 20; n++ {
		wefttest.ExpectShape(t, double(wefttest.Counting(rt, 100)), 100)
		wefttest.ExpectShape(t, double(wefttest.Counting(rt, 100)), 100)
		wefttest.ExpectShape(t, double(wefttest.Counting(rt, n)), n)
	}
	if got := traces.Load(); got != 21 {
		t.Errorf("got %d traces, want 21: the one in steady use must stay", got)
	}
	if double(wefttest.Counting(rt, 1)); traces.Load() != 22 {
		t.Error("an old trace was kept")
	}
	none, _ := counted(rt, weft.WithMaxTraces(0))
	wefttest.ExpectFailure(t, none(wefttest.Vector(rt)), weft.ErrArgument, "at least 1")
}

func TestCapturedArraysAreConstants(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		w := rt.Ones(weft.Float32, 4096)
		f := weft.JIT(rt, func(x *weft.Array) (sum, constant *weft.Array) { return x.Mul(w).Add(w).Sum(), w })
		_, returned := f(wefttest.Vector(rt, 1))
		returned.Free()
		w.Free()
		w = rt.Zeros(weft.Float32, 4096)
		sum, constant := f(wefttest.Vector(rt, 2))
		wefttest.Expect[float32](t, sum, 3*4096)
		wefttest.Expect[float32](t, constant.Min(), 1)

		w.Free()
		sum, _ = f(rt.Ones(weft.Float32))
		wefttest.ExpectFailure(t, sum, weft.ErrFreed)
	})
}

func TestProgramsWithoutArgumentsOrResults(t *testing.T) {
	rt := testrt.Open(t)
	wefttest.Expect[float32](t, weft.JIT(rt, func(...*weft.Array) arrays { return arrays{wefttest.Counting(rt, 2)} })()[0], 0, 1)
	if out, err := weft.Compile(rt, func(...*weft.Array) arrays { return nil }).Call(t.Context(), wefttest.Vector(rt)); len(out) > 0 || err != nil {
		t.Errorf("got %v and the error %v", out, err)
	}
}

func TestNestedCallsAreInlined(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		double, _ := counted(rt)
		c := wefttest.Vector(rt, 10, 20)
		f := wefttest.Single(func(in ...*weft.Array) *weft.Array { return double(double(in[0])).Add(double(c)) })
		wefttest.Expect[float32](t, weft.JIT(rt, f)(wefttest.Vector(rt, 1, 2))[0], 24, 48)
		wefttest.ExpectPlan(t, f, arrays{c}, "1 kernel")

		freed := wefttest.Vector(rt, 1)
		freed.Free()
		inner := weft.Compile(rt, func(...*weft.Array) arrays { return arrays{freed} })
		weft.JIT(rt, func(x *weft.Array) *weft.Array {
			wefttest.ExpectError(t, wefttest.ErrorOf(inner.Call(t.Context(), x)), weft.ErrFreed)
			return x
		})(c)
	})
}

// The inner function gets no tracer, but closes over one.
func TestEntangledCallsAreInlined(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		var outer *weft.Array
		for _, body := range []func(*weft.Array) *weft.Array{
			func(y *weft.Array) *weft.Array { return y.Mul(outer) },
			func(y *weft.Array) *weft.Array { return outer.Mul(y) },
			func(y *weft.Array) *weft.Array { z := outer.Mul(y); return z.Reshape(z.Shape()[0]) },
			func(*weft.Array) *weft.Array { return outer.Mul(3) },
		} {
			inner := weft.JIT(rt, body)
			f := weft.JIT(rt, func(x *weft.Array) *weft.Array {
				outer = x
				return inner(wefttest.Vector(rt, 3)).Add(1)
			})
			wefttest.Expect[float32](t, f(wefttest.Vector(rt, 1)), 4)
			wefttest.Expect[float32](t, f(wefttest.Vector(rt, 2)), 7)
			wefttest.Expect[float32](t, f(wefttest.Vector(rt, 1, 2)), 4, 7)
		}
	})
}

func TestTracersHaveNoValues(t *testing.T) {
	rt := testrt.Open(t, weft.WithCPUDevices(2))
	x := wefttest.Counting(rt, 2, 3)
	var leaked *weft.Array
	weft.JIT(rt, func(x *weft.Array) *weft.Array {
		leaked = x.Sum(0)
		if wefttest.ExpectShape(t, leaked, 3); leaked.DType() != weft.Float32 || leaked.Device() != rt.DefaultDevice() || leaked.Dim(-1) != 3 {
			t.Errorf("the tracer is a %v on %v", leaked.DType(), leaked.Device())
		}
		wefttest.ExpectError(t, wefttest.ErrorOf(weft.ToSlice[float32](x)), weft.ErrTracer, "no value")
		wefttest.ExpectFailure(t, x, weft.ErrTracer)
		wefttest.ExpectError(t, x.To(rt.Devices()[1]).Err(), weft.ErrTracer)
		return x
	})(x)

	for _, y := range (arrays{
		leaked, leaked.Neg(), x.Add(leaked), leaked.Flip(), leaked.Reshape(-1), leaked.Runtime().Ones(weft.Int8),
		weft.JIT(rt, (*weft.Array).Neg)(leaked),
		weft.JIT(rt, func(y *weft.Array) *weft.Array { return y.Add(leaked) })(x),
		weft.JIT(rt, func(*weft.Array) *weft.Array { return leaked })(x),
	}) {
		wefttest.ExpectError(t, y.Err(), weft.ErrTracer, "kept")
	}
}

func TestTracedFunctionsMayUseGoroutines(t *testing.T) {
	rt := testrt.Open(t)
	f := weft.JIT(rt, func(in ...*weft.Array) arrays {
		out := make(arrays, 8)
		var parts sync.WaitGroup
		for i := range out {
			parts.Go(func() { out[i] = in[0].Mul(i).Add(wefttest.Vector(rt, 1)) })
		}
		parts.Wait()
		return out
	})
	for i, y := range f(wefttest.Vector(rt, 2)) {
		wefttest.Expect(t, y, float32(2*i+1))
	}
}

func TestPanicsWhileTracing(t *testing.T) {
	rt := testrt.Open(t)
	x := wefttest.Vector(rt, 1, 2)
	tripped := weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.Reshape(x.Reshape(3).Shape()[0]) })
	wefttest.ExpectFailure(t, tripped(x), weft.ErrShape, "(2,) into (3,)")

	own := errors.New("the function's own")
	pending := []error{own}
	f := weft.JIT(rt, func(x *weft.Array) *weft.Array {
		for _, err := range pending {
			pending = nil
			panic(err)
		}
		return x
	})
	defer func() {
		if r := recover(); r != own { //nolint:errorlint // the very value
			t.Errorf("recovered %v", r)
		}
		wefttest.Expect[float32](t, f(x), 1, 2)
	}()
	f(x)
}

func TestRecursion(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		var total func(*weft.Array) *weft.Array
		total = weft.JIT(rt, func(x *weft.Array) *weft.Array {
			if half := x.Size() / 2; half > 0 {
				return total(x.Slice(weft.Until(half))).Add(total(x.Slice(weft.From(half))))
			}
			return x
		})
		wefttest.Expect[float32](t, total(wefttest.Counting(rt, 100)), 4950)
	})
}

// These wait for their own traces, so they run on synctest's clock.
func TestCallingItselfNeverHangs(t *testing.T) {
	type function = func(...*weft.Array) arrays
	var first atomic.Bool
	for name, c := range map[string]struct {
		fails bool
		body  func(self function, x, constant *weft.Array) arrays
	}{
		"once": {false, func(self function, x, constant *weft.Array) arrays {
			if first.Swap(false) {
				return arrays{x.Add(self(constant)[0])}
			}
			return arrays{x}
		}},
		"on a tracer":   {true, func(self function, x, _ *weft.Array) arrays { return slices.Concat(self(x), self(x)) }},
		"on a constant": {true, func(self function, _, constant *weft.Array) arrays { return self(constant) }},
		"on a goroutine": {true, func(self function, _, constant *weft.Array) arrays {
			out := make(chan arrays)
			go func() { out <- self(constant) }()
			return <-out
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				rt := testrt.Open(t)
				x := wefttest.Vector(rt, 1)
				var self function
				self = weft.JIT(rt, func(in ...*weft.Array) arrays { return c.body(self, in[0], x) }, weft.WithName("again"))
				if first.Store(true); c.fails {
					wefttest.ExpectFailure(t, self(x)[0], weft.ErrUnsupported, "again", "calls itself")
				} else {
					wefttest.Expect[float32](t, self(x)[0], 2)
				}
			})
		})
	}
}

func TestCancellation(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		ctx, cancel := context.WithCancelCause(t.Context())
		cause, x := errors.New("no longer wanted"), wefttest.Vector(rt, 1)
		p := weft.Compile(rt, func(in ...*weft.Array) arrays {
			cancel(cause)
			return arrays{in[0].Neg()}
		}, weft.WithName("negate"))
		wefttest.ExpectError(t, wefttest.ErrorOf(p.Call(ctx, x)), cause, "negate") // while it runs
		wefttest.ExpectError(t, wefttest.ErrorOf(p.Call(ctx, x)), cause, "negate") // before it does
		if out, err := p.Call(t.Context(), x); err != nil {
			t.Error(err)
		} else {
			wefttest.Expect[float32](t, out[0], -1)
		}
	})
}
