// Package expand rewrites a kernel in terms of a small core of ops and types,
// so that the meaning of every other op is written once for all backends. It takes
// a kernel from the fuser and gives a driver an equivalent one. For example, exp
// becomes about 16 multiply-adds and bit operations. It imports only dtype and kernel.
//
// # Types
//
// The core types are Bool and the integers and floats of 32 and 64 bits. Narrow
// integers are held sign-extended in Int32 or zero-extended in Uint32, and
// halves in Float32, rounded after every op.
//
// A Bool is a lane mask, so it is a Uint32 in memory, in parameters, in carries and in
// accumulators. A Load from a buffer of 1 or 2 bytes is an Int32, which the
// backend sign-extends, or a Uint32, which it zero-extends. A store to such a
// buffer takes the low bytes of a 32-bit integer. A Load keeps its mask.
//
// A kernel that has only narrow integers and Bools may be expanded for lanes of 8 or 16 bits
// instead, which then take the place of 32 in all of that. See [LaneSize].
//
// # Ops
//
//	sources   Const Param Load Index Reduced Carried Check
//	floats    Add Sub Mul Div Sqrt FMA MulAdd Floor Ceil Trunc Round
//	          Lesser Greater Eq Ne Lt Le Select Rarely
//	integers  Add Sub Mul And Or Xor Shl Shr Min Max Eq Ne Lt Le Select Rarely
//	Bool      And Or Xor Not
//	Bitcast   between types of one size
//	Convert   Int32 ↔ Float32, Int32 ↔ Float64, Float32 ↔ Float64,
//	          Int32 ↔ Int64, Uint32 → Uint64, and see Target
//	halves    FromHalf ToHalf
//
// The dot products and WidenPair are left as they are, since a driver introduces only those that it has.
//
// Shift counts are in range. A Convert to an integer may be given a float that
// is out of range, and then its result is not used.
//
// # Constants
//
// A constant operand may select a shorter sequence but never another result,
// because an eager op passes as a parameter what a compiled one has as a
// constant, and the two must agree bit for bit.
//
// # Adding a function
//
// Write it as a Go function of exprs, and give it a row in rules.go and in the
// tests of package accuracy. Most functions reduce their argument to a short range,
// evaluate a polynomial there, and then undo the reduction: see exp.go.
// testdata/fit.py derives the coefficients of every polynomial here.
package expand

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// Target says how a backend differs from the core.
type Target struct {
	// Convert64 allows Convert between Int64 and both Float32 and Float64.
	Convert64 bool
	// Scalar allows what C has and vector units lack: Convert between any integer and
	// any float, Quot of unsigned integers by a divisor other than 0, and Rem of floats.
	Scalar bool
	// NoFloat64 forbids the use of Float64 in a kernel that has none of its own. It
	// needs Scalar. It is the only field that can change a result: the last bit of Pow.
	NoFloat64 bool
	// Lane, unless 0, is the bytes in which narrow integers and Bools are held, in place of 4. See [LaneSize].
	Lane int
}

// Kernel returns a kernel that computes what k does with core ops alone, and
// has no dead instructions. It does not modify k.
func Kernel(k *kernel.Kernel, t Target) *kernel.Kernel {
	b := newBuilder(t, len(k.Body))
	values := b.body(k.Body, k.Reductions, b.input)

	out := k.Clone()
	for i, s := range out.Stores {
		out.Stores[i].Value, out.Stores[i].Offset = values[s.Value].store().id, values[s.Offset].held.id
		if s.Merge != nil {
			out.Stores[i].Merge = reducer(s.Merge, t)
		}
	}
	for i := range out.Reductions {
		r := &out.Reductions[i]
		r.Reducer = reducer(r.Reducer, t)
		for j, v := range r.Inputs {
			r.Inputs[j] = values[v].accumulator().id
		}
	}
	if r := out.Recurrence; r != nil {
		for i, c := range r.Carries {
			r.Carries[i] = kernel.Carry{Init: values[c.Init].accumulator().id, Next: values[c.Next].accumulator().id}
		}
	}
	out.Body, out.Expanded = b.Body, true
	out.Prune()
	return out
}

// body expands src, and returns what each of its values has become. The function
// param expands a Param, which differs between a kernel and a reducer's function.
func (b *builder) body(src kernel.Body, reductions []kernel.Reduction, param func(kernel.Instr) element) []element {
	values := make([]element, len(src)+1)
	for i, in := range src {
		x, y, z := values[in.Args[0]], values[in.Args[1]], values[in.Args[2]]
		var e element
		switch in.Op {
		case kernel.Const:
			e = b.scalar(dtype.Scalar{Type: in.Type, Bits: in.Imm})
		case kernel.Param:
			e = param(in)
		case kernel.Load:
			in.Args[0], in.Args[1] = x.held.id, y.held.id
			e = b.input(in)
		case kernel.Index:
			e = element{t: in.Type, held: b.emit(in)}
		case kernel.Reduced:
			r, _ := in.Reduction()
			for _, v := range reductions[r].Inputs {
				values[v].accumulator() // inputs must precede the result
			}
			e = b.accumulated(in)
		case kernel.Carried:
			e = b.accumulated(in)
		case kernel.Check:
			e = y
			if ok, known := x.held.constant(); !known || ok.Bits == 0 {
				e = element{t: y.t, held: expr{b, b.Check(x.held.id, y.held.id, z.held.id, int(in.Imm))}}
			}
		case kernel.Cast, kernel.Convert:
			e = x.cast(in.Type)
		case kernel.Bitcast:
			e = decode(x.store(), in.Type)
		case kernel.FromHalf, kernel.ToHalf, kernel.WidenPair:
			e = element{t: in.Type, held: b.typed(in.Op, in.Type, x.held)}
		case kernel.DotInt8, kernel.DotUint8, kernel.DotMixed, kernel.DotInt16, kernel.DotBFloat16:
			e = element{t: in.Type, held: expr{b, b.Typed(in.Op, in.Type, x.held.id, y.held.id)}}
		default:
			e = compute(in.Op, []element{x, y, z}[:in.Op.Arity()])
		}
		values[i+1] = e
	}
	return values
}

// reducer returns the expansion of r.
func reducer(r *kernel.Reducer, t Target) *kernel.Reducer {
	out := *r
	out.Identity = slices.Clone(r.Identity)
	for i, s := range r.Identity {
		out.Identity[i] = s.To(t.accumulatorType(s.Type))
	}
	out.Combine = function(r.Combine, t)
	if r.Step != nil {
		out.Step = function(r.Step, t)
	}
	return &out
}

// function returns the expansion of a reducer's function.
func function(f *kernel.Func, t Target) *kernel.Func {
	b := newBuilder(t, len(f.Body))
	values := b.body(f.Body, nil, b.accumulated)

	// A kernel that stores the results lets Prune find the dead instructions.
	k := kernel.Kernel{Accesses: make([]kernel.Access, 1)}
	for _, v := range f.Results {
		k.Stores = append(k.Stores, kernel.Store{Value: values[v].accumulator().id})
	}
	k.Body = b.Body
	k.Prune()

	out := &kernel.Func{Body: k.Body}
	for _, s := range k.Stores {
		out.Results = append(out.Results, s.Value)
	}
	return out
}
