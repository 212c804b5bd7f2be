package vectors

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

type array = weft.Array

// operation is one of StableHLO's in terms of weft's.
type operation func(c testCase, in []*array) *array

var operations = map[string]operation{
	"abs":                   elementwise((*array).Abs),
	"acosh":                 elementwise((*array).Acosh),
	"asin":                  elementwise((*array).Asin),
	"asinh":                 elementwise((*array).Asinh),
	"atan":                  elementwise((*array).Atan),
	"atanh":                 elementwise((*array).Atanh),
	"cbrt":                  elementwise((*array).Cbrt),
	"ceil":                  elementwise((*array).Ceil),
	"cosine":                elementwise((*array).Cos),
	"cosh":                  elementwise((*array).Cosh),
	"erf":                   elementwise((*array).Erf),
	"erf_inv":               elementwise((*array).Erfinv),
	"erfc":                  elementwise((*array).Erfc),
	"exponential":           elementwise((*array).Exp),
	"exponential_minus_one": elementwise((*array).Expm1),
	"floor":                 elementwise((*array).Floor),
	"is_finite":             elementwise((*array).IsFinite),
	"log":                   elementwise((*array).Log),
	"log_plus_one":          elementwise((*array).Log1p),
	"negate":                elementwise((*array).Neg),
	"round_nearest_even":    elementwise((*array).Round),
	"rsqrt":                 elementwise((*array).Rsqrt),
	"sign":                  elementwise((*array).Sign),
	"sine":                  elementwise((*array).Sin),
	"sinh":                  elementwise((*array).Sinh),
	"sqrt":                  elementwise((*array).Sqrt),
	"tan":                   elementwise((*array).Tan),
	"tanh":                  elementwise((*array).Tanh),

	"add":        pairwise((*array).Add),
	"subtract":   pairwise((*array).Sub),
	"multiply":   pairwise((*array).Mul),
	"remainder":  pairwise((*array).Rem),
	"power":      pairwise((*array).Pow),
	"maximum":    pairwise((*array).Maximum),
	"minimum":    pairwise((*array).Minimum),
	"atan2":      pairwise((*array).Atan2),
	"next_after": pairwise((*array).NextAfter),
	"and":        pairwise((*array).And),
	"or":         pairwise((*array).Or),
	"xor":        pairwise((*array).Xor),
	"shift_left": pairwise((*array).ShiftLeft),

	"argmax":      reduction(weft.ReduceArgMax),
	"argmin":      reduction(weft.ReduceArgMin),
	"reduce_and":  reduction(weft.ReduceAll),
	"reduce_or":   reduction(weft.ReduceAny),
	"reduce_max":  reduction(weft.ReduceMax),
	"reduce_min":  reduction(weft.ReduceMin),
	"reduce_sum":  reduction(weft.ReduceSum),
	"reduce_prod": reduction(weft.ReduceProd),

	"cumsum":  scan(weft.ReduceSum),
	"cumprod": scan(weft.ReduceProd),
	"cummax":  scan(weft.ReduceMax),
	"cummin":  scan(weft.ReduceMin),

	"shift_right_arithmetic": shiftRight(dtype.Signed),
	"shift_right_logical":    shiftRight(dtype.Unsigned),

	"divide":           divide,
	"compare":          func(c testCase, in []*array) *array { return comparisons[c.Attrs.Direction](in[0], in[1]) },
	"select":           func(_ testCase, in []*array) *array { return weft.Where(in[0], in[1], in[2]) },
	"clamp":            func(_ testCase, in []*array) *array { return in[1].Clip(in[0], in[2]) },
	"convert":          func(c testCase, in []*array) *array { return in[0].AsType(c.Outputs[0].dtype) },
	"bitcast_convert":  func(c testCase, in []*array) *array { return in[0].Bitcast(c.Outputs[0].dtype) },
	"concatenate":      func(c testCase, in []*array) *array { return weft.Concat(c.Attrs.Dim, in...) },
	"reshape":          func(c testCase, in []*array) *array { return in[0].Reshape(c.Outputs[0].shape...) },
	"reverse":          func(c testCase, in []*array) *array { return in[0].Flip(c.Attrs.Dims...) },
	"transpose":        func(c testCase, in []*array) *array { return in[0].Transpose(c.Attrs.Dims...) },
	"broadcast_in_dim": broadcast,
	"slice":            slice,
}

var comparisons = map[string]func(*array, weft.Operand) *array{
	"EQ": (*array).Equal, "NE": (*array).NotEqual,
	"LT": (*array).Less, "LE": (*array).LessEqual,
	"GT": (*array).Greater, "GE": (*array).GreaterEqual,
}

func elementwise(f func(*array) *array) operation {
	return func(_ testCase, in []*array) *array { return f(in[0]) }
}

func pairwise(f func(*array, weft.Operand) *array) operation {
	return func(_ testCase, in []*array) *array { return f(in[0], in[1]) }
}

// reduction asks for the result's type, as a sum here does not widen.
func reduction(op weft.ReduceOp) operation {
	return func(c testCase, in []*array) *array {
		return in[0].Reduce(op, weft.ReduceConfig{Axes: c.Attrs.Dims, DType: c.Outputs[0].dtype})
	}
}

func scan(op weft.ReduceOp) operation {
	return func(c testCase, in []*array) *array {
		axis := c.Attrs.Dim
		config := weft.AccumulateConfig{Axis: axis, DType: c.Outputs[0].dtype}
		if c.Attrs.Reverse {
			return in[0].Flip(axis).Accumulate(op, config).Flip(axis)
		}
		return in[0].Accumulate(op, config)
	}
}

// shiftRight shifts as the type of the same size that as returns, whatever the operands' sign.
func shiftRight(as func(size int) weft.DType) operation {
	return func(_ testCase, in []*array) *array {
		t := in[0].DType()
		return in[0].Bitcast(as(t.Size())).ShiftRight(in[1].Bitcast(as(t.Size()))).Bitcast(t)
	}
}

func divide(_ testCase, in []*array) *array {
	if in[0].DType().IsFloat() {
		return in[0].Div(in[1])
	}
	return in[0].Quot(in[1])
}

func broadcast(c testCase, in []*array) *array {
	shape := layout.Shape(c.Outputs[0].shape)
	return in[0].ExpandDims(shape.Others(c.Attrs.Dims)...).BroadcastTo(shape...)
}

func slice(c testCase, in []*array) *array {
	var specs []weft.Index
	for _, r := range c.Attrs.Ranges {
		specs = append(specs, weft.Range(r[0], r[1]).Step(r[2]))
	}
	return in[0].Slice(specs...)
}
