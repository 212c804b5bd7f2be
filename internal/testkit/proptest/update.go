package proptest

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/naive"
)

var updates = []struct {
	name string
	op   kernel.Op
	run  func(*weft.Array, weft.Operand, ...weft.Index) *weft.Array
}{
	{"SetAt", kernel.Invalid, (*weft.Array).SetAt},
	{"AddAt", kernel.Add, (*weft.Array).AddAt},
	{"MulAt", kernel.Mul, (*weft.Array).MulAt},
	{"MinAt", kernel.Min, (*weft.Array).MinAt},
	{"MaxAt", kernel.Max, (*weft.Array).MaxAt},
}

// update changes a part of a node, which arrays may index.
func (g *generator) update() {
	x, u := g.recent(), updates[g.IntN(either(g.chance(2), 2, len(updates)))]
	var axes []int
	var by []*node
	if len(x.shape) > 0 && size(x.shape) > 0 && !g.chance(3) {
		if axes, by = g.indexArrays(x); by == nil {
			return
		}
	}
	entries := g.expression(x.shape, axes)
	// reached gives the position in x of each element that the expression selects.
	reached := func(arrays []tensor) tensor {
		next := int64(-1)
		return index(tabulate(weft.Int64, x.shape, func([]int) scalar { next++; return dtype.Int(next) }), entries, arrays)
	}
	var arrays []tensor
	for _, n := range by {
		arrays = append(arrays, n.tensor)
	}
	shape := reached(arrays).shape
	values := g.operand(func(s []int) bool {
		common, ok := broadcast(s, shape)
		return ok && slices.Equal(common, shape) || len(s) == 0
	}, func() []int { return either(g.chance(2), shape, g.narrowed(shape)) })
	if values.typ.IsFloat() && !x.typ.IsFloat() {
		values = g.apply(conversion(x.typ).step(), values)
	}
	g.apply(step{
		text: u.name + "(" + indexStep(entries).text + ", %s)",
		run: func(in []weft.Operand) *weft.Array {
			return u.run(in[0].(*weft.Array), in[len(in)-1], specsOf(entries, in[1:])...)
		},
		want: func(in []tensor) expectation {
			t, at := in[0].typ, reached(in[1:len(in)-1])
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
	}, slices.Concat([]*node{x}, by, []*node{values})...)
}
