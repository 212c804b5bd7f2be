package fuse

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// A Window only changes the index, as a view does. Where it reaches outside its array, the index
// gains bounds. Each load at that index is masked by them, so the padding is never stored.

// bound says that an element exists only where 0 <= position < length.
type bound struct {
	position affine
	length   int
}

func (b bound) equal(other bound) bool {
	return b.length == other.length && b.position.equal(other.position)
}

// span returns the least and the greatest value of a over a box.
func (a affine) span(dims []int) (least, most int64) {
	least, most = a.offset, a.offset
	for d, step := range a.steps {
		travel := step * int64(dims[d]-1)
		least, most = least+min(travel, 0), most+max(travel, 0)
	}
	return least, most
}

// under returns the index into the array that the Window n looks at, over a box.
func (ix index) under(n *graph.Node, dims []int) index {
	at := ix.through(n.View())
	at.windowed, at.bounds = true, slices.Clip(at.bounds)
	for _, a := range n.View().Leaving(n.Args[0].Shape) {
		b := bound{at.axes[a], n.Args[0].Shape[a]}
		if least, most := b.position.span(dims); least < 0 || most >= int64(b.length) {
			at.bounds = append(at.bounds, b)
		}
	}
	return at
}

// overlaps reports whether some visits to an array of some size are enough to count as computing it again.
func overlaps(visits, size int) bool { return 2*float64(visits) > 3*float64(size) }

// inlinesUnderWindows decides where to compute an elementwise node that windows look at. If
// decided is false, the usual rules apply.
func (n *node) inlinesUnderWindows() (inlines, decided bool) {
	var windowed, bounded, operand bool
	visits := 0
	for _, u := range n.uses {
		windowed, bounded, operand = windowed || u.index.windowed, bounded || u.index.bounds != nil, operand || u.operand
		visits += layout.Shape(u.group.dims).Size() / layout.Shape(u.group.dims).Pick(u.group.rest(u.index)).Size()
	}
	again := overlaps(visits, n.Shape.Size())
	switch {
	case !windowed:
		return false, false
	case bounded && (n.Kind == graph.Gather || n.Op() == kernel.Check): // it could fail in the padding
		return false, true
	case n.Shape.Size() > n.reach: // broadcasting has blown it up, as with a pool's gradient for its windows
		return true, !again && !operand
	case n.Op() == kernel.Cast && !n.product && n.Type.Size() > n.Args[0].Type.Size():
		return false, false
	}
	return false, again || bounded && (operand || n.product)
}

// window returns the value of a Window, given that of its argument.
func (e *emitter) window(u *use, value kernel.Value) kernel.Value {
	own := u.index.under(u.node.Node, u.group.dims).bounds[len(u.index.bounds):]
	if len(own) == 0 || u.node.Fill().Bits == 0 && u.args[0].isMaskedLoad() {
		return value
	}
	return e.Apply(kernel.Select, e.mask(own), value, e.Const(u.node.Fill()))
}

// isMaskedLoad reports whether u is read from memory, and so is 0 outside its index's bounds.
func (u *use) isMaskedLoad() bool {
	switch n := u.node; {
	case u.index.bounds == nil:
		return false
	case !u.computed || n.direct != nil:
		return true
	case n.Kind == graph.View, n.Kind == graph.Reshape, n.Kind == graph.Result, n.Op() == kernel.Cast, n.Kind == graph.Window && n.Fill().Bits == 0:
		return u.args[0].isMaskedLoad()
	}
	return false
}

// mask returns whether all the bounds hold, or 0 if there are none.
func (e *emitter) mask(bounds []bound) (mask kernel.Value) {
	for _, b := range bounds {
		t := dtype.Int32
		if least, most := b.position.span(e.k.Dims); max(-least, most, most-least, int64(b.length)) > math.MaxInt32 {
			t = dtype.Int64
		}
		mask = e.Both(mask, e.Within(e.position(t, b.position), 0, int64(b.length)))
	}
	return mask
}
