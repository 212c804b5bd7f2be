package devices

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// The body of a loop or a branch is a mapped program that starts with all the steps around it, and so
// can close over any. It depends only on a seed and on shapes. So building it again on other values evaluates it on those.

type mappedBody struct {
	*mappedProgram
	first   int   // its first step that is no parameter
	outputs []int // the carries, and then the rest
}

// body builds a function of some parameters, of which the first few are carried.
func (p *mappedProgram) body(seed uint64, alone bool, params []arrays, carries, others int) *mappedBody {
	q := *p
	q.Rand, q.steps, q.depth, q.alone = rand.New(rand.NewPCG(seed, 0)), slices.Clone(p.steps), p.depth+1, alone
	for _, plain := range params {
		q.steps = append(q.steps, replicated{"parameter", nil, plain})
	}
	b := &mappedBody{mappedProgram: &q, first: len(q.steps)}
	for range 1 + q.IntN(5) {
		q.move()
	}
	made := len(q.steps)
	recent := func() int { return made - 1 - q.IntN(1+q.IntN(made-len(p.steps)+1)) }
	for carry := len(p.steps); carry < len(p.steps)+carries; carry++ {
		b.outputs = append(b.outputs, q.next(carry, recent()))
	}
	for range others {
		b.outputs = append(b.outputs, recent())
	}
	return b
}

// next returns a step that has the type and shape of a carry, and may be made from another step.
func (p *mappedProgram) next(carry, other int) int {
	type array = *weft.Array
	fit := func(x, like array) array {
		if !like.DType().IsComplex() {
			x = x.Real()
		}
		joined := weft.Concat(0, x.Reshape(x.Size()).AsType(like.DType()), like.Reshape(like.Size()))
		return joined.Slice(weft.Until(like.Size())).Reshape(like.Shape()...)
	}
	moves := []func(x, y array) array{
		func(x, _ array) array { return x },
		func(x, _ array) array { return x.Flip() },
		func(x, y array) array { return fit(y, x) },
		func(x, y array) array { return fit(y, x).Add(x) },
		func(x, y array) array { return x.SetAt(fit(y, x).Slice(weft.At(0)), weft.At(-1)) },
		func(x, y array) array { // y may be another carry, as it is
			if slices.Equal(x.Shape(), y.Shape()) && x.DType() == y.DType() {
				return y
			}
			return nil
		},
	}
	for before := len(p.steps); len(p.steps) == before; {
		m := p.IntN(len(moves))
		p.add(fmt.Sprintf("next %d of v%d, v%d", m, carry, other),
			func(_ weft.Axis, v arrays) array { return moves[m](v[carry], v[other]) },
			func(r int) array { return moves[m](p.steps[carry].plain[r], p.steps[other].plain[r]) })
	}
	return len(p.steps) - 1
}

// trace calls b on some tracers. Around has those of the steps around it.
func (b *mappedBody) trace(ax weft.Axis, around, in arrays) (outputs arrays) {
	made := slices.Concat(around, in)
	for _, s := range b.steps[b.first:] {
		made = append(made, s.traced(ax, made))
	}
	return picked(made, b.outputs)
}

func (b *mappedBody) results() (plain []arrays) {
	for _, s := range picked(b.steps, b.outputs) {
		plain = append(plain, s.plain)
	}
	return plain
}

func (b *mappedBody) String() string {
	return strings.ReplaceAll(fmt.Sprint("\n", b.listing(b.first), "return ", b.outputs), "\n", "\n    ")
}

func picked[T any](all []T, positions []int) (some []T) {
	for _, i := range positions {
		some = append(some, all[i])
	}
	return some
}

// control adds a Scan, a While or a Cond.
func (p *mappedProgram) control() {
	var init []int
	var carries []arrays
	for range 1 + p.IntN(3) {
		i := p.pick()
		if p.steps[i].plain[0].Size() > p.limit {
			return
		}
		init, carries = append(init, i), append(carries, p.steps[i].plain)
	}
	wefttest.OneOf(p.Rand, p.scan, p.scan, p.while, p.cond)(init, carries)
}

// addResults adds a step for each result of one call.
func (p *mappedProgram) addResults(text string, plain []arrays, call func(ax weft.Axis, around arrays) arrays) {
	var traced arrays
	for j := range plain {
		p.steps = append(p.steps, replicated{text, func(ax weft.Axis, v arrays) *weft.Array {
			if j == 0 {
				traced = call(ax, v)
			}
			return traced[j]
		}, plain[j]})
		text = "its next result"
	}
}

func (p *mappedProgram) scan(init []int, carries []arrays) {
	c, seed, stacks, n := weft.ScanConfig{Length: 1 + p.IntN(4), Reverse: p.IntN(3) == 0}, p.Uint64(), p.IntN(3), len(init)
	var xs []int
	for range 3 {
		i := p.pick()
		if x := p.steps[i].plain[0]; x.Rank() > 0 && x.Dim(0) > 0 && x.Dim(0) <= 6 && (xs == nil || x.Dim(0) == c.Length) {
			xs, c.Length = append(xs, i), x.Dim(0)
		}
	}
	var b *mappedBody
	ys := make([][]arrays, c.Length) // by position, result and replica
	for at := range c.Length {
		if c.Reverse {
			at = c.Length - 1 - at
		}
		params := slices.Clone(carries)
		for _, i := range xs {
			params = append(params, p.each(func(r int) *weft.Array { return p.steps[i].plain[r].Slice(weft.At(at)) }))
		}
		b = p.body(seed, p.alone, params, n, stacks)
		carries, ys[at] = b.results()[:n:n], b.results()[n:]
	}
	for j := range stacks {
		carries = append(carries, p.each(func(r int) *weft.Array {
			var parts arrays
			for _, y := range ys {
				parts = append(parts, y[j][r])
			}
			return weft.Stack(0, parts...)
		}))
	}
	p.addResults(fmt.Sprintf("scan %+v from %v over %v %v", c, init, xs, b), carries, func(ax weft.Axis, v arrays) arrays {
		final, ys := weft.Scan(func(carry, x arrays) (next, y arrays) {
			out := b.trace(ax, v, slices.Concat(carry, x))
			return out[:n], out[n:]
		}, picked(v, init), picked(v, xs), c)
		return slices.Concat(final, ys)
	})
}

// counts returns a number below some limit for each replica, which depends on the program's values, and a
// way to trace it. Unless alone is set, a collective makes them all the same.
func (p *mappedProgram) counts(limit int, alone bool) (plain []int32, traced func(weft.Axis, arrays) *weft.Array) {
	i := p.pick()
	count := func(x *weft.Array) *weft.Array {
		return x.Real().AsType(weft.Int32).Sum().Mod(limit).AsType(weft.Int32)
	}
	for _, x := range p.steps[i].plain {
		n, _ := weft.Item[int32](count(x)) // the traced form would fail too
		plain = append(plain, n)
	}
	if alone {
		return plain, func(_ weft.Axis, v arrays) *weft.Array { return count(v[i]) }
	}
	return slices.Repeat(plain[p.n-1:], p.n), func(ax weft.Axis, v arrays) *weft.Array { return ax.Broadcast(count(v[i]), p.n-1) }
}

// choose returns, for each result and replica, one of two values.
func (p *mappedProgram) choose(holds func(replica int) bool, then, otherwise []arrays) (chosen []arrays) {
	for j := range then {
		chosen = append(chosen, p.each(func(r int) *weft.Array {
			if holds(r) {
				return then[j][r]
			}
			return otherwise[j][r]
		}))
	}
	return chosen
}

func (p *mappedProgram) while(init []int, carries []arrays) {
	const most = 3
	seed, alone := p.Uint64(), p.alone || p.IntN(3) == 0
	steps, count := p.counts(most+1, alone)
	var b *mappedBody
	for step := range max(slices.Max(steps), 1) {
		b = p.body(seed, alone, carries, len(init), 0)
		carries = p.choose(func(r int) bool { return step < steps[r] }, b.results(), carries)
	}
	p.addResults(fmt.Sprintf("while for %v from %v %v", steps, init, b), carries, func(ax weft.Axis, v arrays) arrays {
		return weft.While(func(state ...*weft.Array) *weft.Array { return state[0].Greater(0) }, func(state ...*weft.Array) arrays {
			return slices.Concat(arrays{state[0].Sub(1)}, b.trace(ax, v, state[1:]))
		}, slices.Concat(arrays{count(ax, v)}, picked(v, init))...)[1:]
	})
}

func (p *mappedProgram) cond(in []int, params []arrays) {
	alone := p.alone || p.IntN(3) == 0
	holds, count := p.counts(2, alone)
	then, otherwise := p.body(p.Uint64(), alone, params, len(in), 0), p.body(p.Uint64(), alone, params, len(in), 0)
	results := p.choose(func(r int) bool { return holds[r] > 0 }, then.results(), otherwise.results())
	p.addResults(fmt.Sprintf("cond on %v of %v %v\nor else %v", holds, in, then, otherwise), results, func(ax weft.Axis, v arrays) arrays {
		return weft.Cond(count(ax, v).Greater(0), func(in ...*weft.Array) arrays { return then.trace(ax, v, in) },
			func(in ...*weft.Array) arrays { return otherwise.trace(ax, v, in) }, picked(v, in)...)
	})
}
