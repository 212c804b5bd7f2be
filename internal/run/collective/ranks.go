package collective

import (
	"slices"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
)

// rankExchange is one exchange among several ranks. Its methods take a value for each of
// this rank's replicas. Values travel through host memory, and are merged there by weft's
// own kernels.
type rankExchange struct {
	*worldTransport
	work
}

// isLarge chooses between two families of algorithm. A large v is cut into a segment for
// each rank, so that no rank sends or receives much more than twice v. A small v is sent
// whole, which takes only log₂(ranks) rounds.
func (x *rankExchange) isLarge(v exec.Value) bool {
	const least, leastForEach = 128 << 10, 4 << 10
	return v.Layout.Bytes() >= max(least, int64(x.world.size)*leastForEach)
}

// toEachReplica makes a value on the host readable by each of this rank's replicas.
func (x *rankExchange) toEachReplica(v exec.Value) []exec.Value {
	results := make([]exec.Value, len(x.local.Devices))
	for i, d := range x.local.Devices {
		results[i] = x.moveTo(d, v)
	}
	return results
}

// partial merges this rank's values, and returns the result on the host. A sum of 16-bit
// floats is widened to float32 if it would otherwise be rounded before it is complete. That
// happens if it goes on in rounds, or if any rank has several replicas.
func (x *rankExchange) partial(op kernel.Op, values []exec.Value, inRounds bool) exec.Value {
	t := values[0].Layout.Type
	if size, _ := x.Replicas(); op == kernel.Add && (t == dtype.Float16 || t == dtype.BFloat16) && (inRounds || size > x.world.size) {
		t = dtype.Float32
	}
	if len(values) == 1 && t == values[0].Layout.Type {
		return x.stage(values[0])
	}
	return x.stage(x.merge(x.local.Devices[0], op, t, values))
}

func (x *rankExchange) allReduce(op kernel.Op, values []exec.Value) exec.Value {
	l, large := values[0].Layout, x.isLarge(values[0])
	mine := x.partial(op, values, !large)
	if large {
		starts := func(rank int) int { start, _ := evenPart(l.Shape, rank, x.world.size); return start }
		whole := x.allocate(l)
		x.mergeSegments(op, mine, starts, whole, starts(x.world.rank))
		x.gather(whole, starts)
		return whole
	}
	for i := 0; i < len(x.world.hops) && x.err == nil; i++ {
		mine = x.hop(op, x.world.hops[i], mine)
	}
	if x.err == nil && mine.Layout.Type != l.Type {
		mine = x.merge(x.host, op, l.Type, []exec.Value{mine})
	}
	return mine
}

// hop does one round of recursive doubling, and returns this rank's value after it.
func (x *rankExchange) hop(op kernel.Op, h hop, mine exec.Value) exec.Value {
	var sends, receives []valueMessage
	theirs := mine
	if h.sends {
		sends = []valueMessage{{h.rank, mine}}
	}
	if h.receives {
		theirs = x.allocate(mine.Layout)
		receives = []valueMessage{{h.rank, theirs}}
	}
	if x.swapValues(sends, receives); !h.sends || !h.receives {
		return theirs
	}
	pair := []exec.Value{mine, theirs}
	if h.rank < x.world.rank {
		slices.Reverse(pair)
	}
	return x.stage(x.merge(x.host, op, mine.Layout.Type, pair))
}

// mergeSegments is a reduce-scatter. It sends each rank that rank's segment of mine, merges
// the segments that arrive with this rank's own, and writes the result to into, from
// element at on.
func (x *rankExchange) mergeSegments(op kernel.Op, mine exec.Value, starts func(rank int) int, into exec.Value, at int) {
	if x.err != nil {
		return
	}
	w := x.world
	of := func(rank int) exec.Value {
		return segment(mine, starts(rank), layout.Shape{starts(rank+1) - starts(rank)})
	}
	parts := slices.Repeat([]exec.Value{of(w.rank)}, w.size)
	shape := parts[0].Layout.Shape
	arrived := x.allocate(layout.Dense(mine.Layout.Type, layout.Shape{w.size - 1, shape[0]}))
	var sends, receives []valueMessage
	for i := 1; i < w.size; i++ { // each rank starts at its own neighbour, to spread the load
		from := w.after(-i)
		parts[from] = segment(arrived, (i-1)*shape[0], shape)
		sends, receives = append(sends, valueMessage{w.after(i), of(w.after(i))}), append(receives, valueMessage{from, parts[from]})
	}
	if x.swapValues(sends, receives); x.err != nil {
		return
	}
	program, _, err := x.engine.Prepare(x.ctx, x.host, ops.Merge.With(ops.MergeAttrs{Op: op, Type: into.Layout.Type}), make([]ops.Operand, w.size), parts, nil)
	result := []exec.Value{segment(into, at, shape)}
	if err == nil {
		err = program.RunInto(x.ctx, parts, nil, result)
	}
	if err == nil {
		defer result[0].Release()
		err = result[0].Wait(x.ctx)
	}
	x.err = onDevice(x.host, err)
}

// gather fills in the other ranks' segments of a value on the host.
func (x *rankExchange) gather(whole exec.Value, starts func(rank int) int) {
	x.withBytes([]exec.Value{whole}, func(data [][]byte) error {
		return x.world.gather(x.ctx, data[0], func(rank int) int { return starts(rank) * whole.Layout.Type.Size() })
	})
}

func (x *rankExchange) reduceScatter(op kernel.Op, values []exec.Value) []exec.Value {
	t, part := values[0].Layout.Type, values[0].Layout.Shape[1:]
	mine, merged := x.partial(op, values, false), x.allocate(layout.Dense(t, layout.Shape{len(values), part.Size()}))
	x.mergeSegments(op, mine, func(rank int) int { return x.firsts[rank] * part.Size() }, merged, 0)
	results := make([]exec.Value, len(values))
	for i, d := range x.local.Devices {
		results[i] = x.moveTo(d, segment(merged, i*part.Size(), part))
	}
	return results
}

func (x *rankExchange) allGather(values []exec.Value) exec.Value {
	size, first := x.Replicas()
	l := values[0].Layout
	whole := x.allocate(layout.Dense(l.Type, slices.Concat(layout.Shape{size}, l.Shape)))
	for i, v := range values {
		x.fill(segment(whole, (first+i)*l.Size, l.Shape), v)
	}
	x.gather(whole, func(rank int) int { return x.firsts[rank] * l.Size })
	return whole
}

func (x *rankExchange) allToAll(values []exec.Value) []exec.Value {
	w, l := x.world, values[0].Layout
	size, first := x.Replicas()
	n, part := len(values), l.Shape[1:].Size()
	arrived := x.allocate(layout.Dense(l.Type, layout.Shape{size, n, part}))
	from := func(replica int) exec.Value { return segment(arrived, replica*n*part, layout.Shape{n, part}) }
	to := func(rank int, v exec.Value) exec.Value {
		return segment(v, x.firsts[rank]*part, layout.Shape{x.firsts[rank+1] - x.firsts[rank], part})
	}
	staged := make([]exec.Value, n)
	for i, v := range values {
		if staged[i] = x.stage(v); x.err != nil {
			return nil
		}
		x.fill(from(first+i), to(w.rank, staged[i]))
	}
	var sends, receives []valueMessage
	for i := 1; i < w.size; i++ {
		for _, v := range staged {
			sends = append(sends, valueMessage{w.after(i), to(w.after(i), v)})
		}
		for rank, replica := w.after(-i), x.firsts[w.after(-i)]; replica < x.firsts[rank+1]; replica++ {
			receives = append(receives, valueMessage{rank, from(replica)})
		}
	}
	x.swapValues(sends, receives)
	results := make([]exec.Value, n)
	for i, d := range x.local.Devices {
		own := arrived.View(layout.Pick(arrived.Layout.Shape, 1, i))
		if !own.Layout.Dense {
			own = x.apply(x.host, ops.Copy, []exec.Value{own})
		}
		own.Layout = l
		results[i] = x.moveTo(d, own)
	}
	return results
}

func (x *rankExchange) broadcast(root int, values []exec.Value) (v exec.Value) {
	_, first := x.Replicas()
	rank := x.rankOf(root)
	if rank == x.world.rank {
		v = x.stage(values[root-first])
	} else {
		v = x.allocate(values[0].Layout)
	}
	x.withBytes([]exec.Value{v}, func(data [][]byte) error {
		if x.isLarge(v) {
			return x.world.scatterAndGather(x.ctx, data[0], rank)
		}
		return x.world.broadcast(x.ctx, data[0], rank)
	})
	return v
}

func (x *rankExchange) permute(sources []int, values []exec.Value) []exec.Value {
	_, first := x.Replicas()
	me, l := x.world.rank, values[0].Layout
	onHost := make(map[int]exec.Value) // by source
	travels := make(map[[2]int]bool)   // by source and rank: a value is sent to each rank at most once
	var sends, receives []valueMessage
	for destination, source := range sources {
		from, to := x.rankOf(source), x.rankOf(destination)
		if source == graph.NoSource || from == to || from != me && to != me || travels[[2]int{source, to}] {
			continue
		}
		travels[[2]int{source, to}] = true
		if to == me {
			onHost[source] = x.allocate(l)
			receives = append(receives, valueMessage{from, onHost[source]})
			continue
		}
		if _, ok := onHost[source]; !ok {
			onHost[source] = x.stage(values[source-first])
		}
		sends = append(sends, valueMessage{to, onHost[source]})
	}
	x.swapValues(sends, receives)
	results := make([]exec.Value, len(values))
	for i, d := range x.local.Devices {
		switch source := sources[first+i]; {
		case source == graph.NoSource:
			results[i] = x.apply(d, ops.Zeros, values[i:i+1])
		case x.rankOf(source) == me:
			results[i] = x.moveTo(d, values[source-first])
		default:
			results[i] = x.moveTo(d, onHost[source])
		}
	}
	return results
}
