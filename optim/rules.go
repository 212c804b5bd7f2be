package optim

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// SGDConfig holds the options of [SGD].
type SGDConfig struct {
	// LearningRate is a Go number, or an array with no axes. Nil stands for 0.001.
	LearningRate weft.Operand
	// Momentum is the share of the velocity that each step keeps. With 0 there is no velocity to store.
	Momentum float64
	// Dampening is the share of each gradient, after the first, that is left out of the velocity.
	Dampening float64
	// Nesterov steps along gradient + Momentum × velocity. It needs momentum, and no dampening.
	Nesterov bool
	// WeightDecay times a parameter is added to its gradient.
	WeightDecay float64
}

// SGD returns an Optimizer for stochastic gradient descent:
//
//	velocity = Momentum × velocity + (1 - Dampening) × gradient
//	parameter -= LearningRate × velocity
func SGD[P any](params P, c SGDConfig) Optimizer[P] {
	err := cmp.Or(notNegative("Momentum", c.Momentum), notNegative("Dampening", c.Dampening), notNegative("WeightDecay", c.WeightDecay))
	if c.Nesterov && (c.Momentum == 0 || c.Dampening != 0) {
		err = fault.New(fault.Argument, "Nesterov needs a Momentum above 0, and no Dampening")
	}
	rule := ops.OptimiserAttrs{Momentum: c.Momentum, Dampening: c.Dampening, Nesterov: c.Nesterov, WeightDecay: c.WeightDecay}
	return start("optim.SGD", params, c.LearningRate, rule, err)
}

// AdamConfig holds the options of [Adam] and [AdamW].
type AdamConfig struct {
	// LearningRate is a Go number, or an array with no axes. Nil stands for 0.001.
	LearningRate weft.Operand
	// Betas are the shares that each step keeps of the mean gradient and of the mean squared gradient. Two zeros stand for 0.9 and 0.999.
	Betas [2]float64
	// Eps is added to the divisor. The default is 1e-8.
	Eps float64
	// WeightDecay is a Go number. Nil stands for 0 in Adam, and for 0.01 in AdamW.
	WeightDecay weft.Operand
}

// Adam returns an Optimizer that keeps running means of the gradient and of its square, corrects them for having begun at 0, and takes the step
//
//	parameter -= LearningRate × mean / (√(mean square) + Eps)
//
// WeightDecay times a parameter is first added to its gradient.
func Adam[P any](params P, c AdamConfig) Optimizer[P] {
	rule, err := c.rule(0)
	return start("optim.Adam", params, c.LearningRate, rule, err)
}

// AdamW is [Adam] with decoupled weight decay: each step first multiplies a parameter by 1 - LearningRate × WeightDecay.
func AdamW[P any](params P, c AdamConfig) Optimizer[P] {
	rule, err := c.rule(0.01)
	rule.Decoupled = true
	return start("optim.AdamW", params, c.LearningRate, rule, err)
}

func (c AdamConfig) rule(usualDecay float64) (ops.OptimiserAttrs, error) {
	rule := ops.OptimiserAttrs{Adam: true, Betas: cmp.Or(c.Betas, [2]float64{0.9, 0.999}), Eps: cmp.Or(c.Eps, 1e-8), WeightDecay: usualDecay}
	var err error
	if c.WeightDecay != nil {
		rule.WeightDecay, err = number("WeightDecay", c.WeightDecay)
	}
	if slices.ContainsFunc(rule.Betas[:], func(beta float64) bool { return !(beta >= 0 && beta < 1) }) {
		err = fault.New(fault.Argument, "each of the Betas must be at least 0 and below 1, but they are %v", rule.Betas)
	}
	return rule, cmp.Or(err, notNegative("Eps", rule.Eps))
}

func checkRate(rate weft.Operand) error {
	x, isArray := rate.(*weft.Array)
	if !isArray {
		_, err := number("the learning rate", rate)
		return err
	} else if x.Rank() > 0 {
		return fault.New(fault.Shape, "the learning rate must have no axes, not shape %v", layout.Shape(x.Shape()))
	}
	return nil
}

// number returns an option that must be a Go number, and not negative.
func number(name string, option weft.Operand) (float64, error) {
	s, ok := dtype.Weak(option)
	if !ok {
		return 0, fault.New(fault.Argument, "%s must be a Go number, not %T", name, option)
	}
	return s.Float(), notNegative(name, s.Float())
}

func notNegative(name string, v float64) error {
	if !(v >= 0) || math.IsInf(v, 0) {
		return fault.New(fault.Argument, "%s must be finite and at least 0, not %v", name, v)
	}
	return nil
}
