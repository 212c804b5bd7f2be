package tile

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

// dim is a dimension of a region, such as its heads, queries, keys or features. It is longer than 1.
// A reshape may show it to be two, as when 32 heads are 8 groups of 4. It is then split into parts.
type dim struct {
	id, length int
	parts      dims
}

// dims is a list of dimensions, from the major to the minor.
type dims []*dim

// labels gives the dimensions that each axis of a node runs through. An axis of length 1 has none.
type labels []dims

// space makes the dimensions of a region.
type space struct{ made int }

// newDims returns a new dimension of some length, or none if that is 1.
func (s *space) newDims(length int) dims {
	if length == 1 {
		return nil
	}
	s.made++
	return dims{{id: s.made, length: length}}
}

func (s *space) newLabels(shape layout.Shape) labels {
	l := make(labels, len(shape))
	for a, length := range shape {
		l[a] = s.newDims(length)
	}
	return l
}

// flat returns the dimensions of all axes in order, with its parts in place of each that has been split.
func (l labels) flat() (all dims) {
	for _, ds := range l {
		all = ds.appendParts(all)
	}
	return slices.Clip(all)
}

func (ds dims) appendParts(all dims) dims {
	const usual = 6
	for _, d := range ds {
		if d.parts != nil {
			all = d.parts.appendParts(all)
		} else {
			all = append(slices.Grow(all, max(usual-len(all), 1)), d)
		}
	}
	return all
}

func (ds dims) has(d *dim) bool { return slices.Contains(ds, d) }

func (ds dims) meets(other dims) bool { return slices.ContainsFunc(ds, other.has) }

func (ds dims) without(other dims) dims { return slices.DeleteFunc(slices.Clone(ds), other.has) }

func (ds dims) within(other dims) dims {
	return slices.DeleteFunc(slices.Clone(ds), func(d *dim) bool { return !other.has(d) })
}

func (ds dims) union(other dims) dims { return slices.Concat(ds, other.without(ds)) }

func (ds dims) sameSet(other dims) bool { return len(ds) == len(other) && len(ds.without(other)) == 0 }

func (ds dims) shape() layout.Shape {
	shape := make(layout.Shape, len(ds))
	for i, d := range ds {
		shape[i] = d.length
	}
	return shape
}

// reshaped deals the dimensions out to the axes of another shape, and splits any that lies across two.
// It reports false if one cannot be split evenly, as for (2, 3) to (3, 2).
func (s *space) reshaped(from labels, shape layout.Shape) (labels, bool) {
	rest, to := from.flat(), make(labels, len(shape))
	for a, length := range shape {
		for length > 1 {
			if d := rest[0]; length%d.length != 0 {
				if d.length%length != 0 {
					return nil, false
				}
				d.parts = slices.Concat(s.newDims(length), s.newDims(d.length/length))
				rest = slices.Concat(d.parts, rest[1:])
			}
			to[a], length, rest = append(to[a], rest[0]), length/rest[0].length, rest[1:]
		}
	}
	return to, true
}

// keepsAll reports whether n is a reshape, or a view that only transposes and broadcasts.
func keepsAll(n node) bool {
	if n.Kind != graph.View {
		return n.Kind == graph.Reshape
	}
	used := make([]bool, len(n.Shape))
	for a, from := range n.View().From {
		if length := n.Args[0].Shape[a]; length != 1 {
			if from.Start != 0 || from.Step != 1 || n.Shape[from.Axis] != length || used[from.Axis] {
				return false
			}
			used[from.Axis] = true
		}
	}
	return true
}

// rearranges reports whether n has each element of its argument once.
func rearranges(n node) bool { return keepsAll(n) && n.Shape.Size() == n.Args[0].Shape.Size() }

// ofArgument returns the labels of arg, given those of n. That is a Map, or keeps all of arg.
func (s *space) ofArgument(n, arg node, l labels) (labels, bool) {
	switch {
	case len(arg.Shape) == 0:
		return nil, true
	case n.Kind == graph.Map:
		return l, true
	case n.Kind == graph.Reshape:
		return s.reshaped(l, arg.Shape)
	}
	under := make(labels, len(arg.Shape))
	for a, from := range n.View().From {
		if arg.Shape[a] != 1 {
			under[a] = l[from.Axis]
		}
	}
	return under, true
}

// ofConsumer returns the labels of n, given those of an argument. It is a Map, or rearranges that.
func (s *space) ofConsumer(n node, l labels) (labels, bool) {
	switch n.Kind {
	case graph.Map:
		return l, true
	case graph.Reshape:
		return s.reshaped(l, n.Shape)
	}
	over := make(labels, len(n.Shape))
	for a, from := range n.View().From {
		if n.Args[0].Shape[a] != 1 {
			over[from.Axis] = l[a]
		}
	}
	return over, true
}
