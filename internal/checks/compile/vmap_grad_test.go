package compile

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func TestMappedGradOfEachFunctionOfOneArray(t *testing.T) {
	for _, functions := range []map[string]unary{elementFunctions, matrixFunctions, statistics} {
		eachFunction(t, functions, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, f unary) {
			axes := []int{r.IntN(3)}
			checkMappedGradients(t, wefttest.Single(ofFirst(f)), axes, drawBatch(rt, r, axes, []int{3, 4})...)
		})
	}
}

// The reductions of a vector have no axes, so their rules refer to values that gain their first.
func TestMappedGradOfStatisticsOfVectors(t *testing.T) {
	eachFunction(t, statistics, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, f unary) {
		checkMappedGradients(t, wefttest.Single(ofFirst(f)), []int{0}, wefttest.Drawn(rt, r, 2, 5))
	})
}

// eachChoice calls test with each way to map some of n arguments, along axis 0.
func eachChoice(t *testing.T, n int, test func(t *testing.T, axes []int)) {
	for choice := 1; choice < 1<<n; choice++ {
		axes := slices.Repeat([]int{none}, n)
		for i := range n {
			if choice>>i&1 == 1 {
				axes[i] = 0
			}
		}
		t.Run(fmt.Sprintf("%0*b", n, choice), func(t *testing.T) { test(t, axes) })
	}
}

func TestMappedGradOfEachFunctionOfTwoArrays(t *testing.T) {
	eachFunction(t, pairFunctions, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, f binary) {
		eachChoice(t, 2, func(t *testing.T, axes []int) { // one has no axes, and so stands at every element
			both := func(in ...*array) arrays { return arrays{f(in[0], in[1]).Add(f(in[1], in[0]))} }
			checkMappedGradients(t, both, axes, drawBatch(rt, r, axes, []int{3}, nil)...)
		})
	})
}

func TestMappedGradWithSharedOperands(t *testing.T) {
	positions := func(y *array) *array { return y.Slice(weft.At(0)).Mul(3).AsType(weft.Int32) }
	at := func(update func(*array, weft.Operand, ...weft.Index) *array) func(x, y *array) *array {
		return func(x, y *array) *array { return update(x, y, weft.By(positions(y))) }
	}
	eachFunction(t, map[string]func(x, y *array) *array{
		"matmul":  (*array).MatMul,
		"stacks":  func(x, y *array) *array { return weft.Stack(0, x, x.Sin()).MatMul(weft.Stack(0, y.Cos(), y)) },
		"vector":  func(x, y *array) *array { return x.MatMul(y.Sum(0)).MatMul(y) },
		"average": func(x, y *array) *array { return x.Average(y, wefttest.AlongRows) },
		"concat":  func(x, y *array) *array { return weft.Concat(1, x, y).SetAt(y.Sum(), weft.At(1), weft.From(2)) },
		"take":    func(x, y *array) *array { return x.Take(positions(y), 1).Mul(y) },
		"set at":  at((*array).SetAt), "add at": at((*array).AddAt), "mul at": at((*array).MulAt), "max at": at((*array).MaxAt),
	}, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, f func(x, y *array) *array) {
		eachChoice(t, 2, func(t *testing.T, axes []int) {
			checkMappedGradients(t, func(in ...*array) arrays { return arrays{f(in[0], in[1])} }, axes, drawBatch(rt, r, axes, []int{3, 3}, []int{3, 3})...)
		})
	})
}

func TestMappedGradAtKinks(t *testing.T) {
	eachFunction(t, map[string]unary{
		"relu": (*array).ReLU, "abs": (*array).Abs, "sigmoid": (*array).Sigmoid, "gelu": (*array).GELUTanh,
		"softplus": func(x *array) *array { return x.LogAddExp(0) },
		"max":      func(x *array) *array { return x.Max().Add(x.Maximum(0)) },
		"prod":     func(x *array) *array { return x.Prod().Add(x.CumProd(0)) },
		"norms":    func(x *array) *array { return x.Norm().Add(x.Std()) },
		"sort":     func(x *array) *array { return x.SortDescending(0).Mul(x.Runtime().Arange(weft.Float64, 4)) },
		"masked":   func(x *array) *array { return weft.Where(x.Less(0), math.Inf(-1), x).Softmax(0) },
		"stopped":  func(x *array) *array { return x.Mul(x.Sin().StopGradient()) },
	}, func(t *testing.T, rt *weft.Runtime, _ *rand.Rand, f unary) {
		checkMappedGradients(t, wefttest.Single(ofFirst(f)), []int{0}, wefttest.Doubles(rt, 0, 0, 0, 0, 2, 0, 2, -1, 1, 1, 1, 1).Reshape(3, 4))
	})
}

func TestMappedBlockedScans(t *testing.T) {
	eachFunction(t, map[string]unary{
		"sum":  func(x *array) *array { return x.Sub(0.55).CumSum(0).Div(30) },
		"max":  running(weft.ReduceMax, 0),
		"prod": func(x *array) *array { return x.Sub(0.55).Div(100).Add(1).CumProd(0) },
	}, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, f unary) {
		x, g := wefttest.Drawn(rt, r, 9*2048+5, 2), wefttest.Single(ofFirst(f))
		checkMapped(t, g, []int{1}, x)
		if testenv.IsLong() || t.Name() == "TestMappedBlockedScans/sum" {
			expectAllNear(t, "gradient", curved(mapped(g, 1), 1)(x), curved(looped(g, 1), 1)(x))
		}
	})
}

func TestJacobian(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(6, 0))
	f := func(in ...*array) arrays {
		return arrays{in[0].MatMul(in[1]).Softmax(0).Sort(1), in[1].Norm(), in[0].Slice(weft.Until(0))}
	}
	args := arrays{wefttest.Drawn(rt, r, 2, 3), wefttest.Drawn(rt, r, 3, 4)}
	c := weft.GradConfig{Args: []int{1, 0}}
	var want arrays
	for j, y := range f(args...) {
		for _, i := range c.Args {
			columns := arrays{}
			for _, unit := range rt.Eye(weft.Float64, args[i].Size()).Unstack(0) {
				moved := func(by float64) *array {
					return f(slices.Replace(slices.Clone(args), i, i+1, args[i].Add(unit.Reshape(args[i].Shape()...).Mul(by)))...)[j]
				}
				columns = append(columns, moved(1e-6).Sub(moved(-1e-6)).Div(2e-6))
			}
			want = append(want, weft.Stack(-1, columns...).Reshape(slices.Concat(y.Shape(), args[i].Shape())...))
		}
	}
	for _, got := range []arrays{weft.Jacobian(f, c)(args...), weft.JIT(rt, weft.Jacobian(f, c))(args...)} {
		if len(got) != len(want) {
			t.Fatalf("got %d Jacobians, want %d", len(got), len(want))
		}
		for i := range want {
			wefttest.ExpectShape(t, wefttest.Ready(t, got[i]), want[i].Shape()...)
			wefttest.ExpectNear(t, "Jacobian", wefttest.AsDoubles(t, got[i]), wefttest.AsDoubles(t, want[i]), 1e-8)
		}
	}
}

func TestHessian(t *testing.T) {
	rt := testrt.Open(t)
	rosenbrock := wefttest.Single(func(in ...*array) *array {
		x, y := in[0].Slice(weft.At(0)), in[0].Slice(weft.At(1))
		return y.Sub(x.Square()).Square().Mul(100).Add(x.Sub(1).Square())
	})
	// It is [[1200x² - 400y + 2, -400x], [-400x, 200]].
	points := wefttest.Doubles(rt, 1, 1, 2, -1).Reshape(2, 2)
	for _, slope := range []function{weft.Grad(rosenbrock, weft.GradConfig{}), weft.Jacobian(rosenbrock, weft.GradConfig{})} {
		hessians := mapped(weft.Jacobian(slope, weft.GradConfig{}))(points)[0]
		wefttest.ExpectShape(t, hessians, 2, 2, 2)
		wefttest.Expect(t, hessians, 802.0, -400, -400, 200, 5202, -800, -800, 200)
	}
}

func TestJacobianRefuses(t *testing.T) {
	rt := testrt.Open(t)
	x, both := wefttest.Vector(rt, 1, 2), weft.GradConfig{Args: []int{0, 1}}
	for _, c := range []struct {
		f       function
		results int
		kind    error
		text    string
	}{
		{nil, 2, weft.ErrArgument, "nil"},
		{func(...*array) arrays { return nil }, 2, weft.ErrArgument, "no result"},
		{func(in ...*array) arrays { return arrays{in[0], in[1].ArgSort(0)} }, 4, weft.ErrDType, "result 1 is int64"},
		{func(in ...*array) arrays { return arrays{in[0].NextAfter(in[1])} }, 2, weft.ErrUnsupported, "nextafter: it has no derivative"},
		{func(in ...*array) arrays { return arrays{in[0].BroadcastTo(1<<29, 2)} }, 2, weft.ErrShape, "exceeds the limit"},
	} {
		expectFailures(t, weft.Jacobian(c.f, both)(x, x), c.results, c.kind, c.text)
	}
}
