package grad

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// When many small systems share a parameter, each step's gradient for it is a sum over the systems.
// That would tie them together. So each system sums its own share over the steps, and the shares are added up
// afterwards. The reverse loop's members are then as independent as the forward one's, and it too fits one kernel.

const (
	// A parameter of at most fewShared elements is treated so, if each is a sum of more terms than that.
	fewShared = 16
	// With more than mostShares terms in all, the launches of a step matter less than the memory of the shares.
	mostShares = 1 << 14
)

// share is a term of a leaf's gradient that is not yet summed along some axes.
type share struct {
	term
	parts node
	axes  []int
}

// underSum returns the sum or product that g is, but for casts and views.
func underSum(g node) node {
	for isPlainView(g) || g.Rule == nil && g.Op() == kernel.Cast && g.Args[0].Type.IsFloat() {
		g = g.Args[0]
	}
	return g
}

// keepApart takes a term of a leaf's gradient as shares, and reports whether it suits that.
func (r *reversal) keepApart(leaf, g node) bool {
	s, n := share{term: term{leaf, g}}, underSum(g)
	suits := func(terms int) bool {
		return n.Rule == nil && n.Shape.Size() <= fewShared && terms > fewShared && terms <= mostShares/max(n.Shape.Size(), 1)
	}
	switch {
	case n.Kind == graph.Result && n.Args[0].Kind == graph.Reduce:
		sum := n.Args[0]
		if s.parts, s.axes = sum.Args[0], sum.Axes(); sum.Guard() != nil || !sum.Reducer().Folds(kernel.Add) || !suits(s.parts.Shape.Pick(s.axes).Size()) {
			return false
		}
	case n.Kind == graph.Contract && n.Contraction().Batch == 0 && suits(n.Args[0].Shape.Pick(n.Axes()).Size()):
		left, right := n.Args[0], n.Args[1]
		shape := slices.Concat(left.Shape, right.Shape[len(n.Axes()):])
		spread := func(x node, first int) node {
			return r.View(r.Cast(x, n.Type), layout.Place(x.Shape, shape, layout.Span(first, len(x.Shape))))
		}
		s.parts, s.axes = r.Map(kernel.Mul, spread(left, 0), spread(right, len(shape)-len(right.Shape))), n.Axes()
	default:
		return false
	}
	for i, other := range r.shares {
		if other.leaf == leaf && slices.Equal(other.parts.Shape, s.parts.Shape) && slices.Equal(other.axes, s.axes) && sameWrapping(other.node, g) {
			r.shares[i].parts = r.Map(kernel.Add, other.parts, s.parts)
			return true
		}
	}
	r.shares = append(r.shares, s)
	return true
}

// sameWrapping reports whether two terms are made from their sums by the same casts and views.
func sameWrapping(x, y node) bool {
	if x == underSum(x) || y == underSum(y) {
		return x == underSum(x) && y == underSum(y) && x.Type == y.Type
	}
	return slices.Equal(x.AppendKey(nil), y.AppendKey(nil)) && sameWrapping(x.Args[0], y.Args[0])
}

// addUp returns a term, given its shares.
func (b builder) addUp(s share, g, parts node) node {
	if g == underSum(g) {
		return b.Cast(b.sum(parts, s.axes), g.Type)
	}
	return b.Like(g, g.Shape, b.addUp(s, g.Args[0], parts))
}
