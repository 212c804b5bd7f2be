package grad

import (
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

func isZeros(x node) bool {
	if x.Kind == graph.View {
		x = x.Args[0]
	}
	return x.IsConst() && x.Scalar().Bits == 0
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
