package tile

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

const (
	// minScores is the least size of a product that is looked at.
	minScores = 256
	// maxDepth keeps the operand that a task reuses in the L2 cache, and maxRegion keeps the analysis quick.
	maxDepth, maxRegion = 1024, 512

	// These are the least numbers of scores for which tiles pay. Below them, the scores stay in a cache in any case.
	minForSoftmax   = 1 << 14 // between two products, unless a mask may rule tiles out
	minForReduction = 1 << 17
	minForSkipping  = 1 << 18 // if they are computed more than once, but a mask may rule tiles out
	minForRepeating = 1 << 20 // if they are computed more than once
	minForLoop      = 1 << 21 // if each block costs launches

	// minSwept is the least length of the rows that a sweep reduces.
	minSwept = 64
	// maxSweeps is what the gradient of attention takes, if its softmax comes after the second product.
	maxSweeps = 3
)

// region is one or more products of the same size, with all that is computed from them element by element.
type region struct {
	*pass
	space
	seed   node            // the first product
	labels map[node]labels // of each member
	sinks  []node          // in the graph's order

	// private holds the labels that are not the scores': a member's depth, or a sink's other operand's own axes.
	private map[node]labels
	// inlined has the nodes that follow from a sink's results, and may be computed in the same kernel.
	inlined map[node]bool
	terms   map[string]*term
	// wholeRows is set while formulas are written for bands. It has the dimensions along their rows.
	wholeRows dims
}

// isSeed reports whether n is a product that may start a region.
func isSeed(n node) bool {
	return n.Kind == graph.Contract && n.Shape.Size() >= minScores && depth(n) <= maxDepth
}

func depth(product node) int { return product.Args[0].Shape.Pick(product.Axes()).Size() }

func isElementwise(n node) bool { return n.Kind == graph.Map && n.Op() != kernel.Check }

// regionOf returns the region that starts at a product, or nil if some member would have to be stored.
// It marks the members that it finds as seen.
func (p *pass) regionOf(seed node, seen map[node]bool) *region {
	r := &region{pass: p, seed: seed, private: make(map[node]labels)}
	r.labels = map[node]labels{seed: r.newLabels(seed.Shape)}
	queue := []node{seed}
	join := func(n node, l labels, ok bool) bool {
		if old, known := r.labels[n]; known || !ok {
			return ok && slices.Equal(old.flat(), l.flat()) // they differ for s + sᵀ
		}
		r.labels[n], queue = l, append(queue, n)
		return len(r.labels) <= maxRegion
	}
	for ; len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if seen[n] = true; p.isOutput[n.ID] || p.groups[n] != nil {
			return nil
		}
		for _, next := range p.consumers[n.ID] {
			if next.Kind == graph.Contract || next.Kind == graph.Reduce {
				r.sinks = append(r.sinks, next)
			} else if !isElementwise(next) && !rearranges(next) {
				return nil
			} else if l, ok := r.ofConsumer(next, r.labels[n]); !join(next, l, ok) {
				return nil
			}
		}
		for _, arg := range n.Args {
			if n.Kind == graph.Contract || len(arg.Shape) == 0 || !comesFromSeed(arg, 0) {
				continue
			}
			if l, ok := r.ofArgument(n, arg, r.labels[n]); !join(arg, l, ok) {
				return nil
			}
		}
	}
	slices.SortFunc(r.sinks, func(a, b node) int { return cmp.Compare(a.ID, b.ID) })
	r.sinks = slices.Compact(r.sinks)
	if slices.ContainsFunc(r.sinks, func(n node) bool { return r.labels[n] != nil }) {
		return nil
	}
	return r
}

// comesFromSeed reports whether n is computed from a product of its own size, in a few steps besides those taken.
func comesFromSeed(n node, steps int) bool {
	const most = 6
	if steps > most || !isElementwise(n) && !rearranges(n) {
		return isSeed(n)
	}
	return slices.ContainsFunc(n.Args, func(arg node) bool { return comesFromSeed(arg, steps+1) })
}

// scores returns the dimensions of the members.
func (r *region) scores() dims { return r.labels[r.seed].flat() }

// sides returns the rows and the columns of the first product. Its batch is in neither.
func (r *region) sides() (rows, columns dims) {
	l, c := r.labels[r.seed], r.seed.Contraction()
	end := len(r.seed.Args[0].Shape) - c.Depth
	return l[c.Batch:end].flat(), l[end:].flat()
}

// plan gives the region's sinks to groups, if that pays.
func (r *region) plan() {
	if !r.mayPay() {
		return
	}
	// Writing a formula may split a dimension that an earlier one has used. It is then all done again.
	for {
		made := r.made
		groups, ok := r.group()
		if ok && r.made == made {
			return
		}
		for _, g := range groups {
			g.withdraw()
		}
		if r.made == made {
			return
		}
	}
}

// group returns the groups that it has recorded in the pass, and reports whether they are complete and pay.
func (r *region) group() (groups []*group, ok bool) {
	sweeps, ok := r.groupInSweeps()
	for _, w := range sweeps {
		groups = append(groups, &w.group)
	}
	if ok && r.pays(sweeps) {
		return groups, true
	}
	along := r.rowsOfSoftmax()
	if along.shape().Size() < minSwept || r.seed.Shape.Size() < minForRepeating || depth(r.seed) > maxBandDepth {
		return groups, false
	}
	kept := 0 // a running softmax is better than bands, which take what is left
	if ok && sweeps[0].attends() && r.pays(sweeps[:1]) {
		kept = 1
	}
	for _, g := range groups[kept:] {
		g.withdraw()
	}
	loops, ok := r.groupInBands(along)
	groups = groups[:kept]
	for _, b := range loops {
		groups, ok = append(groups, &b.group), ok && !slices.ContainsFunc(b.leaves(), func(t *term) bool { return storesOperand(t.node, true) })
	}
	return groups, ok
}

// mayPay is a quick test that most products fail, such as those of a perceptron.
func (r *region) mayPay() bool {
	has := func(kind graph.Kind) bool {
		return slices.ContainsFunc(r.sinks, func(n node) bool { return n.Kind == kind })
	}
	size := r.seed.Shape.Size()
	if has(graph.Contract) && size < minForRepeating { // only a running softmax can pay, and not, say, the norms between products
		return slices.ContainsFunc(r.sinks, func(n node) bool { return n.Kind == graph.Reduce && n.Reducer().Folds(kernel.Max) })
	}
	return has(graph.Reduce) && size >= minForReduction
}

// pays reports whether the sweeps are better than storing the scores.
func (r *region) pays(sweeps []*sweep) bool {
	first, size := sweeps[0], r.seed.Shape.Size()
	attends, length := first.attends(), first.swept.shape().Size()
	switch {
	case length < minSwept || !r.hasRoutine() && (length <= first.block() || length*first.workPerKey() < minForLoop):
		return false
	case slices.ContainsFunc(first.leaves(), func(t *term) bool { return storesOperand(t.node, attends) }):
		return false
	case len(sweeps) > 1:
		isLarge := size >= minForRepeating || size >= minForSkipping && len(first.conditions()) > 0
		return attends && isLarge && len(sweeps) <= maxSweeps && r.hasRoutine() && !r.comparesScores()
	case attends:
		return size >= minForSoftmax || len(first.conditions()) > 0
	}
	// Scores that are smaller than an operand cost little to store, and the product alone is planned better.
	return size >= minForReduction && length >= 2*depth(r.seed) &&
		!slices.ContainsFunc(r.sinks, func(n node) bool { return n.Kind == graph.Contract })
}

// storesOperand reports whether reading n from memory would store what a plain product does
// not: the windows of a convolution or, except for attention, work such as expanding quantised weights.
func storesOperand(n node, attends bool) bool {
	for n.Kind == graph.View || n.Kind == graph.Reshape {
		if n.Args[0].Shape.Size() < n.Shape.Size() {
			return false
		}
		n = n.Args[0]
	}
	return n.Kind == graph.Window || !attends && isElementwise(n) && slices.ContainsFunc(n.Args, expands)
}

// expands reports whether n is computed element by element from integers, in a few steps.
func expands(n node) bool {
	for range 16 {
		if n.Type.IsInteger() || !isElementwise(n) && !keepsAll(n) {
			break
		}
		n = n.Args[0]
	}
	return n.Type.IsInteger()
}

// comparesScores reports whether scores are compared with anything but a number, as in the gradient of a
// maximum. Two sweeps may round a score differently, and then s == max(s) might hold nowhere.
func (r *region) comparesScores() bool {
	for n := range r.labels {
		if n.Op().Compares() && n.Args[0] != n.Args[1] && n.Args[0].Number() == nil && n.Args[1].Number() == nil {
			return true
		}
	}
	return false
}
