// Package grad differentiates graphs in reverse mode. A gradient is more nodes of
// the same primitives, so it is fused, and differentiated again, like any others.
//
// It takes a function's graph and the gradients for its outputs, and adds those
// for its inputs to another graph. At ties and kinks it follows JAX.
// docs/compiling.md has the conventions for masks and NaN.
//
// It may import ir and sys.
package grad

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

type node = *graph.Node

// Pullback is a call of a body that gradients can be taken of.
type Pullback struct {
	Outputs []*graph.Node

	builder
	body   graph.Body
	values graph.Inlined
	// carried says, by node of the body, whether that comes from a carry of a loop around it. It is nil if there is no such loop.
	carried []bool
}

// Forward inlines a call of body in g, as [graph.Graph.Inline] does.
func Forward(g *graph.Graph, body graph.Body, args, params []*graph.Node) *Pullback {
	values := g.Inline(body, args, params)
	return &Pullback{Outputs: values.Of(body.Outputs), builder: builder{g}, body: body, values: values}
}

// Error is a step that has no derivative.
type Error struct {
	Origin    *graph.Origin
	unbounded bool // it is a loop with no count
}

func (e *Error) Error() string {
	if e.unbounded {
		return "no gradient passes through a loop whose number of steps is not known; use Scan, or wrap the results in StopGradient"
	}
	return "it has no derivative; wrap its operands in StopGradient"
}

// Unwrap returns the error's kind.
func (e *Error) Unwrap() error { return fault.Unsupported }

// Backward returns the gradient for each of the body's inputs that is wanted, given
// that for each output. Nil stands for zeros, in both.
func (p *Pullback) Backward(seeds []*graph.Node, wanted []bool) ([]*graph.Node, error) {
	of, err := p.walk(seeds, wanted, func(node) bool { return false }, nil)
	if err != nil {
		return nil, err
	}
	return of.Of(p.body.Inputs), nil
}

// walk goes backwards through the body, and returns the gradient for each node. It goes no further than a leaf. Each
// term of a leaf's gradient is first offered to divert, which returns what is left of it to be added, or nil.
func (p *Pullback) walk(seeds []node, wanted []bool, isLeaf func(node) bool, divert func(leaf, term node) node) (graph.Inlined, error) {
	active, of := activeNodes(p.body, wanted), make([]node, len(p.body.Nodes))
	ofResults := make(map[node][]node) // by slot
	give := func(to []node, grads []node) {
		for i, n := range to {
			if i >= len(grads) || grads[i] == nil || !active[n.ID] {
				continue
			}
			term := p.fit(grads[i], n.Shape)
			if isLeaf(n) {
				term = divert(n, term)
			}
			if term != nil {
				of[n.ID] = p.plus(of[n.ID], term)
			}
		}
	}
	p.Origin = &graph.Origin{Name: "grad", Site: p.Site}
	give(p.body.Outputs, seeds)
	for _, n := range slices.Backward(p.body.Nodes) {
		if n.Kind == graph.Input || of[n.ID] == nil && ofResults[n] == nil || isLeaf(n) {
			continue
		}
		if n.Kind == graph.Result {
			tuple := n.Args[0]
			for len(ofResults[tuple]) <= n.Slot() {
				ofResults[tuple] = append(ofResults[tuple], nil)
			}
			ofResults[tuple][n.Slot()] = of[n.ID]
			continue
		}
		if err := p.CheckSize(); err != nil {
			return nil, err
		}
		s := step{builder: p.builder, Node: p.values[n.ID], g: of[n.ID], results: ofResults[n]}
		for _, arg := range sources(n) {
			s.wanted, s.carried = append(s.wanted, active[arg.ID]), append(s.carried, p.carried != nil && p.carried[arg.ID])
		}
		p.Origin = backward(n.Origin)
		grads, err := s.pull()
		if err != nil {
			return nil, err
		}
		give(sources(n), grads)
	}
	return of, nil
}

// sources returns the nodes that n's gradient goes to.
func sources(n node) []node {
	if n.Rule != nil {
		return n.Rule.Args
	}
	return n.Args
}

func backward(o *graph.Origin) *graph.Origin {
	if o == nil {
		return &graph.Origin{Name: "grad"}
	}
	return &graph.Origin{Name: o.Name + "'", Site: o.Site}
}

// step is the way back through one node.
type step struct {
	builder
	*graph.Node
	g       node   // the gradient for the node
	results []node // or those for its results
	wanted  []bool // by source
	carried []bool // by source, whether it comes from a carry, so that a loop must store it if the way back reads it
}

// pull returns the gradient for each source. It may leave out those that are not wanted.
func (s step) pull() ([]node, error) {
	if s.Rule != nil {
		return s.byRule()
	}
	return rules[s.Kind](s)
}

// rules has the way back through each kind of node. Those that have no arguments need
// none, and nor does a Result, whose gradient goes to its tuple's rule.
var rules [graph.Kinds]func(step) ([]node, error)

// The table is filled here because its rules refer to it.
func init() {
	rules = [graph.Kinds]func(step) ([]node, error){
		graph.Map:        step.elementwise,
		graph.View:       step.view,
		graph.Window:     step.window,
		graph.OverlapAdd: step.overlapAdd,
		graph.Reshape:    step.reshape,
		graph.Pairs:      func(s step) ([]node, error) { return []node{s.Pairs(s.g)}, nil },
		graph.Reduce:     step.reduce,
		graph.Contract:   step.contract,
		graph.Gather:     step.gather,
		graph.Scan:       step.scan,
		graph.Call:       step.call,
		graph.Assemble:   step.assemble,
		graph.Scatter:    step.scatter,
		graph.Exchange:   func(s step) ([]node, error) { return []node{s.exchange()}, nil },
		graph.Iterate:    step.loop,
		graph.Branch:     step.branch,
	}
}

// as differentiates another way to compute the node's results from its arguments.
func (s step) as(seeds []node, build func(b builder, in []node) []node) ([]node, error) {
	body := graph.NewBody(graph.Layouts(s.Args))
	body.Origin = s.Origin
	body.Outputs = build(builder{body.Graph}, slices.Clone(body.Inputs))
	return Forward(s.Graph, body, s.Args, nil).Backward(seeds, s.wanted)
}

// fit returns the gradient for an argument that may have no axes, and so stand at every element.
func (b builder) fit(g node, shape layout.Shape) node {
	if len(shape) == 0 {
		return b.sum(g, layout.Span(0, len(g.Shape)))
	}
	return b.Broadcast(g, shape)
}
