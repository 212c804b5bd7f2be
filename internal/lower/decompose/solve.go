package decompose

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// This file has the rules for LU, Cholesky and the solvers. Each is written once, for either [method].

// unlessEmpty returns a rule that gives zeros if some argument has no elements, and otherwise follows another.
func unlessEmpty(otherwise rule) rule {
	return func(b builder, r kernel.Routine, args []node) (results []node) {
		if !slices.ContainsFunc(args, func(x node) bool { return x.Shape.Size() == 0 }) {
			return otherwise(b, r, args)
		}
		for _, l := range r.Results(graph.Layouts(args)) {
			results = append(results, b.Broadcast(b.Const(dtype.Scalar{Type: l.Type}), l.Shape))
		}
		return results
	}
}

// reasonsOfLU returns why each matrix cannot be solved, or 0.
func (b builder) reasonsOfLU(a, pivots node) node {
	nonzero := b.Map(kernel.Ne, pivots, b.Const(dtype.Scalar{Type: pivots.Type}))
	return b.reasons(b.finiteIfFactored(a, pivots, asItIs), requirement{b.allOf(nonzero, 2), fault.MatrixSingular})
}

// finiteIfFactored is the requirement that the part of a stack that was read is finite, given the diagonals of its factors. A NaN or
// an infinity always spreads to those, so large matrices are read again only if one is there. It may also have come of an overflow.
func (b builder) finiteIfFactored(a, diagonals node, read func(*graph.Graph, node) node) requirement {
	const minSize = 128 // at which a pass over a matrix takes much longer than a branch
	if columns(a) < minSize {
		return b.finite(read(b.Graph, a))
	}
	yes, no := graph.NewBody(graph.Layouts([]node{a})), graph.NewBody(graph.Layouts([]node{a}))
	yes.Origin, no.Origin = b.Origin, b.Origin
	yes.Outputs = []node{yes.Broadcast(yes.Const(dtype.Int(1).To(dtype.Bool)), a.Shape[:1])}
	no.Outputs = []node{no.AllFinite(read(no.Graph, no.Inputs[0]), []int{1, 2})}
	return requirement{b.Branch(b.AllFinite(diagonals, layout.Span(0, len(diagonals.Shape))), yes, no, a)[0], fault.MatrixNotFinite}
}

// allOf reports whether some Bools all hold along their last few axes.
func (b builder) allOf(x node, axes int) node {
	return b.Reduce(kernel.Fold(kernel.And, dtype.Bool), layout.Span(len(x.Shape)-axes, axes), x)[0]
}

func decomposeLU(b builder, _ kernel.Routine, args []node) []node {
	out := b.solving(args, maxPivotedInLanes, func(b builder, m *method, in []node) []node {
		a := m.prepare(b.Graph, in[0])
		factors, order, pivots := m.lu(b.Graph, a)
		return []node{factors, order, pivots, b.reasonsOfLU(a, pivots)}
	})
	return append(out[:3], b.statusOf(out[3]))
}

func decomposeElimination(b builder, _ kernel.Routine, args []node) []node {
	out := b.solving(args, maxPivotedInLanes, func(b builder, m *method, in []node) []node {
		e := m.eliminate(b.Graph, in)
		return []node{e.pivots, b.reasonsOfLU(e.a, e.diagonal), e.x}[:1+len(in)]
	})
	out[1] = b.statusOf(out[1])
	return out
}

func decomposeSolveLU(b builder, r kernel.Routine, args []node) []node {
	const lower, upper, unit, general = true, false, true, false
	return b.solving(args[1:], maxInLanes, func(b builder, m *method, in []node) []node {
		g := b.Graph
		factors, order, x := m.prepare(g, in[0]), m.prepare(g, in[1]), m.prepare(g, in[2])
		if r.(kernel.SolveLU).Adjoint { // Aᴴ = Uᴴ·Lᴴ·P
			x = m.triangular(g, g.Adjoint(factors), x, lower, general)
			return []node{m.permute(g, m.triangular(g, g.Adjoint(factors), x, upper, unit), order, true)}
		}
		x = m.triangular(g, factors, m.permute(g, x, order, false), lower, unit)
		return []node{m.triangular(g, factors, x, upper, general)}
	})
}

func decomposeSolveTriangular(b builder, r kernel.Routine, args []node) []node {
	s := r.(kernel.SolveTriangular)
	return b.solving(args, maxInLanes, func(b builder, m *method, in []node) []node {
		return []node{m.triangular(b.Graph, m.prepare(b.Graph, in[0]), m.prepare(b.Graph, in[1]), s.Lower, s.Unit)}
	})
}

func decomposeCholesky(b builder, _ kernel.Routine, args []node) []node {
	out := b.solving(args, maxInLanes, func(b builder, m *method, in []node) []node {
		a := m.prepare(b.Graph, in[0])
		l := m.cholesky(b.Graph, a)
		return []node{l, b.reasonsOfCholesky(a, l)}
	})
	return []node{out[0], b.statusOf(out[1])}
}

// reasonsOfCholesky returns why each matrix has no factor, or 0.
func (b builder) reasonsOfCholesky(a, l node) node {
	diagonal := b.Real(b.Diagonal(l))
	positive := b.Map(kernel.Lt, b.Const(dtype.Scalar{Type: diagonal.Type}), diagonal)
	lower := func(g *graph.Graph, a node) node { return g.Triangle(a, true, false) }
	return b.reasons(b.finiteIfFactored(a, diagonal, lower), requirement{b.allOf(positive, 1), fault.MatrixIndefinite})
}
