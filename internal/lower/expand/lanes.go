package expand

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// LaneSize returns the least Target.Lane for which k can be expanded, or 0 if it needs lanes of 32 bits. Lane is
// the dimension that the lanes lie along. All values must be narrow integers or Bools, and these ops are left:
//
//	integers    Add Sub And Or Xor Min Max Eq Ne Lt Le Select
//	in 16 bits  also Mul, and Shl and Shr by a count that is the same in all lanes
//
// A kernel that [SumsBytes] may also have wide integers, from that sum's term on.
func LaneSize(k *kernel.Kernel, lane int) int {
	if k.Recurrence != nil || k.Scans() || k.Scatters() {
		return 0
	}
	facts, sums, size := k.Facts(), SumsBytes(k), 1
	for i := range k.Body {
		in, v := &k.Body[i], kernel.Value(i+1)
		switch {
		case sums && v == k.Reductions[0].Inputs[0]:
		case sums && facts[v].Varies&k.InnerDims() == 0 && isWideSum(k.Body, in):
		case isShift(*in) && facts[in.Args[1]].Varies.Has(lane):
			return 0
		default:
			size = max(size, laneFor(k.Body, in))
		}
	}
	for _, r := range k.Reductions {
		if !sums {
			size = max(size, laneForMerging(r.Reducer))
		}
	}
	if size > 2 {
		return 0
	}
	return size
}

func isShift(in kernel.Instr) bool { return in.Op == kernel.Shl || in.Op == kernel.Shr }

// laneFor returns the bytes of the narrowest lane in which every vector unit has an instruction.
func laneFor(body kernel.Body, in *kernel.Instr) int {
	isWide := func(v kernel.Value) bool { return body.At(v).Type.IsFloat() || body.At(v).Type.Size() > 2 }
	if in.Type.IsFloat() || slices.ContainsFunc(in.Operands(), isWide) {
		return 4
	}
	switch in.Op {
	case kernel.Const, kernel.Param, kernel.Reduced, kernel.Cast, kernel.Bitcast, kernel.Select,
		kernel.Add, kernel.Sub, kernel.Neg, kernel.Abs, kernel.Min, kernel.Max,
		kernel.And, kernel.Or, kernel.Xor, kernel.Not, kernel.Eq, kernel.Ne, kernel.Lt, kernel.Le:
		return in.Type.Size()
	case kernel.Load:
		if len(in.Operands()) == 0 {
			return in.Type.Size()
		}
	case kernel.Mul, kernel.Shl, kernel.Shr:
		if in.Type == dtype.Bool {
			return 1
		}
		return max(in.Type.Size(), 2)
	}
	return 4
}

// laneForMerging is laneFor for all of a reducer.
func laneForMerging(r *kernel.Reducer) (size int) {
	body := r.Combine.Body
	if r.Step != nil || slices.ContainsFunc(body, isShift) {
		return 4
	}
	for i := range body {
		size = max(size, laneFor(body, &body[i]))
	}
	return size
}

// SumsBytes reports whether k's only reduction adds up Bools or Uint8s in a wide integer, as a count does.
// With narrow lanes, the expansion of that term is a Convert, and a driver can add neighbouring lanes instead.
func SumsBytes(k *kernel.Kernel) bool {
	if len(k.Reductions) != 1 || !k.Reductions[0].Reducer.Folds(kernel.Add) {
		return false
	}
	v := k.Reductions[0].Inputs[0]
	term, isStored := k.Body.At(v), slices.ContainsFunc(k.Stores, func(s kernel.Store) bool { return s.Value == v })
	if term.Op != kernel.Cast || !term.Type.IsInteger() || term.Type.Size() < 4 || isStored {
		return false
	}
	from := k.Body.At(term.Args[0]).Type
	return (from == dtype.Bool || from == dtype.Uint8) && k.Facts()[v].Varies&k.InnerDims() != 0
}

// isWideSum reports whether in is a step from a sum to its store, and involves wide integers alone.
func isWideSum(body kernel.Body, in *kernel.Instr) bool {
	isWide := func(t dtype.DType) bool { return t.IsInteger() && t.Size() >= 4 }
	return slices.Contains([]kernel.Op{kernel.Reduced, kernel.Load, kernel.Cast, kernel.Add}, in.Op) && isWide(in.Type) &&
		!slices.ContainsFunc(in.Operands(), func(v kernel.Value) bool { return !isWide(body.At(v).Type) })
}
