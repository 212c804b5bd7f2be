package lower

import (
	"math/bits"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// sorter writes Batcher's bitonic sort. Element i is in lane i / count of register
// i % count, so that all but a few comparisons are between whole registers.
type sorter struct {
	builder
	element      dtype.DType // unsigned
	lanes, count int
	base         vec.Reg
}

// Bitonic returns the code that sorts n words at the start of the locals into the n after them.
// n is a power of two, and at least the square of a register's lanes.
//
// The order is that of ((x ^ (m if x's top bit is set)) + s) ^ f, for the parameters m, s and f.
func Bitonic(element dtype.DType, n int, t *vec.Target) *vec.Program {
	s := &sorter{element: element, lanes: t.Lanes(element.Size())}
	s.init(t, s.lanes)
	s.count, s.base = n/s.lanes, s.pure(vec.Scalar, vec.Instr{Op: vec.Base, Buffer: vec.Locals})
	levels := bits.Len(uint(s.count)) - 1
	first := min(s.reach(0), levels)
	s.pass(0, first, false, func(v []value) {
		for i := range v {
			v[i] = s.rank(v[i])
		}
		for n := 2; n <= len(v); n *= 2 {
			for at := 0; at < len(v); at += n {
				s.exchange(v[at:at+n], true)
			}
		}
	})
	for level := first + 1; level <= levels; level++ {
		s.mergeRegisters(level, true)
	}
	for run := 2; run <= s.lanes; run *= 2 {
		s.mergeLanes(run)
		s.mergeRegisters(levels, false)
	}
	s.unload()
	return s.finish()
}

// reach returns how many steps one pass takes, on registers that are 2^low apart.
// Many lines that are a page apart would not fit one set of the L1 cache.
func (s *sorter) reach(low int) int {
	if s.target.Registers >= 32 && s.target.Bytes<<low < 2048 {
		return 4
	}
	return 3
}

// mergeRegisters takes the last steps of a merge, between registers that are less than 2^steps apart.
func (s *sorter) mergeRegisters(steps int, mirrored bool) {
	for ; steps > 0; mirrored = false {
		n := min(s.reach(max(steps-4, 0)), steps)
		s.pass(steps-n, n, mirrored, func(v []value) { s.exchange(v, mirrored) })
		steps -= n
	}
}

// exchange sorts a bitonic sequence or, if its first step is mirrored, two sorted halves.
func (s *sorter) exchange(v []value, mirrored bool) {
	half := len(v) / 2
	for i := range half {
		j := i + half
		if mirrored {
			j = len(v) - 1 - i
		}
		v[i], v[j] = s.order(v[i], v[j])
	}
	if half > 1 {
		s.exchange(v[:half], false)
		s.exchange(v[half:], false)
	}
}

func (s *sorter) order(x, y value) (low, high value) {
	return s.op(kernel.Min, x, y), s.op(kernel.Max, x, y)
}

func (s *sorter) op(op kernel.Op, args ...value) value {
	return s.lanewise(op, s.element, s.lanes, args...)
}

// pass applies f to each set of 2^n registers that are 2^low apart. If they are
// mirrored, the upper half of a set runs backwards as the lower runs forwards.
func (s *sorter) pass(low, n int, mirrored bool, f func([]value)) {
	apart, span := 1<<low, 1<<(low+n)
	s.sweep(s.count/span, s.base, [2]int{span, span}, func(start [2]vec.Reg) {
		steps, shift := [2]int{1, 1}, 0
		if mirrored {
			steps[1], shift = -1, apart-1
		}
		s.sweep(apart, start[0], steps, func(p [2]vec.Reg) {
			s.update(1<<n, func(i int) (vec.Reg, int) { return p[i>>(n-1)], i*apart + i>>(n-1)*shift }, f)
		})
	})
}

// mergeLanes takes the steps between lanes of the merge of runs of them. The first is mirrored.
func (s *sorter) mergeLanes(run int) {
	flipped := func(v value, by int) value {
		return s.permute(v.size, s.lanes, false, func(i int) lane { return s.lane(v, i^by) })
	}
	pick := func(bit int, clear, set value) value {
		return s.permute(set.size, s.lanes, false, func(i int) lane { return s.lane([]value{clear, set}[i/bit%2], i) })
	}
	s.sweep(s.count/2, s.base, [2]int{1, -1}, func(p [2]vec.Reg) {
		s.update(2, func(i int) (vec.Reg, int) { return p[i], i * (s.count - 1) }, func(v []value) {
			low, high := s.order(v[0], flipped(v[1], run-1))
			v[0], v[1] = pick(run/2, low, high), flipped(pick(run/2, high, low), run-1)
			for bit := run / 4; bit > 0; bit /= 2 {
				for i := range v {
					low, high = s.order(v[i], flipped(v[i], bit))
					v[i] = pick(bit, low, high)
				}
			}
		})
	})
}

// unload writes the elements in order, by transposing squares.
func (s *sorter) unload() {
	s.sweep(s.count/s.lanes, s.base, [2]int{s.lanes, 1}, func(p [2]vec.Reg) {
		square := make([]vec.Reg, s.lanes)
		for i := range square {
			square[i] = s.ordered(vec.Vector, s.move(vec.Load, p[0], i, 0))
		}
		s.transpose(s.element.Size(), square)
		for i, r := range square {
			s.effect(s.move(vec.Store, p[1], s.count+i*s.count/s.lanes, s.unrank(s.whole(r)).regs[0]))
		}
	})
}

// sweep runs body count times, with two pointers that each move on by some registers.
func (s *sorter) sweep(count int, start vec.Reg, steps [2]int, body func([2]vec.Reg)) {
	if count == 1 {
		body([2]vec.Reg{start, start})
		return
	}
	s.loop(0, count, 0, func() {
		p := [2]vec.Reg{s.follow(s.top, start, int64(steps[0]*s.target.Bytes))}
		if p[1] = p[0]; steps[1] != steps[0] {
			p[1] = s.follow(s.top, start, int64(steps[1]*s.target.Bytes))
		}
		body(p)
	})
}

// update loads n registers, has f change them, and stores them.
func (s *sorter) update(n int, place func(i int) (pointer vec.Reg, registers int), f func([]value)) {
	v := make([]value, n)
	for i := range v {
		p, at := place(i)
		v[i] = s.whole(s.ordered(vec.Vector, s.move(vec.Load, p, at, 0)))
	}
	f(v)
	for i := range v {
		p, at := place(i)
		s.effect(s.move(vec.Store, p, at, v[i].regs[0]))
	}
}

func (s *sorter) move(op vec.Op, pointer vec.Reg, registers int, stored vec.Reg) vec.Instr {
	return vec.Instr{
		Op: op, Type: s.element, From: s.element, Lanes: int16(s.lanes), Buffer: vec.Locals,
		Args: [3]vec.Reg{pointer, stored}, Imm: int64(registers * s.target.Bytes), Stride: int64(s.element.Size()),
	}
}

func (s *sorter) whole(r vec.Reg) value { return value{regs: []vec.Reg{r}, size: s.element.Size()} }

func (s *sorter) param(i int64) value {
	return s.uniform(vec.Instr{Op: vec.Param, Type: s.element, Imm: i})
}

func (s *sorter) rank(x value) value {
	return s.op(kernel.Xor, s.op(kernel.Add, s.invertNegatives(x), s.param(1)), s.param(2))
}

func (s *sorter) unrank(rank value) value {
	return s.invertNegatives(s.op(kernel.Sub, s.op(kernel.Xor, rank, s.param(2)), s.param(1)))
}

func (s *sorter) invertNegatives(x value) value {
	sign := s.each(vec.Vector, vec.Instr{Fn: kernel.Shr, Type: dtype.Signed(x.size), Imm: int64(8*x.size - 1)}, s.lanes, x)
	return s.op(kernel.Xor, x, s.op(kernel.And, sign, s.param(0)))
}
