// Package optim has optimisers for parameters that are kept in a tree, as package [tree] defines one. Their
// formulas and defaults are those of PyTorch's torch.optim.
//
// An [Optimizer] holds the parameters and all the state of their training, and is a tree itself. So it can be
// compiled over, donated, saved and restored like any other:
//
//	step := tree.JIT(rt, func(opt optim.Optimizer[Model]) optim.Optimizer[Model] {
//		_, grads := tree.ValueAndGrad(loss)(opt.Params)
//		return opt.Step(grads)
//	})
//	opt := optim.Adam(model, optim.AdamConfig{})
//	for range 1000 {
//		opt = step(tree.Donate(opt)) // updates in place
//	}
//
// A failure is carried by every array of the result, and [tree.Err] returns it.
//
// The package may import the root, tree and anything below them.
package optim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/bridge"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/tree"
)

var root = bridge.Get[weft.Runtime, weft.Array, weft.Reduction, weft.Group, weft.Axis]()

// Optimizer is some parameters on one device, with the state of their training. [SGD], [Adam] and [AdamW] make one.
//
// In a checkpoint, its arrays have names such as params.weight, moments.0.weight, steps and learning_rate. The other
// options are not saved: they come from the Optimizer that is given to [tree.FromMap].
type Optimizer[P any] struct {
	// Params is the parameters. At first these are the arrays that the constructor was given, so donating the Optimizer consumes those.
	Params P
	// Steps is the number of steps that were taken, as an int64 with no axes.
	Steps *weft.Array
	// LearningRate is the rate for the next step. It has no axes, and is float32 unless a parameter is float64.
	LearningRate *weft.Array

	moments []P // the running averages, each in a tree like Params
	rule    ops.OptimiserAttrs
}

// Step returns the Optimizer after one step against the gradients, which are a tree like Params.
//
// It works in place if the Optimizer is donated, to Step itself or to a compiled function that calls it. Halves
// are updated in float32, which is also the type of their moments. Integers and bools are left as they are.
func (o Optimizer[P]) Step(grads P) Optimizer[P] {
	groups, err := o.groups(grads)
	if err != nil {
		return o.failed(ops.Optimise.Name, err)
	}
	in := slices.Concat([]*weft.Array{o.Steps, o.LearningRate}, slices.Concat(groups...))
	out := root.ApplySeveral(ops.Optimise.With(o.rule), len(in)-len(groups), in)

	// Each group of results has a parameter, and then its moments.
	trees := make([]P, 1+len(o.moments))
	for i := range trees {
		leaves := make([]*weft.Array, len(groups))
		for j := range leaves {
			leaves[j] = out[2+j*len(trees)+i]
		}
		trees[i] = tree.Unflatten(o.Params, leaves)
	}
	return Optimizer[P]{trees[0], out[0], out[1], trees[1:], o.rule}
}

// WithLearningRate returns the Optimizer with another rate: a Go number, or an array with no axes. A compiled
// function that takes the Optimizer is not traced again for it. Inside one, a schedule can compute the rate from Steps.
func (o Optimizer[P]) WithLearningRate(rate weft.Operand) Optimizer[P] {
	if err := cmp.Or(o.check(), checkRate(rate)); err != nil {
		return o.failed("optim.WithLearningRate", err)
	}
	o.LearningRate = o.LearningRate.Runtime().Scalar(o.LearningRate.DType(), rate)
	return o
}

// check returns an error if no constructor made the Optimizer, or if it has failed.
func (o Optimizer[P]) check() error {
	if o.Steps == nil || o.LearningRate == nil {
		return fault.New(fault.Argument, "the Optimizer was not made by SGD, Adam or AdamW")
	} else if o.Steps.Shape() == nil {
		return o.Steps.Err()
	}
	return nil
}

// groups returns, for each parameter, its gradient, itself and its moments.
func (o Optimizer[P]) groups(grads P) (groups [][]*weft.Array, err error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	// If the trees do not match, Map calls nothing, and its result carries the reason.
	matched := tree.Map(func(group ...*weft.Array) *weft.Array {
		groups, err = append(groups, group), cmp.Or(err, o.checkShapes(group))
		return group[1]
	}, append([]P{grads, o.Params}, o.moments...)...)
	if len(groups) == 0 {
		if mismatch := tree.Err(matched); mismatch != nil {
			return nil, fmt.Errorf("the gradients must be a tree like the parameters: %w", errors.Unwrap(mismatch))
		}
		return nil, errNoParams
	} else if len(groups) != len(tree.Flatten(o.Params)) {
		return nil, fault.New(fault.Argument, "the parameters share a pointer that their gradients or moments do not")
	}
	return groups, err
}

var errNoParams = fault.New(fault.Argument, "the parameters have no arrays")

// checkShapes returns an error unless the gradient and the moments in a group suit their parameter.
func (o Optimizer[P]) checkShapes(group []*weft.Array) error {
	param := group[1]
	for i, x := range group {
		if !param.DType().IsFloat() || x.Shape() == nil || slices.Equal(x.Shape(), param.Shape()) { // the step reports a failed array
			continue
		}
		name, what := "a parameter", "moments have"
		if i == 0 {
			what = "gradient has"
		}
		named, _ := tree.ToMap(o.Params) // a name only helps, so it need not have one
		for key, leaf := range named {
			if leaf == param && key != "" {
				name = "the parameter " + key
			}
		}
		return fault.New(fault.Shape, "%s has shape %v, but its %s shape %v", name, layout.Shape(param.Shape()), what, layout.Shape(x.Shape()))
	}
	return nil
}

// failed returns the Optimizer with a failure in place of each array.
func (o Optimizer[P]) failed(op string, err error) Optimizer[P] {
	failure := root.Fail(op, err)
	o.Steps, o.LearningRate = failure, failure
	return tree.Map(func(...*weft.Array) *weft.Array { return failure }, o)
}

// start returns an Optimizer that has taken no steps. If the options were wrong, it carries their error.
func start[P any](name string, params P, rate weft.Operand, rule ops.OptimiserAttrs, wrong error) Optimizer[P] {
	o, leaves := Optimizer[P]{Params: params, rule: rule}, tree.Flatten(params)
	for range rule.Moments() {
		o.moments = append(o.moments, params)
	}
	if len(leaves) == 0 {
		wrong = errNoParams
	}
	if rate == nil {
		rate = 1e-3
	}
	if err := cmp.Or(tree.Err(params), wrong, checkRate(rate)); err != nil {
		return o.failed(name, err)
	}
	for i := range o.moments {
		o.moments[i] = tree.Map(firstMoment, params)
	}
	rt, rateType := leaves[0].Runtime(), weft.Float32
	if slices.ContainsFunc(leaves, func(x *weft.Array) bool { return x.DType() == weft.Float64 }) {
		rateType = weft.Float64
	}
	o.Steps, o.LearningRate = rt.Scalar(weft.Int64, 0), rt.Scalar(rateType, rate)
	return o
}

// firstMoment returns the zeros that a parameter's moment starts from. An integer has none.
func firstMoment(param ...*weft.Array) *weft.Array {
	t, shape := param[0].DType(), param[0].Shape()
	if !t.IsFloat() {
		shape = []int{0}
	}
	if t != weft.Float64 {
		t = weft.Float32
	}
	return param[0].Runtime().Zeros(t, shape...)
}
