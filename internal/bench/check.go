package bench

import (
	"context"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft"
)

// maxTerms bounds the reference's work. A result that needs more is sampled.
const maxTerms = 1 << 25

// check calls the workload and returns the result's error, which is its greatest
// distance from the reference over the reference's greatest magnitude.
func (w *workload) check(ctx context.Context) (float64, error) {
	results := w.call()
	for _, x := range results {
		defer x.Free()
	}
	result := join(results)
	defer result.Free()
	if err := result.Wait(ctx); err != nil {
		return 0, err
	}
	want, dtype := w.reference(w.inputs), w.dtype
	shape := want.shape
	switch {
	case want.scores != nil, want.widened && dtype == weft.Int32:
		dtype = weft.Int64
	case want.widened && dtype == weft.Uint8:
		dtype = weft.Uint64
	case dtype == weft.Int8: // only products have it
		dtype = weft.Int32
	case want.complex:
		dtype, _ = weft.ResultType(dtype, weft.Complex64) // which cannot fail
		shape = shape[:len(shape)-1]
	}
	if result.DType() != dtype || !slices.Equal(result.Shape(), shape) {
		return 0, fmt.Errorf("wrong result: it is %v %v, not %v %v", result.DType(), result.Shape(), dtype, shape)
	}
	got, err := elements[dtype].download(result)
	if err != nil {
		return 0, err
	}
	return want.compare(got, elements[w.dtype].tolerance)
}

// join returns the only result, or the elements of several as one vector.
func join(results []*weft.Array) *weft.Array {
	if len(results) == 1 {
		return results[0]
	}
	vectors := make([]*weft.Array, len(results))
	for i, x := range results {
		vectors[i] = x.Reshape(-1)
		defer vectors[i].Free()
	}
	return weft.Concat(0, vectors...)
}

// compare returns the error of got, and fails if that is over the limit.
func (e expected) compare(got []float64, limit float64) (float64, error) {
	if e.distribution != nil {
		return e.compareDraws(got)
	}
	if e.residual != nil {
		return e.compareResidual(got, limit)
	}
	var worst int
	var distance, magnitude float64
	for i := range e.positions() {
		want := e.at(i)
		magnitude = max(magnitude, math.Abs(want))
		d := math.Abs(e.value(i, got[i]) - want)
		if e.slack != nil {
			d -= e.slack[i]
		}
		if d > distance || math.IsNaN(d) {
			worst, distance = i, d
		}
	}
	if distance == 0 {
		return 0, nil
	}
	relative := distance / magnitude
	if relative <= limit {
		return relative, nil
	}
	return 0, fmt.Errorf("wrong result: element %d is %v, an error of %.2g where %.2g is allowed", worst, got[worst], relative, limit)
}

func (e expected) compareResidual(got []float64, limit float64) (float64, error) {
	residual := e.residual(got)
	if residual <= limit {
		return residual, nil
	}
	return 0, fmt.Errorf("wrong result: its residual is %.2g, where %.2g is allowed", residual, limit)
}

// compareDraws returns the Kolmogorov-Smirnov distance of got from the distribution.
// True draws pass the limit but for three times in a hundred million.
func (e expected) compareDraws(got []float64) (float64, error) {
	distance, n := 0.0, float64(len(got))
	for i, x := range slices.Sorted(slices.Values(got)) {
		p := e.distribution(x)
		distance = max(distance, p-float64(i)/n, float64(i+1)/n-p)
	}
	limit := 3 / math.Sqrt(n)
	if distance <= limit {
		return distance, nil
	}
	return 0, fmt.Errorf("wrong result: the draws are %.2g from their distribution, where %.2g is allowed", distance, limit)
}

// value returns what element i is judged by: itself, or the score that it indexes.
func (e expected) value(i int, element float64) float64 {
	if e.scores == nil {
		return element
	}
	if scores := e.scores(i); 0 <= element && element < float64(len(scores)) {
		return scores[int(element)]
	}
	return math.NaN()
}

// positions yields every position of the result or, if that would take too long,
// the first, the last and one at random from each of many equal spans.
func (e expected) positions() iter.Seq[int] {
	n := size(e.shape)
	span := 1 + (n-1)/max(maxTerms/max(e.terms, 1), 1)
	rng := rand.New(rand.NewPCG(0, 0))
	return func(yield func(int) bool) {
		if span > 1 && (!yield(0) || !yield(n-1)) {
			return
		}
		for i := 0; i < n && yield(i+rng.IntN(min(span, n-i))); i += span {
		}
	}
}
