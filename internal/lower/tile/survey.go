package tile

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// survey returns the chain that finds the state of each tile along the last dimension: first the whole ones, and then a short one.
func (r *tiler) survey(extents map[*dim]int) kernel.Chain {
	along := r.box[len(r.box)-1]
	size := r.extents[along]
	chain := r.surveyTiles(extents, 0, along.length/size, size)
	if rest := along.length % size; rest > 0 {
		chain = append(chain, r.surveyTiles(extents, along.length/size, 1, rest)...)
	}
	return chain
}

// surveyTiles is survey for some number of tiles from the first one on, each of some size.
func (r *tiler) surveyTiles(extents map[*dim]int, first, count, size int) kernel.Chain {
	along, tiles := r.box[len(r.box)-1], &dim{id: -1, length: count}
	start := first * r.extents[along]
	var masks []*term
	var places []place
	for i, t := range r.leaves {
		if r.isStoredMask(t) {
			masks, places = append(masks, t), append(places, r.byTiles(r.args[i], tiles, start, size))
		}
	}
	states := place{buffer: r.States, offset: int64(first), element: dtype.Uint8, dims: dims{tiles}}
	return r.chain(extents, []place{states}, func(e *emitter, locals []node) []node {
		b := &bounder{emitter: e, w: r.sweep, along: along, stored: make(map[*term]interval), known: make(map[fact]value)}
		b.first = e.apply(kernel.Add, e.apply(kernel.Mul, e.positions(tiles, dtype.Int64), e.integer(size)), e.integer(start))
		b.last = e.apply(kernel.Add, b.first, e.integer(size-1))
		for i, t := range masks {
			v := value{locals[len(locals)-len(masks)+i], e.axes(places[i].dims)}
			over, least, most := v.dims.without(r.box).without(dims{tiles}), kernel.Min, kernel.Max
			if v.Type == dtype.Bool { // its rows are not told apart, which is much faster
				over, least, most = v.dims.without(dims{tiles}), kernel.And, kernel.Or
			}
			b.stored[t] = interval{e.reduce(kernel.Fold(least, v.Type), over, v)[0], e.reduce(kernel.Fold(most, v.Type), over, v)[0], b.truth(true)}
		}
		return []node{e.arrange(b.states(), e.axes(dims{tiles}))}
	}, places...)
}

// byTiles returns the part of an array that some tiles cover. New dimensions, which are whole, stand for the swept ones.
func (r *tiler) byTiles(p place, tiles *dim, start, size int) place {
	along := r.box[len(r.box)-1]
	p.dims, p.strides = slices.Concat(dims{tiles}, p.dims), slices.Concat([]int64{0}, p.strides)
	for a, d := range p.dims {
		if !r.swept.has(d) {
			continue
		}
		if p.dims[a] = new(*d); d == along {
			p.dims[a].length, p.strides[0] = size, p.strides[a]*int64(size)
			p.offset += p.strides[a] * int64(start*p.element.Size())
		}
	}
	return p
}
