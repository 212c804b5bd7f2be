package tile

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// sink is a reduction of scores, or a product of them with another array.
type sink struct {
	node    node
	reducer *kernel.Reducer
	args    []*term
	swept   dims    // what a sweep reduces
	rest    dims    // what is reduced afterwards, if the sink reduces both rows and columns of scores
	labels  labels  // of its results
	results []*term // a leaf for each, or nil for one that nothing reads

	// If peak is set, the sink sums multiples of exp(x - shift), where peak is the maximum of x and the shift is
	// not known until the sweep ends. Args then has exp(x - peak.running) in its place. The sums are
	// rescaled whenever the running maximum grows, and for the true shift at the end.
	peak  *sink
	shift *term
	// factors are applied once, at the end, and not to every term. The outermost comes first.
	factors []factor

	running *term // stands for the maximum so far, if the sink is a peak
}

// factor is the same for all terms of a sum, but comes from the sweep's results, as a softmax's total does.
type factor struct {
	node node // the Map that applies it: a Mul, a Div, or a Select that gives 0 where it holds
	by   *term
}

// totalDims returns the dimensions of the sink's accumulators during a sweep.
func (s *sink) totalDims() dims { return slices.Concat(s.rest, s.labels.flat()) }

// isPlain reports whether the sink's results are its accumulators at the end of a sweep.
func (s *sink) isPlain() bool { return len(s.rest) == 0 && s.guard() == nil }

func (s *sink) guard() *graph.Guard { return s.node.Guard() }

// sweep is one pass over the scores, which computes several sinks.
type sweep struct {
	group
	swept dims
}

// groupInSweeps returns the sweeps for all sinks, and has recorded them in the pass. It reports false if it has not got to the end.
func (r *region) groupInSweeps() (sweeps []*sweep, ok bool) {
	r.terms, r.inlined = make(map[string]*term), make(map[node]bool)
	for _, n := range r.sinks {
		if n.Kind == graph.Reduce {
			r.inlineAfter(n)
		}
	}
	for _, n := range r.sinks {
		s := r.newSink(n)
		if s == nil {
			return sweeps, false
		}
		r.chooseSwept(s)
		if !slices.ContainsFunc(sweeps, func(w *sweep) bool { return w.admit(s) }) {
			w := &sweep{swept: s.swept}
			w.group = group{region: r, writer: w}
			if sweeps = append(sweeps, w); !w.admit(s) || w.keys() == nil {
				return sweeps, false
			}
		}
	}
	for _, w := range sweeps {
		for _, o := range slices.Clone(w.outputs) {
			w.addEpilogue(o)
		}
	}
	return sweeps, true
}

// chooseSwept leaves s to sweep only columns or only rows of the scores. It prefers the larger of the two.
func (r *region) chooseSwept(s *sink) {
	rows, columns := r.sides()
	side := s.swept.within(columns)
	if other := s.swept.within(rows); other.shape().Size() > side.shape().Size() {
		side = other
	}
	s.swept, s.rest = side, s.swept.without(side)
}

// inlineAfter marks what is computed from the results of a reduction within a few steps, such as a reciprocal.
func (r *region) inlineAfter(reduction node) {
	const most = 64
	queue := slices.Clone(r.consumers[reduction.ID])
	for i := 0; i < len(queue) && i < most; i++ {
		for _, n := range r.consumers[queue[i].ID] {
			if (keepsAll(n) || isElementwise(n) && n.Shape.Size() == reduction.Shape.Size()) && !r.inlined[n] {
				r.inlined[n], queue = true, append(queue, n)
			}
		}
	}
}

// newReduction returns the sink for a Reduce, without its results.
func (r *region) newReduction(n node) *sink {
	l := r.labels[n.Args[slices.IndexFunc(n.Args, func(arg node) bool { return r.labels[arg] != nil })]]
	s := &sink{node: n, reducer: n.Reducer(), swept: layout.ForAxes(l, n.Axes()).flat(), labels: layout.ForAxes(l, n.Args[0].Shape.Others(n.Axes()))}
	for _, arg := range n.Args {
		s.args = append(s.args, r.termOf(arg, l))
	}
	return s
}

// newSink returns nil for a product of scores with scores.
func (r *region) newSink(n node) *sink {
	if n.Kind == graph.Reduce {
		s := r.newReduction(n)
		if s.results = make([]*term, len(n.Args)); s.guard() != nil {
			s.results = make([]*term, len(s.guard().Careful.Finish.Results))
		}
		for _, result := range r.consumers[n.ID] {
			s.results[result.Slot()] = r.termOf(result, s.labels)
		}
		return s
	}
	s := &sink{node: n}
	c, left, right := n.Contraction(), r.labels[n.Args[0]], r.labels[n.Args[1]]
	rows, columns := len(n.Args[0].Shape)-c.Depth, c.Batch+c.Depth // where the left one's rows end, and the right one's columns start
	switch {
	case right == nil:
		right = slices.Concat(left[:c.Batch], left[rows:], r.privateLabels(n, n.Args[1].Shape[columns:]))
	case left == nil:
		left = slices.Concat(right[:c.Batch], r.privateLabels(n, n.Args[0].Shape[c.Batch:rows]), right[c.Batch:columns])
	default:
		return nil
	}
	s.args = []*term{r.termOf(n.Args[0], left), r.termOf(n.Args[1], right)}
	s.reducer, s.swept, s.labels = kernel.Fold(kernel.Add, n.Type), left[rows:].flat(), slices.Concat(left[:rows], right[columns:])
	s.results = []*term{r.termOf(n, s.labels)}
	if s.labels.flat().without(r.scores()).shape().Size() > maxDepth {
		return nil
	}
	return s
}

// admit adds s to the sweep if it can be computed in the same pass.
func (w *sweep) admit(s *sink) bool {
	if !w.swept.sameSet(s.swept) || w.needs(s) {
		return false
	}
	if slices.ContainsFunc(s.args, w.waits) {
		if s = w.rescaled(*s); s == nil {
			return false
		}
	}
	w.add(s)
	return true
}

// isResult reports whether t is an accumulator of one of the sweep's sinks.
func (w *sweep) isResult(t *term) bool {
	return slices.ContainsFunc(w.sinks, func(s *sink) bool { return slices.Contains(s.results, t) })
}

// waits reports whether t is known only after the sweep.
func (w *sweep) waits(t *term) bool { return w.isNeededBy(walk([]*term{t}, nil)) }

// canFinish reports whether t can be computed at the end of the sweep, from its results and from what is known before it.
func (w *sweep) canFinish(t *term) bool {
	return !t.dims.meets(w.swept) && !w.isNeededBy(slices.DeleteFunc(walk([]*term{t}, nil), w.isResult))
}

// addEpilogue has the sweep go on from a result through the elementwise work and the
// transposes that alone read it, so that it stores only the end of those.
func (w *sweep) addEpilogue(o output) {
	const most = 32
	n, l := o.node, labels{o.dims}
	for range most {
		if w.isOutput[n.ID] || len(w.consumers[n.ID]) != 1 {
			break
		}
		next := w.consumers[n.ID][0]
		if !isElementwise(next) && !rearranges(next) || w.groups[next] != nil || next.Shape.Size() != n.Shape.Size() {
			break
		}
		var ok bool
		if l, ok = w.reshaped(l, n.Shape); ok {
			l, ok = w.ofConsumer(next, l)
		}
		if !ok {
			break
		}
		w.inlined[next] = true
		t := w.termOf(next, l)
		if !w.canFinish(t) {
			break
		}
		n, o = next, output{next, t, l.flat()}
	}
	if w.groups[o.node] == nil {
		w.addOutput(o)
	}
}

func (w *sweep) leaves() []*term {
	roots := w.stepTerms()
	for _, s := range w.sinks {
		if s.peak != nil {
			roots = append(roots, s.shift)
		}
		for _, f := range s.factors {
			roots = append(roots, f.by)
		}
	}
	for _, o := range w.outputs {
		roots = append(roots, o.term)
	}
	return slices.DeleteFunc(walk(roots, nil), func(t *term) bool { return !t.leaf || w.isResult(t) })
}

func (w *sweep) write() error {
	if w.hasRoutine() {
		return w.asRoutine()
	}
	w.asLoop()
	return nil
}

// keys returns the operand that a sweep goes through: the keys, and not the queries. It returns nil
// if the sweep goes through both, as a sum of all scores does, or through neither.
func (w *sweep) keys() *term {
	for _, t := range walk(w.stepTerms(), nil) {
		if t.is(graph.Contract) {
			if i := slices.IndexFunc(t.args, func(arg *term) bool { return arg.dims.meets(w.swept) }); i >= 0 && !t.args[1-i].dims.meets(w.swept) {
				return t.args[i]
			}
			break
		}
	}
	return nil
}

// roles divides the scores' dimensions that are not swept. All rows meet the same keys, and each member of the batch has its own.
func (w *sweep) roles() (batch, rows dims) {
	kept := w.scores().without(w.swept)
	batch = kept.within(w.keys().dims)
	return batch, kept.without(batch)
}
