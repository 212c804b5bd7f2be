package onnx

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/bridge"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

// This file lets one trace serve many lengths, by padding the inputs. Package length has the idea.
//
// Each free length starts out with coarse padding. A trace may then end by asking for less, or for none, as it does
// when a padded axis reaches an op that cannot take one. That answer is kept as a trace of its own. So how a
// call is padded depends on its shapes and flags alone, and not on the calls before it, up to maxVariants.

// maxVariants is how many traces with different guards one set of capacities may have.
const maxVariants = 8

// route is the way that one call takes.
type route struct {
	program bridge.Program[weft.Array]
	args    []*weft.Array

	// These are set if the arguments are padded copies.
	dims   [][]length.Int // of the results
	values length.Values
}

// outcome is the note that a trace with variables leaves.
type outcome struct {
	guards     length.Guards
	dims       [][]length.Int
	refinement length.Refinement // unless it has no variables, the trace computes nothing
}

// padding is the state of the search for a route.
type padding struct {
	*loaded
	args      []*weft.Array
	variables [][]inputAxis
	flags     map[int]bool // by input
	frame     length.Frame
	shapes    [][]int // of the padded arguments
}

// route returns the program that suits some arguments, and what to give it.
func (l *loaded) route(ctx context.Context, args []*weft.Array) (route, error) {
	if len(args) == 0 {
		return route{program: l.compiled, args: []*weft.Array{l.placeholder}}, nil
	}
	p := padding{loaded: l, args: args}
	for _, axes := range l.free {
		// The first axis is taken for a batch, and is not padded: each extra member would cost as much as a real one.
		n, isBatch := args[axes[0].input].Dim(axes[0].axis), slices.ContainsFunc(axes, func(a inputAxis) bool { return a.axis == 0 })
		if n >= length.Least && !isBatch && len(p.variables) < length.MaxVariables {
			p.frame.Values[len(p.variables)], p.variables = int64(n), append(p.variables, axes)
		}
	}
	_, isTraced := root.Tracing(l.placeholder.Runtime())
	if isTraced || slices.ContainsFunc(args, root.IsTracer) || len(p.variables) == 0 {
		return route{program: l.compiled, args: args}, nil
	} else if err := p.readFlags(ctx); err != nil {
		return route{}, err
	}
	for p.setCapacities() {
		program, found, err := p.find(ctx)
		if err != nil {
			return route{}, err
		} else if found.refinement.Variables == 0 {
			return p.enlarge(ctx, program, found)
		}
		p.refine(found.refinement)
	}
	return route{program: l.compiled, args: args}, nil
}

// readFlags reads each input that is a single bool, if the model has an If. A decoder may take one to say whether it has a
// cache yet. A padded trace cannot be cut to find that out, so it is made for the flags' values.
func (p *padding) readFlags(ctx context.Context) error {
	for i, x := range p.args {
		if !p.hasIf || x.DType() != weft.Bool || x.Rank() > 1 || x.Size() != 1 {
			continue
		}
		data, err := root.Reveal(ctx, x)
		if err != nil {
			return err
		} else if p.flags == nil {
			p.flags = make(map[int]bool)
		}
		p.flags[i] = data[0] != 0
	}
	return nil
}

func (p *padding) refine(r length.Refinement) {
	for i := range p.variables {
		if r.Variables.Has(i) {
			p.frame.Levels[i] = max(p.frame.Levels[i], r.Level)
		}
	}
}

// setCapacities works out the padded shapes for the current levels. It reports false if there is no variable left.
func (p *padding) setCapacities() bool {
	if !slices.ContainsFunc(p.frame.Levels[:len(p.variables)], func(l length.Level) bool { return l != length.Exact }) {
		return false
	}
	p.shapes = p.shapes[:0]
	for _, x := range p.args {
		p.shapes = append(p.shapes, x.Shape())
	}
	for i, axes := range p.variables {
		n := p.frame.Levels[i].Capacity(int(p.frame.Values[i]), p.args[axes[0].input].Dim(0))
		p.frame.Capacities[i] = int64(n)
		for _, a := range axes {
			p.shapes[a.input][a.axis] = n
		}
	}
	// Coarse padding must be small beside the weights, which each call reads anyway.
	const fewBytes, weightsPerByte = 16 << 10, 8
	var added float64
	for i, x := range p.args {
		size := float64(x.DType().Size())
		for _, n := range p.shapes[i] {
			size *= float64(n)
		}
		added += size - float64(x.Size())*float64(x.DType().Size())
	}
	if added > float64(max(fewBytes, p.weightBytes/weightsPerByte)) && slices.Contains(p.frame.Levels[:len(p.variables)], length.Coarse) {
		p.refine(length.Refinement{Level: length.Fine, Variables: length.Every})
		return p.setCapacities()
	}
	return true
}

// find returns the first trace for the current capacities whose guards hold. It makes one if there is none.
func (p *padding) find(ctx context.Context) (bridge.Program[weft.Array], *outcome, error) {
	key := append(make([]byte, 0, 128), 0)
	for _, level := range p.frame.Levels {
		key = append(key, byte(level))
	}
	for i, x := range p.args {
		if key = append(key, byte(x.DType()), byte(x.Rank()), 0); p.flags[i] {
			key[len(key)-1] = 1
		}
		for _, n := range p.shapes[i] {
			key = binary.AppendUvarint(key, uint64(n))
		}
	}
	for i := range maxVariants {
		v := &bridge.Variant[weft.Array]{Key: append(key, byte(i))}
		v.Body = func(in ...*weft.Array) (out []*weft.Array) {
			out, v.Note = p.trace(in)
			return out
		}
		program, err := p.compiled.Prepare(ctx, p.args[0], v, p.layouts)
		if err != nil {
			return nil, nil, err
		} else if found := v.Note.(*outcome); found.guards.Hold(&p.frame.Values) {
			return program, found, nil
		}
	}
	return nil, &outcome{refinement: unpadded}, nil
}

var unpadded = length.Refinement{Level: length.Exact, Variables: length.Every}

// layouts returns those of the padded arguments, and then that of the variables.
func (p *padding) layouts() (layouts []*layout.Layout) {
	for i, x := range p.args {
		layouts = append(layouts, layout.Dense(x.DType(), p.shapes[i]))
	}
	return append(layouts, layout.Dense(weft.Int64, layout.Shape{len(p.variables)}))
}

// trace is the compiled function, for padded inputs. If the model fails on them, a trace without padding will say why.
func (p *padding) trace(in []*weft.Array) ([]*weft.Array, *outcome) {
	variables := &convert.Variables{Frame: p.frame, Array: in[len(in)-1], Flags: p.flags}
	for _, x := range p.args {
		variables.Dims = append(variables.Dims, length.List(x.Shape()))
	}
	for i, axes := range p.variables {
		for _, a := range axes {
			if p.frame.Levels[i] != length.Exact {
				variables.Dims[a.input][a.axis] = length.Variable(i)
			}
		}
	}
	out, dims, err := p.program.Trace(in, variables)
	found := &outcome{dims: dims}
	if err != nil && !errors.As(err, &found.refinement) {
		found.refinement = unpadded
		for i, n := range p.frame.Values[:len(p.variables)] { // other lengths may be right, and must still be padded
			variables.Equal(length.Variable(i), length.Of(n))
		}
	}
	found.guards = variables.Guards
	return out, found
}

// enlarge returns the route that gives a program padded copies of the arguments.
func (p *padding) enlarge(ctx context.Context, program bridge.Program[weft.Array], found *outcome) (route, error) {
	r := route{program: program, args: make([]*weft.Array, 0, len(p.args)+1), dims: found.dims, values: p.frame.Values}
	for i, x := range p.args {
		padded, err := root.Enlarge(ctx, x, p.shapes[i])
		if err != nil {
			r.release()
			return route{}, err
		}
		r.args = append(r.args, padded)
	}
	r.args = append(r.args, weft.FromSlice(p.args[0].Runtime(), p.frame.Values[:len(p.variables)]))
	return r, nil
}

func (r route) isPadded() bool { return r.values != length.Values{} }

// release frees the padded copies.
func (r route) release() {
	if r.isPadded() {
		for _, x := range r.args {
			x.Free()
		}
	}
}

// trim replaces each result that has padding with the view that leaves it out.
func (r route) trim(results []*weft.Array) {
	for i, dims := range r.dims {
		if length.Variables(dims...) == 0 {
			continue
		}
		at, padded := make([]weft.Index, len(dims)), results[i]
		for axis, d := range dims {
			at[axis] = weft.Until(int(d.At(&r.values)))
		}
		results[i] = padded.Slice(at...)
		padded.Free()
	}
}
