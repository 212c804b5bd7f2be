package expand_test

import (
	"math"
	"math/big"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/naive"
)

// reference returns op of args, for the ops that have one right answer.
func reference(op kernel.Op, args []dtype.Scalar) dtype.Scalar {
	return naive.Apply(op, args[len(args)-1].Type, args...)
}

// The functions below are good to over 100 bits. Package math is not good
// enough to judge a float64 by.

func precise(x float64) *big.Float { return new(big.Float).SetPrec(192).SetFloat64(x) }

func preciseExp(x *big.Float) *big.Float {
	halvings := max(x.MantExp(nil)+10, 0)
	r := precise(0).SetMantExp(x, -halvings)
	sum := precise(1)
	for n := 12.0; n > 0; n-- {
		sum.Mul(sum, r).Quo(sum, big.NewFloat(n)).Add(sum, big.NewFloat(1))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// preciseLog takes one step of Halley's method, which triples the good bits.
func preciseLog(x float64) *big.Float {
	m, e := math.Frexp(x)
	y := precise(choose(e == 1, math.Log(x), math.Log(m)+float64(float64(e)*math.Ln2)))
	power := preciseExp(y)
	step := precise(0).Sub(precise(x), power)
	step.Quo(step, power.Add(power, precise(x)))
	return y.Add(y, step.Add(step, step))
}

func preciseTanh(x float64) *big.Float {
	if math.Abs(x) < 0x1p-60 {
		return precise(x)
	}
	e := preciseExp(precise(2 * max(-100, min(x, 100))))
	below := precise(0).Sub(e, precise(1))
	return below.Quo(below, e.Add(e, precise(1)))
}

// preciseErf sums Maclaurin's series.
func preciseErf(x float64) *big.Float {
	x = max(-7, min(x, 7))
	sum, term, factor := precise(x), precise(x), precise(-x)
	factor.Mul(factor, precise(x))
	for n := 1.0; term.MantExp(nil) > sum.MantExp(nil)-110; n++ {
		term.Mul(term, factor).Quo(term, big.NewFloat(n))
		sum.Add(sum, precise(0).Quo(term, big.NewFloat(2*n+1)))
	}
	const high = 0x1.20dd750429b6dp0
	scale := precise(high)
	return sum.Mul(sum, scale.Add(scale, precise(2/math.SqrtPi-high)))
}
