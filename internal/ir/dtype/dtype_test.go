package dtype_test

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/x448/float16"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

func TestNames(t *testing.T) {
	for _, typ := range dtype.All() {
		name := typ.String()
		if got, err := dtype.Parse(strings.ToUpper(name)); got != typ || err != nil {
			t.Errorf("%s parses as %v, %v", name, got, err)
		}
		if typ.IsFloat() != strings.Contains(name, "float") || typ.IsSigned() != strings.HasPrefix(name, "int") ||
			typ.IsUnsigned() != strings.HasPrefix(name, "uint") || typ.IsInteger() != strings.Contains(name, "int") ||
			typ.IsComplex() != strings.HasPrefix(name, "complex") {
			t.Errorf("%s is of the wrong kind", name)
		}
	}
	if _, err := dtype.Parse("invalid"); !errors.Is(err, fault.DType) || dtype.DType(200).Size() != 0 || dtype.Check(dtype.Complex128+1) == nil {
		t.Error("an invalid type passes for a valid one")
	}
}

// The root package checks the other types against NumPy, which lacks this one.
func TestPromotionOfBFloat16(t *testing.T) {
	for _, other := range dtype.Reals() {
		want := dtype.Float64
		switch {
		case other.Size() == 1 || other == dtype.BFloat16:
			want = dtype.BFloat16
		case other.Size() == 2 || other == dtype.Float32:
			want = dtype.Float32
		}
		if a, b := dtype.Promote(dtype.BFloat16, other), dtype.Promote(other, dtype.BFloat16); a != want || b != want {
			t.Errorf("with %v it gives %v and %v, want %v", other, a, b, want)
		}
	}
}

func TestWeak(t *testing.T) {
	for v, want := range map[any]dtype.Scalar{
		true: dtype.Truth(true), int8(-1): dtype.Int(-1), uint32(7): dtype.Int(7), time.Microsecond: dtype.Int(1000),
		uint64(1 << 63): {Type: dtype.Uint64, Bits: 1 << 63}, float32(0.5): dtype.Float(0.5),
		float16.Fromfloat32(2): dtype.Float(2), dtype.BF16(0xc000): dtype.Float(-2),
		2 + 1i: dtype.FromParts(dtype.Float(2), dtype.Float(1)), complex64(1i): dtype.FromParts(dtype.Float(0), dtype.Float(1)),
		nil: {}, "1": {}, dtype.Int8: {},
	} {
		if got, ok := dtype.Weak(v); got != want || ok != (want.Type != dtype.Invalid) {
			t.Errorf("%T(%[1]v) gives the %v %v", v, got.Type, got)
		}
	}
}

// exact returns the value of s, which is not NaN.
func exact(s dtype.Scalar) *big.Float {
	switch v := new(big.Float).SetPrec(64); {
	case s.Type.IsFloat():
		return v.SetFloat64(s.Float())
	case s.Type.IsSigned():
		unused := 64 - 8*s.Type.Size()
		return v.SetInt64(int64(s.Bits<<unused) >> unused)
	default:
		return v.SetUint64(s.Bits)
	}
}

var formats = map[dtype.DType]struct{ digits, maxExp int }{
	dtype.Float16: {11, 16}, dtype.BFloat16: {8, 128}, dtype.Float32: {24, 128}, dtype.Float64: {53, 1024},
}

// rounded returns the nearest value of the float type t.
func rounded(v *big.Float, t dtype.DType) *big.Float {
	f := formats[t]
	// Adding the least normal number makes a subnormal round at the right place.
	sum, shift := new(big.Float).SetPrec(uint(f.digits)), new(big.Float)
	if v.MantExp(nil) < 3-f.maxExp {
		shift.SetMantExp(big.NewFloat(1), 2-f.maxExp)
	}
	if sum.Add(new(big.Float).Abs(v), shift).Sub(sum, shift); sum.MantExp(nil) > f.maxExp {
		sum.SetInf(false)
	}
	if v.Signbit() {
		sum.Neg(sum)
	}
	return sum
}

// whole returns v in the integer type t, saturating or else wrapping.
func whole(v *big.Float, t dtype.DType, saturate bool) *big.Float {
	span, least := new(big.Int).Lsh(big.NewInt(1), uint(8*t.Size())), new(big.Int)
	if t.IsSigned() {
		least.Rsh(span, 1).Neg(least)
	}
	most := new(big.Int).Add(least, span)
	most.Sub(most, big.NewInt(1))
	n, _ := v.Int(nil)
	switch {
	case !saturate:
		n.Sub(n, least).Mod(n, span).Add(n, least)
	case v.Cmp(new(big.Float).SetInt(least)) < 0:
		n = least
	case v.Cmp(new(big.Float).SetInt(most)) > 0:
		n = most
	}
	return new(big.Float).SetInt(n)
}

// nearTies returns values of t whose bits end in a long run, give or take one.
func nearTies(r *rand.Rand, t dtype.DType) dtype.Scalar {
	bits := uint64(int64(r.Uint64()) >> r.IntN(64))
	if t.IsFloat() {
		bits = dtype.Float(math.Ldexp(r.NormFloat64(), r.IntN(300)-150>>r.IntN(3))).To(t).Bits
	}
	run := r.IntN(8 * t.Size())
	return dtype.Scalar{Type: t, Bits: (bits>>run<<run + r.Uint64N(3) - 1) & (math.MaxUint64 >> (64 - 8*t.Size()))}
}

func TestCastsAgreeWithExactArithmetic(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, from := range dtype.Reals()[1:] {
		for range 3000 {
			s := nearTies(r, from)
			for _, to := range dtype.Reals()[1:] {
				checkCast(t, s, to)
			}
		}
	}
}

func checkCast(t *testing.T, s dtype.Scalar, to dtype.DType) {
	got := s.To(to)
	if got.Type != to || got.Bits>>(8*to.Size()) != 0 {
		t.Fatalf("%v %v as %v is %#v", s.Type, s, to, got)
	}
	if math.IsNaN(s.Float()) {
		if to.IsFloat() != math.IsNaN(got.Float()) || to.IsInteger() && got.Bits != 0 {
			t.Fatalf("a %v NaN as %v is %v", s.Type, to, got)
		}
		return
	}
	var want *big.Float
	if to.IsFloat() {
		want = rounded(exact(s), to)
	} else {
		want = whole(exact(s), to, s.Type.IsFloat())
	}
	if exact(got).Cmp(want) != 0 || exact(got).Signbit() != want.Signbit() {
		t.Fatalf("%v %v as %v is %v, want %v", s.Type, s, to, got, want)
	}
	if s.Type.IsInteger() && to.IsInteger() && s.Fits(to) != (want.Cmp(exact(s)) == 0) {
		t.Fatalf("Fits is wrong for %v %v in %v", s.Type, s, to)
	}
}

func TestEveryFloat16AndTheTiesBetween(t *testing.T) {
	for bits := range uint64(1 << 16) {
		v := float16.Frombits(uint16(bits)).Float32()
		if math.IsNaN(float64(v)) {
			continue
		}
		if single := (dtype.Scalar{Type: dtype.Float16, Bits: bits}).To(dtype.Float32); single.Bits != uint64(math.Float32bits(v)) {
			t.Fatalf("%#x widens to %v, want %v", bits, single, v)
		}
		for _, above := range []uint32{0, 0xfff, 0x1000, 0x1001} {
			single := dtype.Scalar{Type: dtype.Float32, Bits: uint64(math.Float32bits(v) + above)}
			want := float16.Fromfloat32(float32(single.Float()))
			if got := single.To(dtype.Float16); !want.IsNaN() && got.Bits != uint64(want.Bits()) {
				t.Fatalf("%v narrows to %v, want %v", single, got, want)
			}
		}
	}
}

func TestExtremes(t *testing.T) {
	for typ, want := range map[dtype.DType]string{
		dtype.Bool: "false true", dtype.Int8: "-128 127", dtype.Uint64: "0 18446744073709551615", dtype.BFloat16: "-Inf +Inf",
	} {
		if got := dtype.Lowest(typ).String() + " " + dtype.Highest(typ).String(); got != want {
			t.Errorf("%v spans %s, want %s", typ, got, want)
		}
	}
}
