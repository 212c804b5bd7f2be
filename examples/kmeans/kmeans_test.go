package main

import (
	"math"
	"slices"
	"testing"
)

func TestSeveralDevicesAgreeWithOne(t *testing.T) {
	const digits = "../digits.csv.gz"
	want, err := run(t.Context(), digits, 1)
	if err != nil {
		t.Fatal(err)
	}
	// Lloyd's algorithm in NumPy gives these from the same start.
	if !slices.Equal(want.sizes, []int64{179, 120, 89, 178, 163, 370, 181, 199, 164, 154}) || math.Round(want.inertia) != 1167859 {
		t.Errorf("one device gives sizes %v and inertia %v", want.sizes, want.inertia)
	}
	for _, devices := range []int{2, 3, 8} { // only 3 divides the 1797 rows
		got, err := run(t.Context(), digits, devices)
		if err != nil {
			t.Fatal(err)
		}
		// Pixels are small integers, so their sums are exact in any order.
		if got.steps != want.steps || !slices.Equal(got.sizes, want.sizes) || !slices.Equal(got.centres, want.centres) ||
			!(math.Abs(got.inertia/want.inertia-1) <= 1e-12) {
			t.Errorf("%d devices give %+v, and one %+v", devices, got, want)
		}
	}
}
