package weft

import (
	"context"

	"github.com/weft/weft/driver/cpu"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/front/custom"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/collective"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/site"
)

// Packages random, lang and mpi need parts of this one that are not for users. They
// reach those through variables of internal packages, where each is documented.
func init() {
	ops.Run = func(rt any, op ops.Op, operands ...any) any {
		return rt.(*Runtime).generate(op, operands...)
	}
	ops.Fail = func(rt any, op string, err error) any { return rt.(*Runtime).failCreation(op, err) }
	site.Place = placeOps
	graph.Sketch = sketch
	collective.Span = collective.SpanFunc[Runtime, Group](span)
	custom.Root = custom.Hooks[Runtime, Array, Reduction]{
		Define: func(name string, results int, body custom.Body[Runtime, Array]) *Reduction {
			return &Reduction{Name: name, text: &textKernel{results, body}}
		},
		Fail: func(name string, err error) *Array { return failed(printableName(name), err) },
		Bare: openBare,
	}
}

func placeOps(tracerRuntime any, at site.Site) {
	if t := tracerRuntime.(*Runtime).trace; t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.at = at
	}
}

func sketch(runtime, f any, replicas int, args []*layout.Layout) (*graph.Graph, []*graph.Node, error) {
	rt := runtime.(*Runtime)
	if err := rt.check(); err != nil {
		return nil, nil, err
	}
	t, err := recordReplica(rt.shared.home(rt.device), f.(func(Axis, ...*Array) []*Array), replicas, args)
	exec.ReleaseAll(t.Constants)
	return t.Graph, t.Outputs, err
}

// span returns the group of the devices that each of a world's processes gives.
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
