package fuse

import (
	"maps"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// A loop's body is fused once for each length of chunk. The plan has a launch of its
// kernels for each chunk, so a device runs them all without the host's help.

// maxLaunches bounds what loops come to in one plan. Nested ones multiply.
const maxLaunches = 1 << 20

var errLaunches = fault.New(fault.Unsupported, "the chunks exceed the limit of %d launches inside a compiled function; make them longer", maxLaunches)

// loop returns the steps of a Chunks node, for those of its results that are used.
func (f *fuser) loop(n *node) (steps []Step) {
	slots := slices.Sorted(maps.Keys(n.homes))
	l := n.Loop.Only(slots)
	if innermostCalls(l) > maxLaunches { // which saves planning the inner loops first
		f.plan.Err = errLaunches
		return nil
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
	steps, carried := f.splice(steps, Fuse(zeros.Graph, zeros.Outputs), nil, nil)

	left := l.Calls()
	for _, run := range l.Runs {
		layouts := make([]*layout.Layout, len(args))
		for i, arg := range args {
			layouts[i] = layout.New(arg.Layout.Type, run.Inputs[i].Shape, slices.Clone(arg.Layout.Strides))
		}
		step := l.Step(run.Body, layouts, nil)
		body := Fuse(step.Graph, step.Outputs)
		if body.Err != nil || int64(len(f.plan.Steps)+len(steps))+int64(run.Times)*int64(len(body.Steps)) > maxLaunches {
			f.plan.Err = errLaunches
			return nil
		}
		f.plan.Needs = append(f.plan.Needs, body.Needs...)
		for range run.Times {
			left--
			into, at := make(map[int]Place), 0
			for slot, axis := range l.Out {
				if axis != graph.NoAxis || left == 0 {
					into[at] = results[slot]
				}
				results[slot].advance(axis, run.Outputs[slot].Shape)
				at += l.Words(slot)
			}
			var outputs []Place
			steps, outputs = f.splice(steps, body, slices.Concat(carried, args), into)
			carried = graph.Sums(l, outputs)
			for i, axis := range l.In {
				args[i].advance(axis, run.Inputs[i].Shape)
			}
		}
	}
	return steps
}

// innermostCalls counts a loop's chunks, or those of the loops in them, up to just past the limit.
func innermostCalls(l *graph.Loop) (calls int64) {
	for _, run := range l.Runs {
		var inner int64
		live := run.Live()
		for _, n := range run.Nodes {
			if n.Kind == graph.Chunks && live[n.ID] {
				inner += innermostCalls(n.Loop)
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
func (f *fuser) splice(steps []Step, other *Plan, inputs []Place, into map[int]Place) (_ []Step, outputs []Place) {
	places := append(slices.Clone(inputs), make([]Place, len(other.Homes))...)
	for i, p := range into {
		places[other.Outputs[i].Buffer] = p
	}
	for i, l := range other.Homes {
		if p := &places[other.Inputs+i]; p.Layout == nil {
			*p = Place{Buffer: f.plan.Inputs + len(f.plan.Homes), Layout: l}
			f.plan.Homes = append(f.plan.Homes, l)
		}
	}
	for _, step := range other.Steps {
		step.Buffers, step.Offsets = slices.Clone(step.Buffers), slices.Clone(step.Offsets)
		for i, b := range step.Buffers {
			p := places[b]
			step.Buffers[i], step.Offsets[i] = p.Buffer, step.Offsets[i]+p.Offset*int64(p.Layout.Type.Size())
		}
		steps = append(steps, step)
	}
	for _, out := range other.Outputs {
		outputs = append(outputs, places[out.Buffer])
	}
	return steps, outputs
}

// Scratch returns the most bytes that the plan's intermediates take at one time.
func (p *Plan) Scratch() (peak int64) {
	first, last := p.lifetimes()
	change := make([]int64, len(p.Steps)+1)
	for i, l := range p.Homes {
		b := p.Inputs + i
		if start, used := first[b]; used && !slices.ContainsFunc(p.Outputs, func(out Place) bool { return out.Buffer == b }) {
			change[start] += l.Bytes()
			change[last[b]+1] -= l.Bytes()
		}
	}
	var live int64
	for _, by := range change {
		live += by
		peak = max(peak, live)
	}
	return peak
}

// lifetimes returns the first and the last step that touches each buffer.
func (p *Plan) lifetimes() (first, last map[int]int) {
	first, last = make(map[int]int), make(map[int]int)
	for i, step := range p.Steps {
		for _, b := range step.Buffers {
			if _, ok := first[b]; !ok {
				first[b] = i
			}
			last[b] = i
		}
	}
	return first, last
}
