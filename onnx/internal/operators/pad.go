package operators

import (
	"cmp"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

var padOps = []op{
	{Name: "Pad", Inputs: between(1, 4), Bind: bindPad},
	{Name: "CenterCropPad", Since: 18, Inputs: exactly(2), Bind: bindCenterCropPad},
}

var padModes = map[string]weft.PadMode{"constant": weft.PadConstant, "reflect": weft.PadReflect, "edge": weft.PadEdge, "wrap": weft.PadWrap}

func bindPad(n *node) convert.Func {
	mode, stated := padModes[n.Choice("mode", "constant", "reflect", "edge", "wrap")], intsOperand(n, "pads", 11)
	number := 0.0
	if n.Opset < 11 {
		n.Require("pads")
		number = n.Float("value", 0)
	} else if n.Input(1) == nil {
		n.Failf("it lacks its pads")
	}
	return func(c *call) {
		v, pads := c.Value(0), stated(c)
		axes := axesOrAll(c, c.Ints(3), v.Rank())
		if len(pads) != 2*len(axes) {
			c.Failf(weft.ErrShape, "there are %d pads, but %d axes need %d", len(pads), len(axes), 2*len(axes))
		}
		config := weft.PadConfig{Mode: mode, Widths: make([][2]int, v.Rank())}
		for i, axis := range axes {
			config.Widths[axis] = [2]int{pads[i], pads[len(axes)+i]}
		}
		switch {
		case mode != weft.PadConstant:
		case c.Has(2) && !slices.Contains(c.Value(2).Dims(), zero): // some exporters leave it out by giving no elements
			c.SameType(v, c.Value(2))
			config.Value = c.Array(c.Single(2))
		case number != 0:
			config.Value = c.Runtime().Scalar(floats.check(c, v), number)
		}
		if mode == weft.PadConstant {
			v = borderVariables(c, v, config)
		}
		c.ReturnRows(v, cropOrPad(c, v, config))
	}
}

// borderVariables gives a constant border to each axis whose length is a variable, and clears those widths. The
// border after the axis starts where its padding does.
func borderVariables(c *call, v *value, config weft.PadConfig) *value {
	for axis, w := range config.Widths {
		if dims := v.Dims(); dims[axis].IsVariable() && w != [2]int{} && min(w[0], w[1]) >= 0 && max(w[0], w[1]) <= maxExtent {
			alone := weft.PadConfig{Value: cmp.Or[any](config.Value, 0), Widths: make([][2]int, v.Rank())}
			alone.Widths[axis], config.Widths[axis] = w, [2]int{}
			dims[axis] = dims[axis].Plus(length.Of(w[0] + w[1]))
			v = c.Padded(c.Masked(v, alone.Value, axis).Pad(alone), dims)
		}
	}
	return v
}

// cropOrPad is [weft.Array.Pad] with a pair of widths for each axis, of which negative ones remove elements.
// A border that repeats elements takes them from those that remain. An axis that does not change may have a variable length.
func cropOrPad(c *call, v *value, config weft.PadConfig) *array {
	x, widths := c.Raw(v), slices.Clone(config.Widths)
	for axis, w := range config.Widths {
		if w == [2]int{} {
			continue
		}
		n := int(v.Dim(axis).Exact())
		if min(w[0], w[1]) < -layout.MaxSize || max(w[0], w[1]) > layout.MaxSize || n+w[0]+w[1] < 0 {
			c.Failf(weft.ErrShape, "pads of %d and %d do not suit axis %d of shape %v", w[0], w[1], axis, c.Shape(v.Dims()))
		}
		start := min(max(-w[0], 0), n)
		kept := max(n+min(w[1], 0)-start, 0)
		if kept < n {
			x = convert.Along(x, axis, weft.Range(start, start+kept))
		}
		added := n + w[0] + w[1] - kept
		before := min(max(w[0], 0), added)
		widths[axis] = [2]int{before, added - before}
	}
	if !slices.ContainsFunc(widths, func(w [2]int) bool { return w != [2]int{} }) {
		return x
	}
	config.Widths = widths
	return x.Pad(config)
}

func bindCenterCropPad(n *node) convert.Func {
	stated := n.Ints("axes")
	return func(c *call) {
		v, shape := c.Value(0), c.Ints(1)
		axes, widths := axesOrAll(c, stated, v.Rank()), make([][2]int, v.Rank())
		if len(shape) != len(axes) {
			c.Failf(weft.ErrShape, "the shape %v must have a length for each of %d axes", shape, len(axes))
		}
		c.Capacities(length.List(shape))
		for i, axis := range axes {
			total := shape[i] - int(v.Dim(axis).Exact())
			widths[axis] = [2]int{total / 2, total - total/2}
		}
		c.ReturnRows(v, cropOrPad(c, v, weft.PadConfig{Widths: widths}))
	}
}
