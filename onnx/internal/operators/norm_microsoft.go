package operators

import (
	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
)

var fusedNormOps = []op{
	{Name: "SkipLayerNormalization", Inputs: between(3, 5), Outputs: between(1, 4), Bind: bindSkipNorm(true), Limits: noStatistics},
	{Name: "SkipSimplifiedLayerNormalization", Inputs: between(3, 4), Outputs: between(1, 4), Bind: bindSkipNorm(false), Limits: noStatistics},
	{Name: "EmbedLayerNormalization", Inputs: between(1, 9), Outputs: between(1, 3), Bind: bindEmbedNorm},
}

// simplifiedNormOps are not in the standard, but ONNX Runtime writes them in the default domain.
var simplifiedNormOps = []op{
	{Name: "SimplifiedLayerNormalization", Inputs: exactly(2), Outputs: between(1, 2), Bind: bindSimplifiedNorm, Limits: noStatistics},
}

const noStatistics = "not the statistics that are kept for training"

func refuseStatistics(n *node) {
	if n.Output(1) != nil || n.Output(2) != nil {
		n.Lackf("the outputs for training")
	}
}

func bindSimplifiedNorm(n *node) convert.Func {
	refuseStatistics(n)
	return bindRMSNorm(n)
}

// bindSkipNorm is for a norm of the sum of two inputs and a bias. A layer norm has a shift before that bias, and an RMS norm has none.
func bindSkipNorm(centres bool) func(*node) convert.Func {
	return func(n *node) convert.Func {
		refuseStatistics(n)
		epsilon := n.Float("epsilon", 1e-12)
		return func(c *call) {
			v, norm, shift, bias := c.Value(0), layerNorm, c.Value(3), c.Value(4)
			if !centres {
				norm, shift, bias = rmsNorm, nil, shift
			}
			t, scale := floats.check(c, v, c.Value(1), c.Value(2), shift, bias), featuresOf(c, "gamma", v, c.Value(2))
			sum := plusFeatures(c, "the bias", widened(c.Raw(v)), v, bias).Add(widened(broadcastInto(c, "skip", c.Value(1), v.Dims())))
			c.ReturnRows(v, as(plusFeatures(c, "beta", norm(sum, v.Rank()-1, epsilon).Mul(scale), v, shift), t))
			c.Return(nil, nil)
			c.ReturnRows(v, as(sum, t))
		}
	}
}

func bindEmbedNorm(n *node) convert.Func {
	const words, segments, wordTable, positionTable, segmentTable, scale, shift, mask, positions = 0, 1, 2, 3, 4, 5, 6, 7, 8
	epsilon := n.Float("epsilon", 1e-12)
	n.Ignore("mask_index_type") // it is only for the inference of shapes
	needInputs(n, wordTable, positionTable, scale, shift)
	needBothOrNeither(n, segments, segmentTable, "segment_ids and segment_embedding")
	return func(c *call) {
		t := floats.check(c, c.Value(wordTable), c.Value(positionTable), c.Value(segmentTable), c.Value(scale), c.Value(shift))
		ids, places := c.Value(words), c.Value(positions)
		needRank(c, "input_ids", ids, 2)
		needRank(c, "word_embedding", c.Value(wordTable), 2)
		dims := append(ids.Dims(), c.Value(wordTable).Dim(1))
		lookUp := func(table, ids *value) *array {
			needRank(c, "an embedding", table, 2)
			needDims(c, "an embedding", table, table.Dim(0), dims[2])
			return widened(broadcastInto(c, "what is looked up", rowsAt(c, table, ids), dims))
		}
		if places == nil {
			places = positionRow(c, ids.Dim(1))
		}
		sum := lookUp(c.Value(wordTable), ids).Add(lookUp(c.Value(positionTable), places))
		if c.Has(segments) {
			sum = sum.Add(lookUp(c.Value(segmentTable), c.Value(segments)))
		}
		v := c.Padded(sum, dims)
		y := plusFeatures(c, "beta", layerNorm(sum, 2, epsilon).Mul(featuresOf(c, "gamma", v, c.Value(scale))), v, c.Value(shift))

		filled := c.Runtime().Zeros(weft.Int32, int(dims[0].Exact()))
		if c.Has(mask) {
			needDims(c, "the mask", c.Value(mask), ids.Dims()...)
			filled = as(indicesOf(c, c.Value(mask)).Equal(1).CountNonzero(1), weft.Int32)
		}
		c.ReturnValue(c.Padded(as(y, t), dims), convert.Of(filled), c.Padded(as(sum, t), dims))
	}
}
