package ops

import (
	"math"
	"math/big"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// Full repeats its operand over a shape.
var Full = defineWith("full", weakOwn, func(b builder, in []node, shape layout.Shape) node {
	return b.View(b.Copy(in[0]), must(layout.BroadcastTo(in[0].Shape, shape)))
})

// EyeAttrs is the attributes of Eye.
type EyeAttrs struct {
	Type          dtype.DType
	Rows, Columns int
}

// Eye is the matrix with ones on its diagonal.
var Eye = defineWith("eye", weakOwn, func(b builder, _ []node, a EyeAttrs) node {
	shape := layout.Shape{a.Rows, a.Columns}
	check(shape.Check())
	return b.Cast(b.compare(kernel.Eq, b.expandDims(b.arange(shape[0]), []int{1}), b.arange(shape[1])), validType(a.Type))
})

// RangeAttrs is the attributes of Arange and Linspace.
type RangeAttrs struct {
	Type   dtype.DType
	Length int
}

// Arange is start + i × step at each position i. Its operands are start and step.
var Arange = defineWith("arange", weakOwn, func(b builder, in []node, a RangeAttrs) node {
	return b.Cast(b.ramp(in[0], in[1], a.Length), validType(a.Type))
})

// Linspace is Arange, except that it ends with exactly its third operand.
var Linspace = defineWith("linspace", weakOwn, func(b builder, in []node, a RangeAttrs) node {
	t, n := validType(a.Type), a.Length
	x := b.ramp(in[0], in[1], n)
	if n > 1 {
		i := b.arange(n)
		x = b.Map(kernel.Select, b.Map(kernel.Eq, i, b.Const(dtype.Int(int64(n-1)).To(i.Type))), in[2], x)
	}
	if t.IsInteger() {
		x = b.Map(kernel.Floor, x)
	}
	return b.Cast(x, t)
})

func (b builder) ramp(start, step node, n int) node {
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
	return x
}

func isInteger(x node, v uint64) bool {
	return x.IsConst() && x.Type.IsInteger() && x.Scalar().Bits == v
}

// Steps returns the operands and the length of the Arange of type t that goes
// from start towards stop. Integer bounds are followed exactly.
func Steps(t dtype.DType, start, stop, step dtype.Scalar) (first, stride dtype.Scalar, n int, err error) {
	if step.Float() == 0 {
		return first, stride, 0, fault.New(fault.Argument, "the step is zero")
	}
	length := math.Ceil((stop.Float() - start.Float()) / step.Float())
	working := dtype.Float64
	if !start.Type.IsFloat() && !stop.Type.IsFloat() && !step.Type.IsFloat() {
		// The ceiling of a quotient is minus the floor of its negative.
		span := new(big.Rat).SetFrac(new(big.Int).Sub(whole(start), whole(stop)), whole(step))
		floor, _ := new(big.Int).Div(span.Num(), span.Denom()).Float64()
		if length = -floor; start.Type != dtype.Uint64 && stop.Type != dtype.Uint64 || t.IsInteger() {
			working = dtype.Int64
		}
	}
	if math.IsNaN(length) {
		return first, stride, 0, fault.New(fault.Argument, "the range from %v to %v by %v has no length", start, stop, step)
	}
	if length > layout.MaxSize {
		return first, stride, 0, fault.New(fault.OutOfMemory, "the range from %v to %v by %v has %g elements", start, stop, step, length)
	}
	if n = int(max(length, 0)); n > 0 {
		last := dtype.Float(start.Float() + float64(float64(n-1)*step.Float()))
		if working == dtype.Int64 {
			last = lastWhole(start, step, n)
		}
		if _, err = Convert(start, t); err == nil {
			_, err = Convert(last, t)
		}
	}
	return start.To(working), step.To(working), n, err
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
