package tree

import (
	"slices"

	"github.com/weft/weft"
)

// ValueAndGrad is [weft.ValueAndGrad] for a function of a tree. The returned function gives f's result,
// which must be a float with no axes, and a tree like its argument with the gradient for each leaf.
//
// Integers and bools have no gradient, and get zeros of their own type. A pointer that the tree holds
// twice gets the sum over both uses. Whatever f closes over, such as a batch of data, is constant.
func ValueAndGrad[P any](f func(P) *weft.Array) func(P) (*weft.Array, P) {
	return func(p P) (*weft.Array, P) {
		results, grads := differentiate("tree.ValueAndGrad", p, f != nil, func(p P) []*weft.Array { return []*weft.Array{f(p)} })
		return results[0], grads
	}
}

// ValueAndGradAux is [ValueAndGrad] for a function that also returns a tree of auxiliary results, such as its
// predictions or a batch norm's next statistics. Those are only passed on. An array that f
// stores in a variable instead cannot be used after f has returned.
func ValueAndGradAux[P, Aux any](f func(P) (*weft.Array, Aux)) func(P) (value *weft.Array, aux Aux, grads P) {
	return func(p P) (value *weft.Array, aux Aux, grads P) {
		results, grads := differentiate("tree.ValueAndGradAux", p, f != nil, func(p P) []*weft.Array {
			value, aux = f(p)
			return append([]*weft.Array{value}, Flatten(aux)...)
		})
		if hasFailed(results[0]) {
			return results[0], failed(results[0], aux), grads
		}
		aux, _, _ = rebuild(aux, results[1:])
		return results[0], aux, grads
	}
}

// differentiate returns f's results at p, and the first one's gradient. If anything fails, that is the only
// result. The name is for errors, and given says that the user's function, which f calls, is not nil.
func differentiate[P any](name string, p P, given bool, f func(P) []*weft.Array) (results []*weft.Array, grads P) {
	leaves, err := leavesOf(p)
	if !given {
		err = errNoFunction
	}
	if err != nil {
		failure := root.Fail(name, err)
		return []*weft.Array{failure}, failed(failure, p)
	}
	results, ofLeaves := gradients(leaves, func(leaves ...*weft.Array) []*weft.Array {
		traced, _, _ := rebuild(p, leaves)
		return f(traced)
	})
	if i := slices.IndexFunc(results, hasFailed); i >= 0 {
		return results[i : i+1], failed(results[i], p)
	}
	grads, _, _ = rebuild(p, ofLeaves)
	return results, grads
}

// gradients returns f's results and, unless one of them failed, the first one's gradient for each leaf.
func gradients(leaves []*weft.Array, f func(...*weft.Array) []*weft.Array) (results, grads []*weft.Array) {
	var floats []int
	for i, x := range leaves {
		if hasFailed(x) {
			return []*weft.Array{x}, nil
		} else if t := x.DType(); t.IsFloat() || t.IsComplex() {
			floats = append(floats, i)
		}
	}
	grads = make([]*weft.Array, len(leaves))
	if floats == nil {
		for _, y := range f(leaves...) {
			results = append(results, y.StopGradient()) // a handle of its own, and an error if it is nil
		}
	} else {
		var ofFloats []*weft.Array
		results, ofFloats = weft.ValueAndGrad(f, weft.GradConfig{Args: floats})(leaves...)
		for i, at := range floats {
			grads[at] = ofFloats[i]
		}
	}
	if slices.ContainsFunc(results, hasFailed) {
		return results, nil
	}
	for i, x := range leaves {
		if grads[i] == nil {
			grads[i] = x.Runtime().Zeros(x.DType(), x.Shape()...)
		}
	}
	return results, grads
}

// hasFailed reports whether x was made with an error. Unlike Err, it starts no deferred work.
func hasFailed(x *weft.Array) bool { return x.Shape() == nil }
