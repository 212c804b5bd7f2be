package grad

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

// loop goes over the same chunks again, computing each anew on the way to its
// gradients, so that nothing is kept from the first pass.
func (s step) loop() ([]node, error) {
	forward := s.Loop()
	back, args := &graph.Loop{In: slices.Clone(forward.In)}, slices.Clone(s.Args)
	for slot, g := range s.results {
		if g != nil {
			back.In, args = append(back.In, forward.Out[slot]), append(args, g)
		}
	}
	all, reached := make([][]node, len(forward.Runs)), make([]bool, len(forward.In))
	for i, run := range forward.Runs {
		g, grads, err := s.chunk(run.Body)
		if err != nil {
			return nil, err
		}
		back.Runs, all[i] = append(back.Runs, graph.Run{Body: graph.Body{Graph: g}, Times: run.Times}), grads
		for slot, grad := range grads {
			reached[slot] = reached[slot] || grad != nil
		}
	}
	var slots []int
	for slot, axis := range forward.In {
		if !reached[slot] {
			continue
		}
		slots, back.Out = append(slots, slot), append(back.Out, axis)
		for i := range back.Runs {
			run, grad := &back.Runs[i], all[i][slot]
			b := builder{run.Graph}
			if x := run.Inputs[slot]; grad == nil {
				grad = b.zeros(x, x.Shape)
			}
			if axis == graph.NoAxis {
				grad = b.wide(grad)
			}
			run.Outputs = append(run.Outputs, grad)
		}
	}
	grads := make([]node, len(forward.In))
	for i, grad := range s.builder.Loop(back, args...) {
		grads[slots[i]] = s.Cast(grad, s.Args[slots[i]].Type)
	}
	return grads, nil
}

// chunk returns the gradients of one call, in a graph that takes the body's inputs
// and then the gradients for its outputs.
func (s step) chunk(body graph.Body) (*graph.Graph, []node, error) {
	g := new(graph.Graph)
	for _, x := range body.Inputs {
		g.Input(x.Layout())
	}
	call, seeds := Forward(g, body, g.Inputs, nil), make([]node, len(s.results))
	for slot := range seeds {
		if out := body.Outputs[slot]; s.results[slot] != nil {
			seeds[slot] = g.Input(layout.Dense(out.Type, out.Shape))
		}
	}
	grads, err := call.Backward(seeds, s.wanted)
	return g, grads, err
}
