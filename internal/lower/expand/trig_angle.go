package expand

import (
	"math"
	"strconv"

	"github.com/weft/weft/internal/ir/kernel"
)

// angle is an argument after range reduction: a whole number of quarter turns, plus a
// remainder, rest, of at most about π/4. For example, 5 is 3 quarter turns and 0.288.
//
// No float32 is within 2^-30 of a multiple of π/2, and no float64 within 2^-61. So
// cancellation can cost that many bits, and a reduction must carry them as extras.
type angle struct {
	quarters expr // an unsigned integer, of which the two low bits count
	rest     pair // in float32, the high part alone
}

// Each is π/2 as a sum of floats, to 2^-76 and 2^-163.
var (
	quarterSingle = [3]float64{0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50}
	quarterDouble = [3]float64{0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110}
)

// These are the greatest arguments of reduceAngle.
const hugeSingle, hugeDouble = 0x1p20, 0x1p32

// reduceAngle subtracts the nearest multiple of π/2, one part of that constant at a
// time. This is Cody and Waite's method. The first step is exact.
func reduceAngle(x expr) angle {
	quarter, shifter := byWidth(x, quarterSingle, quarterDouble), x.format().shifter()
	shifted := x.fma(2/math.Pi, shifter)
	n := shifted.sub(shifter)
	r := n.fma(-quarter[0], x)
	if x.isSingle() {
		return angle{shifted.bits(), pair{high: n.fma(-quarter[2], n.fma(-quarter[1], r))}}
	}
	// The rounding error of r - p is recovered exactly even if r is the smaller,
	// because r is a multiple of the last place of p.
	p := n.mul(quarter[1])
	high := r.sub(p)
	low := r.sub(high).sub(p).add(n.fma(-quarter[1], p))
	return angle{shifted.bits(), pair{high, n.fma(-quarter[2], low)}}
}

// twoOverPi is the hexadecimal fraction of 2/π.
const twoOverPi = "" +
	"a2f9836e4e441529fc2757d1f534ddc0db6295993c439041fe5163abdebbc561b7246e3a424dd2e0" +
	"06492eea09d1921cfe1deb1cb129a73ee88235f52ebb4484e99c7026b45f7e413991d639835339f4" +
	"9c845f8bbdf9283b1ff897ffde05980fef2f118b5a0a6d1f6d367ecf27cb09b74f463f669e5fea2d" +
	"7527bac7ebe5f17b3d0739f78a5292ea6bfb5fb11f8d5d0856033046fc7b6babf0cfbc209af4361d"

// twoOverPiDigit returns digit i of 2/π in base 2^size, for a size of up to 56.
func twoOverPiDigit(i, size int) float64 {
	first := i * size
	word, _ := strconv.ParseUint(twoOverPi[first/4:][:16], 16, 64)
	return float64(word << (first % 4) >> (64 - size))
}

// reduceHuge reduces an angle of any size by Payne and Hanek's method: it multiplies
// x by only those digits of 2/π that affect the fraction of a turn. Each digit fills
// a float's significand, so each product is exactly a pair. An infinity gives NaN.
func reduceHuge(x expr) angle {
	f := x.format()
	x, digits := digitsFor(x)
	var terms []expr // in roughly falling magnitude
	for _, digit := range digits {
		x = x.mul(math.Ldexp(1, -f.fraction-1))
		p := twoProduct(x, digit)
		terms = append(terms, p.high, p.low)
	}
	for i, t := range terms[:3] { // drop whole turns; the later terms are below 4 quarters
		terms[i] = x.b.apply(kernel.Round, t.mul(0.25)).fma(-4, t)
	}

	// The large terms may cancel. So keep the rounding errors of their sum, and add
	// those back after the whole quarters have been taken out.
	total := terms[0]
	for i := 1; i < 5; i++ {
		s := twoSum(total, terms[i])
		total, terms[i] = s.high, s.low
	}
	shifted := total.add(f.shifter())
	rest := pair{total.sub(shifted.sub(f.shifter())), terms[7].add(terms[8])}
	for _, t := range terms[1:7] {
		s := twoSum(rest.high, t)
		rest = pair{s.high, rest.low.add(s.low)}
	}

	quarter := byWidth(x, quarterSingle, quarterDouble)
	radians := rest.mul(x.like(quarter[0]))
	return angle{shifted.bits(), fastTwoSum(radians.high, rest.high.fma(quarter[1], radians.low))}
}

// digitsFor skips the leading digits of 2/π, whose products with x are whole turns.
// It returns the next five, and x scaled as if those came first. A kernel cannot index
// a table, so this is a binary search whose steps are selects.
func digitsFor(x expr) (scaled expr, digits []expr) {
	const needed = 5
	f := x.format()
	size := f.fraction + 1
	most := (f.bias - size - 1) / size // the most digits that any x skips
	for i := range most + needed {
		digits = append(digits, x.like(twoOverPiDigit(i, size)))
	}
	for most > 0 {
		step := (most + 1) / 2
		most -= step
		skips := x.ge(math.Ldexp(1, size*(step+1)+1))
		x = x.unless(skips, x.mul(math.Ldexp(1, -size*step)))
		for i := range most + needed {
			digits[i] = digits[i].unless(skips, digits[i+step])
		}
	}
	return x, digits[:needed]
}
