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

// crossing is an exchange among several ranks. Its methods take a value for each of this rank's replicas.
type crossing struct {
	*spanning
	work
}

// isLarge reports whether v is worth sharing out among the ranks, in a message to each, so that
// none sends or receives much more than twice v. Otherwise v goes whole, in log₂ of their number of rounds.
func (x *crossing) isLarge(v exec.Value) bool {
	const least, leastForEach = 128 << 10, 4 << 10
	return v.Layout.Bytes() >= max(least, int64(x.world.size)*leastForEach)
}

// everywhere returns a value on the host for each replica.
func (x *crossing) everywhere(v exec.Value) []exec.Value {
	results := make([]exec.Value, len(x.local.Devices))
	for i, d := range x.local.Devices {
		results[i] = x.reach(d, v)
	}
	return results
}

// partial returns the merge of this rank's values, on the host. If the sum is rounded
// again before it is complete, as it is where any rank has several, halves are widened.
func (x *crossing) partial(op kernel.Op, values []exec.Value, piecemeal bool) exec.Value {
	t := values[0].Layout.Type
	if size, _ := x.Replicas(); op == kernel.Add && (t == dtype.Float16 || t == dtype.BFloat16) && (piecemeal || size > x.world.size) {
		t = dtype.Float32
	}
	if len(values) == 1 && t == values[0].Layout.Type {
		return x.stage(values[0])
	}
	return x.stage(x.merge(x.local.Devices[0], op, t, values))
}

func (x *crossing) allReduce(op kernel.Op, values []exec.Value) exec.Value {
	l, large := values[0].Layout, x.isLarge(values[0])
	mine := x.partial(op, values, !large)
	if large {
		starts := func(rank int) int { start, _ := share(l.Shape, rank, x.world.size); return start }
		whole := x.allocate(l)
		x.mergeStretches(op, mine, starts, whole, starts(x.world.rank))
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

// hop returns what a rank has after a round of doubling.
func (x *crossing) hop(op kernel.Op, h hop, mine exec.Value) exec.Value {
	var sends, receives []parcel
	theirs := mine
	if h.sends {
		sends = []parcel{{h.rank, mine}}
	}
	if h.receives {
		theirs = x.allocate(mine.Layout)
		receives = []parcel{{h.rank, theirs}}
	}
	if x.post(sends, receives); !h.sends || !h.receives {
		return theirs
	}
	pair := []exec.Value{mine, theirs}
	if h.rank < x.world.rank {
		slices.Reverse(pair)
	}
	return x.stage(x.merge(x.host, op, mine.Layout.Type, pair))
}

// mergeStretches sends each rank its stretch of mine, and merges those that arrive into a value, from an element on.
func (x *crossing) mergeStretches(op kernel.Op, mine exec.Value, starts func(rank int) int, into exec.Value, at int) {
	if x.err != nil {
		return
	}
	w := x.world
	of := func(rank int) exec.Value {
		return stretch(mine, starts(rank), layout.Shape{starts(rank+1) - starts(rank)})
	}
	parts := slices.Repeat([]exec.Value{of(w.rank)}, w.size)
	shape := parts[0].Layout.Shape
	arrived := x.allocate(layout.Dense(mine.Layout.Type, layout.Shape{w.size - 1, shape[0]}))
	var sends, receives []parcel
	for i := 1; i < w.size; i++ { // each rank starts with another, so that they do not all send to one
		from := w.after(-i)
		parts[from] = stretch(arrived, (i-1)*shape[0], shape)
		sends, receives = append(sends, parcel{w.after(i), of(w.after(i))}), append(receives, parcel{from, parts[from]})
	}
	if x.post(sends, receives); x.err != nil {
		return
	}
	program, _, err := x.engine.Prepare(x.ctx, x.host, ops.Merge.With(ops.MergeAttrs{Op: op, Type: into.Layout.Type}), make([]ops.Operand, w.size), parts, nil)
	result := []exec.Value{stretch(into, at, shape)}
	if err == nil {
		err = program.RunInto(x.ctx, parts, nil, result)
	}
	if err == nil {
		err = result[0].Wait(x.ctx)
	}
	x.err = blame(x.host, err)
}

// gather fills in the other ranks' stretches of a value on the host.
func (x *crossing) gather(whole exec.Value, starts func(rank int) int) {
	x.mapped([]exec.Value{whole}, func(data [][]byte) error {
		return x.world.gather(x.ctx, data[0], func(rank int) int { return starts(rank) * whole.Layout.Type.Size() })
	})
}

func (x *crossing) reduceScatter(op kernel.Op, values []exec.Value) []exec.Value {
	t, part := values[0].Layout.Type, values[0].Layout.Shape[1:]
	mine, merged := x.partial(op, values, false), x.allocate(layout.Dense(t, layout.Shape{len(values), part.Size()}))
	x.mergeStretches(op, mine, func(rank int) int { return x.firsts[rank] * part.Size() }, merged, 0)
	results := make([]exec.Value, len(values))
	for i, d := range x.local.Devices {
		results[i] = x.reach(d, stretch(merged, i*part.Size(), part))
	}
	return results
}

func (x *crossing) allGather(values []exec.Value) exec.Value {
	size, first := x.Replicas()
	l := values[0].Layout
	whole := x.allocate(layout.Dense(l.Type, slices.Concat(layout.Shape{size}, l.Shape)))
	for i, v := range values {
		x.fill(stretch(whole, (first+i)*l.Size, l.Shape), v)
	}
	x.gather(whole, func(rank int) int { return x.firsts[rank] * l.Size })
	return whole
}

func (x *crossing) allToAll(values []exec.Value) []exec.Value {
	w, l := x.world, values[0].Layout
	size, first := x.Replicas()
	n, part := len(values), l.Shape[1:].Size()
	arrived := x.allocate(layout.Dense(l.Type, layout.Shape{size, n, part}))
	from := func(replica int) exec.Value { return stretch(arrived, replica*n*part, layout.Shape{n, part}) }
	to := func(rank int, v exec.Value) exec.Value {
		return stretch(v, x.firsts[rank]*part, layout.Shape{x.firsts[rank+1] - x.firsts[rank], part})
	}
	staged := make([]exec.Value, n)
	for i, v := range values {
		if staged[i] = x.stage(v); x.err != nil {
			return nil
		}
		x.fill(from(first+i), to(w.rank, staged[i]))
	}
	var sends, receives []parcel
	for i := 1; i < w.size; i++ {
		for _, v := range staged {
			sends = append(sends, parcel{w.after(i), to(w.after(i), v)})
		}
		for rank, replica := w.after(-i), x.firsts[w.after(-i)]; replica < x.firsts[rank+1]; replica++ {
			receives = append(receives, parcel{rank, from(replica)})
		}
	}
	x.post(sends, receives)
	results := make([]exec.Value, n)
	for i, d := range x.local.Devices {
		own := arrived.View(layout.Pick(arrived.Layout.Shape, 1, i))
		if !own.Layout.Dense {
			own = x.apply(x.host, ops.Copy, []exec.Value{own})
		}
		own.Layout = l
		results[i] = x.reach(d, own)
	}
	return results
}

func (x *crossing) broadcast(root int, values []exec.Value) (v exec.Value) {
	_, first := x.Replicas()
	rank := x.rankOf(root)
	if rank == x.world.rank {
		v = x.stage(values[root-first])
	} else {
		v = x.allocate(values[0].Layout)
	}
	x.mapped([]exec.Value{v}, func(data [][]byte) error {
		if x.isLarge(v) {
			return x.world.spread(x.ctx, data[0], rank)
		}
		return x.world.broadcast(x.ctx, data[0], rank)
	})
	return v
}

func (x *crossing) permute(sources []int, values []exec.Value) []exec.Value {
	_, first := x.Replicas()
	me, l := x.world.rank, values[0].Layout
	onHost := make(map[int]exec.Value) // by source
	travels := make(map[[2]int]bool)   // from a source to a rank, which it does only once
	var sends, receives []parcel
	for destination, source := range sources {
		from, to := x.rankOf(source), x.rankOf(destination)
		if source == graph.NoSource || from == to || from != me && to != me || travels[[2]int{source, to}] {
			continue
		}
		travels[[2]int{source, to}] = true
		if to == me {
			onHost[source] = x.allocate(l)
			receives = append(receives, parcel{from, onHost[source]})
			continue
		}
		if _, ok := onHost[source]; !ok {
			onHost[source] = x.stage(values[source-first])
		}
		sends = append(sends, parcel{to, onHost[source]})
	}
	x.post(sends, receives)
	results := make([]exec.Value, len(values))
	for i, d := range x.local.Devices {
		switch source := sources[first+i]; {
		case source == graph.NoSource:
			results[i] = x.apply(d, ops.Zeros, values[i:i+1])
		case x.rankOf(source) == me:
			results[i] = x.reach(d, values[source-first])
		default:
			results[i] = x.reach(d, onHost[source])
		}
	}
	return results
}
