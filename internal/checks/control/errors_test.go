package control_test

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	. "github.com/weft/weft/internal/testkit/wefttest"
)

func same(in ...*weft.Array) arrays { return in }

func TestMistakesAreNamed(t *testing.T) {
	rt := testrt.Open(t)
	x, yes := Counting(rt, 4, 2), rt.Scalar(weft.Bool, true)
	scan := func(f func(c, x arrays) (_, _ arrays), xs arrays, length int) arrays {
		return joined(weft.Scan(f, arrays{yes, x}, xs, weft.ScanConfig{Length: length}))
	}
	keep := func(c, _ arrays) (_, _ arrays) { return c, c[:1] }
	always := func(...*weft.Array) *weft.Array { return yes }
	freed := x.Copy()
	freed.Free()
	for _, c := range []struct {
		call    func() arrays
		results int
		kind    error
		text    string
	}{
		{func() arrays {
			return scan(func(c, _ arrays) (_, _ arrays) { return arrays{c[0], c[1].Sum(0)}, c }, nil, 3)
		}, 4, weft.ErrShape, "carry 1 has shape (4, 2), but a step changes that to (2,)"},
		{func() arrays {
			return scan(func(c, _ arrays) (_, _ arrays) { return arrays{c[0].Add(1), c[1]}, nil }, nil, 0)
		}, 2, weft.ErrDType, "carry 0 is bool, but a step changes that to int64"},
		{func() arrays { return scan(func(c, _ arrays) (_, _ arrays) { return c[:1], c[1:] }, nil, 3) }, 3, weft.ErrArgument, "the carry has length 2, but a step changes that to 1"},
		{func() arrays { return scan(func(c, _ arrays) (_, _ arrays) { return c, arrays{nil} }, nil, 3) }, 3, weft.ErrArgument, "nil"},
		{func() arrays {
			return scan(func(c, _ arrays) (_, _ arrays) { return c, arrays{c[1].MatMul(x)} }, nil, 3)
		}, 3, weft.ErrShape, "matmul"},
		{func() arrays { return scan(keep, arrays{x, x.Transpose()}, 0) }, 3, weft.ErrShape, "xs[0] has 4 steps, but xs[1] has 2"},
		{func() arrays { return scan(keep, arrays{x}, 5) }, 3, weft.ErrShape, "the Length is 5, but xs[0] has 4 steps"},
		{func() arrays { return scan(keep, arrays{yes}, 0) }, 3, weft.ErrShape, "xs[0] has no axis"},
		{func() arrays { return scan(keep, arrays{freed}, 0) }, 3, weft.ErrFreed, ""},
		{func() arrays { return scan(keep, arrays{nil}, 0) }, 3, weft.ErrArgument, "nil"},
		{func() arrays { return scan(keep, nil, -1) }, 3, weft.ErrArgument, "negative"},
		{func() arrays { return scan(nil, nil, 1) }, 2, weft.ErrArgument, "function"},
		{func() arrays { return joined(weft.Scan(nil, nil, nil, weft.ScanConfig{})) }, 1, weft.ErrArgument, "function"},
		{func() arrays {
			return scan(func(c, x arrays) (_, _ arrays) { return c, arrays{c[1].Take(x[0].AsType(weft.Int32), 0)} }, arrays{x}, 0)
		}, 3, weft.ErrIndex, "index 4"},
		{func() arrays {
			return weft.While(always, func(s ...*weft.Array) arrays { return arrays{s[0].Transpose()} }, x)
		}, 1, weft.ErrShape, "state 0 has shape (4, 2), but a step changes that to (2, 4)"},
		{func() arrays { return weft.While(always, func(...*weft.Array) arrays { return nil }, x, x) }, 2, weft.ErrArgument, "the state has length 2"},
		{func() arrays { return weft.While(func(s ...*weft.Array) *weft.Array { return s[0].Less(1) }, same, x) }, 1, weft.ErrShape, "Any or All"},
		{func() arrays { return weft.While(func(s ...*weft.Array) *weft.Array { return s[0].Sum() }, same, x) }, 1, weft.ErrDType, "must be bool"},
		{func() arrays { return weft.While(always, same) }, 1, weft.ErrArgument, "no arrays"},
		{func() arrays { return weft.Cond(x.Less(1), same, same, x, x) }, 2, weft.ErrShape, "Where"},
		{func() arrays { return weft.Cond(nil, same, same, x, x) }, 2, weft.ErrArgument, "nil"},
		{func() arrays { return weft.Cond(yes, same, nil, x, x) }, 2, weft.ErrArgument, "function"},
		{func() arrays { return weft.Cond(yes, same, func(...*weft.Array) arrays { return nil }, x) }, 1, weft.ErrArgument, "one branch returns 1 arrays, and the other 0"},
		{func() arrays { return weft.Cond(yes, same, func(...*weft.Array) arrays { return arrays{x.Sum()} }, x) }, 1, weft.ErrShape, "result 0 has shape (4, 2) in one branch, and () in the other"},
		{func() arrays {
			return weft.Cond(yes, same, func(...*weft.Array) arrays { return arrays{x.Less(1)} }, x)
		}, 1, weft.ErrDType, "result 0 is float32 in one branch, and bool"},
	} {
		results := c.call()
		if len(results) != c.results {
			t.Errorf("%q: got %d results, want %d", c.text, len(results), c.results)
		}
		if errors.Is(c.kind, weft.ErrIndex) { // which only running finds
			results = results[2:]
		}
		for _, y := range results {
			ExpectFailure(t, y, c.kind, c.text)
		}
	}
}

func TestATracerCannotLeaveItsBody(t *testing.T) {
	rt := testrt.Open(t)
	leaky := weft.JIT(rt, func(x *weft.Array) (leaked *weft.Array) {
		weft.Cond(x.Less(1), func(...*weft.Array) arrays {
			leaked = x.Exp()
			return arrays{x}
		}, func(...*weft.Array) arrays { return arrays{x} })
		return leaked
	})
	ExpectFailure(t, leaky(rt.Zeros(weft.Float32)), weft.ErrTracer)
}

func TestRecursionThroughCondIsRefused(t *testing.T) {
	rt := testrt.Open(t)
	var fibonacci func(in ...*weft.Array) arrays
	fibonacci = func(in ...*weft.Array) arrays {
		return weft.Cond(in[0].Less(2), same, func(in ...*weft.Array) arrays {
			return arrays{fibonacci(in[0].Sub(1))[0].Add(fibonacci(in[0].Sub(2))[0])}
		}, in...)
	}
	n := rt.Scalar(weft.Int32, 5)
	ExpectFailure(t, fibonacci(n)[0], weft.ErrUnsupported, "nest more than 100 deep")
	ExpectFailure(t, weft.JIT(rt, fibonacci)(n)[0], weft.ErrUnsupported, "nest more than 100 deep")
}

// Recompute compiles a body twice, for the whole blocks of steps and for the rest.
func TestANestThatDoublesAtEachLevelIsRefused(t *testing.T) {
	var nest func(depth int, x *weft.Array) *weft.Array
	nest = func(depth int, x *weft.Array) *weft.Array {
		if depth == 0 {
			return x.Sin()
		}
		return iterate(x, weft.ScanConfig{Length: 5, Recompute: true}, func(x, _ *weft.Array) *weft.Array { return nest(depth-1, x) })
	}
	ExpectFailure(t, nest(70, testrt.Open(t).Ones(weft.Float32)), weft.ErrUnsupported, "primitive ops")
}

func TestAGradientOfTooManyStepsIsRefused(t *testing.T) {
	rt := testrt.Open(t)
	slope := gradOf(func(in ...*weft.Array) *weft.Array {
		return repeat(traced, math.MaxInt/2+1, in[0], (*weft.Array).Sin).Sum()
	}, 0)
	for _, n := range []int{3, 4} { // 4 times the steps wraps to 0
		ExpectFailure(t, slope(rt.Ones(weft.Float32, n))[0], weft.ErrOutOfMemory, "each of a loop's")
	}
}

// endless are loops that would run for hours, on a scalar or on an array too large to loop in one kernel.
var endless = map[string]func(in ...*weft.Array) arrays{
	"while that does nothing": func(in ...*weft.Array) arrays {
		return weft.While(func(s ...*weft.Array) *weft.Array { return s[0].Sum().GreaterEqual(0) }, same, in...)
	},
	"while": func(in ...*weft.Array) arrays {
		return weft.While(func(s ...*weft.Array) *weft.Array { return s[0].Sum().GreaterEqual(0) }, func(s ...*weft.Array) arrays { return arrays{s[0].Add(1)} }, in...)
	},
	"scan": func(in ...*weft.Array) arrays {
		return joined(weft.Scan(func(c, _ arrays) (_, _ arrays) { return arrays{c[0].Sub(c[0].Mean()).Cos()}, nil }, in, nil, weft.ScanConfig{Length: 1 << 30}))
	},
}

func TestLoopsEndWithTheirContext(t *testing.T) {
	eachDevice(t, func(t *testing.T, rt *weft.Runtime) {
		for name, f := range endless {
			for _, shape := range [][]int{{}, {5000}} {
				x := Ready(t, rt.Zeros(weft.Float32, shape...).Copy())
				before := x.Device().Allocator().Stats().Active
				ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
				out, err := weft.Compile(rt, f).Call(ctx, x)
				if err == nil {
					err = out[0].Wait(t.Context())
					out[0].Free()
				}
				if cancel(); !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("%s of shape %v: got %v", name, shape, err)
				}
				if after := x.Device().Allocator().Stats().Active; after > before {
					t.Errorf("%s of shape %v leaves %d bytes", name, shape, after-before)
				}
			}
		}
	})
}

func TestALoopOnConstantsEndsWithItsCall(t *testing.T) {
	rt := testrt.Open(t)
	constant := Ready(t, rt.Zeros(weft.Float32, 300).Copy())
	for _, isRead := range []bool{false, true} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		_, err := weft.Compile(rt, func(in ...*weft.Array) arrays {
			last := endless["while"](constant)[0]
			if isRead {
				_ = last.Err() // which computes it now
			}
			return arrays{in[0].Add(last)}
		}).Call(ctx, constant)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	}
}

func TestCloseEndsALoop(t *testing.T) {
	t.Run("in one kernel", func(t *testing.T) { closeEndsALoop(t, 3) })
	t.Run("with launches", func(t *testing.T) { closeEndsALoop(t, 5000) })
}

func closeEndsALoop(t *testing.T, length int) {
	EachPair(t, func(t *testing.T, _, rt *weft.Runtime) {
		x, ended := Ready(t, rt.Zeros(weft.Float32, length)), make(chan error)
		before := rt.Stats().Compiles
		go func() { ended <- endless["while"](x)[0].Wait(t.Context()) }()
		for rt.Stats().Compiles == before {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(20 * time.Millisecond)
		if err := x.Device().Close(); err != nil {
			t.Error(err)
		}
		if err := <-ended; !errors.Is(err, weft.ErrClosed) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAWhileOnAFailedArrayEnds(t *testing.T) {
	eachDevice(t, func(t *testing.T, rt *weft.Runtime) {
		bad := rt.Zeros(weft.Float32, 3).Copy().Take(rt.Full(weft.Int32, 7, 300), 0)
		ExpectFailure(t, endless["while"](bad)[0], weft.ErrIndex)
	})
}
