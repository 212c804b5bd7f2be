package grad

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// byRule is the way back through a node that is marked with a [graph.Rule].
func (s step) byRule() ([]node, error) {
	g, z, in := s.g, s.Node, s.Rule.Args
	zero := s.number(z, 0)
	switch s.Rule.As {
	case graph.Same:
		return []node{g}, nil
	case graph.Chosen:
		return []node{s.orNaN(s.isNaN(z), g)}, nil
	case graph.PseudoInverse:
		return []node{s.pseudoInverse(in[0], z, g)}, nil
	case graph.ReLU: // asks the result, which is more likely to be in memory than the argument
		return []node{s.where(s.Map(kernel.Lt, zero, z), g, s.nanOnly(s.isNaN(z), g))}, nil
	case graph.Sigmoid:
		return []node{s.mul(g, s.sigmoidSlope(in[0]))}, nil
	case graph.SigmoidSlope:
		return []node{s.mul(g, s.mul(z, s.Map(kernel.Tanh, s.times(-0.5, in[0]))))}, nil
	case graph.Gated:
		gate, _ := s.sigmoids(in[1])
		return []node{s.mul(g, gate), s.mul(g, s.mul(in[2], s.sigmoidSlope(in[1])))}, nil
	case graph.Multiply:
		return []node{s.product(g, s.Conj(in[1])), s.product(g, s.Conj(in[0]))}, nil
	case graph.LogAddExp:
		x, y := in[0], in[1]
		gap := s.sub(x, y)
		ofX, ofY := s.sigmoids(s.where(s.and(s.eq(x, y), s.isNaN(gap)), zero, gap)) // equal infinities are a tie
		share := func(term, weight node) node { return s.where(s.is(term, math.Inf(-1)), zero, s.mul(g, weight)) }
		return []node{share(x, ofX), share(y, ofY)}, nil
	case graph.Sloped:
		return []node{s.mul(in[1], s.across(s.mul(g, in[2])))}, nil
	case graph.Product:
		return s.productOfRows()
	case graph.Softmax:
		return []node{s.softmax()}, nil
	case graph.LogSumExp:
		return []node{s.mul(s.across(g), s.weights())}, nil
	case graph.LogSoftmax:
		return []node{s.logSoftmax()}, nil
	case graph.Determinant, graph.LogDeterminant, graph.DeterminantSign:
		return s.determinant(), nil
	case graph.SortDown:
		last := len(z.Shape) - 1
		return []node{s.flipped(s.unsort(g, s.neg(s.flipped(in[0], last)), false), last)}, nil
	case graph.CopySign:
		turned := s.Map(kernel.Ne, s.below(in[0], 0), s.signed(z))
		return []node{s.orNaN(s.isNaN(z), s.where(turned, s.neg(g), g))}, nil
	}
	return nil, &Error{Origin: z.Origin}
}

// across repeats a value for each row along that row, for a function of rows.
func (s step) across(y node) node { return s.spread(y, s.Rule.Args[0].Shape, s.Rule.Axes) }

// productOfRows multiplies by the slopes that came with the rule, which are right over the whole
// range. They have no derivatives, so those are taken from the gradient of the plain product.
func (s step) productOfRows() ([]node, error) {
	x, slopes := s.Rule.Args[0], s.Rule.Args[1]
	tuple := s.Reduce(kernel.Fold(kernel.Mul, x.Type), s.Rule.Axes, x)[0].Args[0]
	plain, err := step{builder: s.builder, Node: tuple, results: []node{s.g}, wanted: []bool{true}}.reduce()
	if err != nil {
		return nil, err
	}
	return []node{s.Deriving(s.product(s.across(s.g), slopes), graph.Same, plain[0])}, nil
}

// product returns x × y for partial products of many factors. It is 0 if either is, even
// if the other has overflowed. So are the products in its gradient.
func (b builder) product(x, y node) node {
	z := b.where(b.or(b.is(x, 0), b.is(y, 0)), b.number(x, 0), b.mul(x, y))
	return b.Deriving(z, graph.Same, b.Deriving(b.mul(x, y), graph.Multiply, x, y)) // so that package rows sees a product
}

// decay returns e^-|x|, which cannot overflow, and 1 more than that.
func (b builder) decay(x node) (e, sum node) {
	e = b.Map(kernel.Exp, b.neg(b.Map(kernel.Abs, x)))
	return e, b.add(e, b.number(x, 1))
}

// sigmoids returns the sigmoid of x and that of -x. They sum to 1, but the smaller cannot be had by subtracting.
func (b builder) sigmoids(x node) (ofX, ofMinusX node) {
	e, sum := b.decay(x)
	negative, one := b.below(x, 0), b.number(x, 1)
	return b.Deriving(b.div(b.where(negative, e, one), sum), graph.Sigmoid, x),
		b.Deriving(b.div(b.where(negative, one, e), sum), graph.Sigmoid, b.neg(x))
}

// sigmoidSlope returns the derivative of the sigmoid at x.
func (b builder) sigmoidSlope(x node) node {
	e, sum := b.decay(x)
	return b.Deriving(b.div(e, b.mul(sum, sum)), graph.SigmoidSlope, x)
}

// signed tells where the sign bit of x is set.
func (b builder) signed(x node) node {
	return b.below(b.Bitcast(x, dtype.Signed(x.Type.Size())), 0)
}
