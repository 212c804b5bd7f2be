package graph

import (
	"slices"

	"github.com/weft/weft/internal/ir/layout"
)

// Dependence is how an array depends on the rows of some inputs.
type Dependence uint8

// The ways to depend on rows.
const (
	Independent Dependence = iota // any part of the rows gives all of it
	RowWise                       // each row gives its own stretch along one axis, in order
	Mixed                         // a part of the rows gives neither it nor a part of it
)

// Rows says what becomes of an array if its graph runs on the rows a part at a time.
type Rows struct {
	Dependence
	Axis  int   // if RowWise: where the rows lie
	Count int   // if RowWise: how many there are, which divides that axis's length
	Fault *Node // if Mixed: the first node that is

	varies axisSet // the other axes along which its elements may differ
}

// Rows tells how out depends on the rows of the inputs for which split is true. Those
// must have at least two, as an axis of length 1 leaves no mark on a graph.
//
// It errs towards Mixed. That covers whatever depends on a row's position, as when
// rows meet an array that is not split and differs along them, and on a Param, which
// each run has its own of. The result of an AllReduce or AllGather is Independent.
//
// One graph cannot show that a constant or a length was worked out from the number
// of rows. For that, trace a part too, and see whether the outputs are [Alike].
func (g *Graph) Rows(split func(slot int) bool, out *Node) Rows {
	rows := make([]Rows, out.ID+1)
	for _, n := range g.Nodes[:out.ID+1] {
		switch {
		case n.Kind == Input && split(n.Slot):
			rows[n.ID] = Rows{Dependence: RowWise, Count: n.Shape[0], varies: everyAxis.without(0)}
		case n.Kind == Input || n.Kind == Iota:
			rows[n.ID].varies = everyAxis
		case n.Kind == Param:
			rows[n.ID] = Rows{Dependence: Mixed, Fault: n}
		case n.Kind == Exchange:
			rows[n.ID] = exchanged(n, rows[n.Args[0].ID])
		case n.Kind == Reshape:
			rows[n.ID] = reshaped(n, rows[n.Args[0].ID])
		default:
			rows[n.ID] = combined(n, rows)
		}
	}
	return rows[out.ID]
}

// axisSet has a bit for each axis.
type axisSet uint64

const everyAxis = ^axisSet(0)

func (s axisSet) has(axis int) bool        { return s>>axis&1 != 0 }
func (s axisSet) with(axis int) axisSet    { return s | 1<<axis }
func (s axisSet) without(axis int) axisSet { return s &^ (1 << axis) }

func exchanged(n *Node, arg Rows) Rows {
	switch p := n.Collective.Pattern; {
	case p == AllReduce && arg.Dependence == RowWise: // it has a part's rows, and so lines up with any part
		return Rows{varies: everyAxis.without(arg.Axis)}
	case p == AllReduce || p == AllGather:
		return Rows{varies: everyAxis}
	}
	return Rows{Dependence: Mixed, Fault: n}
}

// reshaped keeps the rows if some axis starts where theirs did, and gives each a whole stretch.
func reshaped(n *Node, arg Rows) Rows {
	if arg.Dependence == Mixed || arg.Dependence == Independent && arg.varies == 0 {
		return arg
	}
	from, r := n.Args[0].Shape, Rows{varies: everyAxis}
	for a, length := range from {
		b := axisAfter(n.Shape, from[:a].Size())
		switch {
		case arg.Dependence == RowWise && a == arg.Axis:
			if b < 0 || n.Shape[b]%arg.Count != 0 {
				return Rows{Dependence: Mixed, Fault: n}
			}
			r = Rows{Dependence: RowWise, Axis: b, Count: arg.Count, varies: r.varies.without(b)}
		case b >= 0 && n.Shape[b] == length && !arg.varies.has(a):
			r.varies = r.varies.without(b)
		}
	}
	return r
}

// axisAfter returns the axis, longer than 1, that follows those with some number of positions in all, or -1.
func axisAfter(shape layout.Shape, positions int) int {
	for a, length := range shape {
		if length > 1 && shape[:a].Size() == positions {
			return a
		}
	}
	return -1
}

// combined follows each argument's axes into n. Rows must arrive whole, all along
// one axis, and nothing else may differ along that.
func combined(n *Node, rows []Rows) Rows {
	r, mixed := Rows{varies: ownAxes(n)}, Rows{Dependence: Mixed, Fault: n}
	if i := slices.IndexFunc(n.Args, func(arg *Node) bool { return rows[arg.ID].Dependence == Mixed }); i >= 0 {
		return rows[n.Args[i].ID]
	}
	for i, x := range n.Args {
		arg := rows[x.ID]
		for a := range x.Shape {
			switch b, whole := follow(n, i, a); {
			case arg.Dependence == RowWise && a == arg.Axis:
				if !whole || r.Dependence == RowWise && (r.Axis != b || r.Count != arg.Count) {
					return mixed
				}
				r.Dependence, r.Axis, r.Count = RowWise, b, arg.Count
			case b >= 0 && arg.varies.has(a):
				r.varies = r.varies.with(b)
			}
		}
	}
	if r.Dependence == RowWise && r.varies.has(r.Axis) {
		return mixed
	}
	return r
}

// ownAxes returns the axes along which n treats positions differently, whatever its arguments hold.
func ownAxes(n *Node) (own axisSet) {
	switch n.Kind {
	case Scan:
		return own.with(n.Axes[0])
	case Sort:
		return own.with(len(n.Shape) - 1)
	case Assemble, Scatter:
		for i, x := range n.Args {
			var covered axisSet
			for a := range x.Shape {
				if b, whole := follow(n, i, a); whole {
					covered = covered.with(b)
				}
			}
			own |= ^covered
		}
	}
	return own
}

// follow returns the axis of n that axis a of its argument i becomes, or -1 if there
// is no one such. It is whole if each position there is read from the same position alone.
func follow(n *Node, i, a int) (axis int, whole bool) {
	from, last := n.Args[i].Shape, len(n.Args[i].Shape)-1
	switch axis = a; {
	case n.Kind == View, n.Kind == Gather && i == 0:
		source := n.View.From[a]
		if source.Step == 0 {
			return -1, false
		}
		return source.Axis, source.Start == 0 && source.Step == 1 && n.Shape[source.Axis] == from[a]
	case n.Kind == Reduce:
		axis = slices.Index(from.Others(n.Axes), a)
	case n.Kind == MatMul && a == last-i, n.Kind == Scan && a == n.Axes[0], n.Kind == Sort && a == last:
		axis = -1
	case n.Kind == Assemble:
		axis = axisWithStride(n.Shape, n.Parts[i].Layout.Strides[a])
	case n.Kind == Scatter && i > 0:
		if axis = slices.Index(n.View.From, layout.Source{Axis: a, Step: 1}); !slices.Equal(from, n.View.Shape) {
			axis = -1
		}
	}
	return axis, axis >= 0 && n.Shape[axis] == from[a]
}

// axisWithStride returns the axis, longer than 1, that has some stride in a dense array, or -1.
func axisWithStride(shape layout.Shape, stride int64) int {
	for a, s := range shape.Strides() {
		if s == stride && shape[a] > 1 {
			return a
		}
	}
	return -1
}
