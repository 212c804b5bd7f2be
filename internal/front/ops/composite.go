package ops

import (
	"cmp"
	"fmt"
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/sys/fault"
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
	return op.build(b, in, op.attrs.bytes())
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

// Option is a number that a user may leave out, where 0 cannot stand for that. The zero value is one that was left out.
type Option struct {
	Number dtype.Scalar
	Wrong  string // the type of what was given, if that is no number
}

// OptionOf returns the option for a Go number or nil. The operation refuses anything else.
func OptionOf(v any) Option {
	s, ok := dtype.Weak(v)
	if v != nil && (!ok || s.Type == dtype.Bool) {
		return Option{Wrong: fmt.Sprintf("%T", v)}
	}
	return Option{Number: s}
}

// or returns the number, or the usual one if it was left out. The name is for errors.
func (o Option) or(name string, usual dtype.Scalar) dtype.Scalar {
	if o.Wrong != "" {
		refuse(fault.Argument, "the %s must be a Go number, not a %s", name, o.Wrong)
	}
	n := cmp.Or(o.Number, usual)
	if usual.Type.IsInteger() && !n.Type.IsInteger() {
		refuse(fault.Argument, "the %s must be an integer, not %v", name, n)
	}
	return n.To(usual.Type)
}

// needFraction returns an option, and refuses it unless it is from 0 to 1.
func needFraction(name string, v float64) float64 {
	if !(v >= 0 && v <= 1) {
		refuse(fault.Argument, "the %s must be from 0 to 1, not %v", name, v)
	}
	return v
}

func needNotNegative(name string, v float64) float64 {
	if !(v >= 0) || math.IsInf(v, 0) {
		refuse(fault.Argument, "the %s must be finite and at least 0, not %v", name, v)
	}
	return v
}
