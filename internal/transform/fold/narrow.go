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
//
// With mixesBytes, the target multiplies only unsigned bytes by signed ones. Bytes that have the constant's type are then given
// the other, by flipping their top bits. That is an offset of 128, which the same identity corrects.
func KeepNarrow(m *meter.Meter, b graph.Body, constants int, isNarrow func(dtype.DType) bool, mixesBytes bool) (graph.Body, error) {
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
		left, right := known[n.Args[0].ID].constant, known[n.Args[1].ID].constant
		return narrower{g, n, len(b.Inputs) - constants, [2]bool{left && !right, right && !left}, mixesBytes}.rewrite([2]*graph.Node(args))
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

// narrower rewrites one Contract.
type narrower struct {
	*graph.Graph
	product    *graph.Node
	args       int     // how many inputs of the graph are not constants
	isConstant [2]bool // by operand
	mixesBytes bool
}

// rewrite returns a Contract like the product of two operands, and the terms that stand for their offsets.
func (r narrower) rewrite(operands [2]*graph.Node) *graph.Node {
	g, n := r.Graph, r.product
	for side := range operands {
		x, offset := r.split(side, operands)
		if offset.Node == nil {
			continue
		}
		sums, sumsView := depthSums(g, n, 1-side, operands[1-side])
		// This comes before the product, so that the product's kernel can read what is stored of it.
		term := r.multiply(offset, viewed{sums, sumsView}, r.isConstant[1-side])
		operands[side] = x
		return g.Map(kernel.Add, r.rewrite(operands), term)
	}
	return g.Like(n, n.Shape, uncast(g, operands[0], n.Type), uncast(g, operands[1], n.Type))
}

// viewed is an array, and its view in the shape of the product.
type viewed struct {
	*graph.Node
	view *layout.View
}

// split returns one operand as x + offset, where the offset is the same along the depth. That has no node if there is none.
func (r narrower) split(side int, operands [2]*graph.Node) (x *graph.Node, offset viewed) {
	g, t := r.Graph, r.product.Type
	if x = operands[side]; !t.IsInteger() {
		return x, offset
	}
	if sum, v := underViews(padWithZeroPoint(g, x)); sum.Type == t && isMap(sum, kernel.Add, kernel.Sub) {
		zero, zeroView := underViews(g.View(g.Broadcast(sum.Args[1], sum.Shape), v))
		if zeroView = inResult(r.product, side, zeroView); zeroView != nil {
			if x, offset = g.View(g.Broadcast(sum.Args[0], sum.Shape), v), (viewed{zero, zeroView}); sum.Op() == kernel.Sub {
				offset.Node = g.Map(kernel.Neg, zero)
			}
		}
	}
	bytes := uncast(g, x, t)
	if !r.mixesBytes || t != dtype.Int32 || !r.isConstant[1-side] || bytes.Type.Size() != 1 || bytes.Type != sourceType(operands[1-side]) || !bytes.Type.IsInteger() {
		return x, offset
	}
	flipped, shift := dtype.Uint8, dtype.Int(-128)
	if bytes.Type == dtype.Uint8 {
		flipped, shift = dtype.Int8, dtype.Int(128)
	}
	if offset.Node == nil {
		offset = viewed{g.Const(shift.To(t)), layout.Place(nil, r.product.Shape, nil)}
	} else {
		offset.Node = g.Map(kernel.Add, offset.Node, g.Const(shift.To(t)))
	}
	return flipSign(g, bytes, flipped), offset
}

// flipSign returns bytes with their top bits flipped, as the type that has the other signedness.
func flipSign(g *graph.Graph, x *graph.Node, t dtype.DType) *graph.Node {
	const top = 0x80
	x, v := underViews(x)
	if x.Kind == graph.Window {
		return g.View(g.Window(flipSign(g, x.Args[0], t), x.View(), dtype.Scalar{Type: dtype.Uint8, Bits: x.Fill().To(dtype.Uint8).Bits ^ top}.To(t)), v)
	}
	return g.View(g.Map(kernel.Xor, g.Cast(x, t), g.Const(dtype.Int(top).To(t))), v)
}

// multiply returns the product of an offset and the other operand's sums. If both are constants, it broadcasts last along
// the axes that neither moves along, so that what Run keeps of it does not grow with the batch. Otherwise it is
// best left to the product's epilogue, where it needs no kernel of its own.
func (r narrower) multiply(offset, sums viewed, sumsAreConstant bool) *graph.Node {
	shape := r.product.Shape
	if sumsAreConstant && r.isPlainConstant(offset.Node) {
		shape = slices.Repeat(layout.Shape{1}, len(shape))
		for _, source := range slices.Concat(offset.view.From, sums.view.From) {
			if source.Step != 0 {
				shape[source.Axis] = r.product.Shape[source.Axis]
			}
		}
	}
	x, y := r.View(offset.Node, &layout.View{Shape: shape, From: offset.view.From}), r.View(sums.Node, &layout.View{Shape: shape, From: sums.view.From})
	return r.Broadcast(r.Map(kernel.Mul, x, y), r.product.Shape)
}

// isPlainConstant reports whether n is a constant, or one that was only viewed, cast, negated or shifted by a number.
func (r narrower) isPlainConstant(n *graph.Node) bool {
	for n.Kind == graph.View || n.Kind == graph.Reshape || isMap(n, kernel.Cast, kernel.Neg) || isMap(n, kernel.Add) && n.Args[1].Kind == graph.Const {
		n = n.Args[0]
	}
	return n.Kind == graph.Const || n.Kind == graph.Input && n.Slot() >= r.args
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
	n, v := underViews(x)
	if isMap(n, kernel.Cast) && n.Type == t && n.Args[0].Type.Size() <= t.Size() {
		return g.View(n.Args[0], v)
	} else if n.Kind == graph.Window && n.Type == t && t.IsInteger() {
		if image := uncast(g, n.Args[0], t); image.Type != t && image.Type.IsInteger() && n.Fill().Fits(image.Type) {
			return g.View(g.Window(image, n.View(), n.Fill().To(image.Type)), v)
		}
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
