package simplify

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/meter"
)

// Padding an array with a constant, or joining it with constants, assembles a new one. That is the quickest way if
// the result must be in memory. If kernels only read it, it can become a Window, and they load the array with bounds.

// unstorePadding replaces each such Assemble where that pays.
func unstorePadding(m *meter.Meter, b graph.Body) (graph.Body, error) {
	if !b.Has(func(n *graph.Node) bool { return paddedPiece(n) >= 0 }) {
		return b, nil
	}
	read := readersOf(b)
	return b.Rewrite(m, graph.Rewrite{Replace: func(g *graph.Graph, n *graph.Node, args []*graph.Node) *graph.Node {
		i := paddedPiece(n)
		if i < 0 || !read[n.ID].preferBounds(n, n.Args[i]) {
			return nil
		}
		v := layout.Identity(n.Shape)
		for a, from := range n.Parts()[i].View.From {
			v.From[a].Start = -from.Start
		}
		return g.Window(args[i], v, n.Args[(i+1)%len(n.Args)].Number().Scalar())
	}})
}

// paddedPiece returns which piece of n is a box that has one constant all around it, or -1 if n is no such Assemble.
func paddedPiece(n *graph.Node) int {
	if n.Kind != graph.Assemble || len(n.Args) < 2 {
		return -1
	}
	i := slices.IndexFunc(n.Args, func(piece *graph.Node) bool { return piece.Number() == nil })
	if i < 0 {
		return -1
	}
	fill, total := n.Args[(i+1)%len(n.Args)].Number(), 0
	for j, piece := range n.Args {
		if total += piece.Shape.Size(); j != i && (fill == nil || piece.Number() != fill) {
			return -1
		}
	}
	v := n.Parts()[i].View
	if total != n.Shape.Size() || len(v.Shape) != len(n.Shape) || !slices.Equal(v.Shape, n.Args[i].Shape) {
		return -1
	}
	for a, from := range v.From {
		if from != (layout.Source{Axis: a, Start: from.Start, Step: 1}) {
			return -1
		}
	}
	return i
}

// readers is a set of the ways in which an array is read. A product, and a reduction of
// sliding windows, add nothing to it: they copy a tile of the array first, with its padding.
type readers uint8

const (
	asWhole     readers = 1 << iota // as an output, or by a step that needs all of it in memory
	byElement                       // by elementwise work
	byReduction                     // by a reduction, perhaps after such work
)

const (
	// smallArray is the most elements at which the launches that write a border cost more than any bounds do.
	smallArray = 1 << 10
	// longRow is the length of a row from which few of its registers lie at an edge.
	longRow = 64
	// largeArray is the fewest elements at which writing the padded array to main memory costs as much as a reduction's bounds.
	largeArray = 1 << 22
)

// preferBounds reports whether the readers of a padded array are quicker to load its piece with bounds than to have it stored.
func (r readers) preferBounds(padded, piece *graph.Node) bool {
	switch {
	case r&asWhole != 0:
		return false
	case r == 0 || padded.Shape.Size() <= smallArray:
		return true
	case piece.Kind == graph.Map: // its work is free of bounds only if it writes the padded array
		return false
	case padded.Shape[len(padded.Shape)-1] < longRow:
		return r == byElement && hasThinBorder(padded.Shape, piece.Shape)
	}
	// A bound costs about as much as a reduction's own work, and more than that on narrow types.
	return padded.Type.Size() >= 4 && (r == byElement || padded.Shape.Size() >= largeArray)
}

// hasThinBorder reports whether there are so few places at the edges that a CPU gives each its own code, which tests no bounds.
func hasThinBorder(padded, piece layout.Shape) bool {
	const thickest, mostPlaces = 3, 27
	places := 1
	for a, n := range padded {
		if places *= 1 + n - piece[a]; n-piece[a] > thickest || places > mostPlaces {
			return false
		}
	}
	return true
}

// readersOf returns the readers of each node, by ID.
func readersOf(b graph.Body) []readers {
	all, live := make([]readers, len(b.Nodes)), b.Live()
	for _, n := range b.Outputs {
		all[n.ID] = asWhole
	}
	for _, n := range slices.Backward(b.Nodes) {
		r := asWhole
		switch own := all[n.ID]; {
		case !live[n.ID], n.Kind == graph.Contract:
			r = 0
		case n.Kind == graph.View:
			r = own
		case n.Kind == graph.Window:
			r = own &^ byReduction
		case n.Kind == graph.Map:
			r = byElement | own&byReduction
		case n.Kind == graph.Reduce:
			r = byReduction
		}
		for _, arg := range n.Args {
			all[arg.ID] |= r
		}
	}
	return all
}
