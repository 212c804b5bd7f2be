package vmap

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// step is the batching of one node.
type step struct {
	batcher
	n        node
	args     []Value // for an Input, a Param or a Result, all that it can pick from
	ruleArgs []Value // of its gradient's rule
}

// rule returns the value of a step's node, or those of its results if it is a tuple.
type rule func(step) ([]Value, error)

// rules has the rule for each kind of node.
var rules [graph.Kinds]rule

// The table is filled here because its rules refer to it.
func init() {
	rules = [graph.Kinds]rule{
		graph.Input:    step.pick,
		graph.Param:    step.pick,
		graph.Result:   step.result,
		graph.Const:    step.once,
		graph.Iota:     step.once,
		graph.Empty:    step.once,
		graph.Map:      array(step.elementwise),
		graph.View:     array(step.viewed),
		graph.Reshape:  array(step.reshape),
		graph.Reduce:   tuple(step.reduce),
		graph.Contract: array(step.contract),
		graph.Gather:   array(step.gather),
		graph.Scan:     array(step.scan),
		graph.Call:     tuple(step.routine),
		graph.Assemble: array(step.assemble),
		graph.Scatter:  array(step.scatter),
		graph.Exchange: array(step.exchange),
		graph.Iterate:  func(step) ([]Value, error) { return nil, fault.New(fault.Unsupported, "a loop cannot be mapped") },
		graph.Branch:   func(step) ([]Value, error) { return nil, fault.New(fault.Unsupported, "a loop cannot be mapped") },
	}
}

func (s step) apply() ([]Value, error) {
	values, err := rules[s.n.Kind](s)
	if err == nil && s.n.Rule != nil {
		values = []Value{s.withRule(values[0])}
	}
	return values, err
}

func (s step) pick() ([]Value, error) { return s.args[s.n.Slot():][:1], nil }

// once is the rule for a node none of whose arguments is batched.
func (s step) once() ([]Value, error) {
	return []Value{{Node: s.Like(s.n, s.n.Shape, nodesOf(s.args)...)}}, nil
}

// result reads a tuple that was copied whole, or else picks from those that its rule made.
func (s step) result() ([]Value, error) {
	if s.args[0].IsTuple() {
		return s.once()
	}
	return s.pick()
}

// array returns the rule for a kind that is one array, which is batched if any argument is.
func array(batched func(step) node) rule {
	return tuple(func(s step) []node {
		if s.size == 0 {
			return []node{s.Broadcast(s.Const(dtype.Scalar{Type: s.n.Type}), s.batchShape(s.n.Shape))}
		}
		return []node{batched(s)}
	})
}

// tuple is array for a kind that has several results.
func tuple(batched func(step) []node) rule {
	return func(s step) ([]Value, error) {
		if !anyBatched(s.args) {
			return s.once()
		}
		for _, x := range append([]node{s.n}, s.n.Args...) {
			if err := s.batchShape(x.Shape).Check(); err != nil {
				return nil, fmt.Errorf("with the axis that VMap adds, %w", err)
			}
		}
		values := Shared(batched(s))
		for i := range values {
			values[i].Batched = true
		}
		return values, nil
	}
}

// withRule returns v with the rule that the node has for its gradient. That may refer to a
// batched value although the node does not, and then each member needs its own copy of v.
func (s step) withRule(v Value) Value {
	rule, isMap := graph.Rule{As: s.n.Rule.As, Args: nodesOf(s.ruleArgs), Axes: s.n.Rule.Axes}, s.n.Kind == graph.Map
	if v.Batched || anyBatched(s.ruleArgs) {
		v, rule.Axes = Value{s.stack(v), true}, shifted(rule.Axes)
		for i, arg := range s.ruleArgs {
			shape := s.n.Shape
			if rule.As.IsOfRows() { // some of its arguments have a value for each row, and some for each element
				shape = arg.memberShape()
			}
			rule.Args[i] = s.operand(arg, shape)
		}
	}
	if isMap && v.Kind == graph.Map {
		return Value{s.DerivingAlong(v.Node, rule.As, rule.Axes, rule.Args...), v.Batched}
	}
	return Value{s.Marked(v.Node, rule), v.Batched}
}

func (s step) elementwise() node {
	return s.Like(s.n, s.batchShape(s.n.Shape), s.operands(s.args, s.n.Shape)...)
}

func (s step) viewed() node { return s.View(s.args[0].Node, s.batchView(s.n.View(), true)) }

func (s step) reshape() node { return s.Reshape(s.args[0].Node, s.batchShape(s.n.Shape)) }

// guardedArgs returns the arguments of a guard, of which only the first needs axes.
func (s step) guardedArgs() []node {
	return append([]node{s.stack(s.args[0])}, s.operands(s.args[1:], s.n.Args[0].Shape)...)
}

func (s step) reduce() []node {
	if guard := s.n.Guard(); guard != nil {
		return s.GuardedReduce(guard, shifted(s.n.Axes()), s.guardedArgs()...)
	}
	return s.Reduce(s.n.Reducer(), shifted(s.n.Axes()), s.stackAll(s.args)...)
}

func (s step) scan() node {
	if guard := s.n.Guard(); guard != nil {
		return s.GuardedScan(guard, s.n.Axes()[0]+1, s.guardedArgs()...)
	}
	return s.Scan(s.n.Reducer(), s.n.Axes()[0]+1, s.args[0].Node)
}

// contract makes the members more rows if only the left operand is batched, and more columns
// if only the right one is. Either way there is one large product, which reads the shared operand once.
func (s step) contract() node {
	c, left, right := s.n.Contraction(), s.args[0], s.args[1]
	switch {
	case !right.Batched:
		product := s.Contract(c, s.n.Type, s.moveAxis(left.Node, 0, c.Batch), right.Node)
		return s.moveAxis(product, c.Batch, 0)
	case !left.Batched:
		product := s.Contract(c, s.n.Type, left.Node, s.moveAxis(right.Node, 0, c.Batch+c.Depth))
		return s.moveAxis(product, len(left.Shape)-c.Depth, 0)
	}
	c.Batch++
	return s.Contract(c, s.n.Type, left.Node, right.Node)
}

// gather leaves a shared table as it is, so that its gradient is one table and not one for each member.
func (s step) gather() node {
	x, axes := s.args[0], s.n.Axes()
	if x.Batched {
		axes = shifted(axes)
	}
	return s.Gather(x.Node, s.batchView(s.n.View(), x.Batched), axes, s.stackAll(s.args[1:])...)
}

func (s step) scatter() node {
	args := s.stackAll(s.args)
	return s.Scatter(s.n.Reducer(), args[0], args[1], s.batchView(s.n.View(), true), shifted(s.n.Axes()), args[2:]...)
}

// routine needs no more than batched arguments, since a routine takes any leading axes as a batch.
func (s step) routine() []node { return s.CallRoutine(s.n.Routine(), s.stackAll(s.args)...) }

func (s step) assemble() node {
	parts := slices.Clone(s.n.Parts())
	for i, part := range parts {
		strides := slices.Concat([]int64{int64(s.n.Shape.Size())}, part.Layout.Strides)
		parts[i].Layout, parts[i].View = layout.New(s.n.Type, s.batchShape(part.Layout.Shape), strides), s.batchView(part.View, true)
	}
	return s.Assemble(s.batchShape(s.n.Shape), s.stackAll(s.args), parts)
}

// exchange sends all members at once. Where a collective has an axis for the replicas, that must come before the batch.
func (s step) exchange() node {
	c, x := s.n.Collective(), s.args[0].Node
	switch c.Pattern {
	case graph.AllGather:
		return s.moveAxis(s.Exchange(c, s.n.Shape[0], x), 1, 0)
	case graph.ReduceScatter:
		return s.Exchange(c, 0, s.moveAxis(x, 0, 1))
	case graph.AllToAll:
		return s.moveAxis(s.Exchange(c, 0, s.moveAxis(x, 0, 1)), 1, 0)
	}
	return s.Exchange(c, 0, x)
}
