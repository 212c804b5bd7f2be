package compile

import (
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/random"
)

func cubed(x *array) *array { return x.Pow(3) }

// expectBothWays checks f of x, eager and compiled.
func expectBothWays(t *testing.T, f unary, x *array, want ...float32) {
	t.Helper()
	for _, got := range wefttest.BothWays(ofFirst(f), x) {
		wefttest.Expect(t, got, want...)
	}
}

func TestGradComposes(t *testing.T) {
	wefttest.EachPair(t, func(t *testing.T, _, rt *weft.Runtime) {
		x := wefttest.Vector(rt, 2, 3)
		expectBothWays(t, wefttest.SlopeOf(wefttest.SlopeOf(wefttest.SlopeOf(cubed))), x, 6, 6)
		expectBothWays(t, wefttest.SlopeOf(wefttest.SlopeOf(wefttest.SlopeOf(wefttest.SlopeOf(cubed)))), x, 0, 0)
		expectBothWays(t, wefttest.SlopeOf(weft.JIT(rt, wefttest.SlopeOf(weft.JIT(rt, cubed)))), x, 12, 18)
		expectBothWays(t, wefttest.SlopeOf(cubed), x.Flip(0), 27, 12)
		expectBothWays(t, wefttest.SlopeOf(func(x *array) *array { return x.Mul(wefttest.Vector(x.Runtime(), 5, 7)) }), x, 5, 7)
		expectBothWays(t, wefttest.SlopeOf(func(*array) *array { return x }), x, 0, 0)
		wefttest.ExpectOn(t, wefttest.SlopeOf(cubed)(x), rt, 12, 27)
	})
}

func TestGradKeepsNestedDerivativesApart(t *testing.T) {
	rt := testrt.Open(t, nil)
	x, one := wefttest.Vector(rt, 3), wefttest.Vector(rt, 1)
	for _, c := range []struct {
		f    unary
		want float32
	}{
		{func(x *array) *array { return x.Mul(wefttest.SlopeOf(func(y *array) *array { return x.Add(y) })(x)) }, 1},
		{func(x *array) *array { return x.Mul(wefttest.SlopeOf(func(y *array) *array { return x.Mul(y) })(x)) }, 6},
		{func(x *array) *array { return x.Mul(wefttest.SlopeOf(func(y *array) *array { return x.Mul(y) })(one)) }, 6},
		{func(x *array) *array { return x.Mul(wefttest.SlopeOf(func(*array) *array { return x })(x)) }, 0},
		{func(x *array) *array { return weft.JIT(rt, func(y *array) *array { return x.Mul(x).Mul(y) })(one) }, 6},
		{func(x *array) *array {
			return weft.JIT(rt, wefttest.SlopeOf(func(y *array) *array { return y.Mul(x).Mul(x) }))(one)
		}, 6},
		{func(x *array) *array {
			return wefttest.SlopeOf(func(y *array) *array {
				return wefttest.SlopeOf(func(z *array) *array { return z.Mul(y).Mul(x).Mul(x) })(one)
			})(one)
		}, 6},
	} {
		expectBothWays(t, wefttest.SlopeOf(c.f), x, c.want)
	}
	// A custom reduction's input may be the caller's tracer.
	dot := customSum("dot")
	dot.Map = func(in ...*array) arrays { return arrays{in[0].Mul(in[1])} }
	expectBothWays(t, func(x *array) *array {
		return wefttest.SlopeOf(func(y *array) *array { return dot.Apply(nil, x, y)[0] })(x)
	}, wefttest.Vector(rt, 2, 3), 2, 3)
}

func TestGradTellsEqualArgumentsApart(t *testing.T) {
	rt := testrt.Open(t, nil)
	f := wefttest.Single(func(in ...*array) *array { return in[0].Mul(in[1].Square()).Sum() })
	grad, x := weft.Grad(f, weft.GradConfig{Args: []int{1, 0, 2, 1}}), wefttest.Vector(rt, 3)
	expectBothWays(t, func(x *array) *array { return weft.Concat(0, grad(x, x, x)...) }, x, 18, 9, 0, 18)
	expectBothWays(t, wefttest.SlopeOf(func(y *array) *array { return y.Mul(x) }), x, 3)
}

func TestValueAndGradPassesOtherResultsOn(t *testing.T) {
	rt := testrt.Open(t, nil)
	outs, grads := weft.ValueAndGrad(func(in ...*array) arrays {
		return arrays{in[1].Take(in[0], 0).Sum(), in[0], in[1].NextAfter(in[1])}
	}, weft.GradConfig{Args: []int{1}})(weft.FromSlice(rt, []int32{1, 1}), wefttest.Vector(rt, 2, 3))
	wefttest.Expect[float32](t, outs[0], 6)
	wefttest.Expect[int32](t, outs[1], 1, 1)
	wefttest.Expect[float32](t, outs[2], 2, 3)
	wefttest.Expect[float32](t, grads[0], 0, 2)
}

func TestStopGradient(t *testing.T) {
	rt := testrt.Open(t, nil)
	x, f := wefttest.Vector(rt, 3), func(x *array) *array { return x.StopGradient().Mul(x).Mul(x) }
	expectBothWays(t, f, x, 27)
	expectBothWays(t, wefttest.SlopeOf(f), x, 18)
	expectBothWays(t, wefttest.SlopeOf(wefttest.SlopeOf(weft.JIT(rt, f))), x, 6)
	expectBothWays(t, wefttest.SlopeOf(func(x *array) *array { return x.StopGradient().NextAfter(3).Mul(x) }), x, 3)
	expectBothWays(t, wefttest.SlopeOf(func(x *array) *array { return x.NextAfter(3).StopGradient().Mul(x) }), x, 3)
	x.StopGradient().Free()
	wefttest.Expect[float32](t, x, 3)
}

func TestVJP(t *testing.T) {
	rt := testrt.Open(t, nil)
	x := wefttest.Vector(rt, 2, 3)
	vjp := weft.VJP(func(in ...*array) arrays { return arrays{in[0].Square(), in[0], in[0].ArgMax()} }, weft.GradConfig{})
	expectBothWays(t, func(x *array) *array {
		outs, pull := vjp(x)
		return weft.Concat(0, outs[0], pull(x)[0], pull(nil, x)[0], pull(x, x, outs[2])[0], pull()[0])
	}, x, 4, 9, 8, 18, 2, 3, 10, 21, 0, 0)
	expectBothWays(t, wefttest.SlopeOf(func(x *array) *array { _, pull := vjp(x); return pull(x)[0] }), x, 8, 12)

	// A pullback is a function like any other.
	_, pull := vjp(x)
	first := func(g *array) *array { return pull(g)[0] }
	expectBothWays(t, wefttest.SlopeOf(first), x, 4, 6)
	var group sync.WaitGroup
	var results [4]*array
	for i := range results {
		group.Go(func() { results[i] = first(x) })
	}
	group.Wait()
	for _, got := range results {
		wefttest.Expect[float32](t, got, 8, 18)
	}
}

func TestGradientsSeeTheSameDraws(t *testing.T) {
	rt := testrt.Open(t, nil)
	noisy := func(x *array) *array { return x.Mul(random.Uniform(x.Runtime().NextKey(), weft.Float32, 1, 2, 4)) }
	for _, f := range []unary{
		func(x *array) *array {
			outs, pull := weft.VJP(wefttest.Single(ofFirst(noisy)), weft.GradConfig{})(x)
			return weft.Stack(0, outs[0], pull(x)[0], pull(x)[0], noisy(x))
		},
		func(x *array) *array {
			other := noisy(x)
			outs, grads := weft.ValueAndGrad(func(in ...*array) arrays {
				y := noisy(in[0])
				return arrays{y.Sum(), y}
			}, weft.GradConfig{})(x)
			return weft.Stack(0, outs[1], grads[0], grads[0], other)
		},
	} {
		for _, f := range []unary{f, weft.JIT(rt, f)} {
			rows, later := f(rt.Ones(weft.Float32, 4)).Unstack(0), f(rt.Ones(weft.Float32, 4)).Unstack(0)
			wefttest.ExpectSame(t, rows[1], rows[0])
			wefttest.ExpectSame(t, rows[2], rows[0])
			wefttest.Expect(t, rows[0].Equal(rows[3]).Or(rows[0].Equal(later[0])).Any(), false)
		}
	}
}

func TestBackwardPassIsFused(t *testing.T) {
	rt := testrt.Open(t, nil)
	x := wefttest.Counting(rt, 64, 256)
	wefttest.ExpectPlan(t, wefttest.Single(ofFirst(wefttest.SlopeOf(func(x *array) *array { return x.Sin().Mul(x).Tanh().Sigmoid() }))), arrays{x}, "1 kernel")
	wefttest.ExpectPlan(t, wefttest.Single(ofFirst(wefttest.SlopeOf(func(x *array) *array { return x.LogSoftmax(1).Square() }))), arrays{x}, "1 kernel")
	layer := wefttest.Single(func(in ...*array) *array { return in[1].MatMul(in[0]).Tanh().Sum() })
	wefttest.ExpectPlan(t, weft.Grad(layer, weft.GradConfig{}), arrays{wefttest.Counting(rt, 256, 32), x}, "2 kernels")
}

func TestCombineKeepsItsRules(t *testing.T) {
	x := wefttest.Vector(testrt.Open(t, nil), -1, 2)
	for want, combine := range map[[2]float32]func(a, b *array) *array{
		{1, 1}: func(a, b *array) *array { return a.Add(b).LogSumExp().Norm().CopySign(a.Add(b)) },
		{0, 0}: func(a, b *array) *array { return a.Add(b).StopGradient() },
	} {
		r := &weft.Reduction{Identity: []weft.Operand{0}, Combine: func(a, b arrays) arrays { return arrays{combine(a[0], b[0])} }}
		grad := weft.Grad(func(in ...*array) arrays { return r.Apply(nil, in[0]) }, weft.GradConfig{})
		wefttest.Expect(t, grad(x)[0], want[0], want[1])
	}
}
