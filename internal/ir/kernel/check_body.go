package kernel

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
)

// check checks the operands and type of each instruction. Those that reach outside
// the body (Param, Load, Index, Reduced, Carried and Check) must also pass the given function.
func (b Body) check(outside func(Value, *Instr) error) error {
	for i := range b {
		v, in := Value(i+1), &b[i]
		err := b.checkOperands(v)
		if err == nil {
			err = b.checkTypes(in)
		}
		if err == nil && !in.Op.IsPure() {
			err = outside(v, in)
		}
		if err != nil {
			return fmt.Errorf("v%d = %v: %w", v, in.Op, err)
		}
	}
	return nil
}

func (b Body) checkOperands(v Value) error {
	in := b.At(v)
	if in.Op == Invalid || in.Op >= opCount {
		return fmt.Errorf("there is no such op")
	}
	operands, arity := in.Operands(), in.Op.Arity()
	if in.Op == Load { // its offset and its mask are optional
		arity = min(len(operands), 2)
	}
	return cmp.Or(
		require(len(operands) == arity, "it has %d operands, not %d", len(operands), arity),
		require(!slices.ContainsFunc(in.Args[len(operands):], func(u Value) bool { return u != 0 }), "it has a gap among its operands"),
		require(!slices.ContainsFunc(operands, func(u Value) bool { return u < 1 || u >= v }), "its operands %v are not all defined before it", operands),
	)
}

func (b Body) checkTypes(in *Instr) error {
	if !dtype.Valid(in.Type) {
		return fmt.Errorf("it has no valid type")
	}
	got := b.types(in.Operands())
	want, suits := slices.Repeat([]dtype.DType{in.Type}, len(got)), in.Op.accepts(in.Type)
	switch op := in.Op; {
	case op == Const:
		suits = in.Imm>>1>>(8*in.Type.Size()-1) == 0 && (in.Type != dtype.Bool || in.Imm <= 1)
	case op == Load && len(got) == 1 && got[0] == dtype.Bool:
		want = got
	case op == Load:
		want = []dtype.DType{dtype.Int64, dtype.Bool}[:len(got)]
	case op == Select || op == Rarely:
		want[0] = dtype.Bool
	case op == Check:
		want[0], want[2] = dtype.Bool, dtype.Int64
	case op == Cast || op == Convert:
		want = got
	case op == Bitcast:
		want, suits = got, got[0].Size() == in.Type.Size() && got[0] != dtype.Bool && in.Type != dtype.Bool
	case op == FromHalf:
		want[0], suits = dtype.Uint32, in.Type == dtype.Float32
	case op == ToHalf:
		want[0], suits = dtype.Float32, in.Type == dtype.Uint32
	case op.IsDot():
		_, sum := op.DotTypes()
		want, suits = []dtype.DType{dtype.Uint32, dtype.Uint32}, in.Type == sum
	case op == WidenPair:
		want, suits = got, got[0].IsInteger() && in.Type == dtype.Uint32
	case op.Compares():
		want, suits = []dtype.DType{got[0], got[0]}, in.Type == dtype.Bool
	}
	return cmp.Or(
		require(slices.Equal(got, want), "its operands are of %v, not %v", got, want),
		require(suits, "it cannot give %v", in.Type),
	)
}

// accepts reports whether an op can give a value of type t.
func (op Op) accepts(t dtype.DType) bool {
	switch {
	case op == Index:
		return t == dtype.Int32 || t == dtype.Int64
	case op == Div || Sqrt <= op && op <= Round || Exp <= op && op <= Greater && op != Pow:
		return t.IsFloat()
	case And <= op && op <= Not:
		return !t.IsFloat()
	case op == Quot || op == Shl || op == Shr:
		return t.IsInteger()
	case op == Sub || op == Neg || op == FloorDiv || op == Mod || op == Rem || op == Pow || op == Rarely:
		return t != dtype.Bool
	}
	return true
}

// has reports whether the body defines v.
func (b Body) has(v Value) bool { return v >= 1 && int(v) <= len(b) }

// typeOf returns the type of v, which is invalid if the body does not define it.
func (b Body) typeOf(v Value) dtype.DType {
	if !b.has(v) {
		return dtype.Invalid
	}
	return b.At(v).Type
}

func (b Body) types(values []Value) []dtype.DType {
	types := make([]dtype.DType, len(values))
	for i, v := range values {
		types[i] = b.typeOf(v)
	}
	return types
}
