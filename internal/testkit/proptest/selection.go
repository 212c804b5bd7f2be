package proptest

import (
	"fmt"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/naive"
)

// selection applies an op whose shape would depend on values, with a size that suits any values.
func (g *generator) selection() {
	x := g.recent()
	n := size(x.shape) + 1 + g.IntN(3)
	switch choice := g.IntN(5); {
	case choice == 0 && g.fits([]int{n, len(x.shape)}):
		g.apply(argWhereStep(n), x)
	case choice == 1 && !g.noSort:
		g.apply(uniqueStep(n, g.IntN(4), g.chance(2)), x)
	case choice == 2 && len(x.shape) == 1:
		bins := 1 + g.IntN(20)
		whole := g.apply(conversion(weft.Int32).step(), x)
		g.apply(binCountStep(bins), g.apply(elementwiseOp("Mod").step(), whole, number(bins)))
	case len(x.shape) > 0:
		axis := g.IntN(len(x.shape))
		covered := x.shape[axis : axis+1+g.IntN(len(x.shape)-axis)]
		if mask, n := g.withShape(covered), size(covered)+1; mask != nil && g.fits(slices.Replace(slices.Clone(x.shape), axis, axis+len(covered), n)) {
			g.apply(compressStep(axis, n), x, mask)
		}
	}
}

// nonzero returns the row-major positions of the elements that are not zero.
func nonzero(x tensor) (positions []int) {
	for i, s := range x.data {
		if s.To(weft.Bool).Bits != 0 {
			positions = append(positions, i)
		}
	}
	return positions
}

func argWhereStep(n int) step {
	return step{
		text: fmt.Sprintf("ArgWhere(%%s, size=%d)", n),
		run:  unary(func(x *weft.Array) *weft.Array { return x.ArgWhere(weft.SizeConfig{Size: n, Fill: -1}) }),
		want: func(in []tensor) expectation {
			shape, positions := in[0].shape, nonzero(in[0])
			return exactly(tabulate(weft.Int64, []int{n, len(shape)}, func(index []int) scalar {
				if index[0] >= len(positions) {
					return dtype.Int(-1)
				}
				return dtype.Int(int64(positions[index[0]] / size(shape[index[1]+1:]) % shape[index[1]]))
			}))
		},
	}
}

func compressStep(axis, n int) step {
	return step{
		text: fmt.Sprintf("Compress(%%s, %%s, %d, size=%d)", axis, n),
		run: func(in []weft.Operand) *weft.Array {
			return in[0].(*weft.Array).Compress(in[1].(*weft.Array), axis, weft.SizeConfig{Size: n, Fill: 1})
		},
		want: func(in []tensor) expectation {
			mask, positions := in[1], nonzero(in[1])
			x := in[0].reshape(slices.Replace(slices.Clone(in[0].shape), axis, axis+len(mask.shape), len(mask.data)))
			return mapRows(x, axis, n, x.typ, func(row []scalar) []interval {
				results := slices.Repeat([]interval{only(dtype.Int(1).To(x.typ))}, n)
				for i, from := range positions {
					results[i] = only(row[from])
				}
				return results
			})
		},
	}
}

// uniqueStep takes one of the results of UniqueAll.
func uniqueStep(n, result int, distinctNaN bool) step {
	return step{
		text: fmt.Sprintf("UniqueAll(%%s, size=%d, distinctNaN=%v)[%d]", n, distinctNaN, result),
		run: unary(func(x *weft.Array) *weft.Array {
			var all [4]*weft.Array
			all[0], all[1], all[2], all[3] = x.UniqueAll(weft.UniqueConfig{Size: n, Fill: 0, DistinctNaN: distinctNaN})
			for i, other := range all {
				if i != result {
					other.Free()
				}
			}
			return all[result]
		}),
		want: func(in []tensor) expectation {
			x, order := in[0], naive.Order(in[0].data, false)
			filled := func(s scalar, shape ...int) tensor { return tabulate(s.Type, shape, func([]int) scalar { return s }) }
			values, inverse, counts := filled(scalar{Type: x.typ}, n), filled(dtype.Int(0), x.shape...), filled(dtype.Int(0), n)
			firsts, run := filled(dtype.Int(int64(append(order, 0)[0])), n), -1
			for i, from := range order {
				v := x.data[from]
				if i == 0 || naive.Apply(kernel.Ne, weft.Bool, v, values.data[run]).Bits != 0 && (distinctNaN || !isNaN(values.data[run])) {
					run++
					values.data[run], firsts.data[run] = v, dtype.Int(int64(from))
				}
				inverse.data[from] = dtype.Int(int64(run))
				counts.data[run].Bits++
			}
			return exactly([]tensor{values, firsts, inverse, counts}[result])
		},
	}
}

func binCountStep(n int) step {
	return step{
		text: fmt.Sprintf("BinCount(%%s, size=%d)", n),
		run:  unary(func(x *weft.Array) *weft.Array { return x.BinCount(weft.BinCountConfig{Size: n}) }),
		want: func(in []tensor) expectation {
			counts := tabulate(weft.Int64, []int{n}, func([]int) scalar { return dtype.Int(0) })
			for _, s := range in[0].data {
				counts.data[s.Int()].Bits++
			}
			return exactly(counts)
		},
	}
}
