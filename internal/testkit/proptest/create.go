package proptest

import (
	"fmt"
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

// fresh returns a new array of the given shape. Often it is a view, so that its
// strides are not the plain ones.
func (g *generator) fresh(shape []int) *node {
	switch g.IntN(16) {
	case 0, 1, 2:
		return g.transposed(shape)
	case 3:
		return g.flip(g.fresh(shape))
	case 4:
		return g.reshapeTo(g.fresh(g.regroup(shape)), shape)
	case 5:
		return g.broadcastTo(g.fresh(g.narrowed(shape)), shape)
	case 6, 7:
		return g.window(shape)
	case 8:
		if len(g.nodes) > 0 {
			return g.created(shape)
		}
	}
	return g.input(shape)
}

// transposed returns a new array of the given shape whose axes lie in memory in a random order.
func (g *generator) transposed(shape []int) *node {
	axes, inverse := g.Perm(len(shape)), make([]int, len(shape))
	for i, a := range axes {
		inverse[a] = i
	}
	return g.transpose(g.fresh(lengths(shape, inverse)), axes)
}

// window returns a slice of a larger input.
func (g *generator) window(shape []int) *node {
	larger, entries := make([]int, len(shape)), make([]entry, len(shape))
	for a, n := range shape {
		lo, step := g.IntN(3), pick(g, []int{1, 1, 2})
		larger[a] = lo + n*step + g.IntN(2)
		entries[a] = stride(larger[a], &lo, new(lo+n*step), step)
	}
	if size(larger) > 4*g.limit {
		return g.input(shape)
	}
	return g.apply(indexStep(entries), g.input(larger))
}

func (g *generator) input(shape []int) *node {
	t, draw := g.dtype(), g.values()
	return g.constant(tabulate(t, shape, func([]int) scalar { return draw(t) }))
}

// constant returns an input that has the given value.
func (g *generator) constant(x tensor) *node {
	return g.apply(step{
		text: "input",
		run:  func([]weft.Operand) *weft.Array { return x.upload(g.rt) },
		want: func([]tensor) expectation { return exactly(x) },
	})
}

// create calls run with the runtime of a recent node, which in a trace makes a traced array.
func (g *generator) create(t weft.DType, text string, shape []int, run func(*weft.Runtime) *weft.Array, element func(index []int) float64) *node {
	return g.apply(step{
		text: "%s.Runtime()." + text,
		run:  unary(func(x *weft.Array) *weft.Array { return run(x.Runtime()) }),
		want: func([]tensor) expectation {
			return exactly(tabulate(t, shape, func(index []int) scalar { return dtype.Float(element(index)).To(t) }))
		},
	}, g.recent())
}

// created returns a fill, a range or an identity matrix.
func (g *generator) created(shape []int) *node {
	t := g.dtype()
	n := size(shape)
	start, step := float64(g.IntN(9)-4), pick(g, []float64{1, 1, 2, -1, either(t.IsFloat(), 0.25, 3)})
	stop := start + float64(float64(n)*step)
	holds := func(v float64) bool { return t.IsFloat() || dtype.Float(v).To(t).Float() == v }
	switch choice := g.IntN(4); {
	case choice == 0 && len(shape) == 2:
		return g.create(t, fmt.Sprintf("Eye(%v, %v)", t, shape), shape,
			func(rt *weft.Runtime) *weft.Array { return rt.Eye(t, shape...) },
			func(i []int) float64 { return either(i[0] == i[1], 1.0, 0) })
	case choice == 1 && t.IsFloat() && n > 1:
		return g.reshapeTo(g.create(t, fmt.Sprintf("Linspace(%v, %v, 0.7, %d)", t, start, n), []int{n},
			func(rt *weft.Runtime) *weft.Array { return rt.Linspace(t, start, 0.7, n) },
			func(i []int) float64 {
				return either(i[0] == n-1, 0.7, start+float64(float64(i[0])*((0.7-start)/float64(n-1))))
			}), shape)
	case choice > 1 && holds(start) && holds(stop):
		bounds := either(step == math.Trunc(step) && !g.chance(4),
			[]weft.Operand{int(start), int(stop), int(step)}, []weft.Operand{start, stop, step})
		return g.reshapeTo(g.create(t, fmt.Sprintf("Arange(%v, %#v)", t, bounds), []int{n},
			func(rt *weft.Runtime) *weft.Array { return rt.Arange(t, bounds...) },
			func(i []int) float64 { return start + float64(float64(i[0])*step) }), shape)
	}
	return g.full(t, math.Abs(start), shape)
}

// full returns an array that is v throughout.
func (g *generator) full(t weft.DType, v float64, shape []int) *node {
	return g.create(t, fmt.Sprintf("Full(%v, %v, %v)", t, v, shape), shape,
		func(rt *weft.Runtime) *weft.Array { return rt.Full(t, v, shape...) },
		func([]int) float64 { return v })
}
