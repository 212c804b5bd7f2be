package lower

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
)

// lane is one lane of a register. The zero value is a lane that does not matter.
type lane struct {
	reg   vec.Reg
	index int
}

func (b *builder) lane(v value, i int) lane {
	if v.uniform {
		return lane{v.regs[0], 0}
	}
	per := b.target.Lanes(v.size)
	return lane{v.regs[i/per], i % per}
}

// assemble returns the register that has the given lanes, each of size bytes.
// It takes a shuffle for each source after the first, and overwrites lanes.
func (b *builder) assemble(size int, lanes []lane) vec.Reg {
	if b.target.Quads {
		b.overlay(size, lanes)
	}
	return b.merge(size, lanes)
}

// overlay blends lanes from more than two registers into one register, if no two of them have the same position.
func (b *builder) overlay(size int, lanes []lane) {
	places, sources := make([]lane, b.target.Lanes(size)), make([]vec.Reg, 0, 8)
	for _, l := range lanes {
		if other := places[l.index].reg; l.reg != 0 && other != 0 && other != l.reg {
			return
		} else if l.reg != 0 {
			if places[l.index] = l; !slices.Contains(sources, l.reg) {
				sources = append(sources, l.reg)
			}
		}
	}
	if len(sources) > 2 {
		one := b.merge(size, places)
		for i := range lanes {
			if lanes[i].reg != 0 {
				lanes[i].reg = one
			}
		}
	}
}

// unzip halves the number of registers that some lanes are spread over, for as long as their positions
// are all odd or all even. It keeps every odd or even lane, so that neighbouring loads can share the shuffles.
func (b *builder) unzip(size int, lanes []lane) {
	per := b.target.Lanes(size)
	group := per // within which lanes stay
	if b.target.Quads {
		group = 16 / size
	}
	for range bits.Len(uint(group)) - 1 {
		var sources []vec.Reg
		odd := lanes[0].index % 2
		for _, l := range lanes {
			if l.index%2 != odd {
				return
			} else if !slices.Contains(sources, l.reg) {
				sources = append(sources, l.reg)
			}
		}
		if len(sources) < 2 || len(sources)%2 != 0 {
			return
		}
		halved, picks := make([]vec.Reg, len(sources)/2), make([]lane, per)
		for i := range halved {
			for j := range picks {
				picks[j] = lane{sources[2*i+2*(j%group)/group], j - j%group + 2*j%group + odd}
			}
			halved[i] = b.merge(size, picks)
		}
		for i, l := range lanes {
			s := slices.Index(sources, l.reg)
			lanes[i] = lane{halved[s/2], l.index - l.index%group + (s%2*group+l.index%group)/2}
		}
	}
}

func (b *builder) merge(size int, lanes []lane) vec.Reg {
	for {
		var first, second vec.Reg
		settled := true
		for i, l := range lanes {
			switch {
			case l.reg == 0:
				continue
			case first == 0:
				first = l.reg
			case second == 0 && l.reg != first:
				second = l.reg
			}
			settled = settled && l.index == i
		}
		if settled && second == 0 {
			return first
		}
		merged := b.shuffle(size, lanes, first, second)
		for i, l := range lanes {
			if l.reg != 0 && (l.reg == first || l.reg == second) {
				lanes[i] = lane{merged, i}
			}
		}
	}
}

// shuffle puts in place those of the lanes that come from first and second.
func (b *builder) shuffle(size int, lanes []lane, first, second vec.Reg) vec.Reg {
	words, per := size/4, b.target.Lanes(4)
	table, key := make([]int16, 0, 16), append(make([]byte, 0, 64), 's')
	for _, l := range lanes {
		for w := range words {
			from := int16(vec.Any)
			if l.reg == first {
				from = int16(l.index*words + w)
			} else if l.reg == second && second != 0 {
				from = int16(per + l.index*words + w)
			}
			table, key = append(table, from), binary.LittleEndian.AppendUint16(key, uint16(from))
		}
	}
	return b.pure(vec.Vector, vec.Instr{
		Op: vec.Shuffle, Type: dtype.Uint32, Lanes: int16(len(table)), Args: [3]vec.Reg{first, second},
		Imm: int64(intern(b, key, &b.p.Shuffles, func() []int16 { return slices.Clone(table) })),
	})
}

// permute returns the value of n lanes whose i-th is source(i).
func (b *builder) permute(size, n int, uniform bool, source func(i int) lane) value {
	per := b.target.Lanes(size)
	return b.spread(size, n, uniform, func(r int, count int16) vec.Reg {
		lanes := slices.Grow(make([]lane, 0, 16), int(count))[:count]
		for i := range lanes {
			lanes[i] = source(r*per + i)
		}
		return b.assemble(size, lanes)
	})
}

// slice returns n lanes of v from first on.
func (b *builder) slice(v value, first, n int) value {
	if v.uniform {
		return v
	}
	return b.permute(v.size, n, false, func(i int) lane { return b.lane(v, first+i) })
}

// broadcast returns lane i of v in every lane.
func (b *builder) broadcast(v value, i int) value {
	if v.uniform {
		return v
	}
	return b.permute(v.size, 0, true, func(int) lane { return b.lane(v, i) })
}

// transpose turns the rows of a square, of which some may be missing, into its
// columns, by exchanging ever smaller blocks across the diagonal.
func (b *builder) transpose(size int, square []vec.Reg) {
	lanes := make([]lane, len(square))
	for d := len(square) / 2; d > 0; d /= 2 {
		for i := range square {
			if i&d != 0 {
				continue
			}
			pair := [2]vec.Reg{square[i], square[i+d]}
			for side := range pair {
				for j := range lanes {
					lanes[j] = lane{pair[j&d/d], j&^d + side*d}
				}
				square[i+side*d] = b.assemble(size, lanes)
			}
		}
	}
}
