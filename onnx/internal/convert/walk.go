package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/site"
	"github.com/weft/weft/onnx/internal/format"
	"github.com/weft/weft/onnx/internal/length"
)

// walk is the state of one trace.
type walk struct {
	*Program
	ctx     context.Context
	rt      *weft.Runtime // the tracers'
	frame   *length.Frame
	lengths *weft.Array // the variables

	values []*Value      // by slot
	unread []int         // how many readers of each slot have yet to be traced
	made   []*weft.Array // from constants alone, to be freed at the end
	steps  int
}

// Variables describes the padding of a model's inputs.
type Variables struct {
	length.Frame
	// Dims has the lengths of each input.
	Dims [][]length.Int
	// Array has the value of each variable, as int64.
	Array *weft.Array
	// Flags has the value of some inputs that are single bools, by their places.
	Flags map[int]bool
}

// Trace applies the model to some arrays, inside a function that is being traced. There is one for each input,
// and any more are ignored. At least one must be a tracer. If there are no variables, no array is padded.
//
// It returns the outputs with their lengths. The error is a [length.Refinement] if other padding would do.
func (p *Program) Trace(in []*weft.Array, variables *Variables) (out []*weft.Array, dims [][]length.Int, err error) {
	w := &walk{Program: p, frame: new(length.Frame), values: make([]*Value, p.slots), unread: make([]int, p.slots)}
	if w.rt, err = root.Home(in); err != nil {
		return nil, nil, err
	}
	defer w.end()
	defer recoverInto(&err)
	w.ctx, _ = root.Tracing(w.rt)
	root.Holds(w.rt, w.liveArrays)
	if variables != nil {
		w.frame, w.lengths = &variables.Frame, variables.Array
	}
	values := make([]*Value, len(p.Main.in))
	for i := range values {
		if values[i] = Argument(in[i]); variables != nil {
			values[i].dims = variables.Dims[i]
			if flag, ok := variables.Flags[i]; ok {
				values[i] = Number(dtype.Truth(flag), in[i].Rank())
			}
		}
	}
	c := &Call{Frame: w.frame, walk: w, rt: w.rt}
	results, err := c.Run(p.Main, values...)
	if variables != nil && IsUncut(err) {
		return nil, nil, length.Refinement{Level: length.Exact, Variables: length.Every}
	} else if err != nil {
		return nil, nil, err
	}
	for i, v := range results {
		if err := p.checkOutput(i, v); err != nil {
			return nil, nil, err
		}
		out, dims = append(out, c.Raw(v)), append(dims, v.dims)
	}
	return out, dims, nil
}

func (p *Program) checkOutput(i int, v *Value) error {
	port := p.Main.Outputs[i]
	if _, isPacked := v.Note.(Nibbles); v.Kind != Tensor || isPacked {
		return fault.New(fault.Unsupported, "output %q is not an array of one of weft's types", port.Name)
	} else if port.Type != format.Undefined && port.Type != format.TypeOf(v.Type) {
		return fault.New(fault.DType, "output %q is declared as %v, but the graph computes %v", port.Name, port.Type, v.Type)
	}
	return nil
}

// Argument returns the value of an array that a graph is given.
func Argument(x *weft.Array) *Value {
	const fewElements = 8
	v := Of(x)
	switch {
	case !root.IsTracer(x):
		v.source = Constants
	case IsKnowable(v.Type) && x.Size() <= fewElements && x.Rank() <= 1:
		v.source = Settings
	default:
		v.source = Data
	}
	return v
}

func (w *walk) end() {
	root.Place(w.rt, site.Site{})
	root.Holds(w.rt, nil)
	for _, x := range w.made {
		x.Free()
	}
}

// liveArrays lists those that later nodes will take.
func (w *walk) liveArrays() (arrays []*weft.Array) {
	for i, v := range w.values {
		if v != nil && v.array != nil && w.unread[i] > 0 {
			arrays = append(arrays, v.array)
		}
	}
	return arrays
}

func (w *walk) get(s *Slot) *Value {
	if s == nil {
		return nil
	}
	return cmp.Or(s.loaded, w.values[s.index])
}

func (w *walk) set(s *Slot, v *Value) { w.values[s.index], w.unread[s.index] = v, s.readers }

// Run traces a graph, such as the body of a loop, as part of the function that is being traced.
func (c *Call) Run(g *Graph, in ...*Value) ([]*Value, error) {
	w := c.walk
	if len(in) != len(g.in) {
		return nil, fault.New(fault.Argument, "its body has %d inputs, but is given %d", len(g.in), len(in))
	} else if err := w.step(); err != nil {
		return nil, err
	}
	for i, s := range g.in {
		w.set(s, in[i])
	}
	for _, n := range g.nodes {
		if err := w.node(n); err != nil {
			if refinement, ok := errors.AsType[length.Refinement](err); ok {
				return nil, refinement
			}
			return nil, n.blame(err)
		}
	}
	out := make([]*Value, len(g.out))
	for i, s := range g.out {
		out[i] = w.get(s)
		c.raise(out[i].Source()) // it may come from outside the body
	}
	return out, nil
}

// raise notes that the op's results depend on some source.
func (c *Call) raise(s Source) {
	if c.source = max(c.source, s); c.source > Constants {
		c.rt = c.walk.rt
	}
}

// Traced makes the op record all its work, and not defer what is on constants alone. An op with a body starts with it.
func (c *Call) Traced() { c.raise(Settings) }

// maxSteps bounds the work of one trace. Loops that are unrolled, and branches that are tried, take a node more than once.
const maxSteps = 2 * format.MaxNodes

// ErrTooManySteps is for that limit.
var ErrTooManySteps = fault.New(fault.Unsupported, "with its loops unrolled, the model exceeds the limit of %d nodes", maxSteps)

func (w *walk) step() error {
	if w.steps++; w.steps > maxSteps {
		return ErrTooManySteps
	}
	return context.Cause(w.ctx)
}

// node traces one. If all its inputs are constants, its work is deferred, so that a later op can still read the results.
func (w *walk) node(n *Node) (err error) {
	if err := w.step(); err != nil {
		return err
	}
	defer recoverInto(&err)
	c := &Call{Frame: w.frame, walk: w, node: n, rt: w.weights.rt, in: make([]*Value, count(n.in))}
	for i := range c.in {
		if c.in[i] = w.get(n.in[i]); c.in[i] != nil {
			c.raise(c.in[i].Source())
		}
	}
	root.Place(w.rt, site.Site{Function: cmp.Or(n.source.Name, n.source.Op), File: w.name, Line: n.line})
	n.run(c)

	for _, s := range n.in {
		if s != nil {
			w.unread[s.index]--
		}
	}
	for i, s := range n.out {
		if v := at(c.out, i); s != nil && v == nil {
			return fault.New(fault.Argument, "it names output %d, which the op does not give here", i)
		} else if s != nil {
			w.set(s, c.settle(v))
		}
	}
	return nil
}

// settle gives a new value its source.
func (c *Call) settle(v *Value) *Value {
	if v.source != unknown {
		return v
	}
	v.source = c.source
	for _, item := range v.Items {
		v.source = max(v.source, c.settle(item).source)
	}
	if v.array != nil && root.IsTracer(v.array) {
		v.source = max(v.source, Settings)
	} else if v.array != nil && !slices.Contains(c.given, v.array) {
		c.walk.made = append(c.walk.made, v.array)
	}
	if v.IsPadded() || v.array != nil && v.source == Settings && layout.Shape(v.array.Shape()).Size() > maxRevealed {
		v.source = Data
	}
	return v
}

// ErrInternal is for a node on which an op's own code went wrong. The model is most likely malformed in a way that it does not check.
var ErrInternal = fault.New(fault.Argument, "the node is malformed")

// recoverInto turns an op's panic into an error. A model is untrusted, so that includes a mistake in the op.
func recoverInto(err *error) {
	switch r := recover().(type) {
	case nil:
	case refusal:
		*err = r.error
	case length.Refinement:
		*err = r
	case runtime.Error, string:
		*err = fmt.Errorf("%w (%v)", ErrInternal, r)
	default:
		panic(r)
	}
}

// Try calls f, and returns the error with which that ended the trace, if it did. An op with a body uses it inside a
// function that it gives to weft, and to fall back on another way.
func (c *Call) Try(f func()) (err error) {
	defer recoverInto(&err)
	f()
	return nil
}
