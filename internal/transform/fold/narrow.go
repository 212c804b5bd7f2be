package fold

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/meter"
)

// KeepNarrow prepares b for [Run], if it multiplies a narrow array by a narrow constant. The types that
// count as narrow are those which the target has dot products for. Such a product takes its operands without
// their casts, so that Run does not widen small weights, and without their zero points:
//
//	(x - p) @ w  =  x @ w - p * sum(w, axis=0)
//
// That is exact, since integers wrap. Run then finds that the sum is a constant. A convolution of integers is
// rewritten even if its filters are no constant, since the fuser would store x - p under its windows in the wide type.
func KeepNarrow(m *meter.Meter, b graph.Body, constants int, isNarrow func(dtype.DType) bool) (graph.Body, error) {
	if !b.Has(func(n *graph.Node) bool { return n.Kind == graph.Contract }) {
		return b, nil
	}
	known := survey(b, len(b.Inputs)-constants, func(*graph.Node) bool { return true }, true)
	suits := func(n *graph.Node) bool {
		if n.Kind != graph.Contract {
			return false
		}
		isWide := func(arg *graph.Node) bool {
			t := sourceType(arg)
			return !isNarrow(t) || t.IsFloat() != n.Type.IsFloat()
		}
		slides := func(arg *graph.Node) bool {
			arg, _ = underViews(arg)
			return arg.Kind == graph.Window && n.Type.IsInteger()
		}
		return !slices.ContainsFunc(n.Args, isWide) && (known[n.Args[0].ID].constant != known[n.Args[1].ID].constant || slices.ContainsFunc(n.Args, slides))
	}
	if !b.Has(suits) {
		return b, nil
	}
	return b.Rewrite(m, graph.Rewrite{Replace: func(g *graph.Graph, n *graph.Node, args []*graph.Node) *graph.Node {
		if !suits(n) {
			return nil
		}
		return narrowProduct(g, n, [2]*graph.Node(args))
	}})
}

func isMap(n *graph.Node, ops ...kernel.Op) bool {
	return n.Kind == graph.Map && slices.Contains(ops, n.Op())
}

// sourceType returns the type of what n is a view, a cast or an integer offset of.
func sourceType(n *graph.Node) dtype.DType {
	for n.Kind == graph.View || n.Kind == graph.Reshape || n.Kind == graph.Window || n.Type.IsInteger() && isMap(n, kernel.Add, kernel.Sub) && n.Type.Size() >= 4 {
		n = n.Args[0]
	}
	if isMap(n, kernel.Cast) && n.Type.Size() > n.Args[0].Type.Size() {
		return n.Args[0].Type
	}
	return n.Type
}

// underViews returns the node that n views, and the view of it that n is.
func underViews(n *graph.Node) (*graph.Node, *layout.View) {
	v := layout.Identity(n.Shape)
	for ; n.Kind == graph.View; n = n.Args[0] {
		v = n.View().Then(v)
	}
	return n, v
}

// narrowProduct returns a Contract like n of two operands.
func narrowProduct(g *graph.Graph, n *graph.Node, operands [2]*graph.Node) *graph.Node {
	for side, operand := range operands {
		offset, v := underViews(padWithZeroPoint(g, operand))
		if !n.Type.IsInteger() || offset.Type != n.Type || !isMap(offset, kernel.Add, kernel.Sub) {
			continue
		}
		zero, zeroView := underViews(g.View(g.Broadcast(offset.Args[1], offset.Shape), v))
		if zeroView = inResult(n, side, zeroView); zeroView == nil {
			continue
		}
		sums, sumsView := depthSums(g, n, 1-side, operands[1-side])
		operands[side] = g.View(g.Broadcast(offset.Args[0], offset.Shape), v)
		return g.Map(offset.Op(), narrowProduct(g, n, operands), broadcastProduct(g, zero, sums, zeroView, sumsView))
	}
	return g.Like(n, n.Shape, uncast(g, operands[0], n.Type), uncast(g, operands[1], n.Type))
}

// broadcastProduct multiplies views of x and y that have the same shape. It broadcasts last along
// the axes that neither moves along, so that what Run keeps of it does not grow with the batch.
func broadcastProduct(g *graph.Graph, x, y *graph.Node, xView, yView *layout.View) *graph.Node {
	shape := slices.Repeat(layout.Shape{1}, len(xView.Shape))
	for _, source := range slices.Concat(xView.From, yView.From) {
		if source.Step != 0 {
			shape[source.Axis] = xView.Shape[source.Axis]
		}
	}
	x, y = g.View(x, &layout.View{Shape: shape, From: xView.From}), g.View(y, &layout.View{Shape: shape, From: yView.From})
	return g.Broadcast(g.Map(kernel.Mul, x, y), xView.Shape)
}

// padWithZeroPoint rewrites windows of x - p that are padded with 0 as windows of x that are padded with p,
// minus p. That needs p to be one number, which x's type can hold. It returns any other operand as it is.
func padWithZeroPoint(g *graph.Graph, operand *graph.Node) *graph.Node {
	windows, outer := underViews(operand)
	if windows.Kind != graph.Window || !windows.Type.IsInteger() || windows.Fill().Bits != 0 {
		return operand
	}
	offset, inner := underViews(windows.Args[0])
	if !isMap(offset, kernel.Sub) {
		return operand
	}
	x := uncast(g, g.View(g.Broadcast(offset.Args[0], offset.Shape), inner), offset.Type)
	zero, _ := underViews(offset.Args[1])
	if !x.Type.IsInteger() || zero.Shape.Size() != 1 {
		return operand
	}
	var padded *graph.Node
	switch fill := uncast(g, zero, offset.Type); {
	case zero.Kind == graph.Const && zero.Scalar().Fits(x.Type):
		padded = g.Window(x, windows.View(), zero.Scalar().To(x.Type))
	case fill.Type == x.Type: // a Window can be padded only with a number that is known now
		inside := g.Window(g.Broadcast(g.Const(dtype.Int(1).To(dtype.Bool)), x.Shape), windows.View(), dtype.Scalar{Type: dtype.Bool})
		padded = g.Map(kernel.Select, inside, g.Window(x, windows.View(), dtype.Scalar{Type: x.Type}), g.Reshape(fill, nil))
	default:
		return operand
	}
	return g.View(g.Map(kernel.Sub, g.Cast(padded, offset.Type), g.Reshape(zero, nil)), outer)
}

// uncast returns x without its cast to t, which a Contract that sums in t does itself.
func uncast(g *graph.Graph, x *graph.Node, t dtype.DType) *graph.Node {
	if cast, v := underViews(x); isMap(cast, kernel.Cast) && cast.Type == t && cast.Args[0].Type.Size() <= t.Size() {
		return g.View(cast.Args[0], v)
	}
	return x
}

// depthSums returns the sums of one operand of n over the depth, and their view in the shape of n. They are
// a product with ones, since a Reduce would need the operand to be cast, and stored, first.
func depthSums(g *graph.Graph, n *graph.Node, side int, x *graph.Node) (*graph.Node, *layout.View) {
	var kept, depth, at []int
	for a, to := range resultAxes(n, side) {
		if to < 0 {
			depth = append(depth, a)
		} else {
			kept, at = append(kept, a), append(at, to)
		}
	}
	x = uncast(g, x, n.Type)
	order, _ := layout.Transpose(x.Shape, slices.Concat(kept, depth)) // they are a permutation
	ones := g.Broadcast(g.Const(dtype.Int(1).To(n.Type)), x.Shape.Pick(depth))
	sums := g.Contract(graph.Contraction{Depth: len(depth)}, n.Type, g.View(x, order), ones)
	return sums, layout.Place(sums.Shape, n.Shape, at)
}

// resultAxes returns the axis of n that each axis of one operand becomes, or -1 for the depth.
func resultAxes(n *graph.Node, side int) []int {
	c, rank := n.Contraction(), len(n.Args[side].Shape)
	depth := slices.Repeat([]int{-1}, c.Depth)
	if side == 0 {
		return append(layout.Span(0, rank-c.Depth), depth...)
	}
	columns := rank - c.Batch - c.Depth
	return slices.Concat(layout.Span(0, c.Batch), depth, layout.Span(len(n.Shape)-columns, columns))
}

// inResult turns a view with the shape of one operand into one with the shape of n. It returns nil if the view moves along the depth.
func inResult(n *graph.Node, side int, v *layout.View) *layout.View {
	axes, from := resultAxes(n, side), slices.Clone(v.From)
	for i, source := range from {
		if source.Step == 0 {
			continue
		}
		if from[i].Axis = axes[source.Axis]; from[i].Axis < 0 {
			return nil
		}
	}
	return &layout.View{Shape: n.Shape, From: from}
}
