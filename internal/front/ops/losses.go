package ops

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// LossReduction says how a loss combines its terms.
type LossReduction int

// The reductions, in the order of package nn's.
const (
	MeanLoss LossReduction = iota
	SumLoss
	EachLoss
	BatchMeanLoss
)

// LossAttrs is the attributes of a loss. Package nn documents which each one uses.
type LossAttrs struct {
	Given     Given // the optional weights, after the input and the target
	Reduction LossReduction
	Ignore    Option
	Smoothing float64
	Threshold float64 // where a loss turns from quadratic to linear
	LogTarget bool
}

// reduceLoss combines the terms of a loss.
func (b builder) reduceLoss(terms node, r LossReduction) node {
	all := layout.Span(0, len(terms.Shape))
	switch r {
	case MeanLoss:
		return b.plainMean(terms, all)
	case SumLoss:
		return b.fold(kernel.Add, terms, all)
	case BatchMeanLoss:
		return b.withConst(kernel.Div, b.fold(kernel.Add, terms, all), float64(terms.Shape[:min(len(all), 1)].Size()))
	case EachLoss:
	default:
		refuse(fault.Argument, "there is no reduction %d", r)
	}
	return terms
}

// lossType is the type of a loss: its input's, promoted with the target's if that is a float.
func lossType(in []node) dtype.DType {
	if in[1].Type.IsFloat() {
		return commonType(in[:2]...)
	}
	return in[0].Type
}

// The losses that have a term for each element of the input.
var (
	MSELoss = elementwiseLoss("mse_loss", func(b builder, in []node, _ LossAttrs) node { return b.square(b.sub(in[0], in[1])) })
	L1Loss  = elementwiseLoss("l1_loss", func(b builder, in []node, _ LossAttrs) node {
		d := b.sub(in[0], in[1])
		return b.derivedAs(b.abs(d), b.mul(d, b.step(Sign, d))) // so that the slope at 0 is 0
	})
	HuberLoss = elementwiseLoss("huber_loss", func(b builder, in []node, a LossAttrs) node {
		return b.huber(b.sub(in[0], in[1]), needNotNegative("Delta", cmp.Or(a.Threshold, 1)))
	})
	SmoothL1Loss = elementwiseLoss("smooth_l1_loss", func(b builder, in []node, a LossAttrs) node {
		beta := needNotNegative("Beta", cmp.Or(a.Threshold, 1))
		return b.withConst(kernel.Div, b.huber(b.sub(in[0], in[1]), beta), beta)
	})

	// BinaryCrossEntropy takes optional weights. BinaryCrossEntropyWithLogits also takes those of the positive side.
	BinaryCrossEntropy = elementwiseLoss("binary_cross_entropy", func(b builder, in []node, _ LossAttrs) node {
		return b.affine(b.binaryCrossEntropy(in[0], in[1]), in[2], nil)
	})
	BinaryCrossEntropyWithLogits = elementwiseLoss("binary_cross_entropy_with_logits", func(b builder, in []node, _ LossAttrs) node {
		x, t := in[0], in[1]
		positive := b.weighted(b.affine(t, in[3], nil), b.softplus(b.neg(x)))
		return b.affine(b.add(positive, b.weighted(b.sub(b.constLike(t, 1), t), b.softplus(x))), in[2], nil)
	})

	KLDiv = elementwiseLoss("kl_div", func(b builder, in []node, a LossAttrs) node {
		x, t := in[0], in[1]
		var p, logP, absent node
		if a.LogTarget {
			p, logP, absent = b.Map(kernel.Exp, t), t, b.equals(t, math.Inf(-1))
		} else {
			absent = b.equals(t, 0)
			p, logP = t, b.Map(kernel.Log, b.where(absent, b.constLike(t, 1), t))
		}
		return b.mul(p, b.where(absent, b.constLike(t, 0), b.sub(logP, x)))
	})
)

// elementwiseLoss defines a loss from its terms. The operands reach that function with one type and the input's shape.
func elementwiseLoss(name string, terms func(b builder, in []node, a LossAttrs) node) Family[LossAttrs] {
	return defineWith(name, weakOwn, func(b builder, in []node, a LossAttrs) node {
		all := b.widened(in, a.Given)
		for i, name := range []string{"target", "weight", "positive weight"}[:len(all)-1] {
			if x := all[1+i]; x != nil {
				view, err := layout.BroadcastTo(x.Shape, in[0].Shape)
				if err != nil {
					refuse(fault.Shape, "the %s has shape %v, which does not broadcast to the input's %v", name, x.Shape, in[0].Shape)
				}
				all[1+i] = b.View(x, view)
			}
		}
		return b.Cast(b.reduceLoss(terms(b, all, a), a.Reduction), lossType(in))
	})
}

// huber is d²/2 up to delta, and goes on from there in a straight line.
func (b builder) huber(d node, delta float64) node {
	inside := b.below(b.abs(d), delta)
	near := b.where(inside, d, b.constLike(d, 0))
	return b.where(inside, b.times(b.square(near), 0.5), b.times(b.withConst(kernel.Sub, b.abs(d), delta/2), delta))
}

// weighted returns weight × x, but 0 for a weight of 0 even if x is infinite.
func (b builder) weighted(weight, x node) node {
	idle := b.and(b.equals(weight, 0), b.equals(b.abs(x), math.Inf(1)))
	return b.mul(weight, b.where(idle, b.constLike(x, 0), x))
}

// binaryCrossEntropy is -t log p - (1-t) log(1-p), with PyTorch's two limits: a logarithm is at
// least -100, and the divisor of the slope (p-t) / p(1-p) is at least 1e-12.
func (b builder) binaryCrossEntropy(p, t node) node {
	const leastLog, leastDivisor = -100, 1e-12
	one := b.constLike(p, 1)
	inRange := func(x node) node { return b.or(b.and(b.atLeast(x, 0), b.atMost(x, 1)), b.Map(kernel.Ne, x, x)) }
	p = b.provided(b.and(inRange(p), inRange(t)), p, fault.NotProbability, nil)
	logP := func(p node) node { return b.withConst(kernel.Max, b.Map(kernel.Log, p), leastLog) }
	logQ := func(p node) node { return b.withConst(kernel.Max, b.Map(kernel.Log1p, b.neg(p)), leastLog) }
	loss := func(p node) node { return b.sub(b.mul(b.sub(t, one), logQ(p)), b.mul(t, logP(p))) }

	atEnd, fixed := b.below(b.mul(p, b.sub(one, p)), leastDivisor), b.Stop(p)
	line := b.add(loss(fixed), b.mul(p, b.Stop(b.times(b.sub(p, t), 1/leastDivisor))))
	return b.derivedAs(loss(p), b.where(atEnd, line, loss(b.where(atEnd, b.constLike(p, 0.5), p))))
}

// CrossEntropy is the loss of logits, for targets that are classes or probabilities. NLLLoss is that of
// log-probabilities, for classes. Each takes optional weights of the classes.
var (
	CrossEntropy = defineWith("cross_entropy", weakOwn, func(b builder, in []node, a LossAttrs) node {
		c := b.newClassification(in, a)
		c.logP = b.step(LogSoftmax.With(SoftmaxAttrs{Axes: c.axes}), c.logP)
		if in[1].Type.IsFloat() {
			return b.Cast(c.ofProbabilities(b.Cast(in[1], c.logP.Type)), lossType(in))
		}
		return b.Cast(c.ofClasses(in[1], nil), in[0].Type)
	})
	NLLLoss = defineWith("nll_loss", weakOwn, func(b builder, in []node, a LossAttrs) node {
		var stored node
		if in[0].Kind == graph.Input {
			stored = in[0]
		}
		return b.Cast(b.newClassification(in, a).ofClasses(in[1], stored), in[0].Type)
	})
)

// classification is what the losses over classes share.
type classification struct {
	builder
	LossAttrs
	logP, weights node  // the weights may be nil
	axes, others  []int // the one axis of classes, and the rest
	classes       int
}

func (b builder) newClassification(in []node, a LossAttrs) classification {
	all := b.widened(in, a.Given)
	x := all[0]
	axis := min(len(x.Shape)-1, 1)
	if axis < 0 || x.Shape[axis] == 0 {
		refuse(fault.Shape, "the input must have the axes (classes) or (batch, classes, ...), with at least one class, but has shape %v", x.Shape)
	}
	needShape("weight", all[2], x.Shape[axis:axis+1], "one element for each class")
	needFraction("LabelSmoothing", a.Smoothing)
	return classification{b, a, x, all[2], []int{axis}, x.Shape.Others([]int{axis}), x.Shape[axis]}
}

// against returns each example's loss for some share of each class, before the classes' weights.
func (c classification) against(shares node) node {
	shares = c.Broadcast(c.affine(shares, c.perChannel(c.weights, c.others), nil), c.logP.Shape)
	return c.fold(kernel.Add, c.weighted(shares, c.neg(c.logP)), c.axes)
}

func (c classification) ofProbabilities(target node) node {
	if !slices.Equal(target.Shape, c.logP.Shape) {
		refuse(fault.Shape, "a target of floats is probabilities, and must have the input's shape %v, not %v; classes must be integers", c.logP.Shape, target.Shape)
	}
	if c.Ignore != (Option{}) {
		refuse(fault.Argument, "a target of probabilities has no index to ignore")
	}
	if c.Smoothing > 0 {
		target = c.withConst(kernel.Add, c.times(target, 1-c.Smoothing), c.Smoothing/float64(c.classes))
	}
	return c.reduceLoss(c.against(target), c.Reduction)
}

// ofClasses returns the loss for a class of each example. Stored is the log-probabilities if they are in memory, or else nil.
func (c classification) ofClasses(target, stored node) node {
	if !target.Type.IsInteger() {
		refuse(fault.DType, "the target must hold classes as integers, not %v", target.Type)
	}
	needShape("target", target, c.logP.Shape.Pick(c.others), fmt.Sprintf("a class for each example of the input %v, whose classes are along axis %d", c.logP.Shape, c.axes[0]))
	target = c.asIndices(target)
	counts := c.Map(kernel.Ne, target, c.Const(must(c.Ignore.Or("IgnoreIndex", dtype.Int(-100)))))
	target = c.providedBelow(c.where(counts, target, c.constLike(target, 0)), c.classes, fault.NoSuchClass)
	zero := c.constLike(c.logP, 0)

	// A comparison picks the class. It fuses with the softmax both ways, where a gather would have that stored.
	class := c.expandDims(c.arange(c.classes), c.others)
	isTarget := c.elementwise(kernel.Eq, class, c.expandDims(c.Cast(target, class.Type), c.axes))
	picked := c.fold(kernel.Add, c.where(isTarget, c.logP, zero), c.axes)
	if stored != nil {
		gathered := c.takeAlong(stored, c.expandDims(target, c.axes), c.axes[0])
		picked = c.derivedAs(c.Cast(c.Reshape(gathered, picked.Shape), picked.Type), picked)
	}
	terms, weight := c.sub(zero, picked), c.Cast(counts, zero.Type)
	if c.weights != nil {
		weight = c.where(counts, c.take(c.weights, target), zero)
		terms = c.weighted(weight, terms)
	}
	if c.Smoothing > 0 {
		terms = c.add(c.times(terms, 1-c.Smoothing), c.against(c.constLike(zero, c.Smoothing/float64(c.classes))))
	}
	if terms = c.where(counts, terms, zero); c.Reduction == MeanLoss {
		return c.div(c.reduceLoss(terms, SumLoss), c.reduceLoss(weight, SumLoss))
	}
	return c.reduceLoss(terms, c.Reduction)
}
