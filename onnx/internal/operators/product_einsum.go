package operators

import (
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

func bindEinsum(n *node) convert.Func {
	n.Require("equation")
	equation := strings.ReplaceAll(n.String("equation", ""), " ", "")
	return func(c *call) {
		values := c.Values(0)
		t := numbers.check(c, values...)
		if slices.ContainsFunc(values, (*value).IsPadded) {
			if arrays, dims, ok := paddedTerms(c, equation, values); ok {
				c.ReturnValue(c.Padded(as(weft.Einsum(equation, arrays...), t), dims))
				return
			}
		}
		c.Return(as(weft.Einsum(equation, arraysOf(c, values)...), t))
	}
}

// paddedTerms returns the operands of an Einsum, with zeros in the padding of each axis that is summed, and the
// lengths of the result. It reports false unless the equation names the result's axes, and has a letter for each axis.
func paddedTerms(c *call, equation string, values []*value) (arrays []*array, dims []length.Int, ok bool) {
	inputs, output, ok := strings.Cut(equation, "->")
	terms := strings.Split(inputs, ",")
	if !ok || strings.Contains(equation, ".") || !slices.EqualFunc(terms, values, func(term string, v *value) bool { return len(term) == v.Rank() }) {
		return nil, nil, false
	}
	lengths := make(map[byte][]length.Int) // each is a list of one, to broadcast
	for i, term := range terms {
		for axis, letter := range []byte(term) {
			lengths[letter] = c.BroadcastDims(lengths[letter], []length.Int{values[i].Dim(axis)})
		}
	}
	dimsOf := func(term string) (dims []length.Int) {
		for _, letter := range []byte(term) {
			dims = append(dims, lengths[letter]...)
		}
		return dims
	}
	for i, v := range values {
		if isWeights(v) {
			c.Costly(dimsOf(output)...)
		}
		for axis, letter := range []byte(terms[i]) {
			if strings.IndexByte(output, letter) < 0 {
				v = c.Padded(c.Masked(v, 0, axis), v.Dims())
			}
		}
		arrays = append(arrays, c.Fit(v, dimsOf(terms[i])))
	}
	return arrays, dimsOf(output), true
}
