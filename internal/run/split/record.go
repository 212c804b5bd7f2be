package split

import (
	"context"
	"slices"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

const (
	// maxNestedChunks bounds a loop in a compiled function, whose plan lists every launch.
	maxNestedChunks = 1 << 16
	// nestedShare is the part of free memory that such a loop plans for. The rest is for
	// what surrounds it, and for its backward pass.
	nestedShare = 1.0 / 4
)

// PlanNested plans the job as a loop inside another graph on d, and returns the cut of each of its
// runs. Body returns the function as traced for chunks of n, and the same one if it is asked again.
func (j *Job) PlanNested(ctx context.Context, d *hal.Device, s Sizing, body func(n int) (graph.Body, error)) (*Loop, []Cut, error) {
	size, _, err := s.choose(j.Length, nestedShare, func(n int) (int64, error) {
		b, err := body(n)
		if err != nil {
			return 0, err
		}
		footprint, err := Measure(ctx, b, d)
		return j.Need(n, footprint, func(int) bool { return false }, func(int) bool { return true }), err
	})
	if err != nil {
		return nil, nil, err
	}
	cuts := Cuts(j.Length, size)
	bodies := make([]graph.Body, len(cuts))
	for i, cut := range cuts {
		if bodies[i], err = body(cut.Size); err != nil {
			return nil, nil, err
		}
	}
	l, err := j.Loop(cuts, bodies)
	if err == nil && l.Calls() > maxNestedChunks {
		err = fault.New(fault.Unsupported, "%d chunks of %d exceed the limit of %d inside a compiled function", l.Calls(), size, maxNestedChunks)
	}
	return l, cuts, err
}

// Record adds the loop to a graph, as an op with the given name. It may be called only once.
// In has the arguments, followed by what each body closes over.
func (l *Loop) Record(g *graph.Graph, name string, in []*graph.Node) ([]*graph.Node, error) {
	if l.Calls() == 1 {
		return g.Call(l.Runs[0].Body, in, nil), nil
	}
	in, err := l.open(g, in)
	if err != nil {
		return nil, err
	}
	g.Origin = &graph.Origin{Name: name, Site: g.Site}
	results := g.Loop(l.Loop, in...)
	for slot, t := range l.Types {
		results[slot] = g.Cast(results[slot], t)
	}
	return results, nil
}

// open rewrites l's bodies so that all have the same inputs, and none has parameters. If they
// draw random numbers, it appends one more input to in, with a row of keys for each call.
func (l *Loop) open(g *graph.Graph, in []*graph.Node) ([]*graph.Node, error) {
	args := len(l.In)
	l.In = append(slices.Clone(l.In), slices.Repeat([]int{graph.NoAxis}, len(in)-args)...)
	words, closed := 0, args
	for _, run := range l.Runs {
		words = max(words, len(run.Params))
	}
	if words > 0 {
		keys, err := ops.Key.Apply(g, g.Key())
		if err == nil {
			keys, err = ops.SplitKey.With(l.Calls()*words/2).Apply(g, []*graph.Node{keys})
		}
		if err != nil {
			return nil, err
		}
		l.In, in = append(l.In, 0), append(in, g.Reshape(keys, layout.Shape{l.Calls() * words}))
	}
	for i, run := range l.Runs {
		open := new(graph.Graph)
		for j, x := range in {
			if j < args {
				x = run.Inputs[j]
			}
			shape := x.Shape
			if words > 0 && j == len(in)-1 {
				shape = layout.Shape{words}
			}
			open.Input(layout.Dense(x.Type, shape))
		}
		params := make([]*graph.Node, len(run.Params))
		for word := range params {
			params[word] = open.View(open.Inputs[len(in)-1], layout.Pick(layout.Shape{words}, 0, word))
		}
		own := open.Inputs[closed:][:len(run.Inputs)-args]
		l.Runs[i].Body = graph.Body{Graph: open, Outputs: open.Call(run.Body, slices.Concat(open.Inputs[:args], own), params)}
		closed += len(own)
	}
	return in, nil
}
