package nn

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
)

// AttentionConfig holds the options of [ScaledDotProductAttention]. They can all be combined.
type AttentionConfig struct {
	// Causal hides the keys that come after each query. The first query sees the first key alone,
	// as in PyTorch. With a Length, the queries are the last filled positions instead.
	Causal bool
	// Mask broadcasts to (..., heads, queries, keys). Bools are true where a query sees
	// a key, and floats are added to the scores.
	Mask *weft.Array
	// Length is how many keys and values are filled, as in a cache. It holds an integer for the
	// whole batch or for each member, and a new value needs no new trace. What lies beyond it
	// has no effect, even a NaN. A length below 0 or beyond the keys is [weft.ErrIndex].
	Length *weft.Array
	// Scale multiplies the scores. The default is 1/√features.
	Scale float64
}

// ScaledDotProductAttention returns softmax(q @ kᵀ × scale + mask) @ v.
//
// Each array has the axes (..., heads, positions, features), or is a matrix for one head. The
// axes before the heads broadcast. Keys and values may have fewer heads than the queries, and
// each of those then serves a group of adjacent ones. A query that sees no key gives zeros.
// Halves are computed in float32.
func ScaledDotProductAttention(q, k, v *weft.Array, c AttentionConfig) *weft.Array {
	op := ops.Attention.With(ops.AttentionAttrs{Given: given(c.Mask, c.Length), Causal: c.Causal, Scale: c.Scale})
	return apply(op, slices.Concat([]*weft.Array{q, k, v}, present(c.Mask, c.Length))...)
}
