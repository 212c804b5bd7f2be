package tile

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// totals holds the accumulators of each sink.
type totals map[*sink][]value

// eachTotal yields each accumulator of a sweep, in a fixed order.
func (w *sweep) eachTotal(yield func(s *sink, slot int) bool) {
	for _, s := range w.sinks {
		for slot := range s.reducer.Identity {
			if !yield(s, slot) {
				return
			}
		}
	}
}

// totalsOf takes the accumulators from nodes that are in the order of eachTotal, and have their axes in the tile's order.
func (e *emitter) totalsOf(w *sweep, nodes []node) totals {
	t := make(totals)
	for s := range w.eachTotal {
		t[s], nodes = append(t[s], value{nodes[0], e.sorted(s.totalDims())}), nodes[1:]
	}
	return t
}

// nodesOf is the inverse of totalsOf.
func (e *emitter) nodesOf(w *sweep, t totals) (nodes []node) {
	for s, slot := range w.eachTotal {
		nodes = append(nodes, e.arrange(t[s][slot], e.sorted(s.totalDims())))
	}
	return nodes
}

// identities returns the accumulators before the first tile.
func (e *emitter) identities(w *sweep) totals {
	t := make(totals)
	for s, slot := range w.eachTotal {
		t[s] = append(t[s], e.constant(s.reducer.Identity[slot]))
	}
	return t
}

// greatest returns the greatest finite number of a float type.
func greatest(t dtype.DType) float64 {
	return map[dtype.DType]float64{dtype.Float16: 0x1.ffcp15, dtype.BFloat16: 0x1.fep127, dtype.Float32: math.MaxFloat32, dtype.Float64: math.MaxFloat64}[t]
}

// finite returns what is subtracted from the scores, given the totals so far of the sink that finds their maximum.
// It is never infinite, so that a row which has been all masked so far has exponentials of 0, and not NaN.
func (e *emitter) finite(s *sink, t totals) value {
	peak := t[s][0]
	most := greatest(peak.Type)
	return e.apply(kernel.Lesser, e.number(most, peak.Type), e.apply(kernel.Greater, e.number(-most, peak.Type), peak)) // a NaN is kept
}

// rescale returns the sums of exp(x - shift), given totals in which s has those for its finite peak.
func (e *emitter) rescale(s *sink, t totals, shift value) (scaled []value) {
	peak := e.finite(s.peak, t)
	factor := e.apply(kernel.Exp, e.apply(kernel.Sub, peak, e.cast(shift, peak.Type)))
	for _, sum := range t[s] {
		scaled = append(scaled, e.apply(kernel.Mul, sum, e.cast(factor, sum.Type)))
	}
	return scaled
}

// step merges the tile into the accumulators.
func (e *emitter) step(w *sweep, before totals) totals {
	after := make(totals)
	for _, s := range w.sinks {
		for _, t := range walk(s.args, nil) {
			if isWeight(t) && t.node.Type == dtype.Float32 && w.attends() {
				e.values[t] = e.weight(e.of(t.args[0]))
			}
		}
		old, part := before[s], e.ofEach(s.args)
		if e.as(s.node); s.node.Kind == graph.Contract {
			part = []value{e.multiply(s.node.Type, part[0], part[1], w.swept)}
		} else if s.guard() != nil {
			part = e.reduce(s.reducer, w.swept, e.call(s.guard().Careful.Start, part)...)
		} else {
			part = e.reduce(w.tileReducer(s), w.swept, part...)
		}
		if s.peak != nil {
			old = e.rescale(s, before, e.finite(s.peak, after))
		}
		if after[s] = e.call(s.reducer.Combine, slices.Concat(old, part)); s.running != nil {
			e.values[s.running] = e.finite(s, after)
		}
	}
	return after
}

// merge puts together the accumulators of two runs of tiles.
func (e *emitter) merge(w *sweep, first, second totals) totals {
	merged := make(totals)
	for _, s := range w.sinks {
		x, y := first[s], second[s]
		if e.as(s.node); s.peak != nil {
			x, y = e.rescale(s, first, e.finite(s.peak, merged)), e.rescale(s, second, e.finite(s.peak, merged))
		}
		merged[s] = e.call(s.reducer.Combine, slices.Concat(x, y))
	}
	return merged
}

// reduceRest reduces the accumulators over the dimensions that their sweep has left.
func (e *emitter) reduceRest(w *sweep, parts totals) totals {
	whole := make(totals)
	for _, s := range w.sinks {
		r := *s.reducer
		r.Step = nil // it is for single points, in order
		e.as(s.node)
		whole[s] = e.reduce(&r, s.rest, parts[s]...)
	}
	return whole
}

// finish returns the sweep's outputs, each with its axes in the order of its elements.
func (e *emitter) finish(w *sweep, t totals) (outputs []node) {
	for _, s := range w.sinks {
		results := t[s]
		if e.as(s.node); s.peak != nil {
			results = e.rescale(s, t, e.of(s.shift))
		} else if s.guard() != nil {
			args := make([]value, len(s.args))
			for i, arg := range s.args {
				if args[i] = e.constant(dtype.Scalar{Type: arg.node.Type}); len(arg.dims.without(s.labels.flat())) == 0 { // a recipe's end needs no other
					args[i] = e.of(arg)
				}
			}
			results = e.call(s.guard().Careful.Finish, slices.Concat(results, args))
		}
		for _, f := range slices.Backward(s.factors) {
			by, sum := e.of(f.by), results[0]
			if e.as(f.node); f.node.Op() == kernel.Select {
				results = []value{e.apply(kernel.Select, by, e.number(0, sum.Type), sum)}
			} else {
				results = []value{e.apply(f.node.Op(), sum, e.cast(by, sum.Type))}
			}
		}
		for slot, result := range s.results {
			e.values[result] = results[slot]
		}
	}
	for _, o := range w.outputs {
		outputs = append(outputs, e.arrange(e.of(o.term), e.axes(o.dims)))
	}
	return outputs
}
