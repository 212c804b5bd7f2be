package plan

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

// A long reduction is cut into runs, so that no accumulator takes a long chain of
// terms. Normally each run leaves its results in the workspace for a second stage.
// That takes results × runs elements, which is too many if the result is large too.
//
// CascadedTotals instead gives a task a longer run, and keeps the chains short with
// several levels of totals in the thread's memory. With a Cascade of [16, 256], each
// tile is added to level 0. After every 16 tiles level 0 is added to level 1 and
// cleared, and after every 256 level 1 is added to level 2. At the end of the run all
// are merged upwards. So the error still grows with the logarithm of the length.

// maxRuns returns how many runs can leave their results in the workspace. A single run needs none.
func (s *scheduler) maxRuns() int {
	results, _ := s.k.Points()
	return max(cmp.Or(s.MaxPartials, 1<<22)/results, 1)
}

func (s *scheduler) hasTooManyPartials() bool {
	_, inner := s.countTiles(s.Tile)
	return intmath.CeilDiv(inner, s.Run) > s.maxRuns()
}

func (s *scheduler) cascade() {
	_, inner := s.countTiles(s.Tile)
	period := max(s.Run, chain)
	s.Run = intmath.CeilDiv(inner, s.maxRuns())
	if !slices.ContainsFunc(s.k.Reductions, func(r kernel.Reduction) bool { return !r.Reducer.Exact }) {
		return // nothing rounds, so one level will do
	}
	for ; period < s.Run; period *= chain {
		s.Cascade = append(s.Cascade, period)
	}
}

// mergeLevel returns the kernel that merges one level of totals into the next, and clears it.
func (t *tile) mergeLevel(from, into totals) nest {
	n, b := t.clone(), kernel.Builder{}
	n.Stores = nil
	for i, r := range n.Reductions {
		var tuples []kernel.Value
		for _, access := range slices.Concat(into[i], from[i]) {
			tuples = append(tuples, b.Emit(n.load(access)))
		}
		for j, merged := range b.Inline(r.Reducer.Combine, tuples...) {
			n.Stores = append(n.Stores,
				kernel.Store{Access: into[i][j], Value: merged},
				kernel.Store{Access: from[i][j], Value: b.Const(r.Reducer.Identity[j])})
		}
	}
	n.Body, n.Reductions = b.Body, nil
	return n.withoutInnerDims()
}
