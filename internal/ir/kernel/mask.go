package kernel

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
)

// Padding is never stored. A load that may fall in it has a mask, and reads no memory where that is false.
// This sums windows of 3 over 8 elements, with one zero at each end:
//
//	outer i0 < 8
//	inner k0 < 3
//	v1 int32 = index i0 + k0 - 1
//	v6 bool = bitwise_and(0 <= v1, v1 < 8)
//	v7 float32 = load b0[i0 + k0 - 1] if v6
//	v8 float32 = reduce sum(v7)
//
// Any Bool can be a mask. One that only compares indices with constants, as this one does, lets a driver
// work out where it holds: see [Kernel.Bounds]. Padding other than zero is a Select by the same mask.

// Load returns the element at an access. The Int64 offset and the Bool mask may each be 0, for none.
func (b *Builder) Load(t dtype.DType, access int, offset, mask Value) Value {
	in := Instr{Op: Load, Type: t, Args: [3]Value{offset, mask}, Imm: uint64(access)}
	if offset == 0 {
		in.Args = [3]Value{mask}
	}
	return b.Emit(in)
}

// LoadArgs returns the offset and the mask of a load. Each is 0 if the load has none.
func (b Body) LoadArgs(load *Instr) (offset, mask Value) {
	if first := load.Args[0]; b.typeOf(first) == dtype.Bool {
		return 0, first
	}
	return load.Args[0], load.Args[1]
}

// IsMasked reports whether an instruction of b is a load with a mask.
func (b Body) IsMasked(in *Instr) bool {
	if in.Op != Load {
		return false
	}
	_, mask := b.LoadArgs(in)
	return mask != 0
}

// Within returns the mask lo <= index < hi, for an Int32 or Int64 index.
func (b *Builder) Within(index Value, lo, hi int64) Value {
	limit := func(n int64) Value { return b.Const(dtype.Int(n).To(b.Type(index))) }
	return b.Apply(And, b.Apply(Le, limit(lo), index), b.Apply(Lt, index, limit(hi)))
}

// Both returns the conjunction of two masks, either of which may be 0, for none.
func (b *Builder) Both(x, y Value) Value {
	if x == 0 || y == 0 || x == y {
		return max(x, y)
	}
	return b.Apply(And, x, y)
}

// Bound is the condition Lo <= position < Hi, on the position that an Index instruction gives.
// A side with no limit has math.MinInt64 or math.MaxInt64.
type Bound struct {
	Index  Value
	Lo, Hi int64
}

// Bounds returns a mask as a conjunction of bounds, one for each Index. It reports false if the mask has another form.
func (k *Kernel) Bounds(mask Value) (bounds []Bound, ok bool) {
	var add func(v Value) bool
	add = func(v Value) bool {
		in := k.Body.At(v)
		if in.Op == And {
			return add(in.Args[0]) && add(in.Args[1])
		}
		b, ok := k.Body.comparison(in)
		if i := slices.IndexFunc(bounds, func(c Bound) bool { return c.Index == b.Index }); i >= 0 {
			bounds[i].Lo, bounds[i].Hi = max(bounds[i].Lo, b.Lo), min(bounds[i].Hi, b.Hi)
		} else {
			bounds = append(bounds, b)
		}
		return ok
	}
	if !add(mask) {
		return nil, false
	}
	return bounds, true
}

// comparison returns the bound that in tests, if it compares an Index with a constant.
func (b Body) comparison(in *Instr) (Bound, bool) {
	if in.Op != Lt && in.Op != Le {
		return Bound{}, false
	}
	left, right, strict := b.At(in.Args[0]), b.At(in.Args[1]), int64(0)
	if in.Op == Lt {
		strict = 1
	}
	limit := func(c *Instr) int64 { // short of the ends, so that adding 1 cannot overflow
		return min(dtype.Scalar{Type: c.Type, Bits: c.Imm}.Int(), math.MaxInt64-1)
	}
	switch {
	case left.Op == Index && right.Op == Const:
		return Bound{in.Args[0], math.MinInt64, limit(right) + 1 - strict}, true
	case left.Op == Const && right.Op == Index:
		return Bound{in.Args[1], limit(left) + strict, math.MaxInt64}, true
	}
	return Bound{}, false
}

// Range returns the least and the greatest position that an access reaches in a box of the given dimensions.
func (a *Access) Range(dims []int) (least, greatest int64) {
	least, greatest = a.Offset, a.Offset
	for d, stride := range a.Strides {
		travel := stride * int64(dims[d]-1)
		least, greatest = least+min(travel, 0), greatest+max(travel, 0)
	}
	return least, greatest
}
