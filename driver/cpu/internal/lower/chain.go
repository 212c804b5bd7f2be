package lower

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// This file is for a sum whose term is a chain of multiply-adds: see kernel.Body.Chain.

// fullChains is how many independent multiply-adds keep a processor busy.
const fullChains = 8

// interleaveChains writes the multiply-adds of a term one at a time for all rows. A factor that the rows share is
// then used up at once, and the chains overlap. The builder finds these instructions again when the rows ask for them.
func (s *sweeper) interleaveChains() {
	for _, r := range s.Reductions {
		for _, link := range s.Kernel.Body.Chain(s.Kernel.Reductions[r].Inputs[0]) {
			s.eachRow(func() { s.value(link) })
		}
	}
}

// scaledChain is the term (a×b + (c×d + … + start)) × scale.
type scaledChain struct {
	links        []kernel.Value
	start, scale kernel.Value
	t            dtype.DType
}

// findScaledChain returns the pass's only term, if it is a chain whose start and scale are the same along the last dimension.
func (s *sweeper) findScaledChain() (c scaledChain, ok bool) {
	k := s.Kernel
	if s.lanesReduce() || k.Scans() || len(s.Stores) > 0 || len(s.Reductions) != 1 || !k.Reductions[s.Reductions[0]].Reducer.Folds(kernel.Add) {
		return c, false
	}
	v := k.Reductions[s.Reductions[0]].Inputs[0]
	term := k.Body.At(v)
	if c.links = k.Body.Chain(v); term.Op != kernel.Mul || len(c.links) == 0 {
		return c, false
	}
	c.start, c.scale, c.t = k.Body.At(c.links[0]).Args[2], term.Args[1], term.Type
	facts := k.Facts()
	return c, !(facts[c.start].Varies | facts[c.scale].Varies).Has(len(k.Dims) - 1)
}

// alongScaled is the sweep along the last dimension. It takes runs of steps that are short enough to sum in a row.
func (s *sweeper) alongScaled(c scaledChain) sweep {
	last := len(s.Kernel.Dims) - 1
	n := s.Kernel.Dims[last]
	run := runLength(n, min(n, chainRun))
	whole := s.along(last, n/run, run, s.scaledRun(c, run))
	if n%run == 0 {
		return whole
	}
	return s.then(whole, last, n-n%run, s.scaledRun(c, n%run))
}

// chainRun is the most steps whose chains are joined into one.
const chainRun = 16

// scaledRun continues the chains from each of count steps to the next, and applies the start and
// the scale once at the end. A small block shares the links between two sums, to hide their latency.
func (s *sweeper) scaledRun(c scaledChain, count int) sweep {
	n := s.lanes
	return sweep{1, func(into accumulators) {
		s.lanes = n
		parts := make([]accumulators, 1)
		if per := s.target.Lanes(c.t.Size()); 2*s.rows*((n+per-1)/per) <= fullChains {
			parts = make([]accumulators, 2)
		}
		s.runAll(parts, func() {
			s.repeat(len(s.Kernel.Dims)-1, count, 1, s.unroll, func() { s.addLinks(c, parts) })
		})
		s.eachRow(func() {
			sum := s.lanewise(kernel.MulAdd, c.t, n, s.value(c.start), s.scalar(dtype.Int(int64(count)).To(c.t)), parts[0][s.row][0][0])
			for _, part := range parts[1:] {
				sum = s.lanewise(kernel.Add, c.t, n, sum, part[s.row][0][0])
			}
			total := into[s.row][0]
			s.assign(total, []value{s.lanewise(kernel.MulAdd, c.t, n, sum, s.value(c.scale), total[0])}, n)
		})
	}}
}

// runAll is run for several sets of accumulators, which write finds in parts.
func (s *sweeper) runAll(parts []accumulators, write func()) {
	if len(parts) == 0 {
		write()
		return
	}
	s.run(sweep{1, func(own accumulators) {
		parts[0] = own
		s.runAll(parts[1:], write)
	}})
}

// addLinks adds the products of one step to the parts in turn.
func (s *sweeper) addLinks(c scaledChain, parts []accumulators) {
	for i, link := range c.links {
		args := s.Kernel.Body.At(link).Args
		s.eachRow(func() {
			sum := parts[i%len(parts)][s.row][0]
			s.assign(sum, []value{s.lanewise(kernel.MulAdd, c.t, s.lanes, s.value(args[0]), s.value(args[1]), sum[0])}, s.lanes)
		})
	}
}
