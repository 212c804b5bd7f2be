package weft

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/transform/grad"
)

// GradConfig holds the options of [Grad], [ValueAndGrad] and [VJP].
type GradConfig struct {
	// Args lists the arguments to take gradients for, which must be floats. The
	// gradients come in its order. The default is the first argument alone.
	Args []int
}

// ValueAndGrad returns the function that gives f's results, and the gradient of the
// first for each chosen argument. That result must be a float with no axes; the
// others are only passed on. If a call fails, each result and gradient carries the error.
//
// Each call traces f, so f cannot read the values of its arguments. Inside a
// compiled function that happens once, and the gradients fuse with the rest.
//
// Ties and kinks are as in JAX: equal maxima share a gradient, and at 0 the slope
// of ReLU is 0 and that of Abs is 1. A maximum that is NaN has a gradient of NaN, and
// a term of -Inf in a softmax or LogSumExp is masked. Integers and bools carry no gradient.
func ValueAndGrad(f func(in ...*Array) []*Array, c GradConfig) func(in ...*Array) (outs, grads []*Array) {
	c.Args = c.chosen()
	return func(in ...*Array) (outs, grads []*Array) {
		traced, err := c.trace(f, in)
		defer traced.release()
		if err == nil {
			err = checkLoss(traced.Outputs)
		}
		var all []*Array
		if err == nil {
			all, err = evaluate(context.Background(), "grad", slices.Concat(in, traced.Captured), func(g *graph.Graph, args []*graph.Node) ([]*graph.Node, error) {
				call := grad.Forward(g, traced.Body, args, nil)
				grads, err := c.backward(g, call, args, []*graph.Node{g.Const(dtype.Int(1).To(call.Outputs[0].Type))})
				return append(call.Outputs, grads...), err
			})
		}
		if err != nil {
			failure := failAmong(in, "grad", err)
			return traced.failures(f, len(in), failure), slices.Repeat([]*Array{failure}, len(c.Args))
		}
		n := len(traced.Outputs)
		return all[:n:n], all[n:]
	}
}

// Grad is [ValueAndGrad] for the gradients alone. Its result can be compiled, or differentiated again.
func Grad(f func(in ...*Array) []*Array, c GradConfig) func(in ...*Array) []*Array {
	loss := f
	if f != nil {
		loss = func(in ...*Array) []*Array {
			out := f(in...)
			return out[:min(len(out), 1)]
		}
	}
	both := ValueAndGrad(loss, c)
	return func(in ...*Array) []*Array {
		outs, grads := both(in...)
		freeAll(outs)
		return grads
	}
}

// VJP returns the function that gives f's results and their pullback. Given the
// gradient of some loss for each result, the pullback returns that for each chosen
// argument. A gradient has its result's shape and type; nil, or one left out, is zeros.
//
// The pullback can be called many times, while the arguments are not freed. In a
// compiled function it shares f's intermediates. Elsewhere it computes those that it needs again.
// It holds the arrays that f closes over until it is collected.
func VJP(f func(in ...*Array) []*Array, c GradConfig) func(in ...*Array) (outs []*Array, pullback func(grads ...*Array) []*Array) {
	c.Args = c.chosen()
	return func(in ...*Array) ([]*Array, func(...*Array) []*Array) {
		in = slices.Clone(in)
		traced, err := c.trace(f, in)
		var outs, arrays []*Array
		if err == nil {
			arrays = slices.Concat(in, traced.Captured)
			outs, err = evaluate(context.Background(), "vjp", arrays, func(g *graph.Graph, args []*graph.Node) ([]*graph.Node, error) {
				keys := g.ParamsLike(traced.Params)
				return append(g.Call(traced.Body, args, keys), keys...), nil
			})
		}
		if err != nil {
			traced.release()
			failure := failAmong(in, "vjp", err)
			return traced.failures(f, len(in), failure), func(...*Array) []*Array { return slices.Repeat([]*Array{failure}, len(c.Args)) }
		}
		n := len(traced.Outputs)
		arrays = append(arrays, outs[n:]...) // so that the pullback draws the same numbers
		return outs[:n:n], func(seeds ...*Array) []*Array {
			grads, err := c.pullback(traced.Body, arrays, seeds)
			if err != nil {
				return slices.Repeat([]*Array{failAmong(in, "vjp", err)}, len(c.Args))
			}
			return grads
		}
	}
}

// pullback returns the chosen gradients, given a seed for each of the body's outputs. The
// arrays are the body's inputs, followed by the words of its random keys.
func (c GradConfig) pullback(body graph.Body, arrays, seeds []*Array) ([]*Array, error) {
	if len(seeds) > len(body.Outputs) {
		return nil, fault.New(fault.Argument, "there are %d gradients for %d results", len(seeds), len(body.Outputs))
	}
	var given []int
	for i, x := range seeds {
		switch out := body.Outputs[i]; {
		case x == nil:
		case x.flaw() != nil:
			return nil, x.flaw()
		case x.layout.Type != out.Type:
			return nil, fault.New(fault.DType, "result %d is %v, but its gradient is %v", i, out.Type, x.layout.Type)
		case !slices.Equal(x.layout.Shape, out.Shape):
			return nil, fault.New(fault.Shape, "result %d has shape %v, but its gradient has %v", i, out.Shape, x.layout.Shape)
		default:
			given, arrays = append(given, i), append(slices.Clip(arrays), x)
		}
	}
	return evaluate(context.Background(), "vjp", arrays, func(g *graph.Graph, nodes []*graph.Node) ([]*graph.Node, error) {
		args, rest := nodes[:len(body.Inputs)], nodes[len(body.Inputs):]
		of := make([]*graph.Node, len(seeds))
		for i, slot := range given {
			of[slot] = rest[len(body.Params)+i]
		}
		return c.backward(g, grad.Forward(g, body, args, rest[:len(body.Params)]), args, of)
	})
}

// StopGradient returns x, but as a constant to [Grad]: no gradient passes through it.
func (x *Array) StopGradient() *Array {
	if x.flaw() != nil || x.node == nil {
		return x.again(ops.StopGradient.Name)
	}
	return apply(ops.StopGradient, x)
}

func (c GradConfig) chosen() []int { return orFirst(c.Args) }

// orFirst returns a copy of a list of arguments or axes, whose default is the first.
func orFirst(list []int) []int {
	if len(list) == 0 {
		return []int{0}
	}
	return slices.Clone(list)
}

// trace checks the arguments, and traces f for their shapes and types.
func (c GradConfig) trace(f func(...*Array) []*Array, in []*Array) (closure, error) {
	home, err := homeOf(in)
	switch {
	case f == nil:
		return closure{}, errNoFunction
	case err != nil:
		return closure{}, err
	}
	for _, i := range c.Args {
		if i < 0 || i >= len(in) {
			return closure{}, fault.New(fault.Argument, "there is no argument %d among %d", i, len(in))
		} else if t := in[i].layout.Type; !dtype.IsInexact(t) {
			return closure{}, fault.New(fault.DType, "argument %d is %v, and only floats and complex numbers have gradients", i, t)
		}
	}
	return home.enclose(context.Background(), f, layoutsOf(in))
}

var errNoResult = fault.New(fault.Argument, "the function has no result")

func checkLoss(outputs []*graph.Node) error {
	switch {
	case len(outputs) == 0:
		return errNoResult
	case len(outputs[0].Shape) > 0:
		return fault.New(fault.Shape, "the first result must have no axes, not shape %v; sum it, or use VJP", outputs[0].Shape)
	case outputs[0].Type.IsComplex():
		return fault.New(fault.DType, "the first result must be real, not %v; take its Real or its Abs, or use VJP", outputs[0].Type)
	case !outputs[0].Type.IsFloat():
		return fault.New(fault.DType, "the first result must be a float, not %v", outputs[0].Type)
	}
	return nil
}

// backward returns the gradients for the chosen arguments.
func (c GradConfig) backward(g *graph.Graph, call *grad.Pullback, args, seeds []*graph.Node) ([]*graph.Node, error) {
	wanted := mapSlice(layout.Span(0, len(args)), func(i int) bool { return slices.Contains(c.Args, i) })
	grads, err := call.Backward(seeds, wanted)
	if stuck := (*grad.Error)(nil); errors.As(err, &stuck) {
		return nil, &Error{Op: cmp.Or(stuck.Origin.Name, "reduction"), File: stuck.Origin.Site.File, Line: stuck.Origin.Site.Line, Err: err}
	} else if err != nil {
		return nil, err
	}
	return mapSlice(c.Args, func(i int) *graph.Node {
		if grads[i] == nil {
			return g.Broadcast(g.Const(dtype.Scalar{Type: args[i].Type}), args[i].Shape)
		}
		return grads[i]
	}), nil
}

// failAmong returns the failure of an op on some arrays, and tells their trace of it.
func failAmong(arrays []*Array, op string, err error) *Array {
	home, _ := homeOf(arrays)
	return home.fail(op, err)
}

// failures returns a failure once for each result of f. If f could not be traced, c is empty
// and f is run to count them.
func (c closure) failures(f func(...*Array) []*Array, args int, failure *Array) []*Array {
	n := len(c.Outputs)
	if n == 0 && f != nil {
		n = countResults(f, slices.Repeat([]*Array{failure}, args))
	}
	return slices.Repeat([]*Array{failure}, max(n, 1))
}
