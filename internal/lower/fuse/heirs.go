package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
)

// Heirs returns, for each input, the outputs that could be written over it if it
// had their size and began its buffer: those that are first written after its last use,
// or in place by that. The earliest come first, since the fewest other inputs could take those.
func (p *Plan) Heirs() [][]int {
	first, last := p.lifetimes()
	heirs := make([][]int, p.Inputs)
	for input := range heirs {
		if slices.ContainsFunc(p.Outputs, func(out Place) bool { return out.Buffer == input }) {
			continue
		}
		end, used := last[input]
		for i, out := range p.Outputs {
			start, written := first[out.Buffer]
			if written && out.Buffer >= p.Inputs && (!used || end < start || end == start && p.Steps[end].overwrites(input, out.Buffer)) {
				heirs[input] = append(heirs[input], i)
			}
		}
		slices.SortStableFunc(heirs[input], func(i, j int) int { return first[p.Outputs[i].Buffer] - first[p.Outputs[j].Buffer] })
	}
	return heirs
}

// overwrites reports whether each of the step's points reads an input only where it writes an output.
func (s *Step) overwrites(input, output int) bool {
	k, from, to := s.Kernel, slices.Index(s.Buffers, input), slices.Index(s.Buffers, output)
	if !k.IsFlat() || k.Buffers[from].Size() != k.Buffers[to].Size() || s.Offsets[to] != 0 {
		return false
	}
	if s.Offsets[from] != 0 || slices.Contains(s.Buffers[from+1:], input) { // as a chunk of a loop
		return false
	}
	var same *kernel.Access
	for i := range k.Accesses {
		if a := &k.Accesses[i]; a.Buffer == from || a.Buffer == to {
			if same != nil && (a.Offset != same.Offset || !slices.Equal(a.Strides, same.Strides)) {
				return false
			}
			same = a
		}
	}
	return !slices.ContainsFunc(k.Body, func(in kernel.Instr) bool {
		return in.Op == kernel.Load && in.Args[0] != 0 && k.Accesses[in.Imm].Buffer == from
	})
}
