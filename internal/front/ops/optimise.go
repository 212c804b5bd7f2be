package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// OptimiserAttrs is the attributes of Optimise. Package optim documents them, and checks them and the operands.
type OptimiserAttrs struct {
	Adam        bool // or else SGD
	WeightDecay float64

	Momentum, Dampening float64 // for SGD
	Nesterov            bool

	Betas     [2]float64 // for Adam
	Eps       float64
	AMSGrad   bool
	Decoupled bool // decays the parameter itself, as AdamW does, and not through its gradient
}

// Moments returns how many running averages the optimiser keeps for each parameter.
func (a OptimiserAttrs) Moments() int {
	if a.Adam {
		return 2 + oneIf(a.AMSGrad)
	}
	return oneIf(a.Momentum != 0)
}

// Optimise takes one step of an optimiser. Its operands are the number of steps so far and the learning rate,
// and then for each parameter its gradient, itself and its moments. Its results are the next value of each but the gradients.
// Every result is elementwise in what it replaces, so it can take that storage.
var Optimise = defineSeveral("optim.Step", func(b builder, in []node, a OptimiserAttrs) []node {
	steps, rate := in[0], in[1]
	if len(steps.Shape)+len(rate.Shape) > 0 {
		refuse(fault.Shape, "the count of steps and the learning rate must have no axes, not shapes %v and %v", steps.Shape, rate.Shape)
	}
	steps = b.withConst(kernel.Add, steps, 1)
	results, update := make([]node, 2), a.sgd
	if a.Adam {
		update = a.adam
	}
	for group := range slices.Chunk(in[2:], 2+a.Moments()) {
		state := group[1:]
		if !state[0].Type.IsFloat() {
			results = append(results, state...)
			continue
		}
		t := computeType(state[0].Type)
		wide := b.castAll(t, group...)
		grad := wide[0]
		if a.WeightDecay != 0 && !a.Decoupled {
			grad = b.add(grad, b.times(wide[1], a.WeightDecay))
		}
		for i, next := range update(b, b.Cast(steps, t), b.Cast(rate, t), grad, wide[1:]) {
			if next = b.Cast(next, state[i].Type); i == 0 {
				next = b.Replacing(next) // the moments are stored by the same kernel
			}
			results = append(results, next)
		}
	}
	// This copy comes last, after every use of the count whose storage it may take.
	results[0], results[1] = b.Replacing(steps), rate
	return results
})

// sgd returns the next state of one parameter: its value, and its velocity if it has one. Steps count from 1.
func (a OptimiserAttrs) sgd(b builder, step, rate, grad node, state []node) []node {
	if a.Momentum == 0 {
		return []node{b.sub(state[0], b.mul(rate, grad))}
	}
	pushed := grad
	if a.Dampening != 0 { // PyTorch does not dampen the first step
		pushed = b.mul(grad, b.where(b.equals(step, 1), b.constLike(step, 1), b.constLike(step, 1-a.Dampening)))
	}
	velocity := b.add(b.times(state[1], a.Momentum), pushed)
	direction := velocity
	if a.Nesterov {
		direction = b.add(grad, b.times(velocity, a.Momentum))
	}
	return []node{b.sub(state[0], b.mul(rate, direction)), velocity}
}

// adam is sgd for a state that has the value, the mean gradient and the mean squared gradient.
// For AMSGrad, it also has the greatest of the latter so far.
func (a OptimiserAttrs) adam(b builder, step, rate, grad node, state []node) []node {
	x, one := state[0], b.constLike(rate, 1)
	if a.WeightDecay != 0 && a.Decoupled {
		x = b.mul(x, b.sub(one, b.times(rate, a.WeightDecay)))
	}
	average := func(old, latest node, beta float64) node { return b.add(b.times(old, beta), b.times(latest, 1-beta)) }
	mean, squares := average(state[1], grad, a.Betas[0]), average(state[2], b.square(grad), a.Betas[1])
	moments := []node{mean, squares}
	if a.AMSGrad {
		squares = b.Map(kernel.Max, state[3], squares)
		moments = append(moments, squares)
	}
	// An average that began at 0 is too small by the factor 1 - beta^step. Computing that as written would cancel.
	bias := func(beta float64) node { return b.neg(b.Map(kernel.Expm1, b.times(step, math.Log(beta)))) }
	// Where every gradient has been 0, the root's infinite slope must not reach a gradient of the step itself.
	root := b.derivedAs(b.sqrt(squares), b.sqrt(b.where(b.equals(squares, 0), one, squares)))
	divisor := b.withConst(kernel.Add, b.mul(root, b.div(one, b.sqrt(bias(a.Betas[1])))), a.Eps)
	return append([]node{b.sub(x, b.mul(b.div(rate, bias(a.Betas[0])), b.div(mean, divisor)))}, moments...)
}

// ClipByNorm scales its operands alike, so that the 2-norm of all their elements is at most its attribute.
// Its results are those, and then the norm that they had. Integers pass through.
var ClipByNorm = defineSeveral("optim.ClipGradNorm", func(b builder, in []node, limit float64) []node {
	needLimit(limit)
	t, twoNorm := dtype.Float32, VectorNorm.With(NormAttrs{Order: 2})
	norms := []node{b.full(dtype.Scalar{Type: t}, layout.Shape{1})} // in case there is no other
	for _, x := range in {
		if x.Type.IsFloat() {
			t = dtype.Promote(t, x.Type)
			norms = append(norms, b.expandDims(b.step(twoNorm, b.Cast(x, computeType(x.Type))), []int{0}))
		}
	}
	norm := b.step(twoNorm, b.concat(0, b.castAll(t, norms...)...))
	scale := b.withConst(kernel.Min, b.div(b.constLike(norm, limit), b.withConst(kernel.Add, norm, 1e-6)), 1)
	return append(b.mapFloats(in, func(x node) node { return b.mul(x, b.Cast(scale, x.Type)) }), norm)
})

// ClipByValue limits the elements of its operands to ± its attribute. Integers pass through.
var ClipByValue = defineSeveral("optim.ClipGradValue", func(b builder, in []node, limit float64) []node {
	needLimit(limit)
	return b.mapFloats(in, func(x node) node { return b.clamped(x, -limit, limit) })
})

func needLimit(limit float64) {
	if !(limit >= 0) {
		refuse(fault.Argument, "the limit must be at least 0, not %v", limit)
	}
}

// mapFloats applies f to each node that is a float, in its computeType.
func (b builder) mapFloats(in []node, f func(node) node) []node {
	out := slices.Clone(in)
	for i, x := range in {
		if x.Type.IsFloat() {
			out[i] = b.Cast(f(b.Cast(x, computeType(x.Type))), x.Type)
		}
	}
	return out
}
