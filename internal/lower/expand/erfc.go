package expand

import "math"

// These approximate erfc(a) e^(a²) (a+k) in terms of a/(a+k) - ½, from 0 to where
// erfc rounds to 0. k is 2 for a Float32 and 4 for a Float64.
var (
	// It has a relative error of 2^-25.3.
	erfcSingle = polynomial{
		1.02158272, -1.3743217, 1.11788535, -0.291493952, -0.344024986,
		0.206025898, 0.194532245, -0.0936323479, -0.134658366, -0.02207244,
	}

	// It has a relative error of 2^-54.1.
	erfcDouble = polynomial{
		1.095995661000491, -1.953097458161764, 3.09283480906102, -4.326830650505952,
		5.293625406033594, -5.568349991668538, 4.888416955359253, -3.3753668277969933,
		1.5646862003442557, -0.1438509510331132, -0.4659728240620609, 0.3621134336226984,
		-0.014905939349120219, -0.1545267123614189, 0.07705855456512173, 0.046894154031469557,
		-0.0562203843451667, -0.01146013272947236, 0.03456167122145917, 0.006154764396226338,
		-0.017229773564345914, -0.008319312402886546,
	}
)

func erfc(x expr) expr {
	a := abs(x).atMost(math.Sqrt(-expUnderflow(x)))
	y := scaledExp(twoProduct(a.neg(), a), scaledErfc(a))
	return y.unless(x.lt(0), y.like(2).sub(y)).unless(x.eq(0), 1)
}

// gelu returns x Φ(x), as max(x, 0) - |x| erfc(|x|/√2)/2. It is not composed of
// erfc, which would magnify the rounding of x/√2 by x².
func gelu(x expr) expr {
	a := abs(x).atMost(math.Sqrt(-2 * expUnderflow(x)))
	minusHalf := a.mul(-0.5)
	y := scaledExp(twoProduct(minusHalf, a), scaledErfc(a.mul(math.Sqrt2/2)).mul(minusHalf))
	return x.atLeast(math.Copysign(0, -1)).sub(abs(y))
}

// scaledErfc returns erfc(a) e^(a²), for a ≥ 0.
func scaledErfc(a expr) expr {
	inverse := a.like(1).div(a.add(byWidth(a, 2, 4)))
	return byWidth(a, erfcSingle, erfcDouble).at(a.fma(inverse, -0.5)).mul(inverse)
}
