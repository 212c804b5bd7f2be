package expand

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// rule says how to compute one op on one kind of type.
type rule struct {
	// expand computes the op on held values of type t. It is nil for a core op.
	expand func(t dtype.DType, args [3]expr) expr

	// fit says what the op asks of a type that is narrower than its heldType.
	fit fit
}

type fit uint8

const (
	narrowed fit = iota // the result must be wrapped or rounded
	closed              // the result is a value of the type already
	modular             // as narrowed, but only the operands' low bytes matter
)

var floatRules = map[kernel.Op]rule{
	kernel.Add:      {},
	kernel.Sub:      {},
	kernel.Mul:      {},
	kernel.Div:      {},
	kernel.Sqrt:     {},
	kernel.FMA:      {},
	kernel.MulAdd:   {},
	kernel.Floor:    {fit: closed},
	kernel.Ceil:     {fit: closed},
	kernel.Trunc:    {fit: closed},
	kernel.Round:    {fit: closed},
	kernel.Lesser:   {fit: closed},
	kernel.Greater:  {fit: closed},
	kernel.Eq:       {},
	kernel.Ne:       {},
	kernel.Lt:       {},
	kernel.Le:       {},
	kernel.Select:   {fit: closed},
	kernel.Neg:      {unary(expr.neg), closed},
	kernel.Abs:      {unary(abs), closed},
	kernel.Min:      {binary(minimum), closed},
	kernel.Max:      {binary(maximum), closed},
	kernel.Rem:      {binary(fmod), closed},
	kernel.Mod:      {expand: binary(floatMod)},
	kernel.FloorDiv: {expand: binary(floatFloorDiv)},
	kernel.Exp:      {expand: unary(exp)},
	kernel.Log:      {expand: unary(log)},
	kernel.Tanh:     {expand: unary(tanh)},
	kernel.Erf:      {expand: unary(erf)},
	kernel.Sin:      {expand: unary(sin)},
	kernel.Cos:      {expand: unary(cos)},
	kernel.Tan:      {expand: unary(tan)},
	kernel.Pow:      {expand: binary(pow)},
	kernel.Exp2:     {expand: unary(exp2)},
	kernel.Expm1:    {expand: unary(expm1)},
	kernel.Log2:     {expand: unary(log2)},
	kernel.Log10:    {expand: unary(log10)},
	kernel.Log1p:    {expand: unary(log1p)},
	kernel.Asin:     {expand: unary(asin)},
	kernel.Acos:     {expand: unary(acos)},
	kernel.Atan:     {expand: unary(atan)},
	kernel.Atan2:    {expand: binary(atan2)},
	kernel.Sinh:     {expand: unary(sinh)},
	kernel.Cosh:     {expand: unary(cosh)},
	kernel.Asinh:    {expand: unary(asinh)},
	kernel.Acosh:    {expand: unary(acosh)},
	kernel.Atanh:    {expand: unary(atanh)},
	kernel.Cbrt:     {expand: unary(cbrt)},
	kernel.Hypot:    {expand: binary(hypot)},
	kernel.Erfc:     {expand: unary(erfc)},
	kernel.Erfinv:   {expand: unary(erfinv)},
	kernel.GELU:     {expand: unary(gelu)},
}

var integerRules = map[kernel.Op]rule{
	kernel.Add:      {fit: modular},
	kernel.Sub:      {fit: modular},
	kernel.Mul:      {fit: modular},
	kernel.And:      {fit: closed},
	kernel.Or:       {fit: closed},
	kernel.Xor:      {fit: closed},
	kernel.Min:      {fit: closed},
	kernel.Max:      {fit: closed},
	kernel.Eq:       {},
	kernel.Ne:       {},
	kernel.Lt:       {},
	kernel.Le:       {},
	kernel.Select:   {fit: closed},
	kernel.Neg:      {unary(expr.neg), modular},
	kernel.Not:      {unary(expr.not), modular},
	kernel.Abs:      {expand: unary(abs)},
	kernel.Shl:      {expand: sized(shiftLeft)},
	kernel.Shr:      {sized(shiftRight), closed},
	kernel.Quot:     {expand: sized(towardZero.quotient)},
	kernel.Rem:      {sized(towardZero.remainder), closed},
	kernel.FloorDiv: {expand: sized(downward.quotient)},
	kernel.Mod:      {sized(downward.remainder), closed},
	kernel.Pow:      {expand: sized(integerPow)},
}

// The modular rules for Bool work on 0 and 1 as they do on masks.
var boolRules = map[kernel.Op]rule{
	kernel.And: {fit: modular},
	kernel.Or:  {fit: modular},
	kernel.Xor: {fit: modular},
	kernel.Not: {},
	kernel.Add: {binary(or), modular},
	kernel.Max: {binary(or), modular},
	kernel.Mul: {binary(and), modular},
	kernel.Min: {binary(and), modular},
	kernel.Ne:  {binary(xor), modular},
	kernel.Abs: {unary(abs), modular},
	kernel.Eq:  {expand: binary(func(x, y expr) expr { return x.xor(y).not() })},
	kernel.Lt:  {expand: binary(func(x, y expr) expr { return x.not().and(y) })},
	kernel.Le:  {expand: binary(func(x, y expr) expr { return x.not().or(y) })},
	kernel.Select: {expand: func(_ dtype.DType, args [3]expr) expr {
		c, x, y := args[0], args[1], args[2]
		return x.xor(y).and(c).xor(y)
	}},
}

func and(x, y expr) expr { return x.and(y) }
func or(x, y expr) expr  { return x.or(y) }
func xor(x, y expr) expr { return x.xor(y) }

func unary(f func(x expr) expr) func(dtype.DType, [3]expr) expr {
	return func(_ dtype.DType, args [3]expr) expr { return f(args[0]) }
}

func binary(f func(x, y expr) expr) func(dtype.DType, [3]expr) expr {
	return func(_ dtype.DType, args [3]expr) expr { return f(args[0], args[1]) }
}

// sized is binary for a function that depends on the type before widening.
func sized(f func(t dtype.DType, x, y expr) expr) func(dtype.DType, [3]expr) expr {
	return func(t dtype.DType, args [3]expr) expr { return f(t, args[0], args[1]) }
}

func ruleFor(op kernel.Op, t dtype.DType) rule {
	rules := boolRules
	if t.IsFloat() {
		rules = floatRules
	} else if t.IsInteger() {
		rules = integerRules
	}
	r, ok := rules[op]
	if !ok {
		panic("expand: " + op.String() + " is not defined on " + t.String())
	}
	return r
}

// compute returns op of args.
func compute(op kernel.Op, args []element) element {
	t := args[len(args)-1].t
	r := ruleFor(op, t)

	useStored := r.fit == modular
	if t == dtype.Bool { // storing a mask costs more than it would save
		for _, e := range args {
			useStored = useStored && e.hasStored()
		}
	}
	var operands [3]expr
	for i, e := range args {
		operands[i] = e.held
		if useStored {
			operands[i] = e.store().as(accumulatorType(t))
		}
	}

	var x expr
	if r.expand == nil {
		x = operands[0].b.apply(op, operands[:len(args)]...)
	} else {
		x = r.expand(t, operands)
	}
	switch {
	case x.dtype() == dtype.Bool:
		return element{t: dtype.Bool, held: x}
	case r.fit == closed:
		return element{t: t, held: x}
	}
	return narrow(x, t)
}
