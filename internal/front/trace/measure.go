package trace

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/sys/fault"
)

// ErrNoSize is for a result whose shape depends on the values of a tracer, if no size is stated for it.
var ErrNoSize = fault.New(fault.Tracer, "the shape of the result depends on values")

// Cutter returns the bytes of a small array while a function is still being traced, by running as much of the graph as
// that needs. The body's first output is that array, and the others are arrays that the function
// may use later. The captured arrays are the graph's inputs after the arguments, and stay the trace's.
type Cutter[A any] func(b graph.Body, captured []A) ([]byte, error)

// Holds tells a trace how to list the arrays that its function may still use. That is only advice:
// if the trace is cut, work that led to any other array may be done twice.
func (t *Trace[A]) Holds(list func() []A) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.holds = list
}

// CanCut reports whether the trace has a [Cutter], and is not recording a loop or a branch.
func (t *Trace[A]) CanCut() bool { return t != nil && t.cut != nil && t.recorder() == t }

// Measure returns the elements of one of t's nodes, a small array that a shape depends on, such as a length. It is
// [ErrNoSize] unless the trace can be cut. The caller is about to use the other arrays; see [Trace.Holds].
func (t *Trace[A]) Measure(n *graph.Node, used []A) ([]byte, error) {
	if !t.CanCut() {
		return nil, ErrNoSize
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.holds != nil {
		used = slices.Concat(used, t.holds())
	}
	outputs := []*graph.Node{n}
	for _, x := range used {
		if array, _ := t.host.Inspect(x); array.Trace == t {
			outputs = append(outputs, array.Node)
		}
	}
	return t.cut(graph.Body{Graph: t.graph, Outputs: outputs}, t.captured)
}
