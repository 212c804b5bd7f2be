package operators

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

var attentionOps = []op{
	{Name: "Attention", Since: 23, Inputs: between(3, 7), Outputs: between(1, 4), Bind: bindAttention},
	{Name: "RotaryEmbedding", Since: 23, Inputs: between(3, 4), Bind: bindRotaryEmbedding},
	{Name: "TensorScatter", Since: 24, Inputs: between(2, 3), Bind: bindTensorScatter},
}

func bindAttention(n *node) convert.Func {
	const mask, pastKeys, pastValues, filled = 3, 4, 5, 6
	heads, sharedHeads := n.Int("q_num_heads", 0), n.Int("kv_num_heads", 0)
	causal, softcap, stage := n.Bool("is_causal", false), n.Float("softcap", 0), n.Int("qk_matmul_output_mode", 0)
	scale, precision := n.Float("scale", 0), n.Type("softmax_precision", weft.Float32)
	if n.Has("scale") && scale == 0 {
		scale = tiny(0)
	}
	if stage < 0 || stage > 3 {
		n.Failf("qk_matmul_output_mode is %d, but must be from 0 to 3", stage)
	} else if (n.Input(pastKeys) == nil) != (n.Input(pastValues) == nil) {
		n.Failf("it must have both past_key and past_value, or neither")
	}
	return func(c *call) {
		q, k, v := c.Value(0), c.Value(1), c.Value(2)
		needAxes(c, "Q", q, 3, 4)
		needAxes(c, "K", k, q.Rank())
		needAxes(c, "V", v, q.Rank())
		t, isJoined := floats.check(c, q, k), q.Rank() == 3
		if isJoined {
			q, k, v = splitHeads(c, q, heads), splitHeads(c, k, sharedHeads), splitHeads(c, v, sharedHeads)
		}
		allKeys, allValues := afterPast(c, c.Value(pastKeys), k), afterPast(c, c.Value(pastValues), v)
		a := newAttention(c, q, allKeys, allValues, scale)
		if a.softcap = softcap; precision == weft.Float64 { // any other is no wider than what is used anyway
			a.q = c.Padded(as(c.Raw(q), precision), q.Dims())
		}
		a.mask(extendedMask(c, c.Value(mask), allKeys.Dim(2)))
		if causal {
			a.hideFuture(c.Length(allKeys.Dim(2).Minus(k.Dim(2)), weft.Int32))
		}
		if c.Has(filled) {
			integers.check(c, c.Value(filled))
			needDims(c, "nonpad_kv_seqlen", c.Value(filled), q.Dim(0))
			a.filled = upTo(c, c.In(filled), allKeys.Dim(2))
		}
		var y, scores *value
		if c.Wants(3) {
			var stages [4]*array
			y, stages = a.spelledOut()
			scores = c.Padded(as(stages[stage], t), a.scoreDims())
		} else {
			y = a.result()
		}
		if y = c.Padded(as(c.Raw(y), t), y.Dims()); isJoined {
			y = joinHeads(c, y)
		}
		c.ReturnValue(y, allKeys, allValues, scores)
	}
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

// rotary has the attributes of a rotary embedding.
type rotary struct {
	heads       int // if the input has them joined
	width       int // how many features of a head are rotated, or 0 for all
	interleaved bool
}

func readRotary(n *node) rotary {
	return rotary{n.Int("num_heads", 0), n.Int("rotary_embedding_dim", 0), n.Bool("interleaved", false)}
}

func bindRotaryEmbedding(n *node) convert.Func {
	r := readRotary(n)
	return func(c *call) {
		cos, sin := c.Value(1), c.Value(2)
		if c.Has(3) {
			cos, sin = anglesAt(c, cos, sin, c.Value(3))
		}
		c.ReturnValue(r.apply(c, c.Value(0), cos, sin))
	}
}

// anglesAt looks up some positions in the tables of cosines and of sines.
func anglesAt(c *call, cos, sin, positions *value) (_, _ *value) {
	needAxes(c, "cos_cache", cos, 2)
	needDims(c, "sin_cache", sin, cos.Dims()...)
	return rowsAt(c, cos, positions), rowsAt(c, sin, positions)
}

// apply turns each pair of features by an angle. The cosines and sines have the axes (batch, positions, pairs).
func (r rotary) apply(c *call, v, cos, sin *value) *value {
	t := floats.check(c, v, cos, sin)
	if needAxes(c, "the input", v, 3, 4); v.Rank() == 3 {
		return joinHeads(c, r.apply(c, splitHeads(c, v, r.heads), cos, sin))
	}
	x, width := widened(c.Rowwise(v, 3)), r.width
	if width == 0 {
		width = x.Dim(3)
	}
	if width < 0 || width%2 != 0 || width > x.Dim(3) {
		c.Failf(weft.ErrShape, "it cannot rotate %d of a head's %d features in pairs", width, x.Dim(3))
	}
	table := func(name string, angles *value) *array {
		needAxes(c, name, angles, 3)
		needDims(c, name, angles, angles.Dim(0), angles.Dim(1), length.Of(width/2))
		return widened(broadcastInto(c, name, angles, []length.Int{v.Dim(0), v.Dim(2), angles.Dim(2)})).ExpandDims(1)
	}
	cosines, sines := table("the table of cosines", cos), table("the table of sines", sin)

	// With an axis for the two members of a pair, (a, b) becomes (a, b) × cos + (b, a) × (-sin, sin).
	outer, member, pairs := x.Shape()[:3], 3, []int{2, width / 2}
	signs := c.Runtime().Arange(x.DType(), -1, 2, 2)
	if r.interleaved {
		member, pairs = 4, []int{width / 2, 2}
	} else {
		signs = signs.ExpandDims(1)
	}
	y := convert.Resize(x, 3, width).Reshape(slices.Concat(outer, pairs)...)
	y = y.Mul(cosines.ExpandDims(member)).Add(y.Flip(member).Mul(sines.ExpandDims(member).Mul(signs)))
	if y = y.Reshape(append(outer, width)...); width < x.Dim(3) {
		y = weft.Concat(3, y, convert.Along(x, 3, weft.From(width)))
	}
	return c.Padded(as(y, t), v.Dims())
}

func bindTensorScatter(n *node) convert.Func {
	stated, wraps := n.Int("axis", -2), n.Choice("mode", "linear", "circular") == "circular"
	return func(c *call) {
		cache, update := c.Value(0), c.Value(1)
		c.SameType(cache, update)
		needAxes(c, "the update", update, cache.Rank())
		axis := c.Axis(stated, cache.Rank())
		needDims(c, "the update", update, slices.Replace(cache.Dims(), axis, axis+1, update.Dim(axis))...)
		needDims(c, "write_indices", c.Value(2), cache.Dim(0))
		x, rows, room := c.Raw(cache), c.Array(update), cache.Dim(axis)
		if axis == 0 || !c.AtMost(update.Dim(axis), room) {
			c.Failf(weft.ErrShape, "it cannot write %v into %v along axis %d", c.Shape(update.Dims()), c.Shape(cache.Dims()), axis)
		}
		at := make([]weft.Index, axis+1)
		for i := range axis {
			at[i] = weft.By(positionsAlong(c, int(cache.Dim(i).Exact()), i, axis+1))
		}
		length.Require(length.Exact, length.Variables(cache.Dims()[axis+1:]...))
		positions := c.Runtime().Arange(weft.Int64, rows.Dim(axis))
		if c.Has(2) {
			positions = positions.Add(as(indicesOf(c, c.Value(2)), weft.Int64).ExpandDims(layout.Span(1, axis)...))
		}
		if wraps {
			positions = positions.Mod(c.Length(c.Max(room, one), weft.Int64))
		}
		at[axis] = weft.By(fromStart(c, positions, room))
		c.ReturnRows(cache, x.SetAt(rows, at...))
	}
}
