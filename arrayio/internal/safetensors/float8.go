package safetensors

import (
	"math"
	"sync"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

// float8s gives the value of each byte, for each kind of 8-bit float. E4M3 and E5M2
// are those of the OCP specification. The FNUZ kinds have no infinities, and their one NaN
// takes the place of -0. E8M0 is a bare exponent, which scales a block of other numbers.
var float8s = map[string]func(code byte) float64{
	"F8_E4M3":     func(c byte) float64 { return nanIf(c&0x7f == 0x7f, minifloat(c, 3, 7)) },
	"F8_E5M2":     func(c byte) float64 { return dtype.Read(dtype.Float16, []byte{0, c}).Float() }, // a float16's upper half
	"F8_E4M3FNUZ": func(c byte) float64 { return nanIf(c == 0x80, minifloat(c, 3, 8)) },
	"F8_E5M2FNUZ": func(c byte) float64 { return nanIf(c == 0x80, minifloat(c, 2, 16)) },
	"F8_E8M0":     func(c byte) float64 { return nanIf(c == 0xff, math.Ldexp(1, int(c)-127)) },
}

// minifloat decodes a sign, an exponent and a fraction of the given number of bits.
func minifloat(code byte, bits, bias int) float64 {
	exponent, significand := int(code&0x7f)>>bits, int(code)&(1<<bits-1)
	if exponent > 0 { // or else it is subnormal
		significand |= 1 << bits
	}
	return math.Copysign(math.Ldexp(float64(significand), max(exponent, 1)-bias-bits), float64(int8(code)))
}

func nanIf(isNaN bool, otherwise float64) float64 {
	if isNaN {
		return math.NaN()
	}
	return otherwise
}

// widening is a kind of float8 and a type to load it as.
type widening struct {
	kind string
	to   dtype.DType
}

// tables has the bits of all 256 values, for each widening that rounds none.
var tables = sync.OnceValue(func() map[widening]*[256]uint64 {
	all := make(map[widening]*[256]uint64)
	for kind, decode := range float8s {
		for _, to := range []dtype.DType{dtype.Float16, dtype.BFloat16, dtype.Float32, dtype.Float64} {
			table, exact := new([256]uint64), true
			for code := range table {
				value := decode(byte(code))
				wide := dtype.Float(value).To(to)
				table[code], exact = wide.Bits, exact && (wide.Float() == value || math.IsNaN(value))
			}
			if exact {
				all[widening{kind, to}] = table
			}
		}
	}
	return all
})

// widen gives a float8 tensor the type that was asked for, or else an error that says how to ask.
func (t *Tensor) widen(kind string, to dtype.DType) {
	if to == 0 {
		t.Err = fault.New(fault.Unsupported, "it holds quantised float8 numbers (dtype %q); to widen them exactly, "+
			"set the float8 option (--float8 or WithFloat8) to a type such as float32", kind)
	} else if t.Table = tables()[widening{kind, to}]; t.Table == nil {
		t.Err = fault.New(fault.Unsupported, "%v cannot hold all values of dtype %q; set the float8 option to bfloat16 or float32", to, kind)
	} else {
		t.DType = to
	}
}
