package plan

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

// This file has the routines of a Winograd tile that run once for each stretch of the channels.

// newStep starts such a routine. Its last given dimension counts the stretches.
func (t *winogradTile) newStep(dims ...int) *routine {
	r := t.newRoutine(append([]int{t.extents[t.channel] / t.stretch}, dims...)...)
	r.given++
	return r
}

// stride returns that of the filters along a dimension of the stage's kernel.
func (t *winogradTile) stride(d int) int64 {
	if own := slices.Index(t.from[t.given:], d); own >= 0 {
		return t.Accesses[t.filters].Strides[t.given+own]
	}
	return 0
}

// inFilters returns an access that starts some elements into the current stretch of the tile's filters.
func (t *winogradTile) inFilters(r *routine, offset int64, strides ...int64) int {
	own := &t.Accesses[t.filters]
	access := r.access(t.places[t.Buffer], own.Offset+offset, strides)
	copy(r.Accesses[access].Strides, append(slices.Clone(own.Strides[:t.given]), t.stride(t.channel)*int64(t.stretch)))
	return access
}

// panelStride leads from one of the tile's panels to the next.
func (t *winogradTile) panelStride() int64 {
	if len(t.panels) == 0 {
		return 0
	}
	return t.stride(t.panels[len(t.panels)-1])
}

func (t *winogradTile) transformFilters(to stack) Pack {
	width := t.extents[t.lane]
	r := t.newStep(extent(t.extents, t.panels), t.stretch, width)
	taps := make([]kernel.Value, 9)
	for i := range int64(len(taps)) {
		access := t.inFilters(r, i/3*t.stride(t.taps[0])+i%3*t.stride(t.taps[1]), t.panelStride(), t.stride(t.channel), 1)
		taps[i] = r.Load(dtype.Float32, access, 0, 0)
	}
	for i, v := range t.Filter(&r.Builder, taps) {
		r.store(v, to.place, int64(i)*to.position, int64(t.stretch*width), int64(width), 1)
	}
	var varies kernel.DimSet
	for d, stride := range r.Accesses[0].Strides[:r.given] {
		if stride != 0 {
			varies |= 1 << d
		}
	}
	return Pack{Routines: []int{t.addTransform(r)}, Varies: varies}
}

func (t *winogradTile) clearSums(sums stack) int {
	r := t.newRoutine(t.Side() * t.Side() * int(sums.position))
	r.store(r.Const(dtype.Scalar{Type: dtype.Float32}), sums.place, 0, 1)
	return t.addRoutine(r.done())
}

// multiply returns the routine with a matrix product for each position.
func (t *winogradTile) multiply(squares, weights, sums stack) int {
	width := int64(t.extents[t.lane])
	r := t.newStep(t.Side()*t.Side(), extent(t.extents, t.panels), t.squares(t.extents), int(width), t.stretch)
	r.Outer--
	weight := r.read(weights.place, 0, weights.position, int64(t.stretch)*width, 0, 1, width)
	image := r.access(squares.place, 0, []int64{squares.position, 0, squares.next, 0, 1})
	r.Accesses[image].Strides[t.given] = int64(t.stretch)
	term := r.Apply(kernel.Mul, r.Load(dtype.Float32, image, 0, 0), weight)
	r.Reductions = []kernel.Reduction{{Reducer: t.Reductions[0].Reducer, Inputs: []kernel.Value{term}}}
	sum, strides := r.Reduced(dtype.Float32, 0, 0), []int64{sums.position, width, sums.next, 1, 0}
	if t.stretch < t.extents[t.channel] {
		sum = r.sum(sum, r.read(sums.place, 0, strides...))
	}
	r.store(sum, sums.place, 0, strides...)

	n := r.done()
	c := newCosts(n.Kernel, r.given, t.machine)
	blocks := slices.DeleteFunc(c.blocks(false), func(s Schedule) bool { return s.Lane != n.Outer-1 || s.Jam != n.Outer-2 && s.Jam != lower.None })
	block := cheapest(blocks).Block
	block.Chain = productChain
	r.Kernel = t.expand(n.Kernel)
	fetches := t.fetchNextStretch(r, block)
	return t.add(lower.Nest{Kernel: r.Kernel, Places: r.places, Given: r.given, Block: block, Fetches: fetches})
}

// fetchNextStretch has the blocks of the product share the prefetching of the filters that are transformed next.
// Those are a run of adjacent elements for each tap whose stride is longer than the channels'.
func (t *winogradTile) fetchNextStretch(r *routine, b lower.Block) (fetches []lower.Fetch) {
	if t.stretch == t.extents[t.channel] {
		return nil
	}
	length := t.stride(t.channel) * int64(t.stretch)
	starts := []int64{length}
	for _, tap := range t.taps {
		if stride := t.stride(tap); stride > t.stride(t.channel) {
			for _, start := range starts {
				starts = append(starts, start+stride, start+2*stride)
			}
		}
	}
	squares := t.squares(t.extents)
	perSquare := int64(intmath.CeilDiv(int(length), t.Side()*t.Side()*squares))
	for _, start := range starts {
		access := t.inFilters(r, start, perSquare*int64(squares), t.panelStride(), perSquare, 0, 0)
		fetches = append(fetches, lower.Fetch{Access: access, Elements: int(perSquare) * b.Rows})
	}
	return fetches
}
