package dtype

// Promote returns the type that NumPy 2 gives an operation on a and b.
// BFloat16, which NumPy lacks, promotes as Float16 does, and the two halves
// together give Float32.
func Promote(a, b DType) DType {
	if a > b {
		a, b = b, a
	}
	switch {
	case a == b || a == Bool:
		return b
	case b.IsComplex():
		return max(b, ComplexOf(a))
	case a.IsFloat():
		return max(b, Float32)
	case b.IsFloat():
		if a.Size() == 1 {
			return b
		}
		return max(b, ToFloat(a))
	case a.IsSigned() == b.IsSigned():
		return b
	case a.Size() > b.Size(): // from here on a is signed and b is not
		return a
	case b == Uint64:
		return Float64
	}
	return Signed(2 * b.Size())
}

// PromoteWeak returns the type of an operation on an array of type t and a weak scalar,
// which is a Go number. The array keeps its type unless the scalar is of a higher kind, in
// the order bool, integer, float, complex. So int8 + 1 is int8, but int8 + 1.5 is float64.
func PromoteWeak(t DType, s Scalar) DType {
	switch {
	case t == Invalid:
		return s.Type
	case s.Type.IsComplex() && IsInexact(t):
		return ComplexOf(t)
	case s.Type.IsComplex():
		return Complex128
	case s.Type.IsFloat() && !IsInexact(t):
		return Float64
	case s.Type.IsInteger() && t == Bool:
		return Int64
	}
	return t
}

// ToFloat returns the type in which NumPy computes a floating-point function
// of t: the smallest that holds its values, or else Float64. A complex type stays as it is.
func ToFloat(t DType) DType {
	switch {
	case IsInexact(t):
		return t
	case t.Size() == 1:
		return Float16
	case t.Size() == 2:
		return Float32
	}
	return Float64
}
