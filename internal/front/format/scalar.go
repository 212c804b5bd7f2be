package format

import (
	"bytes"
	"math"
	"strconv"

	"github.com/weft/weft/internal/ir/dtype"
)

// Floats below this magnitude are written with an exponent.
const leastPositional = 1e-4

// AppendScalar appends s as Python writes it. A float has the fewest digits that
// tell it from the other values of its type.
func AppendScalar(dst []byte, s dtype.Scalar) []byte {
	switch {
	case s.Type.IsComplex():
		return appendComplex(dst, s)
	case s.Type == dtype.Bool && s.Bits != 0:
		return append(dst, "True"...)
	case s.Type == dtype.Bool:
		return append(dst, "False"...)
	case s.Type.IsUnsigned():
		return strconv.AppendUint(dst, s.Bits, 10)
	case s.Type.IsSigned():
		return strconv.AppendInt(dst, s.Int(), 10)
	}
	switch v := s.Float(); {
	case math.IsNaN(v):
		return append(dst, "nan"...)
	case math.IsInf(v, 1):
		return append(dst, "inf"...)
	case math.IsInf(v, -1):
		return append(dst, "-inf"...)
	case v != 0 && (math.Abs(v) < leastPositional || math.Abs(v) >= positionalLimit(s.Type)):
		return appendShortest(dst, s, 'e')
	}
	start := len(dst)
	if dst = appendShortest(dst, s, 'f'); bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

// positionalLimit returns the magnitude from which a float of type t is written
// with an exponent.
func positionalLimit(t dtype.DType) float64 {
	switch t {
	case dtype.Float64:
		return 1e16
	case dtype.Float32:
		return 1e6
	}
	return 1e3
}

// appendShortest appends a finite float with strconv's verb 'e' or 'f'.
func appendShortest(dst []byte, s dtype.Scalar, verb byte) []byte {
	if dtype.IsHalf(s.Type) {
		return strconv.AppendFloat(dst, shortestHalf(s), verb, -1, 64)
	}
	return strconv.AppendFloat(dst, s.Float(), verb, -1, 8*s.Type.Size())
}

// shortestHalf returns the decimal number of fewest digits that rounds to s.
func shortestHalf(s dtype.Scalar) float64 {
	// A power of two has twice as much room above it as below. So if the decimal
	// nearest to it does not fit, the one nearest to the middle of that room may.
	v := s.Float()
	below, above := dtype.Scalar{Type: s.Type, Bits: s.Bits - 1}, dtype.Scalar{Type: s.Type, Bits: s.Bits + 1}
	middle := (below.Float() + v + v + above.Float()) / 4
	for decimals := 0; ; decimals++ {
		for _, near := range []float64{v, middle} {
			d, _ := strconv.ParseFloat(strconv.FormatFloat(near, 'e', decimals, 64), 64)
			if dtype.Float(d).To(s.Type) == s {
				return d
			}
		}
	}
}
