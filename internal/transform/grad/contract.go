package grad

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

// contract gives g·rightᴴ for the left operand, and leftᴴ·g for the right one.
func (s step) contract() ([]node, error) {
	c, left, right := s.Contraction(), s.Args[0], s.Args[1]
	rows, columns := len(left.Shape)-c.Batch-c.Depth, len(right.Shape)-c.Batch-c.Depth
	forLeft := s.Contract(graph.Contraction{Batch: c.Batch, Depth: columns}, s.Type, s.g, s.transposed(s.Conj(right), c.Batch, c.Depth))
	forRight := s.Contract(graph.Contraction{Batch: c.Batch, Depth: rows}, s.Type, s.transposed(s.Conj(left), c.Batch, rows), s.g)
	return []node{s.Cast(forLeft, left.Type), s.Cast(forRight, right.Type)}, nil
}

// transposed moves the n axes that follow a batch to the end.
func (b builder) transposed(x node, batch, n int) node {
	axes := layout.Span(0, len(x.Shape))
	v, _ := layout.Transpose(x.Shape, slices.Concat(axes[:batch], axes[batch+n:], axes[batch:batch+n])) // they are a permutation
	return b.View(x, v)
}
