package plan

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// A reduction that takes several calls is cut in two at its accumulators: one
// kernel stores them, and another goes on from there.

// split returns the kernel that leaves the results of each run in the workspace,
// and the one that merges those.
func (p *planner) split(n nest, runs int) (first, second nest) {
	points, _ := n.Points()
	strides := append(layout.Shape(n.Dims[:n.Outer]).Strides(), make([]int64, len(n.Dims)-n.Outer)...)
	first = n.clone()
	partials := first.addAccumulators(strides, func(t dtype.DType) lower.Place {
		return reserve(&p.Workspace, p.workspace, int64(runs)*int64(points)*int64(t.Size()))
	})
	second = first.clone()
	first.storeAccumulators(partials, false)

	// The runs take the place of the inner dimensions, and loads that of the terms.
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

// accumulate has the tile merge its results into the thread's own, and returns
// the kernels that clear those first and use them last.
func (t *tile) accumulate() (start, finish nest) {
	strides, size := t.layOut(^t.InnerDims(), t.block.Lane)
	totals := t.addAccumulators(strides, func(element dtype.DType) lower.Place { return t.local(element, size) })
	start, finish = t.clearing(totals), t.clone()
	t.storeAccumulators(totals, true)

	finish.keepOuterStores()
	for v, in := range finish.Body {
		if in.Op == kernel.Reduced {
			i, j := in.Reduction()
			finish.Body[v] = finish.load(totals[i][j])
		}
	}
	for _, n := range []nest{start, finish} {
		n.Reorder(layout.Span(0, n.Outer), n.Outer)
	}
	return start, finish
}

// clearing returns the kernel that sets some accumulators to their identities.
func (t *tile) clearing(accesses [][]int) nest {
	n, b := t.clone(), kernel.Builder{}
	n.Stores = nil
	for i, r := range n.Reductions {
		for j, access := range accesses[i] {
			n.Stores = append(n.Stores, kernel.Store{Access: access, Value: b.Const(r.Reducer.Identity[j])})
		}
	}
	n.Body, n.Reductions = b.Body, nil
	return n
}

// addAccumulators adds a buffer for each accumulator, and returns their accesses by reduction.
func (n *nest) addAccumulators(strides []int64, place func(dtype.DType) lower.Place) [][]int {
	accesses := make([][]int, len(n.Reductions))
	for i, r := range n.Reductions {
		for _, identity := range r.Reducer.Identity {
			accesses[i] = append(accesses[i], n.addBuffer(identity.Type, place(identity.Type), strides))
		}
	}
	return accesses
}

// storeAccumulators replaces the outer stores with those of the accumulators,
// which it first merges with what is there if asked to.
func (n *nest) storeAccumulators(accesses [][]int, merge bool) {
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
