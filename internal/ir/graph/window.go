package graph

import (
	"cmp"
	"fmt"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// windowAttrs are those of a Window or an OverlapAdd.
type windowAttrs struct {
	viewAttrs
	fill dtype.Scalar // always 0 for an OverlapAdd
}

func (a windowAttrs) appendKey(key []byte) []byte {
	return a.fill.Append(a.viewAttrs.appendKey(key))
}

func (a windowAttrs) String() string {
	if a.fill == (dtype.Scalar{Type: a.fill.Type}) {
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
// It has a gradient only if the view is regular, as OverlapAdd needs.
func (g *Graph) Window(x *Node, v *layout.View, fill dtype.Scalar) *Node {
	if v, fill = v.Trimmed(), fill.To(x.Type); v.Misses(x.Shape) {
		return g.Broadcast(g.Const(fill), v.Shape)
	}
	if v.Leaving(x.Shape) == nil {
		if fill = (dtype.Scalar{Type: x.Type}); !v.Slides() {
			return g.View(x, v)
		}
	}
	return g.add(Node{Kind: Window, Type: x.Type, Shape: v.Shape, Args: []*Node{x}, attrs: windowAttrs{viewAttrs{v}, fill}})
}

// UserView returns x seen through a view that stays inside it, and may slide. A slice of sliding windows
// becomes windows with a stride or a dilation, whose gradient then has no zeros to skip.
func (g *Graph) UserView(x *Node, v *layout.View) *Node {
	if v.Slides() {
		return g.Window(x, v, dtype.Scalar{Type: x.Type})
	}
	if x.Kind == Window {
		if both := x.View().Then(v).Trimmed(); both.IsRegular() {
			return g.Window(x.Args[0], both, x.Fill())
		}
	}
	return g.View(x, v)
}

// OverlapAdd is the transpose of Window. Each element of its result, which has the given shape, is the sum of
// the values at all the places where v shows that element. Values that v puts outside the shape are dropped.
//
// The view must be regular: see [layout.View.IsRegular].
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
	return cmp.Or(arity(n, 1), is(n.Args[0], n.Type, v.Shape), require(len(v.From) == len(n.Shape), "its view is of another number of axes"),
		require(v.IsRegular(), "its view is not regular"))
}
