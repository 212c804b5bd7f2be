package tile

import (
	"maps"
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/fuse"
)

// link returns a plan's kernels as a chain of t, given the places of its inputs and outputs. Its other arrays go in t's
// locals from the one numbered scratch on, which it adds to. An array takes the local of a dead one, so that few cache lines are in use.
func link(t *kernel.Tiling, plan *fuse.Plan, scratch int, from, to []place) (chain kernel.Chain) {
	places := maps.Collect(slices.All(from))
	for i, out := range plan.Outputs {
		places[out.Buffer] = to[i]
	}
	lastUse := make(map[int]int)
	for i, step := range plan.Steps {
		for _, b := range step.Buffers {
			lastUse[b] = i
		}
	}
	heldUntil := make(map[int]int) // by local, the first step that can have it for another array
	for i, step := range plan.Steps {
		l := kernel.Link{Kernel: step.Kernel, Params: step.Params}
		for j, b := range step.Buffers {
			if _, ok := places[b]; !ok {
				local := takeLocal(t, scratch, plan.Homes[b-plan.Inputs].Bytes(), func(local int) bool { return heldUntil[local] <= i })
				places[b], heldUntil[local] = place{buffer: len(t.Strides) + local}, lastUse[b]+1
			}
			l.Buffers, l.Offsets = append(l.Buffers, places[b].buffer), append(l.Offsets, places[b].offset+step.Offsets[j])
		}
		chain = append(chain, l)
	}
	return chain
}

// takeLocal returns the smallest free local that has room for some bytes, or else a new one.
func takeLocal(t *kernel.Tiling, scratch int, bytes int64, isFree func(local int) bool) int {
	best := len(t.Locals)
	for local := scratch; local < len(t.Locals); local++ {
		if isFree(local) && t.Locals[local] >= bytes && (best == len(t.Locals) || t.Locals[local] < t.Locals[best]) {
			best = local
		}
	}
	if best == len(t.Locals) {
		t.Locals = append(t.Locals, bytes)
	}
	return best
}
