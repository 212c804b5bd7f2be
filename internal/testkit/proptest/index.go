package proptest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft"
)

// entry is one part of an index expression.
type entry struct {
	text  string
	index weft.Index // unless it is by an array

	// picks lists the positions that it takes along each axis that it consumes.
	// That of a new axis is empty, and that of an array is not known here.
	picks   [][]int
	newAxis bool
	at      bool // it drops its axis
	by      bool
	window  bool // an array gives its start, and picks are counted from that
}

// takesArray reports whether e has an array among the step's operands.
func (e entry) takesArray() bool { return e.by || e.window }

// window returns x[start:start+n].
func window(n int) entry {
	return entry{text: fmt.Sprintf("%%s:+%d", n), picks: whole(n).picks, window: true}
}

// stride returns x[lo:hi:step] along an axis of length n. Either bound may be absent.
func stride(n int, lo, hi *int, step int) entry {
	// Walking backwards is walking forwards along the mirrored axis.
	mirror := func(i int) int { return either(step < 0, n-1-i, i) }
	bound := func(i *int, otherwise int) (string, int) {
		if i == nil {
			return "", otherwise
		}
		return fmt.Sprint(*i), mirror(either(*i < 0, *i+n, *i))
	}
	loText, first := bound(lo, 0)
	hiText, end := bound(hi, n)
	picks := []int{}
	for i := max(first, 0); i < min(end, n); i += max(step, -step) {
		picks = append(picks, mirror(i))
	}

	index := weft.All()
	switch {
	case lo != nil && hi != nil:
		index = weft.Range(*lo, *hi)
	case lo != nil:
		index = weft.From(*lo)
	case hi != nil:
		index = weft.Until(*hi)
	}
	return entry{text: fmt.Sprintf("%s:%s:%d", loText, hiText, step), index: index.Step(step), picks: [][]int{picks}}
}

func whole(n int) entry {
	return entry{text: ":", index: weft.All(), picks: stride(n, nil, nil, 1).picks}
}

func ellipsis(shape []int) entry {
	e := entry{text: "...", index: weft.Ellipsis()}
	for _, n := range shape {
		e.picks = append(e.picks, whole(n).picks...)
	}
	return e
}

// entry returns a random one for an axis of length n.
func (g *generator) entry(n int) entry {
	if g.chance(3) {
		return whole(n)
	}
	if n > 0 && g.chance(5) {
		i := g.IntN(2*n) - n
		return entry{text: fmt.Sprint(i), index: weft.At(i), picks: [][]int{{(i + n) % n}}, at: true}
	}
	bound := func() *int { return either(g.chance(2), nil, new(g.IntN(2*n+5)-n-2)) }
	draw := func() entry { return stride(n, bound(), bound(), pick(g, []int{1, 1, 1, 2, 3, -1, -1, -2, 7})) }
	e := draw()
	for len(e.picks[0]) <= n/8 && n > 0 && !g.chance(10) {
		e = draw()
	}
	return e
}

// expression returns random entries for shape, by arrays along the given axes.
func (g *generator) expression(shape, byAxes []int) []entry {
	var entries []entry
	elided, rank := false, len(shape)
	for a := 0; a < len(shape); {
		switch n := g.IntN(len(shape) - a + 1); {
		case rank < maxRank && g.chance(10):
			entries, rank = append(entries, entry{text: "None", index: weft.NewAxis(), newAxis: true}), rank+1
		case !elided && g.chance(6) && !slices.ContainsFunc(byAxes, func(by int) bool { return a <= by && by < a+n }):
			entries, a, elided = append(entries, ellipsis(shape[a:a+n])), a+n, true
		case slices.Contains(byAxes, a):
			entries, a = append(entries, entry{text: "%s", by: true}), a+1
		default:
			entries, a = append(entries, g.entry(shape[a])), a+1
		}
	}
	for !elided && len(entries) > 0 && entries[len(entries)-1].text == ":" {
		entries = entries[:len(entries)-1]
	}
	return entries
}

func indexStep(entries []entry) step {
	texts := make([]string, len(entries))
	for i, e := range entries {
		texts[i] = e.text
	}
	return step{
		text: "%s[" + strings.Join(texts, ", ") + "]",
		view: !slices.ContainsFunc(entries, entry.takesArray),
		want: func(in []tensor) expectation { return exactly(index(in[0], entries, in[1:])) },
		run:  func(in []weft.Operand) *weft.Array { return in[0].(*weft.Array).Slice(specsOf(entries, in[1:])...) },
	}
}

func specsOf(entries []entry, arrays []weft.Operand) []weft.Index {
	specs := make([]weft.Index, len(entries))
	for i, e := range entries {
		if specs[i] = e.index; e.by {
			specs[i], arrays = weft.By(arrays[0].(*weft.Array)), arrays[1:]
		} else if e.window {
			specs[i], arrays = weft.RangeAt(arrays[0].(*weft.Array), len(e.picks[0])), arrays[1:]
		}
	}
	return specs
}

// pickedAt returns how many of the result's axes precede those that the arrays
// pick along. If the arrays and integers are not all neighbours, none does.
func pickedAt(entries []entry) int {
	advanced := func(e entry) bool { return e.by || e.at }
	first := slices.IndexFunc(entries, advanced)
	if first < 0 {
		return 0
	}
	rest := entries[first:]
	for len(rest) > 0 && advanced(rest[0]) {
		rest = rest[1:]
	}
	if slices.ContainsFunc(rest, advanced) {
		return 0
	}
	axes := 0
	for _, e := range entries[:first] {
		axes += either(e.newAxis, 1, len(e.picks))
	}
	return axes
}

// index is NumPy's x[entries], with an array for each entry that takes one.
func index(x tensor, entries []entry, arrays []tensor) tensor {
	var shapes [][]int
	for _, a := range arrays { // a window's start has no axes
		shapes = append(shapes, a.shape)
	}
	picked, _ := broadcast(shapes...)
	first := pickedAt(entries)

	var shape []int                     // without the picked axes, until the end
	var sources []func(index []int) int // one for each axis of x
	keep := func(picks []int) {
		axis := len(shape) + either(len(shape) < first, 0, len(picked))
		shape, sources = append(shape, len(picks)), append(sources, func(index []int) int { return picks[index[axis]] })
	}
	for _, e := range entries {
		switch {
		case e.newAxis:
			shape = append(shape, 1)
		case e.at:
			sources = append(sources, func([]int) int { return e.picks[0][0] })
		case e.by:
			by, n := arrays[0], x.shape[len(sources)]
			arrays, sources = arrays[1:], append(sources, func(index []int) int {
				return (int(by.at(index[first:][:len(picked)]).Int()) + n) % n
			})
		case e.window:
			n := x.shape[len(sources)]
			start := (int(arrays[0].data[0].Int()) + n) % n
			keep(whole(n).picks[0][start:][:len(e.picks[0])])
			arrays = arrays[1:]
		default:
			for _, picks := range e.picks {
				keep(picks)
			}
		}
	}
	for _, n := range x.shape[len(sources):] {
		keep(whole(n).picks[0])
	}
	return x.remap(slices.Insert(shape, first, picked...), func(from, index []int) {
		for a, source := range sources {
			from[a] = source(index)
		}
	})
}

func (g *generator) slice(x *node) *node { return g.apply(indexStep(g.expression(x.shape, nil)), x) }

// gather indexes a node by arrays, through Slice or Take.
func (g *generator) gather() {
	x := g.recent()
	if len(x.shape) == 0 || size(x.shape) == 0 {
		return
	}
	var axes []int
	var by []*node
	if !g.chance(4) {
		axes, by = g.indexArrays(x)
	}
	if len(axes) == 1 && g.chance(2) {
		g.apply(takeStep(x.shape, g.spell(axes, len(x.shape))[0]), x, by[0])
		return
	}
	entries, arrays := g.withWindows(x.shape, g.expression(x.shape, axes), by)
	g.apply(indexStep(entries), append([]*node{x}, arrays...)...)
}

// withWindows turns some ranges into windows, the first for certain if there is no array of
// indices. It returns the entries with their arrays in order, given those of the entries that are by one.
func (g *generator) withWindows(shape []int, entries []entry, by []*node) (_ []entry, arrays []*node) {
	axis := 0
	if len(entries) == 0 && len(shape) > 0 {
		entries = []entry{whole(shape[0])}
	}
	for i, e := range entries {
		if e.by {
			arrays, by, axis = append(arrays, by[0]), by[1:], axis+1
			continue
		}
		if len(e.picks) == 1 && !e.at && e.text != "..." && shape[axis] > 0 && (arrays == nil && by == nil || g.chance(3)) {
			length := min(len(e.picks[0]), 1+g.IntN(shape[axis]))
			if start := g.start(shape[axis], length); start != nil {
				entries[i], arrays = window(length), append(arrays, start)
			}
		}
		axis += len(e.picks)
	}
	return entries, arrays
}

// start returns a node with no axes at which a window fits an axis of length n, whatever the program's values.
func (g *generator) start(n, length int) *node {
	x := g.operand(func(shape []int) bool { return len(shape) == 0 }, func() []int { return nil })
	if x == nil {
		return nil
	}
	t := g.indexType(n)
	x = g.apply(elementwiseOp("Mod").step(), g.apply(conversion(t).step(), x), number(n-max(length, 1)+1))
	if t.IsSigned() && g.chance(2) {
		x = g.apply(elementwiseOp("Sub").step(), x, number(n))
	}
	return x
}

// indexType returns a random type for indices into an axis of length n.
func (g *generator) indexType(n int) weft.DType {
	return pick(g, []weft.DType{weft.Int64, weft.Int64, weft.Int32, weft.Uint32, weft.Uint64, either(n < 128, weft.Int8, weft.Int32)})
}

// indexArrays returns some of x's axes with a node to index each, or nil if it finds none.
func (g *generator) indexArrays(x *node) (axes []int, by []*node) {
	perm := g.Perm(len(x.shape))
	n := either(g.chance(2), 1, 1+g.IntN(len(perm)))
	axes, others, picked := slices.Sorted(slices.Values(perm[:n])), lengths(x.shape, perm[n:]), []int{}
	for _, a := range axes {
		positions := g.positions(x.shape[a], picked, others)
		if positions == nil {
			return nil, nil
		}
		by = append(by, positions)
		picked, _ = broadcast(picked, positions.shape)
	}
	return axes, by
}

func takeStep(shape []int, axis int) step {
	var entries []entry
	for _, n := range shape[:(axis+len(shape))%len(shape)] {
		entries = append(entries, whole(n))
	}
	s := indexStep(append(entries, entry{by: true}))
	s.text = fmt.Sprintf("Take(%%s, %%s, %d)", axis)
	s.run = func(in []weft.Operand) *weft.Array { return in[0].(*weft.Array).Take(in[1].(*weft.Array), axis) }
	return s
}

// positions returns a node that indexes an axis of length n, whatever the
// program's values. Its shape suits picked, and fits beside others.
func (g *generator) positions(n int, picked, others []int) *node {
	x := g.operand(func(shape []int) bool {
		common, ok := broadcast(shape, picked)
		return ok && g.fits(slices.Concat(common, others)) && g.fits(shape)
	}, func() []int { return g.related(either(len(picked) == 0, []int{g.length()}, picked)) })
	if x == nil {
		return nil
	}
	t := g.indexType(n)
	x = g.apply(elementwiseOp("Mod").step(), g.apply(conversion(t).step(), x), number(n))
	if t.IsSigned() && g.chance(2) {
		x = g.apply(elementwiseOp("Sub").step(), x, number(g.IntN(n+1)))
	}
	return x
}
