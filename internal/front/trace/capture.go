package trace

import (
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

// The methods in this file are called with the trace's lock held.

// identity is equal for two handles on the same elements.
type identity struct {
	source any // the storage, or else the tracer's node or the Deferred
	offset int64
	layout string
}

func (t *Trace[A]) nodesOf(arrays []A) (nodes []*graph.Node, err error) {
	nodes = make([]*graph.Node, len(arrays))
	for i, x := range arrays {
		if nodes[i], err = t.nodeOf(x); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

// nodeOf returns the node that x has in this trace's graph, adding it if need be.
func (t *Trace[A]) nodeOf(x A) (*graph.Node, error) {
	array, err := t.host.Inspect(x)
	switch other := array.Trace; {
	case err != nil:
		return nil, err
	case other == t:
		return array.Node, nil
	case other != nil:
		return t.captureTracer(x, array)
	case array.Deferred == nil:
		return t.capture(x, identity{array.Storage, array.Offset, array.Layout.Key})
	case t.kind == Scalar, t.kind == Nested && (t.eager.Load() || !array.Here):
		// A nested graph may be run at once, on this device alone, so work on another must stay there.
		return t.capture(x, identity{source: array.Deferred})
	}
	return t.replay(array.Deferred)
}

// captureTracer takes in a tracer of another trace, which only a nested trace can do.
func (t *Trace[A]) captureTracer(x A, array Array[A]) (*graph.Node, error) {
	switch other := array.Trace; {
	case other.HasEnded():
		return nil, ErrLeaked
	case other.IsInside(t):
		other.entangled.Store(true)
	case t.kind == Nested && other.host.Active() == t.host.Active():
		t.dependOn(other)
		return t.capture(x, identity{source: array.Node})
	default:
		t.entangled.Store(true)
	}
	return nil, ErrEntangled
}

// capture makes x an input of the graph, unless one has the same elements already.
func (t *Trace[A]) capture(x A, id identity) (*graph.Node, error) {
	if n := t.inputs[id]; n != nil {
		return n, nil
	}
	kept, err := t.host.Keep(x)
	if err != nil {
		return nil, err
	}
	array, err := t.host.Inspect(kept)
	if err != nil {
		t.host.Free(kept)
		return nil, err
	}
	if t.kind == Nested { // the graph that this one joins knows the strides
		array.Layout = layout.Dense(array.Layout.Type, array.Layout.Shape)
	}
	if t.inputs == nil {
		t.inputs = make(map[identity]*graph.Node)
	}
	t.inputs[id], t.captured = t.graph.Input(array.Layout), append(t.captured, kept)
	return t.inputs[id], nil
}

// replay adds the steps that lead to d to the graph, and captures the stored arrays that they start from.
func (t *Trace[A]) replay(d *Deferred[A]) (*graph.Node, error) {
	s := d.step
	if results, ok := t.replayed[s]; ok {
		return results[d.slot], nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if d.holders == 0 {
		return nil, ErrFreed
	}
	// A step that one read has computed in passing is stored when a second needs it. Otherwise a
	// loop that reads something of each new array would repeat all the earlier steps each time.
	if t.eager.Load() || t.reading != nil && !t.reading.wasFused && s.wasFused {
		s.compute(fuseSteps)
	}
	switch {
	case s.err != nil:
		return nil, s.err
	case s.done:
		return t.nodeOf(d.value)
	case t.reading != nil:
		s.wasFused = true
	}
	results, err := t.inline(s)
	if err != nil {
		return nil, err
	}
	return results[d.slot], nil
}

// inline adds a step that is not done, whose lock the caller holds, to the graph.
func (t *Trace[A]) inline(s *step[A]) ([]*graph.Node, error) {
	operands, err := t.nodesOf(s.operands)
	if err != nil {
		return nil, err
	}
	if t.replayed == nil {
		t.replayed = make(map[*step[A]][]*graph.Node)
	}
	t.replayed[s] = t.graph.Call(s.body, operands, nil)
	return t.replayed[s], nil
}
