package optim

import (
	"cmp"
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
	err := cmp.Or(ops.NotNegative("Momentum", c.Momentum), ops.NotNegative("Dampening", c.Dampening), ops.NotNegative("WeightDecay", c.WeightDecay))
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
	// AMSGrad divides by the greatest mean square so far, and not by the latest. It keeps a third array for each parameter.
	AMSGrad bool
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
	decay, err := number("WeightDecay", c.WeightDecay, usualDecay)
	rule := ops.OptimiserAttrs{Adam: true, Betas: cmp.Or(c.Betas, [2]float64{0.9, 0.999}), Eps: cmp.Or(c.Eps, 1e-8), WeightDecay: decay, AMSGrad: c.AMSGrad}
	if slices.ContainsFunc(rule.Betas[:], func(beta float64) bool { return !(beta >= 0 && beta < 1) }) {
		err = fault.New(fault.Argument, "each of the Betas must be at least 0 and below 1, but they are %v", rule.Betas)
	}
	return rule, cmp.Or(err, ops.NotNegative("Eps", rule.Eps))
}

// checkRate returns an error unless rate is a Go number that is not negative, or a sound array of numbers with no axes.
func checkRate(rate weft.Operand) error {
	x, isArray := rate.(*weft.Array)
	switch {
	case rate == nil || isArray && x == nil:
		return fault.New(fault.Argument, "the learning rate is nil")
	case !isArray:
		_, err := number("the learning rate", rate, 0)
		return err
	case x.Shape() == nil:
		return x.Err()
	case x.Rank() > 0:
		return fault.New(fault.Shape, "the learning rate must have no axes, not shape %v", layout.Shape(x.Shape()))
	case x.DType() == weft.Bool:
		return fault.New(fault.DType, "the learning rate must be a number, not a bool")
	}
	return nil
}

// number returns an option that must be a Go number that is not negative, or the usual one for nil.
func number(name string, option weft.Operand, usual float64) (float64, error) {
	s, err := ops.OptionOf(option).Or(name, dtype.Float(usual))
	return s.Float(), cmp.Or(err, ops.NotNegative(name, s.Float()))
}
