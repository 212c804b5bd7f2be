package compile

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/gradtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/lang"
)

type (
	array  = weft.Array
	unary  = func(x *array) *array
	binary = func(x *array, y weft.Operand) *array
)

func indices(like *array, at ...int64) *array { return weft.FromSlice(like.Runtime(), at) }

func running(op weft.ReduceOp, axis int) unary {
	return func(x *array) *array { return x.Accumulate(op, weft.AccumulateConfig{Axis: axis}) }
}

func padded(mode weft.PadMode) unary {
	return func(x *array) *array { return x.Pad(weft.PadConfig{Widths: [][2]int{{1, 2}, {5, 0}}, Mode: mode}) }
}

func centred(f unary) unary { return func(x *array) *array { return f(x.Sub(0.55)) } }

func stepped(f unary) unary { return func(x *array) *array { return f(x.Mul(5)).Mul(x) } }

var elementFunctions = map[string]unary{
	"abs": centred((*array).Abs), "acos": (*array).Acos, "acosh": func(x *array) *array { return x.Add(1).Acosh() },
	"asin": (*array).Asin, "asinh": centred((*array).Asinh), "atan": (*array).Atan, "atanh": (*array).Atanh,
	"cbrt": centred((*array).Cbrt), "ceil": stepped((*array).Ceil), "copy": (*array).Copy, "cos": (*array).Cos, "cosh": (*array).Cosh,
	"erf": (*array).Erf, "erfc": (*array).Erfc, "erfinv": (*array).Erfinv, "exp": (*array).Exp, "exp2": (*array).Exp2,
	"expm1": (*array).Expm1, "floor": stepped((*array).Floor), "gelu": centred((*array).GELU), "gelu_tanh": centred((*array).GELUTanh),
	"log": (*array).Log, "log10": (*array).Log10, "log1p": (*array).Log1p, "log2": (*array).Log2, "neg": (*array).Neg,
	"relu": centred((*array).ReLU), "reciprocal": (*array).Reciprocal, "round": stepped((*array).Round), "rsqrt": (*array).Rsqrt,
	"sigmoid": centred((*array).Sigmoid), "sign": centred(stepped((*array).Sign)), "sin": (*array).Sin, "sinh": (*array).Sinh,
	"sqrt": (*array).Sqrt, "square": (*array).Square, "tan": (*array).Tan, "tanh": (*array).Tanh, "trunc": stepped((*array).Trunc),
	"through integers": stepped(func(x *array) *array { return x.AsType(weft.Int32).AsType(x.DType()) }),
	"powers": func(x *array) *array {
		return x.Pow(-1).Add(x.Pow(0)).Add(x.Pow(0.5)).Add(x.Pow(1)).Add(x.Pow(2)).Add(x.Pow(3)).Add(x.Neg().Pow(4)).Add(x.Neg().Pow(5))
	},
	"numbers first": func(x *array) *array {
		return weft.Pow(2, x).Add(weft.Div(2, x)).Add(weft.Sub(1, x)).Add(weft.Atan2(1, x))
	},
}

var pairFunctions = map[string]binary{
	"add": (*array).Add, "sub": (*array).Sub, "mul": (*array).Mul, "div": (*array).Div, "pow": (*array).Pow,
	"atan2": (*array).Atan2, "hypot": (*array).Hypot, "logaddexp": (*array).LogAddExp,
	"maximum": (*array).Maximum, "minimum": (*array).Minimum,
	"mod":       func(x *array, y weft.Operand) *array { return x.Sub(0.55).Mul(5).Mod(y) },
	"rem":       func(x *array, y weft.Operand) *array { return x.Sub(0.55).Mul(5).Rem(y) },
	"quotients": func(x *array, y weft.Operand) *array { return x.FloorDiv(y).Add(x.Quot(y)).Mul(x) },
	"copysign":  func(x *array, y weft.Operand) *array { return x.Sub(0.55).CopySign(x.Sub(y)) },
	"clip":      func(x *array, y weft.Operand) *array { return x.Clip(y, 0.7).Add(x.Clip(nil, y)) },
	"where":     func(x *array, y weft.Operand) *array { return weft.Where(x.Greater(0.5), x, y) },
}

var customLogSum = &weft.Reduction{
	Identity: []weft.Operand{math.Inf(-1)},
	Combine:  func(a, b arrays) arrays { return arrays{a[0].LogAddExp(b[0])} },
}

// matrixFunctions take any matrix of at least 2 by 2.
var matrixFunctions = map[string]unary{
	"transpose": func(x *array) *array { return x.Transpose() },
	"move axes": func(x *array) *array {
		return x.ExpandDims(0).MoveAxis(2, 0).SwapAxes(1, 2).MatrixTranspose().Squeeze(1)
	},
	"flip":      func(x *array) *array { return x.Flip(0, 1) },
	"slice":     func(x *array) *array { return x.Slice(weft.From(1), weft.NewAxis(), weft.All().Step(-2)) },
	"element":   func(x *array) *array { return x.Slice(weft.At(1), weft.At(-1)) },
	"nothing":   func(x *array) *array { return x.Slice(weft.Range(1, 1)) },
	"broadcast": func(x *array) *array { return x.ExpandDims(1).BroadcastTo(2, x.Dim(0), 3, x.Dim(1)) },
	"diagonal": func(x *array) *array {
		return weft.Concat(0, x.Diagonal(0), x.Flip(1).Diagonal(1), x.Diagonal(-1), x.Diagonal(99))
	},
	"sliding windows": func(x *array) *array { return x.SlidingWindow([]int{2, 2}).Sin() },
	"strided windows": func(x *array) *array {
		return x.Pad(weft.PadConfig{Widths: [][2]int{{2, 3}}}).SlidingWindow([]int{5, 2}, 1, 1).Slice(weft.All().Step(2), weft.All().Step(2), weft.All().Step(2))
	},
	"correlation": func(x *array) *array {
		return x.SlidingWindow([]int{2}, 0).TensorDot(x.Slice(weft.Until(2)), []int{1, 2}, []int{1, 0})
	},
	"reshape":   func(x *array) *array { return x.Transpose().Reshape(x.Shape()...) },
	"triangles": func(x *array) *array { return x.Tril(0).Sub(x.Triu(1)) },
	"unstack":   func(x *array) *array { return weft.Stack(1, x.Unstack(0)...) },
	"meshgrid":  func(x *array) *array { return weft.Stack(0, weft.MeshGrid(x.Sum(0), x.Sum(1))...) },

	"sum":  func(x *array) *array { return x.Sum(0) },
	"mean": func(x *array) *array { return x.Mean() },
	"prod": func(x *array) *array { return x.Prod(0).Add(x.Prod()) },
	"max":  func(x *array) *array { return x.Max(1).Add(x.Max()) },
	"min":  func(x *array) *array { return x.Reduce(weft.ReduceMin, wefttest.AlongRows) },
	"var": func(x *array) *array {
		return x.Reduce(weft.ReduceVar, weft.ReduceConfig{Axes: []int{0}, Correction: 1})
	},
	"std":             func(x *array) *array { return x.Std() },
	"softmax":         func(x *array) *array { return x.Softmax(1) },
	"log_softmax":     func(x *array) *array { return x.LogSoftmax(0, 1) },
	"logsumexp":       func(x *array) *array { return x.LogSumExp(0) },
	"custom sum":      func(x *array) *array { return customSum("sum").Apply([]int{1}, x)[0] },
	"custom log sum":  func(x *array) *array { return customLogSum.Apply([]int{0}, x)[0] },
	"custom pairs":    func(x *array) *array { return streamingLogSumExp.Apply([]int{1}, x)[0] },
	"custom variance": func(x *array) *array { return weft.Stack(0, welford.Apply(nil, x)...) },

	"cumsum": func(x *array) *array {
		return x.Accumulate(weft.ReduceSum, weft.AccumulateConfig{IncludeInitial: true})
	},
	"cumprod": func(x *array) *array { return x.CumProd(1) },
	"cummax":  running(weft.ReduceMax, 1), "cummin": running(weft.ReduceMin, 0),
	"diff": func(x *array) *array { return x.Diff(1, 1) },

	"matmul":    func(x *array) *array { return x.MatMul(x.Transpose().Sin()) },
	"vectors":   func(x *array) *array { return x.Sum(1).MatMul(x).Add(x.MatMul(x.Sum(0)).MatMul(x.Max(1))) },
	"stacks":    func(x *array) *array { return weft.Stack(0, x, x.Square()).MatMul(x.Transpose()) },
	"einsum":    func(x *array) *array { return weft.Einsum("ij,kj,k->ji", x, x.Square(), x.Mean(1)) },
	"trace":     func(x *array) *array { return weft.Einsum("ii", x.Slice(weft.Until(2), weft.Until(2))) },
	"tensordot": func(x *array) *array { return x.TensorDot(x.Square(), []int{0}, []int{0}) },
	"vecdot":    func(x *array) *array { return x.VecDot(x.Flip(0), 1) },

	"take":       func(x *array) *array { return x.Take(indices(x, 1, 0, 1, -1).Reshape(2, 2), 1) },
	"take along": func(x *array) *array { return x.TakeAlongAxis(indices(x, 1, 1, 0).Reshape(3, 1), 0) },
	"index":      func(x *array) *array { return x.Slice(weft.By(indices(x, 1, 1, 0)), weft.By(indices(x, 0, 0, -1))) },
	"set slice": func(x *array) *array {
		return x.SetAt(x.Slice(weft.At(0), weft.At(1)), weft.From(1), weft.All().Step(-2))
	},
	"set all":   func(x *array) *array { return x.SetAt(x.Sum(0), weft.All().Step(-1)) },
	"mul slice": func(x *array) *array { return x.MulAt(x.Sum(0), weft.At(1)) },
	"set along": func(x *array) *array { return x.SetAlongAxis(x.Mean(0), indices(x, 1).Reshape(1, 1), 0) },
	"set at":    updated((*array).SetAt), "add at": updated((*array).AddAt), "mul at": updated((*array).MulAt),
	"min at": updated((*array).MinAt), "max at": updated((*array).MaxAt),

	"windows": func(x *array) *array {
		return x.Slice(window(x, -2, 2), window(x, 1, 1)).Mul(x.Slice(window(x, 0, 2), weft.At(0)))
	},
	"window beside": func(x *array) *array { return x.Slice(window(x, -2, 2), weft.By(indices(x, 1, 0, 1))) },
	"set window":    inWindow((*array).SetAt), "add window": inWindow((*array).AddAt), "mul window": inWindow((*array).MulAt),
	"min window": inWindow((*array).MinAt), "max window": inWindow((*array).MaxAt),

	"compress": func(x *array) *array {
		return x.Compress(x.Greater(0.55), 0, weft.SizeConfig{Size: x.Size() + 1, Fill: x.Mean()})
	},
	"compress columns": func(x *array) *array {
		return x.Compress(x.Slice(weft.At(0)).Less(0.7), 1, weft.SizeConfig{Size: x.Dim(1)})
	},
	"under a mask": func(x *array) *array { return x.MulAt(x.Mean(), weft.By(x.Greater(0.55))) },
	"unique":       func(x *array) *array { return weft.Concat(0, x, x).Unique(weft.UniqueConfig{Size: x.Size() + 1}) },
	"bincount": func(x *array) *array {
		bins := x.Runtime().Arange(weft.Int8, x.Size()).Mod(3)
		return bins.BinCount(weft.BinCountConfig{Weights: x.Reshape(-1), Size: 4}).AsType(x.DType())
	},
	"histogram": func(x *array) *array {
		at := x.Runtime().Arange(weft.Int32, x.Size()).Reshape(x.Shape()...)
		density, _ := at.Histogram(weft.HistogramConfig{Bins: 3, Weights: x.Exp(), Density: true})
		return density.AsType(x.DType())
	},

	"concat":   func(x *array) *array { return weft.Concat(1, x, x.Square(), x) },
	"roll":     func(x *array) *array { return x.Roll(-1, 1) },
	"tile":     func(x *array) *array { return x.Tile(2, 1, 2) },
	"repeat":   func(x *array) *array { return x.Repeat(2, 1).Slice(weft.Until(2)).RepeatEach([]int{3, 0}, 0) },
	"pad":      func(x *array) *array { return x.Pad(weft.PadConfig{Widths: [][2]int{{1, 2}, {0, 1}}, Value: x.Mean()}) },
	"pad edge": padded(weft.PadEdge), "pad reflect": padded(weft.PadReflect), "pad wrap": padded(weft.PadWrap),
	"pad symmetric": padded(weft.PadSymmetric),

	"sort":  func(x *array) *array { return x.Sort(0).Add(x.SortDescending(1)).Mul(x.SortDescending(0)) },
	"top k": func(x *array) *array { top, _ := x.TopK(2, 1); return top },
}

// statistics have slopes of their own, which are not those of their steps. They take any array.
var statistics = map[string]unary{
	"norms": centred(func(x *array) *array {
		sum := x.Norm()
		for _, p := range []float64{-2, 0.5, 1, 1.5, 2, 3, math.Inf(1)} {
			sum = sum.Add(x.VectorNorm(p, weft.ReduceConfig{Axes: []int{0}}))
		}
		return sum
	}),
	"along no axes": func(x *array) *array {
		none := weft.ReduceConfig{Axes: []int{}}
		return x.Reduce(weft.ReduceLogSumExp, none).Mul(x.Reduce(weft.ReduceStd, none).Add(x.VectorNorm(3, none)))
	},
	"std of rows": func(x *array) *array { return x.Std(-1).Add(x.LogSumExp(-1)).Add(x.LogSoftmax(-1).Prod(-1)) },
	"average":     func(x *array) *array { return x.Average(x.Cos(), wefttest.AlongRows) },
	"quantiles":   func(x *array) *array { return x.Median(0).Add(x.Quantile(0.3)) },
	"without NaN": func(x *array) *array {
		x = weft.Where(x.Greater(0.8), math.NaN(), x)
		return x.NanStd(-1).Add(x.NanVar(-1)).Add(x.NanMean(-1)).Add(x.NanMax(-1)).Add(x.NanProd()).Add(x.NanMin())
	},
}

// updated updates the second column twice and the first once.
func updated(update func(*array, weft.Operand, ...weft.Index) *array) unary {
	return func(x *array) *array {
		values := x.Take(indices(x, 0, 1, -1), 1).Cos().Sub(0.3)
		return update(x, values, weft.All().Step(-1), weft.By(indices(x, 1, 0, 1)))
	}
}

func window(x *array, start int64, length int) weft.Index {
	return weft.RangeAt(x.Runtime().Scalar(weft.Int64, start), length)
}

// inWindow updates the last two columns, and then the last two rows of one column twice.
func inWindow(update func(*array, weft.Operand, ...weft.Index) *array) unary {
	return func(x *array) *array {
		values := x.Slice(weft.All(), window(x, 0, 2)).Cos().Sub(0.3)
		y := update(x, values, weft.All(), window(x, -2, 2))
		return update(y, values.Slice(weft.Until(2)).Sin(), window(x, -2, 2), weft.By(indices(x, 0, 0)))
	}
}

func ofFirst(f unary) formula { return func(in ...*array) *array { return f(in[0]) } }

func eachFunction[F any](t *testing.T, functions map[string]F, test func(t *testing.T, rt *weft.Runtime, r *rand.Rand, f F)) {
	rt := testrt.Open(t, nil)
	for i, name := range slices.Sorted(maps.Keys(functions)) {
		t.Run(name, func(t *testing.T) { test(t, rt, rand.New(rand.NewPCG(1, uint64(i))), functions[name]) })
	}
}

func TestGradOfEachFunctionOfOneArray(t *testing.T) {
	for _, functions := range []map[string]unary{elementFunctions, matrixFunctions, statistics} {
		eachFunction(t, functions, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, f unary) {
			checkGradients(t, r, ofFirst(f), wefttest.Drawn(rt, r, 3, 5))
		})
	}
}

func TestGradOfEachFunctionOfTwoArrays(t *testing.T) {
	eachFunction(t, pairFunctions, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, f binary) {
		// The arguments stretch each other, and meet an array with no axes and a number.
		checkGradients(t, r, func(in ...*array) *array {
			return f(in[0], in[1]).Add(f(in[2], in[1])).Add(f(in[0], in[2])).Add(f(in[1], 0.6))
		}, wefttest.Drawn(rt, r, 3, 1), wefttest.Drawn(rt, r, 4), wefttest.Drawn(rt, r))
	})
}

func TestGradOfProductsWithZeros(t *testing.T) {
	eachFunction(t, map[string]unary{
		"prod":    func(x *array) *array { return x.Prod(1) },
		"cumprod": func(x *array) *array { return x.CumProd(1) },
		"mul at": func(x *array) *array {
			return x.Slice(weft.All(), weft.Until(2)).Add(1).MulAt(x, weft.All(), weft.By(indices(x, 0, 0, 0, 1)))
		},
	}, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, f unary) {
		checkGradients(t, r, ofFirst(f), wefttest.Doubles(rt, 2, 0, 3, 1, 0, 2, 0, 3, 0, 0, 0, 2, 1, 2, 3, 0).Reshape(4, 4))
	})
}

func TestGradOfBlockedScans(t *testing.T) {
	const n = 9*2048 + 5
	eachFunction(t, map[string]unary{
		"sum": func(x *array) *array { return x.Sub(0.55).CumSum(0).Div(30) },
		"max": func(x *array) *array { // the steps keep near ties far apart
			return running(weft.ReduceMax, 0)(x.Add(x.Runtime().Arange(weft.Float64, n).Mod(7001))).Div(n)
		},
		"prod": func(x *array) *array { return x.Sub(0.55).Div(100).Add(1).CumProd(0).Sub(1) },
	}, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, f unary) {
		checkGradients(t, r, ofFirst(f), wefttest.Drawn(rt, r, n))
	})
}

func TestGradOfEmptyAndSingleElements(t *testing.T) {
	functions := maps.Clone(matrixFunctions)
	maps.Copy(functions, statistics)
	eachFunction(t, functions, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, f unary) {
		for _, shape := range [][]int{{0, 3}, {3, 0}} {
			x := wefttest.Drawn(rt, r, shape...)
			if f(x).Wait(t.Context()) == nil {
				wefttest.ExpectShape(t, wefttest.Ready(t, wefttest.SlopeOf(wefttest.SlopeOf(func(x *array) *array { return f(x).Square() }))(x)), shape...)
			}
		}
	})
	eachFunction(t, statistics, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, f unary) {
		checkGradients(t, r, ofFirst(f), wefttest.Doubles(rt, 0.3))
	})
	rt, r := testrt.Open(t, nil), rand.New(rand.NewPCG(2, 0))
	checkGradients(t, r, ofFirst(func(x *array) *array {
		return x.Diagonal(0).Add(x.Prod(0)).Add(x.Sort(0).CumProd(1).Max()).Add(x.Softmax(0)).Add(x.Flip(0).MatMul(x))
	}), wefttest.Drawn(rt, r, 1, 1))
}

func TestGradOfRandomCompositions(t *testing.T) {
	rt := testrt.Open(t, nil)
	matrix, smooth := slices.Sorted(maps.Keys(matrixFunctions)), []string{"sin", "tanh", "gelu", "sigmoid", "atan"}
	for seed := range uint64(24) {
		r := rand.New(rand.NewPCG(3, seed))
		var steps [][3]string
		for range 3 {
			steps = append(steps, [3]string{wefttest.OneOf(r, matrix...), wefttest.OneOf(r, smooth...), wefttest.OneOf(r, "add", "sub", "mul", "hypot", "logaddexp", "maximum")})
		}
		t.Run(fmt.Sprint(steps), func(t *testing.T) {
			checkGradients(t, r, func(in ...*array) *array {
				x := in[0]
				for _, s := range steps {
					// Any result is brought back to the first shape, and the second argument breaks its ties.
					y := elementFunctions[s[1]](matrixFunctions[s[0]](x)).Reshape(-1)
					y = weft.Concat(0, y, x.Reshape(-1)).Slice(weft.Until(x.Size())).Reshape(x.Shape()...)
					x = pairFunctions[s[2]](y, in[1]).Add(in[0].Div(3))
				}
				return x
			}, wefttest.Drawn(rt, r, 3, 4), wefttest.Drawn(rt, r, 4))
		})
	}
}

func TestGradThroughLoopsAndBranches(t *testing.T) {
	eachFunction(t, gradtest.Programs, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, p gradtest.Program) {
		forms := gradtest.Traced(weft.ScanConfig{Reverse: r.IntN(2) == 0, Recompute: r.IntN(2) == 0})
		checkGradients(t, r, func(in ...*array) *array { return p(forms, in[0], in[1]) }, wefttest.Drawn(rt, r, 5, 3), wefttest.Drawn(rt, r, 3, 3))
	})
	t.Run("as unrolled", func(t *testing.T) { gradtest.Control(t, testrt.Open(t, nil), weft.Float64, 1) })
}

// randomBody returns a function that makes three arrays from any number, of one square shape, by random ops, loops and branches.
func randomBody(r *rand.Rand, depth int) func(in ...*array) arrays {
	var steps []func(pool arrays) arrays
	for range 3 {
		i, j, k := r.IntN(99), r.IntN(99), r.IntN(99)
		f := wefttest.OneOf(r, elementFunctions["sin"], elementFunctions["tanh"], elementFunctions["sigmoid"], matrixFunctions["softmax"], matrixFunctions["roll"], matrixFunctions["add at"], matrixFunctions["transpose"])
		join := wefttest.OneOf(r, (*array).Add, (*array).Mul, (*array).LogAddExp, func(x *array, y weft.Operand) *array { return x.MatMul(y.(*array)).Div(3) })
		c := weft.ScanConfig{Reverse: r.IntN(2) == 0, Recompute: r.IntN(3) == 0}
		var first, second func(...*array) arrays
		kind := r.IntN(3) * min(depth, 1)
		if kind > 0 {
			first, second = randomBody(r, depth-1), randomBody(r, 0)
		}
		steps = append(steps, func(pool arrays) arrays {
			x, y, z := pool[i%len(pool)], pool[j%len(pool)], pool[k%len(pool)]
			switch kind {
			case 1:
				return weft.Cond(x.Sum().Greater(y.Sum().Add(0.01)), first, second, x, y, z)
			case 2:
				final, ys := weft.Scan(func(c, xs arrays) (_, _ arrays) {
					out := first(c[0], c[1], xs[0], z)
					return arrays{out[0].Tanh(), out[1].Atan()}, out[2:] // bounded, so that differences stay accurate
				}, arrays{x, y}, arrays{weft.Stack(0, x, y, z, x.Cos(), z)}, c)
				return append(final, ys[0].Mean(0))
			}
			return arrays{f(join(x, y))}
		})
	}
	picks := r.Perm(4)[:3]
	return func(in ...*array) (out arrays) {
		pool := slices.Clone(in)
		for _, step := range steps {
			pool = append(pool, step(pool)...)
		}
		for _, back := range picks {
			out = append(out, pool[len(pool)-1-back])
		}
		return out
	}
}

func TestGradOfRandomLoopsAndBranches(t *testing.T) {
	rt := testrt.Open(t, nil)
	for seed := range testenv.Scale(2, 40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(17, uint64(seed)))
			f := randomBody(r, 2)
			checkGradients(t, r, func(in ...*array) *array { return weft.Stack(0, f(in...)[:2]...).Sin() }, wefttest.Drawn(rt, r, 3, 3), wefttest.Drawn(rt, r, 3, 3))
		})
	}
}

// Each function's rule must survive being cut into the part that a loop stores and the part that it computes again.
func TestGradOfEachFunctionInALoop(t *testing.T) {
	for _, functions := range []map[string]unary{elementFunctions, matrixFunctions, statistics} {
		eachFunction(t, functions, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, f unary) {
			if r.IntN(testenv.Scale(8, 1)) > 0 {
				t.Skip("only a sample runs without WEFT_TEST_LONG")
			}
			checkGradients(t, r, func(in ...*array) *array {
				_, ys := weft.Scan(func(c, _ arrays) (_, _ arrays) {
					same := func(...*array) arrays { return arrays{f(c[0])} }
					y := weft.Cond(c[0].Sum().Greater(0), same, same)[0].Add(f(in[0]))
					return arrays{c[0].Mul(y.Sum().Cos().Mul(0.01).Add(0.98))}, arrays{y}
				}, in, nil, weft.ScanConfig{Length: 2})
				return ys[0]
			}, wefttest.Drawn(rt, r, 3, 5))
		})
	}
}

func TestGradInNarrowTypes(t *testing.T) {
	functions := map[string]unary{
		"mixed": func(x *array) *array { return x.AsType(weft.Float64).Sin().AsType(weft.Float32).Mul(x) },
		"large": func(x *array) *array { return x.Mul(1024).Atan2(512) },
	}
	for _, name := range []string{"softmax", "prod", "max", "std", "cumprod", "matmul", "take", "set at", "mul at", "sort", "broadcast", "custom variance"} {
		functions[name] = matrixFunctions[name]
	}
	for _, name := range []string{"gelu", "tanh", "sigmoid", "powers"} {
		functions[name] = elementFunctions[name]
	}
	eachFunction(t, functions, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, f unary) {
		x, slope := wefttest.Drawn(rt, r, 3, 5).AsType(weft.BFloat16), wefttest.SlopeOf(func(x *array) *array { return f(x).Square() })
		want := wefttest.AsDoubles(t, slope(x.AsType(weft.Float64)))
		for narrow, tolerance := range map[weft.DType]float64{weft.Float32: 1e-5, weft.Float16: 1e-2, weft.BFloat16: 8e-2} {
			got := slope(x.AsType(narrow))
			if wefttest.ExpectNear(t, narrow.String(), wefttest.AsDoubles(t, got), want, tolerance); got.DType() != narrow {
				t.Errorf("the gradient for %v is %v", narrow, got.DType())
			}
		}
	})
}

func TestGradSumsHalvesInFloat32(t *testing.T) {
	rt := testrt.Open(t, nil)
	for _, f := range []unary{
		func(x *array) *array { return x.BroadcastTo(1024) },
		func(x *array) *array { return x.Take(rt.Zeros(weft.Int32, 1024), 0) },
	} {
		wefttest.Expect(t, wefttest.SlopeOf(f)(rt.Ones(weft.BFloat16, 1)).AsType(weft.Float32), float32(1024))
	}
}

func TestGradOfKernelsFromText(t *testing.T) {
	gap, err := lang.ElementwiseKernel("T x, T y", "T z", "d = x - y; z = d * d", "gap")
	if err != nil {
		t.Fatal(err)
	}
	norm, err := lang.ReductionKernel("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0", "norm")
	if err != nil {
		t.Fatal(err)
	}
	rt, r := testrt.Open(t, nil), rand.New(rand.NewPCG(5, 0))
	checkGradients(t, r, func(in ...*array) *array {
		return norm.Apply([]int{1}, gap.Apply(in[0], in[1])[0])[0]
	}, wefttest.Drawn(rt, r, 3, 4), wefttest.Drawn(rt, r, 4))
}
