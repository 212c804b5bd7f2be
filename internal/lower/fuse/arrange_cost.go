package fuse

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/intmath"
)

// A kernel's cost is estimated as a driver with vector registers would run it: with the lanes along
// the dimension that suits it best. The unit is one lane's share of an instruction, so
// loading an array with whole registers costs 1 for each element.
const (
	// transposeCost is that of an element whose neighbours in memory are not in the next lanes.
	// It doubles if the lanes are farApart bytes or more from each other, and so compete for a few sets of the cache.
	transposeCost, farApart = 8, 4096
	// packCost is the same for an operand of a product, which would be copied in any case.
	packCost = 2
	// slidingCost multiplies the work if a window slides along the lanes. The loads then
	// straddle cache lines, and padding takes lanes from the first and last registers.
	slidingCost = 1.5
	// wrongSideCost multiplies the work of a product whose lanes lie along its image, or across its constant weights. The
	// operand that varies along the lanes is read again for every few rows, so it should be the filters, packed beforehand.
	wrongSideCost = 1.25
	// leastGain is what a new layout must save for each of its elements.
	leastGain = 1
)

// touch is a load or a store in a kernel.
type touch struct {
	place    *Place
	index    index
	operand  bool          // it is read for an operand of a product of matrices
	constant bool          // it is read from a constant
	array    *intermediate // nil if its layout is fixed
}

// workload is what the cost of a group's kernel depends on.
type workload struct {
	dims    []int
	inner   []int
	touches []touch
	lanes   int
	work    float64       // for each point, besides loads and stores
	product bool          // it multiplies matrices, and so keeps its operands in registers
	sliding kernel.DimSet // the dimensions along which windows overlap
	cost    float64       // with the layouts so far
}

// touches lists g's loads and stores, but for those at computed offsets.
func (f *fuser) touches(g *group) (all []touch) {
	for _, u := range g.uses {
		switch n := u.node; {
		case n.IsTuple():
		case !u.computed:
			all = append(all, touch{place: f.home(n, 0), index: u.index, operand: u.operand})
		case n.direct != nil:
			all = append(all, touch{place: n.direct, index: u.index, operand: u.operand, constant: n.direct.Buffer >= f.plan.Inputs-f.Constants})
		case n.Kind == graph.Result && !u.args[0].computed:
			all = append(all, touch{place: f.home(f.of(n.Args[0]), n.Slot()), index: u.index, operand: u.operand})
		}
	}
	for _, u := range g.stores {
		for _, slot := range u.node.stored() {
			all = append(all, touch{place: u.node.homes[slot], index: u.index})
		}
	}
	for _, p := range g.pieces {
		if g.written.isConcatenation() {
			all = append(all, touch{place: f.home(g.written, 0), index: g.whole().through(p.part.View)})
		} else {
			all = append(all, touch{place: &Place{Layout: p.part.Layout}, index: g.whole()})
		}
	}
	return all
}

// workloadOf returns g's workload, and adds it to each intermediate that g touches. It returns nil if there are none.
func (f *fuser) workloadOf(g *group, arrays map[*Place]*intermediate) *workload {
	w := &workload{dims: g.dims, inner: g.inner, touches: f.touches(g), work: 1}
	for _, u := range g.uses {
		if n := u.node; u.computed && n.Kind == graph.Contract {
			w.product = multipliesMatrices(n.Node)
		} else if u.computed && n.Kind == graph.Map && g.rest(u.index) == nil {
			w.work += float64(n.Op().Cost())
		}
	}
	size, free := 4, false
	for i := range w.touches {
		t := &w.touches[i]
		t.array, t.operand = arrays[t.place], t.operand && w.product
		w.sliding |= t.index.sliding(g.dims)
		if t.array != nil {
			t.array.workload = append(t.array.workload, w)
			if t.index.flat {
				t.array.join(t.index.source.shape)
			}
			size, free = max(size, t.place.Layout.Type.Size()), true
		}
	}
	if !free {
		return nil
	}
	w.lanes = max(f.VectorBytes/size, 1)
	w.cost = w.estimate()
	return w
}

// multipliesMatrices reports whether a Contract has both rows and columns.
func multipliesMatrices(n *graph.Node) bool {
	c := n.Contraction()
	rows := len(n.Args[0].Shape) - c.Depth
	return n.Shape[c.Batch:rows].Size() > 1 && n.Shape[rows:].Size() > 1
}

// sliding returns the dimensions that move a window along an axis, or move within one, if the windows overlap.
func (ix index) sliding(dims []int) (set kernel.DimSet) {
	axes := ix.axes
	if ix.flat {
		axes = ix.source.axes
	}
	for _, axis := range axes {
		moving, visits, reach := (&kernel.Access{Strides: axis.steps}).Dims(), int64(1), int64(1)
		for _, d := range moving.List() {
			visits, reach = visits*int64(dims[d]), reach+intmath.Abs(axis.steps[d])*int64(dims[d]-1)
		}
		if visits > reach {
			set |= moving
		}
	}
	return set
}

// estimate returns the cost with the layouts as they are now.
func (w *workload) estimate() float64 {
	at := make([]affine, len(w.touches))
	for i, t := range w.touches {
		at[i] = t.index.in(t.place.Layout)
	}
	least := math.MaxFloat32
	for lane := range w.dims {
		if !w.product || !slices.Contains(w.inner, lane) {
			least = min(least, w.costAlong(lane, at))
		}
	}
	return least
}

// costAlong returns the cost with the lanes along one dimension, given each touch's position in memory.
func (w *workload) costAlong(lane int, at []affine) float64 {
	run := w.run(lane, at)
	waste := float64((run+w.lanes-1)/w.lanes*w.lanes) / float64(run)
	if w.sliding.Has(lane) {
		waste *= slidingCost
	}
	points := float64(layout.Shape(w.dims).Size())
	cost := points * w.work * waste
	if slices.ContainsFunc(w.touches, func(t touch) bool { return w.isOnWrongSide(t, lane) }) {
		cost *= wrongSideCost
	}
	if slices.Contains(w.inner, lane) { // each row's lanes are merged at its end
		cost += points / float64(layout.Shape(w.dims).Pick(w.inner).Size()) * transposeCost * float64(w.lanes)
	}
	for i, t := range w.touches {
		visits := float64(layout.Shape(w.dims).Pick(t.index.varies().List()).Size())
		elements := min(visits, float64(t.place.Layout.Size))
		switch step := intmath.Abs(at[i].step(lane)); {
		case t.operand:
			if !t.constant && (step > 1 || step == 0 && w.slidesInMemory(at[i])) {
				cost += packCost * elements
			}
		case step == 0:
			cost += visits / float64(run) * float64(w.lanes)
		case step == 1:
			cost += visits * waste
		case step*int64(t.place.Layout.Type.Size()) < farApart:
			cost += visits*waste + transposeCost*elements
		default:
			cost += visits*waste + 2*transposeCost*elements
		}
	}
	return cost
}

// isOnWrongSide reports whether t is a product's image and varies along the lanes, or is its constant matrix and does not.
func (w *workload) isOnWrongSide(t touch, lane int) bool {
	varies := t.index.varies()
	if !t.operand || !slices.ContainsFunc(w.inner, varies.Has) {
		return false
	}
	return t.constant && !varies.Has(lane) || t.index.sliding(w.dims) != 0 && varies.Has(lane)
}

// slidesInMemory reports whether a window slides along the innermost axis of an
// array. A product that reads it so takes only a few elements from each cache line.
func (w *workload) slidesInMemory(at affine) bool {
	return slices.ContainsFunc(w.sliding.List(), func(d int) bool { return intmath.Abs(at.step(d)) == 1 })
}

// run returns the length of a dimension once those that continue it in every array are merged with it.
func (w *workload) run(lane int, at []affine) int {
	run, merged := w.dims[lane], w.sliding|1<<lane
	if w.sliding.Has(lane) {
		return run
	}
	for d := 0; d < len(w.dims); d++ {
		if merged.Has(d) || slices.Contains(w.inner, d) != slices.Contains(w.inner, lane) {
			continue
		}
		if !slices.ContainsFunc(at, func(a affine) bool { return a.step(d) != a.step(lane)*int64(run) }) {
			run, merged, d = run*w.dims[d], merged|1<<d, -1
		}
	}
	return run
}
