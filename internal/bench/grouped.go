package bench

import (
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

// groupedLinear takes rows of (rows, groups, words, codes in a word), words of codes of (panels, groups, words,
// width), and scales of (panels, groups, width). The words are the bits of float32 inputs, which are random enough.
func groupedLinear(Case) formula {
	code := func(x, words, scales *weft.Array) *weft.Array {
		shape := words.Shape()
		codes := words.Bitcast(weft.Uint32).Reshape(shape[0], -1, shape[3])
		return nn.GroupedLinear(x.Reshape(x.Shape()[0], -1), nn.GroupedWeight{Codes: codes, Scales: scales, Bits: 32 / x.Shape()[3]}, nil)
	}
	return formula{code, func(in []tensor) expected {
		x, words, scales := in[0], in[1], in[2]
		depth, perWord, width := size(x.shape[1:]), x.shape[3], words.shape[3]
		out, bits := words.shape[0]*width, 32/perWord
		return expected{shape: []int{x.shape[0], out}, terms: depth, at: func(i int) (sum float64) {
			for k, v := range x.data[i/out*depth:][:depth] {
				word := i%out/width*depth/perWord + k/perWord
				code := math.Float32bits(float32(words.data[word*width+i%width])) >> (k % perWord * bits) % (1 << bits)
				sum += v * (float64(code) - math.Ldexp(1, bits-1)) * scales.data[word/x.shape[2]*width+i%width]
			}
			return sum
		}}
	}}
}
