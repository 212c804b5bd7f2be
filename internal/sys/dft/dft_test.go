package dft

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"
)

func TestButterfliesAgainstTheDefinition(t *testing.T) {
	for n := 1; n <= 100; n++ {
		x := make([]complex128, n)
		for j := range x {
			x[j] = cmplx.Rect(1, float64(j*j*j+n))
		}
		for k, got := range Transform(x) {
			var want complex128
			for j, z := range x {
				want += z * cmplx.Rect(1, -2*math.Pi*float64(j*k%n)/float64(n))
			}
			if !(cmplx.Abs(got-want) <= 1e-15*float64(n)) {
				t.Errorf("bin %d of %d is %v, want %v", k, n, got, want)
			}
		}
	}
}

func TestRootsOnTheAxesAreExact(t *testing.T) {
	const n = 4 * 250000007
	for quarter, want := range []complex128{1, -1i, -1, 1i, 1} {
		if got := Root(n/4*quarter, n); got != want {
			t.Errorf("after %d quarters of a turn, the root is %v", quarter, got)
		}
	}
}

func TestFactoring(t *testing.T) {
	for n, want := range map[int][]int{1: nil, 1024: {8, 8, 4, 4}, 330: {11, 6, 5}, 200: {8, 5, 5}, 13 * 11 * 13: {13, 13, 11}} {
		if got := Radices(n, 8); !slices.Equal(got, want) {
			t.Errorf("the radices of %d are %v, want %v", n, got, want)
		}
	}
	for n := 1; n < 5000; n++ {
		if fast := FastLength(n); fast < n || 4*fast >= 5*n || !IsSmooth(fast, 5) {
			t.Errorf("the fast length for %d is %d", n, fast)
		}
	}
	for n, want := range map[int]bool{8191: true, 8209: false, 2 * 8209: false, 8191 * 8191: true, 1 << 28: true, 1 << 29: false} {
		if FitsLines(n) != want {
			t.Errorf("FitsLines(%d) is %v", n, !want)
		}
	}
}
