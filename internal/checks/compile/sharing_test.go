package compile

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// These tests run on synctest's clock, which also turns a deadlock into a failure.

func TestASlowTraceIsSharedByConcurrentCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt := testrt.Open(t)
		var traces atomic.Int32
		p := weft.Compile(rt, func(in ...*weft.Array) arrays {
			traces.Add(1)
			time.Sleep(time.Hour)
			return arrays{in[0].Neg()}
		})
		x := wefttest.Vector(rt, 1)
		var calls sync.WaitGroup
		for range 8 {
			calls.Go(func() { wefttest.Expect[float32](t, wefttest.Call(t, p, x)[0], -1) })
		}
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		began := time.Now()
		wefttest.ExpectError(t, wefttest.ErrorOf(p.Call(ctx, x)), context.DeadlineExceeded)
		if waited := time.Since(began); waited != time.Minute {
			t.Errorf("a call with a deadline of a minute waited for %v", waited)
		}
		if calls.Wait(); traces.Load() != 1 {
			t.Errorf("got %d traces", traces.Load())
		}
	})
}

func TestConcurrentRecursionThroughDescendants(t *testing.T) {
	for name, start := range map[string]func(call func()){
		"a child": func(call func()) { go call() },
		"a grandchild": func(call func()) {
			go func() {
				var child sync.WaitGroup
				child.Go(call)
				child.Wait()
			}()
		},
		"an orphan": func(call func()) { go func() { go func() { go call() }() }() },
		"a timer":   func(call func()) { time.AfterFunc(time.Second, call) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				rt := testrt.Open(t)
				one, depth := wefttest.Vector(rt, 1), 0
				var self func(*weft.Array) *weft.Array
				self = weft.JIT(rt, func(x *weft.Array) *weft.Array {
					if depth++; depth > 3 {
						return x
					}
					result := make(chan *weft.Array)
					start(func() { result <- self(one) })
					return x.Add(<-result)
				})
				wefttest.Expect[float32](t, self(one), 4)
			})
		})
	}
}

func TestRecursionThroughAWorkerPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt, jobs := testrt.Open(t), make(chan func())
		defer close(jobs)
		go func() {
			for job := range jobs {
				job()
			}
		}()
		x, first := wefttest.Vector(rt, 1), true
		var self func(*weft.Array) *weft.Array
		self = weft.JIT(rt, func(y *weft.Array) *weft.Array {
			if !first {
				return y
			}
			first = false
			done := make(chan *weft.Array)
			jobs <- func() { done <- self(x) }
			return y.Add(<-done)
		})
		result := make(chan *weft.Array)
		go func() { result <- self(x) }() // so the worker does not descend from the tracing goroutine
		wefttest.Expect[float32](t, <-result, 2)
	})
}

func TestConcurrentMutualRecursion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt := testrt.Open(t)
		one := wefttest.Vector(rt, 1)
		var functions [2]func(*weft.Array) *weft.Array
		var bothInside, calls sync.WaitGroup
		bothInside.Add(2)
		for i := range functions {
			var entered atomic.Bool
			functions[i] = weft.JIT(rt, func(x *weft.Array) *weft.Array {
				if entered.Swap(true) {
					return x.Add(x)
				}
				bothInside.Done()
				bothInside.Wait()
				return functions[1-i](one).Minimum(x.Add(x))
			})
		}
		for _, f := range functions {
			calls.Go(func() { wefttest.Expect[float32](t, f(one), 2) })
		}
		calls.Wait()
	})
}

func TestTracingEndsWithItsContext(t *testing.T) {
	rt := testrt.Open(t)
	x := wefttest.Vector(rt, 1)
	for name, nest := range map[string]func(func(*weft.Array) *weft.Array) func(*weft.Array) *weft.Array{
		"directly":      func(f func(*weft.Array) *weft.Array) func(*weft.Array) *weft.Array { return f },
		"in a gradient": wefttest.SlopeOf,
		"in a gradient that closes over a tracer": func(f func(*weft.Array) *weft.Array) func(*weft.Array) *weft.Array {
			return func(tracer *weft.Array) *weft.Array {
				return wefttest.SlopeOf(func(w *weft.Array) *weft.Array { return f(w.Mul(tracer)) })(x)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			steps := 0
			f := nest(func(x *weft.Array) *weft.Array {
				for y := x; steps < 10 && y.Err() == nil; y = y.Neg() {
					if steps++; steps == 3 {
						cancel()
					}
				}
				return x // as if nothing had failed
			})
			p := weft.Compile(rt, func(in ...*weft.Array) arrays { return arrays{f(in[0])} })
			if wefttest.ExpectError(t, wefttest.ErrorOf(p.Call(ctx, x)), context.Canceled); steps != 3 {
				t.Errorf("%d steps were traced, though the third cancelled the call", steps)
			}
			if wefttest.Expect[float32](t, wefttest.Call(t, p, x)[0], 1); steps != 10 {
				t.Error("the cancelled trace was kept")
			}
		})
	}
}

func TestAFunctionMayPanicOnTheEndOfItsContext(t *testing.T) {
	rt := testrt.Open(t)
	square := func(in ...*weft.Array) arrays { return arrays{in[0].Square()} }
	for name, inner := range map[string]*weft.Program{
		"compiled": weft.Compile(rt, square),
		"split":    weft.Split(rt, square, weft.SplitConfig{ChunkSize: 1}),
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			slope := wefttest.SlopeOf(func(x *weft.Array) *weft.Array {
				cancel()
				results, err := inner.Call(context.Background(), x)
				if err != nil {
					panic(err)
				}
				return results[0]
			})
			p, x := weft.Compile(rt, func(in ...*weft.Array) arrays { return arrays{slope(in[0])} }), wefttest.Vector(rt, 1, 2)
			wefttest.ExpectError(t, wefttest.ErrorOf(p.Call(ctx, x)), context.Canceled)
			wefttest.Expect[float32](t, wefttest.Call(t, p, x)[0], 2, 4)
		})
	}
}
