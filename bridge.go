package weft

import (
	"cmp"
	"context"
	"slices"

	"github.com/weft/weft/driver/cpu"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/front/bridge"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/collective"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/site"
)

// Packages random, tree, nn, optim, lang, onnx and mpi need parts of this one that are not for users. Package
// bridge documents each.
func init() {
	bridge.Provide(&bridge.Root[Runtime, Array, Reduction, Group, Axis]{
		Apply:           (*Runtime).generate,
		ApplyToOperands: apply,
		ApplySeveral:    applySeveral,
		FailOn:          (*Runtime).failCreation,
		Place: func(rt *Runtime, at site.Site) {
			if rt.trace != nil {
				rt.trace.Place(at)
			}
		},
		Cut: func(rt *Runtime, name string, traces int, f func(...*Array) []*Array) bridge.CutProgram[Array] {
			return newCutProgram(Compile(rt, f, WithName(name), WithMaxTraces(cmp.Or(traces, defaultMaxTraces))))
		},
		CanCut:   func(rt *Runtime) bool { return rt.trace.CanCut() },
		Reveal:   reveal,
		IsTracer: func(x *Array) bool { return x.flaw() == nil && x.node != nil },
		Home:     homeOf,
		Tracing: func(rt *Runtime) (context.Context, bool) {
			return rt.shared.tracing.Context(), rt.shared.callerIsTraced()
		},
		Lift:    (*Runtime).lift,
		Enlarge: enlarge,
		Consume: func(rt *Runtime, args []*Array) error {
			_, err := rt.shared.consume(args)
			return err
		},
		Holds: func(rt *Runtime, list func() []*Array) {
			if rt.trace != nil {
				rt.trace.Holds(list)
			}
		},
		Identity: func(x *Array) any {
			if x.node == nil {
				return x
			}
			return x.node
		},
		Sketch: (*Runtime).sketch,
		Define: func(name string, results int, body textBody) *Reduction {
			return &Reduction{Name: name, text: &textKernel{results, body}}
		},
		Fail: func(name string, err error) *Array { return failed(printableName(name), err) },
		Bare: openBare,
		Span: span,

		CallVariant: func(p any, v *bridge.Variant[Array], args []*Array) ([]*Array, error) {
			return p.(*Program).callVariant(v, args)
		},
	})
}

func (p *Program) callVariant(v *bridge.Variant[Array], args []*Array) ([]*Array, error) {
	p = &Program{rt: p.rt, function: p.function, variant: v}
	results, err := p.Call(context.Background(), args...)
	if err != nil && v.Note == nil {
		countResults(p.run, slices.Repeat([]*Array{{err: err}}, len(args)))
	}
	return results, err
}

func (rt *Runtime) lift(x *Array) *Array {
	if rt.trace == nil || x.flaw() != nil || x.node != nil {
		return x
	}
	lifted, err := rt.trace.Extend([]*Array{x}, func(_ *graph.Graph, in []*graph.Node) ([]*graph.Node, error) { return in, nil })
	if err != nil {
		return rt.fail("constant", err)
	}
	return lifted[0]
}

func enlarge(ctx context.Context, x *Array, shape []int) (padded *Array, err error) {
	err = x.with(ctx, "pad", func(v exec.Value) error {
		if v.Layout.Dense && slices.Equal(shape, v.Layout.Shape) {
			padded = x.rt.private(v.Again())
			return nil
		} else if v, ok, err := exec.Enlarge(ctx, v, shape); ok || err != nil {
			if err == nil {
				padded = x.rt.private(v)
			}
			return err
		}
		widths := make([][2]int, len(shape))
		for axis, n := range shape {
			widths[axis][1] = n - x.Dim(axis)
		}
		unmarked := x.again("pad") // x may be donated
		defer unmarked.Free()
		if slices.Equal(shape, v.Layout.Shape) {
			padded = unmarked.Copy()
		} else {
			padded = unmarked.Pad(PadConfig{Widths: widths})
		}
		return padded.flaw()
	})
	return padded, err
}

func (rt *Runtime) sketch(f func(Axis, ...*Array) []*Array, replicas int, args []*layout.Layout) (graph.Body, error) {
	if err := rt.check(); err != nil {
		return graph.Body{}, err
	}
	t := rt.shared.home(rt.device).newTrace(context.Background(), traceConfig{})
	traced, err := t.Call(asReplica(t, f, replicas), args)
	freeAll(traced.Captured)
	return traced.Body, err
}

func span(ctx context.Context, w *collective.World, rt *Runtime, devices []*Device, failure error) (*Group, error) {
	g, err := rt.localGroup(devices)
	var local *collective.Local
	var host *hal.Device
	if failure != nil {
		err = failure
	} else if err == nil {
		local = g.local
		host, err = rt.Device("cpu:0")
	}
	transport, err := w.Join(ctx, local, host, err)
	if err != nil {
		return nil, blame("group", err)
	}
	g.group.Transport = transport
	return g, nil
}

// openBare is Open without the search for GPUs, which is slow and loads their libraries.
func openBare() (*Runtime, error) {
	c, err := newConfig([]Option{WithCPUDevices(1)})
	if err != nil {
		return nil, err
	}
	s := newShared(c)
	d, err := cpu.NewDevice(cpu.Config{})
	if err == nil {
		err = s.manager.Register(d)
	}
	return &Runtime{shared: s, device: d}, err
}
