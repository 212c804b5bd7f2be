package lower

import (
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// This file has what reductions need in lanes of 1 and 2 bytes.

// upperHalf returns the n lanes of v that follow its first n. Shuffles move whole words, so less than one is shifted.
func (b *builder) upperHalf(v value, n int) value {
	if v.size >= 4 {
		return b.slice(v, n, n)
	}
	words, bytes := value{regs: v.regs, size: 4}, n*v.size
	if bytes >= 4 {
		words = b.slice(words, bytes/4, bytes/4)
	} else {
		words = b.each(vec.Vector, vec.Instr{Fn: kernel.Shr, Type: dtype.Uint32, Imm: int64(8 * bytes)}, 1, words)
	}
	return value{regs: words.regs, size: v.size}
}

// sumsBytes reports whether the pass adds up narrow lanes in 32 bits. Its accumulator then has as many registers as a term.
func (s *sweeper) sumsBytes() bool {
	return s.MinLane != 0 && len(s.Reductions) == 1 && s.Kernel.Body.At(s.Kernel.Reductions[0].Inputs[0]).Op == kernel.Convert
}

// addBytes adds the block's lanes of v, each below 256, to any of the lanes of an accumulator.
func (s *sweeper) addBytes(into, v value) {
	per, words := s.target.Lanes(v.size), s.target.Lanes(4)
	registers := (s.lanes + per - 1) / per
	v = s.pad(v, registers*per, dtype.Scalar{Type: dtype.Unsigned(v.size)})
	sums := s.spread(4, registers*words, false, func(i int, lanes int16) vec.Reg {
		return s.pure(vec.Vector, vec.Instr{Op: vec.SumBytes, Type: dtype.Uint32, Lanes: lanes, Args: [3]vec.Reg{v.reg(i)}})
	})
	s.assign([]value{into}, []value{s.lanewise(kernel.Add, dtype.Uint32, registers*words, into, sums)}, registers*words)
}
