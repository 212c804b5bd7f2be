package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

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
