package pack

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/target"
	"github.com/weft/weft/internal/sys/intmath"
)

// minColumns is the fewest columns that are worth a panel. Fewer are better summed along the depth.
const minColumns = 16

// shallow is the most elements in a filter whose panels are small at any width.
const shallow = 512

// product is a kernel that sums products, seen from one of its two operands.
type product struct {
	*kernel.Kernel
	access int          // of the operand's load
	other  kernel.Value // what the operand is multiplied by

	// These are dimensions of the kernel. The operand alone varies along column. Batch has
	// its other outer dimensions, and depth the inner ones in the order of the other operand's memory.
	column       int
	batch, depth []int
	// rows is how many results share each of its elements.
	rows int
}

// findProduct returns k as a product, if one operand is all that k reads of a buffer, with no work on it but casts.
func findProduct(k *kernel.Kernel, buffer int) (p product, ok bool) {
	if len(k.Reductions) != 1 || k.Scans() || k.Recurrence != nil || k.Quick != nil || !k.Reductions[0].Reducer.Folds(kernel.Add) {
		return p, false
	}
	term, facts := k.Body.At(k.Reductions[0].Inputs[0]), k.Facts()
	if passes, _ := k.Passes(facts); term.Op != kernel.Mul || len(passes) != 1 || len(passes[0].Stores) > 0 {
		return p, false
	}
	p = product{Kernel: k, access: slices.IndexFunc(k.Accesses, func(a kernel.Access) bool { return a.Buffer == buffer }), column: -1, rows: 1}
	side := slices.IndexFunc(term.Args[:2], p.isOperand)
	if side < 0 || slices.ContainsFunc(k.Accesses[p.access+1:], func(a kernel.Access) bool { return a.Buffer == buffer }) {
		return p, false
	}
	other := term.Args[1-side]
	p.other = other
	own, shared := k.Accesses[p.access].Dims(), facts[other].Varies
	if own&shared&k.InnerDims() != k.InnerDims() {
		return p, false
	}
	for d, n := range k.Dims[:k.Outer] {
		if !own.Has(d) {
			p.rows *= n
		} else if p.batch = append(p.batch, d); !shared.Has(d) && n >= minColumns {
			p.column = d
		}
	}
	p.batch, p.depth = slices.DeleteFunc(p.batch, func(d int) bool { return d == p.column }), k.InnerDims().List()
	if a := p.largestLoadBehind(other); a != nil {
		distance := func(d int) int64 { return max(a.Strides[d], -a.Strides[d]) }
		slices.SortStableFunc(p.depth, func(d, e int) int { return cmp.Compare(distance(e), distance(d)) })
	}
	return p, p.column >= 0 && len(p.depth) > 0
}

// isOperand reports whether v is a load through the product's access, with no offset or mask, or casts of one.
func (p product) isOperand(v kernel.Value) bool {
	in := p.Body.At(v)
	for in.Op == kernel.Cast {
		in = p.Body.At(in.Args[0])
	}
	isLoad := func(in kernel.Instr) bool { return in.Op == kernel.Load && int(in.Imm) == p.access }
	return isLoad(*in) && !slices.ContainsFunc(p.Body, func(in kernel.Instr) bool { return isLoad(in) && in.Args != [3]kernel.Value{} })
}

// isNarrow reports whether v could be in a dot product with elements of type t: it is a cast
// from that type, or for integers, from any that is as short, perhaps offset or padded.
func (p product) isNarrow(v kernel.Value, t dtype.DType) bool {
	switch in := p.Body.At(v); {
	case t.IsFloat():
		return in.Op == kernel.Cast && in.Type == dtype.Float32 && p.Body.At(in.Args[0]).Type == t
	case in.Type.IsInteger() && in.Type.Size() <= t.Size():
		return true
	case in.Op == kernel.Select:
		return p.isNarrow(in.Args[1], t)
	case in.Op == kernel.Cast || in.Type.IsInteger() && (in.Op == kernel.Add || in.Op == kernel.Sub):
		return !p.Body.At(in.Args[0]).Type.IsFloat() && p.isNarrow(in.Args[0], t)
	}
	return false
}

// largestLoadBehind returns the access that reaches the most elements among those that v is computed from, or nil.
func (p product) largestLoadBehind(v kernel.Value) (largest *kernel.Access) {
	needed := map[kernel.Value]bool{v: true}
	for ; v > 0; v-- {
		if !needed[v] {
			continue
		}
		in := p.Body.At(v)
		for _, arg := range in.Args {
			needed[arg] = true
		}
		if in.Op == kernel.Load && (largest == nil || p.Footprint(&p.Accesses[in.Imm]) > p.Footprint(largest)) {
			largest = &p.Accesses[in.Imm]
		}
	}
	return largest
}

// form returns how a target wants the operand packed. That does not depend on the rows.
func (p product) form(panels target.Panels) Form {
	a := p.Accesses[p.access]
	axes := func(dims ...int) (all []axis) {
		for _, d := range dims {
			all = append(all, axis{p.Dims[d], a.Strides[d]})
		}
		return merged(all)
	}
	f := Form{Type: p.Buffers[a.Buffer], Offset: a.Offset, batch: axes(p.batch...), depth: axes(p.depth...), columns: axes(p.column)[0], group: 1}
	if w := panels.FilterWidth; w != 0 && len(p.depth) > 1 && volume(f.depth) > shallow && f.columns.length%w == 0 {
		panels.Widths = [...]int{w, 0, 0}
	}
	f.width = panels.Width(f.columns.length, p.Reductions[0].Reducer.Identity[0].Type)
	if g := int(panels.Group[f.Type]); g > 1 && p.isNarrow(p.other, f.Type) && p.Dims[p.depth[len(p.depth)-1]]%g == 0 {
		f.group = g
	}
	return f
}

// inOrderOf returns p with a kernel of its own, whose depth dimensions run through the operand in the
// order of f. It splits those that span several of f's axes. It fails if p's elements are not f's, or cannot be split so.
func (p product) inOrderOf(f Form) (_ product, ok bool) {
	k, left, dims := p.Clone(), slices.Clone(p.depth), make(map[axis][]int)
	// An axis with a short stride takes the low part of a dimension, and leaves the rest to the others.
	for _, a := range slices.SortedFunc(slices.Values(f.depth), func(a, b axis) int { return cmp.Compare(intmath.Abs(a.stride), intmath.Abs(b.stride)) }) {
		for rest := a; rest.length > 1; {
			i := slices.IndexFunc(left, func(d int) bool { return k.Accesses[p.access].Strides[d] == rest.stride })
			if i < 0 {
				return p, false
			}
			d := left[i]
			switch {
			case rest.length%k.Dims[d] == 0:
				left = slices.Delete(left, i, i+1)
			case k.Dims[d]%rest.length == 0:
				d = split(k, d, rest.length)
			default:
				return p, false
			}
			dims[a], rest = slices.Insert(dims[a], 0, d), axis{rest.length / k.Dims[d], rest.stride * int64(k.Dims[d])}
		}
	}
	p.Kernel, p.depth = k, nil
	for _, a := range f.depth {
		p.depth = append(p.depth, dims[a]...)
	}
	return p, len(left) == 0 && k.Dims[p.depth[len(p.depth)-1]]%f.group == 0
}

// canRead reports whether p can read a form that has its columns.
func (p product) canRead(f Form) bool {
	_, ok := p.inOrderOf(f)
	return ok
}

// over returns the kernel that computes the columns of one part, and reads the operand from its packed copy.
func (p product) over(f Form, part part, panels target.Panels) *kernel.Kernel {
	p, _ = p.inOrderOf(f)
	tile := p.offer(f, panels)
	k, last := p.Kernel, p.depth[len(p.depth)-1]
	for i := range k.Accesses {
		k.Accesses[i].Offset += int64(part.first) * k.Accesses[i].Strides[p.column]
	}
	k.Dims[p.column] = part.panels * part.width
	lane, member := split(k, p.column, part.width), split(k, last, f.group)

	order := slices.Concat(p.batch, []int{p.column}, p.depth, []int{lane, member})
	a := &k.Accesses[p.access]
	a.Offset = part.offset
	for i, stride := range layout.Shape(k.Dims).Pick(order).Strides() {
		a.Strides[order[i]] = stride
	}
	outer := slices.Insert(layout.Span(0, k.Outer), p.column+1, lane)
	k.Reorder(slices.Concat(outer, p.depth, []int{member}), len(outer))
	if k.Simplify(); part.first == 0 && tile != 0 {
		k.Winograd = kernel.Winograd{Tile: tile, Buffer: a.Buffer}
	}
	return k
}

// split cuts dimension d into pieces of n, which divides it. It leaves d to count
// the pieces, and returns a new last dimension that runs through each.
func split(k *kernel.Kernel, d, n int) int {
	k.Dims[d] /= n
	k.Dims = append(k.Dims, n)
	for i := range k.Accesses {
		a := &k.Accesses[i]
		a.Strides = append(a.Strides, a.Strides[d])
		a.Strides[d] *= int64(n)
	}
	return len(k.Dims) - 1
}
