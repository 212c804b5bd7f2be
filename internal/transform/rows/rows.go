// Package rows finds out whether a function can run on its rows a part at a time,
// as Split and sharded programs need. It takes a graph, and tells how each output
// depends on the rows.
//
// It may import ir and sys.
package rows

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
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
	Axis  int         // if RowWise: where the rows lie
	Count int         // if RowWise: how many there are, which divides that axis's length
	Fault *graph.Node // if Mixed: the first node that is

	varies  axisSet // the other axes along which its elements may differ
	results *[]Rows // of a loop or a branch
}

// Of tells how each of outs depends on the rows of the inputs for which split is true. Those
// must have at least two, as an axis of length 1 leaves no mark on a graph.
//
// It errs towards Mixed. That covers whatever depends on a row's position, as when
// rows meet an array that is not split and differs along them, and on a Param, which
// each run has its own of. The result of an AllReduce or AllGather is Independent.
//
// One graph cannot show that a constant or a length was worked out from the number
// of rows. For that, trace a part too, and see whether the outputs are [Alike].
func Of(g *graph.Graph, split func(slot int) bool, outs ...*graph.Node) []Rows {
	if len(outs) == 0 {
		return nil
	}
	all := table(g, split, slices.MaxFunc(outs, func(a, b *graph.Node) int { return a.ID - b.ID }))
	return rowsOf(outs, all)
}

// ShapeFor returns the shape that an array has on count rows, given the one that it was traced with.
func (r Rows) ShapeFor(traced layout.Shape, count int) layout.Shape {
	shape := slices.Clone(traced)
	if r.Dependence == RowWise {
		shape[r.Axis] = shape[r.Axis] / r.Count * count
	}
	return shape
}

// table returns the dependence of each node up to out.
func table(g *graph.Graph, split func(slot int) bool, out *graph.Node) []Rows {
	return propagate(g.Nodes[:out.ID+1], func(input *graph.Node) Rows {
		if split(input.Slot()) {
			return Rows{Dependence: RowWise, Count: input.Shape[0], varies: everyAxis.without(0)}
		}
		return unsplit(input, nil)
	})
}

// propagate returns the dependence of each of a graph's first nodes, given that of an input.
func propagate(nodes []*graph.Node, ofInput func(*graph.Node) Rows) []Rows {
	rows := make([]Rows, len(nodes))
	for _, n := range nodes {
		if n.Kind == graph.Input {
			rows[n.ID] = ofInput(n)
		} else {
			rows[n.ID] = rules[n.Kind](n, rows)
		}
	}
	return rows
}

// rule gives a node's dependence from those of the nodes before it.
type rule func(n *graph.Node, rows []Rows) Rows

var rules [graph.Kinds]rule

// The table is filled here because its rules refer to it.
func init() {
	rules = [graph.Kinds]rule{
		graph.Input:      unsplit,
		graph.Param:      func(n *graph.Node, _ []Rows) Rows { return Rows{Dependence: Mixed, Fault: n} },
		graph.Const:      following(sameAxis, nil),
		graph.Iota:       unsplit,
		graph.Empty:      following(sameAxis, nil),
		graph.Map:        following(sameAxis, nil),
		graph.View:       following(viewAxis, nil),
		graph.Window:     following(viewAxis, windowed),
		graph.OverlapAdd: following(overlapAxis, uncovered(overlapAxis)),
		graph.Reshape:    reshaped,
		graph.Pairs:      following(pairsAxis, func(n *graph.Node) axisSet { return everyAxis << len(n.Args[0].Shape) }),
		graph.Reduce:     following(reduceAxis, nil),
		graph.Result:     picked,
		graph.Contract:   following(contractAxis, nil),
		graph.Gather:     following(viewAxis, nil),
		graph.Scan:       following(scanAxis, func(n *graph.Node) axisSet { return axisSet(0).with(n.Axes()[0]) }),
		graph.Call:       following(callAxis, mixedAxes),
		graph.Assemble:   following(assembleAxis, uncovered(assembleAxis)),
		graph.Scatter:    following(scatterAxis, uncovered(scatterAxis)),
		graph.Exchange:   exchanged,
		graph.Iterate:    iterated,
		graph.Branch:     branched,
	}
}

func unsplit(*graph.Node, []Rows) Rows { return Rows{varies: everyAxis} }

// axisSet has a bit for each axis.
type axisSet uint64

const everyAxis = ^axisSet(0)

func (s axisSet) has(axis int) bool        { return s>>axis&1 != 0 }
func (s axisSet) with(axis int) axisSet    { return s | 1<<axis }
func (s axisSet) without(axis int) axisSet { return s &^ (1 << axis) }

func exchanged(n *graph.Node, rows []Rows) Rows {
	arg := rows[n.Args[0].ID]
	switch p := n.Collective().Pattern; {
	case p == graph.AllReduce && arg.Dependence == RowWise: // it has a part's rows, and so lines up with any part
		return Rows{varies: everyAxis.without(arg.Axis)}
	case p == graph.AllReduce || p == graph.AllGather:
		return Rows{varies: everyAxis}
	}
	return Rows{Dependence: Mixed, Fault: n}
}

// reshaped keeps the rows if some axis starts where theirs did, and gives each a whole stretch.
func reshaped(n *graph.Node, rows []Rows) Rows {
	arg := rows[n.Args[0].ID]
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

// following returns the rule that follows each argument's axes into a node. Rows must
// arrive whole, all along one axis, and nothing else may differ along that. Positional,
// unless nil, gives the axes along which the node treats positions differently,
// whatever its arguments hold.
func following(follow axisMap, positional func(*graph.Node) axisSet) rule {
	return func(n *graph.Node, rows []Rows) Rows {
		var varies axisSet
		if positional != nil {
			varies = positional(n)
		}
		return combine(n, rows, follow, varies)
	}
}

func combine(n *graph.Node, rows []Rows, follow axisMap, varies axisSet) Rows {
	r, mixed := Rows{varies: varies}, Rows{Dependence: Mixed, Fault: n}
	if i := slices.IndexFunc(n.Args, func(arg *graph.Node) bool { return rows[arg.ID].Dependence == Mixed }); i >= 0 {
		return rows[n.Args[i].ID]
	}
	for i, x := range n.Args {
		arg := rows[x.ID]
		for a := range x.Shape {
			switch b := follow(n, i, a); {
			case arg.Dependence == RowWise && a == arg.Axis:
				if !isWhole(n, i, a, b) || r.Dependence == RowWise && (r.Axis != b || r.Count != arg.Count) {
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

// uncovered gives the axes of an update along which some piece covers only a part.
func uncovered(follow axisMap) func(*graph.Node) axisSet {
	return func(n *graph.Node) (axes axisSet) {
		for i, x := range n.Args {
			var covered axisSet
			for a := range x.Shape {
				if b := follow(n, i, a); isWhole(n, i, a, b) {
					covered = covered.with(b)
				}
			}
			axes |= ^covered
		}
		return axes
	}
}

// axisMap returns the axis of n that axis a of its argument i becomes, or -1 if there is none.
type axisMap func(n *graph.Node, i, a int) int

// isWhole reports whether each position along axis b of n is read from the same
// position alone along axis a of its argument i.
func isWhole(n *graph.Node, i, a, b int) bool {
	if b < 0 || n.Shape[b] != n.Args[i].Shape[a] {
		return false
	}
	if i == 0 && n.Kind == graph.Gather && slices.Contains(n.Axes(), a) || i > 0 && n.Kind == graph.Scatter && slices.Contains(n.Axes(), b) {
		return false // a window, whose start moves it
	}
	return !readsThroughView(n, i) || n.View().From[a] == layout.Source{Axis: b, Step: 1}
}

func readsThroughView(n *graph.Node, i int) bool {
	return i == 0 && (n.Kind == graph.View || n.Kind == graph.Window || n.Kind == graph.Gather)
}

func sameAxis(_ *graph.Node, _, a int) int { return a }

func pairsAxis(n *graph.Node, _, a int) int {
	if a == len(n.Shape) {
		return -1
	}
	return a
}

func viewAxis(n *graph.Node, i, a int) int {
	if !readsThroughView(n, i) {
		return a
	}
	if from := n.View().From[a]; from.Step != 0 {
		return from.Axis
	}
	return -1
}

// windowed gives the axes of a Window along which it slides or has padding.
func windowed(n *graph.Node) (axes axisSet) {
	for a, from := range n.View().From {
		for b := range from.Terms {
			if !isWhole(n, 0, a, b) {
				axes = axes.with(b)
			}
		}
	}
	return axes
}

func overlapAxis(n *graph.Node, _, a int) int {
	return slices.Index(n.View().From, layout.Source{Axis: a, Step: 1})
}

func reduceAxis(n *graph.Node, i, a int) int {
	return slices.Index(n.Args[i].Shape.Others(n.Axes()), a)
}

func contractAxis(n *graph.Node, i, a int) int {
	c := n.Contraction()
	rows := len(n.Args[0].Shape) - c.Depth // with the batch
	switch {
	case a < c.Batch, i == 0 && a < rows:
		return a
	case i == 1 && a >= c.Batch+c.Depth:
		return rows + a - c.Batch - c.Depth
	}
	return -1
}

func scanAxis(n *graph.Node, _, a int) int {
	if a == n.Axes()[0] {
		return -1
	}
	return a
}

func callAxis(n *graph.Node, i, a int) int {
	if a >= len(n.Args[i].Shape)-n.Routine().CoreAxes() && a != columnAxis(n, i) {
		return -1
	}
	return a
}

// columnAxis returns the core axis of argument i that acts as a batch axis, or -1 if there is none.
// A transform takes each column by itself, and so does a solve with its right-hand sides.
func columnAxis(n *graph.Node, i int) int {
	switch n.Routine().(type) {
	case kernel.Fourier:
		return len(n.Shape) - 2
	case kernel.ByColumn:
		if i == len(n.Args)-1 {
			return len(n.Shape) - 1
		}
	}
	return -1
}

// mixedAxes returns the axes of a routine's result along which it mixes elements: its core axes, less any [columnAxis].
func mixedAxes(n *graph.Node) axisSet {
	axes := everyAxis << (len(n.Args[0].Shape) - n.Routine().CoreAxes())
	if a := columnAxis(n, len(n.Args)-1); a >= 0 {
		return axes.without(a)
	}
	return axes
}

func assembleAxis(n *graph.Node, i, a int) int {
	return axisWithStride(n.Shape, n.Parts()[i].Layout.Strides[a])
}

func scatterAxis(n *graph.Node, i, a int) int {
	if i == 0 {
		return a
	}
	return overlapAxis(n, i, a)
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
