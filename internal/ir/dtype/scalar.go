package dtype

import (
	"encoding/binary"
	"math"
	"math/bits"
	"reflect"
	"strconv"

	"github.com/x448/float16"
)

// Scalar is one element: its type and its bits as stored, zero-extended.
type Scalar struct {
	Type DType
	Bits uint64 // of the real part, if it is complex
	Imag uint64 // the bits of the imaginary part, or 0
}

// BF16 is a bfloat16 value, held as the upper half of a float32's bits.
type BF16 uint16

// Float32 returns the value, exactly.
func (h BF16) Float32() float32 { return math.Float32frombits(uint32(h) << 16) }

// String formats the value as a decimal number.
func (h BF16) String() string { return strconv.FormatFloat(float64(h.Float32()), 'g', -1, 32) }

// Int returns an Int64 scalar.
func Int(v int64) Scalar { return Scalar{Type: Int64, Bits: uint64(v)} }

// Float returns a Float64 scalar.
func Float(v float64) Scalar { return Scalar{Type: Float64, Bits: math.Float64bits(v)} }

// Complex returns a Complex128 scalar.
func Complex(v complex128) Scalar { return FromParts(Float(real(v)), Float(imag(v))) }

// FromParts returns the complex scalar with two parts, which are both Float32 or both Float64.
func FromParts(re, im Scalar) Scalar { return Scalar{ComplexOf(re.Type), re.Bits, im.Bits} }

// Parts returns the real and imaginary parts of s. For a real, those are itself and 0.
func (s Scalar) Parts() (re, im Scalar) {
	t := RealOf(s.Type)
	return Scalar{Type: t, Bits: s.Bits}, Scalar{Type: t, Bits: s.Imag}
}

// Complex returns the value, rounded if it is a large integer.
func (s Scalar) Complex() complex128 {
	re, im := s.Parts()
	return complex(re.Float(), im.Float())
}

// Truth returns a Bool scalar.
func Truth(v bool) Scalar {
	if v {
		return Scalar{Type: Bool, Bits: 1}
	}
	return Scalar{Type: Bool}
}

// Weak returns a Go number as a Bool, Int64, Float64 or Complex128 scalar, or as a Uint64 if only
// that holds it. A Scalar stays as it is. It reports false if v is not a number.
//
// Such a scalar is "weak" in NumPy's sense: its kind counts in promotion, but its size does
// not.
func Weak(v any) (Scalar, bool) {
	switch v := v.(type) {
	case Scalar:
		return v, true
	case DType: // reflection would take it for an integer, but passing one is a mistake
		return Scalar{}, false
	case int:
		return Int(int64(v)), true
	case float64:
		return Float(v), true
	case float16.Float16:
		return Float(float64(v.Float32())), true
	case BF16:
		return Float(float64(v.Float32())), true
	}
	switch r := reflect.ValueOf(v); {
	case r.Kind() == reflect.Bool:
		return Truth(r.Bool()), true
	case r.CanFloat():
		return Float(r.Float()), true
	case r.CanComplex():
		return Complex(r.Complex()), true
	case r.CanInt():
		return Int(r.Int()), true
	case r.CanUint() && r.Uint() > math.MaxInt64:
		return Scalar{Type: Uint64, Bits: r.Uint()}, true
	case r.CanUint():
		return Scalar{Type: Int64, Bits: r.Uint()}, true
	}
	return Scalar{}, false
}

// Read returns the element of type t at the start of data.
func Read(t DType, data []byte) Scalar {
	if part := RealOf(t); part != t {
		return FromParts(Read(part, data), Read(part, data[part.Size():]))
	}
	var word [8]byte
	copy(word[:], data[:t.Size()])
	return Scalar{Type: t, Bits: binary.LittleEndian.Uint64(word[:])}
}

// Append appends s to data as it is stored.
func (s Scalar) Append(data []byte) []byte {
	if s.Type.IsComplex() {
		re, im := s.Parts()
		return im.Append(re.Append(data))
	}
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], s.Bits)
	return append(data, word[:s.Type.Size()]...)
}

// Lowest returns the least value of t, which for a float is -Inf.
func Lowest(t DType) Scalar { return Float(math.Inf(-1)).extreme(t) }

// Highest returns the greatest value of t, which for a float is +Inf.
func Highest(t DType) Scalar { return Float(math.Inf(1)).extreme(t) }

func (s Scalar) extreme(t DType) Scalar {
	if t == Bool {
		return Truth(s.Float() > 0)
	}
	return s.To(t)
}

// Int returns the value of an integer or Bool scalar. A Uint64 wraps.
func (s Scalar) Int() int64 {
	if s.Type.IsSigned() {
		unused := 64 - 8*s.Type.Size()
		return int64(s.Bits<<unused) >> unused
	}
	return int64(s.Bits)
}

// Float returns the value, rounded if it is a large integer, or the real part of a complex one.
func (s Scalar) Float() float64 {
	switch s.Type {
	case Float64, Complex128:
		return math.Float64frombits(s.Bits)
	case Float32, Complex64:
		return float64(math.Float32frombits(uint32(s.Bits)))
	case Float16:
		return float64(float16.Frombits(uint16(s.Bits)).Float32())
	case BFloat16:
		return float64(BF16(s.Bits).Float32())
	case Uint64:
		return float64(s.Bits)
	}
	return float64(s.Int())
}

// Fits reports whether the integer s is a value of the integer type t.
func (s Scalar) Fits(t DType) bool {
	c := s.To(t)
	return c.Int() == s.Int() && c.negative() == s.negative()
}

func (s Scalar) negative() bool { return s.Type.IsSigned() && s.Int() < 0 }

// To casts s: integers wrap, floats round once to nearest even, and a float
// becomes an integer by truncating and saturating, with NaN as 0. A complex number
// loses its imaginary part, unless t is complex or Bool.
func (s Scalar) To(t DType) Scalar {
	switch {
	case t == s.Type:
		return s
	case t == Bool:
		return Truth(s.Complex() != 0)
	case t.IsComplex():
		re, im := s.Parts()
		return FromParts(re.To(RealOf(t)), im.To(RealOf(t)))
	case s.Type.IsComplex():
		re, _ := s.Parts()
		return re.To(t)
	case t == Float64:
		return Float(s.Float())
	case t.IsFloat():
		return Scalar{Type: t, Bits: narrow(s.roundToOdd(), t)}
	}
	v := uint64(s.Int())
	if s.Type.IsFloat() {
		v = saturate(s.Float(), t)
	}
	return Scalar{Type: t, Bits: v & (math.MaxUint64 >> (64 - 8*t.Size()))}
}

// roundToOdd returns s as a float64 whose last bit is set if the conversion lost any bits.
// Rounding that again to a narrower type gives the same result as rounding s directly.
//
// Rounding to nearest twice does not. 2^60 + 2^36 + 1 lies just above the midpoint of two
// float32 values, and must round up. The nearest float64 drops the 1, which leaves a tie
// that rounds down.
func (s Scalar) roundToOdd() float64 {
	if s.Type.IsFloat() {
		return s.Float()
	}
	magnitude, sign := uint64(s.Int()), 1.0
	if s.negative() {
		magnitude, sign = -magnitude, -1
	}
	if lost := uint64(1)<<max(bits.Len64(magnitude)-53, 0) - 1; magnitude&lost != 0 {
		magnitude = magnitude&^lost | (lost + 1)
	}
	return sign * float64(magnitude)
}

// narrow rounds v to the nearest value of t and returns its bits.
func narrow(v float64, t DType) uint64 {
	single := math.Float32bits(float32(v))
	if t == Float32 {
		return uint64(single)
	}
	if rounded := float64(float32(v)); rounded != v && !math.IsNaN(v) { // round to odd, as in roundToOdd
		if math.Abs(rounded) > math.Abs(v) {
			single--
		}
		single |= 1
	}
	switch {
	case t == Float16:
		return uint64(float16.Fromfloat32(math.Float32frombits(single)).Bits())
	case math.IsNaN(v):
		return uint64(single>>16 | 0x40)
	}
	return uint64((single + 0x7fff + single>>16&1) >> 16)
}

// saturate truncates v to the integer type t, and clamps it to the range of t. NaN gives 0.
func saturate(v float64, t DType) uint64 {
	width := 8 * t.Size()
	if t.IsSigned() {
		width--
	}
	limit := math.Ldexp(1, width)
	switch {
	case v >= limit:
		return math.MaxUint64 >> (64 - width)
	case math.IsNaN(v) || v <= 0 && t.IsUnsigned():
		return 0
	case v < 0:
		return uint64(int64(max(v, -limit)))
	}
	return uint64(v)
}

// String formats the value as Go would.
func (s Scalar) String() string {
	switch {
	case s.Type == Bool:
		return strconv.FormatBool(s.Bits != 0)
	case s.Type.IsFloat():
		return strconv.FormatFloat(s.Float(), 'g', -1, max(8*s.Type.Size(), 32))
	case s.Type.IsComplex():
		return strconv.FormatComplex(s.Complex(), 'g', -1, 8*s.Type.Size())
	case s.Type == Uint64:
		return strconv.FormatUint(s.Bits, 10)
	}
	return strconv.FormatInt(s.Int(), 10)
}
