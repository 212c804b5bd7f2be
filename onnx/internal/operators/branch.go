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

func arraysOf(c *call, values []*value) (arrays []*array) {
	for _, v := range values {
		arrays = append(arrays, c.Array(v))
	}
	return arrays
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

// bindIf traces only the side that is taken, if the condition comes from shapes or from settings such
// as a sample rate. One that comes from data gives a branch in the compiled function, if both sides suit that.
func bindIf(n *node) convert.Func {
	then, otherwise := n.Graph("then_branch"), n.Graph("else_branch")
	if len(then.Outputs) != n.Listed() || len(otherwise.Outputs) != n.Listed() {
		n.Failf("it has %d outputs, but its branches have %d and %d", n.Listed(), len(then.Outputs), len(otherwise.Outputs))
	}
	return func(c *call) {
		test, taken := condition(c, c.Value(0)), otherwise
		choose := func() []*value {
			if isTrue(c, test) {
				taken = then
			}
			return run(c, taken)
		}
		if source := c.Value(0).Source(); source == convert.Constants || source == convert.Settings && c.CanCut() {
			c.ReturnValue(choose()...)
		} else {
			c.ReturnValue(either(c, func() []*value { return branch(c, test, then, otherwise) }, choose)...)
		}
	}
}

// branch makes one of weft's. A result keeps its padding if both sides give it the same lengths.
func branch(c *call, test *value, then, otherwise *convert.Graph) []*value {
	c.Traced()
	attempt := &nested{call: c}
	var dims [][]length.Int
	side := func(g *convert.Graph) func(...*array) []*array {
		return attempt.body(len(g.Outputs), func([]*value) (whole []*value) {
			for i, v := range run(c, g) {
				if i == len(dims) {
					dims = append(dims, v.Dims())
				} else if !slices.Equal(dims[i], v.Dims()) {
					length.Require(length.Exact, length.Variables(slices.Concat(dims[i], v.Dims())...))
				}
				whole = append(whole, convert.Of(c.Raw(v)))
			}
			return whole
		})
	}
	results := attempt.results(weft.Cond(c.Array(test), side(then), side(otherwise)))
	for i, v := range results {
		results[i] = c.Padded(c.Raw(v), dims[i])
	}
	return results
}
