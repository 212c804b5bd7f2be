package tree

import "github.com/weft/weft"

// ValueAndGrad is [weft.ValueAndGrad] for a function of a tree. The returned function gives f's result,
// which must be a float with no axes, and a tree like its argument with the gradient for each leaf.
//
// Integers and bools have no gradient, and get zeros of their own type. A pointer that the tree holds
// twice gets the sum over both uses. Whatever f closes over, such as a batch of data, is constant.
func ValueAndGrad[P any](f func(P) *weft.Array) func(P) (*weft.Array, P) {
	return func(p P) (*weft.Array, P) {
		leaves, err := leavesOf(p)
		if f == nil {
			err = errNoFunction
		}
		if err != nil {
			failure := root.Fail("tree.ValueAndGrad", err)
			return failure, failed(failure, p)
		}
		value, grads := gradients(leaves, func(leaves ...*weft.Array) []*weft.Array {
			traced, _, _ := rebuild(p, leaves)
			return []*weft.Array{f(traced)}
		})
		if hasFailed(value) {
			return value, failed(value, p)
		}
		result, _, _ := rebuild(p, grads)
		return value, result
	}
}

// gradients returns f's result and, unless that failed, a gradient for each leaf.
func gradients(leaves []*weft.Array, f func(...*weft.Array) []*weft.Array) (value *weft.Array, grads []*weft.Array) {
	var floats []int
	for i, x := range leaves {
		if hasFailed(x) {
			return x, nil
		} else if x.DType().IsFloat() {
			floats = append(floats, i)
		}
	}
	grads = make([]*weft.Array, len(leaves))
	if floats == nil {
		value = f(leaves...)[0].StopGradient() // a handle of its own, and an error if it is nil
	} else {
		values, ofFloats := weft.ValueAndGrad(f, weft.GradConfig{Args: floats})(leaves...)
		for i, at := range floats {
			grads[at] = ofFloats[i]
		}
		value = values[0]
	}
	for i, x := range leaves {
		if grads[i] == nil && !hasFailed(value) {
			grads[i] = x.Runtime().Zeros(x.DType(), x.Shape()...)
		}
	}
	return value, grads
}

// hasFailed reports whether x was made with an error. Unlike Err, it starts no deferred work.
func hasFailed(x *weft.Array) bool { return x.Shape() == nil }
