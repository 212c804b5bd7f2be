package operators

import (
	"slices"

	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/format"
)

// This file has what the rows' Bind functions share.

// plain is the Bind of an op that has no attributes.
func plain(f convert.Func) func(*node) convert.Func { return func(*node) convert.Func { return f } }

// bindOf returns the Bind of a row.
func bindOf(rows []op, name string) func(*node) convert.Func {
	return rows[slices.IndexFunc(rows, func(row op) bool { return row.Name == name })].Bind
}

// movingLabels is the Bind of an op that only moves the elements of its first input, which may thus be a classifier's strings.
func movingLabels(bind func(*node) convert.Func) func(*node) convert.Func {
	return func(n *node) convert.Func {
		if n.Input(0).Labels.Form == convert.AsStrings {
			n.PassLabels()
		}
		return bind(n)
	}
}

// intsOperand is for a list that was an attribute until some opset, and has been the second input since. The result is nil if it is left out.
func intsOperand(n *node, name string, since int) func(*call) []int {
	if n.Opset >= since {
		return func(c *call) []int { return c.Ints(1) }
	} else if n.Input(1) != nil {
		n.Failf("%q is an attribute until opset %d, and cannot be an input", name, since)
	}
	list := n.Ints(name)
	return func(*call) []int { return list }
}

// axesOrAll resolves a list of axes, in which nil stands for all.
func axesOrAll(c *call, axes []int, rank int) []int {
	if axes == nil {
		return layout.Span(0, rank)
	}
	return c.Axes(axes, rank)
}

// table is a constant that an op made when it was bound. It is one more input of the node.
type table int

// newTable adds one to a node. With no shape it is a vector.
func newTable[T format.Number](n *node, elements []T, shape ...int) table {
	if shape == nil {
		shape = []int{len(elements)}
	}
	return tableOf(n, format.TensorOf(elements, shape...))
}

func tableOf(n *node, t *format.Tensor) table {
	i := n.Inputs()
	n.SetInput(i, n.NewConstant(t))
	return table(i)
}

// in returns the table's array.
func (t table) in(c *call) *array { return c.In(int(t)) }
