package crender

import (
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/intmath"
)

const (
	defaultGroup = 256
	// busyGroups is about how many groups keep a large GPU busy. It is a constant, and not
	// taken from the target, so that the size of a GPU does not change how a sum is rounded.
	busyGroups = 512
	// warp is how many threads' loads a GPU coalesces into one, if they are adjacent.
	warp = 32
)

// Choose returns the schedule that is expected to be fastest. It picks from few
// values, since each new combination costs a compilation.
func (k *Kernel) Choose() Schedule {
	for group := min(defaultGroup, intmath.FloorPow2(k.target.MaxGroup)); ; group /= 2 {
		for _, s := range k.candidates(group) {
			if k.whyUnsuitable(s) == "" || s.Template == Rows && group == 1 {
				return s
			}
		}
	}
}

// suitsProduct reports whether the product template pays for the kernel, and fits the target.
func (k *Kernel) suitsProduct() bool {
	s := k.asProduct(1)
	return s.Template == Product && k.localMemory(s) <= k.target.LocalMemory
}

// scalarRows reports whether contiguous rows must be read without vector loads. That is
// what the generic implementation means when the contiguous accelerator is turned off.
func (k *Kernel) scalarRows() bool {
	return k.Implementation == driver.Generic && k.ReducesContiguous()
}

// candidates returns the default schedule of each template, in order of preference. Some
// will not suit the kernel.
func (k *Kernel) candidates(group int) []Schedule {
	return []Schedule{k.asSteps(group), k.asProduct(group), k.asTranspose(group), k.asMap(group), k.asRows(group)}
}

// vector returns how many points to take at once along the last dimension.
func (k *Kernel) vector() int {
	const lanes, mostCode = 4, 200
	if last := len(k.Dims) - 1; last < 0 || k.Dims[last]%lanes != 0 || len(k.Body) > mostCode || k.scalarRows() {
		return 1
	}
	return lanes
}

// asSteps has small groups, since a recurrence has few members to spread over the GPU.
func (k *Kernel) asSteps(group int) Schedule {
	return Schedule{Template: Steps, Group: min(2*warp, group)}
}

func (k *Kernel) asMap(group int) Schedule {
	return Schedule{Template: Map, Group: group, Vector: k.vector()}
}

func (k *Kernel) asTranspose(group int) Schedule {
	if loads, d := k.transposedLoads(); loads == nil || min(k.Dims[d], k.Dims[len(k.Dims)-1]) < warp/4 {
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
	case side >= 256 && k.target.Serial: // on a CPU a block's rows become vectors, and barriers are costly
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

// asRows gives a row more threads the longer it is, and splits rows among groups if there
// are too few to keep the GPU busy.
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
		s.Lanes = group / min(intmath.CeilPow2(outer), warp, group)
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
	if k.canSplit() {
		s.Split = max(min(busyGroups/intmath.CeilDiv(outer, group/s.Lanes), inner/(s.Lanes*s.Vector*chainLength)), 1)
	}
	if k.Scatters() { // each group of a scatter reads the whole row
		s.Split = min(s.Split, 32)
	}
	return s
}
