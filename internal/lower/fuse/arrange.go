package fuse

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/intmath"
)

// Once every node is placed, the fuser chooses the layout of each intermediate: which of its
// axes is innermost in memory. Axes that a reshape joins move together, and the others keep their order. An array that is seen whole from
// outside its kernels, such as a result or the argument of a sort, stays row-major.
//
// Changing one array rarely pays, since a kernel that reads one order and writes another must
// transpose. So the search moves whole chains. A chain is the axes that kernels walk together, such as
// the channels of all the arrays from one convolution to the next. Each chain in turn is made innermost,
// and stays so if that lowers the estimated cost of the kernels (arrange_cost.go). Then each array is tried by itself.

// intermediate is a stored array whose layout is free.
type intermediate struct {
	home     *Place
	last     int         // the axis that is innermost so far
	joined   []bool      // by axis: it must stay just outside the next
	first    int         // the number of its axis 0, among the axes of all intermediates
	workload []*workload // of the kernels that write or read it
}

// setLast makes an axis innermost.
func (a *intermediate) setLast(axis int) {
	l := a.home.Layout
	from := axis
	for from > 0 && a.joined[from-1] {
		from--
	}
	moved := layout.Span(from, axis+1-from)
	order := append(l.Shape.Others(moved), moved...)
	strides := make([]int64, len(order))
	for i, stride := range l.Shape.Pick(order).Strides() {
		strides[order[i]] = stride
	}
	a.last, a.home.Layout = axis, layout.New(l.Type, l.Shape, strides)
}

// join keeps together the axes that one axis of a reshape spans.
func (a *intermediate) join(reshaped layout.Shape) {
	boundaries := append(reshaped.Strides(), int64(reshaped.Size()))
	for axis, stride := range a.home.Layout.Shape.Strides() {
		a.joined[axis] = a.joined[axis] || !slices.Contains(boundaries, stride)
	}
}

// walked returns the axis that a dimension of a kernel takes steps of 1 along, or -1.
func (a *intermediate) walked(ix index, d int) int {
	if !ix.flat {
		return slices.IndexFunc(ix.axes, func(axis affine) bool { return intmath.Abs(axis.step(d)) == 1 })
	}
	return slices.Index(a.home.Layout.Shape.Strides(), intmath.Abs(ix.axes[0].step(d)))
}

// choice is an axis of an intermediate, which may be made innermost.
type choice struct {
	array *intermediate
	axis  int
}

// arrange chooses the layouts, and changes the intermediates' homes to them.
func (f *fuser) arrange() error {
	if f.VectorBytes == 0 || len(f.groups) < 2 {
		return nil
	}
	arrays, choices := f.intermediates()
	if len(arrays) == 0 {
		return nil
	}
	var workloads []*workload
	for _, g := range f.groups {
		if w := f.workloadOf(g, arrays); w != nil {
			workloads = append(workloads, w)
		}
	}
	moves := chains(choices, workloads)
	for i := range choices {
		moves = append(moves, choices[i:i+1])
	}
	// A chain may pay only once its neighbour has moved.
	const rounds = 3
	for round, changed := 0, true; round < rounds && changed; round++ {
		changed = false
		for _, move := range moves {
			if err := f.Meter.Spend(len(move)); err != nil {
				return err
			}
			changed = try(move) || changed
		}
	}
	for _, g := range f.groups {
		if g.written == nil || len(g.pieces) == 0 || arrays[f.home(g.written, g.slot)] == nil {
			continue
		}
		for i := range g.pieces {
			part := &g.pieces[i].part
			part.Layout, part.Offset = f.home(g.written, g.slot).Layout.View(part.View)
		}
	}
	return nil
}

// intermediates returns the arrays whose layout is free, by their homes, and all of their axes.
func (f *fuser) intermediates() (map[*Place]*intermediate, []choice) {
	var homes []*Place
	add := func(n *node) {
		if !n.rowMajor && n.updated == nil && n.Shape.Size() > f.LaunchPoints && len(stepped(n.Shape)) > 1 {
			for _, slot := range n.stored() {
				homes = append(homes, n.homes[slot])
			}
		}
	}
	for _, g := range f.groups {
		for _, u := range g.stores {
			add(u.node)
		}
		if n := g.written; n != nil && n.isConcatenation() {
			add(n)
		}
	}
	if homes == nil {
		return nil, nil
	}
	arrays := make(map[*Place]*intermediate)
	var choices []choice
	for _, home := range homes {
		if arrays[home] != nil {
			continue
		}
		a := &intermediate{home: home, first: len(choices), joined: make([]bool, len(home.Layout.Shape))}
		for axis, n := range home.Layout.Shape {
			if choices = append(choices, choice{a, axis}); n > 1 {
				a.last = axis
			}
		}
		arrays[home] = a
	}
	return arrays, choices
}

// isConcatenation reports whether n is made of pieces that are plain views of it, in any layout.
func (n *node) isConcatenation() bool {
	return n.Kind == graph.Assemble && n.Base() == nil && !slices.ContainsFunc(n.Parts(), func(p graph.Part) bool {
		return p.View == nil || !slices.Equal(p.View.Shape, p.Layout.Shape)
	})
}

// chains groups the axes that some kernel walks along one dimension. The operands of a
// product join no chain, since a driver packs them in the order that it needs.
func chains(choices []choice, workloads []*workload) (all [][]choice) {
	parents := layout.Span(0, len(choices))
	root := func(i int) int {
		for parents[i] != i {
			parents[i] = parents[parents[i]]
			i = parents[i]
		}
		return i
	}
	for _, w := range workloads {
		for d := range w.dims {
			previous := -1
			for _, t := range w.touches {
				if t.array == nil || t.operand {
					continue
				}
				axis := t.array.walked(t.index, d)
				if axis < 0 {
					continue
				}
				if previous >= 0 {
					parents[root(t.array.first+axis)] = root(previous)
				}
				previous = t.array.first + axis
			}
		}
	}
	members := make([][]choice, len(choices))
	for i, c := range choices {
		members[root(i)] = append(members[root(i)], c)
	}
	return slices.DeleteFunc(members, func(chain []choice) bool { return len(chain) < 2 })
}

// try makes some axes innermost if that lowers the cost, and reports whether it did.
func try(move []choice) bool {
	var undo []choice
	var moved float64 // elements
	for _, c := range move {
		if l := c.array.home.Layout; c.axis != c.array.last && l.Shape[c.axis] > 1 && !c.array.joined[c.axis] {
			undo, moved = append(undo, choice{c.array, c.array.last}), moved+float64(l.Size)
			c.array.setLast(c.axis)
		}
	}
	costs, gain := make(map[*workload]float64), 0.0
	for _, c := range undo {
		for _, w := range c.array.workload {
			if _, counted := costs[w]; !counted {
				costs[w] = w.estimate()
				gain += w.cost - costs[w]
			}
		}
	}
	// The estimates are rough, so a small gain is no reason to leave the order that the user wrote.
	if gain <= moved*leastGain {
		for _, c := range slices.Backward(undo) {
			c.array.setLast(c.axis)
		}
		return false
	}
	for w, cost := range costs {
		w.cost = cost
	}
	return true
}

// outerOrder returns g's outer dimensions in the order in which its kernel should nest them.
// That is the order of its first result in memory.
func (f *fuser) outerOrder(g *group) []int {
	outer := layout.Shape(g.dims).Others(g.inner)
	var at affine
	switch {
	case len(g.pieces) > 0:
		if f.home(g.written, g.slot).Layout.Dense || !g.written.isConcatenation() {
			return outer
		}
		at = g.whole().dot(g.pieces[0].part.Layout.Strides)
	case len(g.stores) > 0:
		u := g.stores[0]
		l := u.node.homes[u.node.stored()[0]].Layout
		if l.Dense {
			return outer
		}
		at = u.index.dot(l.Strides)
	}
	slices.SortStableFunc(outer, func(d, e int) int { return cmp.Compare(at.step(e), at.step(d)) })
	return outer
}
