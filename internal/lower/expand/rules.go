package expand

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// rule says how to compute one op on one kind of type.
type rule struct {
	// expand computes the op on held values of type t. It is nil for a core op.
	expand func(t dtype.DType, args [3]expr) expr

	// narrowing says how the op treats a type that is narrower than its heldType.
	narrowing narrowing
}

type narrowing uint8

const (
	narrowResult narrowing = iota // the result must be wrapped or rounded
	staysNarrow                   // the result always fits the type, as that of Min does
	lowBytesOnly                  // as narrowResult, but only the operands' low bytes matter, as for Add
)

var floatRules = map[kernel.Op]rule{
	kernel.Add:      {},
	kernel.Sub:      {},
	kernel.Mul:      {},
	kernel.Div:      {},
	kernel.Sqrt:     {},
	kernel.FMA:      {},
	kernel.MulAdd:   {},
	kernel.Floor:    {narrowing: staysNarrow},
	kernel.Ceil:     {narrowing: staysNarrow},
	kernel.Trunc:    {narrowing: staysNarrow},
	kernel.Round:    {narrowing: staysNarrow},
	kernel.Lesser:   {narrowing: staysNarrow},
	kernel.Greater:  {narrowing: staysNarrow},
	kernel.Eq:       {},
	kernel.Ne:       {},
	kernel.Lt:       {},
	kernel.Le:       {},
	kernel.Select:   {narrowing: staysNarrow},
	kernel.Rarely:   {narrowing: staysNarrow},
	kernel.Neg:      {unary(expr.neg), staysNarrow},
	kernel.Abs:      {unary(abs), staysNarrow},
	kernel.Min:      {binary(minimum), staysNarrow},
	kernel.Max:      {binary(maximum), staysNarrow},
	kernel.Rem:      {binary(fmod), staysNarrow},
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
	kernel.Add:      {narrowing: lowBytesOnly},
	kernel.Sub:      {narrowing: lowBytesOnly},
	kernel.Mul:      {narrowing: lowBytesOnly},
	kernel.And:      {narrowing: staysNarrow},
	kernel.Or:       {narrowing: staysNarrow},
	kernel.Xor:      {narrowing: staysNarrow},
	kernel.Min:      {narrowing: staysNarrow},
	kernel.Max:      {narrowing: staysNarrow},
	kernel.Eq:       {},
	kernel.Ne:       {},
	kernel.Lt:       {},
	kernel.Le:       {},
	kernel.Select:   {narrowing: staysNarrow},
	kernel.Rarely:   {narrowing: staysNarrow},
	kernel.Neg:      {unary(expr.neg), lowBytesOnly},
	kernel.Not:      {unary(expr.not), lowBytesOnly},
	kernel.Abs:      {expand: unary(abs)},
	kernel.Shl:      {expand: sized(shiftLeft)},
	kernel.Shr:      {sized(shiftRight), staysNarrow},
	kernel.Quot:     {expand: sized(towardZero.quotient)},
	kernel.Rem:      {sized(towardZero.remainder), staysNarrow},
	kernel.FloorDiv: {expand: sized(downward.quotient)},
	kernel.Mod:      {sized(downward.remainder), staysNarrow},
	kernel.Pow:      {expand: sized(integerPow)},
}

// A rule for Bool that is marked lowBytesOnly works on 0 and 1 as well as on masks.
var boolRules = map[kernel.Op]rule{
	kernel.And: {narrowing: lowBytesOnly},
	kernel.Or:  {narrowing: lowBytesOnly},
	kernel.Xor: {narrowing: lowBytesOnly},
	kernel.Not: {},
	kernel.Add: {binary(or), lowBytesOnly},
	kernel.Max: {binary(or), lowBytesOnly},
	kernel.Mul: {binary(and), lowBytesOnly},
	kernel.Min: {binary(and), lowBytesOnly},
	kernel.Ne:  {binary(xor), lowBytesOnly},
	kernel.Abs: {unary(abs), lowBytesOnly},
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

// compute expands an arithmetic op by its rule.
func compute(op kernel.Op, args []element) element {
	t := args[len(args)-1].t
	r := ruleFor(op, t)

	useStored := r.narrowing == lowBytesOnly
	if t == dtype.Bool { // storing a mask costs more than it would save
		for _, e := range args {
			useStored = useStored && e.hasStored()
		}
	}
	var operands [3]expr
	for i, e := range args {
		operands[i] = e.held
		if useStored {
			operands[i] = e.store().as(e.held.b.accumulatorType(t))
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
	case r.narrowing == staysNarrow:
		return element{t: t, held: x}
	}
	return narrow(x, t)
}
