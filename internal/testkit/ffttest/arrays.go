package ffttest

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// This file moves numbers between arrays and plain Go, in which one type serves all dtypes.

// ArrayOf rounds values to a type on the host, so that the device needs no other.
func ArrayOf(rt *weft.Runtime, t weft.DType, values []complex128, shape ...int) *weft.Array {
	return weft.FromRaw(rt, t, shape, func(data []byte) error {
		data = data[:0]
		for _, z := range values {
			data = dtype.FromParts(dtype.Float(real(z)), dtype.Float(imag(z))).To(t).Append(data)
		}
		return nil
	})
}

// Elements reads an array of any type.
func Elements(t *testing.T, x *weft.Array) []complex128 {
	t.Helper()
	values := make([]complex128, 0, x.Size())
	for element := range slices.Chunk(wefttest.RawBytes(t, x), x.DType().Size()) {
		values = append(values, dtype.Read(x.DType(), element).Complex())
	}
	return values
}

// Gaussian draws standard normal elements.
func Gaussian(rt *weft.Runtime, r *rand.Rand, t weft.DType, shape ...int) *weft.Array {
	values := make([]complex128, layout.Shape(shape).Size())
	for i := range values {
		values[i] = complex(r.NormFloat64(), r.NormFloat64())
	}
	return ArrayOf(rt, t, values, shape...)
}

// ExpectAgree compares types, shapes and elements. Those may differ by a few roundings of the greatest.
func ExpectAgree(t *testing.T, what string, got, want *weft.Array) {
	t.Helper()
	if err := got.Err(); err != nil {
		t.Errorf("%s: %v", what, err)
		return
	}
	if got.DType() != want.DType() || !slices.Equal(got.Shape(), want.Shape()) {
		t.Errorf("%s: got %v %v, want %v %v", what, got.DType(), got.Shape(), want.DType(), want.Shape())
		return
	}
	info, _ := weft.FloatInfoOf(dtype.RealOf(got.DType()))
	wanted, greatest := Elements(t, want), 0.0
	for _, z := range wanted {
		greatest = math.Max(greatest, cmplx.Abs(z))
	}
	for i, z := range Elements(t, got) {
		if !(cmplx.Abs(z-wanted[i]) <= 16*info.Epsilon*greatest) {
			t.Errorf("%s: element %d of %v %v is %v, want %v", what, i, got.DType(), got.Shape(), z, wanted[i])
			return
		}
	}
}
