package plan

import (
	"cmp"
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// pack has the tile read an access from a local copy, and returns the routines
// that make the copy.
//
// What varies along the lanes is laid out in panels, each as wide as a block, so
// that a block's loops read one panel from start to end. A crossed tile's is in rows, and
// is copied a register's width at a time. What is adjacent along the block's rows stays so.
// Anything else is laid out along the innermost loop.
func (t *tile) pack(access int) Pack {
	from, lane, width := t.Accesses[access], t.block.Lane, t.block.Width
	element, varies := packedType(t.Kernel, access), from.Dims()
	panels := varies.Has(lane)

	strides, size := t.layOut(varies&^(1<<lane), len(t.Dims)-1)
	if jam := t.block.Jam; panels && t.block.Crossed {
		strides, size = t.layOutRows(varies, lane, element)
		width = min(t.machine.Lanes(element.Size()), width)
	} else if !panels && jam != lower.None && from.Strides[jam] == 1 {
		strides, size = t.layOutRows(varies, jam, element)
	} else if panels {
		for d := range strides {
			strides[d] *= int64(width)
		}
		strides[lane], size = size, size*int64(ceilDiv(t.full[lane], width)*width)
	}
	at := t.local(element, size)

	var p Pack
	p.Varies = varies & (1<<t.given - 1)
	copying := t.copier(from, element, at, strides, int64(width))
	if n := t.Dims[lane]; !panels {
		p.Routines = append(p.Routines, t.addRoutine(copying(0, 1, 1)))
	} else {
		if n >= width {
			p.Routines = append(p.Routines, t.addRoutine(copying(0, n/width, width)))
		}
		if n%width > 0 {
			p.Routines = append(p.Routines, t.addRoutine(copying(n-n%width, 1, n%width)))
		}
	}

	at.Packed = panels
	packed := t.addBuffer(element, at, strides)
	for i := range t.Body {
		if in := &t.Body[i]; in.Op == kernel.Load && in.Args[0] == 0 && int(in.Imm) == access {
			in.Type, in.Imm = element, uint64(packed)
		}
	}
	return p
}

// layOutRows is layOut with rows of an odd number of cache lines, so that a column spreads over the sets.
func (t *tile) layOutRows(dims kernel.DimSet, along int, element dtype.DType) (strides []int64, size int64) {
	strides, size = t.layOut(dims&^(1<<along), len(t.Dims)-1)
	line := cacheLine / element.Size()
	pitch := int64((ceilDiv(t.full[along], line) | 1) * line)
	for d := range strides {
		strides[d] *= pitch
	}
	strides[along] = 1
	return strides, size * pitch
}

// packedType returns the type to which an access of narrow elements is cast
// wherever it is used, so that its copy can be of that, or else its own.
func packedType(k *kernel.Kernel, access int) dtype.DType {
	own, wide := k.Buffers[k.Accesses[access].Buffer], dtype.DType(0)
	reads := func(v kernel.Value) bool { return k.Body.At(v).Op == kernel.Load && int(k.Body.At(v).Imm) == access }
	if own.Size() >= 4 || slices.ContainsFunc(k.Stores, func(s kernel.Store) bool { return reads(s.Value) }) ||
		slices.ContainsFunc(k.Reductions, func(r kernel.Reduction) bool { return slices.ContainsFunc(r.Inputs, reads) }) {
		return own
	}
	for _, in := range k.Body {
		if slices.ContainsFunc(in.Operands(), reads) {
			if in.Op != kernel.Cast || in.Type.Size() != 4 || wide != 0 && wide != in.Type {
				return own
			}
			wide = in.Type
		}
	}
	return cmp.Or(wide, own)
}

// copier returns a function that makes the kernel to copy some panels, from lane first on.
func (t *tile) copier(from kernel.Access, packed dtype.DType, to lower.Place, strides []int64, width int64) func(first, panels, lanes int) nest {
	element, lane := t.Buffers[from.Buffer], t.block.Lane
	var b kernel.Builder
	copied := b.Typed(kernel.Cast, packed, b.Emit(kernel.Instr{Op: kernel.Load, Type: element}))
	return func(first, panels, lanes int) nest {
		k := &kernel.Kernel{
			Dims: slices.Clone(t.Dims[:t.given]), Buffers: []dtype.DType{element, packed},
			Accesses: []kernel.Access{
				{Buffer: 0, Offset: from.Offset + int64(first)*from.Strides[lane], Strides: slices.Clone(from.Strides[:t.given])},
				{Buffer: 1, Offset: int64(first) * strides[lane], Strides: make([]int64, t.given)},
			},
			Body:   slices.Clone(b.Body),
			Stores: []kernel.Store{{Access: 1, Value: copied}},
		}
		add := func(n int, read, written int64) {
			if n > 1 && read != 0 {
				k.Dims = append(k.Dims, n)
				k.Accesses[0].Strides, k.Accesses[1].Strides = append(k.Accesses[0].Strides, read), append(k.Accesses[1].Strides, written)
			}
		}
		for d := t.given; d < len(t.Dims); d++ {
			if d != lane {
				add(t.Dims[d], from.Strides[d], strides[d])
			}
		}
		add(panels, from.Strides[lane]*width, strides[lane]*width)
		add(lanes, from.Strides[lane], 1)
		k.Outer = len(k.Dims)
		return nest{k, []lower.Place{t.places[from.Buffer], to}}
	}
}
