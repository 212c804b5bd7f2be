package decimal

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var grammar = regexp.MustCompile(`^[+-]?(([0-9]+\.[0-9]*|\.[0-9]+)([eEdD][+-]?[0-9]+)?|[0-9]+([eE][+-]?[0-9]+)?)`)

// check compares Scan with strconv, on the start of text that the grammar matches.
func check(t *testing.T, text string) {
	t.Helper()
	number := grammar.FindString(text)
	want, _ := strconv.ParseFloat(strings.NewReplacer("d", "e", "D", "e").Replace(number), 64)
	commas := strings.NewReplacer(".", ",", ",", ".").Replace(text)
	for mark, text := range map[byte]string{'.': text, ',': commas} {
		if got, n := Scan([]byte(text), mark); n != len(number) || math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("Scan(%q) = %v, %d; want %v, %d", text, got, n, want, len(number))
		}
	}
}

func FuzzScan(f *testing.F) {
	for _, text := range []string{
		"", "-", ".", "-0", "1e", "1e+", "1.e5,", ".5.5", "12345678/", "1234567:\xff", "0e999999999999",
		"9007199254740993", "18446744073709551616", "0.00000000000000000000000001234567890123456789", "1e23",
		"2.2250738585072011e-308", "2.2250738585072014e-308", "4.9e-324", "2e-324",
		"1.7976931348623157e308", "1.7976931348623158e308", "1.7976931348623159e308", "-1e309",
		"1.0D+00", "-2.5d-3", "3D", "3D2", "3.D2", "1f2", "4.9D-324", "0.123456789012345678901234D+02",
	} {
		f.Add(text)
	}
	f.Fuzz(check)
}

func TestEveryPowerOfTen(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for exponent := -350; exponent <= 320; exponent++ {
		for shift := range 64 {
			check(t, fmt.Sprintf("%de%d,and more", rng.Uint64()>>shift, exponent))
		}
	}
}

// TestNearTies tries the numbers that are hardest to round: the middle of two
// neighbouring floats, cut to as many digits as the fast path takes.
func TestNearTies(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 10000 {
		low := math.Ldexp(1+rng.Float64(), rng.IntN(400)-200)
		middle := new(big.Float).SetPrec(64).Add(big.NewFloat(low), big.NewFloat(math.Nextafter(low, math.Inf(1))))
		middle.SetMantExp(middle, -1)
		for digits := 16; digits <= 19; digits++ {
			check(t, middle.Text('e', digits))
		}
	}
}
