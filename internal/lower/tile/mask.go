package tile

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// This file finds a sweep's masks. A mask chooses between the scores and a constant, or is added to them.

// isInvariant reports whether t is the same on all of a task's tiles.
func (w *sweep) isInvariant(t *term) bool { return !t.dims.meets(w.swept) && !t.is(graph.Empty) }

// isStoredMask reports whether t is in memory, and has at most an element for each score.
func (w *sweep) isStoredMask(t *term) bool {
	return t.leaf && t.dims.meets(w.swept) && len(t.dims.without(w.scores())) == 0
}

// varying returns the parts of t that change from tile to tile.
func (w *sweep) varying(t *term) []*term {
	return slices.DeleteFunc(walk([]*term{t}, w.isInvariant), w.isInvariant)
}

// isBounded reports whether t comes from positions and stored masks, by steps that [bounder.bounds] can follow.
func (w *sweep) isBounded(t *term) bool {
	varying := w.varying(t)
	return len(varying) > 0 && !slices.ContainsFunc(varying, func(t *term) bool {
		return !t.is(graph.Iota) && !w.isStoredMask(t) && !isFollowed(t)
	})
}

// conditions returns the sweep's masks, each with the value for which it hides nothing. For one that is added, false stands for 0.
func (w *sweep) conditions() map[*term]bool {
	wanted, seen := make(map[*term]bool), make(map[*term]bool)
	var want func(t *term, holds bool)
	want = func(t *term, holds bool) {
		if seen[t] {
			return
		}
		switch seen[t] = true; {
		case t.op() == kernel.Not:
			want(t.args[0], !holds)
		case t.op() == kernel.And && holds, t.op() == kernel.Or && !holds:
			want(t.args[0], holds)
			want(t.args[1], holds)
		case w.isBounded(t):
			wanted[t] = holds
		}
	}
	terms := walk(w.stepTerms(), nil)
	for _, t := range terms {
		if t.op() == kernel.Select && (t.args[1].is(graph.Const) || t.args[2].is(graph.Const)) {
			want(t.args[0], !t.args[1].is(graph.Const) || t.args[1].isNumber(0) && t.args[2].is(graph.Const))
		}
	}
	for _, t := range terms {
		if t.op() == kernel.Exp && t.args[0].op() == kernel.Sub {
			for _, mask := range w.addedMasks(t.args[0].args[0]) {
				want(mask, false)
			}
		}
	}
	return wanted
}

// addedMasks returns what x adds to the scores, if that may be 0 in some places and very low in others. A slope along the positions is not.
func (w *sweep) addedMasks(x *term) (masks []*term) {
	hasSteps := func(t *term) bool { return t.leaf || t.node.Type == dtype.Bool }
	for _, t := range walk([]*term{x}, func(t *term) bool { return t.is(graph.Contract) }) {
		if op := t.op(); (op == kernel.Add || op == kernel.Sub) && t.hasScores() {
			for _, arg := range t.args {
				if w.isBounded(arg) && slices.ContainsFunc(w.varying(arg), hasSteps) {
					masks = append(masks, arg)
				}
			}
		}
	}
	return masks
}

// hasScores reports whether t is computed from a product.
func (t *term) hasScores() bool {
	return slices.ContainsFunc(walk([]*term{t}, nil), func(t *term) bool { return t.is(graph.Contract) })
}

// isLarge reports whether t is a finite constant that a mask may have in place of infinity, such as -1e4.
func (t *term) isLarge() bool {
	if !t.is(graph.Const) || !t.node.Type.IsFloat() {
		return false
	}
	size := math.Abs(t.node.Scalar().Float())
	return size >= 1e3 && !math.IsInf(size, 0)
}

// hasFiniteMask reports whether a mask may lower some scores so far that they have no weight, but not to -Inf.
func (w *sweep) hasFiniteMask() bool {
	return slices.ContainsFunc(walk(w.stepTerms(), nil), func(t *term) bool {
		if t.op() != kernel.Exp || t.args[0].op() != kernel.Sub {
			return false
		}
		return slices.ContainsFunc(walk(t.args[0].args[:1], nil), func(t *term) bool {
			return t.isLarge() || w.isStoredMask(t) && t.node.Type.IsFloat()
		})
	})
}
