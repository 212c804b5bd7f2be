package bench

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft"
)

// tensor is a row-major array on the host, widened to float64. One of complex
// numbers has a last axis of 2, for their real and imaginary parts.
type tensor struct {
	shape []int
	data  []float64
}

func size(shape []int) int {
	n := 1
	for _, length := range shape {
		n *= length
	}
	return n
}

func uniform(rng *rand.Rand, shape []int, lo, hi float64) tensor {
	data := make([]float64, size(shape))
	for i := range data {
		data[i] = lo + float64((hi-lo)*rng.Float64())
	}
	return tensor{shape, data}
}

// pairsOf returns the shape of the tensor that holds complex numbers of some shape.
func pairsOf(shape []int) []int { return append(slices.Clip(shape), 2) }

// impose gives a square matrix a structure. None of its elements is larger than bound.
func (t tensor) impose(s structure, bound float64) {
	if s == "" {
		return
	}
	n := t.shape[0]
	for i := range n {
		for j := range i {
			t.data[j*n+i] = t.data[i*n+j]
		}
		if s == definite { // each diagonal element then outweighs the rest of its row
			t.data[i*n+i] += float64(n+1) * bound
		}
	}
}

// lane returns the elements that become element i when the axis is reduced.
func (t tensor) lane(axis, i int) []float64 {
	length, stride := t.shape[axis], size(t.shape[axis+1:])
	from := t.data[i/stride*length*stride+i%stride:]
	if stride == 1 {
		return from[:length]
	}
	lane := make([]float64, length)
	for j := range lane {
		lane[j] = from[j*stride]
	}
	return lane
}

// transposed swaps the last two axes.
func (t tensor) transposed() tensor {
	last := len(t.shape) - 1
	out := tensor{slices.Clone(t.shape), make([]float64, 0, len(t.data))}
	out.shape[last-1], out.shape[last] = t.shape[last], t.shape[last-1]
	for i := range len(t.data) / t.shape[last-1] {
		out.data = append(out.data, t.lane(last-1, i)...)
	}
	return out
}

// element moves tensors to and from arrays of one type. It converts in Go, so that
// the check does not rest on weft's own casts.
type element struct {
	upload    func(*weft.Runtime, tensor) *weft.Array // also rounds the tensor to the type
	download  func(*weft.Array) ([]float64, error)
	tolerance float64 // of a result's error, for inputs of this type
}

var elements = map[weft.DType]element{
	weft.Int64:    {upload[int64], download[int64], 0},
	weft.Int32:    {upload[int32], download[int32], 0},
	weft.Int8:     {upload[int8], download[int8], 0},
	weft.Uint8:    {upload[uint8], download[uint8], 0},
	weft.Uint64:   {upload[uint64], download[uint64], 0},
	weft.BFloat16: {uploadBF16, downloadBF16, 2 * 0x1p-7}, // 100 epsilons would pass nearly anything
	weft.Float32:  {upload[float32], download[float32], 100 * 0x1p-23},
	weft.Float64:  {upload[float64], download[float64], 100 * 0x1p-52},

	weft.Complex64:  {uploadComplex[complex64], downloadComplex[complex64], 100 * 0x1p-23},
	weft.Complex128: {uploadComplex[complex128], downloadComplex[complex128], 100 * 0x1p-52},
}

type number interface {
	int8 | uint8 | int32 | int64 | uint64 | float32 | float64
}

func upload[T number](rt *weft.Runtime, t tensor) *weft.Array {
	narrow := make([]T, len(t.data))
	for i, v := range t.data {
		narrow[i] = T(v)
		t.data[i] = float64(narrow[i])
	}
	return weft.FromSlice(rt, narrow, t.shape...)
}

func download[T number](x *weft.Array) ([]float64, error) {
	narrow, err := weft.ToSlice[T](x)
	wide := make([]float64, len(narrow))
	for i, v := range narrow {
		wide[i] = float64(v)
	}
	return wide, err
}

func uploadBF16(rt *weft.Runtime, t tensor) *weft.Array {
	narrow := make([]weft.BF16, len(t.data))
	for i, v := range t.data {
		narrow[i] = weft.BF16(math.Float32bits(float32(v)) >> 16)
		t.data[i] = float64(narrow[i].Float32())
	}
	return weft.FromSlice(rt, narrow, t.shape...)
}

func downloadBF16(x *weft.Array) ([]float64, error) {
	narrow, err := weft.ToSlice[weft.BF16](x)
	wide := make([]float64, len(narrow))
	for i, v := range narrow {
		wide[i] = float64(v.Float32())
	}
	return wide, err
}

func uploadComplex[T complex64 | complex128](rt *weft.Runtime, t tensor) *weft.Array {
	narrow := make([]T, len(t.data)/2)
	for i := range narrow {
		narrow[i] = T(t.complexAt(i))
		t.data[2*i], t.data[2*i+1] = real(complex128(narrow[i])), imag(complex128(narrow[i]))
	}
	return weft.FromSlice(rt, narrow, t.shape[:len(t.shape)-1]...)
}

func downloadComplex[T complex64 | complex128](x *weft.Array) (parts []float64, err error) {
	narrow, err := weft.ToSlice[T](x)
	for _, z := range narrow {
		parts = append(parts, real(complex128(z)), imag(complex128(z)))
	}
	return parts, err
}

// complexAt returns the i-th pair of parts as a complex number.
func (t tensor) complexAt(i int) complex128 { return complex(t.data[2*i], t.data[2*i+1]) }
