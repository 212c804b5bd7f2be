package spectrum

import "math"

// secular is the equation whose roots λ are the eigenvalues of P + z·zᵀ, where P is a diagonal of poles:
//
//	f(λ) = 1 + Σ z[i]² / (p[i] - λ) = 0
//
// The poles ascend, and are d, or d² for singular values. f rises from -∞ to +∞ between each pole and the next, so there
// is one root in each gap, and one beyond the last pole. With poles 0 and 3 and z = (√2, √2), the roots are 1 and 6.
//
// The eigenvector for λ is z[i] / (p[i] - λ). Those differences must keep all their digits, however close a root is to a pole.
// So a root is held as an offset from the nearer of its poles, its origin.
type secular struct {
	d, z    []float64
	squared bool
	// p[i] - p[j] is (d[i] - d[j])·(half[i] + half[j]), without cancellation. Half is d for squares, and otherwise ½.
	half []float64

	origins []int
	offsets []float64
}

func newSecular(m *rankOne) *secular {
	k := len(m.kept)
	memory := make([]float64, 4*k)
	s := &secular{d: memory[:k], z: memory[k : 2*k], half: memory[2*k : 3*k], offsets: memory[3*k:], origins: make([]int, k), squared: m.squared}
	for j, i := range m.kept {
		if s.d[j], s.z[j], s.half[j] = m.d[i], m.z[i], 0.5; m.squared {
			s.half[j] = m.d[i]
		}
	}
	return s
}

// gap returns p[i] - p[j].
func (s *secular) gap(i, j int) float64 { return (s.d[i] - s.d[j]) * (s.half[i] + s.half[j]) }

// value returns the eigenvalue or the singular value for root j.
func (s *secular) value(j int) float64 {
	d := s.d[s.origins[j]]
	if s.squared {
		return math.Sqrt(d*d + s.offsets[j])
	}
	return d + s.offsets[j]
}

// terms returns the sum of the terms of f for some poles, and its slope, at an offset from an origin.
func (s *secular) terms(from, to, origin int, offset float64) (sum, slope float64) {
	d0, half0 := s.d[origin], s.half[origin]
	d, half, z := s.d[from:to], s.half[from:to], s.z[from:to]
	for i := range d {
		t := z[i] / ((d[i]-d0)*(half[i]+half0) - offset)
		sum += t * z[i]
		slope += t * t
	}
	return sum, slope
}

func (s *secular) findRoots(from, to int) {
	for j := from; j < to; j++ {
		s.origins[j], s.offsets[j] = s.root(j)
	}
}

// root finds root j by R.-C. Li's "middle way" (LAPACK Working Note 89). Each step replaces the terms on either side of
// a gap by one pole and a constant, with the same value and slope, and solves the quadratic that results.
// It usually takes three steps. Bisection takes over where a step would leave the bracket, and shares the work
// if convergence is slow, which bounds the steps by about 140.
func (s *secular) root(j int) (origin int, offset float64) {
	const (
		epsilon     = 0x1p-53
		leastOffset = 0x1p-400 // after deflation, no root is nearly this close to a pole
		patience    = 12       // steps before every other one bisects
	)
	k := len(s.d)
	if k == 1 {
		return 0, s.z[0] * s.z[0]
	}
	// The model's poles are below and below+1. For the last root, both lie to its left.
	isLast, below := j == k-1, min(j, k-2)
	low, high := leastOffset, s.gap(below+1, below)/2
	if isLast {
		high = dot(s.z, s.z) * (1 + 4*float64(k)*epsilon)
	}
	origin, offset = j, high
	for step := 0; ; step++ {
		lower, lowerSlope := s.terms(0, below+1, origin, offset)
		upper, upperSlope := s.terms(below+1, k, origin, offset)
		f := 1 + lower + upper
		if step == 0 && !isLast && f < 0 { // the root is in the upper half of the gap
			origin, offset, low, high = j+1, -high, -high, -leastOffset
		}
		if math.Abs(f) <= epsilon*(2+4*(math.Abs(lower)+math.Abs(upper))+2*math.Abs(offset)*(lowerSlope+upperSlope)) {
			return origin, offset // f is no more than its own rounding error
		}
		if f < 0 {
			low = offset
		} else {
			high = offset
		}

		toLower, toUpper := s.gap(below, origin)-offset, s.gap(below+1, origin)-offset
		lowerWeight, upperWeight := lowerSlope*toLower*toLower, upperSlope*toUpper*toUpper
		if step == 0 { // far from the root, the two poles' own weights make the better model
			lowerWeight, upperWeight = s.z[below]*s.z[below], s.z[below+1]*s.z[below+1]
		}
		constant := f - lowerWeight/toLower - upperWeight/toUpper
		var next float64
		if origin == below {
			next = twoPoleRoot(constant, lowerWeight, upperWeight, s.gap(below+1, below), false)
		} else {
			next = twoPoleRoot(constant, upperWeight, lowerWeight, s.gap(below, below+1), isLast)
		}
		if math.Abs(next-offset) <= 4*epsilon*math.Abs(offset) && step > 0 {
			return origin, offset
		}
		if !(low < next && next < high) || step >= patience && step%2 == 0 {
			next = math.Copysign(math.Sqrt(low*high), high) // the bracket may span many powers of ten
		}
		if !(low < next && next < high) {
			return origin, offset
		}
		offset = next
	}
}

// twoPoleRoot solves c + near/(0 - x) + far/(pole - x) = 0 for the x between 0 and the pole, or for the other one if outside is set.
func twoPoleRoot(c, near, far, pole float64, outside bool) float64 {
	// That is c·x² - b·x + near·pole = 0. Of the two formulas for a root, take the one in which nothing cancels.
	b, t := c*pole+near+far, c*pole-near+far
	root := math.Sqrt(t*t + 4*near*far)
	if outside {
		root = -root
	}
	if (b < 0) == outside {
		return 2 * near * pole / (b + root)
	}
	return (b - root) / (2 * c)
}

// fitWeights replaces some of z by the weights for which the computed roots are exact, by Löwner's formula:
//
//	z[i]² = (λ[i] - p[i]) · Π (λ[j] - p[i]) / (p[j] - p[i]),  over all j but i
//
// They differ from z by little more than rounding. But vectors that are made from them are orthogonal, even for close roots.
func (s *secular) fitWeights(from, to int) {
	for i := from; i < to; i++ {
		d, half := s.d[i], s.half[i]
		square := s.offsets[i] - s.gap(i, s.origins[i])
		for j, origin := range s.origins {
			if j != i {
				square *= (s.offsets[j] + (s.d[origin]-d)*(s.half[origin]+half)) / ((s.d[j] - d) * (s.half[j] + half))
			}
		}
		s.z[i] = math.Copysign(math.Sqrt(square), s.z[i])
	}
}

// vector fills v with a multiple of the eigenvector, or the right singular vector, for root j.
func (s *secular) vector(j int, v []float64) {
	d0, half0, offset := s.d[s.origins[j]], s.half[s.origins[j]], s.offsets[j]
	d, half, z := s.d[:len(v)], s.half[:len(v)], s.z[:len(v)]
	for i := range v {
		v[i] = z[i] / ((d[i]-d0)*(half[i]+half0) - offset)
	}
}

// toLeft multiplies what vector returned by the matrix, which gives a multiple of the left singular vector.
func (s *secular) toLeft(v []float64) {
	for i, d := range s.d {
		v[i] *= d
	}
	v[0] = -1 // the dense row gives z·v, which is f(λ) - 1
}
