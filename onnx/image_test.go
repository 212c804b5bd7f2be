package onnx_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/onnx/internal/convert"
)

// imageDraws has, for each family of ops, a function that draws a node which the peer can run.
var imageDraws = map[string]func(dice) nodeCase{
	"Pad": dice.pad, "ConvTranspose": dice.convTranspose, "DeformConv": dice.deformConv,
	"Pool": dice.pool, "MaxUnpool": dice.maxUnpool, "Resize": dice.resize, "Upsample": dice.upsample,
	"GridSample": dice.gridSample, "AffineGrid": dice.affineGrid, "RoiAlign": dice.roiAlign, "MaxRoiPool": dice.maxRoiPool,
	"Blocks": dice.blocks, "Col2Im": dice.col2Im, "Norms": dice.norm, "NonMaxSuppression": dice.suppression,
}

func TestImageOpsAgreeWithPeers(t *testing.T) {
	rt := testrt.Open(t)
	for name, draw := range imageDraws {
		t.Run(name, func(t *testing.T) {
			for seed := range testenv.Scale(10, 80) {
				d := newDice(rt, seed, 1)
				n := draw(d)
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					t.Log(n)
					m := n.build(rt, oneOf(d, 1, len(n.in)))
					cmp.Or(n.peer, ot.Runtime).Compare(t, rt, m.Model, 2e-5, m.in)
				})
			}
		})
	}
}

// ONNX Runtime refuses pads that are as long as a window, so it gets an input that is padded already.
func TestImagePoolsWithWidePads(t *testing.T) {
	rt := testrt.Open(t)
	for seed := range testenv.Scale(20, 150) {
		d := newDice(rt, seed, 2)
		x, pads := d.images(2, d.list(2, 2, 5)), d.list(4, 0, 5)
		n := nodeCase{op: "AveragePool", opset: 19, attrs: ot.Attrs{"kernel_shape": d.list(2, 1, 2), "strides": d.list(2, 1, 6)}}
		padding := weft.PadConfig{Widths: [][2]int{{}, {}, {pads[0], pads[2]}, {pads[1], pads[3]}}}
		if seed%2 == 0 {
			n.attrs["count_include_pad"] = 1
		} else {
			x = x.Mul(9).AsType(weft.Int8)
			n.op, n.outputs, padding.Value = "MaxPool", "y indices", math.MinInt8
		}
		n.in = operands(x.Pad(padding))
		m := n.build(rt, 1)
		want := ot.Runtime.Run(t, rt, m.Save(t), m.in)["y"]
		n.attrs["pads"], n.in[0] = pads, x
		got, err := n.call(t, rt)
		if err == nil {
			err = ot.Agree(got["y"], want, 1e-6)
		}
		if at := got["indices"]; err == nil && at != nil {
			err = ot.Agree(weft.Where(at.Equal(-1), math.MinInt8, x.Reshape(-1).Take(at, 0)), want, 0)
		}
		if err != nil {
			t.Errorf("%v: %v", n, err)
		}
	}
}

// An odd length makes the pool's input larger than the shape that the attributes of the unpool imply.
func TestImageUnpoolPutsMaximaBack(t *testing.T) {
	rt := testrt.Open(t)
	attrs := ot.Attrs{"kernel_shape": []int{2, 2}, "strides": []int{2, 2}}
	m := ot.Model{Opset: 17, Graph: ot.Graph{
		Inputs: messages{ot.Port("x", weft.Float32, 2, 3, "height", "width")},
		Nodes: messages{
			ot.Node("MaxPool", "x", "maxima indices", attrs), ot.Node("Shape", "x", "shape"),
			ot.Node("MaxUnpool", "maxima indices shape", "y", attrs),
		},
		Outputs: ot.Untyped("y"),
	}}
	ot.Runtime.Compare(t, rt, m, 0, ot.Arrays{"x": newDice(rt, 1, 3).normal(2, 3, 5, 7)})
}

func TestImageEdgeCases(t *testing.T) {
	rt := testrt.Open(t)
	d, inf := dice{rt: rt}, float32(math.Inf(1))
	row := d.floats(1, 2, 3).Reshape(1, 1, 3)
	for _, c := range []struct {
		nodeCase
		want *weft.Array
	}{
		{nodeCase{op: "Pad", in: operands(d.floats(1, 2, 3), d.ints(-5, 4), d.floats(7))}, d.floats(7, 7)},
		{nodeCase{op: "Pad", in: operands(d.floats(1, 2, 3), d.ints(3, -4))}, d.floats(0, 0)},
		{nodeCase{op: "Pad", attrs: ot.Attrs{"mode": "reflect"}, in: operands(d.floats(1, 2), d.ints(3, 0))}, d.floats(2, 1, 2, 1, 2)},
		{
			nodeCase{op: "ConvTranspose", attrs: ot.Attrs{"output_shape": []int{5}}, in: operands(row, d.floats(2).Reshape(1, 1, 1), d.floats(1))},
			d.floats(3, 5, 7, 1, 1),
		},
		{
			nodeCase{op: "MaxPool", attrs: ot.Attrs{"kernel_shape": []int{2}, "strides": []int{2}, "auto_pad": "VALID", "ceil_mode": 1}, in: operands(row)},
			d.floats(2),
		},
		{
			nodeCase{op: "LRN", attrs: ot.Attrs{"size": 2, "alpha": 2.0, "beta": 1.0, "bias": 0.0}, in: operands(row.Reshape(1, 3, 1))},
			d.floats(1.0/5, 2.0/13, 3.0/9),
		},
		{
			nodeCase{op: "Resize", attrs: ot.Attrs{"mode": "linear"}, in: operands(d.floats(0, 255).AsType(weft.Uint8), nil, d.floats(2))},
			d.floats(0, 64, 191, 255).AsType(weft.Uint8),
		},
		{
			nodeCase{op: "NonMaxSuppression", in: operands(rt.Zeros(weft.Float32, 1, 3, 4), d.floats(-inf, inf-inf, inf).Reshape(1, 1, 3), d.ints(9))},
			d.ints(0, 0, 2, 0, 0, 0),
		},
	} {
		c.opset = 21
		got, err := c.call(t, rt)
		if err == nil {
			err = ot.Agree(got["y"].Reshape(-1), c.want, 1e-6)
		}
		if err != nil {
			t.Errorf("%v: %v", c.nodeCase, err)
		}
	}
}

func TestImageOpsNameWhatIsWrong(t *testing.T) {
	rt := testrt.Open(t)
	d, x := dice{rt: rt}, rt.Ones(weft.Float32, 1, 2, 4, 4)
	for want, n := range map[string]nodeCase{
		"there are 2 pads":             {op: "Pad", in: operands(x, d.ints(1, 1))},
		"pads of -3 and -2":            {op: "Pad", in: operands(x, d.ints(-3, -2), nil, d.ints(3))},
		`the mode "area"`:              {op: "Resize", attrs: ot.Attrs{"mode": "area"}, in: operands(x)},
		"either scales or sizes":       {op: "Resize", in: operands(x)},
		"a scale of -1":                {op: "Resize", in: operands(x, nil, d.floats(1, 1, -1, 1))},
		"does not fit a length of 4":   {op: "MaxPool", attrs: ot.Attrs{"kernel_shape": []int{5, 1}}, in: operands(x)},
		"do not divide into blocks":    {op: "DepthToSpace", attrs: ot.Attrs{"blocksize": 2}, in: operands(x)},
		"shape (1, any, any, 2)":       {op: "GridSample", in: operands(x, x)},
		"the scale must have shape (2": {op: "GroupNormalization", attrs: ot.Attrs{"num_groups": 1}, in: operands(x, d.floats(1), d.floats(1))},
		"out of range":                 {op: "RoiAlign", in: operands(x, d.floats(0, 0, 2, 2).Reshape(1, 4), d.ints(1))},
	} {
		n.opset = 21
		if _, err := n.call(t, rt); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got the error %v, want one with %q", n, err, want)
		}
	}
}

// spoil changes one attribute or one input of a valid node.
func (d dice) spoil(n nodeCase) nodeCase {
	odd := func() int { return int(oneOf(d, awkwardInts...)) }
	if names := slices.Sorted(maps.Keys(n.attrs)); d.IntN(3) == 0 {
		switch name := oneOf(d, names...); stated := n.attrs[name].(type) {
		case int:
			n.attrs[name] = odd()
		case []int:
			n.attrs[name] = mutateList(d.Rand, stated, odd())
		default:
			delete(n.attrs, name)
		}
		return n
	}
	switch x := &n.in[d.IntN(len(n.in))]; {
	case *x == nil || d.IntN(3) == 0:
		*x = oneOf(d, nil, d.normal(d.list(d.IntN(7), 0, 3)...))
	case (*x).Rank() == 1 && d.IntN(2) == 0:
		*x = d.ints(mutateList(d.Rand, d.list((*x).Size(), 1, 2), odd())...).AsType((*x).DType())
	default:
		*x = mutateArray(d.Rand, *x)
	}
	return n
}

// A node that is spoilt may still be valid. If not, its op must say what is wrong, and not trip over it.
func TestImageOpsCheckTheirNodes(t *testing.T) {
	rt := testrt.Open(t, weft.WithMemoryLimit(1<<28))
	for _, draw := range imageDraws {
		for seed := range testenv.Scale(15, 200) {
			d := newDice(rt, seed, 4)
			n := d.spoil(draw(d))
			if _, err := n.call(t, rt); errors.Is(err, convert.ErrInternal) {
				t.Errorf("%v: %v", n, err)
			}
		}
	}
}

// The sum of these halves is beyond their range, though the mean is not.
func TestGlobalPoolsOfHalvesDoNotOverflow(t *testing.T) {
	rt := testrt.Open(t)
	got, err := nodeCase{op: "GlobalAveragePool", opset: 21, in: operands(rt.Full(weft.Float16, 900, 1, 1, 101))}.call(t, rt)
	if err != nil {
		t.Fatal(err)
	}
	mustPrint(t, got["y"].Reshape(1), "[900.]")
}

// A negative index does not count from the end in these ops.
func TestImageOpsRefuseNegativeIndices(t *testing.T) {
	rt := testrt.Open(t)
	d, x := dice{rt: rt}, rt.Ones(weft.Float32, 2, 1, 2, 2)
	for _, n := range []nodeCase{
		{op: "RoiAlign", in: operands(x, d.floats(0, 0, 1, 1).Reshape(1, 4), d.ints(-1))},
		{op: "MaxRoiPool", attrs: ot.Attrs{"pooled_shape": []int{1, 1}}, in: operands(x, d.floats(-1, 0, 0, 1, 1).Reshape(1, 5))},
		{op: "MaxUnpool", attrs: ot.Attrs{"kernel_shape": []int{2, 2}}, in: operands(x, rt.Full(weft.Int64, -1, x.Shape()...))},
	} {
		n.opset = 21
		if _, err := n.call(t, rt); !errors.Is(err, weft.ErrIndex) {
			t.Errorf("%v: got the error %v", n, err)
		}
	}
}

func TestPyTorchsModelsAlignCornersAsItDoes(t *testing.T) {
	rt := testrt.Open(t)
	m := modelOf(messages{ot.Port("x", weft.Float32, 1, 1, 1, 5)}, messages{ot.Tensor("scales", []float32{1, 1, 1, 0.7})},
		ot.Node("Resize", "x _ scales", "y", ot.Attrs{"mode": "linear", "coordinate_transformation_mode": "align_corners"}))
	in := ot.Arrays{"x": rt.Arange(weft.Float32, 5).Reshape(1, 1, 1, 5)}
	mustPrint(t, mustCall(t, m.Load(t, rt), in)["y"].Reshape(3), "[0. 1.6 3.2]")
	m.Producer = "pytorch"
	mustPrint(t, mustCall(t, m.Load(t, rt), in)["y"].Reshape(3), "[0. 2. 4.]")
	ot.Runtime.Compare(t, rt, m, 1e-6, in)
}
