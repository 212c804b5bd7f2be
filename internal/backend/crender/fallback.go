package crender

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// A kernel that has a quick form can run as three parts, with no word from the host between them.
// The first clears a flag at the start of the workspace. The quick form then sets the flag if a check
// fails. Last come the stages of the kernel itself, whose threads return at once unless it is set.

// flagBytes is the room for the flag, which keeps the rest of the workspace aligned.
const flagBytes = 64

// prefersQuick reports whether k's quick form saves more than two further launches cost.
func prefersQuick(k *kernel.Kernel, t *Target) bool {
	if k.Quick == nil || k.Recurrence != nil {
		return false
	}
	// A few instructions at each point are hidden behind its loads, and a GPU does many in the time of a launch.
	const hidden = 4
	twoLaunches := 1 << 28 // in instructions
	if t.Serial {
		twoLaunches = 1 << 19
	}
	outer, inner := k.Points()
	return float64(outer)*float64(inner)*float64(innerCost(k)-innerCost(k.Quick)-hidden) > float64(twoLaunches)
}

// innerCost is the cost of a point without the work that is done once for each row.
func innerCost(k *kernel.Kernel) int {
	cost := k.Cost()
	for v, fact := range k.Facts()[1:] {
		if fact.Varies&k.InnerDims() == 0 {
			cost -= k.Body[v].Op.Cost()
		}
	}
	return cost
}

// flag returns the place of the flag.
func (s *stage) flag(written bool) string {
	return s.pointer("failed", dtype.Uint32, len(s.Buffers), 0, written) + "[0]"
}

// withFallback adds the stages of all three parts.
func (r *renderer) withFallback() {
	r.Workspace, r.reserved = flagBytes, flagBytes
	r.addStage(1, func(s *stage) int64 {
		s.line("%s = 0;", s.flag(true))
		return 1
	})
	r.template()

	quick := r.Schedule
	r.Kernel, r.Schedule, r.fallingBack = r.fallback, r.fallback.Choose(), true
	r.template()
	r.Schedule = quick
}
