package graph

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// NoAxis stands in place of an axis for an array that is not cut up.
const NoAxis = math.MinInt

// Loop calls functions on successive chunks of its arguments.
type Loop struct {
	// In gives the axis along which each argument is cut, into chunks that have the
	// shapes of a body's inputs. Out gives that along which each output is joined,
	// or NoAxis if it is summed.
	In, Out []int
	// Runs has the whole chunks, and then the remainder if there is one.
	Runs []Run

	id int
}

func (l *Loop) appendKey(key []byte) []byte { return appendInts(key, l.id) }

// String gives the axes along which the arguments are cut and the results joined.
func (l *Loop) String() string {
	return strings.ReplaceAll(fmt.Sprint("in ", l.In, " out ", l.Out), strconv.Itoa(NoAxis), "none")
}

// Run is some calls of one body.
type Run struct {
	Body
	Times int
}

// Calls returns how many chunks there are.
func (l *Loop) Calls() (n int) {
	for _, r := range l.Runs {
		n += r.Times
	}
	return n
}

// Result returns the layout of an output.
func (l *Loop) Result(slot int) *layout.Layout {
	first, axis := l.Runs[0].Outputs[slot], l.Out[slot]
	shape := slices.Clone(first.Shape)
	if axis != NoAxis {
		shape[axis] = 0
		for _, r := range l.Runs {
			shape[axis] += r.Times * r.Outputs[slot].Shape[axis]
		}
	}
	return layout.Dense(first.Type, shape)
}

var lastLoop atomic.Int64

// Loop returns l's outputs. Its bodies have no parameters.
func (g *Graph) Loop(l *Loop, args ...*Node) []*Node {
	l.id = int(lastLoop.Add(1))
	all, results := g.add(Node{Kind: Chunks, Args: args, attrs: l}), make([]*Node, len(l.Out))
	for slot := range results {
		r := l.Result(slot)
		results[slot] = g.result(all, slot, r.Type, r.Shape)
	}
	return results
}

// Only returns the loop that has some of l's outputs.
func (l *Loop) Only(slots []int) *Loop {
	only := &Loop{In: l.In, Out: layout.Shape(l.Out).Pick(slots), Runs: slices.Clone(l.Runs)}
	for i, r := range l.Runs {
		only.Runs[i].Outputs = nil
		for _, slot := range slots {
			only.Runs[i].Outputs = append(only.Runs[i].Outputs, r.Outputs[slot])
		}
	}
	return only
}

// Sums picks what is carried from the outputs of a Step.
func Sums[T any](l *Loop, outputs []T) (carried []T) {
	for slot, axis := range l.Out {
		if axis == NoAxis {
			carried = append(carried, outputs[:l.Words(slot)]...)
		}
		outputs = outputs[l.Words(slot):]
	}
	return carried
}

// Carried returns the layouts of what one call hands on to the next, which starts as
// zeros: each sum so far and, after it, what rounding has taken from it if that could mount up.
func (l *Loop) Carried() (carried []*layout.Layout) {
	for slot, axis := range l.Out {
		if axis == NoAxis && l.Calls() > 1 {
			carried = append(carried, slices.Repeat([]*layout.Layout{l.Result(slot)}, l.Words(slot))...)
		}
	}
	return carried
}

// Words returns how many outputs of Step stand for one of the loop's, which is the first of them.
func (l *Loop) Words(slot int) int {
	const few = 16
	if l.Out[slot] == NoAxis && l.Runs[0].Outputs[slot].Type.IsFloat() && l.Calls() > few {
		return 2
	}
	return 1
}

// Step returns one call of b, whose inputs are what is carried, and then b's own
// with the given layouts. An output that is joined has the strides of the result,
// so that it can be written straight to its place there, unless it is to be kept apart.
func (l *Loop) Step(b Body, layouts []*layout.Layout, apart []bool) Body {
	g, inputs := new(Graph), slices.Concat(l.Carried(), layouts)
	for _, in := range inputs {
		g.Input(in)
	}
	step, carried := Body{Graph: g}, g.Inputs
	for slot, x := range g.Call(b, g.Inputs[len(inputs)-len(layouts):], nil) {
		g.Origin = &Origin{Name: "split"}
		switch words := l.Words(slot); {
		case l.Calls() == 1 || slot < len(apart) && apart[slot]:
			step.Outputs = append(step.Outputs, x)
		case l.Out[slot] != NoAxis:
			step.Outputs = append(step.Outputs, g.within(l.Result(slot), x, slot))
		case words == 1:
			step.Outputs, carried = append(step.Outputs, g.Map(kernel.Add, carried[0], x)), carried[1:]
		default:
			step.Outputs, carried = append(step.Outputs, g.kahan(carried[0], carried[1], x)...), carried[2:]
		}
	}
	return step
}

// within returns x stored with the strides of a larger array. The slot keeps equal outputs apart.
func (g *Graph) within(whole *layout.Layout, x *Node, slot int) *Node {
	n := Node{Kind: Map, Type: x.Type, Shape: x.Shape, Args: []*Node{x}, attrs: mapAttrs(kernel.Cast), tag: int32(slot)}
	if part := layout.New(x.Type, x.Shape, slices.Clone(whole.Strides)); !part.Dense && part.Size > 0 {
		_, extent := part.Extent()
		n.Kind, n.Shape, n.attrs = Assemble, layout.Shape{int(extent)}, assembleAttrs{{Layout: part}}
	}
	return g.add(n)
}

// kahan adds x to a sum that is too large by excess.
func (g *Graph) kahan(sum, excess, x *Node) []*Node {
	y := g.Map(kernel.Sub, x, excess)
	total := g.Map(kernel.Add, sum, y)
	excess = g.Map(kernel.Sub, g.Map(kernel.Sub, total, sum), y)
	finite := g.Map(kernel.Lt, g.Map(kernel.Abs, excess), g.Const(dtype.Highest(x.Type)))
	return []*Node{total, g.Map(kernel.Select, finite, excess, g.Const(dtype.Scalar{Type: x.Type}))}
}
