package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// traits are the facts about a node that follow from its arguments.
type traits struct {
	// direct is set for an input and its views, which are simply loaded.
	direct *Place

	// savable is set for a small view of an array that is updated. The view may have to be
	// copied before the update, so views of it must read that copy and not the array.
	savable bool

	// flat says that the node can be computed at a row-major position, with
	// no index for each axis.
	flat bool

	// These describe the elementwise work behind the node, back to the nearest arrays
	// that are inputs or reductions. weight is the instructions that one element costs.
	// reach is the size of the largest of those arrays, and product says that one is a contraction.
	weight, reach int
	product       bool
	// ownWeight is weight without the work under large broadcasts, which many elements share.
	// So x - mean is cheap to compute again, although the mean takes a division.
	ownWeight int

	// unpacked says that the work includes shifting several fields out of each of some words, as
	// that on quantised weights does. The words are the smaller array by design.
	unpacked bool

	// sources has a bit for each input and parameter that the node depends on, modulo 64.
	sources uint64
}

const heavy = 1 << 20 // the cap on weights, which would otherwise double with each diamond

func (f *fuser) survey(from *graph.Node) {
	n := f.of(from)
	n.Node = from
	for _, arg := range n.Args {
		n.sources |= f.of(arg).sources
	}
	switch n.Kind {
	case graph.Input:
		n.direct = &Place{Buffer: n.Slot(), Layout: n.Layout()}
		n.weight, n.reach, n.sources = 1, n.Layout().Size, 1<<(n.Slot()%64)
	case graph.Param: // such as a word of a random key
		n.flat, n.sources = true, 1<<(63-n.Slot()%64)
	case graph.Const, graph.Iota, graph.Empty:
		n.flat = true
	case graph.View, graph.Window, graph.Reshape:
		arg := f.of(n.Args[0])
		n.weight, n.reach, n.product = arg.weight, min(arg.reach, n.Shape.Size()), arg.product
		n.unpacked = arg.unpacked
		// A reshape can always have its argument stored, and so made flat.
		n.flat = n.Kind == graph.Reshape || n.Kind == graph.View && arg.Shape.Size() == 1
		if n.Kind == graph.Window && overlaps(n.Shape.Size(), arg.Shape.Size()) { // so the argument will be in memory
			n.weight, n.product = 1, false
		}
		if arg.direct != nil && !arg.savable {
			n.direct = arg.direct.through(from)
		}
		if array := arg.updated; array != nil && n.isPartOf(array) {
			n.savable = true
		} else if array != nil {
			n.updated = array
		}
	case graph.Map:
		n.weight, n.flat = n.Op().Cost(), true
		for _, arg := range n.Args {
			arg := f.of(arg)
			n.weight, n.reach = min(n.weight+arg.weight, heavy), max(n.reach, arg.reach)
			n.flat, n.product = n.flat && (arg.flat || len(arg.Shape) == 0), n.product || arg.product
			n.unpacked = n.unpacked || arg.unpacked
		}
		n.unpacked = n.unpacked || n.Op() == kernel.Shr && isRepeated(f.of(n.Args[0])) && isRepeated(f.of(n.Args[1]))
	case graph.Gather:
		n.weight, n.reach = windowWeight, n.Shape.Size()
		if slices.ContainsFunc(n.Indices(), func(index *graph.Node) bool { return index.Varying() != nil }) {
			n.weight = gatherWeight
		}
	default:
		n.weight, n.reach, n.product = 1, n.Shape.Size(), n.Kind == graph.Contract
	}
	n.ownWeight = f.ownWeight(n)
	if n.direct != nil {
		n.flat = n.direct.Layout.Reshape(layout.Shape{n.Shape.Size()}) != nil // it is evenly spaced
	}
}

func (f *fuser) ownWeight(n *node) int {
	const often = 16
	switch size := n.Shape.Size(); {
	case n.Kind == graph.View && size > often*max(n.Args[0].Shape.Size(), f.LaunchPoints):
		return min(n.weight, 1)
	case n.Kind == graph.View || n.Kind == graph.Reshape:
		return f.of(n.Args[0]).ownWeight
	case n.Kind == graph.Map:
		weight := n.Op().Cost()
		for _, arg := range n.Args {
			weight = min(weight+f.of(arg).ownWeight, heavy)
		}
		return weight
	}
	return n.weight
}

// isRepeated reports whether n is a broadcast of a smaller array.
func isRepeated(n *node) bool { return n.Kind == graph.View && n.Args[0].Shape.Size() < n.Shape.Size() }

// through returns the place of a View, a Window or a Reshape of p, if strides can express it.
func (p *Place) through(n *graph.Node) *Place {
	if n.Pads() {
		return nil
	} else if n.Kind != graph.Reshape {
		l, offset := p.Layout.View(n.View())
		return &Place{p.Buffer, p.Offset + offset, l}
	}
	if l := p.Layout.Reshape(n.Shape); l != nil {
		return &Place{p.Buffer, p.Offset, l}
	}
	return nil
}
