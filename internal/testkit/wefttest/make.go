package wefttest

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
)

// Vector returns a float32 array with one axis.
func Vector(rt *weft.Runtime, values ...float32) *weft.Array { return weft.FromSlice(rt, values) }

// Doubles returns a float64 array with one axis.
func Doubles(rt *weft.Runtime, values ...float64) *weft.Array { return weft.FromSlice(rt, values) }

// Counting returns 0, 1, 2, … as float32 in a shape.
func Counting(rt *weft.Runtime, shape ...int) *weft.Array {
	n := 1
	for _, length := range shape {
		n *= length
	}
	return rt.Arange(weft.Float32, n).Reshape(shape...)
}

// Whole returns small whole numbers, whose products have the same sum in any order.
func Whole(rt *weft.Runtime, r *rand.Rand, t weft.DType, shape ...int) *weft.Array {
	data := make([]int8, layout.Shape(shape).Size())
	for i := range data {
		data[i] = int8(r.IntN(5) - 2)
	}
	bytes := weft.FromSlice(rt, data, shape...)
	if t == weft.Int8 {
		return bytes
	}
	defer bytes.Free()
	return bytes.AsType(t)
}

// Drawn returns float64 from 0.2 to 0.9, where nearly every function is smooth.
func Drawn(rt *weft.Runtime, r *rand.Rand, shape ...int) *weft.Array {
	values := make([]float64, layout.Shape(shape).Size())
	for i := range values {
		values[i] = 0.2 + 0.7*r.Float64()
	}
	return weft.FromSlice(rt, values).Reshape(shape...)
}

// OneOf returns one of the choices at random.
func OneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// Elements returns the elements of x, which must be of type T.
func Elements[T weft.Element](t testing.TB, x *weft.Array) []T {
	t.Helper()
	data, err := weft.ToSlice[T](x)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// AsDoubles returns the elements of x, converted to float64.
func AsDoubles(t *testing.T, x *weft.Array) []float64 {
	t.Helper()
	return Elements[float64](t, x.AsType(weft.Float64))
}

// RawBytes returns the bytes of the elements of x.
func RawBytes(t testing.TB, x *weft.Array) []byte {
	t.Helper()
	var raw bytes.Buffer
	if err := weft.WriteRaw(t.Context(), &raw, x); err != nil {
		t.Fatal(err)
	}
	return raw.Bytes()
}

// Ready waits until x is computed, and returns it.
func Ready(t *testing.T, x *weft.Array) *weft.Array {
	t.Helper()
	if err := x.Wait(t.Context()); err != nil {
		t.Fatal(err)
	}
	return x
}
