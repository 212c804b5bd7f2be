// Package pairs rewrites complex numbers as pairs of reals, so that no kernel and no driver
// needs a complex type. It takes a graph, and returns one in which every node is real.
//
// In memory, as in Go and NumPy, each real part is followed by its imaginary part. So a complex input or
// output becomes a real array with one more axis, of length 2. That is the interleaved form. In
// between, a complex array is usually two separate nodes, its planes, which fuse like any others.
// For z*z with z of shape (8,):
//
//	v0 = input 0 : float32(8, 2)
//	v1 = view [i0, 0] (v0)
//	v2 = view [i0, 1] (v0)
//	v3 = v1*v1 - v2*v2
//	v4 = v1*v2 + v2*v1
//	v5 = assemble (v3, v4) : float32(8, 2)
//
// It may import ir and sys.
package pairs

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/meter"
)

type node = *graph.Node

// Run returns b without complex nodes. Its complex inputs and outputs are interleaved.
func Run(m *meter.Meter, b graph.Body) (graph.Body, error) {
	if !b.Has(involvesComplex) {
		return b, nil
	}
	w := newWriter(m, b)
	for _, n := range b.Inputs {
		if l := n.Layout(); l.Type.IsComplex() {
			w.values[n.ID] = value{pairs: w.Input(l.Pairs()), aligned: true}
		} else {
			w.values[n.ID].re = w.Input(l)
		}
	}
	for i, p := range w.ParamsLike(b.Params) {
		w.values[b.Params[i].ID].re = p
	}
	for _, n := range b.Outputs {
		w.stored[n] = true
	}
	if err := w.writeNodes(); err != nil {
		return graph.Body{}, err
	}
	outputs := make([]node, len(b.Outputs))
	for i, n := range b.Outputs {
		w.Origin = n.Origin
		outputs[i] = w.output(n)
	}
	w.Trim()
	return graph.Body{Graph: w.Graph, Outputs: outputs}, nil
}

func involvesComplex(n node) bool {
	return n.Contains(func(n node) bool { return n.Type.IsComplex() })
}

// value is what an array has become. It has planes or pairs, but not both.
type value struct {
	number      // the planes; a real array has only re
	pairs  node // the interleaved form
	// aligned says that wherever pairs lies in memory, it can be read as complex numbers.
	// A slice of reals may start at an odd position, or have a gap within each pair.
	aligned bool
}

// writer writes the nodes of one function to a new graph.
type writer struct {
	builder
	meter   *meter.Meter
	source  graph.Body
	values  []value          // by node of source
	results map[node][]value // of the tuples that were rewritten
	stored  map[node]bool    // the outputs that are wanted interleaved
}

func newWriter(m *meter.Meter, b graph.Body) *writer {
	return &writer{builder{new(graph.Graph)}, m, b, make([]value, len(b.Nodes)), make(map[node][]value), make(map[node]bool)}
}

// writeNodes writes all but the inputs and the parameters.
func (w *writer) writeNodes() (err error) {
	for id, live := range w.source.Live() {
		n := w.source.Nodes[id]
		if !live || n.Kind == graph.Input || n.Kind == graph.Param {
			continue
		}
		if err := w.meter.Spend(1); err != nil {
			return err
		}
		switch w.Origin = n.Origin; {
		case n.Kind == graph.Result && w.results[n.Args[0]] != nil:
			w.values[id] = w.results[n.Args[0]][n.Slot()]
		case !involvesComplex(n) && !slices.ContainsFunc(n.Args, func(arg node) bool { return arg.Type.IsComplex() }):
			w.values[id].re = w.Like(n, n.Shape, w.flatten(n.Args)...)
		case n.IsControl():
			w.results[n], err = w.control(n)
		case n.Kind == graph.Reduce:
			w.results[n] = []value{w.reduce(n)}
		default:
			w.values[id], err = w.array(n)
		}
		if err != nil {
			return err
		}
	}
	return w.CheckSize()
}

// planes returns the parts of n. If that is real, im is nil.
func (w *writer) planes(n node) number {
	v := w.values[n.ID]
	if v.pairs == nil {
		return v.number
	}
	whole := layout.Identity(n.Shape)
	return number{w.View(v.pairs, withPart(whole, 0)), w.View(v.pairs, withPart(whole, 1))}
}

// flatten lists the nodes with each complex one replaced by its two planes.
func (w *writer) flatten(nodes []node) (flat []node) {
	for _, n := range nodes {
		z := w.planes(n)
		if flat = append(flat, z.re); z.im != nil {
			flat = append(flat, z.im)
		}
	}
	return flat
}

// interleaved returns the complex array n with a last axis for its parts.
func (w *writer) interleaved(n node) node {
	if pairs := w.values[n.ID].pairs; pairs != nil {
		return pairs
	}
	return w.assemblePairs(n, []node{n}, []graph.Part{graph.PartOf(n.Type, n.Shape, layout.Identity(n.Shape))})
}

// output returns what is to be the function's output in place of n. An output may share the memory of
// an input only if it has the same type, since positions in that memory are counted in elements.
func (w *writer) output(n node) node {
	v := w.values[n.ID]
	if n.Type.IsComplex() {
		if v.pairs != nil && !v.aligned {
			return w.Copy(v.pairs)
		}
		return w.interleaved(n)
	}
	if viewed(v.re).Kind == graph.Input && viewed(n).Kind != graph.Input {
		return w.Copy(v.re)
	}
	return v.re
}

// viewed returns the array that x is a view of, or else x.
func viewed(x node) node {
	for x.Kind == graph.View || x.Kind == graph.Reshape || x.Kind == graph.Window {
		x = x.Args[0]
	}
	return x
}

// pairShape returns the interleaved form's shape.
func pairShape(shape layout.Shape) layout.Shape { return slices.Concat(shape, layout.Shape{2}) }

// withPart turns a view of complex numbers into one of their real parts, for 0, or their imaginary parts, for 1.
func withPart(v *layout.View, part int) *layout.View {
	return &layout.View{Shape: v.Shape, From: slices.Concat(v.From, []layout.Source{{Start: part}})}
}

// withBoth turns a view of complex numbers into one of their interleaved form.
func withBoth(v *layout.View) *layout.View {
	return &layout.View{Shape: pairShape(v.Shape), From: slices.Concat(v.From, []layout.Source{{Axis: len(v.Shape), Step: 1}})}
}

func (b builder) zeros(t dtype.DType, shape layout.Shape) node {
	return b.Broadcast(b.Const(dtype.Scalar{Type: dtype.RealOf(t)}), shape)
}
