package tile

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// The general exponential and maximum take a fifth as long as attention's two products. This file has
// cheaper ones for a running softmax, which knows more about its numbers.

// attends reports whether the sweep is a running softmax between two products.
func (w *sweep) attends() bool {
	return slices.ContainsFunc(w.sinks, func(s *sink) bool { return s.node.Kind == graph.Contract && s.peak != nil })
}

// isWeight reports whether t is exp(x - peak), where the peak is the running maximum of x.
func isWeight(t *term) bool {
	return t.op() == kernel.Exp && t.args[0].op() == kernel.Sub && t.args[0].args[1].is(graph.Empty)
}

// expSmall approximates e^r for |r| ≤ ln 2 / 2, with a relative error of 2^-23.4. The highest power comes first.
var expSmall = []float64{0.00829027221, 0.0418981612, 0.166676387, 0.499991477, 0.999999702, 1}

// weight returns e^x for a float32 that is not positive, within 3 units in the last place. It gives 0 for
// a result below 2^-126, which is nothing beside the greatest weight of 1, and is slow to multiply by.
//
// It writes x as r + n ln 2. Adding 1.5 × 2^23 rounds n to an integer, and leaves that in the low bits.
func (e *emitter) weight(x value) value {
	const (
		rounder = 0x1.8p23 + 127 // with the bias of an exponent
		ln2High = 0x1.62e4p-1    // short enough that its product with n is exact
	)
	number := func(x float64) value { return e.number(x, dtype.Float32) }
	x = e.apply(kernel.Greater, number(-127*math.Ln2), x) // a NaN is kept
	rounded := e.apply(kernel.FMA, x, number(math.Log2E), number(rounder))
	n := e.apply(kernel.Sub, rounded, number(rounder))
	r := e.apply(kernel.FMA, n, number(ln2High-math.Ln2), e.apply(kernel.FMA, n, number(-ln2High), x))
	sum := number(expSmall[0])
	for _, c := range expSmall[1:] {
		sum = e.apply(kernel.FMA, sum, r, number(c))
	}
	power := e.Map(kernel.Shl, e.Bitcast(rounded.node, dtype.Uint32), e.Const(dtype.Scalar{Type: dtype.Uint32, Bits: 23}))
	return e.apply(kernel.Mul, sum, value{e.Bitcast(power, dtype.Float32), rounded.dims})
}

// tileReducer returns the reducer for the points of one tile. A peak that serves only as a shift
// need not look for NaN, because a score that is NaN makes the sums NaN whatever the shift.
func (w *sweep) tileReducer(s *sink) *kernel.Reducer {
	isOutput := func(o output) bool { return slices.Contains(walk([]*term{o.term}, nil), s.results[0]) }
	if s.running == nil || slices.ContainsFunc(w.outputs, isOutput) {
		return s.reducer
	}
	r, combine := *s.reducer, *s.reducer.Combine
	combine.Body = slices.Clone(combine.Body)
	combine.Body.At(combine.Results[0]).Op = kernel.Greater
	r.Combine = &combine
	return &r
}
