package compile

import (
	"math"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func customSum(name string) *weft.Reduction {
	return &weft.Reduction{Name: name, Identity: []weft.Operand{0}, Combine: func(a, b arrays) arrays { return arrays{a[0].Add(b[0])} }}
}

var (
	customArgMax = &weft.Reduction{
		Indexed: true, Identity: []weft.Operand{math.Inf(-1), math.Inf(1)},
		Combine: func(a, b arrays) arrays {
			first := a[0].Greater(b[0]).Or(a[0].Equal(b[0]).And(a[1].Less(b[1])))
			return arrays{weft.Where(first, a[0], b[0]), weft.Where(first, a[1], b[1])}
		},
		Finish: func(best ...*weft.Array) arrays { return best[1:] },
	}
	welford = &weft.Reduction{
		Map: func(in ...*weft.Array) arrays {
			rt, t := in[0].Runtime(), in[0].DType()
			return arrays{rt.Ones(t), in[0], rt.Zeros(t)}
		},
		Identity: []weft.Operand{0, 0, 0},
		Combine: func(a, b arrays) arrays {
			n, gap := a[0].Add(b[0]), b[1].Sub(a[1])
			share := b[0].Div(n.Maximum(1))
			return arrays{n, a[1].Add(gap.Mul(share)), a[2].Add(b[2]).Add(gap.Square().Mul(a[0]).Mul(share))}
		},
		Finish: func(s ...*weft.Array) arrays { return arrays{s[2].Div(s[0])} },
	}
	streamingLogSumExp = &weft.Reduction{
		Map:      func(in ...*weft.Array) arrays { return arrays{in[0], in[0].Runtime().Ones(in[0].DType())} },
		Identity: []weft.Operand{math.Inf(-1), 0},
		Combine: func(a, b arrays) arrays {
			peak := a[0].Maximum(b[0])
			scaled := func(s arrays) *weft.Array { return weft.Where(s[0].Equal(peak), s[1], s[1].Mul(s[0].Sub(peak).Exp())) }
			return arrays{peak, scaled(a).Add(scaled(b))}
		},
		Finish: func(s ...*weft.Array) arrays { return arrays{s[0].Add(s[1].Log())} },
	}
)

func TestCustomReductionsAgreeWithBuiltInOnes(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		data := weft.FromSlice(rt, digits(7*90*130, 50), 7, 90, 130).AsType(weft.Float32).Div(4)
		for _, c := range []struct {
			custom *weft.Reduction
			op     weft.ReduceOp
		}{{customSum(""), weft.ReduceSum}, {customArgMax, weft.ReduceArgMax}, {welford, weft.ReduceVar}, {streamingLogSumExp, weft.ReduceLogSumExp}} {
			for _, axes := range [][]int{nil, {}, {0}, {-1}, {2, 0}} {
				for _, x := range (arrays{data, data.Transpose(1, 2, 0).Flip(0)}) {
					want := x.AsType(weft.Float64).Reduce(c.op, weft.ReduceConfig{Axes: axes})
					for _, got := range wefttest.BothWays(func(in ...*weft.Array) *weft.Array { return c.custom.Apply(axes, in...)[0] }, x) {
						wefttest.ExpectShape(t, got, want.Shape()...)
						wefttest.Expect(t, got.Sub(want).Abs().LessEqual(want.Abs().Mul(1e-5)).All(), true)
					}
				}
			}
		}
	})
}

func TestCustomReductionsTakeSeveralInputs(t *testing.T) {
	for _, rt := range wefttest.Mixed(t)[1:3] {
		lookUp := customSum("look_up")
		lookUp.Whole, lookUp.Map = []int{0}, func(in ...*weft.Array) arrays { return arrays{in[0].Take(in[1], 0).Mul(in[2])} }
		table, at, weights := wefttest.Vector(rt, 10, 20, 30, 40, 50), weft.FromSlice(rt, []int{4, 0, 1}), weft.FromSlice(rt, []float32{1, 2}, 2, 1)
		wefttest.Expect[float32](t, lookUp.Apply([]int{1}, table, at, weights)[0], 80, 160)
		wefttest.ExpectFailure(t, lookUp.Apply(nil, table, at.Add(1), weights)[0], weft.ErrIndex)
		wefttest.Expect[float32](t, customSum("").Apply([]int{1}, rt.Ones(weft.Float32, 2, 0))[0], 0, 0)
	}
}

func TestCustomReductionsFuse(t *testing.T) {
	rt := testrt.Open(t)
	spread := func(in ...*weft.Array) arrays {
		return arrays{customSum("my_sum").Apply([]int{1}, in[0].Exp())[0].Log()}
	}
	wefttest.ExpectPlan(t, spread, arrays{wefttest.Counting(rt, 64, 64)}, "1 kernel", "exp, my_sum, log")
	ones := rt.Ones(weft.Float16, 4096)
	if total := customSum("").Apply(nil, ones)[0]; total.DType() != weft.Float16 {
		t.Errorf("a sum of halves is %v", total.DType())
	} else {
		wefttest.Expect[float32](t, total.AsType(weft.Float32), 4096)
	}
}

func TestCustomReductionsRefuse(t *testing.T) {
	rt := testrt.Open(t)
	x := wefttest.Vector(rt, 1, 2, 3)
	combining := func(f func(a, b *weft.Array) *weft.Array) func(*weft.Reduction) {
		return func(r *weft.Reduction) { r.Combine = func(a, b arrays) arrays { return arrays{f(a[0], b[0])} } }
	}
	for _, c := range []struct {
		change func(*weft.Reduction)
		kind   error
		says   string
	}{
		{func(r *weft.Reduction) { r.Identity[0] = 1 }, weft.ErrArgument, "[1] is no identity"},
		{combining(func(a, b *weft.Array) *weft.Array { return a.Mul(b) }), weft.ErrArgument, "no identity"},
		{combining(func(a, b *weft.Array) *weft.Array { return a.Maximum(b) }), weft.ErrArgument, "no identity"},
		{combining(func(a, b *weft.Array) *weft.Array { return a.Add(b).Mul(a.Div(a)) }), weft.ErrArgument, "NaN"},
		{combining(func(a, b *weft.Array) *weft.Array { return a.Less(b) }), weft.ErrDType, "Combine makes [bool]"},
		{combining(func(a, b *weft.Array) *weft.Array { return a.Add(x.Sum()) }), weft.ErrUnsupported, "no other array"},
		{combining(func(a, b *weft.Array) *weft.Array { return weft.Stack(0, a, b).Sum() }), weft.ErrUnsupported, "elementwise"},
		{combining(func(a, b *weft.Array) *weft.Array { return a.And(b) }), weft.ErrDType, "bitwise_and"},
		{func(r *weft.Reduction) { r.Combine = nil }, weft.ErrArgument, "no Combine"},
		{func(r *weft.Reduction) { r.Identity = nil }, weft.ErrArgument, "identity has 0"},
		{func(r *weft.Reduction) { r.Identity[0] = "0" }, weft.ErrArgument, "accumulator 0"},
		{func(r *weft.Reduction) { r.Map = func(...*weft.Array) arrays { return nil } }, weft.ErrArgument, "not 0"},
		{func(r *weft.Reduction) {
			r.Map = func(...*weft.Array) arrays { return arrays{wefttest.Vector(rt, 1, 2)} }
		}, weft.ErrShape, "(2,)"},
		{func(r *weft.Reduction) { r.Finish = func(...*weft.Array) arrays { return nil } }, weft.ErrArgument, "no results"},
		{func(r *weft.Reduction) { r.Finish = func(...*weft.Array) arrays { return arrays{nil} } }, weft.ErrArgument, "mine"},
		{func(r *weft.Reduction) { r.Whole = []int{1} }, weft.ErrArgument, "Whole lists [1]"},
		{func(r *weft.Reduction) { r.Whole = []int{0} }, weft.ErrArgument, "no input"},
	} {
		r := customSum("mine")
		c.change(r)
		wefttest.ExpectFailure(t, r.Apply(nil, x)[0], c.kind, c.says)
	}
	wefttest.ExpectFailure(t, customSum("mine").Apply([]int{1}, x)[0], weft.ErrShape, "mine", "axis 1")
	counted := customSum("")
	counted.Identity[0] = true
	wefttest.ExpectFailure(t, counted.Apply(nil, x.Less(2))[0], weft.ErrArgument, "no identity")
	wefttest.ExpectFailure(t, customSum("").Apply(nil)[0], weft.ErrArgument)
	wefttest.ExpectFailure(t, (*weft.Reduction)(nil).Apply(nil, x)[0], weft.ErrArgument)

	both := *welford
	both.Finish = func(s ...*weft.Array) arrays { return s[1:] }
	for _, in := range []arrays{{nil}, {x, wefttest.Vector(rt, 1, 2)}} {
		if results := both.Apply(nil, in...); len(results) != 2 || slices.ContainsFunc(results, func(x *weft.Array) bool { return x.Err() == nil }) {
			t.Errorf("got %v, want two failures", results)
		}
	}
}
