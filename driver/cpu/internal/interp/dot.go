package interp

import (
	"math"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/kernel"
)

// dot adds the dot products of two operands to the third.
func dot(in *vec.Instr, dst, a, b, c register) {
	n := in.Lanes
	out, x, y, z := lanes[uint32](dst, n), lanes[uint32](a, n), lanes[uint32](b, n), lanes[uint32](c, n)
	switch in.Fn {
	case kernel.DotInt8:
		dotBytes[int8, int8](out, x, y, z)
	case kernel.DotUint8:
		dotBytes[uint8, uint8](out, x, y, z)
	case kernel.DotMixed:
		dotBytes[uint8, int8](out, x, y, z)
	case kernel.DotInt16:
		for i := range out {
			out[i] = z[i] + uint32(int16(x[i]))*uint32(int16(y[i])) + uint32(int16(x[i]>>16))*uint32(int16(y[i]>>16))
		}
	case kernel.DotBFloat16:
		const high = 0xffff0000
		for i := range out {
			out[i] = flushedFMA(x[i]<<16, y[i]<<16, flushedFMA(x[i]&high, y[i]&high, z[i]))
		}
	}
}

func dotBytes[X, Y int8 | uint8](out, x, y, z []uint32) {
	for i := range out {
		u, v := x[i], y[i]
		out[i] = z[i] + uint32(X(u))*uint32(Y(v)) + uint32(X(u>>8))*uint32(Y(v>>8)) +
			uint32(X(u>>16))*uint32(Y(v>>16)) + uint32(X(u>>24))*uint32(Y(v>>24))
	}
}

// flushedFMA is x*y + z on the bits of float32s, with subnormal operands and results taken as zero.
func flushedFMA(x, y, z uint32) uint32 {
	wide := func(bits uint32) float64 { return float64(math.Float32frombits(flushed(bits))) }
	// The product of two bfloat16s has 16 bits, so rounding the sum to float64 first changes nothing.
	return flushed(math.Float32bits(float32(wide(x)*wide(y) + wide(z))))
}

func flushed(bits uint32) uint32 {
	const sign, exponent = 1 << 31, 0xff << 23
	return choose(bits&exponent == 0, bits&sign, bits)
}

func widenPair(in *vec.Instr, dst, x register) {
	out, signed := lanes[uint32](dst, in.Lanes), in.Type.IsSigned()
	for i, pair := range lanes[uint32](x, in.Lanes) {
		if signed {
			out[i] = uint32(uint16(int8(pair))) | uint32(int8(pair>>8))<<16
		} else {
			out[i] = pair&0xff | pair&0xff00<<8
		}
	}
}
