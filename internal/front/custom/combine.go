package custom

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/front/trace"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// CombineError is a failure to trace Combine.
type CombineError struct{ Err error }

func (e *CombineError) Error() string { return "in Combine: " + e.Err.Error() }

func (e *CombineError) Unwrap() error { return e.Err }

// reducer returns the kernel's form of Combine and Identity, given the types of Map's
// arguments and of the accumulators.
func (r *Reduction[A]) reducer(args, types []dtype.DType) (*kernel.Reducer, error) {
	reducer := &kernel.Reducer{Name: r.Name, Custom: true, Exact: !slices.ContainsFunc(types, dtype.DType.IsFloat)}
	for i, number := range r.Identity {
		s, err := identityOf(number, types[i])
		if err != nil {
			return nil, fault.New(Identity, "the identity of accumulator %d: %w", i, err)
		}
		reducer.Identity = append(reducer.Identity, s)
	}
	var err error
	n := len(types)
	reducer.Combine, reducer.Traced, err = r.scalarFunc(slices.Repeat(types, 2), func(in ...A) []A { return r.Combine(in[:n:n], in[n:]) })
	if err != nil {
		return nil, &CombineError{err}
	}
	var made []dtype.DType
	for _, v := range reducer.Combine.Results {
		made = append(made, reducer.Combine.Body.At(v).Type)
	}
	if !slices.Equal(made, types) {
		return nil, fault.New(fault.DType, "the accumulators are %v, but Combine makes %v of them", types, made)
	}
	return reducer, checkIdentity(reducer, r.samples(args, types))
}

// identityOf converts a Go number to an accumulator's type. An infinity stands for an integer type's extreme.
func identityOf(number any, t dtype.DType) (dtype.Scalar, error) {
	s, ok := dtype.Weak(number)
	if !ok {
		return s, fault.New(fault.Argument, "an operand must be an array or a number, not %v", reflect.TypeOf(number))
	}
	if t != dtype.Bool && math.IsInf(s.Float(), 0) {
		s = s.To(t)
	}
	return ops.Convert(s, t)
}

// scalarFunc traces a function of single values.
func (r *Reduction[A]) scalarFunc(types []dtype.DType, f func(...A) []A) (*kernel.Func, graph.Body, error) {
	layouts := make([]*layout.Layout, len(types))
	for i, t := range types {
		layouts[i] = layout.Dense(t, nil)
	}
	host := r.Trace.Host()
	traced, err := trace.New(context.Background(), host, trace.Config[A]{Kind: trace.Scalar, Outer: r.Trace}).Call(f, layouts)
	if errors.Is(err, trace.ErrEntangled) {
		err = fault.New(fault.Unsupported, "it can use only its arguments and numbers, and no other array")
	}
	if err != nil {
		return nil, graph.Body{}, err
	}
	for _, x := range traced.Captured {
		host.Free(x)
	}
	if slices.ContainsFunc(traced.Nodes, func(n *graph.Node) bool { return n.Type.IsComplex() }) {
		return nil, graph.Body{}, fault.New(fault.DType, "it cannot use complex numbers; work on their real and imaginary parts")
	}
	scalar, err := traced.Func(len(types), traced.Outputs)
	return scalar, traced.Body, err
}

// samples returns what Map makes of a few values, as only such tuples need make
// sense to Combine. It returns none if Map is more than a function of single reals.
func (r *Reduction[A]) samples(args, accumulators []dtype.DType) [][]dtype.Scalar {
	f, _, err := r.scalarFunc(args, func(in ...A) (terms []A) {
		defer func() { _ = recover() }() // it may trip over arguments that have no axes
		terms, _ = r.terms(in)
		for i, x := range terms {
			terms[i] = x.AsType(accumulators[i])
		}
		return terms
	})
	if err != nil || len(f.Results) != len(accumulators) {
		return nil
	}
	return sampleTuples(f, args, r.Indexed)
}
