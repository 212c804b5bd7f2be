package graph

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// windowAttrs are those of a Window or an OverlapAdd.
type windowAttrs struct {
	viewAttrs
	fill dtype.Scalar // always 0 for an OverlapAdd
}

func (a windowAttrs) appendKey(key []byte) []byte {
	return binary.AppendUvarint(a.viewAttrs.appendKey(key), a.fill.Bits)
}

func (a windowAttrs) String() string {
	if a.fill.Bits == 0 {
		return a.viewAttrs.String()
	}
	return fmt.Sprint(a.viewAttrs, " or ", a.fill)
}

// Fill returns the value that a Window has outside its array.
func (n *Node) Fill() dtype.Scalar { return n.attrs.(windowAttrs).fill }

// Pads reports whether n is a Window that reaches outside its array.
func (n *Node) Pads() bool { return n.Kind == Window && n.View().Leaving(n.Args[0].Shape) != nil }

// Window returns x seen through a view that may have sliding windows, and may reach outside x,
// where its elements are fill. If the view does neither, the node is a plain View.
//
// To have a gradient, it needs a view that OverlapAdd takes.
func (g *Graph) Window(x *Node, v *layout.View, fill dtype.Scalar) *Node {
	if v, fill = v.Trimmed(), fill.To(x.Type); v.Misses(x.Shape) {
		return g.Broadcast(g.Const(fill), v.Shape)
	}
	if v.Leaving(x.Shape) == nil {
		if fill.Bits = 0; !v.Slides() {
			return g.View(x, v)
		}
	}
	return g.add(Node{Kind: Window, Type: x.Type, Shape: v.Shape, Args: []*Node{x}, attrs: windowAttrs{viewAttrs{v}, fill}})
}

// OverlapAdd is the transpose of Window. Each element of its result, which has the given shape, is the sum of
// the values at all the places where v shows that element. Values that v puts outside the shape are dropped.
//
// The view's steps must be positive, and each of its axes longer than 1 must move just one index.
func (g *Graph) OverlapAdd(values *Node, v *layout.View, shape layout.Shape) *Node {
	zero := dtype.Scalar{Type: values.Type}
	if v = v.Trimmed(); v.Misses(shape) {
		return g.Broadcast(g.Const(zero), shape)
	}
	if back := inverse(v, shape); back != nil {
		return g.Window(values, back, zero)
	}
	return g.add(Node{Kind: OverlapAdd, Type: values.Type, Shape: shape, Args: []*Node{values}, attrs: windowAttrs{viewAttrs{v}, zero}})
}

// inverse returns the view that undoes v if that only pads, crops and transposes an array of some shape, and otherwise nil.
func inverse(v *layout.View, shape layout.Shape) *layout.View {
	back := &layout.View{Shape: shape, From: make([]layout.Source, len(v.Shape))}
	for a, from := range v.From {
		switch {
		case from.Step == 1 && from.Dilation == 0:
			back.From[from.Axis] = layout.Source{Axis: a, Start: -from.Start, Step: 1}
		case from.Step != 0 || shape[a] != 1:
			return nil
		}
	}
	return back
}

func checkWindow(n *Node) error {
	v, x := n.View(), n.Args[0]
	return cmp.Or(arity(n, 1), is(n, x.Type, v.Shape), require(len(v.From) == len(x.Shape), "its view is of another number of axes"),
		require(n.Fill().Type == n.Type, "its fill has another type"), require(!v.Misses(x.Shape), "it reads nothing"))
}

func checkOverlapAdd(n *Node) error {
	v := n.View()
	moved := make([]int, len(v.Shape))
	for _, from := range v.From {
		for axis, step := range from.Terms {
			if moved[axis]++; step < 0 {
				return require(false, "its view steps backwards")
			}
		}
	}
	for axis, length := range v.Shape {
		if length == 1 {
			moved[axis]++
		}
	}
	return cmp.Or(arity(n, 1), is(n.Args[0], n.Type, v.Shape), require(len(v.From) == len(n.Shape), "its view is of another number of axes"),
		require(!slices.ContainsFunc(moved, func(times int) bool { return times != 1 }), "each axis of its view should move one index"))
}
