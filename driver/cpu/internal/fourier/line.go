package fourier

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/sys/dft"
)

// line is a transform that a thread takes whole, in one lane of a tile.
type line struct {
	length int
	real   bool
}

// bins returns the length of its spectrum.
func (l line) bins() int {
	if l.real {
		return l.length/2 + 1
	}
	return l.length
}

// isPacked reports whether each two elements of the signal are taken as one complex number.
func (l line) isPacked() bool { return l.real && l.length%2 == 0 }

// points returns the length of the complex transform that does its work.
func (l line) points() int {
	if l.isPacked() {
		return l.length / 2
	}
	return l.length
}

// chirps reports whether that is computed as a convolution, by Bluestein's algorithm.
func (l line) chirps() bool { return !dft.IsSmooth(l.length, dft.MaxPrime) }

// passLength returns the length that its passes transform.
func (l line) passLength() int {
	if l.chirps() {
		return dft.FastLength(2*l.points() - 1)
	}
	return l.points()
}

// slots returns the room that it needs in a tile. The number is odd, so that groups do not compete for the same sets of the cache.
func (l line) slots() int { return max(l.passLength(), l.bins()) | 1 }

// radices returns those of its passes, in the order of decimation in time.
func (l line) radices() []int {
	// The first pass has no twiddle factors, and its slots are adjacent. So it can afford more.
	const mostFirst, most = 16, 10
	n := l.passLength()
	radices := dft.Radices(n, most)
	for first := most + 1; first <= mostFirst; first++ {
		if n%first != 0 {
			continue
		}
		if rest := dft.Radices(n/first, most); 1+len(rest) < len(radices) {
			radices = append([]int{first}, rest...)
		}
	}
	return radices
}

// cycles estimates the time that one group of a tile takes, with loading and storing.
func (l line) cycles() float64 {
	const toMove, toMultiply, toStart = 6, 2.5, 150
	var passes float64
	for _, r := range l.radices() {
		if passes += 2 + float64(r)/5; !dft.IsSmooth(r, 7) {
			passes += float64(r) / 2
		}
	}
	if l.chirps() {
		passes = 2 * (passes + toMultiply)
	}
	if l.real {
		passes += toMultiply
	}
	return toStart + toMove*float64(l.points()) + passes*float64(l.passLength())
}

// signal returns the stretch of its whole signal, in an array whose lines and elements are some floats apart.
func (l line) signal(lines, elements int) lower.Stretch {
	s := complexes(l.points(), lines, elements)
	if l.isPacked() {
		s.Element, s.Part = 2*elements, elements
	} else if l.real {
		s.Parts = 1
	}
	return s
}

// order returns the slot in which decimation in time wants each element. That has the element's digits in reverse. With
// radices of 2 and then 3, the elements 0 to 5 go to 0, 2, 4, 1, 3 and 5. Decimation in frequency leaves its results there.
func (l line) order() []int {
	order := []int{0}
	for _, r := range l.radices() {
		longer := make([]int, 0, r*len(order))
		for _, slot := range order {
			for digit := range r {
				longer = append(longer, digit*len(order)+slot)
			}
		}
		order = longer
	}
	return order
}

// transform returns the steps that take a tile from the signal to the spectrum, or back. The
// spectrum is in its natural order. So is the signal if the line chirps, and otherwise it is in [line.order].
func (p *Plan) transform(l line, tile lower.FourierTile) []step {
	var steps []step
	if n, long := l.points(), l.passLength(); l.chirps() {
		product := func(count, padTo int, table []byte) []step {
			return []step{p.onTile(lower.FourierProduct{FourierTile: tile, Count: count, PadTo: padTo, Inverse: p.Inverse}, table)}
		}
		// Between its two transforms, the convolution has no need to put the bins in order.
		steps = slices.Concat(
			product(n, long, p.chirp(n)), p.passes(l, tile, true, p.Inverse),
			product(long, 0, p.chirpSpectrum(l)), p.passes(l, tile, false, !p.Inverse), product(n, 0, p.chirp(n)))
	} else {
		steps = p.passes(l, tile, p.Inverse, p.Inverse)
	}
	if !l.real {
		return steps
	}
	untangle := p.onTile(lower.FourierUntangle{FourierTile: tile, Length: l.length, Inverse: p.Inverse}, p.untangling(l))
	if p.Inverse {
		return append([]step{untangle}, steps...)
	}
	return append(steps, untangle)
}

// passes returns those of decimation in time or, if they are transposed, in frequency.
func (p *Plan) passes(l line, tile lower.FourierTile, transposed, inverse bool) (steps []step) {
	span := 1
	for _, r := range l.radices() {
		pass := lower.FourierPass{FourierTile: tile, Length: l.passLength(), Radix: r, Span: span, Transposed: transposed, Inverse: inverse}
		steps, span = append(steps, p.onTile(pass, p.passTwiddles(r, span))), span*r
	}
	if transposed {
		slices.Reverse(steps)
	}
	return steps
}
