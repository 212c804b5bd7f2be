package plan

import (
	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

// packOperands has the tile load each operand from a buffer in the thread's memory,
// and returns the routines that fill those buffers. Source is the kernel that the tile is a part of.
func (t *tile) packOperands(source nest) (packs []Pack) {
	if len(t.stage.packs)+len(t.stage.copies) == 0 {
		return nil
	}
	facts := t.Facts()
	packs = t.copyFootprints(source, t.stage.copies)
	original := t.clone()
	for _, o := range t.stage.packs {
		packs = append(packs, t.pack(original, o, facts[o.value].Varies))
	}
	t.Prune()
	return packs
}

// packing is how an operand lies in its buffer.
type packing struct {
	place   lower.Place
	strides []int64
	width   int // the lanes that are copied together
}

// pack packs one operand, which varies along the given dimensions of the tile.
func (t *tile) pack(original nest, o *operand, varies kernel.DimSet) Pack {
	to := t.layOutPacked(o, varies)
	p := Pack{Varies: varies & (1<<t.given - 1)}
	add := func(first, panels, lanes int) {
		p.Routines = append(p.Routines, t.addRoutine(t.packer(original, o.value, varies, to, first, panels, lanes)))
	}
	if n := t.Dims[t.block.Lane]; !varies.Has(t.block.Lane) {
		add(0, 1, 1)
	} else {
		if n >= to.width {
			add(0, n/to.width, to.width)
		}
		if rest := n % to.width; rest > 0 {
			add(n-rest, 1, rest)
		}
	}
	to.place.Packed = varies.Has(t.block.Lane)
	*t.Body.At(o.value) = t.load(t.addBuffer(o.element, to.place, to.strides))
	return p
}

// layOutPacked reserves an operand's buffer, and chooses its layout.
//
// An operand that varies along the lanes is laid out in panels, each as wide as a block, so that
// a block's loops read one panel from start to end. With blocks of 16 lanes, element [k, j] of a
// (K, N) matrix goes to [j/16][k][j%16].
func (t *tile) layOutPacked(o *operand, varies kernel.DimSet) packing {
	lane, jam, p := t.block.Lane, t.block.Jam, packing{width: t.block.Width}
	var size int64
	switch {
	case varies.Has(lane) && t.strategies.Has(TransposedTiles): // in rows, copied a register at a time
		p.strides, size = t.layOutRows(varies, lane, o.element)
		p.width = min(t.machine.Lanes(o.element.Size()), p.width)
	case varies.Has(lane):
		p.strides, size = t.layOut(varies&^(1<<lane), len(t.Dims)-1)
		for d := range p.strides {
			p.strides[d] *= int64(p.width)
		}
		p.strides[lane], size = size, size*int64(intmath.RoundUp(t.full[lane], p.width))
	case jam != lower.None && o.Strides[t.stage.Jam] == 1 && !t.strategies.Has(ResidentRows): // the block's rows stay adjacent
		p.strides, size = t.layOutRows(varies, jam, o.element)
	default: // along the innermost loop
		p.strides, size = t.layOut(varies, len(t.Dims)-1)
	}
	p.place = t.local(o.element, size)
	return p
}

// layOutRows is layOut with each row padded to an odd number of cache lines, so
// that the elements of a column fall into different sets of the cache.
func (t *tile) layOutRows(dims kernel.DimSet, along int, element dtype.DType) (strides []int64, size int64) {
	strides, size = t.layOut(dims&^(1<<along), len(t.Dims)-1)
	line := cacheLine / element.Size()
	pitch := int64((intmath.CeilDiv(t.full[along], line) | 1) * line)
	for d := range strides {
		strides[d] *= pitch
	}
	strides[along] = 1
	return strides, size * pitch
}

// packer returns the kernel that computes v, with all its prologue, and stores some panels
// of it. They start at lane first, and each has the given number of lanes.
func (t *tile) packer(original nest, v kernel.Value, varies kernel.DimSet, to packing, first, panels, lanes int) nest {
	n, lane := original.clone(), t.block.Lane
	n.Stores = []kernel.Store{{Access: n.addBuffer(n.Body.At(v).Type, to.place, to.strides), Value: v}}
	n.Prune()

	// The lane dimension becomes two new ones, of panels and of the lanes in each.
	n.Dims = append(n.Dims, panels, lanes)
	for i := range n.Accesses {
		a := &n.Accesses[i]
		stride := a.Strides[lane]
		a.Offset, a.Strides = a.Offset+int64(first)*stride, append(a.Strides, stride*int64(to.width), stride)
	}
	n.Accesses[n.Stores[0].Access].Strides[len(n.Dims)-1] = 1

	var loops []int
	for d, length := range n.Dims {
		if d < t.given || length > 1 && (d >= len(t.Dims) || d != lane && varies.Has(d)) {
			loops = append(loops, d)
		}
	}
	n.Reorder(loops, len(loops))
	return n
}
