package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

var attentionOps = []op{
	{Name: "Attention", Since: 23, Inputs: between(3, 7), Outputs: between(1, 4), Bind: bindAttention, Limits: "its fourth output only with a qk_matmul_output_mode of 0 or 3"},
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
	} else if n.Output(3) != nil && (stage == 1 || stage == 2) { // a file does not say which release it was written for
		n.Lackf("the qk_matmul_output_mode %d, whose meaning changed with onnx 1.22", stage)
	}
	needBothOrNeither(n, pastKeys, pastValues, "past_key and past_value")
	return func(c *call) {
		q, k, v := c.Value(0), c.Value(1), c.Value(2)
		needRank(c, "Q", q, 3, 4)
		needRank(c, "K", k, q.Rank())
		needRank(c, "V", v, q.Rank())
		t, isJoined := floats.check(c, q, k), q.Rank() == 3
		if isJoined {
			q, k, v = splitHeads(c, q, heads), splitHeads(c, k, sharedHeads), splitHeads(c, v, sharedHeads)
		}
		allKeys, allValues := appendToCache(c, c.Value(pastKeys), k), appendToCache(c, c.Value(pastValues), v)
		a := newAttention(c, q, allKeys, allValues, scale)
		if a.softcap = softcap; precision == weft.Float64 { // any other is no wider than what is used anyway
			a.q = c.Padded(as(c.Raw(q), precision), q.Dims())
		}
		a.mask(extendedMask(c, c.Value(mask), allKeys.Dim(2)))
		if causal {
			a.maskCausally(c.Length(allKeys.Dim(2).Minus(k.Dim(2)), weft.Int32))
		}
		if c.Has(filled) {
			integers.check(c, c.Value(filled))
			needDims(c, "nonpad_kv_seqlen", c.Value(filled), q.Dim(0))
			a.filled = checkedCounts(c, c.In(filled), allKeys.Dim(2))
		}
		var y, scores *value
		if c.Wants(3) {
			var shown, weights *array
			if y, shown, weights = a.unfused(); stage == 3 {
				shown = weights
			}
			scores = c.Padded(as(shown, t), a.scoreDims())
		} else {
			y = a.result()
		}
		if y = c.Padded(as(c.Raw(y), t), y.Dims()); isJoined {
			y = joinHeads(c, y)
		}
		c.ReturnValue(y, allKeys, allValues, scores)
	}
}

func bindTensorScatter(n *node) convert.Func {
	stated, wraps := n.Int("axis", -2), n.Choice("mode", "linear", "circular") == "circular"
	return func(c *call) {
		cache, update := c.Value(0), c.Value(1)
		c.SameType(cache, update)
		needRank(c, "the update", update, cache.Rank())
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
			positions = positions.Add(onAxis(as(indicesOf(c, c.Value(2)), weft.Int64), 0, axis+1))
		}
		if wraps {
			positions = positions.Mod(c.Length(c.Max(room, one), weft.Int64))
		}
		at[axis] = weft.By(withoutWrapping(c, positions, room))
		c.ReturnRows(cache, x.SetAt(rows, at...))
	}
}
