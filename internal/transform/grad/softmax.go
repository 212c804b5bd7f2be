package grad

import (
	"math"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// The gradients of Softmax, LogSoftmax and LogSumExp are all made from the softmax's weights p.
// A term of -Inf is masked: its weight is 0, even if every term of its row is masked.

// allMasked tells the rows whose maximum is -Inf.
func (s step) allMasked() node { return s.is(s.Rule.Args[1], math.Inf(-1)) }

// reciprocal returns 1/sum for each row, but 0 if the row is masked and NaN if it has a NaN.
func (s step) reciprocal(sum node) node {
	peak := s.Rule.Args[1]
	return s.where(s.allMasked(), s.number(sum, 0), s.where(s.isNaN(peak), peak, s.div(s.number(sum, 1), sum)))
}

// weights returns p. Terms of +Inf share it equally.
func (s step) weights() node {
	in, axes := s.Rule.Args[:3], s.Rule.Axes
	e := s.Map(kernel.Lesser, in[2], s.number(in[2], 1)) // this is 1 where Inf - Inf gave NaN
	return s.DerivingAlong(s.mul(e, s.across(s.reciprocal(s.sum(e, axes)))), graph.Softmax, axes, in...)
}

// centred returns g - p Σg, which sums to 0.
func (s step) centred(g, p node) node { return s.sub(g, s.mul(p, s.across(s.sum(g, s.Rule.Axes)))) }

// softmax returns g p - p Σ(g p).
func (s step) softmax() node {
	zero := s.number(s.Node, 0)
	p := s.where(s.across(s.allMasked()), zero, s.Node)
	// The gradient for a weight of 0 may be infinite, as it is after a square root.
	grad := s.centred(s.mul(s.where(s.is(p, 0), zero, s.g), p), p)
	// Where one weight is nearly 1, its element has cancelled to rounding noise. Centring
	// again makes that element minus the sum of the others, which are accurate.
	return s.Deriving(s.centred(grad, p), graph.Same, grad)
}

// logSoftmax returns g - p Σg. The greatest term's p may have rounded to 1, so there it
// computes (g - Σg) + (1 - p) Σg, and takes 1 - p from the sum of the other terms.
func (s step) logSoftmax() node {
	g, e, rest := s.g, s.Rule.Args[2], s.Rule.Args[3]
	unlessMasked := func(y node) node { return s.across(s.where(s.allMasked(), s.number(y, 0), y)) }
	total := s.sum(g, s.Rule.Axes)
	sum := s.add(s.number(rest, 1), rest)
	share := s.mul(total, s.reciprocal(sum))
	ofGreatest := s.add(s.sub(g, unlessMasked(total)), unlessMasked(s.mul(share, rest)))
	isSmall := s.Map(kernel.Lt, e, s.across(s.times(0.75, sum))) // not so in a masked row, where e is NaN
	grad := s.where(isSmall, s.sub(g, s.mul(e, s.across(share))), ofGreatest)
	return s.Deriving(grad, graph.Same, s.centred(g, s.weights()))
}
