package plan

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// A reduction that takes several calls is cut in two at its accumulators. One kernel
// stores them, and another loads them, finishes the reduction and applies the epilogue.

// totals holds the accesses of a buffer for each accumulator, by reduction and then by accumulator.
type totals [][]int

// split returns the kernel that leaves the results of each run in the workspace,
// and the kernel that merges them.
func (p *planner) split(n nest, runs int) (first, second nest) {
	points, _ := n.Points()
	strides := append(layout.Shape(n.Dims[:n.Outer]).Strides(), make([]int64, len(n.Dims)-n.Outer)...)
	first = n.clone()
	partials := first.addAccumulators(strides, func(t dtype.DType) lower.Place {
		return reserve(&p.Workspace, p.workspace, int64(runs)*int64(points)*int64(t.Size()))
	})
	second = first.clone()
	first.storeAccumulators(partials, false)

	// In the second kernel the runs replace the inner dimensions, and loads of the partial results replace the terms.
	second.keepOuterStores()
	second.Reorder(layout.Span(0, n.Outer+1), n.Outer)
	second.Dims[n.Outer] = runs
	var loads kernel.Body
	for i, r := range second.Reductions {
		unordered := *r.Reducer
		unordered.Step, second.Reductions[i].Reducer = nil, &unordered
		for _, access := range partials[i] {
			second.Accesses[access].Strides[n.Outer] = int64(points)
			loads = append(loads, second.load(access))
		}
	}
	second.prepend(loads)
	next := kernel.Value(1)
	for _, r := range second.Reductions {
		for j := range r.Inputs {
			r.Inputs[j], next = next, next+1
		}
	}
	second.Prune()
	second.Simplify()
	return first, second
}

// accumulate has the tile merge its results into totals in the thread's memory, which
// have the given number of levels above the first. It adds the routines around the tile's own to v.
func (t *tile) accumulate(v *Variant, upperLevels int) {
	levels := make([]totals, 1+upperLevels)
	for i := range levels {
		levels[i] = t.addLocalTotals()
		v.Start = append(v.Start, t.addRoutine(t.clearing(levels[i])))
		if i > 0 {
			v.Merges = append(v.Merges, t.addRoutine(t.mergeLevel(levels[i-1], levels[i])))
		}
	}
	v.Finish = []int{t.addRoutine(t.epilogue(levels[upperLevels]))}
	t.storeAccumulators(levels[0], true)
}

// addLocalTotals adds buffers in the thread's memory, with a total for each of the tile's outer points.
func (t *tile) addLocalTotals() totals {
	strides, size := t.layOut(^t.InnerDims(), t.block.Lane)
	return t.addAccumulators(strides, func(element dtype.DType) lower.Place { return t.local(element, size) })
}

// epilogue returns the kernel that does the tile's outer stores, given the finished totals.
func (t *tile) epilogue(finished totals) nest {
	n := t.clone()
	n.keepOuterStores()
	for v, in := range n.Body {
		if in.Op == kernel.Reduced {
			i, j := in.Reduction()
			n.Body[v] = n.load(finished[i][j])
		}
	}
	return n.withoutInnerDims()
}

// withoutInnerDims drops n's inner dimensions, and returns n.
func (n nest) withoutInnerDims() nest {
	n.Reorder(layout.Span(0, n.Outer), n.Outer)
	return n
}

// clearing returns the kernel that sets some totals to their identities.
func (t *tile) clearing(accesses totals) nest {
	n, b := t.clone(), kernel.Builder{}
	n.Stores = nil
	for i, r := range n.Reductions {
		for j, access := range accesses[i] {
			n.Stores = append(n.Stores, kernel.Store{Access: access, Value: b.Const(r.Reducer.Identity[j])})
		}
	}
	n.Body, n.Reductions = b.Body, nil
	return n.withoutInnerDims()
}

// addAccumulators adds a buffer for each accumulator.
func (n *nest) addAccumulators(strides []int64, place func(dtype.DType) lower.Place) totals {
	accesses := make(totals, len(n.Reductions))
	for i, r := range n.Reductions {
		for _, identity := range r.Reducer.Identity {
			accesses[i] = append(accesses[i], n.addBuffer(identity.Type, place(identity.Type), strides))
		}
	}
	return accesses
}

// storeAccumulators replaces the outer stores with stores of the accumulators.
// If merge is set, it merges them with what the buffers already hold.
func (n *nest) storeAccumulators(accesses totals, merge bool) {
	n.Stores = slices.DeleteFunc(n.Stores, n.isOuter)
	b := kernel.Builder{Body: n.Body}
	for i, r := range n.Reductions {
		var earlier, results []kernel.Value
		for j, access := range accesses[i] {
			results = append(results, b.Reduced(r.Reducer.Identity[j].Type, i, j))
			if merge {
				earlier = append(earlier, b.Emit(n.load(access)))
			}
		}
		if merge {
			results = b.Inline(r.Reducer.Combine, append(earlier, results...)...)
		}
		for j, v := range results {
			n.Stores = append(n.Stores, kernel.Store{Access: accesses[i][j], Value: v})
		}
	}
	n.Body = b.Body
}

func (n *nest) isOuter(s kernel.Store) bool { return n.Accesses[s.Access].Dims()&n.InnerDims() == 0 }

func (n *nest) keepOuterStores() {
	n.Stores = slices.DeleteFunc(n.Stores, func(s kernel.Store) bool { return !n.isOuter(s) })
}

func (n *nest) load(access int) kernel.Instr {
	return kernel.Instr{Op: kernel.Load, Type: n.Buffers[n.Accesses[access].Buffer], Imm: uint64(access)}
}

// prepend puts instructions before the body. The reductions' inputs are left for
// the caller to set.
func (n *nest) prepend(first kernel.Body) {
	shift := kernel.Value(len(first))
	for i := range n.Body {
		for j := range n.Body[i].Operands() {
			n.Body[i].Args[j] += shift
		}
	}
	for i := range n.Stores {
		n.Stores[i].Value += shift
	}
	n.Body = append(first, n.Body...)
}
