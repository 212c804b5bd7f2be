package plan

import (
	"math"
	"math/bits"
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

// costs estimates how many machine instructions a kernel takes with a given block.
type costs struct {
	Machine
	k       *kernel.Kernel // in which each footprint is a plain load
	given   int            // the leading dimensions that have no loops
	facts   []kernel.Fact
	passes  []kernel.Pass
	product *kernel.Contraction // nil if the kernel is none

	footprints []*footprint
	edges      *edges // set if there are none because the edges are peeled; k then has no masks

	work      []work // but for the operands' prologues
	moves     []move
	generated []*operand // those that are computed from positions, as an identity matrix is, and so have no move
	body      int        // the instructions for one register of every value
	unrolls   bool       // the inner dimensions are a small window
	laneSize  int        // in bytes, of the values that do most of the work

	fromMemory bool // the kernel is small, but reads its part of an array that no cache holds
}

// work totals the arithmetic that varies along the same dimensions and has the same size of lane.
type work struct {
	varies     kernel.DimSet
	size, cost int
}

// move is a load or a store.
type move struct {
	*kernel.Access
	index    int // of the access
	varies   kernel.DimSet
	size     int // of an element
	store    bool
	load     kernel.Value  // 0 for a store
	gathered bool          // it has an offset, and not a fixed one
	offsets  kernel.DimSet // the dimensions along which a gather's offset varies
	operand  *operand      // that it is a part of; nil if it cannot be packed
}

func newCosts(k *kernel.Kernel, given int, m Machine) *costs {
	var footprints []*footprint
	var peeled *edges
	source := k
	if given == 0 {
		if peeled = findEdges(k); peeled != nil {
			k = withoutMasks(k)
		} else {
			footprints = findFootprints(k)
			for _, f := range footprints {
				f.separateDilatedRows(k, m.L2/4)
			}
			k = withFootprints(k, footprints, m)
		}
	}
	c := &costs{Machine: m, k: k, given: given, facts: k.Facts(), product: k.Contraction(), footprints: footprints, edges: peeled}
	c.passes, _ = k.Passes(c.facts)
	fixed := k.Fixed()
	for i := range k.Body {
		if in, v := &k.Body[i], kernel.Value(i+1); in.Op == kernel.Load {
			gathered := !fixed[in.Args[0]] || peeled != nil && source.Body.IsMasked(source.Body.At(v)) // so that it is not packed
			c.addMove(move{index: int(in.Imm), varies: c.facts[v].Varies, load: v, gathered: gathered, offsets: c.facts[in.Args[0]].Varies})
		}
	}
	for _, s := range k.Stores {
		c.addMove(move{index: s.Access, varies: k.Visits(s), store: true, offsets: c.facts[s.Offset].Varies})
	}
	owners, rare := c.findOperands(), k.Body.Rare()
	for i := range k.Body {
		in, list := &k.Body[i], &c.work
		if o := owners[i+1]; o != nil {
			list = &o.work
		}
		if in.Op != kernel.Load && in.Op.Cost() > 0 && !rare[i+1] {
			c.addWork(list, c.facts[i+1].Varies, max(in.Type.Size(), c.operandSize(in)), in.Op.Cost())
		}
	}
	for _, r := range k.Reductions {
		varies := k.InnerDims()
		for _, v := range r.Inputs {
			varies |= c.facts[v].Varies
		}
		c.addWork(&c.work, varies, r.Reducer.Identity[0].Type.Size(), mergeCost(r.Reducer))
	}
	c.findLaneSize()
	c.unrolls = c.hasSmallWindow()
	return c
}

func (c *costs) operandSize(in *kernel.Instr) int {
	if in.Args[0] == 0 {
		return 0
	}
	return c.k.Body.At(in.Args[0]).Type.Size()
}

func mergeCost(r *kernel.Reducer) (cost int) {
	f := r.Combine
	if r.Step != nil {
		f = r.Step
	}
	for _, in := range f.Body {
		cost += in.Op.Cost()
	}
	return cost
}

func (c *costs) addWork(list *[]work, varies kernel.DimSet, size, cost int) {
	size, c.body = max(size, 4), c.body+cost
	if i := slices.IndexFunc(*list, func(w work) bool { return w.varies == varies && w.size == size }); i >= 0 {
		(*list)[i].cost += cost
	} else {
		*list = append(*list, work{varies, size, cost})
	}
}

func (c *costs) addMove(m move) {
	m.Access = &c.k.Accesses[m.index]
	m.size = c.k.Buffers[m.Buffer].Size()
	c.moves, c.body = append(c.moves, m), c.body+1
}

func (c *costs) findLaneSize() {
	var wide float64 // by how much the work on 8-byte lanes exceeds the rest
	vote := func(varies kernel.DimSet, size, cost int) {
		wide += float64(size/8*2-1) * float64(cost) * c.points(varies)
	}
	for _, w := range c.work {
		vote(w.varies, w.size, w.cost)
	}
	for _, m := range c.moves {
		vote(m.varies, m.size, 1)
	}
	if c.laneSize = 4; wide > 0 {
		c.laneSize = 8
	}
}

// points returns the size of the box that some dimensions span.
func (c *costs) points(dims kernel.DimSet) float64 {
	n := 1.0
	for d := c.given; d < len(c.k.Dims); d++ {
		if dims.Has(d) {
			n *= float64(c.k.Dims[d])
		}
	}
	return n
}

const everyDim = ^kernel.DimSet(0)

// reuse returns how many points read each element of m.
func (c *costs) reuse(m *move) float64 { return c.points(^m.varies) }

// times returns how many registers are computed in all for a value that varies along
// some dimensions. The value is hoisted out of the loops inside the last of those.
func (c *costs) times(b *lower.Block, order []int, varies kernel.DimSet, size int) float64 {
	n, inside := 1.0, true
	for _, d := range slices.Backward(order) {
		step := 1
		switch has := varies.Has(d); {
		case inside && !has:
			continue
		case d == b.Lane && has:
			step = c.Lanes(size)
		case d == b.Lane:
			step = b.Width
		case d == b.Jam && !has:
			step = b.Rows
		}
		n, inside = n*float64(intmath.CeilDiv(c.k.Dims[d], step)), false
	}
	return n
}

// estimate sets the cost of a schedule's block. If mayPack is set, it also chooses the operands to pack.
func (c *costs) estimate(s *Schedule, mayPack bool) {
	b := &s.Block
	order := lower.Order(c.k, c.given, b)
	s.Cost = c.workCost(b, order, c.work)
	if c.isLatencyBound() { // as measured, one register takes twice as long as its share of four
		chains := c.registers(b)
		if c.hasChain() { // the rows' chains are interleaved
			chains *= b.Rows
		}
		s.Cost *= math.Sqrt(wideRegisters / float64(min(chains, wideRegisters)))
	}
	for i := range c.moves {
		m := &c.moves[i]
		times := c.times(b, order, m.varies, m.size)
		switch o := m.operand; {
		case o == nil:
			s.Cost += times * c.moveCost(b, m)
		case o.load == m.load:
			s.Cost += c.operandCost(s, order, o, mayPack)
		default:
			continue // it is counted with its operand
		}
		if c.Pairs && m.Strides[b.Lane] == 0 || c.skipsAlongFootprint(b, m) {
			s.Cost += times
		}
	}
	for _, o := range c.generated {
		s.Cost += c.operandCost(s, order, o, mayPack)
	}

	// A trip of the innermost loop takes some counting, and cannot be shorter
	// than the latency of a merge.
	const counting, latency = 2, 8
	trips := c.points(everyDim) / c.points(1<<b.Lane) * float64(intmath.CeilDiv(c.k.Dims[b.Lane], b.Width))
	if b.Jam != lower.None {
		trips *= float64(intmath.CeilDiv(c.k.Dims[b.Jam], b.Rows)) / float64(c.k.Dims[b.Jam])
	}
	s.Cost += counting * trips
	if len(c.k.Reductions) > 0 && !c.unrolled(b) {
		s.Cost = max(s.Cost, s.Cost/2+latency*trips)
	}
	if c.rereadsPanels(b) { // which come from beyond the L1 cache
		s.Cost *= 2
	}
	if b.Lane >= c.k.Outer && c.k.Scans() {
		steps := bits.Len(uint(c.Lanes(c.laneSize))) // each a shuffle and a merge
		s.Cost += float64(steps*(2+mergeCost(c.k.Reductions[0].Reducer))) * c.times(b, order, everyDim, c.laneSize)
	} else if b.Lane >= c.k.Outer {
		width := min(b.Width, c.k.Dims[b.Lane])
		folds := bits.Len(uint(min(width, c.Lanes(4))-1)) + (width-1)/c.Lanes(c.laneSize)
		for _, r := range c.k.Reductions {
			s.Cost += c.points(^c.k.InnerDims()) * float64(folds*(len(r.Inputs)+2*mergeCost(r.Reducer)))
		}
	}
}

func (c *costs) workCost(b *lower.Block, order []int, all []work) (cost float64) {
	for _, w := range all {
		cost += float64(w.cost) * c.times(b, order, w.varies, w.size)
	}
	return cost
}

// operandCost returns the cost of bringing o into registers, and adds it to the schedule's packs if that pays.
func (c *costs) operandCost(s *Schedule, order []int, o *operand, mayPack bool) float64 {
	b := &s.Block
	times := c.times(b, order, o.varies, o.size)
	inline := c.workCost(b, order, o.work)
	if o.load != 0 {
		inline += times * c.moveCost(b, &o.move)
	}
	for i := range o.loads {
		m := &o.loads[i]
		inline += c.times(b, order, m.varies, m.size) * c.moveCost(b, m)
	}
	if !mayPack {
		return inline
	}
	sharers := manyRows
	if c.product != nil && !c.isProductBlock(b) && s.packsOtherSide(o) {
		sharers = b.Rows // plain tiles keep only one side's copy from one task to the next
	}
	packed, transposed := times+c.packCost(o, sharers), c.isTransposed(b, o)
	if packed < inline || c.needsPanels(b, o) || transposed {
		s.packs = append(s.packs, o)
	}
	if transposed && b.Jam != lower.None {
		return 4 * min(packed, inline) // several rows would only break up the long runs of the other moves
	}
	return min(packed, inline)
}

// packsOtherSide reports whether s already packs an operand that varies along other dimensions than o.
func (s *Schedule) packsOtherSide(o *operand) bool {
	return slices.ContainsFunc(s.packs, func(p *operand) bool { return p.varies != o.varies })
}

// isTransposed reports whether o is a matrix that the lanes cut across, and is too large for the L2 cache.
// The kernel then waits for memory, unless it first copies a tile of o, reading long runs of it.
func (c *costs) isTransposed(b *lower.Block, o *operand) bool {
	const least = 32
	d := slices.Index(o.Strides, 1)
	return len(c.passes) == 0 && c.given == 0 && d >= 0 && d != b.Lane && o.Strides[b.Lane] != 0 &&
		min(c.k.Dims[d], c.k.Dims[b.Lane]) >= least && c.points(o.varies)*float64(o.size) > float64(2*c.L2)
}

// unrolled reports whether the inner dimensions have no loops.
func (c *costs) unrolled(b *lower.Block) bool { return lower.Steps(c.k, b) <= b.Unroll }

// moveCost returns the instructions that one register of m takes.
func (c *costs) moveCost(b *lower.Block, m *move) float64 {
	stride, lanes := int(intmath.Abs(m.Strides[b.Lane])), min(c.Lanes(m.size), c.k.Dims[b.Lane])
	switch {
	case m.store && c.k.Scatters() && (m.offsets.Has(b.Lane) || stride != 1):
		return 4 * c.byLane(lanes)
	case m.offsets.Has(b.Lane):
		return c.byLane(lanes) * 1.5
	case m.Strides[b.Lane] == 1 || stride == 0:
		return 1
	case !c.Shuffles:
	case stride <= lower.MaxShuffledStride && c.fillsGaps(b, m):
		return float64(max(stride, 2))
	case m.store && lower.TransposesStore(c.k, b, m.Access):
		return (c.transposeCost(m.size) + 2) * float64(c.Lanes(m.size)) / float64(min(b.Rows, c.Lanes(m.size)))
	case m.store:
		return c.byLane(lanes) * 1.5
	case stride <= lower.MaxShuffledStride:
		return float64(2 * stride)
	case b.Rows >= lower.MinTransposedRows && m.Strides[b.Jam] == 1 && !m.gathered:
		return c.transposeCost(m.size) * float64(c.Lanes(m.size)) / float64(min(b.Rows, c.Lanes(m.size)))
	}
	return c.byLane(lanes)
}

// byLane is the cost of moving a register's lanes one at a time.
func (c *costs) byLane(lanes int) float64 {
	if !c.Shuffles {
		return 4 // an interpreter takes its lanes one at a time in any case
	}
	return 1.5 * float64(lanes)
}

func (c *costs) transposeCost(size int) float64 { return float64(bits.Len(uint(c.Lanes(size)))) }

// fillsGaps reports whether the same block also uses the elements between m's lanes.
func (c *costs) fillsGaps(b *lower.Block, m *move) bool {
	for d := c.given; d < len(c.k.Dims); d++ {
		together := d == b.Jam && b.Rows >= c.k.Dims[d] || d >= c.k.Outer && c.unrolled(b)
		if stride := intmath.Abs(m.Strides[d]); stride != 0 && stride < intmath.Abs(m.Strides[b.Lane]) && !together {
			return false
		}
	}
	return !m.store || m.Strides[b.Lane] > 1 && (m.Dims() != 1<<b.Lane || lower.SideBySide(c.k, m.Access, m.Strides[b.Lane]) == m.Strides[b.Lane])
}

// packCost returns the cost of computing o and storing it in tiles. Sharers is how many points
// read one copy of an element. If more points need it, it is packed again for them.
func (c *costs) packCost(o *operand, sharers int) float64 {
	const call = 100
	each := float64(len(o.loads))
	switch {
	case o.load == 0:
	case c.Shuffles && slices.Contains(o.Strides, 1):
		each += c.transposeCost(o.size)
	default:
		each += c.byLane(c.Lanes(o.size))
	}
	for _, w := range o.work {
		each += float64(w.cost)
	}
	return call + (each+2)*c.points(o.varies)/float64(c.Lanes(o.size))*(1+c.reuse(&o.move)/float64(sharers))
}
