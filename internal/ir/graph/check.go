package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/meter"
)

// Check returns an error if the function breaks a rule of the primitives. That is
// a fault in whatever built or rewrote it, and never in a user's program. It also stops when m does.
func (b Body) Check(m *meter.Meter) error {
	isEarlier := func(than int) func(*Node) bool {
		return func(n *Node) bool { return n != nil && n.ID < than && b.Nodes[n.ID] == n }
	}
	for id, n := range b.Nodes {
		if err := m.Spend(1); err != nil {
			return err
		}
		switch {
		case n.ID != id:
			return fmt.Errorf("node %d has the number %d", id, n.ID)
		case !all(n.Args, isEarlier(id)) || n.Rule != nil && !all(n.Rule.Args, isEarlier(id)):
			return fmt.Errorf("node %d uses one that does not come before it in its graph", id)
		}
		if err := b.checkNode(n); err != nil {
			return fmt.Errorf("%v: %w", n, err)
		}
	}
	return cmp.Or(
		require(all(slices.Concat(b.Inputs, b.Params, b.Outputs), isEarlier(len(b.Nodes))), "an input, parameter or output is not in the graph"),
		require(!slices.ContainsFunc(b.Outputs, (*Node).IsTuple), "an output is a tuple"))
}

func (b Body) checkNode(n *Node) (err error) {
	defer func() { // a rule indexes whatever arguments and axes the node should have
		if r := recover(); r != nil {
			err = fmt.Errorf("it is malformed: %v", r)
		}
	}()
	switch {
	case n.Kind != Result && slices.ContainsFunc(n.Args, (*Node).IsTuple):
		return errors.New("only a result can read a tuple")
	case n.Kind == Input && b.Inputs[n.Slot()] != n, n.Kind == Param && b.Params[n.Slot()] != n:
		return errors.New("another node has its slot")
	case !n.IsTuple() && dtype.Check(n.Type) != nil:
		return errors.New("it has no type")
	}
	return primitives[n.Kind].check(n)
}

func all(nodes []*Node, holds func(*Node) bool) bool {
	return !slices.ContainsFunc(nodes, func(n *Node) bool { return !holds(n) })
}

func require(holds bool, otherwise string) error {
	if holds {
		return nil
	}
	return errors.New(otherwise)
}

// is checks the type and shape of the node itself, or of an argument.
func is(n *Node, t dtype.DType, shape layout.Shape) error {
	if n.Type != t || !slices.Equal(n.Shape, shape) {
		return fmt.Errorf("v%d should be %v%v", n.ID, t, shape)
	}
	return nil
}

func arity(n *Node, want int) error {
	if len(n.Args) != want {
		return fmt.Errorf("it should have %d arguments", want)
	}
	return nil
}

func checkInput(n *Node) error { return cmp.Or(arity(n, 0), is(n, n.Layout().Type, n.Layout().Shape)) }

func checkParam(n *Node) error { return cmp.Or(arity(n, 0), is(n, n.Type, nil)) }

func checkConst(n *Node) error { return cmp.Or(arity(n, 0), is(n, n.Scalar().Type, nil)) }

func checkEmpty(n *Node) error { return arity(n, 0) }

func checkIota(n *Node) error {
	return cmp.Or(arity(n, 0), require(len(n.Shape) == 1 && (n.Type == dtype.Int32 || n.Type == dtype.Int64), "it should be a vector of int32 or int64"))
}

func checkMap(n *Node) error {
	op, operands := n.Op(), n.Args
	if err := cmp.Or(require(op >= kernel.Check, "its op is not elementwise"), arity(n, op.Arity())); err != nil {
		return err
	}
	hasShape := func(arg *Node) bool { return slices.Equal(arg.Shape, n.Shape) }
	if !slices.ContainsFunc(operands, hasShape) || !all(operands, func(arg *Node) bool { return hasShape(arg) || len(arg.Shape) == 0 }) {
		return errors.New("each argument should have its shape or no axes")
	}
	t, hasCondition := operands[len(operands)-1].Type, op == kernel.Select || op == kernel.Rarely || op == kernel.Check
	switch {
	case op == kernel.Cast:
		return nil
	case op == kernel.Imag:
		return require(t.IsComplex() && n.Type == dtype.RealOf(t), "it should be a part of a complex number")
	case op == kernel.Complex:
		return require(n.Type.IsComplex() && t == dtype.RealOf(n.Type) && t == operands[0].Type, "its arguments should be the parts of a complex number")
	case op == kernel.Bitcast:
		return require(t.Size() == n.Type.Size() && t != dtype.Bool && n.Type != dtype.Bool, "a bitcast needs two numbers of one size")
	case hasCondition && operands[0].Type != dtype.Bool:
		return errors.New("the condition should be bool")
	case hasCondition:
		operands = operands[1:]
	}
	if !all(operands, func(arg *Node) bool { return arg.Type == t }) {
		return errors.New("the operands' types differ")
	}
	if op.Compares() {
		t = dtype.Bool
	}
	return is(n, t, n.Shape)
}

func checkView(n *Node) error {
	return cmp.Or(arity(n, 1), is(n, n.Args[0].Type, n.View().Shape), staysWithin(n.View(), n.Args[0].Shape))
}

// staysWithin checks that a view reads only elements that an array of some shape has.
func staysWithin(v *layout.View, shape layout.Shape) error {
	if len(v.From) != len(shape) {
		return fmt.Errorf("its view is not of %d axes", len(shape))
	}
	if axes := v.Leaving(shape); axes != nil && v.Shape.Size() > 0 {
		return fmt.Errorf("its view leaves axis %d of shape %v", axes[0], shape)
	}
	return require(!v.Slides(), "only a window's view can slide")
}

func checkReshape(n *Node) error {
	return cmp.Or(arity(n, 1), is(n, n.Args[0].Type, n.Shape), require(n.Shape.Size() == n.Args[0].Shape.Size(), "it changes the number of elements"))
}

// checkMerged checks the arguments of a Reduce or a Scan.
func checkMerged(n *Node) error {
	from, identity := n.Args[0].Shape, n.Reducer().Identity
	_, err := layout.Axes(n.Axes(), len(from))
	if n.Guard() != nil {
		return cmp.Or(err, checkGuarded(n))
	}
	err = cmp.Or(err, arity(n, len(identity)))
	for i := 0; i < len(identity) && err == nil; i++ {
		err = is(n.Args[i], identity[i].Type, from)
	}
	return err
}

func checkReduce(n *Node) error {
	from := n.Args[0].Shape
	return cmp.Or(checkMerged(n), require(slices.Equal(n.Shape, from.Pick(from.Others(n.Axes()))), "it should have the axes that are not reduced"))
}

func checkScan(n *Node) error {
	t := n.Args[0].Type
	if guard := n.Guard(); guard != nil {
		t = guard.result(0, n.Shape).Type
	}
	return cmp.Or(require(len(n.Axes()) == 1, "it should have one axis"), require(len(n.Args) == 1 || n.Guard() != nil, "it should have one argument"),
		checkMerged(n), is(n, t, n.Args[0].Shape))
}

func checkResult(n *Node) error {
	l := n.Args[0].Output(n.Slot())
	return cmp.Or(arity(n, 1), require(n.Args[0].IsTuple(), "its argument is no tuple"), is(n, l.Type, l.Shape))
}

func checkContract(n *Node) error {
	c, left, right := n.Contraction(), n.Args[0].Shape, n.Args[1].Shape
	rows := len(left) - c.Depth
	return cmp.Or(arity(n, 2),
		require(slices.Equal(left[:c.Batch], right[:c.Batch]), "the batches differ"),
		require(slices.Equal(left[rows:], right[c.Batch:][:c.Depth]), "the depths differ"),
		require(all(n.Args, func(arg *Node) bool { return arg.Type.Size() <= n.Type.Size() }), "an operand is wider than the accumulator"),
		is(n, n.Type, slices.Concat(left[:rows], right[c.Batch+c.Depth:])))
}

// checkIndexed checks the view and the indices of a Gather or a Scatter.
func checkIndexed(n *Node, indices []*Node) error {
	v, axes := n.View(), n.Axes()
	err := cmp.Or(require(len(indices) == len(axes), "it should have an array of indices for each axis"), staysWithin(v, n.Args[0].Shape))
	for i := 0; i < len(axes) && err == nil; i++ {
		from := v.From[axes[i]]
		err = cmp.Or(is(indices[i], dtype.Int64, v.Shape),
			require(from.Start == 0 && (from.Step == 0 || from.Step == 1), "along an axis that is indexed, its view neither stays at 0 nor is a window"))
	}
	return err
}

func checkGather(n *Node) error {
	return cmp.Or(is(n, n.Args[0].Type, n.View().Shape), checkIndexed(n, n.Args[1:]))
}

func checkScatter(n *Node) error {
	r := n.Reducer()
	return cmp.Or(is(n.Args[0], n.Type, n.Shape), is(n.Args[1], n.Type, n.View().Shape), checkIndexed(n, n.Args[2:]),
		require(r == nil || len(r.Identity) == 1 && r.Identity[0].Type == n.Type, "it merges in another type"))
}

func checkCall(n *Node) error {
	return require(all(n.Args, func(arg *Node) bool { return len(arg.Shape) >= n.Routine().CoreAxes() }) &&
		slices.Equal(n.Shape, n.Output(0).Shape), "its shapes do not suit the routine")
}

func checkAssemble(n *Node) error {
	err := arity(n, len(n.Parts()))
	for i := 0; i < len(n.Args) && err == nil; i++ {
		part := n.Parts()[i]
		first, extent := part.Layout.Extent()
		first += part.Offset
		err = cmp.Or(is(n.Args[i], n.Type, part.Layout.Shape), require(first >= 0 && first+extent <= int64(n.Shape.Size()), "a part lies outside it"))
	}
	return err
}

func checkExchange(n *Node) error {
	shape := n.Args[0].Shape
	switch n.Collective().Pattern {
	case AllGather:
		shape = slices.Concat(n.Shape[:1], shape)
	case ReduceScatter:
		shape = shape[1:]
	}
	return cmp.Or(arity(n, 1), is(n, n.Args[0].Type, shape))
}
