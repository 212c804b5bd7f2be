package weft

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/internal/front/custom"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/fault"
)

// reducer returns the kernel's form of Combine and Identity, for the terms that Map made of args.
func (r *Reduction) reducer(rt *Runtime, args, terms []*Array) (*kernel.Reducer, error) {
	types := typesOf(terms)
	reducer := &kernel.Reducer{Name: r.name(), Custom: true, Exact: !slices.ContainsFunc(types, DType.IsFloat)}
	for i, o := range r.Identity {
		if err := terms[i].flaw(); err != nil {
			return nil, err
		}
		s, err := number(o)
		if err == nil && types[i] != Bool && math.IsInf(s.Float(), 0) {
			s = s.To(types[i])
		}
		if err == nil {
			s, err = ops.Convert(s, types[i])
		}
		if err != nil {
			return nil, fault.New(custom.Identity, "the identity of accumulator %d: %w", i, err)
		}
		reducer.Identity = append(reducer.Identity, s)
	}
	var err error
	n := len(types)
	if reducer.Combine, reducer.Traced, err = scalarFunc(rt, slices.Repeat(types, 2), func(in ...*Array) []*Array { return r.Combine(in[:n:n], in[n:]) }); err != nil {
		if _, blamed := err.(*Error); blamed { //nolint:errorlint // an op's own failure passes on as it is
			return nil, err
		}
		return nil, fmt.Errorf("in Combine: %w", err)
	}
	var made []DType
	for _, v := range reducer.Combine.Results {
		made = append(made, reducer.Combine.Body.At(v).Type)
	}
	if !slices.Equal(made, types) {
		return nil, fault.New(fault.DType, "the accumulators are %v, but Combine makes %v of them", types, made)
	}
	return reducer, custom.CheckIdentity(reducer, r.samples(rt, typesOf(args), types))
}

func typesOf(arrays []*Array) []DType {
	types := make([]DType, len(arrays))
	for i, x := range arrays {
		types[i] = x.DType()
	}
	return types
}

// scalarFunc traces a function of single values.
func scalarFunc(rt *Runtime, types []DType, f func(...*Array) []*Array) (*kernel.Func, graph.Body, error) {
	layouts := make([]*layout.Layout, len(types))
	for i, t := range types {
		layouts[i] = layout.Dense(t, nil)
	}
	t, err := record(rt, f, layouts)
	if errors.Is(err, errEntangled) {
		err = fault.New(fault.Unsupported, "it can use only its arguments and numbers, and no other array")
	}
	if err != nil {
		return nil, graph.Body{}, err
	}
	exec.ReleaseAll(t.Constants)
	scalar, err := t.Func(len(types), t.Outputs)
	return scalar, t.Body, err
}

// samples returns what Map makes of a few values, as only such tuples need make
// sense to Combine. It returns none if Map is more than a function of single values.
func (r *Reduction) samples(rt *Runtime, args, accumulators []DType) [][]dtype.Scalar {
	f, _, err := scalarFunc(rt, args, func(in ...*Array) (terms []*Array) {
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
	return custom.Samples(f, args, r.Indexed)
}
