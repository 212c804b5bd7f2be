package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

const (
	// A node of at most cheapWeight instructions is cheaper to compute again
	// than to store and load. A gather is not, unless it has one offset for all its elements.
	cheapWeight  = 8
	gatherWeight = 2 * cheapWeight
	windowWeight = 2

	// Unpacking words is computed wherever it is needed, on any target, if it takes at most unpackWeight.
	unpackWeight = 4 * cheapWeight

	costlyWeight = 128
	hugePoints   = 1 << 24
	// maxCopies bounds the places in which one node is computed, and so the
	// growth of the plan.
	maxCopies = 8
)

// place decides where n is computed. All its uses are known by now.
func (f *fuser) place(n *node) {
	if len(n.uses) == 0 && !n.pinned || n.Shape.Size() == 0 {
		return
	}
	asked := n.uses
	for _, u := range asked {
		u.group.uses = append(u.group.uses, u)
	}
	if n.IsControl() && n.Communicates() {
		f.lockstep(n)
		return
	}
	switch n.Kind {
	case graph.Assemble:
		f.assemble(n)
		return
	case graph.Scatter:
		f.scatter(n)
		return
	case graph.Call, graph.Exchange:
		f.opaque(n)
		return
	case graph.Iterate:
		f.loop(n)
		return
	case graph.Branch:
		f.branch(n)
		return
	case graph.View, graph.Reshape:
		if n.pinned && f.stacksInPlace(n, *f.home(n, 0)) {
			return
		}
	}
	late := f.readsTooLate(n)
	takesIndices := n.flat || !slices.ContainsFunc(asked, func(u *use) bool { return u.index.flat })
	if n.pinned || !takesIndices || late || !f.inlines(n) {
		f.store(n)
		return
	}
	for _, u := range asked {
		f.compute(u)
	}
}

// inlines reports whether n is best computed wherever it is used. If it says so of a
// reduction, it has already given the group rows, so the caller must compute n there.
func (f *fuser) inlines(n *node) bool {
	if n.direct != nil || len(n.Args) == 0 || n.Kind == graph.Result {
		return true
	}
	for _, u := range n.uses {
		if !u.group.hasRoom(len(n.Args)) && n.Kind != graph.View && n.Kind != graph.Window {
			return false
		}
	}
	switch n.Kind {
	case graph.View, graph.Window, graph.Reshape:
		return true
	case graph.Reduce, graph.Contract, graph.Scan:
		return len(n.uses) == 1 && !n.uses[0].operand && !f.crowdsProduct(n.uses[0]) && n.uses[0].group.admitReduction(n.uses[0])
	}

	if inlines, decided := n.inlinesUnderWindows(); decided {
		return inlines
	}
	if n.unpacked && n.weight <= unpackWeight && !n.product && len(n.uses) <= maxCopies {
		return true
	}
	// However costly the bytes are, it is they that should be stored, so that a product can be one of bytes.
	if widensBytes(n.Node) && len(n.uses) <= maxCopies && slices.ContainsFunc(n.uses, func(u *use) bool { return u.operand }) {
		return true
	}
	cheap := n.weight <= cheapWeight
	for _, u := range n.uses {
		if u.operand && !f.isPrologue(n) {
			return false
		}
		if !cheap && u.group.repeats(u.index) > 2 && layout.Shape(u.group.dims).Size() > f.LaunchPoints {
			return false
		}
	}
	// Storing an array that broadcasting has blown up is the worst choice of all,
	// unless it is as costly as a random draw and not huge.
	inflated := n.Shape.Size() > max(4*n.reach, f.LaunchPoints) && (n.weight < costlyWeight || n.Shape.Size() > hugePoints)
	return len(n.uses) == 1 || len(n.uses) <= maxCopies && (n.ownWeight <= cheapWeight || inflated)
}

// crowdsProduct reports whether u is a large, deep contraction whose group has more work than an epilogue should.
func (f *fuser) crowdsProduct(u *use) bool {
	n := u.node
	if n.Kind != graph.Contract || f.MaxEpilogue == 0 || n.Shape.Size() <= f.LaunchPoints {
		return false
	}
	weight := 0
	for _, other := range u.group.uses {
		if other.computed && other.node.Kind == graph.Map && other.node.product {
			weight += other.node.Op().Cost()
		}
	}
	return weight > f.MaxEpilogue && n.Args[0].Shape.Pick(n.Axes()).Size() > weight
}

// isPrologue reports whether n is best computed as an operand of a contraction is
// packed. What follows another contraction is better done at the end of that.
func (f *fuser) isPrologue(n *node) bool {
	return n.Op() == kernel.Cast || (n.Kind == graph.Map || n.Kind == graph.Gather) && n.weight <= f.MaxPrologue && !n.product
}

// widensBytes reports whether n is bytes as wider integers, perhaps less a zero point.
func widensBytes(n *graph.Node) bool {
	if n.Op() == kernel.Sub && n.Args[1].Shape.Size() == 1 {
		n = n.Args[0]
	}
	return n.Op() == kernel.Cast && n.Type.IsInteger() && n.Args[0].Type.IsInteger() && n.Args[0].Type.Size() == 1
}

// store picks a group to compute n once and write it to memory.
func (f *fuser) store(n *node) {
	n.pinned = true
	if n.Kind != graph.Reduce {
		f.home(n, 0)
	}
	for _, slot := range n.read {
		f.home(n, slot)
	}
	u := f.host(n)
	if u == nil {
		u = f.openRefined(n)
		if n.reduces() {
			u.group.admitReduction(u)
		}
	}
	u.group.stores = append(u.group.stores, u)
	u.group.sources |= n.sources
	u.group.rowless = u.group.rowless || n.IsReplacing()
	f.compute(u)
}

func (n *node) reduces() bool {
	return n.Kind == graph.Reduce || n.Kind == graph.Contract || n.Kind == graph.Scan
}

// root adds a use of the whole of n, which has the group's shape.
func (g *group) root(n *node) *use {
	u := &use{group: g, node: n, index: g.whole()}
	g.uses = append(g.uses, u)
	g.loads++
	return u
}

// host returns a use in an open group that can also store n, or nil. That group
// must run before every other that needs n.
func (f *fuser) host(n *node) *use {
	first := n.readers - 1
	for _, u := range n.uses {
		first = max(first, u.group.id)
	}
	inFirst := slices.DeleteFunc(slices.Clone(n.uses), func(u *use) bool { return u.group.id != first })
	if len(inFirst) == 1 && n.readers == 0 {
		u := inFirst[0]
		if g := u.group; f.mayHost(g) && g.hasRoom(len(n.Args)+1) && g.admitStore(u) && (!n.reduces() || !f.crowdsProduct(u) && g.admitReduction(u)) {
			return u
		}
	}

	// Failing that, a group of the same shape that reads the same inputs
	// can read them once for both.
	if last := len(f.groups) - 1; last > first && !n.product && !n.reduces() {
		g := f.groups[last]
		// Two large parameters of an optimiser share only scalars. In one kernel, their many
		// arrays would compete for the same sets of the cache.
		if n.IsReplacing() && (g.inner != nil || g.rowless && n.Shape.Size() > f.LaunchPoints) {
			return nil
		}
		if f.mayHost(g) && slices.Equal(g.shape, n.Shape) && g.sources&n.sources != 0 && g.isPlain() && g.hasRoom(len(n.Args)+2) {
			return g.root(n)
		}
	}
	return nil
}

// mayHost reports whether g may store other nodes than its own. All the pieces of
// an array must be written in one phase, so no exchange may need one of their kernels early.
func (f *fuser) mayHost(g *group) bool { return !f.phased || g.written == nil }

// compute makes u's group evaluate u's node, by asking for its arguments.
func (f *fuser) compute(u *use) {
	n, g := u.node, u.group
	u.computed = true
	if n.direct != nil || n.Kind == graph.Const {
		return
	}
	g.loads--
	ask := func(arg *graph.Node, ix index) {
		if len(arg.Shape) == 0 {
			ix = index{}
		}
		a := f.of(arg).useIn(g, ix)
		a.inRow = a.inRow || u.inRow || n.reduces()
		a.operand = a.operand || u.operand || n.Kind == graph.Contract
		u.args = append(u.args, a)
	}
	switch n.Kind {
	case graph.Result:
		position(&f.of(n.Args[0]).read, n.Slot())
		ask(n.Args[0], u.index)
	case graph.Map, graph.Scan:
		for _, arg := range n.Args {
			ask(arg, u.index)
		}
	case graph.View:
		ask(n.Args[0], u.index.through(n.View()))
	case graph.Window:
		ask(n.Args[0], u.index.under(n.Node, g.dims))
	case graph.Reshape:
		ask(n.Args[0], u.index.reshaped(n.Shape, n.Args[0].Shape, g.dims))
	case graph.Reduce:
		from := n.Args[0].Shape
		axes, row := make([]affine, len(from)), spread(from.Pick(n.Axes()), g.inner)
		for i, a := range from.Others(n.Axes()) {
			axes[a] = u.index.axes[i]
		}
		for i, a := range n.Axes() {
			axes[a] = row.axes[i]
		}
		for _, arg := range n.Args {
			ask(arg, index{axes: axes})
		}
	case graph.Contract:
		c, left := n.Contraction(), n.Args[0].Shape
		rows := len(left) - c.Depth // with the batch
		depth := spread(left[rows:], g.inner).axes
		ask(n.Args[0], index{axes: slices.Concat(u.index.axes[:rows], depth)})
		ask(n.Args[1], index{axes: slices.Concat(u.index.axes[:c.Batch], depth, u.index.axes[rows:])})
	case graph.Gather:
		f.table(n.Args[0])
		g.loads++
		for _, arg := range n.Args[1:] {
			ask(arg, u.index)
		}
	}
}

// inMemory returns where all of n is, for a kernel that reads it at indices that
// are not known here. It forces n to be stored, unless n is an input with a suitable layout.
func (f *fuser) inMemory(n *node, dense bool) *Place {
	if n.direct != nil && (!dense || n.direct.Layout.Dense) {
		return n.direct
	}
	n.readers = len(f.groups)
	return f.pin(n)
}

// table returns where a Gather finds n, the array that it picks from.
func (f *fuser) table(n *graph.Node) *Place {
	if n == underViews(n) {
		return f.inMemory(f.of(n), false)
	}
	return f.table(n.Args[0]).through(n)
}

// underViews returns the array that n is a view of, if that is smaller or is in memory in any case, and otherwise n.
func underViews(n *graph.Node) *graph.Node {
	array := n
	for array.Kind == graph.View {
		array = array.Args[0]
	}
	k := array.Kind
	stored := k == graph.Input || k == graph.Assemble || k == graph.Scatter || array.IsStoredResult()
	if stored || array.Shape.Size() < n.Shape.Size() {
		return array
	}
	return n
}

// useIn returns g's use of n at ix, adding it if it is new.
func (n *node) useIn(g *group, ix index) *use {
	candidates := n.uses
	if n.byGroup != nil {
		candidates = n.byGroup[g]
	}
	for _, u := range slices.Backward(candidates) {
		if u.group == g && u.index.equal(ix) {
			return u
		}
	}
	u := &use{group: g, node: n, index: ix}
	n.uses = append(n.uses, u)
	// A constant may have a use in every group, and searching them all would take quadratic time.
	const few = 16
	if n.byGroup != nil {
		n.byGroup[g] = append(candidates, u)
	} else if len(n.uses) > few {
		n.byGroup = make(map[*group][]*use)
		for _, u := range n.uses {
			n.byGroup[u.group] = append(n.byGroup[u.group], u)
		}
	}
	if n.Kind != graph.Const {
		g.loads++
	}
	return u
}
