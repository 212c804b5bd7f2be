package plan

import (
	"cmp"
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

// A convolution or a pool reads each element of a padded image several times, and a mask at each
// read would cost more than the arithmetic. So a tile first copies its footprint to the thread's memory: the
// box of the image that its windows cover, with the padding filled in. Its loops then have plain loads.
//
//	for y < 4, i < 3:  sum += (x[8t + 2y + i - 1] if that is inside, else 0) * w[i]
//
// becomes, for tile t,
//
//	for u < 9:         local[u] = x[8t + u - 1] if that is inside, else 0
//	for y < 4, i < 3:  sum += local[2y + i] * w[i]
//
// This file finds footprints, footprint_copy.go copies them, and footprint_cut.go chooses the tiles.

// footprint is a value that a tile computes once for each element of a padded operand, with the work on that operand.
type footprint struct {
	value   kernel.Value
	element dtype.DType
	varies  kernel.DimSet
	axes    []window // from the longest stride in the operand's memory to the shortest
}

// window is an axis of a footprint. The position along it is step × the index along dim + dilation × the index along tap.
// If only one of the kernel's dimensions moves along the axis, the dilation is 0.
type window struct {
	dim, tap       int
	step, dilation int64
}

func (w window) slides() bool { return w.dilation != 0 }

// span returns the least position that a box reaches, and how many positions there are from that to the greatest.
func (w window) span(box []int) (first, length int64) {
	taps := w.dilation * int64(box[w.tap]-1)
	return min(taps, 0), w.step*int64(box[w.dim]-1) + intmath.Abs(taps) + 1
}

// fits reports whether an access depends on w's dimensions only through the position along w.
func (w window) fits(a *kernel.Access) bool {
	return !w.slides() || a.Strides[w.dim]%w.step == 0 && a.Strides[w.dim]/w.step*w.dilation == a.Strides[w.tap]
}

// layOut returns the stride of each axis in the copy for a tile, and the number of elements. A long row starts a register.
func (f *footprint) layOut(tile []int, lanes int) (strides []int64, size int64) {
	strides, size = make([]int64, len(f.axes)), 1
	for i, w := range slices.Backward(f.axes) {
		_, length := w.span(tile)
		if size == 1 && length > 4*int64(lanes) {
			length = int64(intmath.RoundUp(int(length), lanes))
		}
		strides[i], size = size, size*length
	}
	return strides, size
}

// access returns how a tile reads a copy with the given strides.
func (f *footprint) access(tile []int, strides []int64) kernel.Access {
	a := kernel.Access{Strides: make([]int64, len(tile))}
	for i, w := range f.axes {
		first, _ := w.span(tile)
		a.Offset -= first * strides[i]
		a.Strides[w.dim] += w.step * strides[i]
		a.Strides[w.tap] += w.dilation * strides[i]
	}
	return a
}

// separateDilatedRows gives a dilated window's taps an axis of their own, if a tile would have fewer rows than lie
// between two taps. It then copies only the rows that it reads. Budget is the bytes that a tile's copy should take.
func (f *footprint) separateDilatedRows(k *kernel.Kernel, budget int) {
	tile := append(slices.Repeat([]int{1}, k.Outer), k.Dims[k.Outer:]...)
	rows := false // the innermost window lies along a row, which a tile has much of in any case
	for i, w := range slices.Backward(f.axes) {
		if !w.slides() {
			continue
		}
		tile[w.dim] = k.Dims[w.dim]
		if between := int(intmath.Abs(w.dilation) / w.step); rows && between > 1 {
			tile[w.dim] = between
			if _, size := f.layOut(tile, 1); int(size)*f.element.Size() > budget {
				f.axes = slices.Replace(slices.Clone(f.axes), i, i+1, window{dim: w.dim, tap: w.dim, step: 1}, window{dim: w.tap, tap: w.tap, step: 1})
				tile[w.dim] = 1
			}
		}
		rows = true
	}
}

// footprintBytes returns the size of the copies that a tile makes.
func (c *costs) footprintBytes(tile []int) (bytes int) {
	for _, f := range c.footprints {
		_, size := f.layOut(tile, c.Lanes(f.element.Size()))
		bytes += int(size) * f.element.Size()
	}
	return bytes
}

func (c *costs) readsFootprint(m *move) bool {
	return slices.ContainsFunc(c.footprints, func(f *footprint) bool { return f.value == m.load })
}

// skipsAlongFootprint reports whether a product takes its lanes from a footprint, and skips cache lines from one
// step of the depth to the next. Such a panel falls into few of the cache's sets, and cannot be packed.
func (c *costs) skipsAlongFootprint(b *lower.Block, m *move) bool {
	return c.isProductBlock(b) && m.Strides[b.Lane] == 1 && intmath.Abs(m.Strides[len(m.Strides)-1]) > int64(b.Width) && c.readsFootprint(m)
}

// findFootprints returns those of a kernel that makes one pass over its inner dimensions.
func findFootprints(k *kernel.Kernel) (all []*footprint) {
	if len(k.Reductions) == 0 || k.Scans() {
		return nil
	} else if !slices.ContainsFunc(k.Body, func(in kernel.Instr) bool { return k.Body.IsMasked(&in) }) {
		return unpaddedFootprints(k)
	}
	facts := k.Facts()
	if passes, _ := k.Passes(facts); len(passes) != 1 {
		return nil
	}
	users, taken := usersOf(k), make([]bool, len(facts))
	for i := range k.Body {
		load := kernel.Value(i + 1)
		varies := facts[load].Varies
		if !k.Body.IsMasked(&k.Body[i]) || taken[load] || varies&k.InnerDims() == 0 {
			continue
		}
		axes := findWindows(k, load, varies)
		if len(axes) == len(k.Dims) { // each element is read once
			continue
		}
		inside := functionsOf(k, facts, axes, varies)
		behind := make([]bool, len(facts)) // by value: it is inside, and computed from the load
		for v := load; int(v) < len(facts); v++ {
			behind[v] = inside[v] && (v == load || slices.ContainsFunc(k.Body.At(v).Operands(), func(u kernel.Value) bool { return behind[u] }))
			if behind[v] && !taken[v] && slices.ContainsFunc(users[v], func(u kernel.Value) bool { return !inside[u] }) {
				all, taken[v] = append(all, &footprint{v, k.Body.At(v).Type, varies, axes}), true
			}
		}
	}
	return all
}

// unpaddedFootprints returns that of a convolution's image that has no padding. The copy costs little beside the
// products, and gives the convolution the same tiles as any other. Windows that are each one long
// stretch of memory need none: they are the rows of an ordinary product, which only happen to overlap.
func unpaddedFootprints(k *kernel.Kernel) (all []*footprint) {
	overlaps := func(a kernel.Access) bool {
		least, greatest := a.Range(k.Dims)
		isRow := len(k.Dims) == k.Outer+1 && a.Strides[k.Outer] == 1 && !slices.Contains(a.Strides[:k.Outer], 1)
		return a.Buffer != kernel.NoBuffer && !isRow && greatest-least+1 < int64(k.Footprint(&a))
	}
	if !slices.ContainsFunc(k.Accesses, overlaps) {
		return nil
	}
	if product := k.Contraction(); product != nil && product.SumsProducts {
		for i := range product.Operands {
			if f := slidingOperand(k, &product.Operands[i]); f != nil {
				all = append(all, f)
			}
		}
	}
	return all
}

// slidingOperand returns the footprint of a product's operand, masked or not, or nil if it has none with a window.
func slidingOperand(k *kernel.Kernel, o *kernel.Operand) *footprint {
	facts, v := k.Facts(), o.Values[0]
	for _, load := range o.Prologue {
		if k.Body.At(load).Op != kernel.Load || facts[load].Varies != facts[v].Varies {
			continue
		}
		if axes := findWindows(k, load, o.Varies); slices.ContainsFunc(axes, window.slides) && functionsOf(k, facts, axes, o.Varies)[v] {
			return &footprint{v, k.Body.At(v).Type, o.Varies, axes}
		}
	}
	return nil
}

// findWindows returns the axes of a load. An outer and an inner dimension make one window
// if the load and its mask allow that, and if it has fewer positions than the two have points.
func findWindows(k *kernel.Kernel, load kernel.Value, varies kernel.DimSet) (axes []window) {
	own, reads := &k.Accesses[k.Body.At(load).Imm], readsBehind(k, load)
	left := varies
	for _, tap := range (varies & k.InnerDims()).List() {
		for _, d := range (left & own.Dims() & k.OuterDims()).List() {
			unit := intmath.GCD(own.Strides[d], own.Strides[tap])
			if own.Strides[d] < 0 { // so that windows count upwards
				unit = -unit
			}
			w := window{d, tap, own.Strides[d] / unit, own.Strides[tap] / unit}
			if _, length := w.span(k.Dims); w.slides() && length < int64(k.Dims[d])*int64(k.Dims[tap]) &&
				!slices.ContainsFunc(reads, func(a *kernel.Access) bool { return !w.fits(a) }) {
				axes, left = append(axes, w), left&^(1<<d|1<<tap)
				break
			}
		}
	}
	for _, d := range left.List() {
		axes = append(axes, window{dim: d, tap: d, step: 1})
	}
	distance := func(w window) int64 { return intmath.Abs(own.Strides[w.dim]) / w.step }
	slices.SortStableFunc(axes, func(v, w window) int { return cmp.Compare(distance(w), distance(v)) })
	return axes
}

// readsBehind returns the accesses of the loads and indices that v is computed from.
func readsBehind(k *kernel.Kernel, v kernel.Value) (reads []*kernel.Access) {
	needed := make([]bool, v+1)
	for needed[v] = true; v > 0; v-- {
		if in := k.Body.At(v); needed[v] {
			for _, arg := range in.Operands() {
				needed[arg] = true
			}
			if in.Op == kernel.Load || in.Op == kernel.Index {
				reads = append(reads, &k.Accesses[in.Imm])
			}
		}
	}
	return reads
}

// functionsOf reports, by value, which values depend only on the positions along some axes. A footprint may have positions
// that no window reaches, so a Check is never among them, nor is a gather, whose index might be bad there.
func functionsOf(k *kernel.Kernel, facts []kernel.Fact, axes []window, varies kernel.DimSet) []bool {
	inside, fixed := make([]bool, len(facts)), k.Fixed()
	for i := range k.Body {
		in := &k.Body[i]
		ok := facts[i+1].Varies&^varies == 0 && !slices.ContainsFunc(in.Operands(), func(u kernel.Value) bool { return !inside[u] })
		switch in.Op {
		case kernel.Load, kernel.Index:
			offset, _ := k.Body.LoadArgs(in)
			ok = ok && fixed[offset] && !slices.ContainsFunc(axes, func(w window) bool { return !w.fits(&k.Accesses[in.Imm]) })
		case kernel.Check:
			ok = fixed[i+1]
		case kernel.Reduced:
			ok = false
		}
		inside[i+1] = ok
	}
	return inside
}

// withFootprints returns the kernel as its loops will see it, for estimates: each footprint is a plain
// load from a copy for the whole box. Values keep their numbers, and those that are no longer needed become constants.
func withFootprints(k *kernel.Kernel, footprints []*footprint, m Machine) *kernel.Kernel {
	if len(footprints) == 0 {
		return k
	}
	n := nest{Kernel: k.Clone()}
	for _, f := range footprints {
		strides, _ := f.layOut(n.Dims, m.Lanes(f.element.Size()))
		a := f.access(n.Dims, strides)
		a.Buffer, n.Buffers = len(n.Buffers), append(n.Buffers, f.element)
		*n.Body.At(f.value) = n.load(n.AddAccess(a))
	}
	return withoutDeadValues(n.Kernel)
}

// withoutDeadValues makes a constant of each value that is not needed, and returns k.
func withoutDeadValues(k *kernel.Kernel) *kernel.Kernel {
	users, needed := usersOf(k), make([]bool, len(k.Body)+1)
	needed[0] = true
	for v := kernel.Value(len(k.Body)); v > 0; v-- {
		if needed[v] = slices.ContainsFunc(users[v], func(u kernel.Value) bool { return needed[u] }); !needed[v] {
			*k.Body.At(v) = kernel.Instr{Op: kernel.Const, Type: k.Body.At(v).Type}
		}
	}
	return k
}
