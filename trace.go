package weft

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/site"
)

// trace records the ops of one run of a function. The function may use goroutines.
type trace struct {
	rt    *Runtime // the view that its tracers belong to
	ended atomic.Bool

	// entangled is set if the function met a tracer of an earlier trace: that
	// of a caller whose arrays it closes over.
	serial    uint64
	entangled atomic.Bool
	// encloses has such tracers, and any other arrays, become inputs instead.
	encloses bool

	mu       sync.Mutex
	graph    graph.Graph
	captured []exec.Value // the arrays that became inputs, after the arguments
	free     []*Array     // or those that did so if it encloses
	inputs   map[*Array]*graph.Node
	firstErr error
	at       site.Site // of the ops from now on, if they come from text
}

var lastTrace atomic.Uint64

var errEntangled = fault.New(fault.Tracer, "arrays from two compiled functions that are being traced were mixed")

// record traces f on tracers with the given layouts. It returns errEntangled itself
// if f must be inlined in its caller.
func record(home *Runtime, f func(...*Array) []*Array, args []*layout.Layout) (exec.Trace, error) {
	return newTrace(home).call(f, args)
}

func newTrace(home *Runtime) *trace {
	t := &trace{rt: new(*home), serial: lastTrace.Add(1), inputs: make(map[*Array]*graph.Node)}
	t.rt.trace = t
	return t
}

// call runs f on tracers with the given layouts.
func (t *trace) call(f func(...*Array) []*Array, args []*layout.Layout) (exec.Trace, error) {
	in := make([]*Array, len(args))
	for i, l := range args {
		in[i] = t.tracer(t.graph.Input(l))
	}
	results, err := t.run(f, in)

	t.mu.Lock()
	defer t.mu.Unlock()
	outputs := make([]*graph.Node, len(results))
	for i := 0; i < len(results) && err == nil; i++ {
		outputs[i], err = t.nodeOf(results[i])
	}
	if t.entangled.Load() {
		err = errEntangled
	}
	if err != nil {
		exec.ReleaseAll(t.captured)
		return exec.Trace{}, err
	}
	return exec.Trace{Body: graph.Body{Graph: &t.graph, Outputs: outputs}, Constants: t.captured}, nil
}

// run calls f. If f panics after one of its ops has failed, most likely on the
// failed array's empty shape, the op's failure is the result. An op that entangled
// the trace counts as one of its own, wherever it was to be recorded.
func (t *trace) run(f func(...*Array) []*Array, in []*Array) (results []*Array, err error) {
	t.rt.shared.tracing.Add(1)
	defer t.rt.shared.tracing.Add(-1)
	returned := false
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.ended.Store(true)
		if !returned && (t.firstErr != nil || t.entangled.Load()) && recover() != nil {
			err = t.firstErr
		}
	}()
	results = f(in...)
	returned = true
	return results, nil
}

// callerIsTraced reports whether this goroutine is inside a function that is being
// traced. Only its stack can tell, which is read only while some trace is under way.
func (s *shared) callerIsTraced() bool {
	if s.tracing.Load() == 0 {
		return false
	}
	return site.Within((*trace).run)
}

func (t *trace) hasEnded() bool { return t.ended.Load() }

func (t *trace) note(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.firstErr == nil && !errors.Is(err, errEntangled) {
		t.firstErr = err
	}
}

func (t *trace) tracer(n *graph.Node) *Array {
	return &Array{rt: t.rt, layout: &layout.Layout{Type: n.Type, Shape: n.Shape, Size: n.Shape.Size()}, node: n}
}

// record returns the tracer for the node that build adds.
func (t *trace) record(op string, build func(*graph.Graph) (*graph.Node, error)) *Array {
	n, err := t.locked(build)
	if err != nil {
		return t.rt.fail(op, err)
	}
	return t.tracer(n)
}

func (t *trace) locked(build func(*graph.Graph) (*graph.Node, error)) (*graph.Node, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.hasEnded() {
		return nil, errLeaked
	}
	if err := t.graph.CheckSize(); err != nil {
		return nil, err
	}
	return build(&t.graph)
}

// apply records op. There is an array for each operand that is not a scalar.
func (t *trace) apply(op ops.Op, operands []ops.Operand, arrays []*Array) *Array {
	return t.record(op.Name, func(g *graph.Graph) (_ *graph.Node, err error) {
		g.Site = t.site()
		in, next := make([]*graph.Node, len(operands)), 0
		for i, o := range operands {
			if o.Weak {
				in[i] = g.Const(o.Scalar)
			} else if in[i], err = t.nodeOf(arrays[next]); err != nil {
				return nil, err
			} else {
				next++
			}
		}
		return op.Apply(g, in)
	})
}

// nextKey records a key whose words are parameters, which each call fills in.
func (t *trace) nextKey() *Array {
	return t.record(nextKeyOp, func(g *graph.Graph) (*graph.Node, error) {
		g.Site = t.site()
		return ops.Key.Apply(g, g.Key())
	})
}

// site returns the place of the op that is being recorded. The caller holds the lock.
func (t *trace) site() site.Site {
	if t.at == (site.Site{}) {
		return site.Caller()
	}
	return t.at
}

// nodeOf returns x's node, capturing x as a constant if it is no tracer. The
// caller holds the lock.
func (t *trace) nodeOf(x *Array) (*graph.Node, error) {
	if err := x.flaw(); err != nil {
		return nil, err
	}
	if x.rt.trace == t {
		return x.node, nil
	}
	if t.encloses && x.rt.shared == t.rt.shared && !x.rt.isInside(t.rt) {
		if t.inputs[x] == nil {
			held := x
			if x.node == nil { // the function may free it
				held = x.again("capture")
			}
			if err := held.flaw(); err != nil {
				return nil, err
			}
			t.inputs[x], t.free = t.graph.Input(layout.Dense(x.layout.Type, x.layout.Shape)), append(t.free, held)
		}
		return t.inputs[x], nil
	}
	v, err := x.hold()
	switch {
	case errors.Is(err, errTracer):
		inner := t
		if x.rt.trace.serial > t.serial {
			inner = x.rt.trace
		}
		inner.entangled.Store(true)
		return nil, errEntangled
	case err != nil:
		return nil, err
	case x.rt.shared != t.rt.shared:
		v.Release()
		return nil, errOtherRuntime
	case t.inputs[x] != nil:
		v.Release()
	default:
		t.inputs[x], t.captured = t.graph.Input(v.Layout), append(t.captured, v)
	}
	return t.inputs[x], nil
}
