package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

// commonType returns the type that the nodes promote to.
func commonType(in ...node) dtype.DType {
	operands := make([]Operand, len(in))
	for i, x := range in {
		operands[i].Type = x.Type
	}
	return ResultType(operands)
}

// computeType returns the type in which to compute a result of type t that takes
// several steps. For a half that is float32, so that it is rounded only once.
func computeType(t dtype.DType) dtype.DType {
	if dtype.IsHalf(t) {
		return dtype.Float32
	}
	return t
}

// indexType returns Int32 if that holds n, and otherwise Int64.
func indexType(n int) dtype.DType {
	if dtype.Int(int64(n)).Fits(dtype.Int32) {
		return dtype.Int32
	}
	return dtype.Int64
}

// validType returns a type that a user gave, and refuses one that does not exist.
func validType(t dtype.DType) dtype.DType {
	check(dtype.Check(t))
	return t
}

// typeOr returns the type that a user asked for, or the usual one if that is Invalid.
func typeOr(asked, usual dtype.DType) dtype.DType {
	if asked == dtype.Invalid {
		return usual
	}
	return validType(asked)
}

// floatResult is typeOr for a result that must be a float. The usual type is that of the operand's mean.
func floatResult(asked, operand dtype.DType) dtype.DType {
	t := typeOr(asked, divisionType(operand))
	needFloat(t)
	return t
}

func needFloat(t dtype.DType) {
	if !t.IsFloat() {
		refuse(fault.DType, "the type must be a floating-point one, not %v", t)
	}
}

// typeRule gives the type in which an operation computes, from the type that its
// operands promote to. It refuses a type that the operation is not defined for.
// The functions below are the rules, which follow NumPy.
type typeRule func(t dtype.DType) dtype.DType

func anyType(t dtype.DType) dtype.DType { return t }

func alwaysBool(dtype.DType) dtype.DType { return dtype.Bool }

func notBool(t dtype.DType) dtype.DType {
	if t == dtype.Bool {
		refuse(fault.DType, "not defined for bool; use a logical op or cast it")
	}
	return t
}

func notFloat(t dtype.DType) dtype.DType {
	if t.IsFloat() {
		refuse(fault.DType, "not defined for %v, only for integers and bool", t)
	}
	return t
}

func boolAsInt8(t dtype.DType) dtype.DType { return max(t, dtype.Int8) }

func boolAsInt64(t dtype.DType) dtype.DType {
	if t == dtype.Bool {
		return dtype.Int64
	}
	return t
}

func shiftType(t dtype.DType) dtype.DType { return boolAsInt8(notFloat(t)) }

// divisionType makes integers and bools float64.
func divisionType(t dtype.DType) dtype.DType {
	if dtype.IsInexact(t) {
		return t
	}
	return dtype.Float64
}

// sumType widens integers and bools to 64 bits.
func sumType(t dtype.DType) dtype.DType {
	switch {
	case dtype.IsInexact(t):
		return t
	case t.IsUnsigned():
		return dtype.Uint64
	}
	return dtype.Int64
}
