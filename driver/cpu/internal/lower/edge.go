package lower

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// A small window meets padding only near the edges of its image. With [Block.Peeled], the blocks there are
// written out apart from the loop, and so are the window's taps. Each mask is then known as the code is written.
// For windows of 3 over 32 elements, in blocks of 8:
//
//	[0, x[0:7]] + x[0:8] + x[1:9]
//	for i in 8, 16:  x[i-1:i+7] + x[i:i+8] + x[i+1:i+9]
//	x[23:31] + x[24:32] + [x[25:32], 0]

// Span is the indices from First up to End.
type Span struct{ First, End int }

// Bounds returns the conditions under which some load of k reads memory. It reports
// false if a load has a mask that is no conjunction of bounds, or has both a mask and an offset.
func Bounds(k *kernel.Kernel) (all []kernel.Bound, ok bool) {
	for i := range k.Body {
		if in := &k.Body[i]; k.Body.IsMasked(in) {
			offset, mask := k.Body.LoadArgs(in)
			bounds, ok := k.Bounds(mask)
			if !ok || offset != 0 {
				return nil, false
			}
			all = append(all, bounds...)
		}
	}
	return all, true
}

// Interior returns the indices along d at which all the bounds that depend on d hold, wherever in box the other
// indices are. It looks only at the given number of indices from each end, and reports false if that was not enough.
func Interior(k *kernel.Kernel, bounds []kernel.Bound, box []Span, d, most int) (_ Span, ok bool) {
	whole, box := box[d], slices.Clone(box)
	holds := func(i int) bool {
		box[d] = Span{i, i + 1}
		return !slices.ContainsFunc(bounds, func(b kernel.Bound) bool {
			a := &k.Accesses[k.Body.At(b.Index).Imm]
			least, greatest := Reach(a, box)
			return a.Strides[d] != 0 && (least < b.Lo || greatest >= b.Hi)
		})
	}
	s := whole
	for s.First < s.End && s.First-whole.First <= most && !holds(s.First) {
		s.First++
	}
	for s.First < s.End && whole.End-s.End <= most && !holds(s.End-1) {
		s.End--
	}
	return s, s.First-whole.First <= most && whole.End-s.End <= most
}

// MaxEdge is the most indices at one end of a dimension whose windows may reach into the padding, if they are to be peeled.
const MaxEdge = 3

// Box returns all the indices of k.
func Box(k *kernel.Kernel) []Span {
	box := make([]Span, len(k.Dims))
	for d, n := range k.Dims {
		box[d].End = n
	}
	return box
}

// Reach returns the least and the greatest position of an access in a box.
func Reach(a *kernel.Access, box []Span) (least, greatest int64) {
	least, greatest = a.Offset, a.Offset
	for d, stride := range a.Strides {
		from, to := stride*int64(box[d].First), stride*int64(box[d].End-1)
		least, greatest = least+min(from, to), greatest+max(from, to)
	}
	return least, greatest
}

// loopedBlocks returns which of the whole blocks along d go in a loop. The others are written out.
func (l *lowerer) loopedBlocks(d, step int) Span {
	count := l.Kernel.Dims[d] / step
	if !l.Peeled {
		return Span{0, count}
	}
	box := Box(l.Kernel)
	copy(box, l.Origins)
	bounds, _ := Bounds(l.Kernel)
	inside, _ := Interior(l.Kernel, bounds, box, d, MaxEdge)
	first := min((inside.First+step-1)/step, count)
	return Span{first, max(inside.End/step, first)}
}

// here returns the indices that lane 0 of the current point takes, over all tiles and all trips of the open loops.
// The next call overwrites them.
func (l *lowerer) here() []Span {
	if l.box == nil {
		l.box = Box(l.Kernel)
		copy(l.box, l.Origins)
	}
	box := l.box
	for d := l.Given; d < len(box); d++ {
		box[d] = Span{l.at[d], l.at[d] + 1}
	}
	for s := l.top; s != l.root; s = s.parent {
		box[s.dim].End += (s.count - 1) * s.step
	}
	return box
}

// inside returns the lanes for which a mask holds at the current point. It reports false
// unless those are the same in every trip of the open loops, and in every tile.
func (l *lowerer) inside(mask kernel.Value) (lanes Span, known bool) {
	bounds := l.boundsOf(mask)
	if bounds == nil {
		return Span{}, false
	}
	// These are the lanes in which every bound always holds, and those in which each holds at times.
	box, always, atTimes := l.here(), Span{0, l.lanes}, Span{0, l.lanes}
	for _, b := range bounds {
		a := &l.Kernel.Accesses[l.Kernel.Body.At(b.Index).Imm]
		least, greatest := Reach(a, box)
		always = always.where(a.Strides[l.Lane], least, greatest, b)
		atTimes = atTimes.where(a.Strides[l.Lane], greatest, least, b)
	}
	if always != atTimes {
		return Span{}, false
	}
	return always, true
}

// where returns the lanes i of s for which b.Lo <= low + i×stride and high + i×stride < b.Hi. If there are none, that is Span{}.
func (s Span) where(stride, low, high int64, b kernel.Bound) Span {
	holds := func(i int) bool { return b.Lo <= low+int64(i)*stride && high+int64(i)*stride < b.Hi }
	for s.First < s.End && !holds(s.First) {
		s.First++
	}
	for s.First < s.End && !holds(s.End-1) {
		s.End--
	}
	if s.First == s.End {
		return Span{}
	}
	return s
}

// boundsOf returns those whose conjunction is a mask, or nil if it has another form.
func (l *lowerer) boundsOf(mask kernel.Value) []kernel.Bound {
	if l.bounds == nil {
		l.bounds = make([][]kernel.Bound, len(l.known))
	}
	if l.bounds[mask] == nil {
		l.bounds[mask], _ = l.Kernel.Bounds(mask)
	}
	return l.bounds[mask]
}

// settled returns the result of a masked load or a select, if its mask is known.
func (l *lowerer) settled(in *kernel.Instr) (_ value, ok bool) {
	if !l.Peeled || in.Op != kernel.Select && !l.Kernel.Body.IsMasked(in) || in.Type == dtype.Bool {
		return value{}, false
	}
	inside, known := l.inside(in.Args[0])
	if !known {
		return value{}, false
	}
	yes, no := func() value { return l.value(in.Args[1]) }, func() value { return l.value(in.Args[2]) }
	if in.Op == kernel.Load {
		yes = func() value { return l.loadInside(int(in.Imm), in.Type, inside) }
		no = func() value { return l.scalar(dtype.Scalar{Type: in.Type}) }
	}
	switch inside {
	case Span{}:
		return no(), true
	case Span{0, l.lanes}:
		return yes(), true
	}
	sides, per := [2]value{no(), yes()}, l.target.Lanes(in.Type.Size())
	return l.permute(sides[0].size, l.lanes, false, func(i int) lane {
		if inside.First <= i && i < inside.End {
			return lane{sides[1].reg(i / per), i % per}
		}
		return lane{sides[0].reg(i / per), i % per}
	}), true
}

// loadInside reads an access, of which only some lanes matter. It reads whole registers where those lie in
// the readable part of the buffer, as they do at the end of every row but the last. Elsewhere it reads just the lanes.
func (l *lowerer) loadInside(access int, t dtype.DType, inside Span) value {
	a, own := l.address(access), &l.Kernel.Accesses[access]
	per, stride := l.target.Lanes(t.Size()), a.laneStride
	least, greatest := Reach(own, l.here())
	return l.spread(t.Size(), l.lanes, stride == 0, func(r int, count int16) vec.Reg {
		first, end := max(inside.First-r*per, 0), min(inside.End-r*per, int(count))
		a, start := a.moved(int64(r*per)*stride), int64(r*per)*stride
		shuffled := l.target.Shuffles && stride != 1 && max(stride, -stride) <= MaxShuffledStride
		switch {
		case stride == 0:
			return l.read(a, t, int(count), 0)
		case first >= end:
			return l.scalar(dtype.Scalar{Type: t}).regs[0]
		case stride > 0 && l.target.Shuffles && least+start >= a.Readable.Least && greatest+start+int64(per)*stride <= a.Readable.End:
			if stride == 1 {
				return l.read(a, t, per, 1)
			} else if shuffled {
				return l.readShuffled(a, t, int(count), a.offset, a.offset+int64(per-int(count)+1)*stride-1)
			}
		}
		var loaded vec.Reg
		if a = a.moved(int64(first) * stride); shuffled && end-first > 1 {
			loaded = l.readShuffled(a, t, end-first, a.offset, a.offset)
		} else {
			loaded = l.read(a, t, end-first, stride)
		}
		lanes := slices.Grow(make([]lane, 0, 16), end)[:end]
		for i := first; i < end; i++ {
			lanes[i] = lane{loaded, i - first}
		}
		return l.assemble(t.Size(), lanes)
	})
}
