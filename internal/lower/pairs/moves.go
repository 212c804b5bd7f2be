package pairs

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// array returns the value of a node that is complex, or has a complex argument, and is no tuple.
//
// A node that only moves elements does the same to each plane. If its array is interleaved it usually
// keeps that form, so that a view still copies nothing and an update can still be done in place.
func (w *writer) array(n node) (value, error) {
	if l, slot := n.Placed(); l != nil {
		placed := w.Within(l.Pairs().Strides, w.interleaved(n.Args[0]), slot)
		return value{pairs: w.Reshape(placed, pairShape(n.Shape)), aligned: true}, nil
	}
	t := dtype.RealOf(n.Type)
	switch n.Kind {
	case graph.Const:
		re, im := n.Scalar().Parts()
		return value{number: number{w.Const(re), w.Const(im)}}, nil
	case graph.Empty:
		return value{number: number{w.Empty(t, n.Shape), w.Empty(t, n.Shape)}}, nil
	case graph.Map:
		return w.elementwise(n)
	case graph.Contract:
		return value{number: w.contract(n)}, nil
	case graph.Scan:
		return value{number: w.scan(n)}, nil
	case graph.Pairs:
		if !n.Type.IsComplex() {
			return value{number: number{re: w.interleaved(n.Args[0])}}, nil
		}
		x := w.values[n.Args[0].ID].re
		return value{pairs: x, aligned: viewed(x) == x && x.Kind != graph.Input}, nil
	case graph.View:
		return w.moved(n, func(x node) node { return w.View(x, n.View()) }, func(x node) node { return w.View(x, withBoth(n.View())) }), nil
	case graph.Reshape:
		return w.moved(n, func(x node) node { return w.Reshape(x, n.Shape) }, func(x node) node { return w.Reshape(x, pairShape(n.Shape)) }), nil
	case graph.Window:
		z := w.planes(n.Args[0])
		re, im := n.Fill().Parts()
		return value{number: number{w.Window(z.re, n.View(), re), w.Window(z.im, n.View(), im)}}, nil
	case graph.OverlapAdd:
		return w.moved(n, func(x node) node { return w.OverlapAdd(x, n.View(), n.Shape) }, nil), nil
	case graph.Gather:
		return w.moved(n, func(x node) node { return w.Gather(x, n.View(), n.Axes(), w.flatten(n.Args[1:])...) }, nil), nil
	case graph.Assemble:
		return w.assemble(n), nil
	case graph.Scatter:
		return w.scatter(n), nil
	case graph.Exchange: // one message carries both parts
		replicas := slices.Concat(n.Shape, layout.Shape{0})[0] // only an AllGather's shape needs their number
		return value{pairs: w.Exchange(n.Collective(), replicas, w.interleaved(n.Args[0])), aligned: true}, nil
	}
	return value{}, errNotComplex(n)
}

func errNotComplex(n node) error {
	return fault.New(fault.Unsupported, "this step is not defined for complex numbers: %v", n)
}

// moved applies a function to each plane of n's first argument, or another, unless that is nil, to its pairs.
func (w *writer) moved(n node, ofPlane, ofPairs func(node) node) value {
	if v := w.values[n.Args[0].ID]; v.pairs != nil && ofPairs != nil {
		return value{pairs: ofPairs(v.pairs), aligned: v.aligned}
	}
	return value{number: w.planes(n.Args[0]).each(ofPlane)}
}

// isInterleaved reports whether n has that form already.
func (w *writer) isInterleaved(n node) bool { return n != nil && w.values[n.ID].pairs != nil }

func (w *writer) assemble(n node) value {
	if w.stored[n] || w.isInterleaved(n.Base()) {
		return value{pairs: w.assemblePairs(n, n.Args, n.Parts()), aligned: true}
	}
	var re, im []node
	parts := slices.Clone(n.Parts())
	for i, arg := range n.Args {
		z, l := w.planes(arg), parts[i].Layout
		re, im = append(re, z.re), append(im, z.im)
		parts[i].Layout = layout.New(z.re.Type, l.Shape, slices.Clone(l.Strides))
	}
	return value{number: number{w.Assemble(n.Shape, re, parts), w.Assemble(n.Shape, im, parts)}}
}

// assemblePairs writes complex pieces to parts of an array like n, in the interleaved form.
func (w *writer) assemblePairs(n node, pieces []node, parts []graph.Part) node {
	if n.Shape.Size() == 0 {
		return w.zeros(n.Type, pairShape(n.Shape))
	}
	var reals []node
	var places []graph.Part
	for i, piece := range pieces {
		both := graph.Part{Layout: parts[i].Layout.Pairs(), Offset: 2 * parts[i].Offset, View: withBoth(parts[i].View)}
		if w.isInterleaved(piece) || piece == n.Base() {
			reals, places = append(reals, w.interleaved(piece)), append(places, both)
			continue
		}
		for part, plane := range w.flatten(pieces[i : i+1]) {
			l, offset := both.Layout.View(withPart(layout.Identity(piece.Shape), part))
			reals, places = append(reals, plane), append(places, graph.Part{Layout: l, Offset: both.Offset + offset, View: withPart(parts[i].View, part)})
		}
	}
	return w.Assemble(pairShape(n.Shape), reals, places)
}

// scatter sets or adds elements, which treats the parts alike.
func (w *writer) scatter(n node) value {
	updates, indices, r := w.planes(n.Args[1]), w.flatten(n.Args[2:]), n.Reducer()
	if r != nil {
		r = sum(n.Type)
	}
	if x := w.values[n.Args[0].ID].pairs; x != nil {
		for part, plane := range []node{updates.re, updates.im} {
			x = w.Scatter(r, x, plane, withPart(n.View(), part), n.Axes(), indices...)
		}
		return value{pairs: x, aligned: true}
	}
	z := w.planes(n.Args[0])
	return value{number: number{w.Scatter(r, z.re, updates.re, n.View(), n.Axes(), indices...), w.Scatter(r, z.im, updates.im, n.View(), n.Axes(), indices...)}}
}
