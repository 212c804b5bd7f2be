package split

import (
	"context"
	"slices"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

// nestedShare is the part of free memory that a loop in a compiled function plans for. The
// rest is for what surrounds it, and for its backward pass.
const nestedShare = 1.0 / 4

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
	return l, cuts, err
}

// Record adds the loop to a graph, as an op with the given name. Each run becomes a loop of the graph,
// whose gradient computes each chunk again. In has the arguments, followed by what each body closes over.
func (l *Loop) Record(g *graph.Graph, name string, in []*graph.Node) []*graph.Node {
	if l.Calls() == 1 {
		return g.Call(l.Runs[0].Body, in, nil)
	}
	g.Origin = &graph.Origin{Name: name, Site: g.Site}
	var sums []*graph.Node
	for _, c := range l.carried() {
		sums = append(sums, g.Broadcast(g.Const(dtype.Scalar{Type: c.Type}), c.Shape))
	}
	args, closed, done := in[:len(l.In)], in[len(l.In):], 0
	parts := make([][]*graph.Node, len(l.Out)) // of each result that is joined, one for each run
	for _, run := range l.Runs {
		var cut, whole []*graph.Node
		length := 0
		for i, axis := range l.In {
			if axis == graph.NoAxis {
				whole = append(whole, args[i])
			} else {
				length = run.Inputs[i].Shape[axis]
				cut = append(cut, chunksOf(g, args[i], axis, done, run.Times, length))
			}
		}
		own := len(run.Inputs) - len(args)
		loop := graph.Loop{Body: l.scanBody(run.Body), Carries: len(sums), Slices: len(cut), Steps: run.Times, Keep: graph.KeepCarries}
		results := ops.Loop(g, loop, slices.Concat(sums, cut, whole, closed[:own]))
		sums, results, closed, done = results[:len(sums)], results[len(sums):], closed[own:], done+run.Times*length
		for slot, axis := range l.Out {
			if axis != graph.NoAxis {
				parts[slot], results = append(parts[slot], results[0]), results[1:]
			}
		}
	}
	results := make([]*graph.Node, len(l.Out))
	for slot, axis := range l.Out {
		if axis == graph.NoAxis {
			results[slot], sums = g.Cast(sums[0], l.Types[slot]), sums[l.words(slot):]
		} else {
			results[slot] = joinChunks(g, parts[slot], axis, l.Result(slot).Shape)
		}
	}
	return results
}

// scanBody returns a step of the loop with its inputs in the order of a [graph.Loop]: the sums, the
// chunks, and then the rest. All of a job's results are sums or none is, so its outputs are in order.
func (l *Loop) scanBody(b graph.Body) graph.Body {
	step := l.step(b, graph.Layouts(b.Inputs), func(_ *graph.Graph, _ int, part *graph.Node) *graph.Node { return part })
	sums := len(step.Inputs) - len(b.Inputs)
	order := layout.Span(0, sums)
	for i, axis := range l.In {
		if axis != graph.NoAxis {
			order = append(order, sums+i)
		}
	}
	for i := range step.Inputs {
		if !slices.Contains(order, i) {
			order = append(order, i)
		}
	}
	body, inputs := graph.NewBody(nil), make([]*graph.Node, len(order))
	for _, i := range order {
		inputs[i] = body.Input(step.Inputs[i].Layout())
	}
	body.Outputs = body.Call(step, inputs, nil)
	return body
}

// chunksOf returns some chunks of x, from a position along an axis on, stacked along a new first axis.
func chunksOf(g *graph.Graph, x *graph.Node, axis, start, chunks, length int) *graph.Node {
	x = g.View(x, layout.Stretch(x.Shape, axis, start, chunks*length))
	x = g.Reshape(x, slices.Concat(x.Shape[:axis], layout.Shape{chunks, length}, x.Shape[axis+1:]))
	return g.MoveAxis(x, axis, 0)
}

// joinChunks undoes chunksOf for each run, and joins the runs into an array of some shape.
func joinChunks(g *graph.Graph, stacks []*graph.Node, axis int, shape layout.Shape) *graph.Node {
	pieces, parts, start := make([]*graph.Node, len(stacks)), make([]graph.Part, len(stacks)), 0
	for i, x := range stacks {
		at := layout.Stretch(shape, axis, start, x.Shape[0]*x.Shape[1+axis])
		pieces[i], parts[i] = g.Reshape(g.MoveAxis(x, 0, axis), at.Shape), graph.PartOf(x.Type, shape, at)
		start += at.Shape[axis]
	}
	return g.Assemble(shape, pieces, parts)
}
