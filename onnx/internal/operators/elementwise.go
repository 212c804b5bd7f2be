package operators

import (
	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

// This file has what all elementwise ops share: broadcasting, and folding on the host.

// hostRule computes one element of a result from known ones. It reports false if the device must do that.
type hostRule func(c *call, in ...length.Int) (length.Int, bool)

// onHost gives the call the result of a rule, if all the values are known. It reports whether it did.
func onHost(c *call, t weft.DType, rule hostRule, values ...*value) bool {
	if rule == nil || !convert.IsKnowable(t) {
		return false
	}
	lists, dims := make([][]length.Int, len(values)), make([][]length.Int, len(values))
	for i, v := range values {
		var ok bool
		if lists[i], ok = v.Known(); !ok {
			return false
		}
		dims[i] = v.Dims()
	}
	shape := c.BroadcastDims(dims...)
	result, in := make([]length.Int, length.Product(shape).Exact()), make([]length.Int, len(values))
	for i := range result {
		for j, list := range lists {
			in[j] = list[i%len(list)]
		}
		var ok bool
		if result[i], ok = rule(c, in...); !ok {
			return false
		}
	}
	c.ReturnValue(convert.Known(t, len(shape), result...))
	return true
}

// truth returns a bool as a known element.
func truth(b bool) length.Int {
	if b {
		return one
	}
	return zero
}

// mapped is the op that applies f to one tensor, and keeps its type.
func mapped(k kinds, f func(*array) *array) convert.Func {
	return func(c *call) {
		x := c.Value(0)
		t := k.check(c, x)
		c.ReturnRows(x, as(f(c.Raw(x)), t))
	}
}

// unary is the row of such an op, if it has no attributes.
func unary(name string, since int, k kinds, f func(*array) *array) op {
	return op{Name: name, Since: since, Bind: plain(mapped(k, f))}
}

// combined is the op that merges tensors of one type from left to right. The result has the type t, or else theirs.
func combined(k kinds, t weft.DType, f func(a *array, b weft.Operand) *array, rule hostRule) convert.Func {
	return func(c *call) {
		values := c.Values(0)
		result := k.check(c, values...)
		if t != 0 {
			result = t
		}
		if len(values) == 2 && onHost(c, result, rule, values...) {
			return
		}
		arrays, dims := c.Broadcast(values...)
		c.ReturnValue(c.Padded(mergeTerms(arrays, f), dims))
	}
}

// pairwise is the row of such an op, if it has two inputs and no attributes.
func pairwise(name string, since int, k kinds, t weft.DType, f func(*array, weft.Operand) *array, rule hostRule) op {
	return op{Name: name, Since: since, Inputs: exactly(2), Bind: plain(combined(k, t, f, rule))}
}
