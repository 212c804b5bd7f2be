package weft

import (
	"context"
	"time"

	"github.com/weft/weft/internal/front/trace"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/meter"
	"github.com/weft/weft/internal/sys/site"
)

// This file joins package trace to arrays and devices.

type (
	tracing     = trace.Trace[*Array]
	traceConfig = trace.Config[*Array]
	deferred    = trace.Deferred[*Array]
	work        = trace.Work[*Array]
)

// traceHost is a view of a runtime as a [trace.Host], which documents the methods.
type traceHost struct{ rt *Runtime }

func (h traceHost) Active() *trace.Active[*Array] { return &h.rt.shared.tracing }

func (h traceHost) Inside(t *tracing) trace.Host[*Array] {
	view := new(*h.rt)
	view.trace = t
	return traceHost{view}
}

func (h traceHost) Tracer(n *graph.Node) *Array {
	return &Array{rt: h.rt, layout: &layout.Layout{Type: n.Type, Shape: n.Shape, Size: n.Shape.Size()}, node: n}
}

func (h traceHost) Handle(d *deferred) *Array {
	x := &Array{rt: h.rt, layout: d.Layout}
	x.deferred.Store(d)
	h.rt.shared.arrays.Add(x, true)
	return x
}

func (traceHost) Flaw(x *Array) error { return x.flaw() }

func (h traceHost) Inspect(x *Array) (array trace.Array[*Array], err error) {
	if err := x.flaw(); err != nil {
		return array, err
	}
	array.Layout, array.Offset, array.Here = x.layout, x.offset, x.rt.device == h.rt.device
	if x.node != nil {
		array.Trace, array.Node = x.rt.trace, x.node
		return array, nil
	}
	owner := x.owner()
	array.Deferred, array.Storage = owner.deferred.Load(), owner.buffer.Load()
	switch {
	case owner.isFreed():
		v, ok := owner.standIn()
		if !ok {
			return array, errFreed
		}
		array.Storage = v.Buffer
	case x.rt.shared != h.rt.shared:
		return array, errOtherRuntime
	case owner.shards != nil:
		array.Storage = owner.shards
	}
	return array, nil
}

func (traceHost) Keep(x *Array) (*Array, error) {
	if x.node != nil {
		return x, nil
	}
	if d := x.owner().deferred.Load(); d != nil {
		kept := &Array{rt: x.rt, layout: x.layout}
		kept.deferred.Store(d)
		return kept, d.Retain()
	}
	v, err := x.hold()
	if err != nil {
		return nil, err
	}
	return x.rt.private(v), nil
}

func (traceHost) Free(x *Array) { x.Free() }

func (h traceHost) Run(body graph.Body, inputs []*Array) ([]*Array, error) {
	ctx := context.Background()
	values, err := h.rt.shared.holdAll(ctx, nil, inputs, h.rt.device, false)
	if err != nil {
		return nil, err
	}
	defer exec.ReleaseAll(values)
	results, err := h.rt.runOnce(ctx, body, values)
	return mapSlice(results, h.rt.private), err
}

func (traceHost) Blame(op string, at site.Site, err error) error {
	if isBlamed(err) {
		return err
	}
	return &Error{Op: op, File: at.File, Line: at.Line, Err: err}
}

// callerIsTraced reports whether this goroutine is inside a function that is being traced.
func (s *shared) callerIsTraced() bool { return s.tracing.Current() != nil }

// postpone defers work on stored or deferred arrays if this goroutine is inside a function
// that is being traced. If it returns neither arrays nor an error, the caller must do the work now.
func (rt *Runtime) postpone(w work) ([]*Array, error) {
	t := rt.shared.tracing.Current()
	if t == nil {
		return nil, nil
	}
	return t.Defer(traceHost{rt}, w)
}

// record traces a function that is to be compiled. It returns [trace.ErrEntangled] itself if
// the function must be inlined in its caller.
func (f *function) record(s *shared, t *tracing, body func(...*Array) []*Array, args []*layout.Layout) (exec.Trace, error) {
	start := time.Now()
	defer t.Enter(&f.folds)()
	traced, err := t.Call(body, args)
	s.engine.TraceTime.Stop(start)
	if s.engine.Traces.Add(1); err != nil {
		return exec.Trace{}, err
	}
	defer freeAll(traced.Captured)
	if len(traced.Outputs) == 0 { // it may never be compiled, and would then hold its constants for good
		empty, err := traced.Rewrite(meter.New(context.Background()), graph.Rewrite{Inputs: traced.Inputs[:len(args)]})
		return exec.Trace{Body: empty, Folds: &f.folds}, err
	}
	constants, err := holdEach(traced.Captured)
	if err == nil {
		if err = f.folds.CloseOver(constants...); err != nil {
			exec.ReleaseAll(constants)
		}
	}
	return exec.Trace{Body: traced.Body, Constants: constants, Folds: &f.folds}, err
}

// holdEach returns the value of each array, wherever that is.
func holdEach(arrays []*Array) (values []exec.Value, err error) {
	values = make([]exec.Value, len(arrays))
	for i, x := range arrays {
		if values[i], err = x.hold(); err != nil {
			exec.ReleaseAll(values[:i])
			return nil, err
		}
	}
	return values, nil
}

// newTrace returns a trace whose tracers are on rt's device.
func (rt *Runtime) newTrace(ctx context.Context, c traceConfig) *tracing {
	c.Outer = rt.trace
	return trace.New(ctx, trace.Host[*Array](traceHost{rt}), c)
}

// closure is a function that was traced by itself, so that it can be transformed, though
// it may use the tracers of its caller.
type closure trace.Result[*Array]

// enclose traces f as a closure.
func (rt *Runtime) enclose(ctx context.Context, f func(...*Array) []*Array, args []*layout.Layout) (closure, error) {
	traced, err := rt.newTrace(ctx, traceConfig{Kind: trace.Nested}).Call(f, args)
	return closure(traced), err
}

// release ends the closure's handles on what it closes over.
func (c closure) release() { freeAll(c.Captured) }

// evaluate records a computation if one of the arrays is a tracer, and else defers or runs it.
func evaluate(ctx context.Context, op string, arrays []*Array, build trace.Builder) ([]*Array, error) {
	home, err := homeOf(arrays)
	if err != nil {
		return nil, err
	}
	if home.trace != nil {
		return home.trace.Extend(arrays, build)
	}
	if results, err := home.postpone(work{Name: op, Operands: arrays, Build: build}); results != nil || err != nil {
		return results, err
	}
	values, err := home.shared.holdAll(ctx, nil, arrays, home.device, home.shared.config.softPlacement)
	if err != nil {
		return nil, err
	}
	defer exec.ReleaseAll(values)
	g, in := new(graph.Graph), make([]*graph.Node, len(values))
	for i, v := range values {
		values[i].Donated = false
		in[i] = g.Input(v.Layout)
	}
	outputs, err := build(g, in)
	if err != nil {
		return nil, err
	}
	results, err := home.runOnce(ctx, graph.Body{Graph: g, Outputs: outputs}, values)
	return mapSlice(results, home.adopt), err
}

// evaluateDrawing is evaluate for a loop, a branch or a batch, which may draw random keys. If it does, it
// is no constant, so the function that is being traced records it even if none of the arrays is a tracer.
func evaluateDrawing(op string, arrays []*Array, draws bool, build trace.Builder) ([]*Array, error) {
	if home, err := homeOf(arrays); err == nil && draws && home.trace == nil && home.shared.callerIsTraced() {
		return home.shared.tracing.Current().Extend(arrays, build)
	}
	return evaluate(context.Background(), op, arrays, build)
}

// runOnce compiles a body for rt's device and runs it, without keeping the program.
func (rt *Runtime) runOnce(ctx context.Context, body graph.Body, args []exec.Value) ([]exec.Value, error) {
	if ctx.Done() == nil && body.Has((*graph.Node).IsControl) { // a loop that runs during a trace must not outlast that
		ctx = rt.shared.tracing.Context()
	}
	plan := exec.Trace{Body: body}.Portable()
	compiled, err := rt.shared.engine.Program(ctx, plan, rt.device)
	if err != nil {
		return nil, err
	}
	keys, err := rt.drawKeys(plan.Keys)
	if err != nil {
		return nil, err
	}
	if args, err = exec.Restore(ctx, args); err != nil {
		return nil, err
	}
	defer exec.ReleaseAll(args)
	results := make([]exec.Value, len(body.Outputs))
	if err := compiled.Run(ctx, args, keys, results); err != nil {
		return nil, err
	}
	return results, nil
}

// homeOf returns the view that results of the arrays belong to: that of the
// innermost tracer, or else of the first array.
func homeOf(arrays []*Array) (home *Runtime, err error) {
	for _, x := range arrays {
		if err := x.flaw(); err != nil {
			return nil, err
		}
		if home == nil || x.rt.trace.IsInside(home.trace) {
			home = x.rt
		}
	}
	if home == nil {
		return nil, fault.New(fault.Argument, "there are no arrays")
	}
	return home, nil
}

// tracerAmong returns a tracer of the innermost trace, or nil.
func tracerAmong(arrays []*Array) (tracer *Array) {
	for _, x := range arrays {
		if x != nil && x.node != nil && (tracer == nil || x.rt.trace.IsInside(tracer.rt.trace)) {
			tracer = x
		}
	}
	return tracer
}

func layoutsOf(arrays []*Array) []*layout.Layout {
	return mapSlice(arrays, func(x *Array) *layout.Layout { return layout.Dense(x.layout.Type, x.layout.Shape) })
}
