package operators

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

// This file has what all ops of softmax attention share. Each turns its own inputs and masks into an [attention].

// attention is one call, after any projections. The queries and the keys may both be padded.
type attention struct {
	*call
	// These have the axes (batch, heads, positions, features). Adjacent heads of queries may share one of keys and values.
	q, k, v *value
	scale   float64 // 0 stands for 1/√features
	softcap float64 // if it is positive, a score becomes softcap × tanh(score / softcap)

	// These may be nil. The first two broadcast to the scores.
	bias    *array
	visible *array
	filled  *array // how many keys each member of the batch has
	sink    *array // a score for each head that joins the softmax, but has no value
}

func newAttention(c *call, q, k, v *value, scale float64) *attention {
	floats.check(c, q, k)
	floats.check(c, v)
	needDims(c, "the keys, split into heads,", k, q.Dim(0), k.Dim(1), k.Dim(2), q.Dim(3))
	needDims(c, "the values, split into heads,", v, q.Dim(0), k.Dim(1), k.Dim(2), v.Dim(3))
	length.Require(length.Exact, length.Variables(q.Dim(0), k.Dim(0), v.Dim(0), v.Dim(1), q.Dim(3), k.Dim(3), v.Dim(3)))
	if all, shared := q.Dim(1).Exact(), k.Dim(1).Exact(); shared == 0 || all%shared != 0 {
		c.Failf(weft.ErrShape, "the %d heads of queries are not a multiple of the %d heads of keys", all, shared)
	}
	c.Costly(q.Dim(2))
	return &attention{call: c, q: q, k: k, v: v, scale: scale}
}

// splitHeads turns (batch, positions, heads × features) into (batch, heads, positions, features).
func splitHeads(c *call, v *value, heads int) *value {
	needRank(c, "an input whose heads are joined", v, 3)
	width := int(v.Dim(2).Exact())
	if heads < 1 || width%heads != 0 {
		c.Failf(weft.ErrShape, "shape %v does not split into %d heads", c.Shape(v.Dims()), heads)
	}
	return transposed(c, c.Reshaped(v, []length.Int{v.Dim(0), v.Dim(1), length.Of(heads), length.Of(width / heads)}), []int{0, 2, 1, 3})
}

// joinHeads undoes splitHeads.
func joinHeads(c *call, v *value) *value {
	return c.Reshaped(transposed(c, v, []int{0, 2, 1, 3}), []length.Int{v.Dim(0), v.Dim(2), v.Dim(1).Times(v.Dim(3))})
}

// appendToCache returns the past keys or values, which may be nil, followed by the new ones.
func appendToCache(c *call, past, fresh *value) *value {
	if past == nil {
		return fresh
	}
	return concat(c, []*value{past, fresh}, 2)
}

// scoreDims returns (batch, heads, queries, keys).
func (a *attention) scoreDims() []length.Int { return append(a.q.Dims()[:3], a.k.Dim(2)) }

// keyPositions returns a row with the position of each key, including any padding.
func (a *attention) keyPositions() *array {
	return a.Runtime().Arange(weft.Int32, a.Capacity(a.k.Dim(2)))
}

// queryPositions returns a column with the position of each query among the keys, given that of the first.
func (a *attention) queryPositions(first *array) *array {
	return a.Runtime().Arange(weft.Int32, a.Capacity(a.q.Dim(2))).ExpandDims(1).Add(as(first, weft.Int32))
}

// restrict hides the keys for which a mask is false.
func (a *attention) restrict(visible *array) {
	if a.visible != nil {
		visible = a.visible.And(visible)
	}
	a.visible = visible
}

// maskCausally hides the keys that come after each query, given how many come before the first.
func (a *attention) maskCausally(past *array) {
	a.restrict(a.keyPositions().LessEqual(a.queryPositions(past)))
}

// addBias adds to the scores.
func (a *attention) addBias(bias *array) {
	if bias = widened(bias); a.bias != nil {
		bias = a.bias.Add(bias)
	}
	a.bias = bias
}

// mask applies a tensor that broadcasts to the scores. Bools say which keys are seen, and numbers are added.
func (a *attention) mask(v *value) {
	if v == nil {
		return
	} else if x := broadcastInto(a.call, "the mask", v, a.scoreDims()); v.Type == weft.Bool {
		a.restrict(x)
	} else {
		a.addBias(as(x, a.q.Type))
	}
}

// operands returns the keys and the values with equal padding, and how many of them count. That is nil if all do.
func (a *attention) operands() (k, v, filled *array) {
	keys := a.k.Dim(2)
	if filled = a.filled; filled == nil && (keys.IsVariable() || a.v.Dim(2).IsVariable()) {
		filled = a.Length(keys, weft.Int64)
	}
	return a.Raw(a.k), a.Fit(a.v, []length.Int{keys, a.v.Dim(3)}), filled
}

// result returns the weighted values, with the axes of the queries.
func (a *attention) result() *value {
	if a.softcap > 0 || a.sink != nil {
		y, _, _ := a.unfused()
		return y
	}
	k, v, filled := a.operands()
	mask := a.bias
	if mask == nil {
		mask = a.visible
	} else if a.visible != nil {
		mask = weft.Where(a.visible, mask, math.Inf(-1))
	}
	return a.output(nn.ScaledDotProductAttention(a.Raw(a.q), k, v, nn.AttentionConfig{Mask: mask, Length: filled, Scale: a.scale}))
}

// output gives the weighted values the type and the lengths of the queries.
func (a *attention) output(y *array) *value {
	return a.Padded(as(y, a.q.Type), append(a.q.Dims()[:3], a.v.Dim(3)))
}

// unfused computes the result step by step, for the options that package nn lacks. It also returns the scores
// before any cap or mask, and the weights that they end as.
func (a *attention) unfused() (_ *value, uncapped, weights *array) {
	q, scale := widened(a.Raw(a.q)), a.scale
	k, v, filled := a.operands()
	if filled != nil {
		isFilled := a.keyPositions().Less(filled.Reshape(-1, 1, 1, 1))
		a.restrict(isFilled)
		v = weft.Where(isFilled.MatrixTranspose(), v, 0) // a weight of 0 would not hide a NaN
	}
	if scale == 0 {
		scale = 1 / math.Sqrt(float64(max(q.Dim(3), 1)))
	}
	// The heads that share keys become more rows of one product.
	product := func(x, shared *array) *array {
		rows := x.Reshape(x.Dim(0), shared.Dim(1), x.Dim(1)/shared.Dim(1)*x.Dim(2), x.Dim(3))
		return rows.MatMul(as(shared, x.DType())).Reshape(x.Dim(0), x.Dim(1), x.Dim(2), shared.Dim(3))
	}
	scores := product(q.Mul(scale), k.MatrixTranspose())
	if uncapped = scores; a.softcap > 0 {
		scores = scores.Div(a.softcap).Tanh().Mul(a.softcap)
	}
	if a.bias != nil {
		scores = scores.Add(a.bias)
	}
	if a.visible != nil {
		scores = weft.Where(a.visible, scores, math.Inf(-1))
	}
	weights = a.weights(scores)
	return a.output(product(weights, v)), uncapped, weights
}

// weights is the softmax of the scores. A query that sees no key gets zeros, as in package nn.
func (a *attention) weights(scores *array) *array {
	keys := scores.Dim(3)
	if keys == 0 {
		return scores
	} else if a.sink != nil {
		sink := as(a.sink, scores.DType()).Reshape(-1, 1, 1).BroadcastTo(slices.Replace(scores.Shape(), 3, 4, 1)...)
		return weft.Concat(3, scores, sink).Softmax(3).Slice(weft.Ellipsis(), weft.Until(keys))
	}
	seesNothing := scores.Max(3, weft.KeepDims).Equal(math.Inf(-1))
	return weft.Where(seesNothing, 0, weft.Where(seesNothing, 0, scores).Softmax(3))
}

// extendedMask lengthens a mask that is too short for the keys, so that it hides the rest. A length of 1 broadcasts.
func extendedMask(c *call, mask *value, keys length.Int) *value {
	if mask == nil || mask.Rank() == 0 || mask.Dim(-1) == one || c.AtMost(keys, mask.Dim(-1)) {
		return mask
	}
	var hidden weft.Operand = false
	x, last := c.Raw(mask), mask.Rank()-1
	if mask.Type != weft.Bool {
		hidden = math.Inf(-1)
	}
	x = convert.Resize(x, last, int(c.Capacity(keys)))
	x = weft.Where(c.Runtime().Arange(weft.Int64, x.Dim(last)).Less(c.Length(mask.Dim(last), weft.Int64)), x, hidden)
	return c.Padded(x, append(mask.Dims()[:last], keys))
}
