package ops

import (
	"math"
	"math/big"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// Range is an array of evenly spaced numbers: an op, and the scalars that it takes.
type Range struct {
	Op       Op
	Operands []dtype.Scalar
}

// rangeAttrs is the attributes of arange and linspace.
type rangeAttrs struct {
	Type   dtype.DType
	Length int
	// Unit is a power of two in which the start and the step are given. It is 1
	// unless the range's width would overflow, or its step would underflow.
	Unit float64
}

// arange is start + i × step at each position i. Its operands are start and step.
var arange = defineWith(ArangeName, weakOwn, func(b builder, in []node, a rangeAttrs) node {
	return b.Cast(b.ramp(in[0], in[1], a), validType(a.Type))
})

// ArangeName is the name that errors give an [Arange].
const ArangeName = "arange"

// linspace is arange, except that it ends with exactly its third operand, and starts with its fourth if it has one.
var linspace = defineWith("linspace", weakOwn, func(b builder, in []node, a rangeAttrs) node {
	t, x := validType(a.Type), b.ramp(in[0], in[1], a)
	i := b.arange(a.Length)
	for end, value := range in[2:] {
		x = b.where(b.Map(kernel.Eq, i, b.Const(dtype.Int(int64([]int{a.Length - 1, 0}[end])).To(i.Type))), value, x)
	}
	if t.IsInteger() {
		x = b.Map(kernel.Floor, x)
	}
	return b.Cast(x, t)
})

// Linspace returns the range of n numbers of type t from start to stop. It is computed in float, the device's widest type.
func Linspace(t dtype.DType, start, stop float64, n int, float dtype.DType) Range {
	a, width := rangeAttrs{t, n, 1}, stop-start
	operands := []float64{start, width / float64(n-1), stop}
	switch {
	case n <= 1:
		operands = []float64{start, 0, start}
	case math.IsInf(start, 0) || math.IsInf(stop, 0): // all between the ends is infinite too
		operands = []float64{start + stop, 0, stop, start}
	case overflows(width, float):
		a.Unit = 4
	case width != 0 && math.Abs(operands[1]) < formatFor(float).smallestNormal():
		a.Unit = pow2(-headroom)
	}
	if a.Unit != 1 {
		operands = []float64{start / a.Unit, (stop/a.Unit - start/a.Unit) / float64(n-1), stop}
	}
	r := Range{Op: linspace.With(a)}
	for _, v := range operands {
		r.Operands = append(r.Operands, dtype.Float(v).To(float))
	}
	return r
}

// overflows reports whether a range's width, with a little rounding error, is too much for a type.
func overflows(width float64, t dtype.DType) bool { return math.Abs(width) > formatFor(t).largest()/2 }

func (b builder) ramp(start, step node, a rangeAttrs) node {
	n := a.Length
	check(layout.Shape{n}.Check())
	x := b.Cast(b.arange(n), start.Type)
	if start.Type == dtype.Int64 {
		x = b.Iota(dtype.Int64, n)
	}
	// For integers these identities are exact, and save a slow multiply.
	if !isInteger(step, 1) {
		x = b.Map(kernel.Mul, x, step)
	}
	if !isInteger(start, 0) {
		x = b.Map(kernel.Add, x, start)
	}
	if a.Unit != 1 {
		x = b.times(x, a.Unit)
	}
	return x
}

func isInteger(x node, v uint64) bool {
	return x.IsConst() && x.Type.IsInteger() && x.Scalar().Bits == v
}

// Arange returns the range of type t that goes from start towards stop. Integer bounds are followed
// exactly. Others are computed in float, the device's widest type.
func Arange(t dtype.DType, start, stop, step dtype.Scalar, float dtype.DType) (Range, error) {
	if start.Type.IsComplex() || stop.Type.IsComplex() || step.Type.IsComplex() {
		return Range{}, fault.New(fault.DType, "the bounds and the step cannot be complex")
	}
	if step.Float() == 0 {
		return Range{}, fault.New(fault.Argument, "the step is zero")
	}
	if t.IsInteger() {
		start, stop, step = wholeIfExact(start), wholeIfExact(stop), wholeIfExact(step)
	}
	a, working := rangeAttrs{Type: t, Unit: 1}, float
	if overflows(stop.Float()-start.Float(), float) && math.Abs(start.Float()) > 1 {
		a.Unit = 4
	}
	first, stride := start.Float()/a.Unit, step.Float()/a.Unit
	width := stop.Float()/a.Unit - first
	length := math.Ceil(width / stride)
	if length == 0 && width != 0 && (width > 0) == (stride > 0) { // the quotient underflowed
		length = 1
	}
	if !start.Type.IsFloat() && !stop.Type.IsFloat() && !step.Type.IsFloat() {
		// The ceiling of a quotient is minus the floor of its negative.
		span := new(big.Rat).SetFrac(new(big.Int).Sub(whole(start), whole(stop)), whole(step))
		floor, _ := new(big.Int).Div(span.Num(), span.Denom()).Float64()
		if length = -floor; start.Type != dtype.Uint64 && stop.Type != dtype.Uint64 || t.IsInteger() {
			working = dtype.Int64
		}
	}
	if math.IsNaN(length) {
		return Range{}, fault.New(fault.Argument, "the range from %v to %v by %v has no length", start, stop, step)
	}
	if length > layout.MaxSize {
		return Range{}, fault.New(fault.OutOfMemory, "the range from %v to %v by %v has %g elements", start, stop, step, length)
	}
	if a.Length = int(max(length, 0)); a.Length == 1 { // the step is not taken, and 0 times an infinite one would be NaN
		stride = math.Copysign(0, first)
	}
	last := dtype.Float((first + float64(float64(a.Length-1)*stride)) * a.Unit)
	operands := []dtype.Scalar{dtype.Float(first).To(working), dtype.Float(stride).To(working)}
	if working == dtype.Int64 {
		last, operands = lastWhole(start, step, max(a.Length, 1)), []dtype.Scalar{start.To(working), step.To(working)}
	}
	if a.Length > 0 {
		for _, end := range []dtype.Scalar{start, last} {
			if _, err := Convert(end, t); err != nil {
				return Range{}, err
			}
		}
	}
	return Range{arange.With(a), operands}, nil
}

// wholeIfExact returns a float as an Int64 if that holds it, so that it does not round the integers beside it.
func wholeIfExact(s dtype.Scalar) dtype.Scalar {
	if v := s.Float(); s.Type.IsFloat() && v == math.Trunc(v) && math.Abs(v) < pow2(63) {
		return dtype.Int(int64(v))
	}
	return s
}

// lastWhole returns the last of n integers. It lies between two bounds, so an
// Int64 or a Uint64 holds it.
func lastWhole(start, step dtype.Scalar, n int) dtype.Scalar {
	last := big.NewInt(int64(n - 1))
	if last.Add(last.Mul(last, whole(step)), whole(start)); last.IsInt64() {
		return dtype.Int(last.Int64())
	}
	return dtype.Scalar{Type: dtype.Uint64, Bits: last.Uint64()}
}

func whole(s dtype.Scalar) *big.Int {
	if s.Type == dtype.Uint64 {
		return new(big.Int).SetUint64(s.Bits)
	}
	return big.NewInt(s.Int())
}
