package operators

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/format"
)

var normOps = []op{
	// This came with opset 17, but ONNX Runtime writes it into older models too.
	{Name: "LayerNormalization", Inputs: between(2, 3), Outputs: between(1, 3), Bind: bindLayerNorm},
	{Name: "RMSNormalization", Since: 23, Inputs: exactly(2), Bind: bindRMSNorm},
	{Name: "BatchNormalization", Inputs: exactly(5), Outputs: between(1, 5), Bind: bindBatchNorm, Limits: "training needs opset 14"},
}

// inStashType returns x in the type that a norm computes in, which is never narrower than its own.
func inStashType(x *array, t weft.DType) *array { return as(x, dtype.Promote(widened(x).DType(), t)) }

func bindLayerNorm(n *node) convert.Func {
	stated, epsilon, stash := n.Int("axis", -1), n.Float("epsilon", 1e-5), n.Type("stash_type", weft.Float32)
	return func(c *call) {
		v := c.Value(0)
		t, axis := floats.check(c, v), c.Axis(stated, v.Rank())
		x, axes := inStashType(c.Rowwise(v, axis), stash), append(layout.Span(axis, v.Rank()-axis), weft.KeepDims)
		y := layerNorm(x, axis, epsilon).Mul(broadcastInto(c, "the scale", c.Value(1), v.Dims()))
		if c.Has(2) {
			y = y.Add(broadcastInto(c, "the bias", c.Value(2), v.Dims()))
		}
		if c.ReturnRows(v, as(y, t)); c.Outputs() > 1 {
			c.ReturnRows(v, as(x.Mean(axes...), stash), as(x.Var(axes...).Add(epsilon).Rsqrt(), stash))
		}
	}
}

// tiny replaces an epsilon or a scale of 0 with the least float64, since package nn takes 0 to mean its default.
func tiny(epsilon float64) float64 { return max(epsilon, math.SmallestNonzeroFloat64) }

// layerNorm standardises x over its axes from some one on.
func layerNorm(x *array, axis int, epsilon float64) *array {
	return nn.LayerNorm(x, nil, nil, nn.NormConfig{Shape: x.Shape()[axis:], Eps: tiny(epsilon)})
}

// rmsNorm divides x by its root mean square over the same axes.
func rmsNorm(x *array, axis int, epsilon float64) *array {
	return nn.RMSNorm(x, nil, nn.NormConfig{Shape: x.Shape()[axis:], Eps: tiny(epsilon)})
}

func bindRMSNorm(n *node) convert.Func {
	stated, epsilon, stash := n.Int("axis", -1), n.Float("epsilon", 1e-5), n.Type("stash_type", weft.Float32)
	return func(c *call) {
		v := c.Value(0)
		floats.check(c, v)
		axis := c.Axis(stated, v.Rank())
		y := rmsNorm(inStashType(c.Rowwise(v, axis), stash), axis, epsilon)
		c.ReturnRows(v, as(y.Mul(broadcastInto(c, "the scale", c.Value(1), v.Dims())), c.Value(1).Type))
	}
}

// perChannel returns a vector, or statistics for each element of a sample, as an array that broadcasts along axis 1 of x.
func perChannel(c *call, v, x *array) *array {
	if v.Rank() == 0 || v.Rank() >= x.Rank() || !slices.Equal(v.Shape(), x.Shape()[1:1+v.Rank()]) {
		c.Failf(weft.ErrShape, "a parameter of shape %v does not suit the channels of %v", layout.Shape(v.Shape()), layout.Shape(x.Shape()))
	}
	return as(v, x.DType()).ExpandDims(layout.Span(v.Rank(), x.Rank()-1-v.Rank())...)
}

func bindBatchNorm(n *node) convert.Func {
	epsilon, momentum, trains := n.Float("epsilon", 1e-5), n.Float("momentum", 0.9), n.Bool("training_mode", false)
	n.Ignore("spatial") // the parameters' shapes say the same
	if n.Outputs() > 1 && !trains || n.Outputs() > 3 {
		n.Lackf("the outputs of training, without training_mode")
	} else if !trains && foldIntoConv(n, epsilon) {
		return addFolded
	}
	return func(c *call) {
		t, x := floats.check(c, c.Value(0)), widened(c.In(0))
		shape := x.Shape()
		if x.Rank() == 1 {
			x = x.ExpandDims(1)
		}
		scale, bias := perChannel(c, c.In(1), x), perChannel(c, c.In(2), x)
		mean, variance := perChannel(c, c.In(3), x), perChannel(c, c.In(4), x)
		var running []*array
		if trains {
			axes := append(slices.Delete(layout.Span(0, x.Rank()), 1, 2), weft.KeepDims)
			mean, variance = x.Mean(axes...), x.Var(axes...)
			for i, now := range []*array{mean, variance} {
				running = append(running, as(c.In(3+i).Mul(momentum).Add(now.Reshape(-1).Mul(1-momentum)), c.Value(3+i).Type))
			}
		}
		c.Return(as(x.Sub(mean).Mul(scale.Div(variance.Add(epsilon).Sqrt())).Add(bias), t).Reshape(shape...))
		c.Return(running...)
	}
}

// foldIntoConv scales the filters of the convolution before a batch norm as they are loaded, if all is constant.
// What is left of the norm is a shift, which takes over the convolution's bias: see addFolded.
func foldIntoConv(n *node, epsilon float64) bool {
	conv := n.Maker(0)
	if conv == nil || conv.Op() != "Conv" || conv.Constant(1) == nil {
		return false
	}
	filters := conv.Constant(1)
	t, _ := filters.Type.DType()
	if t != weft.Float32 || len(filters.Shape) < 3 || filters.Size() == 0 {
		return false
	}
	var parameters [4][]dtype.Scalar // the scale, the bias, the mean and the variance
	for i := range parameters {
		p := n.Constant(1 + i)
		if p == nil || !slices.Equal(p.Shape, filters.Shape[:1]) {
			return false
		}
		parameters[i] = n.Scalars(p)
	}
	scales, shifts := make([]float32, filters.Shape[0]), make([]float32, filters.Shape[0])
	for i := range scales {
		scale := parameters[0][i].Float() / math.Sqrt(parameters[3][i].Float()+epsilon)
		scales[i], shifts[i] = float32(scale), float32(parameters[1][i].Float()-parameters[2][i].Float()*scale)
	}
	conv.SetInput(1, n.NewConstant(format.NewTensor(t, filters.Shape, func(ctx context.Context, dst []byte) error {
		if err := filters.ReadInto(ctx, dst); err != nil {
			return err
		}
		for i, scale := range scales {
			for filter := dst[i*len(dst)/len(scales) : (i+1)*len(dst)/len(scales)]; len(filter) > 0; filter = filter[4:] {
				binary.LittleEndian.PutUint32(filter, math.Float32bits(math.Float32frombits(binary.LittleEndian.Uint32(filter))*scale))
			}
		}
		return nil
	})))
	n.SetInput(1, n.NewConstant(format.TensorOf(shifts, len(shifts))))
	n.SetInput(2, n.NewConstant(format.TensorOf(scales, len(scales))))
	n.SetInput(3, conv.Input(2))
	n.SetInput(4, nil)
	conv.SetInput(2, nil)
	return true
}

// addFolded takes a convolution with scaled filters, the shifts, the scales, and any bias that the convolution had.
func addFolded(c *call) {
	x := c.In(0)
	shift := perChannel(c, c.In(1), x)
	if c.Has(3) {
		shift = shift.Add(perChannel(c, c.In(3), x).Mul(perChannel(c, c.In(2), x)))
	}
	c.Return(x.Add(shift))
}
