package spectrum

import (
	"math"

	"github.com/weft/weft/internal/backend/host"
	"github.com/weft/weft/internal/ir/dtype"
)

// load fills values from an array of floats, starting at an offset.
func load(values []float64, from host.Array, offset int) {
	if from.Type == dtype.Float64 {
		copy(values, host.Elements[float64](from)[offset:])
		return
	}
	for i, x := range host.Elements[float32](from)[offset:][:len(values)] {
		values[i] = float64(x)
	}
}

// store is the reverse of load. It does nothing to an array that is not wanted.
func store(to host.Array, offset int, values []float64) {
	switch {
	case to.Data == nil:
	case to.Type == dtype.Float64:
		copy(host.Elements[float64](to)[offset:], values)
	default:
		elements := host.Elements[float32](to)[offset:][:len(values)]
		for i, x := range values {
			elements[i] = float32(x)
		}
	}
}

// storeVector writes some of vector i of the block to its level's factor, from one element on.
func (b block) storeVector(factors []host.Array, i, from int, elements []float64) {
	if len(factors) > 0 {
		store(factors[b.level], (b.member*b.Padded()+b.start+i)*b.Block(b.level)+from, elements)
	}
}

// storeColumns writes the columns of a square matrix as the vectors of a leaf. It transposes the matrix in place.
func (b block) storeColumns(factors []host.Array, matrix []float64) {
	n := b.end - b.start
	for i := range n {
		for j := i + 1; j < n; j++ {
			matrix[i*n+j], matrix[j*n+i] = matrix[j*n+i], matrix[i*n+j]
		}
		b.storeVector(factors, i, 0, matrix[i*n:][:n])
	}
}

// clearFactors fills the problem's part of each factor with zeros.
func (p *problem) clearFactors() {
	for _, factors := range [][]host.Array{p.right, p.left} {
		for level, f := range factors {
			if f.Data != nil {
				bytes := p.Padded() * p.Block(level) * f.Type.Size()
				clear(f.Data[p.member*bytes:][:bytes])
			}
		}
	}
}

// identity makes the first n×n elements of memory the identity matrix, and returns it and the rest.
func identity(n int, memory []float64) (matrix, rest []float64) {
	clear(memory[:n*n])
	for i := range n {
		memory[i*n+i] = 1
	}
	return memory[:n*n], memory[n*n:]
}

// largestOf returns the greatest magnitude, or NaN if there is one.
func largestOf(values []float64) (largest float64) {
	for _, x := range values {
		largest = max(largest, math.Abs(x))
	}
	return largest
}

// unitFor returns the power of two at or below a magnitude, by which dividing is exact. Its reciprocal is finite.
func unitFor(magnitude float64) float64 {
	const exponent = 0x7ff << 52
	return math.Float64frombits(math.Float64bits(max(magnitude, 0x1p-1022)) & exponent)
}

func scale(values []float64, factor float64) {
	for i := range values {
		values[i] *= factor
	}
}
