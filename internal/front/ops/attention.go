package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// AttentionAttrs is the attributes of Attention.
type AttentionAttrs struct {
	Given  Given // the mask, and the length of the keys
	Causal bool
	Scale  float64 // 0 stands for 1/√features
}

// Attention is softmax(q @ kᵀ × scale + mask) @ v. Its operands are q, k and v, and then the mask
// and the length of the keys if it has them. nn.ScaledDotProductAttention documents it.
var Attention = defineWith("attention", weakOwn, func(b builder, in []node, attrs AttentionAttrs) node {
	in = attrs.Given.operands(in)
	t, mask, length := commonType(in[:3]...), in[3], in[4]
	if !t.IsFloat() {
		refuse(fault.DType, "queries, keys and values must be floats, not %v", t)
	}
	a := b.newAttention(in[0].Shape, in[1].Shape, in[2].Shape)
	q, k, v := a.grouped(b.Cast(in[0], computeType(t))), a.shared(b.Cast(in[1], computeType(t))), a.shared(b.Cast(in[2], computeType(t)))

	var filled node
	if length != nil {
		filled = a.filled(length)
		v = a.zeroedFrom(v, filled)
	}
	scale := attrs.Scale
	if scale == 0 {
		scale = 1 / math.Sqrt(float64(max(q.Shape[len(q.Shape)-1], 1)))
	}
	scoresOf := func(k node) node {
		return a.product(b.times(q, scale), k, []int{queryLabel, featureLabel}, []int{keyLabel, featureLabel}, keyLabel)
	}
	scores := scoresOf(k)
	if filled != nil { // the mask hides the scores of unfilled keys, but the queries' gradient multiplies those keys by 0
		scores = b.derivedAs(scores, scoresOf(a.zeroedFrom(k, filled)))
	}
	if mask != nil {
		scores = a.masked(scores, mask)
	}
	if visible := a.visible(attrs.Causal, filled); visible != nil {
		scores = b.elementwise(kernel.Select, visible, scores, b.constLike(scores, math.Inf(-1)))
	}
	return b.Cast(b.Reshape(a.average(scores, v), a.withHeads(a.queries, v.Shape[len(v.Shape)-1])), t)
})

// attention holds the lengths of one call. Each head of keys and values serves a group of the
// queries' heads, so the scores have the axes (batch..., heads, group, queries, keys).
type attention struct {
	builder
	batch                       layout.Shape
	hasHeads                    bool // it is false if the operands are matrices
	heads, group, queries, keys int
}

func (b builder) newAttention(q, k, v layout.Shape) attention {
	rank := len(q)
	if rank < 2 || len(k) != rank || len(v) != rank {
		refuse(fault.Shape, "queries %v, keys %v and values %v must each have the axes (..., heads, positions, features), and equally many", q, k, v)
	}
	if q[rank-1] != k[rank-1] {
		refuse(fault.Shape, "queries %v have %d features, but keys %v have %d", q, q[rank-1], k, k[rank-1])
	}
	if k[rank-2] != v[rank-2] {
		refuse(fault.Shape, "keys %v have %d positions, but values %v have %d", k, k[rank-2], v, v[rank-2])
	}
	a := attention{builder: b, hasHeads: rank > 2, heads: 1, group: 1, queries: q[rank-2], keys: k[rank-2]}
	if !a.hasHeads {
		return a
	}
	if a.heads = k[rank-3]; v[rank-3] != a.heads {
		refuse(fault.Shape, "keys %v have %d heads, but values %v have %d", k, a.heads, v, v[rank-3])
	}
	if a.group = q[rank-3] / max(a.heads, 1); a.group*a.heads != q[rank-3] {
		refuse(fault.Shape, "the %d heads of queries %v are not a multiple of the %d heads of keys %v", q[rank-3], q, a.heads, k)
	}
	var err error
	if a.batch, err = layout.Broadcast(q[:rank-3], k[:rank-3], v[:rank-3]); err != nil {
		refuse(fault.Shape, "the batch axes of queries %v, keys %v and values %v do not broadcast", q, k, v)
	}
	return a
}

// withBatch returns the batch's shape, followed by some lengths.
func (a attention) withBatch(lengths ...int) layout.Shape {
	return slices.Concat(a.batch, layout.Shape(lengths))
}

// withHeads returns the shape that users see of an array with a matrix for each of the queries' heads.
func (a attention) withHeads(rows, columns int) layout.Shape {
	if !a.hasHeads {
		return layout.Shape{rows, columns}
	}
	return a.withBatch(a.heads*a.group, rows, columns)
}

// grouped gives such an array the axes (batch..., heads, group, rows, columns).
func (a attention) grouped(x node) node {
	rows, columns := x.Shape[len(x.Shape)-2], x.Shape[len(x.Shape)-1]
	return a.Reshape(a.Broadcast(x, a.withHeads(rows, columns)), a.withBatch(a.heads, a.group, rows, columns))
}

// shared gives keys or values the axes (batch..., heads, keys, features).
func (a attention) shared(x node) node {
	return a.Broadcast(x, a.withBatch(a.heads, a.keys, x.Shape[len(x.Shape)-1]))
}

// filled checks how many keys are filled, and returns that with the batch's shape.
func (a attention) filled(length node) node {
	if !length.Type.IsInteger() {
		refuse(fault.DType, "the length must be an integer, not %v", length.Type)
	}
	if _, err := layout.BroadcastTo(length.Shape, a.batch); err != nil {
		refuse(fault.Shape, "the length has shape %v, which does not broadcast to the batch's %v", length.Shape, a.batch)
	}
	n := a.Cast(length, dtype.Int64)
	fits := a.fold(kernel.And, a.and(a.atLeast(n, 0), a.atMost(n, float64(a.keys))), layout.Span(0, len(n.Shape)))
	n = a.provided(fits, n, fault.LengthOutsideKeys, a.Const(dtype.Int(int64(a.keys))))
	return a.Broadcast(a.Cast(n, a.positionType()), a.batch)
}

func (a attention) positionType() dtype.DType { return indexType(a.keys + a.queries) }

// positions returns a column of 0, 1, … n-1.
func (a attention) positions(n int) node { return a.expandDims(a.Iota(a.positionType(), n), []int{1}) }

// zeroedFrom replaces the unfilled keys or values with zeros, as a weight of 0 would not hide a NaN.
func (a attention) zeroedFrom(x, filled node) node {
	isFilled := a.elementwise(kernel.Lt, a.positions(a.keys), a.expandDims(filled, layout.Span(len(a.batch), 3)))
	return a.elementwise(kernel.Select, isFilled, x, a.constLike(x, 0))
}

// visible returns which keys each query sees, going by their positions. It returns nil if they see all.
func (a attention) visible(causal bool, filled node) node {
	key := a.Iota(a.positionType(), a.keys)
	if filled == nil {
		if !causal {
			return nil
		}
		return a.elementwise(kernel.Le, key, a.positions(a.queries))
	}
	end := a.expandDims(filled, layout.Span(len(a.batch), 4))
	if causal { // the last query sees up to the end, and each one before it sees one key less
		end = a.elementwise(kernel.Add, a.withConst(kernel.Sub, end, float64(a.queries-1)), a.positions(a.queries))
	}
	return a.elementwise(kernel.Lt, key, end)
}

// masked applies a user's mask to the scores.
func (a attention) masked(scores, mask node) node {
	shape := a.withHeads(a.queries, a.keys)
	if _, err := layout.BroadcastTo(mask.Shape, shape); err != nil {
		refuse(fault.Shape, "the mask has shape %v, which does not broadcast to the scores' %v", mask.Shape, shape)
	}
	mask = a.grouped(a.Broadcast(mask, shape))
	if mask.Type == dtype.Bool {
		return a.where(mask, scores, a.constLike(scores, math.Inf(-1)))
	}
	if !mask.Type.IsFloat() {
		refuse(fault.DType, "the mask must hold bools, or floats to add to the scores, not %v", mask.Type)
	}
	return a.add(scores, a.Cast(mask, scores.Type))
}

// average weighs the values by the softmax of the scores. A query that sees no key gets zeros.
func (a attention) average(scores, v node) node {
	if a.keys == 0 {
		return a.product(scores, v, []int{queryLabel, keyLabel}, []int{keyLabel, featureLabel}, featureLabel)
	}
	keys := []int{len(scores.Shape) - 1}
	peak := a.Stop(a.fold(kernel.Max, scores, keys))
	peak = a.where(a.equals(peak, math.Inf(-1)), a.constLike(peak, 0), peak)
	e := a.Map(kernel.Exp, a.sub(scores, a.restore(peak, keys, scores.Shape)))
	total := a.fold(kernel.Add, e, keys)
	total = a.where(a.equals(total, 0), a.constLike(total, 1), total)
	sums := a.product(e, v, []int{queryLabel, keyLabel}, []int{keyLabel, featureLabel}, featureLabel)
	return a.div(sums, a.restore(total, keys, sums.Shape))
}

// The labels of the axes after the heads, for [builder.contract]. Those up to the heads count from 0.
const (
	groupLabel = -1 - iota
	queryLabel
	keyLabel
	featureLabel
)

// product multiplies each matrix of a grouped array by its head's matrix in a shared one. The
// result has a row for each query.
func (a attention) product(grouped, shared node, ofGrouped, ofShared []int, columns int) node {
	heads := layout.Span(0, len(a.batch)+1)
	labels := [][]int{slices.Concat(heads, []int{groupLabel}, ofGrouped), slices.Concat(heads, ofShared)}
	return a.contract([]node{grouped, shared}, labels, slices.Concat(heads, []int{groupLabel, queryLabel, columns}))
}
