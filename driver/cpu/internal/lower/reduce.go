package lower

import (
	"math"
	"slices"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

// accumulators holds a tuple for each row of a block and each reduction of a pass.
type accumulators [][][]value

// sweep is a piece of a pass, not yet written. Its code merges into each accumulator the given number of times.
type sweep struct {
	merges int
	write  func(accumulators)
}

// sweeper writes one pass over the inner dimensions.
type sweeper struct {
	*lowerer
	*kernel.Pass
	width  int // the lanes in an accumulator
	chain  int
	unroll bool
}

func (l *lowerer) pass(p *kernel.Pass) {
	k := l.Kernel
	s := &sweeper{lowerer: l, Pass: p, width: l.lanes, chain: math.MaxInt, unroll: Steps(k, &l.Block) <= l.Unroll}
	if slices.ContainsFunc(p.Reductions, func(r int) bool { return !k.Reductions[r].Reducer.Exact }) && !k.Scans() {
		s.chain = l.Chain
	}
	inner := len(k.Dims)
	body := s.point(l.lanes)
	if l.lanesReduce() {
		n := k.Dims[l.Lane]
		s.width, inner = min(l.Width, intmath.CeilPow2(n)), inner-1
		if s.sumsBytes() {
			s.width = max(s.width*l.MinLane/4, l.target.Lanes(4))
		}
		body = s.blocks(n / l.Width)
		if n%l.Width > 0 {
			body = s.then(body, l.Lane, n-n%l.Width, s.point(n%l.Width))
		}
	}
	if c, ok := s.findScaledChain(); ok {
		body, inner = s.alongScaled(c), inner-1
	}
	for d := inner - 1; d >= k.Outer; d-- {
		body = s.along(d, k.Dims[d], 1, body)
	}

	total := s.run(body)
	if k.Scans() {
		return
	}
	s.eachTuple(func(row, i int, r *kernel.Reducer) {
		if l.lanesReduce() {
			total[row][i] = s.fold(r, total[row][i])
		}
		l.reduced[row][p.Reductions[i]] = total[row][i]
	})
}

// blocks returns the sweep over count whole blocks along the lanes.
func (s *sweeper) blocks(count int) sweep {
	block := s.point(s.Width)
	if s.Interleaved && s.rows == s.Rows && count > 0 {
		return s.interleaved(s.along(s.Lane, count, s.Width, block))
	} else if s.Segments == 0 {
		return s.along(s.Lane, count, s.Width, block)
	}
	length, sideBySide := count/s.Segments, block
	for i := 1; i < s.Segments; i++ {
		sideBySide = s.then(sideBySide, s.Lane, i*length*s.Width, block)
	}
	rest := s.along(s.Lane, count%s.Segments, s.Width, block)
	return s.then(s.along(s.Lane, length, s.Width, sideBySide), s.Lane, s.Segments*length*s.Width, rest)
}

// interleaved runs body on blocks in memory order, and then merges each lane of its accumulators into
// the row that it belongs to. With three rows, the lanes hold the sums of rows 0, 1, 2, 0, 1, 2 and so on.
func (s *sweeper) interleaved(body sweep) sweep {
	return sweep{1, func(into accumulators) {
		s.inMemoryOrder = true
		part := s.run(body)
		s.inMemoryOrder = false
		s.eachTuple(func(row, i int, r *kernel.Reducer) {
			own := make([]value, len(r.Identity))
			for j := range own {
				own[j] = s.permute(part[row][i][j].size, s.Width, false, func(n int) lane {
					at := n*s.rows + row
					return s.lane(part[at/s.Width][i][j], at%s.Width)
				})
			}
			s.assign(into[row][i], s.call(r.Combine, s.Width, into[row][i], own), s.Width)
		})
	}}
}

func (s *sweeper) eachTuple(visit func(row, i int, r *kernel.Reducer)) {
	for row := range s.rows {
		for i, r := range s.Reductions {
			visit(row, i, s.Kernel.Reductions[r].Reducer)
		}
	}
}

// run writes body with accumulators of its own, and returns them finished.
func (s *sweeper) run(body sweep) accumulators {
	total := make(accumulators, s.rows)
	var changing []vec.Reg
	s.eachTuple(func(row, _ int, r *kernel.Reducer) {
		tuple := make([]value, len(r.Identity))
		for j, identity := range r.Identity {
			start := s.scalar(identity)
			tuple[j] = s.spread(start.size, s.width, false, func(_ int, lanes int16) vec.Reg {
				return s.ordered(vec.Vector, vec.Instr{Op: vec.Move, Type: identity.Type, Lanes: lanes, Args: [3]vec.Reg{start.regs[0]}})
			})
			changing = append(changing, tuple[j].regs...)
		}
		total[row] = append(total[row], tuple)
	})
	for _, r := range changing {
		s.regs[r].changing = true
	}
	body.write(total)
	for _, r := range changing {
		s.regs[r].changing = false
	}
	return total
}

// along repeats body along d. Where that would make a chain of merges too long,
// it sums runs of steps separately and then merges those, as pairwise summation does.
// With a chain of 16, 4096 steps become three nested loops of 16, each with its own accumulators.
func (s *sweeper) along(d, count, step int, body sweep) sweep {
	if count <= 1 || count <= s.chain/max(body.merges, 1) {
		return sweep{count * body.merges, func(into accumulators) {
			s.repeat(d, count, step, s.unroll, func() { body.write(into) })
		}}
	}
	run := runLength(count, max(s.chain/body.merges, 1))
	runs := s.along(d, count/run, step*run, s.separately(s.along(d, run, step, body)))
	return s.then(runs, d, count/run*run*step, s.along(d, count%run, step, body))
}

// runLength returns a length near most that divides count, as that saves writing
// the body again for a remainder, or else most itself.
func runLength(count, most int) int {
	for n := most; n > max(most/2, 1); n-- {
		if count%n == 0 {
			return n
		}
	}
	return most
}

// then is first followed by second, which starts offset further along d.
func (s *sweeper) then(first sweep, d, offset int, second sweep) sweep {
	return sweep{first.merges + second.merges, func(into accumulators) {
		first.write(into)
		s.shifted(d, offset, func() { second.write(into) })
	}}
}

// separately gives body accumulators of its own, which it then merges in one go.
func (s *sweeper) separately(body sweep) sweep {
	return sweep{1, func(into accumulators) {
		part := s.run(body)
		s.eachTuple(func(row, i int, r *kernel.Reducer) {
			s.assign(into[row][i], s.call(r.Combine, s.width, into[row][i], part[row][i]), s.width)
		})
	}}
}

// point is the work of the pass on n lanes of each row.
func (s *sweeper) point(n int) sweep {
	return sweep{1, func(into accumulators) {
		s.lanes = n
		s.prefetchForPass(s.Pass)
		s.interleaveChains()
		s.eachRow(func() {
			for i, r := range s.Reductions {
				if s.Kernel.Scans() {
					s.reduced[s.row][r] = s.scan(into[s.row][i], &s.Kernel.Reductions[r])
				} else {
					s.accumulate(into[s.row][i], &s.Kernel.Reductions[r])
				}
			}
			s.storeAll(s.Stores)
		})
	}}
}

func (s *sweeper) accumulate(into []value, r *kernel.Reduction) {
	if s.sumsBytes() {
		s.addBytes(into[0], s.value(s.Kernel.Body.At(r.Inputs[0]).Args[0]))
		return
	}
	// Whole registers are updated, so lanes past the end of a row get the identity.
	per := s.target.Lanes(1)
	n := min((s.lanes+per-1)/per*per, s.width)
	if folds := r.Reducer.SeparateFolds(); folds != nil && n == s.lanes {
		for j, fold := range folds {
			var merged value
			if term := s.Kernel.Body.At(r.Inputs[j]); term.Op == kernel.Mul && term.Type.IsFloat() && fold.Op == kernel.Add {
				merged = s.lanewise(kernel.MulAdd, term.Type, n, s.value(term.Args[0]), s.value(term.Args[1]), into[j])
			} else if term.Op.IsDot() && s.target.AddsDots && fold.Op == kernel.Add {
				merged = s.lanewise(term.Op, term.Type, n, s.value(term.Args[0]), s.value(term.Args[1]), into[j])
			} else {
				merged = s.lanewise(fold.Op, fold.Type, n, into[j], s.value(r.Inputs[j]))
			}
			s.assign(into[j:j+1], []value{merged}, n)
		}
		return
	}
	terms := make([]value, len(r.Inputs))
	for i, v := range r.Inputs {
		terms[i] = s.pad(s.value(v), n, r.Reducer.Identity[i])
	}
	if s.startsExactly(r.Reducer) {
		s.assign(into, terms, n)
		return
	}
	merge := r.Reducer.Combine
	if r.Reducer.Step != nil {
		merge = r.Reducer.Step
	}
	s.assign(into, s.call(merge, n, into, terms), n)
}

// startsExactly reports whether this is the first point of an unrolled window, whose
// term the accumulator can simply take. That saves a 2×2 max pool one merge in four.
func (s *sweeper) startsExactly(r *kernel.Reducer) bool {
	return s.unroll && !s.lanesReduce() && r.Exact && !r.Custom && r.Step == nil && len(r.Identity) == 1 && r.Identity[0].Type.IsFloat() &&
		!slices.ContainsFunc(s.at[s.Kernel.Outer:], func(i int) bool { return i != 0 })
}

// pad extends the block's lanes of v to n with filler.
func (s *sweeper) pad(v value, n int, filler dtype.Scalar) value {
	if n == s.lanes {
		return v
	}
	per, t := s.target.Lanes(v.size), dtype.Signed(v.size)
	return s.spread(v.size, n, false, func(i int, lanes int16) vec.Reg {
		switch left := s.lanes - i*per; {
		case left >= int(lanes):
			return v.reg(i)
		case left <= 0:
			return s.scalar(filler).regs[0]
		default:
			inside := s.lanewise(kernel.Lt, t, int(lanes), s.ramp(v.size, per, 0, 1), s.scalar(dtype.Int(int64(left)).To(t)))
			return s.lanewise(kernel.Select, t, int(lanes), inside, value{regs: []vec.Reg{v.reg(i)}, size: v.size}, s.scalar(filler)).regs[0]
		}
	})
}

// assign sets the first n lanes of a tuple of accumulators.
func (s *sweeper) assign(into, from []value, n int) {
	for j, v := range into {
		s.spread(v.size, n, false, func(i int, lanes int16) vec.Reg {
			s.effect(vec.Instr{Op: vec.Move, Type: dtype.Unsigned(v.size), Lanes: lanes, Dst: v.regs[i], Args: [3]vec.Reg{from[j].reg(i)}})
			return 0
		})
	}
}

// fold merges the lanes of a tuple by halves, and returns the result in every lane, or in the first of narrow ones.
func (s *sweeper) fold(r *kernel.Reducer, tuple []value) []value {
	for n := s.width / 2; n > 0; n /= 2 {
		upper := make([]value, len(tuple))
		for j, v := range tuple {
			upper[j] = s.upperHalf(v, n)
		}
		tuple = s.call(r.Combine, n, tuple, upper)
	}
	for j, v := range tuple {
		if v.size >= 4 {
			tuple[j] = s.broadcast(v, 0)
		}
	}
	return tuple
}
