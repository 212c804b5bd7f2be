package intmath

import (
	"math"
	"math/big"
	"testing"
)

func TestAgainstFloatsAndBigIntegers(t *testing.T) {
	expect := func(name string, a, b, got int, want float64) {
		t.Helper()
		if float64(got) != want {
			t.Errorf("%s of %d and %d is %d, want %v", name, a, b, got, want)
		}
	}
	for a := -40; a <= 40; a++ {
		x := float64(a)
		expect("Abs", a, 0, Abs(a), math.Abs(x))
		expect("CeilPow2", a, 0, CeilPow2(a), math.Exp2(math.Ceil(math.Log2(max(x, 1)))))
		if a > 0 {
			expect("FloorPow2", a, 0, FloorPow2(a), math.Exp2(math.Floor(math.Log2(x))))
		}
		for b := -40; b <= 40; b++ {
			expect("GCD", a, b, GCD(a, b), float64(new(big.Int).GCD(nil, nil, big.NewInt(int64(a)), big.NewInt(int64(b))).Int64()))
			if y := float64(b); a >= 0 && b > 0 {
				expect("CeilDiv", a, b, CeilDiv(a, b), math.Ceil(x/y))
				expect("RoundUp", a, b, RoundUp(a, b), math.Ceil(x/y)*y)
			}
		}
	}
}
