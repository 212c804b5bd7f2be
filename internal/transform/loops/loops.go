// Package loops tidies a graph's loops and branches. It merges those that take the same steps, drops the results, carries
// and arguments that nothing needs, and hoists out of each loop the work that is the same at every step. It
// can also flatten a nest of two. It takes a graph, and returns one that has the same inputs and computes the same.
//
// It may import vmap, ir and sys.
package loops

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/meter"
)

// Run returns b tidied. Like any rewrite, that has no rules for gradients.
func Run(m *meter.Meter, b graph.Body) (graph.Body, error) {
	if !b.Has((*graph.Node).IsControl) {
		return b, nil
	}
	b, err := merge(m, b)
	if err != nil {
		return graph.Body{}, err
	}
	s, layouts := newScope(b, nil, nil), make([]*layout.Layout, len(b.Inputs))
	for _, n := range b.Outputs {
		s.need(n)
	}
	for i, n := range b.Inputs {
		layouts[i] = n.Layout()
	}
	tidy := graph.NewBody(layouts)
	copies, err := s.copyTo(m, tidy.Graph, tidy.Inputs)
	if err != nil {
		return graph.Body{}, err
	}
	tidy.Outputs = copies.Of(b.Outputs)
	tidy.Trim()
	return tidy, nil
}

// copyTo adds the nodes that are needed to g, on some inputs. It returns nil for the other nodes.
func (s *scope) copyTo(m *meter.Meter, g *graph.Graph, inputs []*graph.Node) (copies graph.Inlined, err error) {
	copies, results := make(graph.Inlined, len(s.Nodes)), make(map[*graph.Node][]*graph.Node)
	params := g.ParamsLike(s.Params)
	for _, n := range s.Nodes {
		switch {
		case !s.needed[n.ID]:
		case n.Kind == graph.Input:
			copies[n.ID] = inputs[n.Slot()]
		case n.Kind == graph.Param:
			copies[n.ID] = params[n.Slot()]
		case n.Kind == graph.Iterate:
			results[n], err = s.copyLoop(m, g, n, copies.Of(n.Args))
		case n.Kind == graph.Branch:
			results[n], err = s.copyBranch(m, g, n, copies.Of(n.Args))
		case n.Kind == graph.Result && n.Args[0].IsControl():
			copies[n.ID] = results[n.Args[0]][n.Slot()]
		default:
			g.Origin = n.Origin
			copies[n.ID] = g.Like(n, n.Shape, copies.Of(n.Args)...)
		}
		if err == nil {
			err = m.Spend(1)
		}
		if err != nil {
			return nil, err
		}
	}
	return copies, nil
}

// copyBody returns a copy of a nested body that has only the listed inputs and outputs. Fixed has
// the argument for each input that never changes. If that is a number, the copy has the number in its place.
func (s *scope) copyBody(m *meter.Meter, in, out []int, fixed []*graph.Node) (graph.Body, error) {
	b, inputs := graph.NewBody(graph.Layouts(graph.Pick(s.Inputs, in))), make([]*graph.Node, len(s.Inputs))
	for i, slot := range in {
		if inputs[slot] = b.Inputs[i]; fixed[slot] != nil && fixed[slot].Number() != nil {
			inputs[slot] = b.Broadcast(b.Const(fixed[slot].Number().Scalar()), b.Inputs[i].Shape)
		}
	}
	copies, err := s.copyTo(m, b.Graph, inputs)
	if err == nil {
		b.Outputs = copies.Of(graph.Pick(s.Outputs, out))
	}
	return b, err
}

// neededResults lists the slots of n's results that are read, in order.
func (s *scope) neededResults(n *graph.Node) []int { return slices.Sorted(slices.Values(s.read[n])) }

// copyBranch returns each result of a Branch that is needed, by its slot.
func (s *scope) copyBranch(m *meter.Meter, g *graph.Graph, n *graph.Node, args []*graph.Node) (_ []*graph.Node, err error) {
	pred, args, sides := args[0], args[1:], s.inner[n]
	in := slots(len(args), func(i int) bool { return sides[0].reads(i) || sides[1].reads(i) })
	out, bodies := s.neededResults(n), make([]graph.Body, len(sides))
	for i, side := range sides {
		if bodies[i], err = side.copyBody(m, in, out, args); err != nil {
			return nil, err
		}
	}
	g.Origin = n.Origin
	return spread(g.Branch(pred, bodies[0], bodies[1], graph.Pick(args, in)...), out), nil
}

// copyLoop returns each result of an Iterate that is needed, by its slot.
func (s *scope) copyLoop(m *meter.Meter, g *graph.Graph, n *graph.Node, args []*graph.Node) (_ []*graph.Node, err error) {
	old, body := n.Loop(), s.inner[n][0]
	in, l := slots(len(args), body.reads), *old
	l.Carries = len(slots(old.Carries, body.reads))
	l.Slices = len(slots(old.Carries+old.Slices, body.reads)) - l.Carries
	out := slices.Concat(in[:l.Carries], slices.DeleteFunc(s.neededResults(n), body.carries))
	fixed := slices.Clone(args)
	clear(fixed[:old.Carries])
	if l.Body, err = body.copyBody(m, in, out, fixed); err != nil {
		return nil, err
	}
	for slot := l.Carries; slot < len(l.Outputs); slot++ { // what a gradient stacks has not been checked yet
		if err := (layout.Shape{l.Steps, l.Outputs[slot].Shape.Size()}).Check(); err != nil {
			return nil, fmt.Errorf("storing a value for each of a loop's %d steps: %w", l.Steps, err)
		}
	}
	results, err := batchProducts(m, g, &l, graph.Pick(args, in), n.Origin)
	return spread(results, out), err
}

func (s *scope) reads(input int) bool { return s.needed[s.Inputs[input].ID] }

// slots lists the numbers below n for which a condition holds.
func slots(n int, holds func(slot int) bool) []int {
	return slices.DeleteFunc(layout.Span(0, n), func(slot int) bool { return !holds(slot) })
}

// spread undoes [graph.Pick], and leaves nil in the gaps. The slots ascend.
func spread(picked []*graph.Node, slots []int) (nodes []*graph.Node) {
	for i, n := range picked {
		nodes = append(append(nodes, make([]*graph.Node, slots[i]-len(nodes))...), n)
	}
	return nodes
}
