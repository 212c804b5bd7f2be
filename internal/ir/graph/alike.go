package graph

import (
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// Alike reports whether nodes of two traces of one function, on different numbers of
// rows, come from the same ops on the same constants, merging as many elements. If
// not, the function made use of that number. Shapes are otherwise not compared, and
// nor is anything that goes into a collective.
func Alike(a, b *Node) bool {
	seen := make(map[[2]*Node]bool)
	for pending := [][2]*Node{{a, b}}; len(pending) > 0; {
		pair := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; seen[pair] {
			continue
		}
		seen[pair] = true
		a, b := unshaped(pair[0]), unshaped(pair[1])
		if a.endsCollective() && b.endsCollective() {
			continue
		}
		if a.Kind != b.Kind || a.Type != b.Type || a.Op != b.Op || a.Bits != b.Bits || a.Slot != b.Slot ||
			len(a.Args) != len(b.Args) || !slices.Equal(a.measures(), b.measures()) {
			return false
		}
		for i := range a.Args {
			pending = append(pending, [2]*Node{a.Args[i], b.Args[i]})
		}
	}
	return true
}

// endsCollective reports whether n is an exchange, or a mean's division by the number of replicas.
func (n *Node) endsCollective() bool {
	return n.Kind == Exchange || n.Op == kernel.Div && n.Origin != nil && n.Origin.Name == "pmean"
}

// unshaped skips the nodes that only arrange elements, which a graph leaves out where lengths are 1.
func unshaped(n *Node) *Node {
	for n.Kind == Reshape || n.Kind == View && n.measures() == nil {
		n = n.Args[0]
	}
	return n
}

// measures returns the lengths and positions that n's elements depend on.
func (n *Node) measures() (all []int) {
	switch n.Kind {
	case Iota:
		return n.Shape
	case Reduce, Scan:
		return n.Args[0].Shape.Pick(n.Axes)
	case MatMul, Sort:
		return n.Args[0].Shape[len(n.Args[0].Shape)-1:]
	case View, Gather, Scatter:
		for _, from := range n.View.From {
			if from.Start != 0 || from.Step != 0 && from.Step != 1 {
				all = append(all, from.Start, from.Step)
			}
		}
	case Assemble:
		for _, part := range n.Parts {
			all = append(all, corner(n.Shape, part.Offset)...)
		}
	}
	return all
}

// corner returns the position along each axis of a dense array's element at some offset.
func corner(shape layout.Shape, offset int64) []int {
	at := make([]int, len(shape))
	for a, length := range slices.Backward(shape) {
		at[a], offset = int(offset%int64(length)), offset/int64(length)
	}
	return at
}
