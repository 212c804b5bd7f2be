package fourier

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/cmplx"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/cache"
	"github.com/weft/weft/internal/sys/dft"
	"github.com/weft/weft/internal/sys/intmath"
	"github.com/weft/weft/internal/sys/pages"
)

// tables shares the most recent ones among plans. Each is about as long as one line,
// except that a split of length n has two of about n^(3/4): 256 KiB each for 2^20 in float32.
var tables = cache.New[[]byte](64)

// table returns some bytes that fill writes. The key names them.
func table(size int, fill func(data []byte), key ...any) []byte {
	data, _ := tables.Load(context.Background(), fmt.Sprintln(key...), func() ([]byte, error) { // which cannot fail
		data := pages.Aligned(max(size, 1))
		fill(data)
		return data, nil
	})
	return data
}

// put rounds v, and makes it the i-th float of a table.
func (p *Plan) put(data []byte, i int, v float64) {
	if p.float == dtype.Float32 {
		binary.LittleEndian.PutUint32(data[4*i:], math.Float32bits(float32(v)))
	} else {
		binary.LittleEndian.PutUint64(data[8*i:], math.Float64bits(v))
	}
}

// numbers returns a table of count complex numbers.
func (p *Plan) numbers(count int, entry func(i int) complex128, key ...any) []byte {
	return table(2*count*p.float.Size(), func(data []byte) {
		for i := range count {
			z := entry(i)
			p.put(data, 2*i, real(z))
			p.put(data, 2*i+1, imag(z))
		}
	}, p.float, key)
}

// passTwiddles returns the table of a [lower.FourierPass].
func (p *Plan) passTwiddles(radix, span int) []byte {
	return p.numbers(span*(radix-1), func(i int) complex128 {
		return dft.Root(i/(radix-1)*(1+i%(radix-1)), radix*span)
	}, "pass", radix, span)
}

// untangling returns the table of a [lower.FourierUntangle].
func (p *Plan) untangling(l line) []byte {
	if !l.isPacked() {
		return nil
	}
	return p.numbers(l.length/4, func(i int) complex128 {
		t := -1i * dft.Root(i+1, l.length)
		if p.Inverse {
			return cmplx.Conj(t)
		}
		return t / 2
	}, "untangling", l.length, p.Inverse)
}

func (p *Plan) chirp(n int) []byte {
	return p.numbers(n, func(j int) complex128 { return dft.Chirp(j, n) }, "chirp", n)
}

// chirpSpectrum returns the transform of the filter that a line is convolved with, divided by its length, in [line.order].
func (p *Plan) chirpSpectrum(l line) []byte {
	n, long := l.points(), l.passLength()
	return table(2*long*p.float.Size(), func(data []byte) {
		filter := make([]complex128, long)
		for lag := range n { // negative lags wrap round to the end
			filter[lag] = cmplx.Conj(dft.Chirp(lag, n))
			filter[(long-lag)%long] = filter[lag]
		}
		spectrum := dft.Transform(filter)
		for k, slot := range l.order() {
			p.put(data, 2*slot, real(spectrum[k])/float64(long))
			p.put(data, 2*slot+1, imag(spectrum[k])/float64(long))
		}
	}, p.float, "chirp spectrum", n)
}

// coarseTwiddles returns w^(rq) for each q below lines that is a multiple of the period, and within that for r < bins.
func (p *Plan) coarseTwiddles(bins, lines, period int) []byte {
	return p.numbers(bins*intmath.CeilDiv(lines, period), func(i int) complex128 {
		return dft.Root(i%bins*(i/bins*period), p.Length)
	}, "coarse", p.Length, bins, lines, period)
}

// fineTwiddles returns w^(rq) for q below the period. It is laid out as a tile, with q for the line and r < bins for the slot.
func (p *Plan) fineTwiddles(bins, period int) []byte {
	return table(2*bins*period*p.float.Size(), func(data []byte) {
		for q := range period {
			for r := range bins {
				z, at := dft.Root(r*q, p.Length), (q/p.lanes*bins+r)*2*p.lanes+q%p.lanes
				p.put(data, at, real(z))
				p.put(data, at+p.lanes, imag(z))
			}
		}
	}, p.float, "fine", p.Length, bins, period, p.lanes)
}

// places returns the table of a [lower.FourierMove] for a line's signal, or nil if that stays in order.
func (p *Plan) places(l line, tile lower.FourierTile) []byte {
	if l.chirps() || len(l.radices()) < 2 {
		return nil
	}
	return table(8*l.points(), func(data []byte) {
		for j, slot := range l.order() {
			binary.LittleEndian.PutUint64(data[8*j:], uint64(slot*tile.SlotBytes()))
		}
	}, "places", l.points(), tile.SlotBytes())
}
