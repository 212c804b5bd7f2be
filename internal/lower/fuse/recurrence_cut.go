package fuse

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

// Nothing can stop a launch on a GPU. So there a long loop is cut into launches of a few hundred
// steps each, with an ordinary loop around them. They read the carries from the results' buffers and write
// them to spares, and the two then change places.

// stepsInLaunch returns how many steps one launch of some kernels may take.
func (r *recurrence) stepsInLaunch(kernels []loopKernel) int {
	const threads, fewest = 1024, 2
	if r.Loops.MaxLaunch == 0 {
		return r.loop.Steps
	}
	var cost float64
	for _, k := range kernels {
		cost += stepLatency + math.Ceil(float64(k.members.Size())/threads)*float64(k.Kernel.StepCost())
	}
	most := max(int(float64(r.Loops.MaxLaunch)/cost), fewest)
	if r.loop.Steps == graph.Unbounded {
		return most
	}
	return min(most, r.loop.Steps)
}

// cut plans n as launches of at most some number of steps, and reports whether it could.
func (r *recurrence) cut(n *node, most int) bool {
	l, outer := r.loop, r.frame
	inner := *outer // which numbers the buffers as a block does
	inner.places = nil
	for i, p := range outer.places {
		inner.places = append(inner.places, Place{Buffer: i, Layout: p.Layout})
	}
	r.frame = &inner
	for slot, at := range outer.out {
		if r.results[slot] = inner.places[at]; slot < l.Carries {
			r.first[slot], r.results[slot].Buffer = firstValue{place: inner.places[at]}, len(outer.places)+slot
		}
	}
	r.wanted = slices.DeleteFunc(layout.Span(0, len(l.Outputs)), func(slot int) bool { return l.Outputs[slot].Shape.Size() == 0 })

	type run struct{ launches, steps int }
	runs := []run{{graph.Unbounded, most}}
	if l.Steps != graph.Unbounded {
		runs = slices.DeleteFunc([]run{{l.Steps / most, most}, {1, l.Steps % most}}, func(r run) bool { return r.steps == 0 })
	}
	blocks := make([]Block, len(runs))
	for i, run := range runs {
		r.steps = run.steps
		kernels := r.choose(r.wanted)
		if kernels == nil {
			return false
		}
		blocks[i].Plan = &Plan{Inputs: len(outer.places) + l.Carries}
		for _, k := range kernels {
			blocks[i].Steps = append(blocks[i].Steps, k.Step)
		}
		for _, slot := range r.wanted {
			if slot < l.Carries && !slices.Contains(kernels[len(kernels)-1].kept, slot) {
				blocks[i].Swaps = append(blocks[i].Swaps, [2]int{outer.out[slot], r.results[slot].Buffer})
			}
		}
	}

	outer.Written = slices.Clone(outer.out)
	for slot, arg := range n.Args[:l.Carries] {
		outer.Written = append(outer.Written, outer.bind(r.plan.addHome(arg.Output(0)), 0))
		r.startCarry(n, slot, arg)
	}
	for i, run := range runs {
		step := outer.step(r.origin)
		step.Control = &Control{Blocks: blocks[i : i+1], Steps: run.launches, Written: outer.Written}
		for j, advance := range outer.Advance {
			step.Control.Advance = append(step.Control.Advance, advance*int64(run.steps))
			step.Offsets[j] += advance * int64(i*runs[0].launches*most)
		}
		outer.kernelSteps = append(outer.kernelSteps, step)
	}
	return true
}
