package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
)

// A composite operation, such as Median or NanSum, is written in terms of other
// operations, as a user would write it. Each step keeps its own name, so Explain
// shows NanSum as "isnan+where+sum". Tuning records know a kernel by those names and by
// the order of its instructions, so changing the steps makes saved records stale.

// step adds one operation of a composite. Each operand is a node or a Go number, which is weak.
func (b builder) step(op Op, operands ...any) node {
	in, typed := make([]node, len(operands)), make([]Operand, len(operands))
	for i, o := range operands {
		if x, ok := o.(node); ok {
			in[i], typed[i].Type = x, x.Type
		} else {
			typed[i].Scalar, typed[i].Weak = dtype.Weak(o)
		}
	}
	check(op.Resolve(typed))
	for i, o := range typed {
		if o.Weak {
			in[i] = b.Const(o.Scalar)
		}
	}
	defer func(outer *graph.Origin) { b.Origin = outer }(b.Origin)
	b.Origin = &graph.Origin{Name: op.Name, Site: b.Site}
	return op.build(b, op.checkComplex(in...), op.attrs.bytes())
}

// asType is the step that casts x.
func (b builder) asType(x node, t dtype.DType) node { return b.step(Cast.With(t), x) }

// power is the step that raises x to a number.
func (b builder) power(x node, exponent float64) node {
	return b.step(PowBy(x.Type, dtype.Float(exponent)), x, exponent)
}

// Setting is an option of an operation that is either a number or an array. The
// zero value stands for an array, which is then passed as the next operand.
type Setting = dtype.Scalar

// settings returns an operand of step for each setting, taking the arrays among them in order.
func settings(arrays []node, given ...Setting) []any {
	operands := make([]any, len(given))
	for i, s := range given {
		if operands[i] = s; s == (Setting{}) {
			operands[i], arrays = arrays[0], arrays[1:]
		}
	}
	return operands
}

// reduceFloats runs a reduction whose result is a float. It converts x to the type
// to compute in, passes on the ascending axes, and converts the result.
func (b builder) reduceFloats(x node, a ReduceAttrs, reduce func(x node, axes []int) node) node {
	t := floatResult(a.Type, x.Type)
	return b.reduceOver(x, a, func(axes []int) node { return b.Cast(reduce(b.Cast(x, computeType(t)), axes), t) })
}
