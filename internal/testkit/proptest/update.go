package proptest

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/naive"
)

// update describes SetAt or one of its kin.
type update struct {
	name string
	op   kernel.Op // merges an element with its value; Invalid replaces the element
	run  func(*weft.Array, weft.Operand, ...weft.Index) *weft.Array
}

var updates = []update{
	{"SetAt", kernel.Invalid, (*weft.Array).SetAt},
	{"AddAt", kernel.Add, (*weft.Array).AddAt},
	{"MulAt", kernel.Mul, (*weft.Array).MulAt},
	{"MinAt", kernel.Min, (*weft.Array).MinAt},
	{"MaxAt", kernel.Max, (*weft.Array).MaxAt},
}

// reached returns, for each element that an index expression selects, its row-major
// position in an array of the given shape.
func reached(shape []int, entries []entry, by []tensor) tensor {
	return index(numbered(shape), entries, by)
}

// anyIndex returns a random index expression for x, with the nodes that are its index arrays.
func (g *generator) anyIndex(x *node) (entries []entry, by []*node) {
	var axes []int
	if len(x.shape) > 0 && size(x.shape) > 0 && !g.chance(3) {
		axes, by = g.indexArrays(x)
	}
	if entries = g.expression(x.shape, axes); g.chance(2) {
		return entries, by
	}
	return g.withWindows(x.shape, entries, by)
}

// update changes a random part of x, with values that may have nothing to do with x.
func (g *generator) update(x *node) *node {
	entries, by := g.anyIndex(x)
	var arrays []tensor
	for _, n := range by {
		arrays = append(arrays, n.tensor)
	}
	shape := reached(x.shape, entries, arrays).shape
	values := g.operand(func(s []int) bool {
		common, ok := broadcast(s, shape)
		return ok && slices.Equal(common, shape) || len(s) == 0
	}, func() []int { return either(g.chance(2), shape, g.narrowed(shape)) })
	return g.updateWith(g.anyUpdate(), x, entries, by, values)
}

// anyUpdate favours SetAt and AddAt.
func (g *generator) anyUpdate() update { return updates[g.IntN(either(g.chance(2), 2, len(updates)))] }

// updateWith applies u to x[entries], and checks that donating x gives the same result.
func (g *generator) updateWith(u update, x *node, entries []entry, by []*node, values *node) *node {
	if values.typ.IsFloat() && !x.typ.IsFloat() {
		values = g.apply(conversion(x.typ).step(), values)
	}
	n := g.apply(u.step(entries), slices.Concat([]*node{x}, by, []*node{values})...)
	stopIfWrong(n, n.checkDonatedOperand())
	return n
}

// step takes the array to update, the index arrays, and then the values.
func (u update) step(entries []entry) step {
	return step{
		text: u.name + "(" + indexStep(entries).text + ", %s)",
		run: func(in []weft.Operand) *weft.Array {
			return u.run(in[0].(*weft.Array), in[len(in)-1], specsOf(entries, in[1:])...)
		},
		want: func(in []tensor) expectation {
			t, at := in[0].typ, reached(in[0].shape, entries, in[1:len(in)-1])
			result, values := in[0].cast(accumulator(t)), in[len(in)-1].cast(t).cast(accumulator(t))
			result.data = slices.Clone(result.data)
			for index := range indices(at.shape) {
				element, v := &result.data[at.at(index).Int()], values.at(index)
				if u.op != kernel.Invalid {
					v = naive.Apply(u.op, v.Type, *element, v)
				}
				*element = v
			}
			return exactly(result.cast(t))
		},
	}
}
