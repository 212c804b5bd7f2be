package grad

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// plus adds two gradients, of which the first may be nil.
//
// The gradient of a slice or a gather is zeros with a few elements set. Adding
// such an array would pass over all of it, and a loop over n slices would take
// time n². So those few elements are added into the sum by an update, which can
// run in place.
func (b builder) plus(sum, g node) node {
	switch {
	case sum == nil:
		return g
	case fitsBeside(sum, g):
		return b.beside(sum, g)
	case isSparse(sum) && sum.Kind == graph.Assemble && isSparse(g): // as an addition does, this turns -0 into 0
		return b.addInto(b.addInto(sum.Base(), sum), g)
	case isSparse(g):
		return b.addInto(sum, g)
	case isSparse(sum):
		return b.addInto(g, sum)
	}
	return b.Map(kernel.Add, sum, g)
}

// isSparse reports whether g is zeros with one piece, of at most half its size, set or added.
func isSparse(g node) bool {
	base := g.Base()
	switch {
	case base == nil || !isZeros(base) || 2*g.Args[1].Shape.Size() > g.Shape.Size():
		return false
	case g.Kind == graph.Scatter:
		return g.Reducer() != nil && g.Reducer().Folds(kernel.Add)
	}
	return len(g.Args) == 2 && !isZeros(g.Args[1])
}

// maxPieces bounds the slices whose gradients are joined, and not added one by one.
const maxPieces = 8

// fitsBeside reports whether two gradients are zeros with pieces set, and g's one piece has the shape of the others and overlaps none.
func fitsBeside(sum, g node) bool {
	isPieces := func(x node) bool { return x.Kind == graph.Assemble && x.Base() != nil && isZeros(x.Base()) }
	if !isPieces(sum) || !isPieces(g) || len(g.Args) > 2 || len(sum.Args) > maxPieces || !slices.Equal(sum.Args[1].Shape, g.Args[1].Shape) {
		return false
	}
	parts := slices.Concat(sum.Parts()[1:], g.Parts()[1:])
	for i, part := range parts {
		if slices.ContainsFunc(parts[:i], func(other graph.Part) bool { return mayOverlap(part.View, other.View) }) {
			return false
		}
	}
	return true
}

// mayOverlap reports whether the ranges of two views of one array meet along every axis.
func mayOverlap(v, w *layout.View) bool {
	for axis := range v.From {
		low, high := v.Range(axis)
		if otherLow, otherHigh := w.Range(axis); high < otherLow || otherHigh < low {
			return false
		}
	}
	return true
}

// beside returns the sum of two gradients that fitsBeside accepts. Once the pieces cover the array, as those for
// the gates of a recurrent network do, the zeros go, and one kernel can write all the pieces.
func (b builder) beside(sum, g node) node {
	pieces, parts, covered := slices.Concat(sum.Args, g.Args[1:]), slices.Concat(sum.Parts(), g.Parts()[1:]), 0
	for i := 1; i < len(pieces); i++ {
		if covered += pieces[i].Shape.Size(); i == len(pieces)-1 || len(pieces) == 3 { // as an addition does, this turns -0 into 0
			pieces[i] = b.add(b.number(g, 0), pieces[i])
		}
	}
	if covered == g.Shape.Size() {
		pieces, parts = pieces[1:], parts[1:]
	}
	return b.Assemble(g.Shape, pieces, parts)
}

func isZeros(x node) bool {
	if x.Kind == graph.View {
		x = x.Args[0]
	}
	return x.IsConst() && x.Scalar() == dtype.Scalar{Type: x.Type}
}

// addInto returns the sum of x and a sparse gradient, as an update of x.
func (b builder) addInto(x, sparse node) node {
	values := sparse.Args[1]
	if sparse.Kind == graph.Scatter {
		return b.Scatter(sparse.Reducer(), x, values, sparse.View(), sparse.Axes(), sparse.Args[2:]...)
	}
	at, old := sparse.Parts()[1].View, b.number(x, 0)
	if !isZeros(x) {
		old = b.View(x, at)
	}
	return b.join(x.Shape, piece{x, layout.Identity(x.Shape)}, piece{b.add(old, b.Reshape(values, at.Shape)), at})
}
