package graph

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// Input adds an array argument.
func (g *Graph) Input(l *layout.Layout) *Node {
	n := g.add(Node{Kind: Input, Type: l.Type, Shape: l.Shape, attrs: inputAttrs{len(g.Inputs), l}})
	g.Inputs = append(g.Inputs, n)
	return n
}

// Param adds a scalar argument that stands for a number.
func (g *Graph) Param(t dtype.DType) *Node { return g.param(t, Number) }

// Key adds the two parameters that are the words of a random key.
func (g *Graph) Key() []*Node {
	return []*Node{g.param(dtype.Uint32, KeyWord), g.param(dtype.Uint32, KeyWord)}
}

// ReplicaIndex adds the Int32 parameter that tells replicas apart.
func (g *Graph) ReplicaIndex() *Node { return g.param(dtype.Int32, ReplicaIndex) }

func (g *Graph) param(t dtype.DType, role Role) *Node {
	n := g.add(Node{Kind: Param, Type: t, attrs: paramAttrs{len(g.Params), role}})
	g.Params = append(g.Params, n)
	return n
}

// Keys returns how many random keys each run of g takes.
func (g *Graph) Keys() int {
	words := 0
	for _, p := range g.Params {
		if p.Role() == KeyWord {
			words++
		}
	}
	return words / 2
}

// Empty returns an array of any contents, to be the base of an update.
func (g *Graph) Empty(t dtype.DType, shape layout.Shape) *Node {
	return g.add(Node{Kind: Empty, Type: t, Shape: shape, tag: int32(len(g.Nodes))})
}

// Const returns a constant with no axes.
func (g *Graph) Const(s dtype.Scalar) *Node {
	return g.add(Node{Kind: Const, Type: s.Type, attrs: constAttrs(s)})
}

// Iota returns the first n natural numbers, as Int32 or Int64.
func (g *Graph) Iota(t dtype.DType, n int) *Node {
	return g.add(Node{Kind: Iota, Type: t, Shape: layout.Shape{n}})
}

// Map applies op to each element, for the ops whose type follows from their operands.
func (g *Graph) Map(op kernel.Op, args ...*Node) *Node {
	t := args[len(args)-1].Type
	if op.Compares() {
		t = dtype.Bool
	}
	return g.typed(op, t, slices.Clone(args))
}

// MapLike applies the op of the Map n, with n's type, to other operands.
func (g *Graph) MapLike(n *Node, args ...*Node) *Node {
	return g.typed(n.Op(), n.Type, slices.Clone(args))
}

// MapAs applies an op whose result has a given type.
func (g *Graph) MapAs(op kernel.Op, t dtype.DType, args ...*Node) *Node {
	return g.typed(op, t, slices.Clone(args))
}

func (g *Graph) typed(op kernel.Op, t dtype.DType, args []*Node) *Node {
	n := Node{Kind: Map, Type: t, Args: args, attrs: mapAttrs(op)}
	for _, arg := range args {
		if len(arg.Shape) > 0 {
			n.Shape = arg.Shape
		}
	}
	return g.add(n)
}

// Assert returns code, an Int64, and fails the call wherever that is not 0. The code holds a fault.Reason.
// Like an index, it must be kept from failing by any pass that computes it where the program would not.
func (g *Graph) Assert(code *Node) *Node {
	return g.Map(kernel.Check, g.Map(kernel.Eq, code, g.Const(dtype.Int(0))), code, code)
}

// Cast converts x to t.
func (g *Graph) Cast(x *Node, t dtype.DType) *Node {
	switch {
	case x.Type == t:
		return x
	case x.Kind == Const:
		return g.Const(x.Scalar().To(t))
	}
	return g.typed(kernel.Cast, t, []*Node{x})
}

// Bitcast reinterprets the bits of x as a type of the same size. Neither is Bool.
func (g *Graph) Bitcast(x *Node, t dtype.DType) *Node {
	if x.Type == t {
		return x
	}
	return g.typed(kernel.Bitcast, t, []*Node{x})
}

// View returns x seen through v, which does not slide. See also [Graph.Window].
func (g *Graph) View(x *Node, v *layout.View) *Node {
	unchanged := slices.Equal(x.Shape, v.Shape)
	for a, from := range v.From {
		unchanged = unchanged && (x.Shape[a] == 1 || from == layout.Source{Axis: a, Step: 1})
	}
	if unchanged {
		return x
	}
	return g.add(Node{Kind: View, Type: x.Type, Shape: v.Shape, Args: []*Node{x}, attrs: viewAttrs{v}})
}

// MoveAxis returns x with one of its axes in another position. Both must be valid.
func (g *Graph) MoveAxis(x *Node, from, to int) *Node {
	v, _ := layout.MoveAxis(x.Shape, from, to)
	return g.View(x, v)
}

// Broadcast stretches x to a shape that it is known to fit.
func (g *Graph) Broadcast(x *Node, shape layout.Shape) *Node {
	if slices.Equal(x.Shape, shape) {
		return x
	}
	return g.View(x, layout.Place(x.Shape, shape, layout.Span(len(shape)-len(x.Shape), len(x.Shape))))
}

// Reshape returns x's elements, in row-major order, with another shape.
func (g *Graph) Reshape(x *Node, shape layout.Shape) *Node {
	if x.Kind == Reshape {
		x = x.Args[0]
	}
	if slices.Equal(x.Shape, shape) {
		return x
	}
	return g.add(Node{Kind: Reshape, Type: x.Type, Shape: shape, Args: []*Node{x}})
}

// Reduce merges the tuples in args, which have one shape, along the ascending
// axes. It returns one array, without those axes, for each accumulator.
func (g *Graph) Reduce(r *kernel.Reducer, axes []int, args ...*Node) []*Node {
	from := args[0].Shape
	shape := from.Pick(from.Others(axes))
	results := make([]*Node, len(args))
	for i, identity := range r.Identity {
		switch from.Pick(axes).Size() {
		case 0:
			results[i] = g.Broadcast(g.Const(identity), shape)
		case 1:
			results[i] = g.Reshape(args[i], shape)
		default:
			tuple := g.add(Node{Kind: Reduce, Shape: shape, Args: slices.Clone(args), attrs: &reduceAttrs{r, axes, nil}})
			results[i] = g.result(tuple, i, identity.Type, shape)
		}
	}
	return results
}

func (g *Graph) result(tuple *Node, slot int, t dtype.DType, shape layout.Shape) *Node {
	return g.add(Node{Kind: Result, Type: t, Shape: shape, Args: []*Node{tuple}, attrs: resultAttrs(slot)})
}

// Contract returns the sums of products of two arrays, accumulated in some type.
// Their axes must be in the order that [Contraction] gives, which a View can arrange at no cost.
func (g *Graph) Contract(c Contraction, accumulator dtype.DType, left, right *Node) *Node {
	rows := len(left.Shape) - c.Depth
	shape := slices.Concat(left.Shape[:rows], right.Shape[c.Batch+c.Depth:])
	if left.Shape[rows:].Size() == 0 {
		return g.Broadcast(g.Const(dtype.Scalar{Type: accumulator}), shape)
	}
	return g.add(Node{Kind: Contract, Type: accumulator, Shape: shape, Args: []*Node{left, right}, attrs: c})
}

// MatMul multiplies stacks of matrices of one type, which it also sums in.
func (g *Graph) MatMul(a, b *Node) *Node {
	return g.Contract(Contraction{Batch: len(a.Shape) - 2, Depth: 1}, a.Type, a, b)
}

// Gather returns x seen through v, with the position along each of axes moved on by an
// index, which is read from an Int64 array of v's shape. A negative index counts from
// the end. None of those axes may be empty unless the result is.
//
// Along each of axes, v either stays at position 0, or starts there and takes steps of 1. The
// second is a window, and its index is the start. The call fails if an index is out of range, or
// if the whole window would not fit from there on. A start may differ from element to element,
// like any other index. Where it is broadcast, as it usually is, the loads are contiguous.
func (g *Graph) Gather(x *Node, v *layout.View, axes []int, indices ...*Node) *Node {
	return g.add(Node{Kind: Gather, Type: x.Type, Shape: v.Shape, Args: append([]*Node{x}, indices...), attrs: &indexAttrs{v, axes, nil}})
}

// Copy returns x as a computed array, which an output stores densely even if x
// is a view of an input.
func (g *Graph) Copy(x *Node) *Node { return g.typed(kernel.Cast, x.Type, []*Node{x}) }

// Replacing returns x as an array that is meant to take the storage of one that it is computed from. Only a flat
// kernel can work in place, so the fuser keeps reductions and products out of the kernel that stores it.
func (g *Graph) Replacing(x *Node) *Node {
	return g.add(Node{Kind: Map, Type: x.Type, Shape: x.Shape, Args: []*Node{x}, attrs: mapAttrs(kernel.Cast), tag: replacingTag})
}

// IsReplacing reports whether n came from [Graph.Replacing].
func (n *Node) IsReplacing() bool { return n.tag == replacingTag }

const replacingTag = -1

// Scan returns at each position the merge of x's elements up to it along an axis.
// The reducer has one accumulator. A thread or work-group takes a whole row.
func (g *Graph) Scan(r *kernel.Reducer, axis int, x *Node) *Node {
	if x.Shape[axis] <= 1 {
		return x
	}
	return g.add(Node{Kind: Scan, Type: x.Type, Shape: x.Shape, Args: []*Node{x}, attrs: &reduceAttrs{r, []int{axis}, nil}})
}

// CallRoutine returns the results of a routine.
func (g *Graph) CallRoutine(r kernel.Routine, args ...*Node) []*Node {
	layouts := r.Results(Layouts(args))
	tuple := g.add(Node{Kind: Call, Shape: layouts[0].Shape, Args: slices.Clone(args), attrs: callAttrs{r}})
	return g.results(tuple, len(layouts))
}

// Sort returns the first elements of x in order along its last axis, as
// [kernel.Sort] has it, and their positions.
func (g *Graph) Sort(x *Node, keep int, descending bool) (values, indices *Node) {
	results := g.CallRoutine(kernel.Sort{Descending: descending, Keep: keep}, x)
	return results[0], results[1]
}

// Assemble returns the array that results from writing each piece, in turn, to a
// part that has its shape. Together they cover the array.
func (g *Graph) Assemble(shape layout.Shape, pieces []*Node, parts []Part) *Node {
	return g.add(Node{Kind: Assemble, Type: pieces[0].Type, Shape: shape, Args: pieces, attrs: assembleAttrs(parts)})
}

// Scatter returns x with each element of updates, in row-major order, put where
// the Gather by the same view and indices would read it. It replaces the element
// there if r is nil, and else is merged with it. Halves are merged in float32, and
// rounded once. Any indices may repeat and any windows overlap; see [Node.Colliding].
func (g *Graph) Scatter(r *kernel.Reducer, x, updates *Node, v *layout.View, axes []int, indices ...*Node) *Node {
	args := append([]*Node{x, updates}, indices...)
	return g.add(Node{Kind: Scatter, Type: x.Type, Shape: x.Shape, Args: args, attrs: &indexAttrs{v, axes, r}})
}

// AddCompensated is a step of Kahan's summation. It adds x to a sum that rounding has made
// too large by excess, and returns the new sum and excess. Its gradient is that of sum + x.
func (g *Graph) AddCompensated(sum, excess, x *Node) (newSum, newExcess *Node) {
	y := g.Map(kernel.Sub, x, excess)
	total := g.Map(kernel.Add, sum, y)
	excess = g.Map(kernel.Sub, g.Map(kernel.Sub, total, sum), y)
	finite := g.Map(kernel.Eq, g.Map(kernel.Sub, excess, excess), g.Const(dtype.Scalar{Type: x.Type}))
	return total, g.Stop(g.Map(kernel.Select, finite, excess, g.Const(dtype.Scalar{Type: x.Type})))
}
