package weft

import (
	"math"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

// ResultType returns the type that NumPy 2 promotes some operands to. Each is an
// array, a [DType] or a weak Go number. [BFloat16] promotes as [Float16] does, and
// the two together give [Float32].
func ResultType(operands ...Operand) (DType, error) {
	typed := make([]ops.Operand, len(operands))
	for i, o := range operands {
		var err error
		switch o := o.(type) {
		case *Array:
			typed[i].Type, err = o.DType(), o.flaw()
		case DType:
			typed[i].Type, err = o, dtype.Check(o)
		default:
			typed[i].Weak = true
			typed[i].Scalar, err = number(o)
		}
		if err != nil {
			return 0, blame("result_type", err)
		}
	}
	if len(operands) == 0 {
		return 0, blame("result_type", fault.New(fault.Argument, "there are no operands"))
	}
	return ops.ResultType(typed), nil
}

// CanCast reports whether promotion ever turns one type into another, which is
// what NumPy calls a safe cast.
func CanCast(from, to DType) bool {
	return dtype.Valid(from) && dtype.Valid(to) && dtype.Promote(from, to) == to
}

// FloatInfo gives the limits of a floating-point type.
type FloatInfo struct {
	Bits              int
	Epsilon           float64 // from 1 to the next value
	Min, Max          float64 // the finite extremes
	SmallestNormal    float64
	SmallestSubnormal float64
}

// FloatInfoOf returns the limits of t, as numpy.finfo does.
func FloatInfoOf(t DType) (FloatInfo, error) {
	if !t.IsFloat() {
		return FloatInfo{}, blame("finfo", fault.New(fault.DType, "%v is not a floating-point type", t))
	}
	value := func(bits uint64) float64 { return dtype.Scalar{Type: t, Bits: bits}.Float() }
	epsilon, greatest := value(dtype.Float(1).To(t).Bits+1)-1, value(dtype.Highest(t).Bits-1)
	return FloatInfo{
		Bits: 8 * t.Size(), Epsilon: epsilon, Min: -greatest, Max: greatest,
		SmallestNormal: value(uint64(math.Round(1 / epsilon))), SmallestSubnormal: value(1),
	}, nil
}

// IntInfo gives the limits of an integer type.
type IntInfo struct {
	Bits int
	Min  int64
	Max  uint64
}

// IntInfoOf returns the limits of t, as numpy.iinfo does.
func IntInfoOf(t DType) (IntInfo, error) {
	if !t.IsInteger() {
		return IntInfo{}, blame("iinfo", fault.New(fault.DType, "%v is not an integer type", t))
	}
	return IntInfo{Bits: 8 * t.Size(), Min: dtype.Lowest(t).Int(), Max: dtype.Highest(t).Bits}, nil
}
