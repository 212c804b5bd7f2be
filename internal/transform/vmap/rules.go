package vmap

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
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
		graph.Input:      step.pick,
		graph.Param:      step.pick,
		graph.Result:     step.result,
		graph.Const:      step.once,
		graph.Iota:       step.once,
		graph.Empty:      step.once,
		graph.Map:        step.mapped,
		graph.View:       array(step.viewed),
		graph.Window:     array(step.window),
		graph.OverlapAdd: array(step.overlapAdd),
		graph.Reshape:    array(step.reshape),
		graph.Pairs:      array(func(s step) node { return s.Pairs(s.args[0].Node) }),
		graph.Reduce:     tuple(step.reduce),
		graph.Contract:   array(step.contract),
		graph.Gather:     array(step.gather),
		graph.Scan:       array(step.scan),
		graph.Call:       tuple(step.routine),
		graph.Assemble:   array(step.assemble),
		graph.Scatter:    array(step.scatter),
		graph.Exchange:   step.collective,
		graph.Iterate:    step.loop,
		graph.Branch:     step.branch,
	}
}

func (s step) apply() ([]Value, error) {
	first := len(s.Nodes)
	values, err := rules[s.n.Kind](s)
	if err != nil {
		return nil, err
	}
	if s.n.Rule != nil {
		values = []Value{s.withRule(values[0])}
	}
	for _, added := range s.Nodes[first:] {
		if err := added.Shape.Check(); err != nil {
			return nil, fmt.Errorf("with the axis that VMap adds, %w", err)
		}
	}
	return values, nil
}

func (s step) pick() ([]Value, error) { return s.args[s.n.Slot():][:1], nil }

// once is the rule for a node none of whose arguments is batched.
func (s step) once() ([]Value, error) {
	args := nodesOf(s.args)
	if s.n.Works() {
		args = s.shieldedAll(s.args)
	}
	if s.n.Kind == graph.Gather || s.n.Kind == graph.Scatter {
		indices := args[len(args)-len(s.n.Axes()):]
		copy(indices, s.safeIndices(indices, false))
	}
	return []Value{{Node: s.Like(s.n, s.n.Shape, args...)}}, nil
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
		return allBatched(batched(s)), nil
	}
}

// withRule returns v with the rule that the node has for its gradient. That may refer to a
// batched value although the node does not, and then each member needs its own copy of v.
func (s step) withRule(v Value) Value {
	rule, isMap := graph.Rule{As: s.n.Rule.As, Args: nodesOf(s.ruleArgs), Axes: s.n.Rule.Axes}, s.n.Kind == graph.Map
	if v.Batched || anyBatched(s.ruleArgs) {
		v, rule.Axes = Value{s.stack(v), true}, shifted(rule.Axes)
		for i, arg := range s.ruleArgs {
			shape := arg.memberShape()
			if len(shape) == 0 && !rule.As.IsOfRows() { // it stands at every element, and not for one row
				shape = s.n.Shape
			}
			rule.Args[i] = s.operand(arg, shape)
		}
	} else {
		rule.Args = s.shieldedAll(s.ruleArgs)
	}
	if isMap && v.Kind == graph.Map {
		return Value{s.DerivingAlong(v.Node, rule.As, rule.Axes, rule.Args...), v.Batched}
	}
	return Value{s.Marked(v.Node, rule), v.Batched}
}

// mapped is the rule for a Map. An assertion passes for the members that are not active.
func (s step) mapped() ([]Value, error) {
	if s.n.Op() == kernel.Check {
		code := s.args[1]
		return []Value{{s.Assert(s.zeroed(code)), code.Batched}}, nil
	}
	return array(step.elementwise)(s)
}

func (s step) elementwise() node {
	return s.Like(s.n, s.batchShape(s.n.Shape), s.operands(s.args, s.n.Shape)...)
}

func (s step) viewed() node { return s.View(s.args[0].Node, s.batchView(s.n.View(), true)) }

func (s step) window() node {
	return s.Window(s.args[0].Node, s.batchView(s.n.View(), true), s.n.Fill())
}

func (s step) overlapAdd() node {
	return s.OverlapAdd(s.args[0].Node, s.batchView(s.n.View(), true), s.batchShape(s.n.Shape))
}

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

func (s step) contract() node {
	left, right := s.args[0], s.args[1]
	if s.n.Args[0].Shape.Pick(s.n.Axes()).Size() == 1 {
		return s.outerProduct()
	}
	product := s.product(left, right)
	if !s.inSide || left.Batched && right.Batched {
		return product
	}
	// The shared operand's gradient sums products over the members, so both their factors must be masked.
	if left.Batched {
		left.Node = s.zeroed(left)
	} else {
		right.Node = s.zeroed(right)
	}
	return s.derivedAs(product, s.zeroed(Value{s.product(left, right), true}))
}

// outerProduct is contract where nothing is summed, as in one member's gradient for a matrix of weights. It
// is a plain multiplication, which fuses with what follows. So a sum of such gradients never stores them.
func (s step) outerProduct() node {
	c, shape := s.n.Contraction(), s.batchShape(s.n.Shape)
	factor := func(v Value, at []int) node {
		x := s.stack(Value{s.Cast(v.Node, s.n.Type), v.Batched})
		return s.view(x, layout.Place(x.Shape, shape, at))
	}
	// The axes of the depth have length 1, so it does not matter where they are placed.
	left, columns := 1+len(s.n.Args[0].Shape), len(s.n.Args[1].Shape)-c.Batch-c.Depth
	right := append(layout.Span(0, 1+c.Batch+c.Depth), layout.Span(len(shape)-columns, columns)...)
	return s.Map(kernel.Mul, factor(s.args[0], layout.Span(0, left)), factor(s.args[1], right))
}

// product makes the members more rows if only the left operand is batched, and more columns
// if only the right one is. Either way there is one large product, which reads the shared operand once.
func (s step) product(left, right Value) node {
	c := s.n.Contraction()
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
	x, indices := s.args[0], s.safeIndices(s.stackAll(s.args[1:]), true)
	if x.Batched {
		return s.Gather(x.Node, s.batchView(s.n.View(), true), shifted(s.n.Axes()), indices...)
	}
	return s.shielded(Value{s.Gather(x.Node, s.batchView(s.n.View(), false), s.n.Axes(), indices...), true})
}

func (s step) scatter() node {
	args := s.stackAll(s.args)
	return s.Scatter(s.n.Reducer(), args[0], args[1], s.batchView(s.n.View(), true), shifted(s.n.Axes()), s.safeIndices(args[2:], true)...)
}

// routine needs no more than batched arguments, since a routine takes any leading axes as a batch.
// routine gives every argument the members' axis. If they share a solver's matrix, they are instead more columns of one system.
func (s step) routine() []node {
	last := len(s.args) - 1
	if _, ok := s.n.Routine().(kernel.ByColumn); !ok || anyBatched(s.args[:last]) || s.inSide {
		return s.CallRoutine(s.n.Routine(), s.stackAll(s.args)...)
	}
	return []node{s.AsColumns(s.args[last].Node, []int{0}, func(wide node) node {
		return s.CallRoutine(s.n.Routine(), append(nodesOf(s.args[:last]), wide)...)[0]
	})}
}

func (s step) assemble() node {
	parts := slices.Clone(s.n.Parts())
	for i, part := range parts {
		strides := slices.Concat([]int64{int64(s.n.Shape.Size())}, part.Layout.Strides)
		parts[i].Layout, parts[i].View = layout.New(s.n.Type, s.batchShape(part.Layout.Shape), strides), s.batchView(part.View, true)
	}
	return s.Assemble(s.batchShape(s.n.Shape), s.stackAll(s.args), parts)
}

// collective refuses what a select would hide: replicas whose members take different sides would exchange values that are to be dropped.
func (s step) collective() ([]Value, error) {
	if s.inSide {
		return nil, fault.New(fault.Unsupported, "a collective cannot be inside a Cond whose predicate differs between the members of a VMap; move it out of the Cond")
	}
	return array(step.exchange)(s)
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
