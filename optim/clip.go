package optim

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/tree"
)

// ClipGradNorm scales all the gradients in a tree alike, so that the 2-norm of all their elements together is at most
// the limit. It also returns the norm that they had, which is float32 unless one of them is float64.
//
// As in PyTorch, the scale is limit / (norm + 1e-6) where that is below 1. The norm does not overflow unless
// its value does. If it is not finite, some gradients become NaN, so test the norm to skip such a step.
func ClipGradNorm[P any](grads P, limit float64) (clipped P, norm *weft.Array) {
	leaves := tree.Flatten(grads)
	out := root.ApplySeveral(ops.ClipByNorm.With(limit), len(leaves)+1, leaves)
	return tree.Unflatten(grads, out[:len(leaves)]), out[len(leaves)]
}

// ClipGradValue limits each element of the gradients in a tree to the range from -limit to limit.
func ClipGradValue[P any](grads P, limit float64) P {
	leaves := tree.Flatten(grads)
	return tree.Unflatten(grads, root.ApplySeveral(ops.ClipByValue.With(limit), len(leaves), leaves))
}
