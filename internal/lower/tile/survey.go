package tile

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// survey returns the chain that finds the state of each tile along the last dimension.
func (r *tiler) survey(extents map[*dim]int) kernel.Chain {
	return r.forEachTile(extents, r.States, func(b *bounder, _ totals) value {
		choose := func(holds value, s kernel.TileState, otherwise value) value {
			return b.apply(kernel.Select, holds, b.number(float64(s), dtype.Uint8), otherwise)
		}
		b = b.knowing(masksAlone)
		state := choose(b.isUnmasked(), kernel.Unmasked, b.number(float64(kernel.Masked), dtype.Uint8))
		if r.Idle != kernel.NoBuffer {
			state = choose(b.knowing(guesses).isIdle(), kernel.Deferred, state)
		}
		return choose(b.isIdle(), kernel.Skipped, state)
	})
}

// review returns the chain that finds, given the totals, which tiles would not change them.
func (r *tiler) review(extents map[*dim]int) kernel.Chain {
	return r.forEachTile(extents, r.Idle, func(b *bounder, t totals) value {
		for _, s := range r.sinks {
			if s.running != nil {
				b.values[s.running] = b.finite(s, t)
			}
		}
		return b.cast(b.knowing(measures).isIdle(), dtype.Uint8)
	})
}

// forEachTile returns a chain that writes a byte for each tile to a buffer: first for the whole ones, and then for a short one.
func (r *tiler) forEachTile(extents map[*dim]int, buffer int, find func(*bounder, totals) value) (chain kernel.Chain) {
	along := r.box[len(r.box)-1]
	add := func(first, count, size int) {
		tiles, start := &dim{id: -1, length: count}, first*r.extents[along]
		places := make([]place, len(r.leaves))
		for i := range places {
			places[i] = r.byTiles(r.args[i], tiles, start, size)
		}
		to := place{buffer: buffer, offset: int64(first), element: dtype.Uint8, dims: dims{tiles}}
		chain = append(chain, r.chain(extents, []place{to}, func(e *emitter, locals []node) []node {
			b := r.newBounder(e, along, tiles, start, size)
			for i, t := range r.leaves {
				b.stored[t] = value{locals[len(locals)-len(places)+i], e.axes(places[i].dims)}
			}
			return []node{e.arrange(find(b, e.totalsOf(r.sweep, locals)), e.axes(dims{tiles}))}
		}, places...)...)
	}
	size := r.extents[along]
	if add(0, along.length/size, size); along.length%size > 0 {
		add(along.length/size, 1, along.length%size)
	}
	return chain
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
