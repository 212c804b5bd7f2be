package plan

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/kernel"
)

// copyFootprints has the tile load each footprint from the thread's memory, and returns the routines that put them there.
// Source is the kernel that the tile is a part of. The body keeps the numbers of its values.
func (t *tile) copyFootprints(source nest, footprints []*footprint) (packs []Pack) {
	original := t.clone()
	for _, f := range footprints {
		strides, size := f.layOut(t.stage.Tile, t.machine.Lanes(f.element.Size()))
		place := t.local(f.element, size)
		packs = append(packs, t.copyPadded(t.copier(original, source, f, place, strides), f, place, size)...)

		read := f.access(t.stage.Tile, strides)
		access := t.addBuffer(f.element, place, t.inTile(read.Strides))
		t.Accesses[access].Offset = read.Offset
		*t.Body.At(f.value) = t.load(access)
	}
	return packs
}

// copier returns the kernel that computes a full tile's footprint, and stores it with the given strides. It has a dimension for each axis.
func (t *tile) copier(original, source nest, f *footprint, to lower.Place, strides []int64) nest {
	n := original.clone()
	n.Dims, n.Outer = n.Dims[:t.given], t.given+len(f.axes)
	for i := range n.Accesses {
		n.Accesses[i].Strides = n.Accesses[i].Strides[:t.given]
	}
	for _, w := range f.axes {
		first, length := w.span(t.stage.Tile)
		n.Dims = append(n.Dims, int(length))
		for i := range n.Accesses {
			a, unit := &n.Accesses[i], source.Accesses[i].Strides[w.dim]/w.step
			a.Offset, a.Strides = a.Offset+first*unit, append(a.Strides, unit)
		}
	}
	store := n.addBuffer(f.element, to, append(make([]int64, t.given), strides...))
	n.Stores = []kernel.Store{{Access: store, Value: f.value}}
	n.SettleMasks()
	return n
}

// copyPadded returns the routines for the copier n, whose buffer has some elements. Padding that is in the same place for
// every tile, as it is at the ends of whole rows, is written once by each thread. The kernel then copies only the rest.
func (t *tile) copyPadded(n nest, f *footprint, buffer lower.Place, size int64) (packs []Pack) {
	if interior, padding := n.interior(t.given); padding.Kernel != nil {
		padding.Dims, padding.Outer = append(padding.Dims[:t.given], int(size)), t.given+1
		padding.Accesses = nil
		padding.Stores[0].Access = padding.addBuffer(padding.Body.At(padding.Stores[0].Value).Type, buffer, append(make([]int64, t.given), 1))
		packs, n = []Pack{{Routines: []int{t.addRoutine(padding)}}}, interior
	}
	return append(packs, Pack{Routines: []int{t.addCopy(n, f)}, Varies: n.readsAlong() & (1<<t.given - 1)})
}

// addCopy adds the routine for a kernel that has a dimension for each axis of a full tile's footprint. A tile at an edge needs only a part.
func (t *tile) addCopy(n nest, f *footprint) int {
	n = n.clone()
	for axis, w := range f.axes {
		origin, whole := w.span(t.stage.Tile)
		if first, length := w.span(t.extents); length < whole {
			n = n.part(t.given+axis, int(first-origin), int(first-origin+length))
		}
	}
	return t.addRoutine(n.withoutUnitDims(t.given))
}

// interior cuts from an elementwise kernel the ends of its dimensions where it stores a constant. It returns
// the rest, and one of those ends, if there are any. All the ends have the same constant.
func (n nest) interior(given int) (interior, padding nest) {
	interior = n
	for d := given; d < len(n.Dims); d++ {
		first, end := interior.unmasked(d)
		if first >= end {
			continue
		}
		found, constant := padding, true
		for _, cut := range [][2]int{{0, first}, {end, n.Dims[d]}} {
			if cut[0] < cut[1] {
				part := interior.part(d, cut[0], cut[1])
				constant = constant && part.readsAlong() == 0 && len(part.Accesses) == 1 && (found.Kernel == nil || slices.Equal(part.Body, found.Body))
				found = part
			}
		}
		if constant {
			interior, padding = interior.part(d, first, end), found
		}
	}
	return interior, padding
}

// unmasked returns the stretch of dimension d outside which some bound fails that depends on no other dimension.
func (n nest) unmasked(d int) (first, end int) {
	end = n.Dims[d]
	for i := range n.Body {
		if !n.Body.IsMasked(&n.Body[i]) {
			continue
		}
		_, mask := n.Body.LoadArgs(&n.Body[i])
		bounds, _ := n.Bounds(mask)
		for _, b := range bounds {
			a := &n.Accesses[n.Body.At(b.Index).Imm]
			holds := func(i int) bool { at := a.Offset + int64(i)*a.Strides[d]; return b.Lo <= at && at < b.Hi }
			for a.Dims() == 1<<d && first < end && !holds(first) {
				first++
			}
			for a.Dims() == 1<<d && first < end && !holds(end-1) {
				end--
			}
		}
	}
	return first, end
}

// part returns the kernel for the indices from first up to end along d, without the masks that this settles.
func (n nest) part(d, first, end int) nest {
	n = n.clone()
	n.Dims[d] = end - first
	for i := range n.Accesses {
		n.Accesses[i].Offset += int64(first) * n.Accesses[i].Strides[d]
	}
	n.SettleMasks()
	return n
}

// readsAlong returns the dimensions along which any load or index moves.
func (n nest) readsAlong() (dims kernel.DimSet) {
	for _, in := range n.Body {
		if in.Op == kernel.Load || in.Op == kernel.Index {
			dims |= n.Accesses[in.Imm].Dims()
		}
	}
	return dims
}

// withoutUnitDims drops the dimensions of length 1 from an elementwise kernel, but for the given ones, and returns it.
func (n nest) withoutUnitDims(given int) nest {
	var kept []int
	for d, length := range n.Dims {
		if d < given || length > 1 {
			kept = append(kept, d)
		}
	}
	n.Reorder(kept, len(kept))
	return n
}
