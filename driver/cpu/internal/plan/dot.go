package plan

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

// A dot-product instruction multiplies the 2 or 4 narrow elements in a 32-bit word by those in
// another, and adds all the products to one lane. This file rewrites a sum of products to use it:
//
//	sum over k < 1024 of int32(a[i, k]) * int32(b[k, j])
//	sum over k < 256  of dot(word(a[i, 4k:4k+4]), word(b[4k:4k+4, j]))
//
// A word is one load if its elements are adjacent, as those of a are. Otherwise it is a prologue
// that loads each element and shifts it into place. Either way the planner then sees an ordinary
// product of 4-byte operands, and blocks and packs it like one of floats.
//
// A word may hold x where the kernel has x + p, because p is a zero point, or because the instruction needs
// the other signedness and p is 128 or -128. Integers wrap, so the epilogue can correct that exactly:
//
//	Σ (x + p)(y + q) = Σ xy + q Σ x + p Σ y + depth × pq
//
// Σ x and Σ y are the same for a whole row or column, so an earlier stage usually computes them.

// form is a way to compute a kernel: as it is, or rewritten for a dot product.
type form struct {
	main      nest
	sums      []nest // kernels that must run first, and leave their results in the workspace
	workspace int64  // the bytes of those results
	arguments int    // how many buffers the launch has
}

// cheapestForm returns the space of the form of k that costs least, with all its blocks and no options yet.
func cheapestForm(k *kernel.Kernel, m Machine) *Space {
	plain := form{main: nest{Kernel: k.Clone()}, arguments: len(k.Buffers)}
	for i := range k.Buffers {
		plain.main.places = append(plain.main.places, lower.Place{Buffer: i})
	}
	plain.main.ensureDim(0)
	usual := newCosts(plain.main.Kernel, 0, m)
	best, least := plain.space(usual)
	for _, f := range plain.withDots(m.Dots) {
		// What the rewrite adds is mostly packed or done after the loops, so it should not make the blocks smaller.
		c := newCosts(f.main.Kernel, 0, m)
		c.body = usual.body
		if space, cost := f.space(c); cost < least {
			best, least = space, cost
		}
	}
	return best
}

// space returns f's blocks, and the cost of all its stages with the cheapest.
func (f form) space(c *costs) (*Space, float64) {
	const stage = 200
	space := &Space{costs: c, form: f}
	space.blocks = space.costs.blocks(true)
	cost := cheapest(space.blocks).Cost
	for _, n := range f.sums {
		cost += stage + cheapest(newCosts(n.Kernel, 0, c.Machine).blocks(true)).Cost
	}
	return space, cost
}

// withDots returns the forms that use one of the given dot products, and are worth costing.
func (f form) withDots(dots []kernel.Op) (forms []form) {
	p := findProducts(f.main.Kernel)
	if p == nil {
		return nil
	}
	for _, m := range p.matches(dots) {
		if g := newGrouper(f, p, m); g.per > 1 {
			forms = append(forms, g.rewrite())
		}
	}
	return forms
}

// termOp returns the op that computes the terms of the kernel's first reduction, if it has any.
func (c *costs) termOp() kernel.Op {
	if len(c.k.Reductions) == 0 {
		return kernel.Invalid
	}
	return c.k.Body.At(c.k.Reductions[0].Inputs[0]).Op
}

func (s *scheduler) usesDot() bool { return s.termOp().IsDot() }

// grouper rewrites a kernel for one match.
type grouper struct {
	kernel.Builder
	nest
	out form
	*products
	match
	dim, per int // a word has per elements, which are neighbours along this inner dimension
	copies   map[position]kernel.Value
}

// position names a value of the old kernel at index scale×k + shift of the dimension that is grouped.
type position struct {
	value        kernel.Value
	scale, shift int
}

// newGrouper chooses the dimension that fills words best, and among those the one whose words take fewest loads.
func newGrouper(plain form, p *products, m match) *grouper {
	k := plain.main
	g := &grouper{nest: k.clone(), out: plain, products: p, match: m, copies: map[position]kernel.Value{}}
	best := 0
	for _, d := range (p.facts[m.factors[0].value].Varies & p.facts[m.factors[1].value].Varies & k.InnerDims()).List() {
		per := min(m.capacity(), k.Dims[d])
		for k.Outer+1 < len(k.Dims) && k.Dims[d]%per != 0 { // only a single inner dimension can leave a remainder
			per--
		}
		score := 3 * per
		for _, f := range m.factors {
			if g.isAdjacent(f, d, per) {
				score++
			}
		}
		if score >= best {
			g.dim, g.per, best = d, per, score
		}
	}
	return g
}

// isAdjacent reports whether per elements of f along d can be loaded as one.
func (g *grouper) isAdjacent(f factor, d, per int) bool {
	in := g.old.Body.At(f.value)
	if in.Op != kernel.Load || per != g.capacity() || in.Type.Size() > f.element.Size() {
		return false
	}
	if offset, mask := g.old.Body.LoadArgs(in); offset != 0 || g.facts[mask].Varies.Has(d) {
		return false
	}
	for e, stride := range g.old.Accesses[in.Imm].Strides {
		if e == d && stride != 1 || e != d && stride%int64(per) != 0 {
			return false
		}
	}
	return true
}

func (g *grouper) rewrite() form {
	length := g.Dims[g.dim]
	g.Dims[g.dim], g.Reductions = length/g.per, nil
	words := [2]kernel.Value{g.word(g.factors[0]), g.word(g.factors[1])}
	total := g.Typed(kernel.Cast, g.sum, g.corrected(words))
	for k := length - length%g.per; k < length; k++ {
		total = g.Apply(kernel.Add, total, g.copy(position{g.old.Reductions[0].Inputs[0], 0, k}))
	}
	g.copies[position{value: g.reduced}] = total
	for i, s := range g.Stores {
		g.Stores[i].Value = g.copy(position{value: s.Value})
	}
	g.nest.Body = g.Body
	if g.Prune(); g.Dims[g.dim] == 1 {
		g.Simplify()
	}
	g.out.main = g.nest
	return g.out
}

// copy adds a value of the old kernel to the new one.
func (g *grouper) copy(p position) kernel.Value {
	if v, ok := g.copies[p]; ok || p.value == 0 {
		return v
	}
	g.copies[p] = g.Emit(g.instr(p))
	return g.copies[p]
}

// instr returns the instruction for copy, whose operands it adds.
func (g *grouper) instr(p position) kernel.Instr {
	in := *g.old.Body.At(p.value)
	for i, arg := range in.Args {
		in.Args[i] = g.copy(position{arg, p.scale, p.shift})
	}
	if in.Op == kernel.Load || in.Op == kernel.Index {
		a := g.old.Accesses[in.Imm]
		a.Offset, a.Strides = a.Offset+int64(p.shift)*a.Strides[g.dim], slices.Clone(a.Strides)
		a.Strides[g.dim] *= int64(p.scale)
		in.Imm = uint64(g.AddAccess(a))
	}
	return in
}

// word returns the Uint32 that has a group of f's elements.
func (g *grouper) word(f factor) (word kernel.Value) {
	bits, flips := 8*f.element.Size(), int64(0)
	for j := range g.per {
		flips |= intmath.Abs(f.shift) << (j * bits)
	}
	switch t := g.old.Body.At(f.value).Type; {
	case !g.isAdjacent(f, g.dim, g.per):
		for j := range g.per {
			part := g.element(f, j)
			if j > 0 {
				part = g.Apply(kernel.Or, word, g.Apply(kernel.Shl, part, g.number(dtype.Uint32, int64(j*bits))))
			}
			word = part
		}
	case t.Size() == f.element.Size():
		word = g.reload(f, 0, dtype.Uint32)
	case t.IsSigned():
		word = g.Typed(kernel.WidenPair, dtype.Uint32, g.reload(f, 0, dtype.Int16))
	default:
		word = g.Typed(kernel.WidenPair, dtype.Uint32, g.reload(f, 0, dtype.Uint16))
	}
	if flips != 0 { // adding 128 to a byte flips its top bit
		word = g.Apply(kernel.Xor, word, g.number(dtype.Uint32, flips))
	}
	return word
}

// element returns the bits of element j of a group, as a Uint32. The last may have others above them.
func (g *grouper) element(f factor, j int) kernel.Value {
	in, size := g.old.Body.At(f.value), f.element.Size()
	if in.Op == kernel.Load && in.Type.Size() == size {
		return g.Typed(kernel.Convert, dtype.Uint32, g.reload(f, j, dtype.Unsigned(size)))
	}
	v := g.copy(position{f.value, g.per, j})
	if in.Type == dtype.BFloat16 {
		return g.Typed(kernel.Convert, dtype.Uint32, g.Typed(kernel.Bitcast, dtype.Uint16, v))
	}
	v = g.Typed(kernel.Convert, dtype.Uint32, v)
	if r := g.ranges[f.value]; j == g.capacity()-1 || r.within(rangeOf(dtype.Unsigned(size))) {
		return v
	}
	return g.Apply(kernel.And, v, g.number(dtype.Uint32, 1<<(8*size)-1))
}

// reload returns f's load for element j of a group, from a buffer that views the same memory as type t.
// If t is wider than an element, the load takes the elements that follow too.
func (g *grouper) reload(f factor, j int, t dtype.DType) kernel.Value {
	in := g.instr(position{f.value, g.per, j})
	a, size := g.Accesses[in.Imm], int64(in.Type.Size())
	place, per := g.places[a.Buffer], int64(t.Size())/size
	place.Offset += a.Offset % per * size
	a.Offset, a.Strides = a.Offset/per, slices.Clone(a.Strides)
	for d := range a.Strides {
		a.Strides[d] /= per
	}
	for a.Buffer = 0; a.Buffer < len(g.Buffers) && (g.Buffers[a.Buffer] != t || g.places[a.Buffer] != place); {
		a.Buffer++
	}
	if a.Buffer == len(g.Buffers) {
		g.Buffers, g.places = append(g.Buffers, t), append(g.places, place)
	}
	in.Type, in.Imm = t, uint64(g.AddAccess(a))
	return g.Emit(in)
}

func (g *grouper) number(t dtype.DType, n int64) kernel.Value { return g.Const(dtype.Int(n).To(t)) }

// reduce returns the sum of the dot products of two words.
func (g *grouper) reduce(words [2]kernel.Value) kernel.Value {
	_, t := g.op.DotTypes()
	g.Reductions = append(g.Reductions, kernel.Reduction{Reducer: kernel.Fold(kernel.Add, t), Inputs: []kernel.Value{g.Typed(g.op, t, words[:]...)}})
	return g.Reduced(t, len(g.Reductions)-1, 0)
}

// corrected returns the sum of the products of the kernel's own factors, over all whole groups.
func (g *grouper) corrected(words [2]kernel.Value) kernel.Value {
	total := g.reduce(words)
	if g.op == kernel.DotBFloat16 {
		return total
	}
	t := dtype.Int32
	if g.sum.IsInteger() && g.sum.Size() == 8 {
		t = dtype.Int64
	}
	total = g.Typed(kernel.Cast, t, total)
	offsets := [2]kernel.Value{g.offset(g.factors[0], t), g.offset(g.factors[1], t)}
	for side, offset := range offsets {
		if offset == 0 {
			continue
		}
		other := g.Typed(kernel.Cast, t, g.sumOf(words, 1-side))
		if side == 1 && offsets[0] != 0 {
			_, groups := g.Points()
			other = g.Apply(kernel.Add, other, g.Apply(kernel.Mul, offsets[0], g.number(t, int64(groups*g.per))))
		}
		total = g.Apply(kernel.Add, total, g.Apply(kernel.Mul, offset, other))
	}
	return total
}

// offset returns what must be added to an element of f's words to give the kernel's factor, or 0 if they are equal.
func (g *grouper) offset(f factor, t dtype.DType) kernel.Value {
	if f.zero == 0 && f.shift == 0 {
		return 0
	}
	offset := g.number(t, -f.shift)
	if f.zero != 0 {
		offset = g.Apply(f.zeroOp, offset, g.Typed(kernel.Cast, t, g.copy(position{value: f.zero})))
	}
	return offset
}

// sumOf returns the sum of the elements in one side's words. An earlier stage computes it, unless so
// few results share it that a second dot product for each costs less than reading the operand again.
func (g *grouper) sumOf(words [2]kernel.Value, side int) kernel.Value {
	const fewResults = 4
	words[1-side] = g.number(dtype.Uint32, map[int]int64{2: 0x00010001, 4: 0x01010101}[g.capacity()])
	sum, varies := g.reduce(words), g.facts[g.factors[side].value].Varies&g.OuterDims()
	strides, size := make([]int64, len(g.Dims)), int64(1)
	for _, d := range slices.Backward(varies.List()) {
		strides[d], size = size, size*int64(g.Dims[d])
	}
	if results, _ := g.Points(); int64(results) <= fewResults*size {
		return sum
	}
	access := g.addBuffer(dtype.Int32, reserve(&g.out.workspace, g.out.arguments, 4*size), strides)
	first := g.clone()
	first.Body, first.Stores = slices.Clone(g.Body), []kernel.Store{{Access: access, Value: sum}}
	first.Prune()
	first.Reorder((varies | g.InnerDims()).List(), len(varies.List()))
	first.Simplify()
	g.out.sums = append(g.out.sums, first)
	return g.Emit(g.load(access))
}
