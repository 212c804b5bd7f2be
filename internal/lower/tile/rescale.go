package tile

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// This file finds the running softmax. The sum of exp(x - max(x)) / total × v needs the maximum and the total, but it
// can share their sweep: it uses the maximum so far, is rescaled whenever that grows, and is divided at the end.

// rescaled rewrites a sum that needs the sweep's own results so that it does not, or returns nil if it cannot.
func (w *sweep) rescaled(s sink) *sink {
	if s.reducer.Name != "sum" || s.reducer.Custom || !s.isPlain() {
		return nil
	}
	s.args = slices.Clone(s.args)
	i := slices.IndexFunc(s.args, w.waits)
	for j, other := range s.args {
		if j != i && (w.waits(other) || s.node.Kind == graph.Reduce && !other.isNumber(0)) {
			return nil
		}
	}
	if s.args[i] = w.factorOut(&s, s.args[i]); s.args[i] == nil {
		return nil
	}
	return &s
}

// factorOut takes a term that waits for the sweep, and that is a multiple of exp(x - shift). It returns
// that term with the running maximum for the shift, and without its factors. It notes those in s.
func (w *sweep) factorOut(s *sink, t *term) *term {
	op := t.op()
	if op == kernel.Exp {
		return w.withRunningPeak(s, t)
	}
	args := slices.Clone(t.args)
	if op == kernel.Mul && (!args[0].dims.meets(w.swept) || !w.waits(args[0])) {
		slices.Reverse(args)
	}
	i := 0 // the argument that holds the exponential
	switch {
	case op == kernel.Cast && t.node.Type.IsFloat() && args[0].node.Type.IsFloat():
	case op == kernel.Select && !w.waits(args[0]) && args[2].isNumber(0):
		i = 1
	case op == kernel.Select && !w.waits(args[0]) && args[1].isNumber(0):
		i = 2
	case op == kernel.Select && args[1].isNumber(0) && len(s.results) == 1:
		if hidden := w.forWholeRow(args[0]); w.canFinish(hidden) {
			s.factors = append(s.factors, factor{t.node, hidden})
			return w.factorOut(s, args[2])
		}
		return nil
	case op != kernel.Mul && op != kernel.Div:
		return nil
	case !w.waits(args[1]):
	case w.canFinish(args[1]) && len(s.results) == 1:
		s.factors = append(s.factors, factor{t.node, args[1]})
		return w.factorOut(s, args[0])
	default:
		return nil
	}
	if args[i] = w.factorOut(s, args[i]); args[i] == nil {
		return nil
	}
	return mapOf(t.node, args...)
}

// forWholeRow returns a condition as it is, unless that asks whether a weight of a softmax is NaN, as exported models
// do for rows that are all masked. That holds for all of a row or for none of it, and is asked of the row's total instead.
func (w *sweep) forWholeRow(condition *term) *term {
	if condition.op() != kernel.Ne || condition.args[0] != condition.args[1] {
		return condition
	}
	p := condition.args[0]
	if p.op() == kernel.Cast && p.args[0].node.Type.IsFloat() {
		p = p.args[0]
	}
	for _, s := range w.sinks {
		isTotal := s.peak != nil && s.shift == s.peak.results[0] && s.reducer.Folds(kernel.Add) && s.node.Kind == graph.Reduce
		if isTotal && p.op() == kernel.Div && p.args[0].op() == kernel.Exp && p.args[1] == s.results[0] && p.args[0] == w.newReduction(s.node).args[0] {
			return mapOf(condition.node, p.args[1], p.args[1])
		}
	}
	return condition
}

func (w *sweep) withRunningPeak(s *sink, exp *term) *term {
	difference := exp.args[0]
	if difference.op() != kernel.Sub || !w.canFinish(difference.args[1]) {
		return nil
	}
	x := difference.args[0]
	for _, peak := range w.sinks {
		of := peak.args[0]
		widened := of.op() == kernel.Cast && of.args[0] == x && of.node.Type.IsFloat() && of.node.Type.Size() > x.node.Type.Size()
		if peak.reducer.Folds(kernel.Max) && peak.isPlain() && (of == x || widened) {
			// These nodes only give ops and types to terms, which are all in the peak's type.
			g := &graph.Graph{Origin: exp.node.Origin}
			like := g.Empty(of.node.Type, nil)
			if peak.running == nil {
				peak.running = &term{node: like, dims: peak.labels.flat()}
			}
			s.peak, s.shift = peak, difference.args[1]
			e := mapOf(g.Map(kernel.Exp, like), mapOf(g.Map(kernel.Sub, like, like), of, peak.running))
			if widened {
				e = mapOf(g.Cast(like, x.node.Type), e)
			}
			return e
		}
	}
	return nil
}
