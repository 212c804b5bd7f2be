package operators

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

// This file has what If, Loop and Scan share: the two ways to trace a body, nested or in line, and their conditions.

var controlOps = []op{
	{Name: "If", Outputs: atLeast(0), Bind: bindIf},
	{Name: "Loop", Inputs: atLeast(0), Outputs: atLeast(0), Bind: bindLoop},
	{Name: "Scan", Since: 8, Inputs: atLeast(0), Outputs: atLeast(0), Bind: bindScan},
}

// run traces a body in line.
func run(c *call, body *convert.Graph, in ...*value) []*value {
	out, err := c.Run(body, in...)
	c.Check(err)
	return out
}

// nested is one attempt to trace bodies as a branch or a loop of weft's. Those need arrays whose
// shapes are fixed. If that does not hold, the op falls back on tracing its bodies in line.
type nested struct {
	*call
	err error // the first
}

// body adapts f for weft, which gets some number of results even if f fails.
func (n *nested) body(results int, f func(in []*value) []*value) func(...*array) []*array {
	return func(in ...*array) (out []*array) {
		if n.err == nil {
			n.err = n.Try(func() { out = arraysOf(n.call, f(valuesOf(in))) })
		}
		if n.err != nil {
			return slices.Repeat([]*array{nil}, max(results, 1))
		}
		return out
	}
}

// results returns what weft made of the bodies. If they failed, it ends the trace.
func (n *nested) results(arrays []*array) (values []*value) {
	n.Check(n.err)
	for _, x := range arrays {
		values = append(values, convert.Of(x))
	}
	return values
}

func valuesOf(arrays []*array) (values []*value) {
	for _, x := range arrays {
		values = append(values, convert.Argument(x))
	}
	return values
}

// either returns the results of the first of two ways that succeeds.
func either(c *call, first, second func() []*value) (results []*value) {
	err := c.Try(func() { results = first() })
	if err == nil {
		return results
	}
	_, needsRefinement := errors.AsType[length.Refinement](err)
	if needsRefinement || slices.ContainsFunc(finalErrors, func(e error) bool { return errors.Is(err, e) }) {
		c.Check(err)
	}
	other := c.Try(func() { results = second() })
	if convert.IsUncut(other) && !convert.IsUncut(err) {
		other = fmt.Errorf("%w, since %s", other, err.Error())
	}
	c.Check(other)
	return results
}

// finalErrors are those that any other way would meet too.
var finalErrors = []error{convert.ErrTooManySteps, context.Canceled, context.DeadlineExceeded, weft.ErrOutOfMemory}

// condition returns a value that must be one bool, with no axes.
func condition(c *call, v *value) *value {
	if v.Kind != convert.Tensor || v.Type != weft.Bool || c.Shape(v.Dims()).Size() != 1 {
		c.Failf(weft.ErrDType, "a condition must be one bool, but is %v%v", v.Type, c.Shape(v.Dims()))
	} else if v.Rank() == 0 {
		return v
	}
	return c.Derive(c.Reshaped(v, nil), v)
}

func isTrue(c *call, v *value) bool { return c.Scalars(v)[0].Int() != 0 }

// maxUnrolled is the most steps of a loop that cannot stay one, because its shapes or its sequences change from step to step.
const maxUnrolled = 10_000

func checkUnrolled(c *call, step int) {
	if step == maxUnrolled {
		c.Failf(weft.ErrUnsupported, "a loop whose shapes or sequences change is unrolled, and this one exceeds the limit of %d steps", maxUnrolled)
	}
}

// stacked joins what each step gave for one output of a body. If there were no steps, it goes by the declared type.
func stacked(c *call, steps []*value, body *convert.Graph, output int) *value {
	if len(steps) > 0 {
		c.SameType(steps...)
		return convert.Of(weft.Stack(0, arraysOf(c, steps)...))
	}
	port, shape := body.Outputs[output], []int{0}
	for _, d := range port.Shape {
		shape = append(shape, max(d.Length, 0))
	}
	t, ok := port.Type.DType()
	if !ok {
		c.Failf(weft.ErrDType, "the loop takes no steps, and its body declares no type for %q", port.Name)
	}
	return convert.Of(c.Runtime().Zeros(t, shape...))
}

func isKnownTrue(v *value) bool {
	s, ok := v.Number()
	return ok && s.Int() != 0
}

func isKnownFalse(v *value) bool {
	s, ok := v.Number()
	return ok && s.Int() == 0
}
