package grad

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// builder lets the rules read as formulas.
type builder struct{ *graph.Graph }

func (b builder) add(x, y node) node { return b.Map(kernel.Add, x, y) }
func (b builder) sub(x, y node) node { return b.Map(kernel.Sub, x, y) }
func (b builder) mul(x, y node) node { return b.Map(kernel.Mul, x, y) }
func (b builder) div(x, y node) node { return b.Map(kernel.Div, x, y) }
func (b builder) eq(x, y node) node  { return b.Map(kernel.Eq, x, y) }
func (b builder) and(x, y node) node { return b.Map(kernel.And, x, y) }
func (b builder) or(x, y node) node  { return b.Map(kernel.Or, x, y) }
func (b builder) neg(x node) node    { return b.Map(kernel.Neg, x) }
func (b builder) isNaN(x node) node  { return b.Map(kernel.Ne, x, x) }

func (b builder) times(v float64, x node) node { return b.mul(b.number(x, v), x) }
func (b builder) is(x node, v float64) node    { return b.eq(x, b.number(x, v)) }
func (b builder) below(x node, v float64) node { return b.Map(kernel.Lt, x, b.number(x, v)) }

// clamp limits x to ±bound.
func (b builder) clamp(x node, bound float64) node {
	return b.Map(kernel.Min, b.Map(kernel.Max, x, b.number(x, -bound)), b.number(x, bound))
}

func (b builder) where(cond, x, y node) node { return b.Map(kernel.Select, cond, x, y) }

// only returns x where cond holds, and 0 elsewhere.
func (b builder) only(cond, x node) node { return b.where(cond, x, b.number(x, 0)) }

// orNaN returns the gradient g, or NaN where a slope is undefined. A g of 0 stays 0, since
// the result is then not used: Where(IsNaN(x), 0, x.Abs()) has no NaN in its gradient.
func (b builder) orNaN(undefined, g node) node { return b.nanOr(undefined, g, g) }

// nanOnly is orNaN with 0 in place of g, for an operand that was not chosen.
func (b builder) nanOnly(undefined, g node) node { return b.nanOr(undefined, g, b.number(g, 0)) }

func (b builder) nanOr(undefined, g, otherwise node) node {
	grad := b.where(b.and(undefined, b.Map(kernel.Ne, g, b.number(g, 0))), b.number(g, math.NaN()), otherwise)
	return b.Deriving(grad, graph.Same, b.where(undefined, g, otherwise)) // so that package rows sees it as linear in g
}

// number returns v as a constant of like's type.
func (b builder) number(like node, v float64) node { return b.Const(dtype.Float(v).To(like.Type)) }

func (b builder) zeros(like node, shape layout.Shape) node {
	return b.Broadcast(b.number(like, 0), shape)
}

// wide returns a half as float32, in which it is summed.
func (b builder) wide(x node) node {
	if dtype.IsHalf(x.Type) {
		return b.Cast(x, dtype.Float32)
	}
	return x
}

func (b builder) sum(x node, axes []int) node {
	if len(axes) == 0 {
		return x
	}
	terms := b.wide(x)
	return b.Cast(b.Reduce(kernel.Fold(kernel.Add, terms.Type), axes, terms)[0], x.Type)
}

// spread repeats x along the axes that were reduced from a shape.
func (b builder) spread(x node, shape layout.Shape, axes []int) node {
	return b.View(x, layout.Place(x.Shape, shape, shape.Others(axes)))
}

// every returns n positions along an axis of x, a step apart.
func (b builder) every(x node, axis, start, step, n int) node {
	return b.View(x, strided(x.Shape, axis, start, step, n))
}

func strided(shape layout.Shape, axis, start, step, n int) *layout.View {
	v := layout.Stretch(shape, axis, start, n)
	v.From[axis].Step = step
	return v
}

func (b builder) flipped(x node, axis int) node {
	return b.every(x, axis, x.Shape[axis]-1, -1, x.Shape[axis])
}

// piece is an array with the place that it is to have in another.
type piece struct {
	value node
	at    *layout.View
}

// join returns the array that the pieces cover, each over those before it.
func (b builder) join(shape layout.Shape, pieces ...piece) node {
	var values []node
	var parts []graph.Part
	for _, p := range slices.DeleteFunc(slices.Clone(pieces), func(p piece) bool { return p.at.Shape.Size() == 0 }) {
		values, parts = append(values, p.value), append(parts, graph.PartOf(p.value.Type, shape, p.at))
	}
	if values == nil {
		return b.zeros(pieces[0].value, shape)
	}
	return b.Assemble(shape, values, parts)
}

// orZeros returns the gradient g for x, with nil spelled out as zeros.
func (b builder) orZeros(g, x node) node {
	if g == nil {
		return b.zeros(x, x.Shape)
	}
	return g
}
