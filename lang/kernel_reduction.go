package lang

import (
	"cmp"
	"errors"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/custom"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// ReductionKernel returns the reduction that some text describes. Its parameter
// lists and its name are like those of [ElementwiseKernel].
//
// The mapExpr makes an accumulator of the inputs and of i, the element's position
// among the n that are merged. The reduceExpr merges two accumulators, a and b, and
// the identity is the number that changes nothing when it is merged. The postExpr
// assigns each output from the merged a.
//
// The accumulator has the first output's type, unless the identity is a cast such
// as "float64(0)". Several accumulators are written as tuples, and by default have
// the types that mapExpr gives them. Halves are kept in float32.
//
// A mistake is an [*Error] whose Script is the name of one of these parameters.
// Of the result's fields only Name is set, and no other may be.
func ReductionKernel(in, out, mapExpr, reduceExpr, postExpr, identity, name string) (*weft.Reduction, error) {
	k := new(reductionKernel)
	name = cmp.Or(name, "reduce_kernel")
	if err := k.readParams(in, out, "a"); err != nil {
		return nil, refusal(name, err)
	}
	var errs [4]error
	k.mapping, errs[0] = k.readPart("mapExpr", mapExpr, append(namesOf(k.in), "i", "n"), givesValue)
	k.merging, errs[1] = k.readPart("reduceExpr", reduceExpr, []string{"a", "b", "n"}, givesValue)
	k.post, errs[2] = k.readPart("postExpr", postExpr, []string{"a", "n"}, k.setsOutputs)
	k.identity, errs[3] = k.readPart("identity", identity, []string{"n"}, givesValue)
	defined, err := root.Define(name, len(k.out), k.trace), cmp.Or(errs[:]...)
	if err == nil {
		err = k.try(defined)
	}
	if err != nil {
		return nil, refusal(name, err)
	}
	return defined, nil
}

type reductionKernel struct {
	kernel
	mapping, merging, post, identity part
}

// trace makes a reduction of Go functions for these inputs' types, and applies it.
func (k *reductionKernel) trace(rt *weft.Runtime, name string, axes []int, in []*array) ([]*array, error) {
	instance, err := k.instance(rt, in)
	if err != nil {
		return nil, err
	}
	if axes != nil {
		picked, err := layout.Axes(axes, len(instance.shape))
		if err != nil {
			return nil, err
		}
		instance.n = instance.shape.Pick(picked).Size()
	}
	r := &weft.Reduction{Name: name, Indexed: k.mapping.usesIndex}
	for j, p := range k.in {
		if p.isRaw {
			r.Whole = append(r.Whole, j)
		}
	}
	var stated []weft.DType
	if err := k.identity.catch(func() { r.Identity, stated = k.identities(instance.evaluator(rt, nil)) }); err != nil {
		return nil, err
	}
	var mistaken error // why a function returned nothing
	r.Map = func(in ...*array) (terms []*array) {
		mistaken = cmp.Or(mistaken, k.mapping.catch(func() { terms = k.terms(instance, tracerRuntime(rt, in), in, stated) }))
		return terms
	}
	r.Combine = func(a, b []*array) (merged []*array) {
		mistaken = cmp.Or(mistaken, k.merging.catch(func() { merged = k.merge(instance, a, b) }))
		return merged
	}
	merged := r.Apply(axes, in...)
	if err := merged[0].Err(); errors.Is(err, custom.Identity) {
		return nil, k.identity.catch(func() { panic(mistake{k.identityExpr().position(), errors.Unwrap(err)}) })
	} else if err != nil {
		return nil, cmp.Or(mistaken, err)
	}
	return instance.outputs(instance.evaluator(rt, map[string]value{"a": accumulator(merged)}), k.post, merged[0].Shape())
}

func (k *reductionKernel) identityExpr() expr {
	return k.identity.statements[len(k.identity.statements)-1].value
}

// identities returns the identity's numbers, and the type that each is cast to, or 0.
func (k *reductionKernel) identities(e *evaluator) (numbers []weft.Operand, types []weft.DType) {
	if first := k.identity.statements[0]; first.targets != nil {
		first.targets[0].position().refuse("an identity is a number or a tuple of numbers, with no assignments")
	}
	for _, x := range resultsOf(k.identityExpr()) {
		var t weft.DType
		if c, ok := x.(*call); ok {
			if t, ok = e.valueOf(c.name).(weft.DType); ok && c.args[0] != nil {
				x = c.args[0]
			}
		}
		number := e.argument(x, "an identity")
		if !isNumber(number.value) {
			number.refuse("an identity is a number, or a cast of one such as float64(0), not %s", describe(number.value))
		}
		numbers, types = append(numbers, number.number()), append(types, t)
	}
	return numbers, types
}

// terms returns the accumulators for each element. The identity has stated some of their types.
func (k *reductionKernel) terms(instance *instance, rt *weft.Runtime, in []*array, stated []weft.DType) (terms []*array) {
	e := instance.evaluator(rt, instance.inputs(in))
	if k.mapping.usesIndex {
		e.variables["i"] = in[len(k.in)]
	}
	items := e.values(k.mapping, "an accumulator")
	if len(items) != len(stated) {
		items[0].refuse("this makes %d accumulators, but the identity has %d", len(items), len(stated))
	}
	for j, item := range items {
		t := k.out[0].typeUnder(instance.types)
		if x, ok := item.value.(*array); ok && len(items) > 1 {
			if t = x.DType(); t == weft.Bool { // so that a + b counts, as a sum does
				t = weft.Int64
			}
		}
		if t = cmp.Or(stated[j], t); dtype.IsHalf(t) {
			t = weft.Float32
		}
		terms = append(terms, item.arrayOf(t))
	}
	return terms
}

// merge returns what the text makes of two tuples, in the accumulators' types.
func (k *reductionKernel) merge(instance *instance, a, b []*array) (merged []*array) {
	e := instance.evaluator(a[0].Runtime(), map[string]value{"a": accumulator(a), "b": accumulator(b)})
	items := e.values(k.merging, "an accumulator")
	if len(items) != len(a) {
		items[0].refuse("this makes %d accumulators, but there are %d", len(items), len(a))
	}
	for j, item := range items {
		if isFloat(item.value) && !isFloat(a[j]) {
			item.fail(weft.ErrDType, "this is a float, but its accumulator is %v; state another type in the identity, as in float64(0)", a[j].DType())
		}
		merged = append(merged, item.arrayOf(a[j].DType()))
	}
	return merged
}

// accumulator returns what a or b stands for: one value, or a tuple of several.
func accumulator(all []*array) value {
	if len(all) == 1 {
		return all[0]
	}
	return &sequence{items: mapped(all, func(x *array) value { return x })}
}

// tracerRuntime returns the runtime that Map's arguments are traced in. That is rt,
// except when Map is traced again on single values, to test the identity.
func tracerRuntime(rt *weft.Runtime, in []*array) *weft.Runtime {
	if slices.ContainsFunc(in, func(x *array) bool { return x.Runtime() == rt }) {
		return rt
	}
	return in[0].Runtime()
}
