package operators

import (
	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

// This file has ONNX Runtime's quantised forms of whole layers. Only their products differ from those of the plain ops.

func bindQAttention(n *node) convert.Func {
	const input, weights, bias, inputScale, weightScale, mask, inputZero, weightZero, past = 0, 1, 2, 3, 4, 5, 6, 7, 8
	dropZeroPoints(n, inputZero, weightZero)
	attend := projectedAttention(n)
	return func(c *call) {
		t := floats.check(c, c.Value(bias))
		x := matrixOperand(c, input, inputScale, inputZero, eachRow).dequantise(c, t)
		w := matrixOperand(c, weights, weightScale, weightZero, eachColumn).dequantise(c, t)
		c.ReturnValue(c.Apply(attend, x, w, c.Value(bias), c.Value(mask), c.Value(past))...)
	}
}

// dynamicWeights is the note of a recurrent layer's weights, if it is to quantise what it multiplies by them.
// The codes have shape (directions, features, gates × hidden).
type dynamicWeights struct{ all coded }

// layer returns the linear layer of one direction.
func (w dynamicWeights) layer(c *call, direction int) func(x, bias *array) *array {
	weights := w.all.mapTensors(c, func(v *value) *value { return convert.Of(c.Array(v).Slice(weft.At(direction))) })
	return func(x, bias *array) *array {
		y := scaledMatMul(c, quantiseDynamically(c, convert.Of(x)), weights).floats(c)
		if bias != nil {
			y = y.Add(bias)
		}
		return y
	}
}

func bindDynamicQuantizeLSTM(n *node) convert.Func {
	const inputScale, hiddenScale = 8, 10 // each is followed by its zero point
	needInputs(n, inputScale, hiddenScale)
	dropZeroPoints(n, inputScale+1, hiddenScale+1)
	lstm := bindLSTM(n)
	return func(c *call) {
		in := make([]*value, layerPeepholes+1)
		for i := range in {
			in[i] = c.Value(i)
		}
		floats.check(c, in[layerInput])
		in[layerInput] = c.Padded(c.Masked(in[layerInput], 0), in[layerInput].Dims()) // padding must not enter the range
		in[layerInputWeights], in[layerHiddenWeights] = layerWeights(c, layerInputWeights, inputScale), layerWeights(c, layerHiddenWeights, hiddenScale)
		c.ReturnValue(c.Apply(lstm, in...)...)
	}
}

// layerWeights returns an input as the floats that a plain recurrent layer takes. Each direction has one scale, or one for each column.
func layerWeights(c *call, i, scale int) *value {
	codes := c.Value(i)
	byteCodes.check(c, codes)
	needRank(c, "the weights", codes, 3)
	align := func(p *value) *value {
		if p == nil {
			return nil
		}
		dims := []length.Int{codes.Dim(0), one, one}
		if p.Rank() == 2 {
			dims[2] = codes.Dim(2)
			needDims(c, "a scale or a zero point", p, dims[0], dims[2])
		} else {
			needDims(c, "a scale or a zero point", p, dims[0])
		}
		return c.Reshaped(p, dims)
	}
	q := coded{codes: codes, scale: align(c.Value(scale)), zero: align(c.Value(scale + 1))}
	return transposed(c, q.dequantise(c, weft.Float32), []int{0, 2, 1}).WithNote(dynamicWeights{q})
}
