package weft

import (
	"context"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/fault"
)

// closure is a function that was traced by itself, so that it can be transformed,
// though it may use the tracers of its caller.
type closure struct {
	graph.Body
	free []*Array // handles on what it closes over: its inputs after the arguments
}

// enclose traces f. Its only parameters are the words of random keys.
func enclose(home *Runtime, f func(...*Array) []*Array, args []*layout.Layout) (closure, error) {
	t := newTrace(home)
	t.encloses = true
	traced, err := t.call(f, args)
	return closure{traced.Body, t.free}, err
}

// release ends the closure's handles on what it closes over.
func (c closure) release() { freeAll(c.free) }

// homeOf returns the view that results of the arrays belong to: that of the
// innermost tracer, or else of the first array.
func homeOf(arrays []*Array) (home *Runtime, err error) {
	for _, x := range arrays {
		if err := x.flaw(); err != nil {
			return nil, err
		}
		if home == nil || x.rt.isInside(home) {
			home = x.rt
		}
	}
	if home == nil {
		return nil, fault.New(fault.Argument, "there are no arrays")
	}
	return home, nil
}

// isInside reports whether an op that has arrays of both views belongs to rt.
func (rt *Runtime) isInside(other *Runtime) bool {
	return rt.trace != nil && (other.trace == nil || rt.trace.serial > other.trace.serial)
}

func layoutsOf(arrays []*Array) []*layout.Layout {
	layouts := make([]*layout.Layout, len(arrays))
	for i, x := range arrays {
		layouts[i] = layout.Dense(x.layout.Type, x.layout.Shape)
	}
	return layouts
}

// builder adds a computation on some nodes to their graph. Any parameters that it adds are the words of random keys.
type builder func(g *graph.Graph, in []*graph.Node) ([]*graph.Node, error)

// evaluate records a computation if one of the arrays is a tracer, and else runs it.
func evaluate(arrays []*Array, build builder) ([]*Array, error) {
	home, err := homeOf(arrays)
	if err != nil {
		return nil, err
	}
	if home.trace != nil {
		return home.trace.extend(arrays, build)
	}
	ctx, s := context.Background(), home.shared
	values, err := s.holdAll(ctx, nil, arrays, home.device, s.config.softPlacement)
	if err != nil {
		return nil, err
	}
	defer exec.ReleaseAll(values)
	g := new(graph.Graph)
	for i, v := range values {
		values[i].Donated = false
		g.Input(v.Layout)
	}
	outputs, err := build(g, slices.Clone(g.Inputs))
	if err != nil {
		return nil, err
	}
	compiled, err := s.engine.Program(ctx, exec.Trace{Body: graph.Body{Graph: g, Outputs: outputs}}.Portable(), home.device)
	if err != nil {
		return nil, err
	}
	var params []uint64
	if g.Keys() > 0 {
		if params, err = home.drawKeys(g.Keys()); err != nil {
			return nil, err
		}
	}
	results := make([]exec.Value, len(outputs))
	if err := compiled.Run(ctx, values, params, results); err != nil {
		return nil, err
	}
	return mapSlice(results, home.adopt), nil
}

// extend records a computation on some arrays.
func (t *trace) extend(arrays []*Array, build builder) ([]*Array, error) {
	var outputs []*graph.Node
	_, err := t.locked(func(g *graph.Graph) (_ *graph.Node, err error) {
		in := make([]*graph.Node, len(arrays))
		for i, x := range arrays {
			if in[i], err = t.nodeOf(x); err != nil {
				return nil, err
			}
		}
		g.Site = t.site()
		outputs, err = build(g, in)
		return nil, err
	})
	if err != nil {
		return nil, err
	}
	return mapSlice(outputs, t.tracer), nil
}

func mapSlice[A, B any](from []A, f func(A) B) []B {
	to := make([]B, len(from))
	for i, a := range from {
		to[i] = f(a)
	}
	return to
}

// tracerAmong returns a tracer of the innermost trace, or nil.
func tracerAmong(arrays []*Array) (tracer *Array) {
	for _, x := range arrays {
		if x != nil && x.node != nil && (tracer == nil || x.rt.isInside(tracer.rt)) {
			tracer = x
		}
	}
	return tracer
}
