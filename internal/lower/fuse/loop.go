package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/meter"
)

// A loop's body is fused once for each length of chunk. The plan has a launch of its
// kernels for each chunk, so a device runs them all without the host's help.

// maxLaunches limits the launches that one plan's loops may unroll into. Nested loops multiply.
const maxLaunches = 1 << 20

var errLaunches = fault.New(fault.Unsupported, "the chunks exceed the limit of %d launches inside a compiled function; make them longer", maxLaunches)

// loop adds the steps of a Chunks node, for those of its results that are used.
func (f *fuser) loop(n *node) error {
	slots := n.stored()
	l := n.Loop().Only(slots)
	if innermostCalls(l) > maxLaunches { // which saves planning the inner loops first
		return errLaunches
	}
	var args, results []Place // each moves on, chunk by chunk
	for _, arg := range n.Args {
		args = append(args, *f.inMemory(f.of(arg), false))
	}
	for _, slot := range slots {
		results = append(results, *n.homes[slot])
	}

	zeros := graph.Body{Graph: &graph.Graph{Origin: n.Origin}}
	for _, c := range l.Carried() {
		zeros.Outputs = append(zeros.Outputs, zeros.Broadcast(zeros.Const(dtype.Scalar{Type: c.Type}), c.Shape))
	}
	start, err := f.Fuse(zeros)
	if err != nil {
		return err
	}
	carried := f.splice(start, nil, nil)

	left := l.Calls()
	for _, run := range l.Runs {
		layouts := make([]*layout.Layout, len(args))
		for i, arg := range args {
			layouts[i] = layout.New(arg.Layout.Type, run.Inputs[i].Shape, slices.Clone(arg.Layout.Strides))
		}
		body, err := f.PlanBody(l.Step(run.Body, layouts, nil))
		if err != nil {
			return err
		}
		launches := int64(len(f.plan.Steps)) + int64(run.Times)*int64(len(body.Steps))
		if launches > maxLaunches {
			return errLaunches
		}
		if err := meter.Reserve[Step](int(launches)); err != nil {
			return err
		}
		f.plan.Steps = slices.Grow(f.plan.Steps, int(launches)-len(f.plan.Steps))
		for range run.Times {
			if err := f.Meter.Spend(1 + len(body.Steps)); err != nil {
				return err
			}
			left--
			into, at := make(map[int]Place), 0
			for slot, axis := range l.Out {
				if axis != graph.NoAxis || left == 0 {
					into[at] = results[slot]
				}
				results[slot].advance(axis, run.Outputs[slot].Shape)
				at += l.Words(slot)
			}
			carried = graph.Sums(l, f.splice(body, slices.Concat(carried, args), into))
			for i, axis := range l.In {
				args[i].advance(axis, run.Inputs[i].Shape)
			}
		}
	}
	return nil
}

// innermostCalls counts a loop's chunks, or those of the loops in them, up to just past the limit.
func innermostCalls(l *graph.Loop) (calls int64) {
	for _, run := range l.Runs {
		var inner int64
		live := run.Live()
		for _, n := range run.Nodes {
			if n.Kind == graph.Chunks && live[n.ID] {
				inner += innermostCalls(n.Loop())
			}
		}
		calls += int64(run.Times) * max(inner, 1)
	}
	return min(calls, maxLaunches+1)
}

// advance moves p past a chunk along an axis, if it has one.
func (p *Place) advance(axis int, chunk layout.Shape) {
	if axis != graph.NoAxis {
		p.Offset += int64(chunk[axis]) * p.Layout.Strides[axis]
	}
}

// splice appends another plan's steps, with its inputs and some of its outputs at
// given places, and new buffers for the rest. It returns the places of all the outputs.
func (f *fuser) splice(other *Plan, inputs []Place, into map[int]Place) (outputs []Place) {
	places := append(slices.Clone(inputs), make([]Place, len(other.Homes))...)
	for i, p := range into {
		places[other.Outputs[i].Buffer] = p
	}
	for i, l := range other.Homes {
		if p := &places[other.Inputs+i]; p.Layout == nil {
			*p = f.plan.addHome(l)
		}
	}
	for _, step := range other.Steps {
		step.Buffers, step.Offsets = slices.Clone(step.Buffers), slices.Clone(step.Offsets)
		for i, b := range step.Buffers {
			p := places[b]
			step.Buffers[i], step.Offsets[i] = p.Buffer, step.Offsets[i]+p.Offset*int64(p.Layout.Type.Size())
		}
		f.plan.Steps = append(f.plan.Steps, step)
	}
	for _, out := range other.Outputs {
		outputs = append(outputs, places[out.Buffer])
	}
	return outputs
}
