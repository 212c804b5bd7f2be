package interp

import (
	"math"

	"github.com/x448/float16"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

type (
	word    interface{ uint32 | uint64 }
	integer interface{ word | int32 | int64 }
	float   interface{ float32 | float64 }
	number  interface{ integer | float }
)

func compute(in *vec.Instr, dst, x, y, z register) {
	if in.Fn.IsDot() {
		dot(in, dst, x, y, z)
		return
	}
	switch n := in.Lanes; in.Fn {
	case kernel.WidenPair:
		widenPair(in, dst, x)
		return
	case kernel.FromHalf:
		out := lanes[float32](dst, n)
		for i, h := range lanes[uint32](x, n) {
			out[i] = float16.Frombits(uint16(h)).Float32()
		}
		return
	case kernel.ToHalf:
		out := lanes[uint32](dst, n)
		for i, v := range lanes[float32](x, n) {
			out[i] = uint32(float16.Fromfloat32(v).Bits())
		}
		return
	}
	switch in.Type {
	case dtype.Float32:
		computeAs[float32, uint32](in, dst, x, y, z, floats)
	case dtype.Float64:
		computeAs[float64, uint64](in, dst, x, y, z, floats)
	case dtype.Int32:
		computeAs[int32, uint32](in, dst, x, y, z, integers)
	case dtype.Int64:
		computeAs[int64, uint64](in, dst, x, y, z, integers)
	case dtype.Uint32:
		computeAs[uint32, uint32](in, dst, x, y, z, integers)
	case dtype.Uint64:
		computeAs[uint64, uint64](in, dst, x, y, z, integers)
	}
}

// computeAs does the ops that all numbers have, and leaves the rest to others.
// W is the word of T's size.
func computeAs[T number, W word](in *vec.Instr, dst, a, b, c register, others func(in *vec.Instr, out, x, y, z []T)) {
	n := in.Lanes
	out, x, y, mask := lanes[T](dst, n), lanes[T](a, n), lanes[T](b, n), lanes[W](dst, n)
	switch in.Fn {
	case kernel.Add:
		for i := range out {
			out[i] = x[i] + y[i]
		}
	case kernel.Sub:
		for i := range out {
			out[i] = x[i] - y[i]
		}
	case kernel.Mul:
		for i := range out {
			out[i] = x[i] * y[i]
		}
	case kernel.Lesser, kernel.Min:
		for i := range out {
			out[i] = choose(x[i] < y[i], x[i], y[i])
		}
	case kernel.Greater, kernel.Max:
		for i := range out {
			out[i] = choose(x[i] > y[i], x[i], y[i])
		}
	case kernel.Eq:
		for i := range mask {
			mask[i] = choose(x[i] == y[i], ^W(0), 0)
		}
	case kernel.Ne:
		for i := range mask {
			mask[i] = choose(x[i] != y[i], ^W(0), 0)
		}
	case kernel.Lt:
		for i := range mask {
			mask[i] = choose(x[i] < y[i], ^W(0), 0)
		}
	case kernel.Le:
		for i := range mask {
			mask[i] = choose(x[i] <= y[i], ^W(0), 0)
		}
	case kernel.Select:
		holds, then, otherwise := lanes[W](a, n), lanes[W](b, n), lanes[W](c, n)
		for i := range mask {
			mask[i] = then[i]&holds[i] | otherwise[i]&^holds[i]
		}
	default:
		others(in, out, x, y, lanes[T](c, n))
	}
}

func choose[T any](first bool, x, y T) T {
	if first {
		return x
	}
	return y
}

func integers[T integer](in *vec.Instr, out, x, y, _ []T) {
	x, y = x[:len(out)], y[:len(out)]
	count := func(i int) uint64 { return choose(in.Args[1] == 0, uint64(in.Imm), uint64(y[i])) }
	switch in.Fn {
	case kernel.And:
		for i := range out {
			out[i] = x[i] & y[i]
		}
	case kernel.Or:
		for i := range out {
			out[i] = x[i] | y[i]
		}
	case kernel.Xor:
		for i := range out {
			out[i] = x[i] ^ y[i]
		}
	case kernel.Not:
		for i := range out {
			out[i] = ^x[i]
		}
	case kernel.Shl:
		for i := range out {
			out[i] = x[i] << count(i)
		}
	case kernel.Shr:
		for i := range out {
			out[i] = x[i] >> count(i)
		}
	}
}

var unaryFloats = map[kernel.Op]func(float64) float64{
	kernel.Sqrt: math.Sqrt, kernel.Floor: math.Floor, kernel.Ceil: math.Ceil, kernel.Trunc: math.Trunc, kernel.Round: math.RoundToEven,
}

func floats[T float](in *vec.Instr, out, x, y, z []T) {
	x, y, z = x[:len(out)], y[:len(out)], z[:len(out)]
	switch {
	case in.Fn == kernel.Div:
		for i := range out {
			out[i] = x[i] / y[i]
		}
	case in.Fn == kernel.MulAdd:
		for i := range out {
			out[i] = x[i]*y[i] + z[i]
		}
	case in.Fn == kernel.FMA && in.Type == dtype.Float64:
		for i := range out {
			out[i] = T(math.FMA(float64(x[i]), float64(y[i]), float64(z[i])))
		}
	case in.Fn == kernel.FMA:
		for i := range out {
			product, addend := float64(float64(x[i])*float64(y[i])), float64(z[i]) // exact
			sum := product + addend
			if math.Float64bits(sum)&(1<<28-1) == 0 { // it may have been rounded onto a tie
				sum = roundToOdd(product, addend, sum)
			}
			out[i] = T(sum)
		}
	default:
		f := unaryFloats[in.Fn]
		for i := range out {
			out[i] = T(f(float64(x[i])))
		}
	}
}

// roundToOdd moves the rounded sum of a and b, which is even, one step towards
// the true one. Rounding that to float32 is the same as rounding the true sum.
func roundToOdd(a, b, sum float64) float64 {
	part := sum - a
	if lost := (a - (sum - part)) + (b - part); lost > 0 || lost < 0 {
		return math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return sum
}
