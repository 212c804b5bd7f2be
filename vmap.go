package weft

import (
	"context"
	"errors"
	"slices"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/front/trace"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/transform/grad"
	"github.com/weft/weft/internal/transform/vmap"
)

// VMapConfig holds the options of [VMap]. In both lists a single axis stands for all, a
// negative one counts from the end, and the default is 0.
type VMapConfig struct {
	// InAxes gives the axis of each argument along which the members of the batch lie, or
	// [NoAxis] for one that every member gets whole. The mapped axes must have one length.
	InAxes []int
	// OutAxes gives the axis of each result along which the members' values are stacked, or
	// [NoAxis] for one that depends on no mapped argument and is returned once.
	OutAxes []int
}

// VMap returns the function that applies f to each member of a batch, and stacks the
// results. It is no loop: each op of f becomes one op on the whole batch, and work that
// does not depend on the member is done once. If a call fails, each result carries the error.
//
// Each call traces f, as [Grad] does, so f cannot read the values of its arguments. Inside a
// compiled function that happens once. The result can be mapped again, or differentiated.
//
// [Runtime.NextKey] gives each member a key of its own. A key that they all get whole
// gives them all the same numbers.
func VMap(f func(in ...*Array) []*Array, c VMapConfig) func(in ...*Array) []*Array {
	inAxes, outAxes := orFirst(c.InAxes), orFirst(c.OutAxes)
	return func(in ...*Array) []*Array {
		traced, batch, err := traceMember(f, inAxes, in)
		defer traced.release()
		var outs []*Array
		if err == nil {
			outs, err = evaluateDrawing("vmap", slices.Concat(in, traced.Captured), traced.Keys() > 0, func(g *graph.Graph, args []*graph.Node) ([]*graph.Node, error) {
				keys, err := memberKeys(g, traced.Keys(), batch.Size)
				if err != nil {
					return nil, err
				}
				results, err := vmap.Call(g, traced.Body, batch.Size, batch.In(g, args), keys)
				if err != nil {
					return nil, blameBatching(err)
				}
				return batch.Out(g, outAxes, results)
			})
		}
		if err != nil {
			return traced.failures(f, len(in), failAmong(in, "vmap", err))
		}
		return outs
	}
}

// traceMember checks the arguments, and traces f for one member of their batch.
func traceMember(f func(...*Array) []*Array, axes []int, in []*Array) (closure, *vmap.Batch, error) {
	home, err := homeOf(in)
	switch {
	case f == nil:
		return closure{}, nil, errNoFunction
	case err != nil:
		return closure{}, nil, err
	}
	batch, err := vmap.NewBatch(axes, layoutsOf(in))
	if err != nil {
		return closure{}, nil, err
	}
	// The trace is exclusive, so that even a key from an outer tracer's runtime is the member's own.
	traced, err := home.newTrace(context.Background(), traceConfig{Kind: trace.Nested, Exclusive: true}).Call(f, batch.Members)
	return closure(traced), batch, err
}

// memberKeys takes some keys from the generator, splits each among the members, and returns their words.
func memberKeys(g *graph.Graph, keys, members int) (words []vmap.Value, err error) {
	for range keys {
		key, err := ops.Key.Apply(g, g.Key())
		if err == nil {
			key, err = ops.SplitKey.With(members).Apply(g, []*graph.Node{key})
		}
		if err != nil {
			return nil, err
		}
		for i := range 2 {
			words = append(words, vmap.Value{Node: g.View(key, layout.Pick(key.Shape, 1, i)), Batched: true})
		}
	}
	return words, nil
}

// blameBatching names the op that could not be batched, and its line.
func blameBatching(err error) error {
	if stuck, ok := errors.AsType[*vmap.Error](err); ok && stuck.Origin != nil {
		return &Error{Op: stuck.Origin.Name, File: stuck.Origin.Site.File, Line: stuck.Origin.Site.Line, Err: err}
	}
	return err
}

// Jacobian returns the function that gives the derivatives of f's results, which must be
// floats, by the chosen arguments. The derivative of a result of shape (m,) by an argument of shape
// (n,) has shape (m, n) and the argument's type, and in general it has the axes of both.
// Those of the first result come first, one for each chosen argument, and then those of the next.
//
// It is [VMap] over the pullback of [VJP]: f runs once, and the way back once for a batch
// with a member for each element of the result. The Jacobian of [Grad] is the Hessian.
func Jacobian(f func(in ...*Array) []*Array, c GradConfig) func(in ...*Array) []*Array {
	c.Args = c.chosen()
	return func(in ...*Array) []*Array {
		traced, err := c.trace(f, in)
		defer traced.release()
		var all []*Array
		if err == nil {
			all, err = evaluate(context.Background(), "jacobian", slices.Concat(in, traced.Captured), func(g *graph.Graph, args []*graph.Node) ([]*graph.Node, error) {
				return c.jacobians(g, traced.Body, args)
			})
		}
		if err != nil {
			return slices.Repeat(traced.failures(f, len(in), failAmong(in, "jacobian", err)), len(c.Args))
		}
		return all
	}
}

// jacobians returns the derivatives of each of the body's outputs by each chosen argument.
func (c GradConfig) jacobians(g *graph.Graph, body graph.Body, args []*graph.Node) (all []*graph.Node, err error) {
	if len(body.Outputs) == 0 {
		return nil, errNoResult
	}
	shared := slices.Concat(args, g.ParamsLike(body.Params)) // so that all rows draw the same numbers
	for slot, out := range body.Outputs {
		if !out.Type.IsFloat() {
			return nil, fault.New(fault.DType, "result %d is %v, and only real floats have Jacobians", slot, out.Type)
		}
		back, seeds := graph.NewBody(graph.Layouts(shared)), make([]*graph.Node, slot+1)
		in := slices.Clone(back.Inputs)
		back.Site, seeds[slot] = g.Site, back.Input(out.Output(0))
		call := grad.Forward(back.Graph, body, in[:len(args)], in[len(args):])
		if back.Outputs, err = c.backward(back.Graph, call, in, seeds); err != nil {
			return nil, err
		}
		rows, err := vmap.OverBasis(g, back, shared)
		if err != nil {
			return nil, blameBatching(err)
		}
		all = append(all, rows...)
	}
	return all, nil
}
