package nn

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
)

// Linear returns x @ weightᵀ + bias. The input is (..., inputs) and the weight (outputs, inputs). The bias
// is (outputs), or nil. Types promote as in [weft.Array.MatMul], and halves are rounded once, after the bias.
func Linear(x, weight, bias *weft.Array) *weft.Array {
	return apply(ops.Linear.With(given(bias)), append([]*weft.Array{x}, with(weight, bias)...)...)
}

// EmbeddingConfig holds the options of [Embedding].
type EmbeddingConfig struct {
	// PaddingIndex is a row that gets no gradient, as a Go integer. A negative one counts from the end.
	PaddingIndex weft.Operand
}

// Embedding returns the row of a weight (rows, features) for each of the indices, along a new last axis.
// An index that is negative or past the last row is [weft.ErrIndex].
func Embedding(indices, weight *weft.Array, c EmbeddingConfig) *weft.Array {
	return apply(ops.Embedding.With(ops.OptionOf(c.PaddingIndex)), indices, weight)
}

// Dropout sets each element to 0 with probability p, and divides the others by 1 - p. For inference, give a p of 0.
//
// The key decides which elements are dropped: they are those where random.Bernoulli, with 1 - p as
// a float32, is false. A nil key stands for the next of x's runtime, so each call drops others, compiled or not.
func Dropout(x, key *weft.Array, p float64) *weft.Array {
	if key == nil && p != 0 {
		key = x.Runtime().NextKey()
		defer key.Free()
	}
	return apply(ops.Dropout.With(p), with(x, key)...)
}

// RotaryConfig holds the options of [Rotary].
type RotaryConfig struct {
	// Interleaved pairs features 2i and 2i+1, as GPT-J does. Otherwise feature i of
	// the first half is paired with feature i of the second, as in GPT-NeoX.
	Interleaved bool
	// Features is how many of the first features are turned. The rest pass through. The default is all.
	Features int
	// Base gives pair i of n the frequency Base^(-i/n). The default is 10,000.
	Base float64
	// Frequencies has each pair's angle for one position. It replaces Base, for a model that scales them.
	Frequencies *weft.Array
}

// Rotary applies a rotary position embedding to queries or keys with the axes (..., positions, features). Each
// pair of features (u, v) becomes (u cos a - v sin a, v cos a + u sin a), where a is the position times the pair's frequency.
//
// The positions are an array, so they can change without a new trace:
//
//	nil                    0, 1, 2, …
//	no axes                that position for the first row, and the next ones for the others
//	(positions)            one for each row
//	(batch, 1, positions)  or any other shape that broadcasts to x's leading axes, and has as many
//
// The angles are computed in float32, unless x is float64.
func Rotary(x, positions *weft.Array, c RotaryConfig) *weft.Array {
	attrs := ops.RotaryAttrs{Given: given(positions, c.Frequencies), Base: c.Base, Interleaved: c.Interleaved, Features: c.Features}
	return apply(ops.Rotary.With(attrs), with(x, positions, c.Frequencies)...)
}
