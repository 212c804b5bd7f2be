package tile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// A sweep sees a row of scores in pieces, so a sink that needs another's result usually needs a sweep of its own, which
// computes the scores again. The gradient of a softmax has four such steps. A band has whole rows instead. It
// stores their scores, and computes all steps from those. For attention's gradient:
//
//	for each band of queries:
//		p = softmax(q[band] @ kᵀ)
//		ds = the gradient for the scores, from p and dy[band] @ vᵀ
//		dq[band] = ds @ k;  dk += dsᵀ @ q[band];  dv += pᵀ @ dy[band]

const (
	// A band has a sixteenth of the scores, but within these bounds. It has at least minBand rows, so that
	// adding to the sums over rows costs little beside the products. It stays below minForRepeating, or it would be cut again.
	bandShare, leastBandScores, mostBandScores, minBand = 16, 1 << 18, 3 << 18, 128

	// maxBandDepth leaves out products that cost much more than storing their scores does.
	maxBandDepth = 256
)

// bands is a loop over bands of rows, which computes several sinks.
type bands struct {
	group
	extents map[*dim]int // of a band
	outer   dims         // all of the scores' dimensions but those along a row
	partial *dim         // the only one that its extent may not divide
}

// groupInBands returns loops for the sinks that no sweep has, and has recorded them in
// the pass. Rows lie along some dimensions. It reports false if it has not got to the end.
func (r *region) groupInBands(along dims) (loops []*bands, ok bool) {
	rows, columns := r.sides()
	batch := r.scores().without(rows).without(columns)
	like := bands{extents: make(map[*dim]int), outer: batch.union(r.scores()).without(along)}
	scores := min(max(r.seed.Shape.Size()/bandShare, leastBandScores), mostBandScores)
	like.partial = cut(like.extents, like.outer, max(scores/along.shape().Size(), minBand))
	if !slices.ContainsFunc(like.outer, func(d *dim) bool { return like.extents[d] < d.length }) {
		return nil, false
	}

	r.terms, r.wholeRows = make(map[string]*term), along
	defer func() { r.wholeRows = nil }()
	for _, n := range r.sinks {
		s := r.newSink(n)
		if s == nil || s.guard() != nil || s.swept.meets(like.outer) && !s.reducer.Folds(kernel.Add) {
			return loops, false
		}
		isSwept := slices.ContainsFunc(s.results, func(t *term) bool { return t != nil && r.groups[t.node] != nil })
		if !isSwept && !slices.ContainsFunc(loops, func(b *bands) bool { return b.admit(s) }) {
			b := new(like)
			b.group = group{region: r, writer: b}
			loops = append(loops, b)
			b.admit(s)
		}
	}
	return loops, true
}

// rowResult returns the formula for a result of a reduction of whole rows, which a band computes wherever it needs one.
// So a row's maximum is always one of its scores, however they were rounded. It returns nil for any other node.
func (r *region) rowResult(n node, kept dims) *term {
	if n.Kind != graph.Result || r.wholeRows == nil || n.Args[0].Kind != graph.Reduce || !slices.Contains(r.sinks, n.Args[0]) {
		return nil
	}
	s := r.newReduction(n.Args[0])
	if !s.swept.sameSet(r.wholeRows) || !slices.Equal(s.labels.flat(), kept) {
		return nil
	}
	return &term{node: n, args: s.args, dims: kept, depth: s.swept}
}

// admit adds s to the loop unless it has to come before or after it.
func (b *bands) admit(s *sink) bool {
	if b.isNeededBy(walk(s.args, nil)) || b.needs(s) {
		return false
	}
	b.add(s)
	return true
}

func (b *bands) leaves() []*term {
	return slices.DeleteFunc(walk(b.stepTerms(), nil), func(t *term) bool { return !t.leaf })
}

// write has one loop take the whole bands, and another the short ones at the edge.
func (b *bands) write() error {
	var results []node
	for _, o := range b.outputs {
		results = append(results, b.out.Broadcast(b.out.Const(dtype.Scalar{Type: o.node.Type}), o.dims.shape()))
	}
	size := b.extents[b.partial]
	results = b.loop(results, b.extents, 0, b.partial.length/size)
	if rest := b.partial.length % size; rest > 0 {
		edge := maps.Clone(b.extents)
		edge[b.partial] = rest
		results = b.loop(results, edge, b.partial.length-rest, 1)
	}
	b.deliver(results)
	return nil
}

// loop updates the results for some bands. Along the partial dimension, there are count of them from some position on.
func (b *bands) loop(results []node, extents map[*dim]int, first, count int) []node {
	leaves := b.leaves()
	whole := b.whole(emitter{order: b.outer.union(b.scores()), featuresLast: true}, leaves)
	moving := slices.DeleteFunc(slices.Clone(b.outer), func(d *dim) bool { return extents[d] == d.length })
	counts := make(layout.Shape, len(moving))
	for a, d := range moving {
		if counts[a] = d.length / extents[d]; d == b.partial {
			counts[a] = count
		}
	}
	args, inputs := slices.Clone(results), graph.Layouts(results)
	for a, d := range moving {
		starts := whole.Map(kernel.Mul, whole.Iota(dtype.Int64, counts[a]), whole.integer(extents[d]).node)
		if d == b.partial {
			starts = whole.Map(kernel.Add, starts, whole.integer(first).node)
		}
		starts = whole.View(starts, layout.Place(starts.Shape, counts, []int{a}))
		args, inputs = append(args, whole.Reshape(starts, layout.Shape{counts.Size()})), append(inputs, layout.Dense(dtype.Int64, nil))
	}
	for _, v := range whole.ofEach(leaves) {
		args, inputs = append(args, v.node), append(inputs, v.Output(0))
	}

	body := graph.NewBody(inputs)
	e := whole.on(body.Graph, extents)
	e.Origin = whole.Origin
	for a, d := range moving {
		e.starts[d] = body.Inputs[len(results)+a]
	}
	e.enterBlock(leaves, body.Inputs[len(results)+len(moving):])
	for i, o := range b.outputs {
		body.Outputs = append(body.Outputs, b.update(e, o, body.Inputs[i], moving))
	}
	return b.out.Loop(&graph.Loop{Body: body, Carries: len(results), Slices: len(moving), Steps: counts.Size()}, args...)
}

// update returns the array for an output, with one band's part in it.
func (b *bands) update(e *emitter, o output, array node, moving dims) node {
	s := b.sinks[slices.IndexFunc(b.sinks, func(s *sink) bool { return slices.Contains(s.results, o.term) })]
	args := e.ofEach(s.args)
	var part value
	if e.as(s.node); s.node.Kind == graph.Contract {
		part = e.multiply(s.node.Type, args[0], args[1], s.swept)
	} else {
		part = e.reduce(s.reducer, s.swept, args...)[o.node.Slot()]
	}
	window, axes, starts := e.window(o.dims)
	updates := e.Reshape(e.arrange(part, e.axes(o.dims)), window.Shape)
	switch isSum := s.swept.meets(moving); {
	case len(axes) == 0:
		return e.Map(kernel.Add, array, updates)
	case isSum:
		return e.Scatter(s.reducer, array, updates, window, axes, starts...)
	}
	return e.Scatter(nil, array, updates, window, axes, starts...)
}

// rowsOfSoftmax returns the dimensions along which the region sums exponentials, if a product reads exponentials too.
func (r *region) rowsOfSoftmax() (along dims) {
	isMultiplied := false
	for _, n := range r.sinks {
		s := r.newSink(n)
		if s == nil || !slices.ContainsFunc(walk(s.args, nil), func(t *term) bool { return t.op() == kernel.Exp && r.labels[t.node] != nil }) {
			continue
		}
		if isMultiplied = cmp.Or(isMultiplied, n.Kind == graph.Contract); n.Kind == graph.Reduce && along == nil {
			along = s.swept
		}
	}
	if !isMultiplied {
		return nil
	}
	return along
}
