package bench

import (
	"math"
	"slices"
)

// reference works out a formula's result in float64, with no help from weft.
type reference func(in []tensor) expected

// expected is a result whose elements are worked out on demand.
type expected struct {
	shape []int
	at    func(i int) float64 // i is a row-major position
	terms int                 // how many terms an element sums or compares, if many

	// scores is set if the result holds indices. It gives what element i chooses
	// from, and at then gives the best of those scores. Judging an index by its
	// score lets rounding break a near tie either way.
	scores func(i int) []float64

	// slack, if set, is how far element i may move if rounding breaks near ties another way, as in the gradient of a maximum.
	slack []float64

	// distribution is set, in place of at, if the elements are random. It is cumulative.
	distribution func(x float64) float64

	// residual is set, in place of at, if many results are right, as with the signs of eigenvectors. It
	// says how far one is from the equations that define it, relative to the size of their terms.
	residual func(got []float64) float64

	widened bool // integers become 64 bits wide
	complex bool // the last axis of the shape holds the parts of complex numbers
}

// tensor works out every element.
func (e expected) tensor() tensor {
	data := make([]float64, size(e.shape))
	for i := range data {
		data[i] = e.at(i)
	}
	return tensor{e.shape, data}
}

// elementwise applies f to the inputs' elements at each position.
func elementwise(f func(v []float64) float64) reference {
	return func(in []tensor) expected {
		v := make([]float64, len(in))
		return expected{shape: in[0].shape, at: func(i int) float64 {
			for j, x := range in {
				v[j] = x.data[i]
			}
			return f(v)
		}}
	}
}

// along reduces an axis of the only input with f.
func along(axis int, f func(lane []float64) float64) reference {
	return func(in []tensor) expected {
		x := in[0]
		return expected{
			shape: slices.Delete(slices.Clone(x.shape), axis, axis+1),
			at:    func(i int) float64 { return f(x.lane(axis, i)) },
			terms: x.shape[axis],
		}
	}
}

// rowwise lets f rewrite a copy of each row of the first input, given the other inputs.
func rowwise(f func(row []float64, rest []tensor)) reference {
	return func(in []tensor) expected {
		x, out := in[0], slices.Clone(in[0].data)
		for row := range slices.Chunk(out, x.shape[len(x.shape)-1]) {
			f(row, in[1:])
		}
		return expected{shape: x.shape, at: func(i int) float64 { return out[i] }}
	}
}

// total adds by halves, or a long sum would be less accurate than the float64 one that it checks.
func total(xs []float64) (sum float64) {
	if half := len(xs) / 2; half > 16 {
		return total(xs[:half]) + total(xs[half:])
	}
	for _, x := range xs {
		sum += x
	}
	return sum
}

func plainGELU(v []float64) float64 {
	x := v[0]
	return 0.5 * x * (1 + math.Tanh(geluScale*(x+0.044715*x*x*x)))
}

func plainBlackScholes(v []float64) float64 {
	spot, strike, years := v[0], v[1], v[2]
	spread := volatility * math.Sqrt(years)
	d1 := (math.Log(spot/strike)+rate*years)/spread + spread/2
	return spot*normalCDF(d1) - strike*math.Exp(-rate*years)*normalCDF(d1-spread)
}

func plainSum(in []tensor) expected {
	return expected{at: func(int) float64 { return total(in[0].data) }, widened: true}
}

func plainArgMax(axis int) reference {
	return func(in []tensor) expected {
		want := along(axis, slices.Max)(in)
		want.scores = func(i int) []float64 { return in[0].lane(axis, i) }
		return want
	}
}

func plainSoftmax(row []float64, _ []tensor) {
	top := slices.Max(row)
	for j, x := range row {
		row[j] = math.Exp(x - top)
	}
	sum := total(row)
	for j := range row {
		row[j] /= sum
	}
}

func plainLayerNorm(row []float64, rest []tensor) {
	gain, bias, n := rest[0].data, rest[1].data, float64(len(row))
	mean, variance := total(row)/n, 0.0
	for _, x := range row {
		variance += (x - mean) * (x - mean) / n
	}
	for j, x := range row {
		row[j] = (x-mean)/math.Sqrt(variance+layerNormEpsilon)*gain[j] + bias[j]
	}
}

func plainAddT(in []tensor) expected {
	a, b := in[0], in[1]
	rows, columns := a.shape[0], a.shape[1]
	return expected{shape: a.shape, at: func(i int) float64 {
		return a.data[i] + b.data[i%columns*rows+i/columns]
	}}
}

func plainNearest(in []tensor) expected {
	points, centres := in[0], in[1]
	distances := func(i int) []float64 {
		point, squares := points.lane(1, i), make([]float64, centres.shape[0])
		for j := range squares {
			for k, c := range centres.lane(1, j) {
				squares[j] += (point[k] - c) * (point[k] - c)
			}
		}
		return squares
	}
	return expected{
		shape:  points.shape[:1],
		at:     func(i int) float64 { return slices.Min(distances(i)) },
		terms:  len(centres.data),
		scores: distances,
	}
}

// plainMatMul multiplies a matrix by a matrix or a vector, or a stack of matrices by another.
func plainMatMul(in []tensor) expected {
	a, b := in[0], in[1]
	last := len(a.shape) - 1
	rows, depth, columns := a.shape[last-1], a.shape[last], size(b.shape[last:])
	at := func(i int) (sum float64) {
		column := b.data[i/columns/rows*depth*columns+i%columns:]
		for k, x := range a.lane(last, i/columns) {
			sum += x * column[k*columns]
		}
		return sum
	}
	return expected{shape: slices.Concat(a.shape[:last], b.shape[last:]), at: at, terms: depth}
}

// transposing transposes one of f's inputs first.
func transposing(input int, f reference) reference {
	return func(in []tensor) expected {
		in = slices.Clone(in)
		in[input] = in[input].transposed()
		return f(in)
	}
}

func plainAffine(in []tensor) expected {
	want := plainMatMul(in)
	product := want.at
	want.at = func(i int) float64 { return product(i) + in[2].data[i] }
	return want
}

func plainAttention(in []tensor) expected {
	q, k, v := in[0], in[1], in[2]
	scores := plainMatMul([]tensor{q, k.transposed()}).tensor()
	for row := range slices.Chunk(scores.data, k.shape[1]) {
		for j := range row {
			row[j] /= math.Sqrt(float64(q.shape[2]))
		}
		plainSoftmax(row, nil)
	}
	return plainMatMul([]tensor{scores, v})
}

func plainSteppedAdd(in []tensor) expected {
	x, y := in[0].data, in[1].data
	return expected{shape: []int{(len(x) + 1) / 2}, at: func(i int) float64 { return x[2*i] + y[2*i] }}
}

func plainSteppedSum(in []tensor) expected {
	x := in[0]
	return expected{shape: []int{(x.shape[0] + 1) / 2}, at: func(i int) (sum float64) {
		for three := range slices.Chunk(x.lane(1, 2*i), 3) {
			sum += three[0]
		}
		return sum
	}}
}

func plainFlippedAdd(in []tensor) expected {
	a, b := in[0].data, in[1].data
	return expected{shape: in[0].shape, at: func(i int) float64 { return a[i] + b[len(b)-1-i] }}
}

func plainGather(in []tensor) expected {
	x, indices := in[0], in[1]
	width := size(x.shape[1:])
	return expected{shape: slices.Concat(indices.shape, x.shape[1:]), at: func(i int) float64 {
		return x.data[int(indices.data[i/width])*width+i%width]
	}}
}

func plainCumSum(axis int) reference {
	return func(in []tensor) expected {
		x, out := in[0], slices.Clone(in[0].data)
		stride := size(x.shape[axis+1:])
		for block := range slices.Chunk(out, x.shape[axis]*stride) {
			for i := stride; i < len(block); i++ {
				block[i] += block[i-stride]
			}
		}
		return expected{shape: x.shape, at: func(i int) float64 { return out[i] }}
	}
}

var plainSort = rowwise(func(row []float64, _ []tensor) { slices.Sort(row) })

func plainArgSort(in []tensor) expected {
	want := plainSort(in)
	want.scores = func(int) []float64 { return in[0].data }
	return want
}

func plainTop10(in []tensor) expected {
	x, sorted := in[0], plainSort(in)
	return expected{
		shape:  []int{x.shape[0], topCount},
		at:     func(i int) float64 { return sorted.at((i/topCount+1)*x.shape[1] - 1 - i%topCount) },
		scores: func(i int) []float64 { return x.lane(1, i/topCount) },
	}
}

func plainNormal(in []tensor) expected { return expected{shape: in[0].shape, distribution: normalCDF} }

func normalCDF(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }
