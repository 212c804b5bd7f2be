package expand

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// builder assembles a body of core ops.
type builder struct {
	kernel.Builder
	Target
}

// newBuilder returns a builder for the expansion of n instructions.
func newBuilder(t Target, n int) *builder {
	return &builder{kernel.Builder{Body: make(kernel.Body, 0, 4*n)}, t}
}

// expr is a value of a core type, with methods that build the expansion: x.mul(2).add(y)
// is 2x + y. Each arithmetic method emits at most one instruction, so the length of a
// rule shows its cost.
type expr struct {
	b  *builder
	id kernel.Value
}

// operand is an expr, or a constant written as an int, uint64 or float64. A constant
// takes the type of the expr that it is combined with.
type operand = any

func (b *builder) emit(in kernel.Instr) expr { return expr{b, b.Emit(in)} }

func (b *builder) constant(s dtype.Scalar) expr { return expr{b, b.Const(s)} }

// number returns v as an expr of type t.
func (b *builder) number(t dtype.DType, v operand) expr {
	switch v := v.(type) {
	case expr:
		return v
	case int:
		return b.constant(dtype.Int(int64(v)).To(t))
	case uint64:
		return b.constant(dtype.Scalar{Type: dtype.Uint64, Bits: v}.To(t))
	}
	return b.constant(dtype.Float(v.(float64)).To(t))
}

// apply returns op of args, for the ops whose type follows from their operands.
func (b *builder) apply(op kernel.Op, args ...expr) expr {
	if op.Compares() {
		return b.typed(op, dtype.Bool, args...)
	}
	return b.typed(op, args[len(args)-1].dtype(), args...)
}

// typed returns op of args as a value of type t.
func (b *builder) typed(op kernel.Op, t dtype.DType, args ...expr) expr {
	if s, ok := evaluate(op, t, args); ok {
		return b.constant(s)
	}
	if x, ok := simplify(op, t, args); ok {
		return x
	}
	in := kernel.Instr{Op: op, Type: t}
	for i, x := range args {
		in.Args[i] = x.id
	}
	return b.emit(in)
}

func (x expr) instr() *kernel.Instr { return x.b.Body.At(x.id) }
func (x expr) dtype() dtype.DType   { return x.instr().Type }
func (x expr) width() int           { return 8 * x.dtype().Size() }
func (x expr) arg(i int) expr       { return expr{x.b, x.instr().Args[i]} }

// constant returns the value of x, if it is known.
func (x expr) constant() (dtype.Scalar, bool) {
	in := x.instr()
	return dtype.Scalar{Type: in.Type, Bits: in.Imm}, in.Op == kernel.Const
}

// like returns v as an expr of x's type.
func (x expr) like(v operand) expr { return x.b.number(x.dtype(), v) }

func (x expr) with(op kernel.Op, y operand) expr { return x.b.apply(op, x, x.like(y)) }

func (x expr) add(y operand) expr { return x.with(kernel.Add, y) }
func (x expr) sub(y operand) expr { return x.with(kernel.Sub, y) }
func (x expr) mul(y operand) expr { return x.with(kernel.Mul, y) }
func (x expr) div(y operand) expr { return x.with(kernel.Div, y) }
func (x expr) and(y operand) expr { return x.with(kernel.And, y) }
func (x expr) or(y operand) expr  { return x.with(kernel.Or, y) }
func (x expr) xor(y operand) expr { return x.with(kernel.Xor, y) }
func (x expr) shl(y operand) expr { return x.with(kernel.Shl, y) }
func (x expr) shr(y operand) expr { return x.with(kernel.Shr, y) }
func (x expr) eq(y operand) expr  { return x.with(kernel.Eq, y) }
func (x expr) ne(y operand) expr  { return x.with(kernel.Ne, y) }
func (x expr) lt(y operand) expr  { return x.with(kernel.Lt, y) }
func (x expr) le(y operand) expr  { return x.with(kernel.Le, y) }
func (x expr) gt(y operand) expr  { return x.like(y).lt(x) }
func (x expr) ge(y operand) expr  { return x.like(y).le(x) }
func (x expr) sqrt() expr         { return x.b.apply(kernel.Sqrt, x) }
func (x expr) floor() expr        { return x.b.apply(kernel.Floor, x) }
func (x expr) trunc() expr        { return x.b.apply(kernel.Trunc, x) }

// fma returns x*y + z, rounded once.
func (x expr) fma(y, z operand) expr { return x.b.apply(kernel.FMA, x, x.like(y), x.like(z)) }

// unless returns x, unless the Bool c holds, and then y. It is a Select.
func (x expr) unless(c expr, y operand) expr { return x.b.apply(kernel.Select, c, x.like(y), x) }

// atMost returns the lesser of x and y, or x if they are equal or unordered.
func (x expr) atMost(y operand) expr {
	if x.dtype().IsFloat() {
		return x.like(y).with(kernel.Lesser, x)
	}
	return x.with(kernel.Min, y)
}

// atLeast returns the greater of x and y, or x if they are equal or unordered.
func (x expr) atLeast(y operand) expr {
	if x.dtype().IsFloat() {
		return x.like(y).with(kernel.Greater, x)
	}
	return x.with(kernel.Max, y)
}

// not inverts a Bool, or each bit of an integer.
func (x expr) not() expr {
	if x.dtype() == dtype.Bool {
		return x.b.apply(kernel.Not, x)
	}
	return x.xor(-1)
}

func (x expr) neg() expr {
	if t := x.dtype(); t.IsFloat() {
		return x.bits().xor(x.signMask()).as(t)
	}
	return x.like(0).sub(x)
}

// as reinterprets the bits of x.
func (x expr) as(t dtype.DType) expr { return x.b.typed(kernel.Bitcast, t, x) }

// bits reinterprets x as an unsigned integer.
func (x expr) bits() expr { return x.as(dtype.Unsigned(x.dtype().Size())) }

// signed reinterprets x as a signed integer.
func (x expr) signed() expr { return x.as(dtype.Signed(x.dtype().Size())) }

func (x expr) signMask() uint64 { return 1 << (x.width() - 1) }

// convert returns the value of x as a t, for the pairs of types in the core.
func (x expr) convert(t dtype.DType) expr { return x.b.typed(kernel.Convert, t, x) }
