package operators

import (
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

// groupQuery has the attributes of a GroupQueryAttention. That is causal, and each member of its batch
// fills its own share of the cache. The cache may be a buffer of a fixed size, or may grow with each call.
type groupQuery struct {
	heads, sharedHeads   int
	window               int // how many keys a query sees, with its own; -1 for all
	scale, softcap       float64
	rotates, interleaved bool
	smooth               bool // the softmax has one more score, of 0
}

// Its inputs, after the queries, keys and values.
const (
	groupPastKeys = 3 + iota
	groupPastValues
	groupLast  // the position of each member's last key
	groupTotal // the most keys that any member has
	groupCosines
	groupSines
	groupPositions
	groupBias
	groupSink
)

func bindGroupQueryAttention(n *node) convert.Func {
	g := groupQuery{
		heads: readExtent(n, "num_heads", 0), sharedHeads: readExtent(n, "kv_num_heads", 0), window: n.Int("local_window_size", -1),
		scale: n.Float("scale", 0), softcap: n.Float("softcap", 0), smooth: n.Int("smooth_softmax", 0) == 1,
		rotates: n.Bool("do_rotary", false), interleaved: n.Bool("rotary_interleaved", false),
	}
	lacks := func(i int) bool { return n.Input(i) == nil }
	n.Choice("k_quant_type", "NONE")
	n.Choice("v_quant_type", "NONE")
	switch {
	case n.Int("kv_cache_bit_width", 0) != 0 || n.Inputs() > groupSink+1:
		n.Lackf("a quantised cache")
	case n.Int("qk_output", 0) != 0 || n.Output(3) != nil:
		n.Lackf("the output qk")
	case lacks(groupLast) || lacks(groupTotal) || g.rotates && (lacks(groupCosines) || lacks(groupSines)):
		n.Failf("it needs seqlens_k and total_sequence_length, and for do_rotary the tables of cosines and sines")
	case g.window == 0 || g.window < -1:
		n.Failf("local_window_size is %d", g.window)
	}
	needBothOrNeither(n, 1, 2, "key and value")
	needBothOrNeither(n, groupPastKeys, groupPastValues, "past_key and past_value")
	return g.apply
}

// operands returns the new queries, keys and values, split into heads.
func (g groupQuery) operands(c *call) (q, k, v *value) {
	if c.Has(1) {
		return splitHeads(c, c.Value(0), g.heads), splitHeads(c, c.Value(1), g.sharedHeads), splitHeads(c, c.Value(2), g.sharedHeads)
	}
	parts := split(c, splitHeads(c, c.Value(0), g.heads+2*g.sharedHeads), 1, length.List([]int{g.heads, g.sharedHeads, g.sharedHeads}))
	return parts[0], parts[1], parts[2]
}

func (g groupQuery) apply(c *call) {
	q, k, v := g.operands(c)
	floats.check(c, q, k, v, c.Value(groupPastKeys), c.Value(groupPastValues), c.Value(groupBias), c.Value(groupSink))
	c.Single(groupTotal) // for its check
	batch, fresh, total := int(q.Dim(0).Exact()), q.Dim(2), c.Lengths(groupTotal)[0]
	needDims(c, "the keys, split into heads,", k, q.Dim(0), k.Dim(1), fresh, q.Dim(3))
	needDims(c, "the values, split into heads,", v, k.Dims()...)
	room, isPrompt := total, c.Equal(fresh, total)
	if needRank(c, "past_key", c.Value(groupPastKeys), 4); c.Has(groupPastKeys) {
		room = c.Max(c.Value(groupPastKeys).Dim(2), total)
	} else if !isPrompt {
		c.Failf(weft.ErrShape, "without a past, total_sequence_length must be that of the queries")
	}
	if !c.AtMost(fresh, total) {
		c.Failf(weft.ErrShape, "total_sequence_length is less than that of the queries")
	}
	integers.check(c, c.Value(groupLast))
	// The cache has room for some positions, of which each member has filled some.
	filled := checkedCounts(c, c.Array(c.Reshaped(c.Value(groupLast), []length.Int{q.Dim(0)})).Add(1), total)

	// A prompt starts at 0, though its end may be padding. Later tokens end where their member does.
	starts := c.Runtime().Zeros(weft.Int64, batch, 1)
	if !isPrompt {
		starts = checkedCounts(c, filled.Sub(c.Length(fresh, weft.Int64)), c.Value(groupPastKeys).Dim(2)).ExpandDims(1)
	}
	if g.rotates {
		q, k = g.rotated(c, q, k, starts)
	}
	starts = starts.ExpandDims(2, 3)
	k, v = updatedCache(c, c.Value(groupPastKeys), k, starts, room), updatedCache(c, c.Value(groupPastValues), v, starts, room)

	a := newAttention(c, q, k, v, g.scale)
	a.filled, a.softcap = filled, g.softcap
	if a.maskCausally(starts); g.window > 0 {
		a.restrict(a.queryPositions(starts).Sub(a.keyPositions()).Less(min(g.window, math.MaxInt32)))
	}
	a.mask(extendedMask(c, c.Value(groupBias), room))
	if needDims(c, "head_sink", c.Value(groupSink), q.Dim(1)); c.Has(groupSink) {
		a.sink = c.In(groupSink)
	} else if g.smooth {
		a.sink = c.Runtime().Zeros(q.Type, g.heads)
	}
	c.ReturnValue(joinHeads(c, a.result()), k, v)
}

// rotated applies the rotary embedding, given a column with the position of each member's first query.
func (g groupQuery) rotated(c *call, q, k *value, starts *array) (_, _ *value) {
	positions := c.Value(groupPositions)
	if positions == nil {
		positions = c.Padded(c.Raw(positionRow(c, q.Dim(2))).Add(starts), []length.Int{q.Dim(0), q.Dim(2)})
	}
	cos, sin := anglesAt(c, c.Value(groupCosines), c.Value(groupSines), positions)
	r := rotary{width: 2 * int(cos.Dim(-1).Exact()), interleaved: g.interleaved}
	return r.apply(c, q, cos, sin), r.apply(c, k, cos, sin)
}

// updatedCache returns a cache with room for some positions. Each member has its past up to its start, then its new rows, and then zeros.
func updatedCache(c *call, past, fresh *value, starts *array, room length.Int) *value {
	dims := fresh.Dims()
	dims[2] = room
	capacity, rows := c.Capacities(dims)[2], c.Raw(fresh)
	offsets := c.Runtime().Arange(weft.Int64, capacity).ExpandDims(1).Sub(starts)
	x := c.Runtime().Zeros(fresh.Type, c.Capacities(dims)...)
	if rows.Dim(2) > 0 {
		x = weft.Where(offsets.Less(c.Length(fresh.Dim(2), weft.Int64)), rows.TakeAlongAxis(offsets.Clip(0, rows.Dim(2)-1), 2), x)
	}
	if past != nil {
		needRank(c, "the past", past, 4)
		needDims(c, "the past", past, dims[0], dims[1], past.Dim(2), dims[3])
		x = weft.Where(offsets.Less(0), convert.Resize(c.Rowwise(past, 3), 2, capacity), x)
	}
	return c.Padded(x, dims)
}
