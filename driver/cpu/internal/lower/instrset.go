package lower

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/driver/cpu/internal/vec"
)

// instrSet holds the pure instructions that have been emitted. It is a hash table with linear probing, and
// not a map, because lowering spends much of its time here and a map cannot be emptied cheaply once it has been large.
type instrSet struct {
	slots   []int32 // 1 + an index in entries, or 0. Their number is a power of two.
	entries []entry
}

type entry struct {
	vec.Instr
	root int32
}

func (s *instrSet) reset() {
	s.entries = s.entries[:0]
	s.resize(512)
}

// add returns the Dst of the first instruction under some root that differs from in at most by that. It may be in itself.
func (s *instrSet) add(in *vec.Instr, root int32) vec.Reg {
	slot := s.first(in, root)
	for ; s.slots[slot] != 0; slot = (slot + 1) & (len(s.slots) - 1) {
		if e := &s.entries[s.slots[slot]-1]; e.Args == in.Args && e.root == root {
			twin := *in
			if twin.Dst = e.Dst; twin == e.Instr {
				return e.Dst
			}
		}
	}
	s.entries = append(s.entries, entry{*in, root})
	if s.slots[slot] = int32(len(s.entries)); 2*len(s.entries) > len(s.slots) {
		s.resize(4 * len(s.slots))
	}
	return in.Dst
}

// first returns the slot at which the search for an instruction starts.
func (s *instrSet) first(in *vec.Instr, root int32) int {
	const golden = 0x9e3779b97f4a7c15 // 2⁶⁴ divided by the golden ratio
	h := (uint64(in.Args[0])<<32 | uint64(in.Args[1])) * golden
	h = (bits.RotateLeft64(h, 32) ^ uint64(in.Args[2])<<32 ^ uint64(root)<<24 ^ uint64(in.Buffer)<<16 ^ uint64(in.Op)<<8 ^ uint64(in.Fn)) * golden
	h = (bits.RotateLeft64(h, 32) ^ uint64(in.Imm)) * golden
	return int(h >> bits.LeadingZeros64(uint64(len(s.slots)-1)))
}

func (s *instrSet) resize(slots int) {
	s.slots = slices.Grow(s.slots[:0], slots)[:slots]
	clear(s.slots)
	for i := range s.entries {
		slot := s.first(&s.entries[i].Instr, s.entries[i].root)
		for s.slots[slot] != 0 {
			slot = (slot + 1) & (slots - 1)
		}
		s.slots[slot] = int32(i + 1)
	}
}
