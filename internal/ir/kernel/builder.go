package kernel

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
)

// Builder assembles a body. An instruction that repeats an earlier one is not added
// again. The zero value is ready for use.
type Builder struct {
	Body Body
	// seen is a hash table of the values that Emit has added, with linear probing. A
	// map would take several times the memory of the body. Its length is a power of two.
	seen []Value
}

// Emit adds an instruction unless the body has an equal one, and returns its value.
func (b *Builder) Emit(in Instr) Value {
	if 2*len(b.Body) >= len(b.seen) {
		old := b.seen
		b.seen = make([]Value, max(64, 4<<bits.Len(uint(len(b.Body)))))
		for _, v := range old {
			if v != 0 {
				*b.slot(b.Body.At(v)) = v
			}
		}
	}
	slot := b.slot(&in)
	if *slot == 0 {
		b.Body = append(slices.Grow(b.Body, max(16-len(b.Body), 1)), in)
		*slot = Value(len(b.Body))
	}
	return *slot
}

// slot returns the entry of seen that has an instruction equal to in, or else the empty one that would.
func (b *Builder) slot(in *Instr) *Value {
	const golden = 0x9e3779b97f4a7c15 // 2⁶⁴ divided by the golden ratio
	h := (uint64(in.Args[0])<<40 ^ uint64(in.Args[1])<<16 ^ uint64(in.Op)<<8 ^ uint64(in.Type)) * golden
	h = (bits.RotateLeft64(h^in.Imm, 32) ^ uint64(in.Args[2])) * golden
	mask := len(b.seen) - 1
	i := int(h >> bits.LeadingZeros64(uint64(mask)))
	for b.seen[i] != 0 && *b.Body.At(b.seen[i]) != *in {
		i = (i + 1) & mask
	}
	return &b.seen[i]
}

// Type returns the type of v.
func (b *Builder) Type(v Value) dtype.DType { return b.Body.At(v).Type }

// Const returns the constant s.
func (b *Builder) Const(s dtype.Scalar) Value {
	return b.Emit(Instr{Op: Const, Type: s.Type, Imm: s.Bits})
}

// Param returns argument i.
func (b *Builder) Param(t dtype.DType, i int) Value {
	return b.Emit(Instr{Op: Param, Type: t, Imm: uint64(i)})
}

// Reduced returns an accumulator of a finished reduction.
func (b *Builder) Reduced(t dtype.DType, reduction, accumulator int) Value {
	return b.Emit(Instr{Op: Reduced, Type: t, Imm: uint64(reduction<<16 | accumulator)})
}

// Check returns v. Unless ok holds, the launch fails, since index, or the window that
// starts there, is outside an axis of the given length.
func (b *Builder) Check(ok, v, index Value, length int) Value {
	return b.Emit(Instr{Op: Check, Type: b.Type(v), Args: [3]Value{ok, v, index}, Imm: uint64(length)})
}

// Implies returns the condition for a Check that must pass wherever the Bool needed is false, and
// elsewhere is ok. A needed of 0 always holds. Ok comes last, so that the mask keeps the width of its indices.
func (b *Builder) Implies(needed, ok Value) Value {
	if needed == 0 {
		return ok
	}
	return b.Apply(Or, b.Apply(Not, needed), ok)
}

// Apply returns op of args, for the ops whose type follows from their operands.
func (b *Builder) Apply(op Op, args ...Value) Value {
	t := b.Type(args[len(args)-1])
	if op.Compares() {
		t = dtype.Bool
	}
	return b.Typed(op, t, args...)
}

// Typed returns op of args as a value of type t.
func (b *Builder) Typed(op Op, t dtype.DType, args ...Value) Value {
	if (op == Cast || op == Bitcast || op == Convert) && b.Type(args[0]) == t {
		return args[0]
	}
	in := Instr{Op: op, Type: t}
	copy(in.Args[:], args)
	return b.Emit(in)
}

// newFunc returns the function that define builds from arguments of the given types.
func newFunc(params []dtype.DType, define func(b *Builder, args []Value) []Value) *Func {
	var b Builder
	args := make([]Value, len(params))
	for i, t := range params {
		args[i] = b.Param(t, i)
	}
	results := define(&b, args)
	return &Func{Body: b.Body, Results: results}
}

// Inline adds the instructions of f, with args for its parameters, and returns its results.
func (b *Builder) Inline(f *Func, args ...Value) []Value {
	renamed := make([]Value, len(f.Body)+1)
	for i, in := range f.Body {
		if in.Op == Param {
			renamed[i+1] = args[in.Imm]
			continue
		}
		for j, v := range in.Args {
			in.Args[j] = renamed[v]
		}
		renamed[i+1] = b.Emit(in)
	}
	results := make([]Value, len(f.Results))
	for i, v := range f.Results {
		results[i] = renamed[v]
	}
	return results
}
