package lang

import (
	"math"
	"math/big"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

// A loop's counter, and a number that a loop changes, are Python's numbers but are known only at run time. Each
// is an array of bool, int64, float64 or complex128 with no axes, which the evaluator has marked as weak. Like a
// static number, it takes the type of the arrays beside it, and functions of numbers alone give another number.

func (e *evaluator) isWeak(v value) bool {
	x, ok := v.(*array)
	return ok && e.weak[x]
}

// isScalar reports whether v is a number, static or not.
func (e *evaluator) isScalar(v value) bool { return isNumber(v) || e.isWeak(v) }

// weaken returns a number that has the value of x.
func (e *evaluator) weaken(x *array) *array {
	t := x.DType()
	switch {
	case t.IsFloat():
		t = weft.Float64
	case t.IsComplex():
		t = weft.Complex128
	case t.IsInteger() && t != weft.Uint64:
		t = weft.Int64
	}
	if x = x.AsType(t); e.weak == nil { // which is a new handle, even for the same type
		e.weak = make(map[*array]bool)
	}
	e.weak[x] = true
	return x
}

// describe is the function of that name for a value that may be weak.
func (e *evaluator) describe(v value) string {
	switch {
	case v == unassigned{}:
		return "nothing"
	case !e.isWeak(v):
		return describe(v)
	case isFloat(v):
		return "a float that changes as the program runs"
	case isComplex(v):
		return "a complex number that changes as the program runs"
	}
	return "a whole number that changes as the program runs"
}

// typeBeside returns the type that a number takes beside an array of type t.
func (a argument) typeBeside(t weft.DType) weft.DType {
	if x, ok := a.value.(*array); ok {
		return dtype.PromoteWeak(t, dtype.Scalar{Type: x.DType()})
	}
	s, _ := dtype.Weak(a.operand(a.value))
	return dtype.PromoteWeak(t, s)
}

// convert casts a weak number. As with a static one, it is an error if an integer does not fit.
func (e *evaluator) convert(x *array, t weft.DType) *array {
	cast := x.AsType(t)
	if !t.IsInteger() || !x.DType().IsInteger() || t == x.DType() {
		return cast
	}
	return e.require(cast.Equal(x), cast, fault.IntegerOverflow, 8*t.Size())
}

// exactFunctions take any integer beside an array of integers, whatever its type.
var exactFunctions = set("equal not_equal less less_equal greater greater_equal divide true_divide isclose allclose array_equal")

// invokeOnWeak is invoke if some arguments are weak.
func (e *evaluator) invokeOnWeak(at pos, name string, fn *function, args []argument) value {
	var types []weft.Operand
	givesNumber := fn.folds || name == "int" || name == "float" || name == "complex" || name == "bool"
	for i, a := range args {
		givesNumber = givesNumber && (isFoldable(a.value) || e.isWeak(a.value))
		if isArray(a.value) && !e.isWeak(a.value) && (name != "where" || i > 0) {
			types = append(types, a.value)
		}
	}
	if common, err := weft.ResultType(types...); fn.folds && types != nil && err == nil {
		isExact := exactFunctions[name] && common.IsInteger()
		for i, a := range args {
			if e.isWeak(a.value) && (name != "where" || i > 0) && !isExact {
				args[i].value = e.convert(a.value.(*array), a.typeBeside(common))
			}
		}
	}
	v := fn.run(e.rt, args)
	switch x, ok := v.(*array); {
	case !ok:
		return v
	case at.checked(name, x).Rank() == 0 && givesNumber:
		return e.weaken(x)
	case e.isWeak(x): // as asarray(i) is
		return x.Copy()
	}
	return v
}

// asInteger makes a weak bool an integer, as Python's arithmetic does.
func (a argument) asInteger() argument {
	if x, ok := a.value.(*array); ok && a.e.isWeak(x) && x.DType() == weft.Bool {
		return a.with(a.e.weaken(x.AsType(weft.Int64)))
	}
	return a
}

// shadows repeats in floats each of the operators that can overflow.
var shadows = map[string]func(a, b *array) *array{
	"add":        func(a, b *array) *array { return a.Add(b) },
	"subtract":   func(a, b *array) *array { return a.Sub(b) },
	"multiply":   func(a, b *array) *array { return a.Mul(b) },
	"pow":        func(a, b *array) *array { return a.Pow(b) },
	"left_shift": func(a, b *array) *array { return a.Mul(b.Exp2()) },
}

// onScalars applies an operator to two numbers, of which one or both are weak. Python's integers
// never wrap, so one that outgrows 64 bits fails the call.
func (e *evaluator) onScalars(l link, a, b argument) value {
	if !l.op.isBitwise() {
		a, b = a.asInteger(), b.asInteger()
	}
	if n, ok := b.value.(*big.Int); ok && n.Sign() < 0 && l.op.is("pow") {
		b = b.with(b.float())
	}
	x, shadow := e.invoke(l.pos, l.op.function, functions[l.op.function], a, b).(*array), shadows[l.op.function]
	isSmall := func(a argument) bool { n, ok := whole(a.value); return ok && n.BitLen() < 32 }
	if shadow == nil || isInexact(x) || l.op.precedence == adding && (isSmall(a) || isSmall(b)) { // which would take 2³¹ steps to overflow
		return x
	}
	if exponent, ok := b.value.(*array); ok && l.op.is("pow") {
		x = e.require(exponent.GreaterEqual(0), x, fault.NegativePower, 0)
	}
	// Wrapping changes a result by a multiple of 2⁶⁴, which even float32 shows.
	gap := shadow(a.arrayOf(weft.Float32), b.arrayOf(weft.Float32)).Sub(x.AsType(weft.Float32)).Abs()
	return e.weaken(e.require(gap.Greater(math.Exp2(62)).Not(), x, fault.IntegerOverflow, 64))
}

// chooseOne is choose for a single condition in a loop. Both branches run, as for an array, but the one that
// is not chosen cannot fail. So i < len(x) and x[i] > 0 means what it does in Python.
func (e *evaluator) chooseOne(at pos, condition argument, branches ...branch) value {
	outer, holds, args := e.chosen, condition.condition().(*array), []argument{condition}
	for _, evaluate := range branches {
		if e.chosen = holds; outer != nil {
			e.chosen = holds.And(outer)
		}
		args, holds = append(args, evaluate()), holds.Not()
	}
	e.chosen = outer
	givesNumber := !slices.ContainsFunc(args[1:], func(a argument) bool { return !e.isScalar(a.value) })
	x := e.invoke(at, "where", functions["where"], args...).(*array)
	if givesNumber {
		return e.weaken(x)
	}
	return x
}

// harmless returns indices, or zeros if they are in a branch that is not chosen.
func (e *evaluator) harmless(indices *array) *array {
	if e.chosen == nil || indices.DType() == weft.Bool {
		return indices
	}
	return weft.Where(e.chosen, indices, 0)
}

// muted returns an argument whose values can fail a call, as a mask can that selects more than a stated size. In a loop's branch that is not chosen, it is zeros.
func (a argument) muted() *array {
	if !isArray(a.value) || a.e.chosen == nil || a.e.loops == 0 {
		return a.array()
	}
	return weft.Where(a.e.chosen, a.array(), false)
}

// require returns x, but fails the call unless ok holds or this is a branch that is not chosen.
func (e *evaluator) require(ok, x *array, reason fault.Reason, detail int) *array {
	if e.chosen != nil {
		ok = ok.Or(e.chosen.Not())
	}
	return root.Apply(e.rt, ops.Require.With(ops.RequireAttrs{Reason: reason, Detail: detail}), ok, x)
}
