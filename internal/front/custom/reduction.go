// Package custom records a user's own reduction in a trace, and checks the rules that it
// must keep to.
//
// The reduction's Go functions and its input tracers come in. Map and Finish go out as
// ordinary nodes of the trace, and Combine as the scalar function of a Reduce node. The
// package may import trace, ops, internal/ir and internal/sys.
package custom

import (
	"slices"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/front/trace"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// maxAccumulators bounds a tuple, all of which a kernel holds in registers.
const maxAccumulators = 16

// Array is the methods of the root package's arrays that this one uses.
type Array[A any] interface {
	DType() dtype.DType
	Shape() []int
	AsType(dtype.DType) A
	BroadcastTo(shape ...int) A
}

// Reduction is one use of a weft.Reduction, which documents the fields, in a trace.
type Reduction[A Array[A]] struct {
	Trace *trace.Trace[A]

	Name     string
	Map      func(in ...A) []A
	Indexed  bool
	Whole    []int
	Combine  func(a, b []A) []A
	Identity []any
	Finish   func(accumulators ...A) []A
}

// Record reduces the inputs, none of which has failed, along some axes, or all if axes is nil.
func (r *Reduction[A]) Record(axes []int, in []A) ([]A, error) {
	results, types, err := r.merge(axes, in)
	if err != nil {
		return nil, err
	}
	if r.Finish != nil {
		if results = slices.Clone(r.Finish(results...)); len(results) == 0 {
			return nil, fault.New(fault.Argument, "there are no results from Finish")
		}
	}
	if err := r.firstFlaw(results); err != nil {
		return nil, err
	}
	for i, x := range results {
		sources := types
		if r.Finish == nil {
			sources = types[i : i+1]
		}
		if t := commonHalf(sources); x.DType() == dtype.Float32 && t != dtype.Invalid {
			results[i] = x.AsType(t)
		}
	}
	return results, nil
}

// commonHalf returns the half-precision type that all the floats among some types have, or Invalid.
func commonHalf(types []dtype.DType) dtype.DType {
	floats := slices.Compact(slices.DeleteFunc(slices.Clone(types), func(t dtype.DType) bool { return !t.IsFloat() }))
	if len(floats) == 1 && dtype.IsHalf(floats[0]) {
		return floats[0]
	}
	return dtype.Invalid
}

// merge returns the merged accumulators, and the types that they had before halves were widened.
func (r *Reduction[A]) merge(axes []int, in []A) (merged []A, types []dtype.DType, err error) {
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
		positions, err := r.Trace.Apply(ops.Positions.With(ops.PositionsAttrs{Shape: shape, Axes: axes}), nil, nil)
		if err != nil {
			return nil, nil, err
		}
		args = append(args, positions)
	}
	terms, err := r.terms(args)
	if err != nil {
		return nil, nil, err
	}
	types = typesOf(terms)
	if i := slices.IndexFunc(types, dtype.DType.IsComplex); i >= 0 {
		return nil, nil, fault.New(fault.DType, "accumulator %d is %v, but must be real; give its real and imaginary parts one each", i, types[i])
	}
	for i, x := range terms {
		if dtype.IsHalf(x.DType()) {
			x = x.AsType(dtype.Float32)
		}
		terms[i] = x.BroadcastTo(shape...)
	}
	if err := r.firstFlaw(terms); err != nil {
		return nil, nil, err
	}
	reducer, err := r.reducer(typesOf(args), typesOf(terms))
	if err != nil {
		return nil, nil, err
	}
	merged, err = r.Trace.Extend(terms, func(g *graph.Graph, in []*graph.Node) ([]*graph.Node, error) {
		g.Origin = &graph.Origin{Name: r.Name, Site: g.Site}
		return g.Reduce(reducer, axes, in...), nil
	})
	return merged, types, err
}

// arguments returns the inputs as Map takes them, and their common shape.
func (r *Reduction[A]) arguments(in []A) (args []A, shape layout.Shape, err error) {
	var shapes []layout.Shape
	for i, x := range in {
		if !slices.Contains(r.Whole, i) {
			shapes = append(shapes, x.Shape())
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

// terms returns the accumulators for each element.
func (r *Reduction[A]) terms(args []A) ([]A, error) {
	terms := slices.Clone(args)
	if r.Map != nil {
		terms = slices.Clone(r.Map(terms...))
	}
	if err := r.firstFlaw(terms); err != nil {
		return nil, err
	}
	switch n := len(terms); {
	case n < 1 || n > maxAccumulators:
		return nil, fault.New(fault.Argument, "there can be 1 to %d accumulators, not %d", maxAccumulators, n)
	case n != len(r.Identity):
		return nil, fault.New(fault.Argument, "there are %d accumulators, but the identity has %d numbers", n, len(r.Identity))
	}
	return terms, nil
}

func (r *Reduction[A]) firstFlaw(arrays []A) error {
	for _, x := range arrays {
		if err := r.Trace.Host().Flaw(x); err != nil {
			return err
		}
	}
	return nil
}

func typesOf[A Array[A]](arrays []A) []dtype.DType {
	types := make([]dtype.DType, len(arrays))
	for i, x := range arrays {
		types[i] = x.DType()
	}
	return types
}
