package proptest

import (
	"fmt"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/naive"
)

// mapRows returns the expectation whose rows along an axis, of length n, f makes from those of x.
func mapRows(x tensor, axis, n int, t weft.DType, f func(row []scalar) []interval) expectation {
	e := expectation{typ: t, shape: resized(x.shape, axis, n)}
	e.data = make([]interval, size(e.shape))
	apart, row := size(x.shape[axis+1:]), make([]scalar, x.shape[axis])
	for r := range size(resized(x.shape, axis, 1)) {
		for i := range row {
			row[i] = x.data[(r/apart*len(row)+i)*apart+r%apart]
		}
		for i, result := range f(row) {
			e.data[(r/apart*n+i)*apart+r%apart] = result
		}
	}
	return e
}

// scan applies a running reduction.
func (g *generator) scan() {
	x := g.recent()
	if len(x.shape) == 0 {
		return
	}
	axis, spelled := g.axis(x)
	op, reduce := kernel.Add, weft.ReduceSum
	switch choice := g.IntN(6); {
	case choice == 0:
		op, reduce = kernel.Max, weft.ReduceMax
	case choice == 1:
		op, reduce = kernel.Min, weft.ReduceMin
	case choice == 2 && (x.shape[axis] < 200 || !x.typ.IsFloat()): // its bounds take quadratic time
		op, reduce = kernel.Mul, weft.ReduceProd
	}
	c := weft.AccumulateConfig{Axis: spelled}
	g.apply(step{
		text:   fmt.Sprintf("Accumulate(%%s, %v, %d)", op, spelled),
		merges: true,
		run:    unary(func(x *weft.Array) *weft.Array { return x.Accumulate(reduce, c) }),
		want: func(in []tensor) expectation {
			x := in[0]
			t := either(op == kernel.Add || op == kernel.Mul, widened(x.typ), x.typ)
			return mapRows(x.cast(t).cast(accumulator(t)), axis, x.shape[axis], t, func(row []scalar) []interval { return running(op, row, t) })
		},
	}, x)
}

func running(op kernel.Op, row []scalar, t weft.DType) []interval {
	results := make([]interval, len(row))
	var total series
	var last scalar
	for i, s := range row {
		if last = s; i > 0 {
			last = naive.Apply(op, s.Type, row[i-1], s)
		}
		switch results[i] = only(last); {
		case !t.IsFloat():
		case op == kernel.Add:
			total.add(s.Float())
			results[i] = total.total(s.Type, total.terms)
		case op == kernel.Mul:
			results[i] = product(tensor{typ: s.Type, data: row[:i+1]})
		case last.Float() == 0:
			results[i] = around(0, 0, s.Type)
		}
		if results[i] = results[i].through(func(s scalar) scalar { return s.To(t) }); op != kernel.Mul || !t.IsFloat() {
			row[i] = last
		}
	}
	return results
}

// sort orders a node, and may then gather by the order.
func (g *generator) sort() {
	x := g.recent()
	if len(x.shape) == 0 || g.noSort {
		return
	}
	axis, spelled := g.axis(x)
	keep, descending, positions := x.shape[axis], g.chance(2), g.chance(2)
	run := [2][2]func(*weft.Array, int) *weft.Array{
		{(*weft.Array).Sort, (*weft.Array).ArgSort}, {(*weft.Array).SortDescending, (*weft.Array).ArgSortDescending},
	}[either(descending, 1, 0)][either(positions, 1, 0)]
	top := descending && g.chance(2)
	if top {
		keep = g.IntN(1 + g.IntN(keep+1))
		run = func(x *weft.Array, axis int) *weft.Array {
			values, indices := x.TopK(keep, axis)
			return either(positions, indices, values)
		}
	}
	sorted := g.apply(step{
		text: fmt.Sprintf("Sort(%%s, %d, keep=%d, descending=%v, positions=%v)", spelled, keep, descending, positions),
		run:  unary(func(x *weft.Array) *weft.Array { return run(x, spelled) }),
		want: func(in []tensor) expectation {
			return mapRows(in[0], axis, keep, either(positions, weft.Int64, in[0].typ), func(row []scalar) (results []interval) {
				order := naive.Order(row, descending)
				if numbers := slices.IndexFunc(order, func(i int) bool { return !isNaN(row[i]) }); descending && !top && numbers > 0 {
					order = slices.Concat(order[numbers:], order[:numbers]) // only TopK puts NaN first
				}
				for _, from := range order[:keep] {
					results = append(results, only(either(positions, dtype.Int(int64(from)), row[from])))
				}
				return results
			})
		},
	}, x)
	if positions && g.chance(2) {
		g.apply(step{
			text: fmt.Sprintf("TakeAlongAxis(%%s, %%s, %d)", spelled),
			run: func(in []weft.Operand) *weft.Array {
				return in[0].(*weft.Array).TakeAlongAxis(in[1].(*weft.Array), spelled)
			},
			want: func(in []tensor) expectation {
				return exactly(in[0].remap(in[1].shape, func(from, index []int) {
					copy(from, slices.Replace(slices.Clone(index), axis, axis+1, int(in[1].at(index).Int())))
				}))
			},
		}, x, sorted)
	}
}
