package crender

import (
	"math/bits"

	"github.com/weft/weft/internal/backend/driver"
)

const (
	usualGroup = 256
	// busyGroups is about how many groups keep a large GPU busy. It is no property
	// of the target, so that the size of a GPU does not change how a sum is rounded.
	busyGroups = 512
	// warp is the threads whose loads a GPU makes as one, if they are adjacent.
	warp = 32
)

// Choose returns the schedule that is expected to be fastest. It picks from few
// values, since each new combination costs a compilation.
func (k *Kernel) Choose() Schedule {
	for group := min(usualGroup, floorPow2(k.target.MaxGroup)); ; group /= 2 {
		for _, s := range k.usual(group) {
			if k.misfit(s) == "" || s.Template == Rows && group == 1 {
				return s
			}
		}
	}
}

// multiplies reports whether the kernel is worth running as a product, and fits the target as one.
func (k *Kernel) multiplies() bool {
	s := k.asProduct(1)
	return s.Template == Product && k.localMemory(s) <= k.target.LocalMemory
}

// scalarRows reports whether rows are read an element at a time although they are
// contiguous, which is how the generic implementation differs from the one for those.
func (k *Kernel) scalarRows() bool {
	return k.Implementation == driver.Generic && k.ReducesContiguous()
}

// usual returns a schedule for each template, in order of preference. Some will not suit the kernel.
func (k *Kernel) usual(group int) []Schedule {
	return []Schedule{k.asProduct(group), k.asTranspose(group), k.asMap(group), k.asRows(group)}
}

// vector returns how many points to take at once along the last dimension.
func (k *Kernel) vector() int {
	const lanes, mostCode = 4, 200
	if last := len(k.Dims) - 1; last < 0 || k.Dims[last]%lanes != 0 || len(k.Body) > mostCode || k.scalarRows() {
		return 1
	}
	return lanes
}

func (k *Kernel) asMap(group int) Schedule {
	return Schedule{Template: Map, Group: group, Vector: k.vector()}
}

func (k *Kernel) asTranspose(group int) Schedule {
	if loads, d := k.crossed(); loads == nil || min(k.Dims[d], k.Dims[len(k.Dims)-1]) < warp/4 {
		return Schedule{}
	}
	return Schedule{Template: Transpose, Group: group, Tile: min(warp, group)}
}

func (k *Kernel) asProduct(group int) Schedule {
	if k.matrix == nil {
		return Schedule{}
	}
	outer, depth := k.Points()
	side := min(k.Dims[k.matrix.dims[0]], k.Dims[k.matrix.dims[1]])
	if side < 8 || depth < 4 || outer < 4096 && depth > 16*outer { // few long sums are better split
		return Schedule{}
	}
	s := Schedule{Template: Product, Group: group, Lanes: min(16, group), Tile: 16, Block: [2]int{4, 4}}
	switch {
	case side < 48:
		s.Block = [2]int{2, 2}
	case side >= 256 && k.target.Serial: // a block is vectors, and a barrier is costly
		s.Group, s.Tile, s.Block = min(128, group), 64, [2]int{8, 16}
		s.Lanes = min(8, s.Group)
	case side >= 512:
		s.Block = [2]int{8, 4}
	}
	for s.Tile > 8 && k.localMemory(s) > k.target.LocalMemory {
		s.Tile /= 2
	}
	return s
}

func (k *Kernel) asRows(group int) Schedule {
	outer, inner := k.Points()
	s := Schedule{Template: Rows, Group: group, Vector: 1, Lanes: 1, Split: 1}
	if a := k.LargestLoad(); a != nil && k.Outer > 0 && k.Outer < len(k.Dims) {
		down, along := a.Strides[k.Outer-1], a.Strides[len(k.Dims)-1]
		s.Across = down != 0 && max(down, -down) < max(along, -along)
	}
	switch {
	case k.Scatters() && (k.target.Serial || outer >= 4096 || inner < 4*warp):
		s.Across = false
		return s
	case s.Across && outer < busyGroups*group/4 && inner > warp:
		s.Lanes = group / min(ceilPow2(outer), warp, group)
	case s.Across || inner <= 8:
	case inner <= 256:
		s.Lanes = min(16, group)
	case inner <= 2048:
		s.Lanes = min(64, group)
	default:
		s.Lanes = group
	}
	if s.Across = s.Across && s.Lanes > 1; !s.Across && !k.Scans() && !k.Scatters() && k.Outer < len(k.Dims) {
		s.Vector = k.vector()
	}
	if k.splits() {
		s.Split = max(min(busyGroups/ceilDiv(outer, group/s.Lanes), inner/(s.Lanes*s.Vector*chain)), 1)
	}
	if k.Scatters() { // whose groups each read the whole row
		s.Split = min(s.Split, 32)
	}
	return s
}

func floorPow2(n int) int { return 1 << (bits.Len(uint(n)) - 1) }
func ceilPow2(n int) int  { return 1 << bits.Len(uint(n-1)) }
