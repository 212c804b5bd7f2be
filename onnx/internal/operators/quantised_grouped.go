package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/onnx/internal/length"
)

// groupedMatrix is a constant matrix in the form of [nn.GroupedWeight]. File quantised_regroup.go puts it in that form as it is loaded.
type groupedMatrix struct {
	bits, in, out int
	group         int  // how many input features share a scale
	isTransposed  bool // it has shape (in, out), as the second operand of a product does

	codes, scales, zeros *value // only while it is traced
}

// withTensors returns w with its tensors, which are inputs of the call.
func (w groupedMatrix) withTensors(c *call, inputs [3]int) groupedMatrix {
	w.codes, w.scales, w.zeros = c.Value(inputs[0]), c.Value(inputs[1]), c.Value(inputs[2])
	return w
}

func (w groupedMatrix) weight(c *call) nn.GroupedWeight {
	return nn.GroupedWeight{Codes: c.Raw(w.codes), Scales: c.Raw(w.scales), ZeroPoints: c.Raw(w.zeros), Bits: w.bits, In: w.in, Out: w.out}
}

// expandGroups returns the floats of type t that a weight stands for.
func expandGroups(weight nn.GroupedWeight, t weft.DType) *array {
	if weight.Scales.DType() != t {
		weight.Scales = widened(weight.Scales)
	}
	return as(nn.DequantizePerGroup(weight), t)
}

// dequantise returns the matrix as floats of type t, with w as their note.
func (w groupedMatrix) dequantise(c *call, t weft.DType) *value {
	x := expandGroups(w.weight(c), t)
	if w.isTransposed {
		x = x.Transpose()
	}
	return c.Padded(x, length.List(x.Shape())).WithNote(w)
}

// multiply returns x times the matrix of shape (in, out), plus a bias unless that is nil.
func (w groupedMatrix) multiply(c *call, x, bias *value) *value {
	t := floats.check(c, x, bias)
	if needMinRank(c, x, 1); !c.Equal(x.Dim(-1), length.Of(w.in)) {
		c.Failf(weft.ErrShape, "cannot multiply %v by (%d, %d)", c.Shape(x.Dims()), w.in, w.out)
	}
	dims := append(x.Dims()[:x.Rank()-1], length.Of(w.out))
	c.Costly(dims...)
	return c.Padded(as(nn.GroupedLinear(c.Rowwise(x, -1), w.weight(c), c.Array(bias)), t), dims)
}

func (w groupedMatrix) transpose(*call, []int) encoding {
	w.isTransposed = !w.isTransposed
	return w
}

func (w groupedMatrix) gather(c *call, indices *value, axis int, t weft.DType) *value {
	take, count, other := w.takeOutputs, w.out, w.in
	if w.isTransposed == (axis == 0) {
		take, count, other = w.takeInputs, w.in, w.out
	}
	at := indicesOf(c, indices)
	positions := wrappedOr(c, at, length.Of(count), layout.MaxSize).Reshape(at.Size()) // what fills the last panel or group is out of range too
	x, dims := take(w.weight(c), positions, t).Reshape(append(at.Shape(), other)...), indices.Dims()
	if axis == 1 {
		return c.Padded(x.MoveAxis(-1, 0), slices.Insert(dims, 0, length.Of(other)))
	}
	return c.Padded(x, append(dims, length.Of(other)))
}

// takeOutputs returns a row of floats for each of some output features, as in an embedding. Each becomes a panel of its own.
func (w groupedMatrix) takeOutputs(weight nn.GroupedWeight, at *array, t weft.DType) *array {
	width := weight.Codes.Dim(2)
	for _, x := range []**array{&weight.Codes, &weight.Scales, &weight.ZeroPoints} {
		if *x != nil {
			*x = (*x).Transpose(0, 2, 1).Slice(weft.By(at.Quot(width)), weft.By(at.Rem(width))).ExpandDims(2)
		}
	}
	weight.Out = 0
	return expandGroups(weight, t)
}

// takeInputs is the same for input features. Each becomes a group of its own, with its code first in the only word.
func (w groupedMatrix) takeInputs(weight nn.GroupedWeight, at *array, t weft.DType) *array {
	perWord := wordBits / w.bits
	shifts := at.Rem(perWord).Mul(w.bits).AsType(weft.Uint32).ExpandDims(1)
	weight.Codes, weight.In = weight.Codes.Take(at.Quot(perWord), 1).ShiftRight(shifts), 0
	if weight.Scales = weight.Scales.Take(at.Quot(w.group), 1); weight.ZeroPoints != nil {
		weight.ZeroPoints = weight.ZeroPoints.Take(at.Quot(w.group), 1)
	}
	return column(expandGroups(weight, t).Reshape(w.out, at.Size(), perWord), 0).Transpose()
}
