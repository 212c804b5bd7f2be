package bench

import (
	"math"

	"github.com/weft/weft"
)

func int8MatMul(a, b *weft.Array) *weft.Array { return a.MatMulAs(b, weft.Int32) }

// A quantised layer's inputs, weights and results are bytes around zeroPoint.
const zeroPoint, requantisation = 128, 0x1p-12

func quantisedLinear(x, weight *weft.Array) *weft.Array {
	signed := weight.Sub(zeroPoint).AsType(weft.Int8)
	sums := x.AsType(weft.Int32).Sub(zeroPoint).MatMul(signed.AsType(weft.Int32).Transpose())
	return sums.AsType(weft.Float32).Mul(requantisation).Round().Add(zeroPoint).Clip(0, math.MaxUint8).AsType(weft.Uint8)
}

func plainQuantisedLinear(in []tensor) expected {
	x, weight := in[0], in[1]
	columns := weight.shape[0]
	return expected{shape: []int{x.shape[0], columns}, terms: x.shape[1], at: func(i int) float64 {
		sum, weights := 0.0, weight.lane(1, i%columns)
		for k, v := range x.lane(1, i/columns) {
			sum += (v - zeroPoint) * (weights[k] - zeroPoint)
		}
		return min(max(math.RoundToEven(sum*requantisation)+zeroPoint, 0), math.MaxUint8)
	}}
}
