package onnx_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/onnx/internal/convert"
)

// imageNode is a model of one node.
type imageNode struct {
	op      string
	opset   int
	attrs   onnxtest.Attrs
	in      []*weft.Array // nil for one that is left out
	outputs string        // "y" by default
	peer    onnxtest.Peer // ONNX Runtime by default
}

func (n imageNode) String() string {
	text := fmt.Sprintf("%s-%d %v", n.op, n.opset, n.attrs)
	for _, x := range n.in {
		if x != nil && x.Rank() < 2 && x.Size() < 9 {
			text += fmt.Sprint(" ", x)
		} else if x != nil {
			text += fmt.Sprint(" ", x.DType(), x.Shape())
		}
	}
	return text
}

// model has the node's arrays as inputs, up to some number. The others are constants.
func (n imageNode) model(inputs int) (m onnxtest.Model, in onnxtest.Arrays) {
	m.Opset, in = n.opset, onnxtest.Arrays{}
	var names []string
	for i, x := range n.in {
		name := fmt.Sprint("x", i)
		switch {
		case x == nil:
			name = "_"
		case i < inputs:
			var lengths []any
			for _, length := range x.Shape() {
				lengths = append(lengths, length)
			}
			m.Inputs, in[name] = append(m.Inputs, onnxtest.Port(name, x.DType(), lengths...)), x
		default:
			m.Constants = append(m.Constants, onnxtest.Array(name, x))
		}
		names = append(names, name)
	}
	if n.outputs == "" {
		n.outputs = "y"
	}
	m.Nodes, m.Outputs = []onnxtest.Message{onnxtest.Node(n.op, strings.Join(names, " "), n.outputs, n.attrs)}, onnxtest.Untyped(n.outputs)
	return m, in
}

// imageDice draws the parts of a node.
type imageDice struct {
	*rand.Rand
	rt *weft.Runtime
}

func imagePick[T any](d imageDice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d imageDice) in(least, most int) int { return least + d.IntN(most-least+1) }

func (d imageDice) list(n, least, most int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = d.in(least, most)
	}
	return list
}

func (d imageDice) normal(shape ...int) *weft.Array { return onnxtest.Normal(d.rt, d.Rand, shape...) }

// images returns a small batch with some channels and a size.
func (d imageDice) images(channels int, size []int) *weft.Array {
	return d.normal(append([]int{d.in(1, 2), channels}, size...)...)
}

func (d imageDice) ints(list ...int) *weft.Array {
	wide := make([]int64, len(list))
	for i, n := range list {
		wide[i] = int64(n)
	}
	return weft.FromSlice(d.rt, wide)
}

func (d imageDice) floats(list ...float32) *weft.Array { return weft.FromSlice(d.rt, list) }

func imageInputs(arrays ...*weft.Array) []*weft.Array { return arrays }

// imageDraws has, for each family of ops, a function that draws a node which the peer can run.
var imageDraws = map[string]func(imageDice) imageNode{
	"Pad": imageDice.pad, "ConvTranspose": imageDice.convTranspose, "DeformConv": imageDice.deformConv,
	"Pool": imageDice.pool, "MaxUnpool": imageDice.maxUnpool, "Resize": imageDice.resize, "Upsample": imageDice.upsample,
	"GridSample": imageDice.gridSample, "AffineGrid": imageDice.affineGrid, "RoiAlign": imageDice.roiAlign, "MaxRoiPool": imageDice.maxRoiPool,
	"Blocks": imageDice.blocks, "Col2Im": imageDice.col2Im, "Norms": imageDice.norm, "NonMaxSuppression": imageDice.suppression,
}

func TestImageOpsAgreeWithPeers(t *testing.T) {
	rt := testrt.Open(t)
	for name, draw := range imageDraws {
		t.Run(name, func(t *testing.T) {
			for seed := range testenv.Scale(10, 150) {
				d := imageDice{rand.New(rand.NewPCG(uint64(seed), 1)), rt}
				n := draw(d)
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					t.Log(n)
					m, in := n.model(imagePick(d, 1, len(n.in)))
					cmp.Or(n.peer, onnxtest.Runtime).Compare(t, rt, m, 2e-5, in)
				})
			}
		})
	}
}

// call loads the node with constants after its first input, and runs it.
func (n imageNode) call(t *testing.T, rt *weft.Runtime) (onnxtest.Arrays, error) {
	model, in := n.model(1)
	m, err := model.Read(t.Context(), rt)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	return m.Call(t.Context(), in)
}

// ONNX Runtime refuses pads that are as long as a window, so it gets an input that is padded already.
func TestImagePoolsWithWidePads(t *testing.T) {
	rt := testrt.Open(t)
	for seed := range testenv.Scale(20, 300) {
		d := imageDice{rand.New(rand.NewPCG(uint64(seed), 2)), rt}
		x, pads := d.images(2, d.list(2, 2, 5)), d.list(4, 0, 5)
		n := imageNode{op: "AveragePool", opset: 19, attrs: onnxtest.Attrs{"kernel_shape": d.list(2, 1, 2), "strides": d.list(2, 1, 6)}}
		padding := weft.PadConfig{Widths: [][2]int{{}, {}, {pads[0], pads[2]}, {pads[1], pads[3]}}}
		if seed%2 == 0 {
			n.attrs["count_include_pad"] = 1
		} else {
			x = x.Mul(9).AsType(weft.Int8)
			n.op, n.outputs, padding.Value = "MaxPool", "y indices", math.MinInt8
		}
		n.in = imageInputs(x.Pad(padding))
		m, in := n.model(1)
		want := onnxtest.Runtime.Run(t, rt, m.Save(t), in)["y"]
		n.attrs["pads"], n.in[0] = pads, x
		got, err := n.call(t, rt)
		if err == nil {
			err = onnxtest.Agree(got["y"], want, 1e-6)
		}
		if at := got["indices"]; err == nil && at != nil {
			err = onnxtest.Agree(weft.Where(at.Equal(-1), math.MinInt8, x.Reshape(-1).Take(at, 0)), want, 0)
		}
		if err != nil {
			t.Errorf("%v: %v", n, err)
		}
	}
}

// An odd length makes the pool's input larger than the shape that the attributes of the unpool imply.
func TestImageUnpoolPutsMaximaBack(t *testing.T) {
	rt := testrt.Open(t)
	attrs := onnxtest.Attrs{"kernel_shape": []int{2, 2}, "strides": []int{2, 2}}
	m := onnxtest.Model{Opset: 17, Graph: onnxtest.Graph{
		Inputs: []onnxtest.Message{onnxtest.Port("x", weft.Float32, 2, 3, "height", "width")},
		Nodes: []onnxtest.Message{
			onnxtest.Node("MaxPool", "x", "maxima indices", attrs), onnxtest.Node("Shape", "x", "shape"),
			onnxtest.Node("MaxUnpool", "maxima indices shape", "y", attrs),
		},
		Outputs: onnxtest.Untyped("y"),
	}}
	onnxtest.Runtime.Compare(t, rt, m, 0, onnxtest.Arrays{"x": onnxtest.Normal(rt, rand.New(rand.NewPCG(1, 3)), 2, 3, 5, 7)})
}

func TestImageResultsWorkedByHand(t *testing.T) {
	rt := testrt.Open(t)
	d, inf := imageDice{rt: rt}, float32(math.Inf(1))
	row := d.floats(1, 2, 3).Reshape(1, 1, 3)
	for _, c := range []struct {
		imageNode
		want *weft.Array
	}{
		{imageNode{op: "Pad", in: imageInputs(d.floats(1, 2, 3), d.ints(-5, 4), d.floats(7))}, d.floats(7, 7)},
		{imageNode{op: "Pad", in: imageInputs(d.floats(1, 2, 3), d.ints(3, -4))}, d.floats(0, 0)},
		{imageNode{op: "Pad", attrs: onnxtest.Attrs{"mode": "reflect"}, in: imageInputs(d.floats(1, 2), d.ints(3, 0))}, d.floats(2, 1, 2, 1, 2)},
		{
			imageNode{op: "ConvTranspose", attrs: onnxtest.Attrs{"output_shape": []int{5}}, in: imageInputs(row, d.floats(2).Reshape(1, 1, 1), d.floats(1))},
			d.floats(3, 5, 7, 1, 1),
		},
		{
			imageNode{op: "MaxPool", attrs: onnxtest.Attrs{"kernel_shape": []int{2}, "strides": []int{2}, "auto_pad": "VALID", "ceil_mode": 1}, in: imageInputs(row)},
			d.floats(2),
		},
		{
			imageNode{op: "LRN", attrs: onnxtest.Attrs{"size": 2, "alpha": 2.0, "beta": 1.0, "bias": 0.0}, in: imageInputs(row.Reshape(1, 3, 1))},
			d.floats(1.0/5, 2.0/13, 3.0/9),
		},
		{
			imageNode{op: "Resize", attrs: onnxtest.Attrs{"mode": "linear"}, in: imageInputs(d.floats(0, 255).AsType(weft.Uint8), nil, d.floats(2))},
			d.floats(0, 64, 191, 255).AsType(weft.Uint8),
		},
		{
			imageNode{op: "NonMaxSuppression", in: imageInputs(rt.Zeros(weft.Float32, 1, 3, 4), d.floats(-inf, inf-inf, inf).Reshape(1, 1, 3), d.ints(9))},
			d.ints(0, 0, 2, 0, 0, 0),
		},
	} {
		c.opset = 21
		got, err := c.call(t, rt)
		if err == nil {
			err = onnxtest.Agree(got["y"].Reshape(-1), c.want, 1e-6)
		}
		if err != nil {
			t.Errorf("%v: %v", c.imageNode, err)
		}
	}
}

func TestImageOpsNameWhatIsWrong(t *testing.T) {
	rt := testrt.Open(t)
	d, x := imageDice{rt: rt}, rt.Ones(weft.Float32, 1, 2, 4, 4)
	for want, n := range map[string]imageNode{
		"there are 2 pads":             {op: "Pad", in: imageInputs(x, d.ints(1, 1))},
		"pads of -3 and -2":            {op: "Pad", in: imageInputs(x, d.ints(-3, -2), nil, d.ints(3))},
		`the mode "area"`:              {op: "Resize", attrs: onnxtest.Attrs{"mode": "area"}, in: imageInputs(x)},
		"either scales or sizes":       {op: "Resize", in: imageInputs(x)},
		"a scale of -1":                {op: "Resize", in: imageInputs(x, nil, d.floats(1, 1, -1, 1))},
		"does not fit a length of 4":   {op: "MaxPool", attrs: onnxtest.Attrs{"kernel_shape": []int{5, 1}}, in: imageInputs(x)},
		"do not divide into blocks":    {op: "DepthToSpace", attrs: onnxtest.Attrs{"blocksize": 2}, in: imageInputs(x)},
		"shape (1, any, any, 2)":       {op: "GridSample", in: imageInputs(x, x)},
		"the scale must have shape (2": {op: "GroupNormalization", attrs: onnxtest.Attrs{"num_groups": 1}, in: imageInputs(x, d.floats(1), d.floats(1))},
		"out of range":                 {op: "RoiAlign", in: imageInputs(x, d.floats(0, 0, 2, 2).Reshape(1, 4), d.ints(1))},
	} {
		n.opset = 21
		if _, err := n.call(t, rt); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got the error %v, want one with %q", n, err, want)
		}
	}
}

// spoil changes one attribute or one input of a valid node.
func (d imageDice) spoil(n imageNode) imageNode {
	odd := func() int { return imagePick(d, math.MinInt, -1, 0, 0, 1, 2, 7, 1<<40, math.MaxInt) }
	oddList := func(length int) (list []int) {
		for range max(length+imagePick(d, 0, 0, 0, 1, -1, -9), 0) {
			list = append(list, imagePick(d, 1, 2, odd()))
		}
		return list
	}
	if names := slices.Sorted(maps.Keys(n.attrs)); d.IntN(3) == 0 {
		switch name := imagePick(d, names...); stated := n.attrs[name].(type) {
		case int:
			n.attrs[name] = odd()
		case []int:
			n.attrs[name] = oddList(len(stated))
		default:
			delete(n.attrs, name)
		}
		return n
	}
	switch x := &n.in[d.IntN(len(n.in))]; {
	case *x == nil || d.IntN(3) == 0:
		*x = imagePick(d, nil, d.normal(d.list(d.IntN(7), 0, 3)...))
	case d.IntN(4) == 0:
		*x = (*x).AsType(imagePick(d, weft.Bool, weft.Uint8, weft.Float16, weft.Complex64))
	case (*x).Rank() == 1:
		*x = d.ints(oddList((*x).Size())...).AsType((*x).DType())
	case (*x).Rank() > 1:
		shape := (*x).Shape()
		shape[d.IntN(len(shape))] = d.IntN(2)
		*x = d.rt.Zeros((*x).DType(), shape...)
	}
	return n
}

// A node that is spoilt may still be valid. If not, its op must say what is wrong, and not trip over it.
func TestImageOpsCheckTheirNodes(t *testing.T) {
	rt := testrt.Open(t, weft.WithMemoryLimit(1<<28))
	for _, draw := range imageDraws {
		for seed := range testenv.Scale(15, 400) {
			d := imageDice{rand.New(rand.NewPCG(uint64(seed), 4)), rt}
			n := d.spoil(draw(d))
			if _, err := n.call(t, rt); errors.Is(err, convert.ErrInternal) {
				t.Errorf("%v: %v", n, err)
			}
		}
	}
}
