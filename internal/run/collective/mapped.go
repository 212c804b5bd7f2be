package collective

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/legalise"
	"github.com/weft/weft/internal/lower/target"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/meter"
	"github.com/weft/weft/internal/transform/loops"
)

// Mapped is a program whose arguments and results are mapped over a group.
type Mapped struct {
	*Program
	Axes         []int            // for each result, the axis that its replicas' parts lie along, or graph.NoAxis
	Layouts      []*layout.Layout // for each result, its layout with this process's parts joined
	LocalResults LocalResults
}

// Map plans a function that was traced for one replica. The list in has the axis that each
// argument is mapped over, and out has the results' axes as the user gave them. If Map
// succeeds, the plan owns the trace's constants.
func (g *Group) Map(ctx context.Context, t exec.Trace, in, out []int) (_ *Mapped, err error) {
	size, _ := g.Transport.Replicas()
	isReplicated := func(input int) bool { return input >= len(in) || in[input] == graph.NoAxis }
	if t.Body, err = loops.Run(meter.New(ctx), t.Body); err != nil { // so that a collective whose result is not used is not refused
		return nil, err
	}
	if exchange, control := t.Divergence(isReplicated, false); exchange != nil {
		return nil, refuseDivergence(exchange.Origin, control.Origin)
	}
	m := new(Mapped)
	if m.Axes, err = placeResults(t.Body, size, isReplicated, out); err != nil {
		return nil, err
	}
	if size > len(g.Devices) {
		if m.LocalResults, err = findLocalResults(ctx, g.Engine, t, isReplicated, m.Axes); err != nil {
			return nil, err
		}
	}
	whole, err := g.plan(ctx, t)
	if err != nil {
		return nil, err
	}
	for i, result := range whole.Plan.Outputs {
		m.Layouts = append(m.Layouts, g.Joined(result.Layout, m.Axes[i]))
	}
	m.Program = newProgram(whole)
	rounded, _ := t.Divergence(isReplicated, true)
	m.roundsConditions = rounded != nil
	call := signature(t.Inputs, in, m.Axes)
	m.Keys, m.identity = t.Keys(), sync.OnceValue(func() identity { return identify(whole.Plan, call) })
	return m, nil
}

// plan compiles t once for all the replicas, since they must agree on its exchanges.
func (g *Group) plan(ctx context.Context, t exec.Trace) (*exec.Planned, error) {
	common := access.HAL.Target(g.Devices[0])
	for _, d := range g.Devices {
		common = common.Common(access.HAL.Target(d))
	}
	if size, _ := g.Transport.Replicas(); size > len(g.Devices) { // other processes may have other kinds of device
		common.Costs = target.Baseline()
	} else if size > 1 { // layouts and packing change the order of sums, and one process must round as several do
		common.VectorBytes, common.Panels = 0, target.Panels{}
	}
	planned, err := g.Engine.Plan(ctx, t, common)
	if lack, ok := errors.AsType[*legalise.Lack](err); ok {
		d := g.Devices[slices.IndexFunc(g.Devices, func(d *hal.Device) bool { return lack.In(access.HAL.Target(d)) })]
		return nil, onDevice(d, exec.Blame(d, lack))
	}
	return planned, err
}

// placeResults returns the axis that each of b's outputs is mapped along. An output with no
// such axis must be the same on every replica. Where it might not be, placeResults changes
// b to broadcast the value of replica 0.
func placeResults(b graph.Body, replicas int, isReplicated func(input int) bool, out []int) ([]int, error) {
	axes := make([]int, len(b.Outputs))
	uniform := b.Uniform(isReplicated)
	for i, x := range b.Outputs {
		axis, err := layout.AxisFor("OutAxes", out, i, len(axes))
		switch {
		case err != nil:
		case axis != graph.NoAxis:
			if axis, err = layout.Axis(axis, len(x.Shape)+1); err == nil {
				err = append(layout.Shape{replicas}, x.Shape...).Check()
			}
		case !uniform[x.ID]:
			b.Outputs[i], err = ops.Broadcast.With(ops.PermuteAttrs{Sources: make([]int, replicas)}).Apply(b.Graph, []*graph.Node{x})
		}
		if axes[i] = axis; err != nil {
			return nil, fmt.Errorf("result %d: %w", i, err)
		}
	}
	return axes, nil
}

// Joined returns the layout of an array with a part on each of the group's devices.
func (g *Group) Joined(part *layout.Layout, axis int) *layout.Layout {
	if axis == graph.NoAxis {
		return part
	}
	return layout.Dense(part.Type, slices.Concat(part.Shape[:axis], layout.Shape{len(g.Devices)}, part.Shape[axis:]))
}

// signature describes a replica's arguments, and the axes of the results. It appears
// in error messages, and is part of the program's identity.
func signature(inputs []*graph.Node, in, out []int) string {
	along := func(axis int) string {
		if axis == graph.NoAxis {
			return "whole"
		}
		return fmt.Sprint("mapped on ", axis)
	}
	var args, results []string
	for i, axis := range in {
		args = append(args, fmt.Sprintf("%v %v %s", inputs[i].Type, inputs[i].Shape, along(axis)))
	}
	for _, axis := range out {
		results = append(results, along(axis))
	}
	return fmt.Sprintf("[%s] with results [%s]", strings.Join(args, ", "), strings.Join(results, ", "))
}
