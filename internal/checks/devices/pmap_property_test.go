package devices

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// A random mapped program is built one step at a time. Each step is also evaluated
// at once, with ordinary eager ops on one device, for every replica.

type replicated struct {
	text   string
	traced func(ax weft.Axis, made arrays) *weft.Array // nil for an argument
	plain  arrays                                      // by replica
}

type mappedProgram struct {
	*rand.Rand
	rt    *weft.Runtime
	n     int // replicas
	limit int // on the size of an array
	steps []replicated

	depth int  // of the loops and branches around it
	alone bool // it is under a condition that differs between replicas, and so has no collectives
}

func (p *mappedProgram) move() {
	switch {
	case p.depth < 2 && p.IntN(8) == 0:
		p.control()
	case p.alone || p.IntN(2) == 0:
		p.local()
	default:
		p.collective()
	}
}

func (p *mappedProgram) each(f func(replica int) *weft.Array) arrays {
	all := make(arrays, p.n)
	for i := range all {
		all[i] = f(i)
	}
	return all
}

// add keeps a step unless its operands do not suit it.
func (p *mappedProgram) add(text string, traced func(weft.Axis, arrays) *weft.Array, plain func(replica int) *weft.Array) {
	if first := plain(0); first.Err() == nil && first.Size() <= p.limit && first.Rank() <= 4 {
		p.steps = append(p.steps, replicated{text, traced, p.each(plain)})
	}
}

// pick favours the latest steps, which makes chains.
func (p *mappedProgram) pick() int { return max(p.IntN(len(p.steps)), p.IntN(len(p.steps))) }

func (p *mappedProgram) local() {
	i, j, a, t := p.pick(), p.pick(), p.IntN(3)-1, wefttest.OneOf(p.Rand, dtype.All()...)
	type array = *weft.Array
	moves := []func(x, y array) array{
		func(x, y array) array { return x.Add(y) },
		func(x, y array) array { return x.Mul(y) },
		func(x, y array) array { return weft.Where(x.Less(y), x, y.Add(1)) },
		func(x, _ array) array { return x.AsType(t) },
		func(x, _ array) array { return x.Mul(3) },
		func(x, _ array) array { return x.Add(1).Mul(x).Add(2).Mul(x).Add(3).Mul(x).Add(4).Mul(x).Add(5).Mul(x) }, // stored once
		func(x, _ array) array { return x.Transpose() },
		func(x, _ array) array { return x.Flip(a) },
		func(x, _ array) array { return x.Slice(weft.Ellipsis(), weft.All().Step(2)) },
		func(x, _ array) array { return x.Slice(weft.At(-1)) },
		func(x, _ array) array { return x.Reshape(-1) },
		func(x, _ array) array { return x.BroadcastTo(append([]int{p.n}, x.Shape()...)...) },
		// These reductions give the same bits in any order.
		func(x, _ array) array { return x.Add(0).Max(a) },
		func(x, _ array) array { return x.AsType(weft.Int32).Sum(a) },
		func(x, _ array) array { return x.AsType(weft.Int32).CumSum(a) },
		func(x, _ array) array { return x.AsType(weft.Int32).Sort(a) },
		func(x, y array) array { return weft.Concat(a, x, y) },
		func(x, y array) array { return weft.Concat(0, x.Reshape(-1), y.Reshape(-1)) },
		func(x, y array) array { return x.SetAt(y.AsType(x.DType()).Slice(weft.At(0)), weft.At(0)) },
	}
	m := p.IntN(len(moves))
	p.add(fmt.Sprintf("move %d of v%d, v%d with %d, %v", m, i, j, a, t),
		func(_ weft.Axis, v arrays) array { return moves[m](v[i], v[j]) },
		func(r int) array { return moves[m](p.steps[i].plain[r], p.steps[j].plain[r]) })
}

// pairwise merges in the order that Axis states, halves in float32.
func pairwise(all arrays, merge func(*weft.Array, weft.Operand) *weft.Array) *weft.Array {
	if len(all) > 1 {
		first := 1
		for 2*first < len(all) {
			first *= 2
		}
		return merge(pairwise(all[:first], merge), pairwise(all[first:], merge))
	} else if dtype.IsHalf(all[0].DType()) {
		return all[0].AsType(weft.Float32)
	}
	return all[0]
}

func (p *mappedProgram) collective() {
	type array = *weft.Array
	i := p.pick()
	all, n := p.steps[i].plain, p.n
	t, rank := all[0].DType(), max(all[0].Rank(), 1)
	a, b, root := p.IntN(2*rank)-rank, p.IntN(2*rank)-rank, p.IntN(n)
	add := func(name string, traced func(weft.Axis, array) array, plain func(replica int) array) {
		p.add(fmt.Sprintf("%s of v%d with %d, %d", name, i, a, b), func(ax weft.Axis, v arrays) array { return traced(ax, v[i]) }, plain)
	}
	same := func(x array) func(int) array { return func(int) array { return x } }
	sum := func(t weft.DType) array {
		if t == weft.Bool {
			t = weft.Int64
		}
		return pairwise(p.each(func(r int) array { return all[r].AsType(t) }), array.Add).AsType(t)
	}
	part := func(x array, r int) array {
		if x.Dim(a)%n != 0 {
			return nil
		}
		return x.MoveAxis(a, 0).Slice(weft.Range(x.Dim(a)/n*r, x.Dim(a)/n*(r+1))).MoveAxis(0, a)
	}
	kind := p.IntN(11)
	if t.IsComplex() && (kind == 3 || kind == 4) { // these have no order
		kind = 0
	}
	switch kind {
	case 0, 1:
		add("sum", weft.Axis.Sum, same(sum(t)))
	case 2:
		mean := all[0].Div(1).DType()
		wide := pairwise(arrays{all[0].AsType(mean)}, nil).DType()
		add("mean", weft.Axis.Mean, same(sum(wide).Div(n).AsType(mean)))
	case 3:
		add("max", weft.Axis.Max, same(pairwise(all, array.Maximum).AsType(t)))
	case 4:
		add("min", weft.Axis.Min, same(pairwise(all, array.Minimum).AsType(t)))
	case 5:
		add("gather", func(ax weft.Axis, x array) array { return ax.AllGather(x, a) }, same(weft.Concat(a, all...)))
	case 6:
		total := sum(t)
		add("scatter", func(ax weft.Axis, x array) array { return ax.ReduceScatter(x, a) }, func(r int) array { return part(total, r) })
	case 7:
		add("all to all", func(ax weft.Axis, x array) array { return ax.AllToAll(x, a, b) }, func(r int) array {
			return weft.Concat(b, p.each(func(from int) array { return part(all[from], r) })...)
		})
	case 8:
		var pairs [][2]int
		arrived := slices.Repeat(arrays{p.rt.Zeros(t, all[0].Shape()...)}, n)
		for _, to := range p.Perm(n)[:p.IntN(n+1)] {
			from := p.IntN(n)
			pairs, arrived[to] = append(pairs, [2]int{from, to}), all[from]
		}
		add(fmt.Sprint("permute", pairs), func(ax weft.Axis, x array) array { return ax.Permute(x, pairs...) }, func(r int) array { return arrived[r] })
	case 9:
		add(fmt.Sprint("broadcast ", root), func(ax weft.Axis, x array) array { return ax.Broadcast(x, root) }, same(all[root]))
	case 10:
		add("index", func(ax weft.Axis, x array) array { return x.Add(ax.Index()) }, func(r int) array { return all[r].Add(p.rt.Scalar(weft.Int32, r)) })
	}
}

// argument adds one, and returns it as the caller passes it, with its axis.
func (p *mappedProgram) argument(g *weft.Group, t weft.DType, shape []int) (*weft.Array, int) {
	draw := func(int) *weft.Array {
		data := make([]float64, p.rt.Zeros(weft.Bool, shape...).Size())
		for i := range data {
			if data[i] = p.NormFloat64() * 40; p.IntN(50) == 0 {
				data[i] = wefttest.OneOf(p.Rand, 0, math.NaN(), math.Inf(1))
			}
		}
		x := weft.FromSlice(p.rt, data).Reshape(shape...)
		if t == weft.Bool {
			return x.Less(0)
		}
		return x.AsType(t)
	}
	plain, axis := p.each(draw), p.IntN(2*len(shape)+2)-len(shape)-1
	x := weft.Stack(axis, plain...)
	if p.IntN(4) == 0 {
		plain, axis, x = slices.Repeat(plain[:1], p.n), weft.NoAxis, plain[0].Copy()
	}
	place := p.IntN(5)
	p.steps = append(p.steps, replicated{fmt.Sprint("argument on axis ", axis, ", placed by ", place), nil, plain})
	switch place {
	case 0:
		return x, axis
	case 1:
		return x.Transpose().Copy().To(wefttest.OneOf(p.Rand, g.Devices()...)).Transpose(), axis
	case 2:
		return g.Replicate(x.Donate()), axis
	}
	return g.Shard(x.Donate(), axis), axis
}

// listing shows the steps from some position on.
func (p *mappedProgram) listing(first int) string {
	var text strings.Builder
	for i, s := range p.steps[first:] {
		fmt.Fprintf(&text, "v%d %v%v = %s\n", first+i, s.plain[0].DType(), s.plain[0].Shape(), s.text)
	}
	return text.String()
}

func checkMappedProgram(t *testing.T, rt *weft.Runtime, g *weft.Group, seed uint64, large bool) {
	p := &mappedProgram{Rand: rand.New(rand.NewPCG(seed, uint64(g.Size()))), rt: rt, n: g.Size(), limit: 2000}
	defer func() {
		if t.Failed() {
			t.Log("\n", p.listing(0))
		}
	}()
	shape, types, steps := make([]int, p.IntN(3)), dtype.All(), 2+p.IntN(14)
	for i := range shape {
		shape[i] = wefttest.OneOf(p.Rand, 0, 1, 2, 3, 3, 17, p.n, p.n, p.n, 2*p.n)
	}
	if large { // enough to be shared out, in unequal parts
		shape, types, steps = []int{4096*p.n + p.IntN(p.n+1)}, []weft.DType{weft.Float64, weft.Int64}, 3
		p.limit = shape[0]
	}
	var args, donors arrays
	var in, out, results []int
	main := wefttest.OneOf(p.Rand, types...)
	for range 1 + p.IntN(3) {
		x, axis := p.argument(g, wefttest.OneOf(p.Rand, main, main, wefttest.OneOf(p.Rand, types...)), shape)
		if p.IntN(2) == 0 {
			donors, x = append(donors, x), x.Donate()
		}
		args, in = append(args, x), append(in, axis)
	}
	for len(p.steps) < len(args)+steps {
		p.move()
	}
	for i, s := range p.steps {
		if rank := s.plain[0].Rank(); i == len(p.steps)-1 || p.IntN(3) == 0 {
			results, out = append(results, i), append(out, wefttest.OneOf(p.Rand, 0, weft.NoAxis, p.IntN(2*rank+2)-rank-1))
		}
	}

	got, err := weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) (outputs arrays) {
		made := slices.Clone(in)
		for _, s := range p.steps[len(in):] {
			made = append(made, s.traced(ax, made))
		}
		for _, i := range results {
			outputs = append(outputs, made[i])
		}
		return outputs
	}, weft.InAxes(in...), weft.OutAxes(out...)).Call(t.Context(), args...)
	if err != nil {
		t.Fatal(err)
	}
	for j, i := range results {
		t.Logf("checking v%d, along axis %d", i, out[j])
		want, shards := p.steps[i].plain, got[j].Shards()
		if out[j] == weft.NoAxis {
			want = slices.Repeat(want[:1], p.n)
			wefttest.ExpectSame(t, got[j], want[0])
		} else {
			wefttest.ExpectSame(t, got[j], weft.Stack(out[j], want...))
		}
		for r, shard := range shards {
			if wefttest.ExpectSame(t, shard, want[r]); shard.Device() != g.Devices()[r] {
				t.Errorf("shard %d is on %v", r, shard.Device())
			}
			if (out[j] == weft.NoAxis || want[r] == want[0]) && !bytes.Equal(wefttest.RawBytes(t, shard), wefttest.RawBytes(t, shards[0])) {
				t.Errorf("replicas 0 and %d have different bits", r)
			}
		}
	}
	for _, x := range donors {
		wefttest.ExpectFailure(t, x, weft.ErrFreed)
	}
}

func TestRandomMappedPrograms(t *testing.T) {
	count := 30
	if testenv.IsLong() {
		count = 1000
	} else if testing.Short() {
		count = 10
	}
	for i, kinds := range []string{"c", "t", "cc", "tc", "ccc", "ctt", "ccccc", "tctcp", "cccccccc", "cctptcct"} {
		t.Run(kinds, func(t *testing.T) {
			r := newRig(t, kinds)
			for seed := range count {
				t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { checkMappedProgram(t, r.cpu, r.Group, uint64(i<<20+seed), seed%30 == 0) })
			}
		})
	}
}
