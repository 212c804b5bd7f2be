package plan

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

const (
	// maxCode bounds the instructions in a block, so that they stay in the cache of
	// decoded instructions and are quick to compile.
	maxCode = 512

	// maxStreams bounds the rows of a block that lie far apart, since the caches and prefetchers
	// must follow each as a stream of its own. A product's rows are mostly cached, and it may have maxRows.
	maxRows, maxStreams = 12, 4

	// A float sum adds chain terms before it merges them into the next level, as NumPy's does.
	chain = 16

	// A wide block has wideRegisters independent registers for each value. A body of longBody instructions needs one.
	wideRegisters, longBody = 4, 96
)

// isLatencyBound reports whether the body is so long that the processor cannot overlap one trip
// of a loop with the next. It then waits for each result in turn, unless the block is wide.
func (c *costs) isLatencyBound() bool {
	return c.hasLongBody() && c.allowsWideBlocks()
}

// hasLongBody counts a shorter body as long if a math function feeds several accumulators, as in logsumexp.
func (c *costs) hasLongBody() bool {
	isFunction := func(v kernel.Value) bool { return c.k.Body.At(v).Op.Cost() >= kernel.Exp.Cost() }
	return c.body >= longBody || c.Serial && c.product == nil && c.body >= 2*kernel.Exp.Cost() || c.hasChain() || c.product == nil && slices.ContainsFunc(c.k.Reductions, func(r kernel.Reduction) bool {
		return len(r.Inputs) > 1 && !r.Reducer.Exact && isFunction(r.Inputs[0])
	})
}

// hasChain reports whether a term is a chain of multiply-adds, each of which waits for the one before.
func (c *costs) hasChain() bool {
	return slices.ContainsFunc(c.k.Reductions, func(r kernel.Reduction) bool { return len(c.k.Body.Chain(r.Inputs[0])) > 1 })
}

// chainLanes returns those of dims that the lanes may lie along. A chain's words are never worth
// packing, so it has only the dimension along which they are adjacent, if that fills a register.
func (c *costs) chainLanes(dims []int) []int {
	if a := c.k.LargestLoad(); a != nil && c.hasChain() {
		if d := slices.Index(a.Strides[:c.k.Outer], 1); slices.Contains(dims, d) && c.k.Dims[d] >= c.Lanes(4) {
			return []int{d}
		}
	}
	return dims
}

// hasTuples reports whether some pass has several accumulators.
func (c *costs) hasTuples() bool { return c.accumulators() > c.laneSize/4 }

// allowsWideBlocks reports whether a block may have wideRegisters, whatever that costs in code and
// in spills. Long chains of dependent instructions gain from it, if there are enough points to repay
// the compiling. A shorter body gains less, so it needs more points, and no accumulators to compete with.
func (c *costs) allowsWideBlocks() bool {
	points := c.points(everyDim)
	if c.Serial && c.hasLongBody() { // it runs on many tiles
		points *= 16
	}
	return c.Shuffles && c.body <= maxCode && (c.hasLongBody() && points >= 1<<14 || len(c.k.Reductions) == 0 && points >= 1<<16)
}

func (s *scheduler) hasWideBlock() bool {
	return s.allowsWideBlocks() && s.registers(&s.Block) >= wideRegisters
}

// registers returns how many registers one row of a block takes for each value.
func (c *costs) registers(b *lower.Block) int {
	return intmath.CeilDiv(min(b.Width, c.k.Dims[b.Lane]), c.Lanes(c.laneSize))
}

// costed returns a schedule with a block of the given shape, its packs and its cost, but no tiles yet.
func (c *costs) costed(b lower.Block, mostUnrolled int, mayPack bool) Schedule {
	b.Chain = chain
	if c.isProductBlock(&b) {
		b.Chain = productChain
	}
	if c.termOp() == kernel.DotBFloat16 {
		b.Chain /= 2 // each step adds two terms
	}
	b.Unroll = min(maxCode/(c.registers(&b)*b.Rows*c.body), mostUnrolled)
	if c.unrolls {
		b.Unroll, b.Chain = maxTaps, maxTaps
	}
	s := Schedule{Block: b}
	c.estimate(&s, mayPack)
	return s
}

// cheapest returns the schedule that costs least. A later one must be 2% cheaper to beat an earlier one.
func cheapest(schedules []Schedule) *Schedule {
	best := &schedules[0]
	for i := range schedules {
		if schedules[i].Cost < 0.98*best.Cost {
			best = &schedules[i]
		}
	}
	return best
}

// blocks returns the schedules, with no tiles yet, of the blocks that are worth trying.
func (c *costs) blocks(mayPack bool) []Schedule {
	shapes := make([][4]int, 0, 128) // a Schedule is too large to copy as a list grows
	try := func(b lower.Block) { shapes = append(shapes, [4]int{b.Lane, b.Width, b.Jam, b.Rows}) }
	dims := c.candidates()
	lanes := c.chainLanes(dims)
	for _, lane := range lanes {
		for _, width := range c.widths(lane) {
			try(lower.Block{Lane: lane, Width: width, Jam: lower.None, Rows: 1})
		}
	}
	for _, lane := range lanes {
		for _, jam := range dims {
			for _, width := range c.widths(lane) {
				if rows := c.rows(lane, width, jam); rows > 1 {
					try(lower.Block{Lane: lane, Width: width, Jam: jam, Rows: rows})
				}
			}
		}
	}
	all := make([]Schedule, len(shapes))
	for i, s := range shapes {
		all[i] = c.costed(lower.Block{Lane: s[0], Width: s[1], Jam: s[2], Rows: s[3]}, lower.MaxShuffledStride, mayPack)
	}
	return all
}

// candidates returns the dimensions that are worth trying in a block: the last
// inner one, the last two outer ones, the longest, those that are contiguous,
// and the longest on each side of a contraction.
func (c *costs) candidates() []int {
	k := c.k
	var dims []int
	if k.Outer < len(k.Dims) && c.edges == nil {
		dims = append(dims, len(k.Dims)-1)
	}
	for d := k.Outer - 1; d >= c.given; d-- {
		contiguous := slices.ContainsFunc(c.moves, func(m move) bool { return intmath.Abs(m.Strides[d]) == 1 })
		if d >= k.Outer-2 || contiguous && len(dims) < 5 || k.Dims[d] == slices.Max(k.Dims[c.given:k.Outer]) && len(dims) < 6 {
			dims = append(dims, d)
		}
	}
	if c.product != nil {
		for _, side := range []kernel.DimSet{c.product.Columns, c.product.Rows} {
			others := slices.DeleteFunc(c.outerDims(), func(d int) bool { return !side.Has(d) })
			if d := slices.MaxFunc(others, func(d, e int) int { return k.Dims[d] - k.Dims[e] }); !slices.Contains(dims, d) {
				dims = append(dims, d)
			}
		}
	}
	return dims
}

// widths returns the numbers of lanes that are worth trying along a dimension.
func (c *costs) widths(lane int) []int {
	unit := c.Lanes(4)
	widths := []int{unit}
	if !c.Shuffles { // an interpreter gains nothing from more registers
		return widths
	}
	if lane >= c.k.Outer && (c.k.Scans() || c.k.Scatters()) { // each lane depends on the one before
		return widths
	}
	// Independent registers hide latency, but each needs temporaries of its own.
	most, body := c.Registers/4, c.body
	if c.product == nil && (len(c.passes) == 1 || c.hasTuples()) && !c.comparesInLoop() {
		body = c.loopBody()
	}
	if len(c.k.Reductions) == 0 || body > 16 {
		most = max(c.Registers/8, 16/c.body*2)
	}
	if c.allowsWideBlocks() {
		most = max(most, wideRegisters)
	} else {
		most = min(most, maxCode/c.body)
	}
	most = min(most, 8, c.Registers*3/4/max(c.accumulators(), 1)*c.laneSize/4)
	for _, n := range []int{2, 3, 4, 8} {
		if n*c.laneSize/4 <= most && widths[len(widths)-1] < c.k.Dims[lane] && (n != 3 || lane < c.k.Outer && len(c.k.Reductions) > 0) {
			widths = append(widths, n*unit)
		}
	}
	if len(c.k.Reductions) == 0 {
		slices.Reverse(widths) // so that the widest wins a tie
	}
	return widths
}

// loopBody is body without the work on the results of reductions, which takes no registers from the loops over a row.
func (c *costs) loopBody() int {
	body := c.body
	for _, w := range c.work {
		if w.varies&c.k.InnerDims() == 0 {
			body -= w.cost
		}
	}
	return body
}

// comparesInLoop reports whether a loop over a row computes masks, which take registers of their own.
func (c *costs) comparesInLoop() bool {
	for i, in := range c.k.Body {
		if in.Op.Compares() && c.facts[i+1].Varies&c.k.InnerDims() != 0 {
			return true
		}
	}
	return false
}

// accumulators returns the registers that the largest pass needs for each
// register of 4-byte lanes.
func (c *costs) accumulators() (most int) {
	for _, p := range c.passes {
		n := 0
		for _, r := range p.Reductions {
			for _, identity := range c.k.Reductions[r].Reducer.Identity {
				n += max(identity.Type.Size()/4, 1)
			}
		}
		most = max(most, n)
	}
	return most
}

// rows returns how many rows along jam are worth trying beside width lanes.
func (c *costs) rows(lane, width, jam int) int {
	k, n := c.k, c.k.Dims[jam]
	if jam == lane || jam >= k.Outer || len(c.passes) > 1 && lane >= k.Outer {
		return 1
	}
	lanes := min(width, k.Dims[lane])
	units, regs := intmath.CeilDiv(lanes, c.Lanes(4)), intmath.CeilDiv(lanes, c.Lanes(c.laneSize))
	if c.accumulators() > 0 {
		const temporaries = 2
		fit := (c.Registers - regs - temporaries) / (c.accumulators() * units)
		if c.laneSize == 8 && regs%2 == 1 {
			fit = (c.Registers - regs - temporaries) * 2 / (c.accumulators() * regs)
		}
		most := min(fit, maxRows, 2*maxCode/(regs*c.body))
		if c.hasChain() { // each takes a register besides its accumulator, so more are worth it only if they share their factors
			if most = min(most, c.Registers/2/regs); !c.isProductBlock(&lower.Block{Lane: lane, Jam: jam}) {
				most = min(most, wideRegisters/regs)
			}
		}
		if c.edges != nil {
			most = min(most, peeledAccumulators/regs)
		}
		const apart = 8 // registers; rows that are nearer are read as one stream
		if a := k.LargestLoad(); a != nil && int(intmath.Abs(a.Strides[jam]))*c.laneSize >= apart*c.Bytes && !c.isProductBlock(&lower.Block{Lane: lane, Jam: jam}) {
			if most = min(most, maxStreams); k.Scans() || width&(width-1) != 0 { // a scan's stores are streams too, and odd widths split cache lines
				most = 1
			}
		}
		if c.multipliesVectorByPanels(&lower.Block{Lane: lane}) && !c.hasChain() {
			most = min(fit, maxStreams, vectorAccumulators/regs)
		}
		return intmath.CeilDiv(n, intmath.CeilDiv(n, max(most, 1)))
	}
	if units > 1 || !c.Shuffles {
		return 1
	}
	if n <= lower.MaxShuffledStride && n*regs*c.body <= 4*maxCode {
		return n
	}
	for _, m := range c.moves {
		if rows := c.Lanes(m.size); m.Strides[jam] == 1 && intmath.Abs(m.Strides[lane]) > 1 && rows*regs*c.body <= 2*maxCode {
			return min(rows, n)
		}
	}
	return 1
}
