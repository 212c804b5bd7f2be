package split

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// Mode says how the chunks' results are put together.
type Mode int

// The modes.
const (
	Concat Mode = iota
	Sum
	Mean
)

// Job describes a call that is to be run in chunks.
type Job struct {
	Mode          Mode
	Args          []*layout.Layout
	In            []int // the axis of each argument, or graph.NoAxis
	Length        int   // along those axes
	Out           []int // for Concat: an axis for each result, or one for all, as the user gave it
	StopGradients bool
}

// Chunk returns the dense layouts of the arguments of a call on n positions.
func (j *Job) Chunk(n int) []*layout.Layout {
	layouts := make([]*layout.Layout, len(j.Args))
	for i, arg := range j.Args {
		layouts[i] = layout.Dense(arg.Type, j.chunkShape(i, n))
	}
	return layouts
}

// chunkShape returns the shape of argument i in a call on n positions.
func (j *Job) chunkShape(i, n int) layout.Shape {
	shape := slices.Clone(j.Args[i].Shape)
	if j.In[i] != graph.NoAxis {
		shape[j.In[i]] = n
	}
	return shape
}

// Cut is a run of consecutive chunks of the same size.
type Cut struct{ Size, Times int }

// Cuts divides a length into full chunks of the given size, and then the remainder if there
// is one.
func Cuts(length, size int) []Cut {
	if size >= length {
		return []Cut{{length, 1}}
	}
	return slices.DeleteFunc([]Cut{{size, length / size}, {length % size, 1}}, func(c Cut) bool { return c.Size == 0 })
}

// Loop plans the calls for some cuts, given the function as traced for each.
func (j *Job) Loop(cuts []Cut, bodies []graph.Body) (*Loop, error) {
	l := &Loop{In: j.In}
	for slot, out := range bodies[0].Outputs {
		axis, err := j.axis(slot, bodies[0].Outputs)
		if err != nil {
			return nil, err
		}
		l.Out, l.Types = append(l.Out, axis), append(l.Types, j.typeOf(out.Type))
	}
	for i, body := range bodies {
		if err := l.checkAlike(bodies[0].Outputs, body.Outputs); err != nil {
			return nil, fmt.Errorf("for chunks of %d and %d, %w", cuts[0].Size, cuts[i].Size, err)
		}
		l.Runs = append(l.Runs, Run{Body: j.term(body, cuts[i].Size, l.Types), Times: cuts[i].Times})
	}
	for slot := range l.Out {
		if err := l.Result(slot).Shape.Check(); err != nil {
			return nil, fmt.Errorf("result %d: %w", slot, err)
		}
	}
	return l, nil
}

func (j *Job) axis(slot int, outputs []*graph.Node) (int, error) {
	switch {
	case j.Mode != Concat:
		return graph.NoAxis, nil
	case len(j.Out) != 1 && len(j.Out) != len(outputs):
		return 0, fault.New(fault.Argument, "OutputAxes has %d axes for %d results", len(j.Out), len(outputs))
	}
	given := j.Out[slot%len(j.Out)]
	if given == graph.NoAxis {
		return 0, fault.New(fault.Argument, "result %d needs an axis to be joined along", slot)
	}
	axis, err := layout.Axis(given, len(outputs[slot].Shape))
	if err != nil {
		return 0, fault.New(fault.Shape, "result %d has shape %v, so it cannot be joined along axis %d", slot, outputs[slot].Shape, given)
	}
	return axis, nil
}

func (j *Job) typeOf(t dtype.DType) dtype.DType {
	switch {
	case j.Mode == Mean && !dtype.IsInexact(t):
		return dtype.Float64
	case j.Mode == Sum && t == dtype.Bool:
		return dtype.Int64
	}
	return t
}

func (l *Loop) checkAlike(first, other []*graph.Node) error {
	if len(first) != len(other) {
		return fault.New(fault.Shape, "the function has %d and %d results", len(first), len(other))
	}
	for slot, a := range first {
		b, fixed := other[slot], layout.Span(0, len(a.Shape))
		if l.Out[slot] != graph.NoAxis {
			fixed = a.Shape.Others(l.Out[slot : slot+1])
		}
		if a.Type != b.Type {
			return fault.New(fault.DType, "result %d is %v and %v", slot, a.Type, b.Type)
		} else if len(a.Shape) != len(b.Shape) || !slices.Equal(a.Shape.Pick(fixed), b.Shape.Pick(fixed)) {
			return fault.New(fault.Shape, "result %d has shapes %v and %v, which cannot be put together", slot, a.Shape, b.Shape)
		}
	}
	return nil
}

// term wraps body so that it returns what a chunk of length n contributes to the job's
// results. For a mean, that is the chunk's own result weighted by n/Length.
func (j *Job) term(body graph.Body, n int, types []dtype.DType) graph.Body {
	g := new(graph.Graph)
	for _, in := range body.Inputs {
		g.Input(in.Layout())
	}
	outputs := g.Call(body, g.Inputs, nil)
	g.Origin = &graph.Origin{Name: "split"}
	for slot, x := range outputs {
		if j.StopGradients {
			x = g.Stop(x)
		}
		if x = g.Cast(x, types[slot]); j.Mode != Concat && n < j.Length && dtype.IsHalf(x.Type) {
			x = g.Cast(x, dtype.Float32)
		}
		if j.Mode == Mean && n < j.Length {
			x = g.Map(kernel.Mul, x, g.Const(dtype.Float(float64(n)/float64(j.Length)).To(x.Type)))
		}
		outputs[slot] = x
	}
	return graph.Body{Graph: g, Outputs: outputs}
}
