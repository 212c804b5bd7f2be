package tile

import (
	"encoding/binary"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// term is a formula for a node at each point of some dimensions. It has no views:
// an array that is broadcast or transposed just has other dimensions.
type term struct {
	node node // a Const, an Iota, a Map, a Contract or a Reduce's Result, unless the term is a leaf
	leaf bool // the node is computed elsewhere, and read from memory
	args []*term
	// dims has those that it varies along. For a leaf or an Iota, they are in the order of its elements.
	dims  dims
	depth dims // what a Contract or a Reduce goes over
}

const (
	// maxTerms bounds what a region computes itself. The rest is read from memory.
	maxTerms = 2048
	// cheapWeight is how many instructions an operand may cost each time that a tile reads it.
	cheapWeight = 10
)

func (t *term) op() kernel.Op {
	if t.leaf {
		return kernel.Invalid
	}
	return t.node.Op()
}

func (t *term) is(kind graph.Kind) bool { return !t.leaf && t.node.Kind == kind }

// isNumber reports whether t is a constant with some value.
func (t *term) isNumber(x float64) bool { return t.is(graph.Const) && t.node.Scalar().Float() == x }

// isPositive reports whether t is a constant above 0.
func (t *term) isPositive() bool { return t.is(graph.Const) && t.node.Scalar().Float() > 0 }

// mapOf returns the term that applies the op of the Map n to some arguments.
func mapOf(n node, args ...*term) *term {
	t := &term{node: n, args: args}
	for _, arg := range args {
		t.dims = t.dims.union(arg.dims)
	}
	return t
}

// walk returns some terms and all that they are made of, each once and after its arguments.
// It does not look inside those for which stop holds, unless stop is nil.
func walk(roots []*term, stop func(*term) bool) (all []*term) {
	const few = 64 // up to this many, a search of the list is quicker than a map
	all = make([]*term, 0, 16)
	var seen map[*term]bool
	var visit func(t *term)
	visit = func(t *term) {
		if seen[t] || slices.Contains(all[:min(len(all), few)], t) {
			return
		}
		if stop == nil || !stop(t) {
			for _, arg := range t.args {
				visit(arg)
			}
		}
		if all = append(all, t); len(all) > few {
			if seen == nil {
				seen = make(map[*term]bool)
			}
			seen[t] = true
		}
	}
	for _, t := range roots {
		visit(t)
	}
	return all
}

// termOf returns the formula for n with some labels. Equal formulas are the same pointer.
func (r *region) termOf(n node, l labels) *term {
	if len(n.Shape) == 0 {
		l = nil
	}
	key := binary.AppendVarint(make([]byte, 0, 32), int64(n.ID))
	for _, d := range l.flat() {
		key = binary.AppendVarint(key, int64(d.id))
	}
	t := r.terms[string(key)]
	if t == nil {
		t = r.newTerm(n, l)
		r.terms[string(key)] = t
	}
	return t
}

func (r *region) newTerm(n node, l labels) *term {
	if t := r.rowResult(n, l.flat()); t != nil {
		return t
	}
	t := &term{node: n, dims: l.flat()}
	switch {
	case n.Kind == graph.Const || n.Kind == graph.Iota:
		return t
	case n.Kind == graph.Contract && r.labels[n] != nil:
		c := n.Contraction()
		rows, sum := len(n.Args[0].Shape)-c.Depth, r.privateLabels(n, n.Args[0].Shape.Pick(n.Axes()))
		t.args = []*term{r.termOf(n.Args[0], slices.Concat(l[:rows], sum)), r.termOf(n.Args[1], slices.Concat(l[:c.Batch], sum, l[rows:]))}
		t.depth = sum.flat()
		return t
	case !r.looksInside(n, t.dims):
	case n.Kind == graph.Map:
		for _, arg := range n.Args {
			under, _ := r.ofArgument(n, arg, l)
			t.args = append(t.args, r.termOf(arg, under))
		}
		return mapOf(n, t.args...)
	default:
		if under, ok := r.ofArgument(n, n.Args[0], l); ok {
			return r.termOf(n.Args[0], under)
		}
	}
	t.leaf = true
	return t
}

func (r *region) privateLabels(n node, shape layout.Shape) labels {
	if r.private[n] == nil {
		r.private[n] = r.newLabels(shape)
	}
	return r.private[n]
}

// looksInside reports whether n, which runs through some dimensions, is best written in terms of its arguments.
func (r *region) looksInside(n node, along dims) bool {
	switch {
	case !isElementwise(n) && !keepsAll(n):
		return false
	case r.labels[n] != nil || r.inlined[n]:
		return true
	case len(r.terms) > maxTerms || r.groups[n] != nil:
		return false
	case n.Kind != graph.Map: // a plain leaf needs no looking into, which might split dimensions in vain
		arg := n.Args[0]
		return !rearranges(n) || arg.Kind == graph.Iota || arg.Kind == graph.Result || r.looksInside(arg, along)
	}
	return !n.Type.IsFloat() && n.Type.Size() != 2 && len(along.without(r.scores())) == 0 || r.isQuadratic(along) || weight(n, 0) <= cheapWeight
}

// isQuadratic reports whether some dimensions include both a row and a column of the scores, as those of a bias do.
func (r *region) isQuadratic(along dims) bool {
	rows, columns := r.sides()
	return along.meets(rows) && along.meets(columns)
}

// weight adds to spent the instructions that compute an element of n from arrays that are in memory
// in any case, such as a cache. It stops counting beyond cheapWeight.
func weight(n node, spent int) int {
	switch {
	case spent > cheapWeight:
	case n.Kind == graph.View || n.Kind == graph.Reshape:
		if n.Args[0].Shape.Size() >= n.Shape.Size() {
			return weight(n.Args[0], spent)
		}
	case isElementwise(n):
		spent += max(n.Op().Cost(), 1)
		for _, arg := range n.Args {
			if len(arg.Shape) > 0 {
				spent = weight(arg, spent)
			}
		}
	case n.Works() && n.Kind != graph.Iota && n.Base() == nil && n.Kind != graph.Assemble:
		return cheapWeight + 1 // the kernel that computes it can do the rest
	}
	return spent
}
