package bench

import "github.com/weft/weft"

// rungeKutta takes the state of Lorenz's system, its three parameters and the length of each
// step. It returns the state after that many steps of the classical Runge-Kutta method.
func rungeKutta(start, parameters, lengths *weft.Array) *weft.Array {
	p := parameters.Unstack(0)
	slope := func(s []*weft.Array) []*weft.Array {
		x, y, z := s[0], s[1], s[2]
		return []*weft.Array{p[0].Mul(y.Sub(x)), x.Mul(p[1].Sub(z)).Sub(y), x.Mul(y).Sub(p[2].Mul(z))}
	}
	ahead := func(s []*weft.Array, h *weft.Array, k []*weft.Array) []*weft.Array {
		return []*weft.Array{s[0].Add(h.Mul(k[0])), s[1].Add(h.Mul(k[1])), s[2].Add(h.Mul(k[2]))}
	}
	step := func(s, x []*weft.Array) (next, y []*weft.Array) {
		h := x[0]
		k1 := slope(s)
		k2 := slope(ahead(s, h.Div(2), k1))
		k3 := slope(ahead(s, h.Div(2), k2))
		k4 := slope(ahead(s, h, k3))
		for i := range s {
			k1[i] = k1[i].Add(k2[i].Mul(2)).Add(k3[i].Mul(2)).Add(k4[i])
		}
		return ahead(s, h.Div(6), k1), nil
	}
	final, _ := weft.Scan(step, start.Unstack(0), []*weft.Array{lengths}, weft.ScanConfig{})
	return weft.Stack(0, final...)
}

// rungeKuttaGrad returns the gradients of the final state's sum of squares, for the first state and the parameters.
func rungeKuttaGrad(in ...*weft.Array) []*weft.Array {
	loss := func(in ...*weft.Array) []*weft.Array {
		return []*weft.Array{rungeKutta(in[0], in[1], in[2]).Square().Sum()}
	}
	return weft.Grad(loss, weft.GradConfig{Args: []int{0, 1}})(in...)
}

// nudge is so small that the imaginary part of f(x + nudge·i) is nudge times the slope of f, to the last digit.
const nudge = 1e-100

// integrate returns the final state, with one of the six numbers that it starts from nudged, unless that is -1.
func integrate(in []tensor, nudged int) (s [3]complex128) {
	var v [6]complex128
	for i := range v {
		if v[i] = complex(in[i/3].data[i%3], 0); i == nudged {
			v[i] += complex(0, nudge)
		}
	}
	s, sigma, rho, beta := [3]complex128(v[:3]), v[3], v[4], v[5]
	for _, h := range in[2].data {
		var k, change [3]complex128
		for stage, reach := range []float64{0, h / 2, h / 2, h} {
			t, weight := complex(reach, 0), complex(h/[]float64{6, 3, 3, 6}[stage], 0)
			x, y, z := s[0]+t*k[0], s[1]+t*k[1], s[2]+t*k[2]
			k = [3]complex128{sigma * (y - x), x*(rho-z) - y, x*y - beta*z}
			for i := range k {
				change[i] += weight * k[i]
			}
		}
		for i := range s {
			s[i] += change[i]
		}
	}
	return s
}

func plainRungeKutta(in []tensor) expected {
	s := integrate(in, -1)
	return joined([]float64{real(s[0]), real(s[1]), real(s[2])})
}

func plainRungeKuttaGrad(in []tensor) expected {
	grads := make([]float64, 6)
	for i := range grads {
		s := integrate(in, i)
		grads[i] = imag(s[0]*s[0]+s[1]*s[1]+s[2]*s[2]) / nudge
	}
	return joined(grads)
}
