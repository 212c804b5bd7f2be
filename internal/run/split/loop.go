package split

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// Loop is a job as a loop over its chunks. Sums of 16-bit floats are carried in float32,
// and cast at the end.
type Loop struct {
	// In gives the axis along which each argument is cut, or graph.NoAxis. Out gives that along
	// which each result is joined, or graph.NoAxis if it is summed.
	In, Out []int
	// Runs has the whole chunks, and then the remainder if there is one.
	Runs  []Run
	Types []dtype.DType // the final type of each result
}

// Run is some calls of one body.
type Run struct {
	graph.Body
	Times int
}

// Calls returns how many chunks there are.
func (l *Loop) Calls() (n int) {
	for _, r := range l.Runs {
		n += r.Times
	}
	return n
}

// Result returns the layout of a result, before it is cast.
func (l *Loop) Result(slot int) *layout.Layout {
	first, axis := l.Runs[0].Outputs[slot], l.Out[slot]
	shape := slices.Clone(first.Shape)
	if axis != graph.NoAxis {
		shape[axis] = 0
		for _, r := range l.Runs {
			shape[axis] += r.Times * r.Outputs[slot].Shape[axis]
		}
	}
	return layout.Dense(first.Type, shape)
}

// carried returns the layouts of what one call hands on to the next, which starts as
// zeros: each sum so far and, after it, what rounding has taken from it if that could mount up.
func (l *Loop) carried() (carried []*layout.Layout) {
	for slot, axis := range l.Out {
		if axis == graph.NoAxis && l.Calls() > 1 {
			carried = append(carried, slices.Repeat([]*layout.Layout{l.Result(slot)}, l.words(slot))...)
		}
	}
	return carried
}

// words returns how many outputs of a step stand for one result, which is the first of them.
func (l *Loop) words(slot int) int {
	const few = 16
	if l.Out[slot] == graph.NoAxis && dtype.IsInexact(l.Runs[0].Outputs[slot].Type) && l.Calls() > few {
		return 2
	}
	return 1
}

// step returns one call of b, whose inputs are what is carried, and then b's own with the given
// layouts. Its outputs are the words of each result. Place turns a part that is to be joined into its output.
func (l *Loop) step(b graph.Body, layouts []*layout.Layout, place func(g *graph.Graph, slot int, part *graph.Node) *graph.Node) graph.Body {
	step := graph.NewBody(slices.Concat(l.carried(), layouts))
	carried := step.Inputs
	for slot, x := range step.Call(b, step.Inputs[len(step.Inputs)-len(layouts):], nil) {
		step.Origin = &graph.Origin{Name: "split"}
		switch {
		case l.Calls() == 1:
			step.Outputs = append(step.Outputs, x)
		case l.Out[slot] != graph.NoAxis:
			step.Outputs = append(step.Outputs, place(step.Graph, slot, x))
		case l.words(slot) == 1:
			step.Outputs, carried = append(step.Outputs, step.Map(kernel.Add, carried[0], x)), carried[1:]
		default:
			sum, excess := step.AddCompensated(carried[0], carried[1], x)
			step.Outputs, carried = append(step.Outputs, sum, excess), carried[2:]
		}
	}
	return step
}
