package sorting

import (
	"math/bits"
	"time"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

const (
	// longestNetwork bounds the rows that a network sorts, and so its code, at 3839 comparisons.
	longestNetwork = 256

	// worthCompiling is the fewest rows that repay making a network.
	worthCompiling = 512
)

// network is generated code that sorts as many short rows as a register has lanes.
// Its locals have a register for each position. It is not stable, so where that would
// show, a key has its position in the lower half of its lane.
type network struct {
	vec.Routine
	lanes, laneSize int
}

// newNetwork returns nil if a network does not suit the plan.
func newNetwork(p *Plan, b *vec.Backend) (*network, error) {
	size := max(p.element.Size(), 4)
	if p.Indices {
		size *= 2
	}
	if interpreted := !b.Shuffles; interpreted || size > 8 || p.length > longestNetwork || p.rows < worthCompiling {
		return nil, nil
	}
	r, err := load(b, networkProgram(p.length, p.Keep, dtype.Unsigned(size), b.Lanes(size)))
	if err != nil {
		return nil, err
	}
	return &network{r, b.Lanes(size), size}, nil
}

// networkProgram sorts n registers, and stores the first few.
func networkProgram(n, keep int, t dtype.DType, lanes int) *vec.Program {
	const base vec.Reg = 1
	p := &vec.Program{Classes: []vec.Class{base: vec.Scalar}, Code: []vec.Instr{{Op: vec.Base, Buffer: vec.Locals, Dst: base}}}
	emit := func(in vec.Instr) vec.Reg {
		if in.Type, in.Lanes = t, int16(lanes); in.Op != vec.Store {
			in.Dst, p.Classes = vec.Reg(len(p.Classes)), append(p.Classes, vec.Vector)
		}
		p.Code = append(p.Code, in)
		return in.Dst
	}
	move := func(op vec.Op, i int, r vec.Reg) vec.Reg {
		size := int64(t.Size())
		return emit(vec.Instr{Op: op, From: t, Buffer: vec.Locals, Args: [3]vec.Reg{base, r}, Imm: int64(i*lanes) * size, Stride: size})
	}
	regs := make([]vec.Reg, n)
	at := func(i int) vec.Reg {
		if regs[i] == 0 {
			regs[i] = move(vec.Load, i, 0)
		}
		return regs[i]
	}
	oddEvenSort(0, 1<<bits.Len(uint(n-1)), func(i, j int) {
		if j < n { // the others stand for keys greater than any
			pair := [3]vec.Reg{at(i), at(j)}
			regs[i], regs[j] = emit(vec.Instr{Fn: kernel.Min, Args: pair}), emit(vec.Instr{Fn: kernel.Max, Args: pair})
		}
	})
	for i := range keep {
		move(vec.Store, i, at(i))
	}
	p.Tidy()
	return p
}

// oddEvenSort lists the comparisons of Batcher's network for n places from first on, where n is a power of two.
func oddEvenSort(first, n int, compare func(i, j int)) {
	if n > 1 {
		oddEvenSort(first, n/2, compare)
		oddEvenSort(first+n/2, n/2, compare)
		oddEvenMerge(first, n, 1, compare)
	}
}

// oddEvenMerge merges the sorted halves of n places that are step apart.
func oddEvenMerge(first, n, step int, compare func(i, j int)) {
	if n == 2 {
		compare(first, first+step)
		return
	}
	oddEvenMerge(first, n/2, 2*step, compare)
	oddEvenMerge(first+step, n/2, 2*step, compare)
	for i := 1; i < n-1; i += 2 {
		compare(first+i*step, first+(i+1)*step)
	}
}

// sortByNetwork sorts all the rows in lanes of type L.
func sortByNetwork[L uint32 | uint64, W word](l *launch[W]) {
	lanes := l.network.lanes
	perTask := max(piece/8/l.length/lanes, 1) * lanes
	l.share((l.rows+perTask-1)/perTask, time.Duration(len(l.elements))*timeToScan, func(s *scratch, task int) {
		n := l.length * lanes
		a := s.reserve(l.network.Spills() + 2*padded(8*n))
		s.frame.Locals = a
		table, keys := take[L](&a, n), take[W](&a, n)
		s.frame.Spills = a
		for first := task * perTask; first < min((task+1)*perTask, l.rows); first += lanes {
			rows := min(lanes, l.rows-first)
			_, merged := l.order.encode(list[W]{keys: keys[:rows*l.length]}, l.elements[first*l.length:][:rows*l.length], 0)
			for r := range rows {
				fillLane(table[r:], lanes, keys[r*l.length:][:l.length], l.Indices)
			}
			l.network.Run(&s.frame)
			for r := range rows {
				elements, out := l.row(first + r)
				if l.Indices {
					readPositions(out.positions, table[r:], lanes)
					gather(out, elements, out)
				} else if readElements(out.keys, table[r:], lanes, l.order.ranking); merged {
					l.restore(out.keys, elements)
				}
			}
		}
	})
}

//go:noinline
func fillLane[L, W word](lane []L, step int, keys []W, withPositions bool) {
	if withPositions {
		for i, k := range keys {
			lane[i*step] = L(uint64(k)<<32 | uint64(i))
		}
		return
	}
	for i, k := range keys {
		lane[i*step] = L(k)
	}
}

//go:noinline
func readPositions[L word](positions []int64, lane []L, step int) {
	for i := range positions {
		positions[i] = int64(uint32(lane[i*step]))
	}
}

//go:noinline
func readElements[L, W word](elements []W, lane []L, step int, r ranking[W]) {
	for i := range elements {
		elements[i] = r.element(W(lane[i*step]))
	}
}
