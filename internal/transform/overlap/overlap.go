// Package overlap rewrites each OverlapAdd, which pushes values to where their windows lie, as
// sums that pull them from there. It takes a graph and returns one without that primitive.
//
// With windows of 3 that move by 1, values[w, k] belongs at w+k. So element i of the result is
// the sum over k of values[i-k, k], which is again a Window, with zeros around it. With a stride,
// the result is split into phases that each have their own terms: see [phasesOf].
//
// The values are often a product, as in a transposed convolution or the gradient for an image. The
// windows then move onto its operands and the sum joins its own, so the values are never computed.
// The exception is a product with several phases whose values are fewer than its weights.
//
// It may import ir and sys.
package overlap

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/meter"
)

type node = *graph.Node

// Run returns b with no OverlapAdd.
func Run(m *meter.Meter, b graph.Body) (graph.Body, error) {
	if !b.Has(func(n node) bool { return n.Kind == graph.OverlapAdd }) {
		return b, nil
	}
	var failure error
	b, err := b.Rewrite(m, graph.Rewrite{Replace: func(g *graph.Graph, n node, args []node) (pulled node) {
		if n.Kind == graph.OverlapAdd && failure == nil {
			pulled, failure = pull(g, args[0], n.View(), n.Shape)
		}
		return pulled
	}})
	if err != nil {
		return graph.Body{}, err
	} else if failure != nil {
		return graph.Body{}, failure
	}
	return b.Rewrite(m, graph.Rewrite{}) // drops the products that were replaced
}

// pull returns the overlap-add of values through v. It assembles one piece for each choice of a run
// of phases along every axis, in an array where a strided axis is split into periods and phases.
func pull(g *graph.Graph, values node, v *layout.View, shape layout.Shape) (node, error) {
	axes := make([]phases, len(shape))
	var split, rounded layout.Shape
	choices := 1
	for a, n := range shape {
		p := phasesOf(v, a, n)
		if split = append(split, p.periods); p.width > 1 {
			split = append(split, p.width)
		}
		axes[a], rounded, choices = p, append(rounded, p.periods*p.width), choices*len(p.runs)
	}

	var pieces []node
	var parts []graph.Part
	covered := 0
	for choice := range choices {
		if err := g.CheckSize(); err != nil {
			return nil, err
		}
		terms, place := piece(axes, choice, split, len(v.Shape))
		if !terms.Misses(values.Shape) {
			pieces, parts = append(pieces, sum(g, values, terms, len(split), choices > 1)), append(parts, graph.PartOf(values.Type, split, place))
			covered += place.Shape.Size()
		}
	}
	if covered < split.Size() { // some phases lie between the windows
		pieces = slices.Insert(pieces, 0, g.Broadcast(g.Const(dtype.Scalar{Type: values.Type}), split))
		parts = slices.Insert(parts, 0, graph.PartOf(values.Type, split, layout.Identity(split)))
	}
	whole := pieces[0]
	if len(pieces) > 1 {
		whole = g.Assemble(split, pieces, parts)
	}
	return g.View(g.Reshape(whole, rounded), layout.Identity(shape)), nil
}

// piece returns the place of one choice of runs in the split result, and the view of the
// values that has its terms. That view has the axes of the place, and then those to sum along.
func piece(axes []phases, choice int, split layout.Shape, rank int) (terms, place *layout.View) {
	place = layout.Identity(slices.Clone(split))
	terms = &layout.View{Shape: slices.Clone(split), From: make([]layout.Source, rank)}
	next := 0
	for _, p := range axes {
		r := p.runs[choice%len(p.runs)]
		choice /= len(p.runs)
		window, tap := layout.Source{Axis: next, Start: r.window, Step: 1}, layout.Source{Start: r.tap}
		if next++; p.width > 1 {
			place.From[next].Start, place.Shape[next], terms.Shape[next] = r.first, r.length, r.length
			tap = tap.Plus(next, 1)
			next++
		}
		if r.terms > 1 {
			// Start from the last term, so that the windows run forwards over the values, as a convolution's do.
			window.Start, tap.Start = window.Start-(r.terms-1)*p.windowStep, tap.Start+(r.terms-1)*p.tapStep
			window, tap = window.Plus(len(terms.Shape), p.windowStep), tap.Plus(len(terms.Shape), -p.tapStep)
			terms.Shape = append(terms.Shape, r.terms)
		}
		if p.Step != 0 {
			terms.From[p.Axis] = window
		}
		if p.Dilation != 0 {
			terms.From[p.Tap] = tap
		}
	}
	return terms, place
}
