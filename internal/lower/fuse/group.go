package fuse

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/target"
)

// group is the nodes that will become one kernel. The kernel runs over a box of
// points, whose lengths are dims. If it reduces, a row is the points that one result covers.
type group struct {
	costs *target.Costs
	id    int
	shape layout.Shape // of the array that it was opened for
	dims  []int        // shape without its axes of length 1, then any added by a reduction

	// Once the group has rows, inner lists the dimensions that run along them.
	inner    []int
	trailing bool // its reductions are over their operands' last axes
	reduces  bool
	rowless  bool       // it must never have rows, so that it can work in place
	special  graph.Kind // set if it holds a Contract, Scan, Scatter, Call or Exchange; it then takes no other reduction

	uses    []*use // in the order placed: consumers before producers
	stores  []*use
	pieces  []piece
	written *node  // the node that its pieces are parts of, or that it runs as a step of its own
	slot    int    // which array of written the pieces are parts of
	frame   *frame // set if it runs a loop or a branch
	loads   int    // how many uses will be loaded, counting those that are still undecided
	sources uint64
}

// use is a group's need for a node at an index.
type use struct {
	group *group
	node  *node
	index index

	inRow   bool // it is needed within a pass over the group's rows
	operand bool // it is part of an operand of a contraction

	computed bool // it is computed from args, and not loaded
	args     []*use
	values   []kernel.Value // one, or a Reduce's accumulators
}

func (f *fuser) open(shape layout.Shape) *group {
	g := &group{costs: &f.Costs, id: len(f.groups), shape: shape, dims: stepped(shape)}
	f.groups = append(f.groups, g)
	return g
}

// stepped returns the lengths other than 1.
func stepped(shape layout.Shape) []int {
	return slices.DeleteFunc(slices.Clone(shape), func(n int) bool { return n == 1 })
}

// spread returns the index that walks the axes of shape along the given
// dimensions, in order, skipping axes of length 1.
func spread(shape layout.Shape, dims []int) index {
	axes := make([]affine, len(shape))
	for a, n := range shape {
		if n != 1 {
			axes[a], dims = along(dims[0]), dims[1:]
		}
	}
	return index{axes: axes}
}

// whole returns the index that walks an array of the group's own shape.
func (g *group) whole() index { return spread(g.shape, layout.Span(0, len(g.dims))) }

// hasRoom reports whether the group can take one more node with n operands.
func (g *group) hasRoom(operands int) bool {
	return len(g.uses) < g.costs.MaxNodes && g.loads+len(g.stores)+len(g.pieces)+operands <= g.costs.MaxBuffers+1
}

// rest returns the dimensions along which ix does not vary.
func (g *group) rest(ix index) []int {
	var rest []int
	varies := ix.varies()
	for d := range g.dims {
		if !varies.Has(d) {
			rest = append(rest, d)
		}
	}
	return rest
}

// repeats returns how many times each element of ix would be computed, if the group's
// loops were nested in order. Loops inside the last that ix varies along do not count.
func (g *group) repeats(ix index) int {
	n := 1
	for _, d := range g.rest(ix) {
		if d < bits.Len64(uint64(ix.varies())) {
			n *= g.dims[d]
		}
	}
	return n
}

// revisitable reports whether rows of the given lengths stay in cache between passes.
func (g *group) revisitable(row layout.Shape, trailing bool) bool {
	return row.Size() <= g.costs.MaxStridedRow || trailing && row.Size() <= g.costs.MaxRow
}

// trails reports whether axes are the last axes of shape, ignoring those of length 1.
func trails(shape layout.Shape, axes []int) bool {
	first := slices.IndexFunc(axes, func(a int) bool { return shape[a] != 1 })
	return first < 0 || shape.Pick(axes).Size() == shape[axes[first]:].Size()
}

// admitStore reports whether the group can store u. That needs one element of u for
// each point, or one for each row. In the second case, a group without rows is given them.
func (g *group) admitStore(u *use) bool {
	if u.operand || g.special == graph.Scatter || !u.index.covers(u.node.Shape, g.dims) {
		return false
	}
	rest := g.rest(u.index)
	if u.node.IsReplacing() && (g.inner != nil || rest != nil) {
		return false
	}
	if g.inner == nil && rest != nil && !g.rowless {
		if trailing := trails(g.dims, rest); g.revisitable(layout.Shape(g.dims).Pick(rest), trailing) {
			g.inner, g.trailing = rest, trailing
		}
	}
	return rest == nil && g.special != graph.Contract || slices.Equal(rest, g.inner)
}

// isPlain reports whether the group holds nothing that restricts what else it may.
func (g *group) isPlain() bool { return g.special == graph.Input }

// admitScan reports whether the group can compute the Scan at u, one result for
// each point. If so, the group has rows along its axis afterwards.
func (g *group) admitScan(u *use) bool {
	n := u.node
	if !g.isPlain() || g.inner != nil || g.rowless || !u.index.covers(n.Shape, g.dims) || g.rest(u.index) != nil {
		return false
	}
	g.inner, g.special = []int{len(u.index.axes[n.Axes()[0]].steps) - 1}, graph.Scan
	return true
}

// admitReduction reports whether the group can compute the Reduce or Contract at
// u, one result for each row. If so, the group has rows of that length afterwards.
func (g *group) admitReduction(u *use) bool {
	n := u.node
	if n.Kind == graph.Scan {
		return g.admitScan(u)
	}
	from, axes, product := n.Args[0].Shape, n.Axes(), n.Kind == graph.Contract
	row, trailing := stepped(from.Pick(axes)), trails(from, axes)
	if !g.isPlain() || g.rowless || !u.index.covers(n.Shape, g.dims) {
		return false
	}
	switch rest := g.rest(u.index); {
	case g.inner == nil && rest == nil:
		g.inner = layout.Span(len(g.dims), len(row))
		g.dims = append(g.dims, row...)
	case product, !slices.Equal(layout.Shape(g.dims).Pick(rest), row):
		return false
	case g.inner != nil && (!slices.Equal(rest, g.inner) || g.trailing != trailing):
		return false
	case g.inner == nil && trailing != trails(g.dims, rest):
		return false
	case (u.inRow || !g.reduces) && !g.revisitable(row, trailing):
		return false
	default:
		g.inner = rest
	}
	if g.trailing, g.reduces = trailing, true; product {
		g.special = graph.Contract
	}
	return true
}
