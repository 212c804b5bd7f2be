package pairs

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

// control returns the results of a loop or a branch. Its bodies take and return two planes for each complex array.
func (w *writer) control(n node) (results []value, err error) {
	bodies := make([]graph.Body, len(n.Bodies()))
	for i, b := range n.Bodies() {
		if bodies[i], err = w.nested(b); err != nil {
			return nil, err
		}
	}
	var flat []node
	if args := w.flatten(n.Args); n.Kind == graph.Branch {
		flat = w.WithBodies(n, bodies, args...)
	} else {
		l := *n.Loop()
		l.Body, l.Carries, l.Slices = bodies[0], len(w.flatten(n.Args[:l.Carries])), len(w.flatten(n.Args[l.Carries:][:l.Slices]))
		flat = w.Loop(&l, args...)
	}
	for _, out := range n.Bodies()[0].Outputs {
		var v value
		if v.re, flat = flat[0], flat[1:]; out.Type.IsComplex() {
			v.im, flat = flat[0], flat[1:]
		}
		results = append(results, v)
	}
	return results, nil
}

func (w *writer) nested(b graph.Body) (graph.Body, error) {
	inner := newWriter(w.meter, b)
	for _, n := range b.Inputs {
		if !n.Type.IsComplex() {
			inner.values[n.ID].re = inner.Input(n.Layout())
			continue
		}
		plane := layout.Dense(dtype.RealOf(n.Type), n.Shape)
		inner.values[n.ID].number = number{inner.Input(plane), inner.Input(plane)}
	}
	if err := inner.writeNodes(); err != nil {
		return graph.Body{}, err
	}
	return graph.Body{Graph: inner.Graph, Outputs: inner.flatten(b.Outputs)}, nil
}
