package gradtest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// sweepUnits is the error allowed in a slope, in units of the last place, for each unit of its condition.
const sweepUnits = 8

// Sweep compares the slope of every elementwise function with a formula in higher
// precision. The operands are every pair of special values, and some number of random pairs.
func Sweep(t *testing.T, rt *weft.Runtime, typ weft.DType, samples int) {
	f := formatOf(typ)
	xs, ys := f.operands(samples)
	// One function holds all the slopes, so that they share a few kernels.
	all := weft.JIT(rt, func(in ...*array) (grads []*array) {
		for _, s := range slopes {
			grads = append(grads, wefttest.SlopeOf(func(x *array) *array { return s.call(x, in[1]) })(in[0]))
		}
		return grads
	})(f.upload(rt, xs), f.upload(rt, ys))
	for i, s := range slopes {
		failures := 0
		for j, got := range f.download(t, all[i]) {
			x, y := xs[j], ys[j]
			if s.skips != nil && s.skips(f, x, y) || !s.binary && j > 0 && x == xs[j-1] && x != 0 {
				continue
			}
			units := 1.0
			if s.condition != nil && s.condition(x, y) > 1 {
				units = min(s.condition(x, y), 1e-2/f.computed().epsilon)
			}
			if want := s.want(x, y); !f.near(got, want, sweepUnits*units) {
				t.Errorf("the slope of %s at (%v, %v) is %v, want %v", s.name, x, y, got, want)
				if failures++; failures == 3 {
					break
				}
			}
		}
	}
}

func (f format) operands(samples int) (xs, ys []float64) {
	special := []float64{nan}
	for _, v := range []float64{0, f.least, f.least / f.epsilon, 0.1, 0.5, 1 - f.epsilon/2, 1, 2, 4, 9.010914, 1e8, 1e20, f.greatest, inf} {
		special = append(special, f.round(v), f.round(-v))
	}
	for _, x := range special {
		xs, ys = append(xs, slices.Repeat([]float64{x}, len(special))...), append(ys, special...)
	}
	r := rand.New(rand.NewPCG(1, uint64(f.DType)))
	for range samples {
		x, y := f.draw(r), f.draw(r)
		if r.IntN(4) == 0 { // close together, however large
			y = f.round(x * (1 + math.Ldexp(r.Float64(), -r.IntN(24))))
		}
		xs, ys = append(xs, x), append(ys, y)
	}
	return xs, ys
}

// draw returns a float of any exponent, or one near ±1, or one where exponentials are in range.
func (f format) draw(r *rand.Rand) float64 {
	v := 2*r.Float64() - 1
	switch r.IntN(4) {
	case 0:
		return dtype.Scalar{Type: f.DType, Bits: r.Uint64() >> (64 - 8*f.Size())}.Float()
	case 1:
		return f.round(math.Copysign(1, v) + v*math.Pow(f.epsilon, r.Float64())*float64(2*r.IntN(2)-1))
	}
	return f.round(math.Ldexp(v, r.IntN(14)-3))
}
