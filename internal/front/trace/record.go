package trace

import (
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

// Builder adds a computation on some nodes to their graph, and returns its results. It finds
// the site of the user's call in the graph's Site.
type Builder func(g *graph.Graph, in []*graph.Node) ([]*graph.Node, error)

// OpBuilder returns the builder of an op. That takes a node for each operand that is not a scalar.
func OpBuilder(op ops.Op, operands []ops.Operand) Builder {
	return func(g *graph.Graph, arrays []*graph.Node) ([]*graph.Node, error) {
		n, err := applyOp(g, op, operands, func(i int) (*graph.Node, error) { return arrays[i], nil })
		return []*graph.Node{n}, err
	}
}

// ViewBuilder returns the builder of a view of one node, as part of the named op.
func ViewBuilder(op string, view *layout.View) Builder {
	return func(g *graph.Graph, in []*graph.Node) ([]*graph.Node, error) {
		g.Origin = &graph.Origin{Name: op, Site: g.Site}
		return []*graph.Node{g.UserView(in[0], view)}, nil
	}
}

// applyOp adds op to g. Array(i) gives the node of the ith operand among those that are not scalars.
func applyOp(g *graph.Graph, op ops.Op, operands []ops.Operand, array func(i int) (*graph.Node, error)) (_ *graph.Node, err error) {
	in, next := make([]*graph.Node, len(operands)), 0
	for i, o := range operands {
		if o.Weak {
			in[i] = g.Const(o.Scalar)
		} else if in[i], err = array(next); err != nil {
			return nil, err
		} else {
			next++
		}
	}
	return op.Apply(g, in)
}

// Apply records op, and returns the tracer of its result. There is an array for each
// operand that is not a scalar.
func (t *Trace[A]) Apply(op ops.Op, operands []ops.Operand, arrays []A) (result A, err error) {
	t = t.recorder()
	at := t.site()
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.checkOpen(); err != nil {
		return result, err
	}
	t.graph.Site = at
	n, err := applyOp(t.graph, op, operands, func(i int) (*graph.Node, error) { return t.nodeOf(arrays[i]) })
	if err != nil {
		return result, err
	}
	return t.host.Tracer(n), nil
}

// Extend records any computation on some arrays, and returns the tracers of its results.
func (t *Trace[A]) Extend(arrays []A, build Builder) ([]A, error) {
	t = t.recorder()
	at := t.site()
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.checkOpen(); err != nil {
		return nil, err
	}
	in, err := t.nodesOf(arrays)
	if err != nil {
		return nil, err
	}
	t.graph.Site = at
	outputs, err := build(t.graph, in)
	if err != nil {
		return nil, err
	}
	results := make([]A, len(outputs))
	for i, n := range outputs {
		results[i] = t.host.Tracer(n)
	}
	return results, nil
}

// checkOpen returns the reason why nothing more can be recorded, if there is one.
func (t *Trace[A]) checkOpen() error {
	if t.HasEnded() {
		return ErrLeaked
	}
	if err := t.cancelled(); err != nil {
		return err
	}
	return t.graph.CheckSize()
}

// AsOneOp calls f, and then names all the nodes that it added for its results after one op.
func (t *Trace[A]) AsOneOp(name string, f func() ([]A, error)) ([]A, error) {
	t = t.recorder()
	t.mu.Lock()
	first, err := len(t.graph.Nodes), t.checkOpen()
	t.mu.Unlock()
	if err != nil {
		return nil, err
	}
	results, err := f()
	if err != nil {
		return nil, err
	}
	var outputs []*graph.Node
	for _, x := range results {
		if array, _ := t.host.Inspect(x); array.Trace == t {
			outputs = append(outputs, array.Node)
		}
	}
	origin := &graph.Origin{Name: name, Site: t.site()}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.graph.Credit(origin, outputs, first)
	return results, nil
}
