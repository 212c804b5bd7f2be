// Package nn has the layers and losses of neural networks, as functions of arrays. They follow the
// names, layouts and defaults of PyTorch's torch.nn.functional. A function that has options takes a
// config struct, whose zero value gives PyTorch's defaults.
//
// The functions hold no state. They work eagerly, and under [weft.JIT], [weft.Grad] and
// [weft.VMap], where they fuse with the code around them. As with any op, a failure is
// carried by the result: see [weft.Array.Err].
package nn

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/bridge"
	"github.com/weft/weft/internal/front/ops"
)

// Each function is written once, in package ops, and only named here. This package may import
// the root, random, tree and anything below them.

var root = bridge.Get[weft.Runtime, weft.Array, weft.Reduction, weft.Group, weft.Axis]()

var apply = root.ApplyToArrays

// present returns the optional arrays that were given. An op's attributes tell it which those are.
func present(optional ...*weft.Array) []*weft.Array {
	var given []*weft.Array
	for _, x := range optional {
		if x != nil {
			given = append(given, x)
		}
	}
	return given
}

// given is the attribute that goes with present.
func given(optional ...*weft.Array) ops.Given {
	has := make(ops.Given, len(optional))
	for i, x := range optional {
		has[i] = x != nil
	}
	return has
}

// with returns x, and then the optional arrays that were given.
func with(x *weft.Array, optional ...*weft.Array) []*weft.Array {
	return append([]*weft.Array{x}, present(optional...)...)
}
