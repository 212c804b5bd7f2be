package blocked

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

type node = *graph.Node

// Every array in this package is a scalar or has three axes. A vector is a matrix of one row or one column.
const (
	batchAxis = iota
	rowAxis
	columnAxis
)

func rows(x node) int    { return x.Shape[rowAxis] }
func columns(x node) int { return x.Shape[columnAxis] }

// resized returns x's shape with another number of rows and columns.
func resized(x node, rows, columns int) layout.Shape {
	return layout.Shape{x.Shape[batchAxis], rows, columns}
}

// builder adds nodes to a graph, which may be the body of a loop.
type builder struct {
	*graph.Graph
	// invariants lists the nodes of the graph around a body that the body reads.
	invariants *[]node
}

// flatten joins the leading axes of a stack of matrices into one.
func (b builder) flatten(x node) node {
	at := len(x.Shape) - 2
	return b.Reshape(x, layout.Shape{x.Shape[:at].Size(), x.Shape[at], x.Shape[at+1]})
}

// unflatten gives x the leading axes of a stack of matrices, and then some of its own.
func (b builder) unflatten(x, like node, core ...int) node {
	return b.Reshape(x, slices.Concat(like.Shape[:len(like.Shape)-2], layout.Shape(core)))
}

func (b builder) number(t dtype.DType, v int) node { return b.Const(dtype.Int(int64(v)).To(t)) }

func (b builder) zeros(t dtype.DType, shape layout.Shape) node {
	return b.Broadcast(b.number(t, 0), shape)
}

// apply is Map for operands that broadcast.
func (b builder) apply(op kernel.Op, args ...node) node {
	var shape layout.Shape
	for _, x := range args {
		shape, _ = layout.Broadcast(shape, x.Shape)
	}
	for i, x := range args {
		if len(x.Shape) > 0 {
			args[i] = b.Broadcast(x, shape)
		}
	}
	return b.Map(op, args...)
}

func (b builder) add(x, y node) node         { return b.apply(kernel.Add, x, y) }
func (b builder) sub(x, y node) node         { return b.apply(kernel.Sub, x, y) }
func (b builder) mul(x, y node) node         { return b.apply(kernel.Mul, x, y) }
func (b builder) less(x, y node) node        { return b.apply(kernel.Lt, x, y) }
func (b builder) equal(x, y node) node       { return b.apply(kernel.Eq, x, y) }
func (b builder) where(cond, x, y node) node { return b.apply(kernel.Select, cond, x, y) }
func (b builder) isZero(x node) node         { return b.equal(x, b.number(x.Type, 0)) }

// onlyWhere returns x where a condition holds, and else 0.
func (b builder) onlyWhere(cond, x node) node { return b.where(cond, x, b.number(x.Type, 0)) }

// div returns x/y. A real y divides each part of a complex x.
func (b builder) div(x, y node) node {
	if x.Type != y.Type {
		return b.Complex(b.div(b.Real(x), y), b.div(b.Imag(x), y))
	}
	return b.apply(kernel.Div, x, y)
}

// addProduct returns z + x×y, as one instruction if the device has that.
func (b builder) addProduct(z, x, y node) node {
	if z.Type.IsComplex() {
		return b.add(z, b.mul(x, y))
	}
	return b.apply(kernel.MulAdd, x, y, z)
}

// subProduct returns z - x×y. It negates x, which had best be the smaller array.
func (b builder) subProduct(z, x, y node) node { return b.addProduct(z, b.Map(kernel.Neg, x), y) }

// minusProduct returns z - x·y. A shallow product is written out term by term, so that it can share a kernel with a reduction.
func (b builder) minusProduct(z, x, y node) node {
	if columns(x) > maxUnrolled || rows(x) > 1 {
		return b.sub(z, b.MatMul(x, y))
	}
	for k := range columns(x) {
		z = b.subProduct(z, b.columnRange(x, k, k+1), b.rowRange(y, k, k+1))
	}
	return z
}

// maxUnrolled is the most rows whose steps are written out in one kernel.
const maxUnrolled = 8

// positions returns 0, 1, 2, … along one axis, as Int32.
func (b builder) positions(axis, n int) node {
	shape := layout.Shape{1, 1, 1}
	shape[axis] = n
	return b.View(b.Iota(dtype.Int32, n), layout.Place(layout.Shape{n}, shape, []int{axis}))
}

// indices returns the row and the column of each element of x, in shapes that broadcast.
func (b builder) indices(x node) (row, column node) {
	return b.positions(rowAxis, rows(x)), b.positions(columnAxis, columns(x))
}

// reduceRows merges the elements of each row, and returns a column for each accumulator.
func (b builder) reduceRows(r *kernel.Reducer, args ...node) []node {
	results := b.Reduce(r, []int{columnAxis}, args...)
	for i, x := range results {
		results[i] = b.View(x, layout.Place(x.Shape, resized(x, rows(x), 1), []int{batchAxis, rowAxis}))
	}
	return results
}

// loop is a loop with a count. Its body takes a step's number, the carries and the slices. It
// returns the next carries, and then what is to be stacked. It reads any other array through [builder.outer].
type loop struct {
	steps    int
	stride   int // the steps are numbered 0, stride, 2×stride, …, as Int32
	reverse  bool
	launched bool // as in [graph.Loop]
	carries  []node
	slices   []node // from [builder.split]
}

// run returns the last carries of a loop, and then its stacks.
func (b builder) run(l loop, body func(b builder, step node, carries, slices []node) []node) []node {
	numbers := b.Map(kernel.Mul, b.Iota(dtype.Int32, l.steps), b.number(dtype.Int32, max(l.stride, 1)))
	args := slices.Concat(l.carries, l.slices, []node{numbers})
	inner, carries, last := builder{new(graph.Graph), new([]node)}, len(l.carries), len(args)-1
	inner.Origin = b.Origin
	for i, x := range args {
		shape := x.Shape
		if i >= carries {
			shape = shape[1:]
		}
		inner.Input(layout.Dense(x.Type, shape))
	}
	in := slices.Clone(inner.Inputs)
	f := graph.Body{Graph: inner.Graph, Outputs: body(inner, in[last], in[:carries], in[carries:last])}
	if l.steps > 1 {
		return b.Loop(&graph.Loop{Body: f, Carries: carries, Slices: len(args) - carries, Steps: l.steps, Reverse: l.reverse, Launched: l.launched}, append(args, *inner.invariants...)...)
	}
	for i := carries; i < last; i++ {
		args[i] = b.view(args[i], layout.Pick(args[i].Shape, 0, 0))
	}
	args[last] = b.number(dtype.Int32, 0)
	results := b.Call(f, append(args, *inner.invariants...), nil)
	for i, x := range results[carries:] {
		results[carries+i] = b.Broadcast(x, slices.Concat(layout.Shape{1}, x.Shape))
	}
	return results
}

// outer returns what a loop's body sees of a node of the graph around it.
func (b builder) outer(x node) node {
	if i := slices.Index(*b.invariants, x); i >= 0 {
		return b.Inputs[len(b.Inputs)-len(*b.invariants)+i]
	}
	*b.invariants = append(*b.invariants, x)
	return b.Input(x.Output(0))
}
