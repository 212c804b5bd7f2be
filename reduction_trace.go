package weft

import (
	"slices"

	"github.com/weft/weft/internal/front/custom"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// maxAccumulators bounds a tuple, all of which a kernel holds in registers.
const maxAccumulators = 16

func (r *Reduction) traceFunctions(axes []int, in []*Array) ([]*Array, error) {
	results, types, err := r.merge(axes, in)
	if err != nil {
		return nil, err
	}
	if r.Finish != nil {
		if results = slices.Clone(r.Finish(results...)); len(results) == 0 {
			return nil, fault.New(fault.Argument, "there are no results from Finish")
		}
	}
	for i, x := range results {
		if err := x.flaw(); err != nil {
			return nil, err
		}
		if t := custom.HalfOf(types, i, r.Finish == nil); x.DType() == Float32 && t != 0 {
			results[i] = x.AsType(t)
		}
	}
	return results, nil
}

// merge returns the merged accumulators, and the types that they had before halves were widened.
func (r *Reduction) merge(axes []int, in []*Array) (merged []*Array, types []DType, err error) {
	t, err := traceOf(in)
	if err != nil {
		return nil, nil, err
	}
	args, shape, err := r.arguments(in)
	if err != nil {
		return nil, nil, err
	}
	if axes == nil {
		axes = layout.Span(0, len(shape))
	} else if axes, err = layout.Axes(axes, len(shape)); err != nil {
		return nil, nil, err
	}
	slices.Sort(axes)
	if r.Indexed {
		args = append(args, t.rt.generate(ops.Positions.With(ops.PositionsAttrs{Shape: shape, Axes: axes})))
	}
	terms, err := r.terms(args)
	if err != nil {
		return nil, nil, err
	}
	types = typesOf(terms)
	for i, x := range terms {
		terms[i] = widen(x).BroadcastTo(shape...)
	}
	reducer, err := r.reducer(t.rt, args, terms)
	if err != nil {
		return nil, nil, err
	}
	merged, err = t.reduce(reducer, axes, terms)
	return merged, types, err
}

// arguments returns the inputs as Map takes them, and their common shape.
func (r *Reduction) arguments(in []*Array) (args []*Array, shape layout.Shape, err error) {
	var shapes []layout.Shape
	for i, x := range in {
		if !slices.Contains(r.Whole, i) {
			shapes = append(shapes, x.layout.Shape)
		}
	}
	switch {
	case shapes == nil:
		return nil, nil, fault.New(fault.Argument, "there is no input to give the shape")
	case r.Combine == nil:
		return nil, nil, fault.New(fault.Argument, "the reduction has no Combine")
	case slices.ContainsFunc(r.Whole, func(i int) bool { return i < 0 || i >= len(in) }):
		return nil, nil, fault.New(fault.Argument, "there are %d inputs, but Whole lists %v", len(in), r.Whole)
	}
	if shape, err = layout.Broadcast(shapes...); err != nil {
		return nil, nil, err
	}
	args = slices.Clone(in)
	for i, x := range in {
		if !slices.Contains(r.Whole, i) {
			args[i] = x.BroadcastTo(shape...)
		}
	}
	return args, shape, nil
}

// traceOf returns the trace that a kernel's inputs are in, unless one of them has failed.
func traceOf(in []*Array) (*trace, error) {
	if len(in) == 0 {
		return nil, fault.New(fault.Argument, "there are no inputs")
	}
	for _, x := range in {
		if err := x.flaw(); err != nil {
			return nil, err
		}
	}
	if x := tracerAmong(in); x != nil {
		return x.rt.trace, nil
	}
	return nil, fault.New(fault.Tracer, "it closes over an array that is being traced; pass that as an input")
}

// terms returns the accumulators for each element.
func (r *Reduction) terms(args []*Array) ([]*Array, error) {
	terms := slices.Clone(args)
	if r.Map != nil {
		terms = slices.Clone(r.Map(terms...))
	}
	for _, x := range terms {
		if err := x.flaw(); err != nil {
			return nil, err
		}
	}
	switch n := len(terms); {
	case n < 1 || n > maxAccumulators:
		return nil, fault.New(fault.Argument, "there can be 1 to %d accumulators, not %d", maxAccumulators, n)
	case n != len(r.Identity):
		return nil, fault.New(fault.Argument, "there are %d accumulators, but the identity has %d numbers", n, len(r.Identity))
	}
	return terms, nil
}

func widen(x *Array) *Array {
	if dtype.IsHalf(x.DType()) {
		return x.AsType(Float32)
	}
	return x
}

// reduce records the merging of tuples of one shape.
func (t *trace) reduce(r *kernel.Reducer, axes []int, terms []*Array) (merged []*Array, err error) {
	_, err = t.locked(func(g *graph.Graph) (_ *graph.Node, err error) {
		nodes := make([]*graph.Node, len(terms))
		for i := 0; i < len(terms) && err == nil; i++ {
			nodes[i], err = t.nodeOf(terms[i])
		}
		if err == nil {
			g.Origin = &graph.Origin{Name: r.Name, Site: t.site()}
			for _, n := range g.Reduce(r, axes, nodes...) {
				merged = append(merged, t.tracer(n))
			}
		}
		return nil, err
	})
	return merged, err
}
