package tile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/sys/intmath"
)

const (
	// A tile has about these many rows and keys, so that its scores fit the L1 cache. If it has few rows
	// and no mask that may rule it out, it has up to mostKeys, as long as those take at most keyBytes.
	tileRows, tileKeys, mostKeys, keyBytes = 64, 96, 512, 48 << 10

	// With manyRows or more, the rows lie along the lanes. The queries are then transposed once for each
	// task, keys and values are read where they are, and no reduction goes across lanes.
	manyRows = 8

	// maxRun bounds how many tiles are added up one after another, which loses more digits than a tree of sums.
	maxRun = 256
)

// place is where an array lies in one of a tiling's buffers.
type place struct {
	buffer  int
	offset  int64 // in bytes
	element dtype.DType
	dims    dims
	strides []int64 // in elements; nil for a local array, which is dense and in the tile's order
}

// tiler writes a sweep as a [kernel.Tiling].
type tiler struct {
	*sweep
	*kernel.Tiling
	like    emitter
	box     dims // the tiling's dimensions
	extents map[*dim]int

	leaves, invariants []*term
	conditions         map[*term]bool

	args, results, saved, totals, spares, others []place // saved has the invariants
	scratch                                      int     // the first of the locals that each chain may use as it likes
	origins                                      []*graph.Origin
	err                                          error
}

// asRoutine writes the sweep as a call. If that leaves partial results, ordinary nodes merge them.
func (w *sweep) asRoutine() error {
	r := &tiler{sweep: w, Tiling: new(kernel.Tiling), extents: make(map[*dim]int), leaves: w.leaves(), conditions: w.conditions()}
	r.chooseTiles()
	arrays := r.placeArguments()
	if r.planOnce(); r.err != nil {
		return r.err
	}
	w.out.Origin = r.origin()
	results := w.out.CallRoutine(r.Tiling, arrays...)
	if r.leavesParts() {
		e := w.whole(r.like, r.leaves)
		parts := make(totals)
		for s := range w.eachTotal {
			parts[s], results = append(parts[s], value{results[0], s.totalDims()}), results[1:]
		}
		e.order, e.featuresLast = r.scores(), true
		results = e.finish(w, e.reduceRest(w, parts))
	}
	w.deliver(results)
	return nil
}

// addTasks completes a tiling whose arguments have been placed.
func (r *tiler) addTasks() {
	r.placeResults()
	r.placeLocals()
	r.addTask(r.extents)
	for _, d := range r.box[:r.Outer] {
		if edge := r.atEdge(r.extents, d); edge != nil {
			r.addTask(edge)
		}
	}
}

// leavesParts reports whether a task's totals are only a part of some result.
func (r *tiler) leavesParts() bool {
	return slices.ContainsFunc(r.sinks, func(s *sink) bool { return len(s.rest) > 0 })
}

func (r *tiler) chooseTiles() {
	batch, rows := r.roles()
	cut(r.extents, batch, 1)
	cut(r.extents, rows, tileRows)
	r.like.extents = r.extents
	height, keys := r.like.shape(rows).Size(), tileKeys
	if len(r.conditions) == 0 {
		each := r.keys().dims.without(r.scores()).shape().Size() * r.keys().node.Type.Size()
		keys = max(keys, min(keys*tileRows/height, mostKeys, keyBytes/each))
	}
	along := cut(r.extents, r.swept, keys)
	r.like.order = slices.Concat(r.swept, batch, rows)
	if height < manyRows {
		r.like.order, r.like.featuresLast = slices.Concat(batch, rows, r.swept), true
	}

	r.box, r.Outer = slices.Concat(batch, rows, r.swept.without(dims{along}), dims{along}), len(batch)+len(rows)
	r.Dims, r.Tile = r.box.shape(), r.like.shape(r.box)
	if slices.ContainsFunc(r.sinks, func(s *sink) bool { return s.node.Kind == graph.Reduce && !s.reducer.Exact }) && !r.attends() {
		r.LongestRun = maxRun
	}
}

// atEdge returns the extents of the last tile along d, or nil if that is whole.
func (r *tiler) atEdge(extents map[*dim]int, d *dim) map[*dim]int {
	if d.length%extents[d] == 0 {
		return nil
	}
	edge := maps.Clone(extents)
	edge[d] = d.length % extents[d]
	return edge
}

// addArray adds an argument or a result.
func (r *tiler) addArray(l *layout.Layout, offset int64, ds dims) place {
	size, strides := int64(l.Type.Size()), make([]int64, len(r.box))
	for p, d := range r.box {
		if a := slices.Index(ds, d); a >= 0 {
			strides[p] = l.Strides[a] * size
		}
	}
	r.Strides = append(r.Strides, strides)
	return place{len(r.Strides) - 1, offset * size, l.Type, ds, l.Strides}
}

// placeArguments returns the array that each leaf is a view of.
func (r *tiler) placeArguments() (arrays []node) {
	for _, t := range r.leaves {
		array, l, offset := locate(r.out.Reshape(r.copies[t.node.ID], t.dims.shape()))
		arrays, r.args = append(arrays, array), append(r.args, r.addArray(l, offset, t.dims))
	}
	return arrays
}

// locate returns the array that n is a view of, and where n lies in that. The array is an input, or else will be dense.
func locate(n node) (array node, l *layout.Layout, offset int64) {
	switch n.Kind {
	case graph.Input:
		return n, n.Layout(), 0
	case graph.View:
		array, l, offset = locate(n.Args[0])
		view, start := l.View(n.View())
		return array, view, offset + start
	case graph.Reshape:
		if array, l, offset = locate(n.Args[0]); l.Reshape(n.Shape) != nil {
			return array, l.Reshape(n.Shape), offset
		}
	}
	return n, n.Output(0), 0
}

func (r *tiler) placeResults() {
	add := func(t dtype.DType, ds dims) {
		l := layout.Dense(t, ds.shape())
		r.Outputs, r.results = append(r.Outputs, l), append(r.results, r.addArray(l, 0, ds))
	}
	if r.leavesParts() {
		for s, slot := range r.eachTotal {
			add(s.reducer.Identity[slot].Type, s.totalDims())
		}
		return
	}
	for _, o := range r.outputs {
		add(o.node.Type, o.dims)
	}
}

func (r *tiler) addLocal(t dtype.DType, ds dims) place {
	r.Locals = append(r.Locals, int64(r.like.shape(ds).Size()*t.Size()))
	return place{buffer: len(r.Strides) + len(r.Locals) - 1, element: t, dims: ds}
}

// placeLocals makes room for what a task keeps from one tile to the next.
func (r *tiler) placeLocals() {
	for _, t := range walk(r.stepTerms(), r.isInvariant) {
		if r.isInvariant(t) && !t.is(graph.Const) {
			r.invariants, r.saved = append(r.invariants, t), append(r.saved, r.addLocal(t.node.Type, t.dims))
		}
	}
	if r.States, r.Idle = kernel.NoBuffer, kernel.NoBuffer; len(r.conditions) > 0 {
		tiles := r.newDims(r.Count(len(r.box) - 1))
		if r.States = r.addLocal(dtype.Uint8, tiles).buffer; r.hasFiniteMask() && len(tiles) > 0 {
			r.Idle = r.addLocal(dtype.Uint8, tiles).buffer
		}
	}
	for s, slot := range r.eachTotal {
		t, ds := s.reducer.Identity[slot].Type, s.totalDims()
		total, spare, other := r.addLocal(t, ds), r.addLocal(t, ds), r.addLocal(t, ds)
		r.totals, r.spares, r.others = append(r.totals, total), append(r.spares, spare), append(r.others, other)
		r.Totals = append(r.Totals, kernel.Total{Current: total.buffer, Next: spare.buffer, Other: other.buffer})
	}
	r.scratch = len(r.Locals)
}

// addTask adds the chains for one shape of outer tile.
func (r *tiler) addTask(extents map[*dim]int) {
	var task kernel.Task
	if len(r.conditions) > 0 {
		task[kernel.Survey] = r.survey(extents)
	}
	if r.Idle != kernel.NoBuffer {
		task[kernel.Review] = r.review(extents)
	}
	task[kernel.Start] = r.chain(extents, slices.Concat(r.saved, r.totals), func(e *emitter, _ []node) (nodes []node) {
		for _, t := range r.invariants {
			nodes = append(nodes, e.arrange(e.of(t), e.sorted(t.dims)))
		}
		return append(nodes, e.nodesOf(r.sweep, e.identities(r.sweep))...)
	})
	for edge, extents := range []map[*dim]int{extents, r.atEdge(extents, r.box[len(r.box)-1])} {
		for state, assumed := range [...]map[*term]bool{kernel.Unmasked: r.conditions, kernel.Masked: nil} {
			if extents == nil || state == int(kernel.Masked) && len(r.conditions) == 0 {
				continue
			}
			task[[]kernel.Part{kernel.Step, kernel.LastStep}[edge]+kernel.Part(state)] = r.chain(extents, r.spares, func(e *emitter, locals []node) []node {
				for i, t := range r.invariants {
					e.values[t] = value{locals[len(r.totals)+i], e.sorted(t.dims)}
				}
				e.assumed = assumed
				return e.nodesOf(r.sweep, e.step(r.sweep, e.totalsOf(r.sweep, locals)))
			})
		}
	}
	task[kernel.Merge] = r.chain(extents, r.spares, func(e *emitter, locals []node) []node {
		return e.nodesOf(r.sweep, e.merge(r.sweep, e.totalsOf(r.sweep, locals), e.totalsOf(r.sweep, locals[len(r.totals)+len(r.saved):])))
	})
	task[kernel.Finish] = r.chain(extents, r.results, func(e *emitter, locals []node) []node { return r.resultsOf(e, e.totalsOf(r.sweep, locals)) })
	r.Tasks = append(r.Tasks, task)
}

// resultsOf returns what a task stores, given its totals.
func (r *tiler) resultsOf(e *emitter, t totals) (nodes []node) {
	if !r.leavesParts() {
		return e.finish(r.sweep, t)
	}
	for s, slot := range r.eachTotal {
		nodes = append(nodes, e.arrange(t[s][slot], e.axes(s.totalDims())))
	}
	return nodes
}

// layoutOf returns that of a tile of an array.
func (e *emitter) layoutOf(p place) *layout.Layout {
	if p.strides == nil {
		return layout.Dense(p.element, e.shape(e.sorted(p.dims)))
	}
	var strides []int64
	for _, d := range e.axes(p.dims) {
		strides = append(strides, p.strides[slices.Index(p.dims, d)])
	}
	return layout.New(p.element, e.shape(e.axes(p.dims)), strides)
}

// chain returns the kernels that write what build returns to some places. Build
// is given the totals, the invariants, the other totals of a merge, and then any more arrays.
func (r *tiler) chain(extents map[*dim]int, to []place, build func(e *emitter, locals []node) []node, more ...place) kernel.Chain {
	e, from := r.like.on(new(graph.Graph), extents), slices.Concat(r.args, r.totals, r.saved, r.others, more)
	for _, p := range from {
		e.Input(e.layoutOf(p))
	}
	for i, t := range r.leaves {
		e.values[t] = value{e.Inputs[i], e.axes(t.dims)}
	}
	for _, d := range r.box {
		if start := e.Param(dtype.Int64); r.extents[d] < d.length {
			e.starts[d] = start
		}
	}
	body := graph.Body{Graph: e.Graph}
	for slot, n := range build(e, e.Inputs[len(r.args):]) {
		body.Outputs = append(body.Outputs, e.Within(e.layoutOf(to[slot]).Strides, n, slot))
	}
	return r.plan(body, from, to)
}

// plan compiles a graph whose inputs and outputs are at some places.
func (r *tiler) plan(body graph.Body, from, to []place) kernel.Chain {
	fuser := fuse.Config{Costs: r.Target.Costs, Meter: r.Meter}
	fuser.MaxStridedRow = fuser.MaxRow // a whole tile stays in the cache
	plan, err := fuser.Fuse(body)
	if r.err = cmp.Or(r.err, err); err != nil {
		return nil
	}
	for _, step := range plan.Steps {
		r.origins = append(r.origins, step.Origins...)
	}
	return link(r.Tiling, plan, r.scratch, from, to)
}

// origin returns one that stands for all the operations in the chains.
func (r *tiler) origin() *graph.Origin {
	all := new(graph.Origin)
	for _, o := range r.origins {
		if !slices.Contains(all.Parts, o) {
			all.Name, all.Site, all.Parts = o.Name, o.Site, append(all.Parts, o)
		}
	}
	return all
}

// cut gives a tile about budget points along some dimensions. It takes the minor ones whole, and one point of the major
// ones. It returns the dimension in between, which is the only one that the tile's extent may not divide.
func cut(extents map[*dim]int, ds dims, budget int) (partial *dim) {
	const unit = 16 // the lanes of the widest registers
	for _, d := range slices.Backward(ds) {
		n := d.length
		if budget > 1 || partial == nil {
			partial = d
		}
		if 4*n > 5*budget {
			if n = intmath.CeilDiv(n, intmath.CeilDiv(n, budget)); budget >= unit {
				n = intmath.RoundUp(n, unit)
			}
			n, budget = min(n, d.length), 1
		}
		extents[d], budget = n, max(budget/n, 1)
	}
	return partial
}
