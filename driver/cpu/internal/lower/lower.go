// Package lower writes a kernel as loops over vector instructions. It takes a [Nest], which is a kernel
// of core ops with the planner's decisions, and returns a vec.Program. It makes no choices of its
// own about blocks or tiles, and may import only vec, the kernel form and intmath.
//
// The loops step over blocks. A block is some lanes along one dimension, perhaps for several
// rows along another (unroll and jam), and its rows are written out one after the other. The builder
// emits each pure instruction once, outside every loop that does not change its operands.
// That alone turns the term a[i, k] * b[k, j], in blocks of 2 rows and one register, into
//
//	for k:
//		b0 = load b[k, j:j+16]
//		acc0 += broadcast(a[i, k]) * b0
//		acc1 += broadcast(a[i+1, k]) * b0
//
// The package also writes the sorting routines' code, in bitonic.go and minima.go.
package lower

import (
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/kernel"
)

// Nest is a kernel with the decisions that lowering needs.
type Nest struct {
	Kernel *kernel.Kernel // of core ops, as package expand leaves it
	Places []Place        // one for each of the kernel's buffers

	// Given is how many leading dimensions have no loop, because their indices
	// come from Frame.Origin.
	Given int
	// Origins, unless nil, has the indices along those that the code will be called with.
	Origins []Span
	// Fetches is memory that a later routine will read, and that this one prefetches while it computes.
	Fetches []Fetch

	Block
}

// Block is the shape of what one trip of the innermost loop computes.
type Block struct {
	// Width lanes lie along Lane, which is an outer dimension or the last inner
	// one. Width is a multiple of the 32-bit lanes in a register, and for an
	// inner dimension a power of two.
	Lane, Width int

	// Rows rows lie along Jam, which is another outer dimension or None.
	Jam, Rows int

	// Unroll is the most steps over the inner dimensions that are written out
	// instead of looped over.
	Unroll int

	// Chain is the most terms that an accumulator which rounds may take before
	// it is merged into one a level up.
	Chain int

	// Peeled says that the blocks whose windows reach into padding are written out apart from their loops.
	Peeled bool

	Prefetch Prefetch

	// Segments, unless 0, is the number of segments of a row that are read side by side, which keeps more
	// memory requests in flight. The lanes must lie along the row, and the order of its points must not matter.
	Segments int

	// Interleaved says that a whole block is one stretch of memory, with its rows varying fastest. It is then
	// reduced in memory order, and only the accumulators are separated into rows. The order must not matter.
	Interleaved bool

	// MinLane, unless 0, is the expand.Target.Lane that the kernel was expanded for. No
	// access may then have a stride along Lane but 0 or 1, and there is at most one pass.
	MinLane int

	// InOrder has an elementwise kernel compute its values in the body's order, and store each as soon as it can,
	// which keeps fewer of them alive. No buffer that it stores may overlap one that it loads.
	InOrder bool
}

// None is the Jam of a block that has one row.
const None = -1

// Place says where a kernel's buffer is.
type Place struct {
	Buffer int   // a launch argument, or vec.Locals
	Offset int64 // in bytes

	// Packed says that the lanes of a block are adjacent. The stride along
	// Lane then only leads from one block to the next.
	Packed bool

	// Streamed says that the buffer is aligned, and will not be read soon.
	Streamed bool

	// Next, unless 0, is how many bytes further on a later launch reads the buffer. Contiguous loads prefetch from there.
	Next int64

	// Uniform says that the lanes of a block hold equal values, so a load needs only the first.
	Uniform bool

	// Readable has positions that are known to lie in the buffer, for masked loads. It may be empty.
	Readable struct{ Least, End int64 }
}

// lowerer holds the position that is being written.
type lowerer struct {
	builder
	Nest
	passes          []kernel.Pass
	outer           []kernel.Store
	streams         []*stream // by access
	prefetchStreams []*stream // for NextBlock and NextPanel

	at            []int // the part of each index that no open loop supplies
	lanes         int   // in the current block
	row, rows     int
	inMemoryOrder bool        // while an interleaved block is read: each "row" is its next Width elements
	known         []value     // by kernel value, at the current point
	reduced       [][][]value // by row, reduction and accumulator
	carried       []value     // by carry of a recurrence
	transposed    map[vec.Instr][]vec.Reg
	heldRows      map[int][]value // by access, for storeTransposed
	pending       []pendingLane
	branches      branches
	box           []Span           // see [lowerer.here]
	bounds        [][]kernel.Bound // by mask
}

// Program returns the code for n.
func Program(n Nest, t *vec.Target) *vec.Program {
	k := n.Kernel
	if n.MinLane != 0 {
		small := *t
		small.MinLane, t = n.MinLane, &small
	}
	l := &lowerer{Nest: n, at: make([]int, len(k.Dims)), known: make([]value, len(k.Body)+1), lanes: 1, rows: 1}
	l.init(t, min(n.Width, k.Dims[n.Lane]))
	l.passes, l.outer = k.Passes(k.Facts())
	l.findStreams()
	l.findPrefetchStreams()

	l.walk(Order(k, n.Given, &n.Block)[:k.Outer-n.Given])
	return l.finish()
}

// Order returns the dimensions that have loops, from the outermost.
func Order(k *kernel.Kernel, given int, b *Block) []int {
	order := make([]int, 0, len(k.Dims))
	for d := given; d < k.Outer; d++ {
		if d != b.Lane && d != b.Jam {
			order = append(order, d)
		}
	}
	if b.Jam != None {
		order = append(order, b.Jam)
	}
	if b.Lane < k.Outer {
		order = append(order, b.Lane)
	}
	for d := k.Outer; d < len(k.Dims); d++ {
		order = append(order, d)
	}
	return order
}

// Steps returns how many blocks a pass over the inner dimensions takes.
func Steps(k *kernel.Kernel, b *Block) int {
	_, steps := k.Points()
	if n := k.Dims[b.Lane]; b.Lane >= k.Outer {
		return steps / n * ((n + b.Width - 1) / b.Width)
	}
	return steps
}

// lanesReduce reports whether the lanes run along the rows that are reduced,
// instead of each having a row of its own.
func (l *lowerer) lanesReduce() bool { return l.Lane >= l.Kernel.Outer }

// walk writes the loops over some outer dimensions, each followed by its remainder.
func (l *lowerer) walk(dims []int) {
	if len(dims) == 0 {
		l.block()
		return
	}
	d, step, size := dims[0], 1, new(int)
	switch d {
	case l.Lane:
		step, size = l.Width, &l.lanes
	case l.Jam:
		step, size = l.Rows, &l.rows
	}
	n := l.Kernel.Dims[d]
	if rest := n % step; d == l.Jam && l.sharesLastRows(n) { // 32 rows go as 6, 6, 6, 6, 4, 4
		*size = step
		l.repeat(d, n/step-1, step, false, func() { l.walk(dims[1:]) })
		*size = (step + rest) / 2
		l.shifted(d, n-step-rest, func() { l.repeat(d, 2, *size, false, func() { l.walk(dims[1:]) }) })
		return
	}
	*size = step
	looped := l.loopedBlocks(d, step)
	for i, run := range []Span{{0, looped.First}, looped, {looped.End, n / step}} {
		l.shifted(d, run.First*step, func() {
			l.repeat(d, run.End-run.First, step, i != 1, func() { l.walk(dims[1:]) })
		})
	}
	if *size = n % step; *size > 0 {
		l.shifted(d, n-*size, func() { l.walk(dims[1:]) })
	}
}

// sharesLastRows reports whether the last two blocks of n rows should have equal shares. A
// block of very few rows has too few accumulators to hide their latency in a long loop.
func (l *lowerer) sharesLastRows(n int) bool {
	rest := n % l.Rows
	return n > l.Rows && rest > 0 && 2*rest < l.Rows && (l.Rows+rest)%2 == 0 && !l.Peeled &&
		len(l.Kernel.Reductions) > 0 && Steps(l.Kernel, &l.Block) > l.Unroll && l.Prefetch.Pattern != NextBlock
}

// repeat writes body for count positions along d, step apart.
func (l *lowerer) repeat(d, count, step int, unroll bool, body func()) {
	if count > 1 && !unroll {
		l.flushPending()
		l.loop(d, count, step, func() {
			body()
			l.flushPending()
		})
		return
	}
	for i := range count {
		l.shifted(d, i*step, body)
	}
}

func (l *lowerer) shifted(d, by int, body func()) {
	l.at[d] += by
	body()
	l.at[d] -= by
}

// block writes the passes over the inner dimensions, and then the outer stores.
func (l *lowerer) block() {
	if l.Kernel.Recurrence != nil {
		l.recur()
		return
	}
	for _, f := range l.Fetches {
		l.prefetchLines(l.address(f.Access), f.Elements)
	}
	l.reduced = make([][][]value, l.rows)
	for row := range l.reduced {
		l.reduced[row] = make([][]value, len(l.Kernel.Reductions))
	}
	for i := range l.passes {
		l.pass(&l.passes[i])
	}
	if l.lanesReduce() {
		l.lanes = 1
	}
	l.eachRow(func() { l.storeAll(l.outer) })
	l.flushPending()
}

// eachRow calls point for each row of the block, with no values known.
func (l *lowerer) eachRow(point func()) {
	for l.row = 0; l.row < l.rows; l.row++ {
		clear(l.known)
		if l.Jam == None {
			point()
		} else {
			l.shifted(l.Jam, l.row, point)
		}
	}
}

// storeAll computes every value before it stores any, since a local buffer may
// be both read and written.
func (l *lowerer) storeAll(stores []kernel.Store) {
	if l.InOrder {
		l.storeInOrder(stores)
		return
	}
	for _, s := range stores {
		if l.value(s.Value); s.Offset != 0 {
			l.value(s.Offset)
		}
	}
	for _, s := range stores {
		switch {
		case s.Offset == 0:
			l.store(s.Access, l.value(s.Value))
		case l.streams[s.Access].shift != 0:
			l.update(s, l.address(s.Access), l.value(s.Value), l.lanes)
		default:
			l.scatter(s, l.value(s.Value), l.value(s.Offset))
		}
	}
}

// storeInOrder is storeAll for InOrder. A load waits until it is needed.
func (l *lowerer) storeInOrder(stores []kernel.Store) {
	for i, in := range l.Kernel.Body {
		v := kernel.Value(i + 1)
		if in.Op != kernel.Load {
			l.value(v)
		}
		for _, s := range stores {
			if s.Value == v {
				l.store(s.Access, l.value(v))
			}
		}
	}
}

// value returns v at the current point.
func (l *lowerer) value(v kernel.Value) value {
	if l.known[v].regs != nil {
		return l.known[v]
	}
	in := l.Kernel.Body.At(v)
	if result, ok := l.settled(in); ok {
		l.known[v] = result
		return result
	}
	if in.Op == kernel.Rarely && l.canBranch(v) {
		l.known[v] = l.rarely(v)
		return l.known[v]
	}
	if l.Kernel.Body.IsMasked(in) {
		l.known[v] = l.maskedLoad(in)
		return l.known[v]
	}
	var args [3]value
	if shifted := in.Op == kernel.Load && l.streams[in.Imm].shift != 0; !shifted {
		for i, arg := range in.Operands() {
			args[i] = l.value(arg)
		}
	}
	var result value
	switch in.Op {
	case kernel.Param:
		result = l.uniform(vec.Instr{Op: vec.Param, Type: in.Type, Imm: int64(in.Imm)})
	case kernel.Load:
		result = l.load(int(in.Imm), in.Type, args[0])
	case kernel.Index:
		result = l.position(l.address(int(in.Imm)), in.Type)
	case kernel.Carried:
		result = l.carried[in.Imm]
	case kernel.Reduced:
		r, accumulator := in.Reduction()
		result = l.reduced[l.row][r][accumulator]
	default:
		result = l.compute(l.Kernel.Body, in, args[:len(in.Operands())], l.lanes)
	}
	l.known[v] = result
	return result
}
