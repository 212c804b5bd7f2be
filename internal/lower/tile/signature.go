package tile

import (
	"encoding/binary"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// The layers of a model have sweeps that differ only in the arrays that they read. Writing
// a tiling's chains is most of this package's work, so sweeps with the same signature share one.

// planned is a finished tiling. Its origins are positions among those of its signature.
type planned struct {
	tiling  *kernel.Tiling
	origins []int
}

// planOnce completes r's tiling, or takes that of an equal sweep.
func (r *tiler) planOnce() {
	s := r.signature()
	if p, ok := r.tilings[string(s.key)]; ok {
		r.Tiling = p.tiling
		for _, i := range p.origins {
			r.origins = append(r.origins, s.origins[i])
		}
		return
	}
	r.addTasks()
	p := planned{tiling: r.Tiling}
	for _, o := range r.origins {
		p.origins = append(p.origins, slices.Index(s.origins, o))
	}
	if !slices.Contains(p.origins, -1) {
		r.tilings[string(s.key)] = p
	}
}

// signature describes all that a tiling's chains are made from.
type signature struct {
	key     []byte
	terms   map[*term]int // numbered from 1, in the order in which they were met
	origins []*graph.Origin
}

func (r *tiler) signature() *signature {
	s := &signature{terms: make(map[*term]int)}
	s.dims(r.scores(), r.swept)
	s.ints(len(r.sinks))
	for _, sink := range r.sinks {
		s.node(sink.node)
		s.dims(sink.swept, sink.rest, sink.labels.flat())
		s.list(sink.args...)
		s.list(sink.results...)
		s.list(sink.shift, sink.running)
		s.ints(slices.Index(r.sinks, sink.peak), len(sink.factors))
		for _, f := range sink.factors {
			s.node(f.node)
			s.list(f.by)
		}
	}
	s.ints(len(r.outputs))
	for _, o := range r.outputs {
		s.ints(int(o.node.Type))
		s.list(o.term)
		s.dims(o.dims)
	}
	s.list(r.leaves...)
	for _, p := range r.args {
		s.key = binary.AppendVarint(s.key, p.offset)
		for _, stride := range p.strides {
			s.key = binary.AppendVarint(s.key, stride)
		}
	}
	return s
}

func (s *signature) ints(ns ...int) {
	for _, n := range ns {
		s.key = binary.AppendVarint(s.key, int64(n))
	}
}

func (s *signature) dims(lists ...dims) {
	for _, ds := range lists {
		s.ints(len(ds))
		for _, d := range ds {
			s.ints(d.id, d.length)
		}
	}
}

// node adds what n computes, and its operation, from which kernels take their names.
func (s *signature) node(n node) {
	i := slices.Index(s.origins, n.Origin)
	s.key = n.AppendKey(s.key)
	if s.ints(i); i < 0 && n.Origin != nil {
		s.origins, s.key = append(s.origins, n.Origin), append(append(s.key, n.Origin.Name...), 0)
	}
}

// list adds some terms, any of which may be nil. One that has been added before is given by its number.
func (s *signature) list(terms ...*term) {
	s.ints(len(terms))
	for _, t := range terms {
		if number, known := s.terms[t]; known || t == nil {
			s.ints(number)
			continue
		}
		s.terms[t] = len(s.terms) + 1
		if t.leaf {
			s.ints(-1, int(t.node.Type))
		} else {
			s.ints(-2)
			s.node(t.node)
		}
		if t.is(graph.Result) {
			s.node(t.node.Args[0])
		}
		s.dims(t.dims, t.depth)
		s.list(t.args...)
	}
}
