package naive

import (
	"math"
	"math/big"
	"sync"
)

// Package math loses digits near the multiples of π/2, so these reduce the angle first.

func sin(x float64) float64 { return turnedSin(x, 0) }
func cos(x float64) float64 { return turnedSin(x, 1) }
func tan(x float64) float64 { return sin(x) / cos(x) }

// turnedSin returns the sine of x plus some quarter turns.
func turnedSin(x float64, quarters int) float64 {
	if math.Abs(x) > math.Pi/4 && !math.IsInf(x, 0) {
		n, rest := ReduceAngle(x)
		x, _ = rest.Float64()
		quarters += n
	}
	y := choose(quarters&1 == 0, math.Sin, math.Cos)(x)
	return choose(quarters&2 == 0, y, -y)
}

const anglePrecision = 1300

// ReduceAngle returns a finite x as quarter turns, modulo 4, and a remainder of at most
// π/4 that is accurate to 200 bits.
func ReduceAngle(x float64) (quarters int, rest *big.Float) {
	rest = new(big.Float).SetPrec(anglePrecision).Quo(big.NewFloat(x), QuarterTurn())
	n, _ := rest.Add(rest, big.NewFloat(math.Copysign(0.5, x))).Int(nil)
	rest.Sub(big.NewFloat(x), rest.Mul(rest.SetInt(n), QuarterTurn()))
	return int(n.And(n, big.NewInt(3)).Int64()), rest
}

// QuarterTurn returns π/2, which must not be changed. It sums Euler's series
// 1 + 1/3 + 1·2/(3·5) + …, each term of which adds a bit.
var QuarterTurn = sync.OnceValue(func() *big.Float {
	sum := new(big.Float).SetPrec(anglePrecision)
	for k := float64(anglePrecision); k > 0; k-- {
		sum.Mul(sum, big.NewFloat(k)).Quo(sum, big.NewFloat(2*k+1)).Add(sum, big.NewFloat(1))
	}
	return sum
})
