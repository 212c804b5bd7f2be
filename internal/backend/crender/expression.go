package crender

import (
	"fmt"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// formats has the core ops that C writes alike for all their types. The functions
// are those that OpenCL and CUDA both define to be exact or correctly rounded.
var formats = map[kernel.Op]string{
	kernel.Add: "%s + %s", kernel.Sub: "%s - %s", kernel.Mul: "%s * %s", kernel.Div: "%s / %s", kernel.Quot: "%s / %s",
	kernel.And: "%s & %s", kernel.Or: "%s | %s", kernel.Xor: "%s ^ %s", kernel.Not: "!%s",
	kernel.Shl: "%s << %s", kernel.Shr: "%s >> %s",
	kernel.Eq: "%s == %s", kernel.Ne: "%s != %s", kernel.Lt: "%s < %s", kernel.Le: "%s <= %s",
	kernel.Select: "%s ? %s : %s",
	kernel.Min:    "%[1]s < %[2]s ? %[1]s : %[2]s", kernel.Lesser: "%[1]s < %[2]s ? %[1]s : %[2]s",
	kernel.Max: "%[1]s > %[2]s ? %[1]s : %[2]s", kernel.Greater: "%[1]s > %[2]s ? %[1]s : %[2]s",
	kernel.FMA: "fma(%s, %s, %s)", kernel.MulAdd: "fma(%s, %s, %s)", kernel.Sqrt: "sqrt(%s)", kernel.Rem: "fmod(%s, %s)",
	kernel.Floor: "floor(%s)", kernel.Ceil: "ceil(%s)", kernel.Trunc: "trunc(%s)", kernel.Round: "rint(%s)",
	kernel.FromHalf: "from_half(%s)", kernel.ToHalf: "to_half(%s)",
}

// expression returns a core op that depends only on its operands.
func (s *stage) expression(in *kernel.Instr, operands []string) string {
	ctype, args := s.valueType(in.Type), make([]any, len(operands))
	for i, operand := range operands {
		args[i] = operand
	}
	switch op := in.Op; {
	case op == kernel.Bitcast:
		return fmt.Sprintf("as_%s(%s)", ctype, operands[0])
	case op == kernel.Convert:
		return fmt.Sprintf("(%s)%s", ctype, operands[0])
	case in.Type.IsSigned() && (op == kernel.Add || op == kernel.Sub || op == kernel.Mul || op == kernel.Shl):
		// Only unsigned integers wrap in C.
		for i, operand := range operands {
			args[i] = fmt.Sprintf("(%s)%s", s.ctype(dtype.Unsigned(in.Type.Size())), operand)
		}
		return fmt.Sprintf("as_%s(%s)", ctype, fmt.Sprintf(formats[op], args...))
	}
	return fmt.Sprintf(formats[in.Op], args...)
}

// valueType is ctype for a variable, where a Bool is an i32.
func (s *stage) valueType(t dtype.DType) string {
	if t == dtype.Bool {
		return "i32"
	}
	return s.ctype(t)
}

// constant writes a number by its bits, so that no compiler can round it.
func (s *stage) constant(c dtype.Scalar) string {
	if c.Type == dtype.Bool {
		return fmt.Sprint(c.Bits)
	}
	return fmt.Sprintf("as_%s((%s)%#xu)", s.ctype(c.Type), s.ctype(dtype.Unsigned(c.Type.Size())), c.Bits)
}
