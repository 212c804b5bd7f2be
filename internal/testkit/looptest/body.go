package looptest

import (
	"math/rand/v2"

	"github.com/weft/weft"
	"github.com/weft/weft/random"
)

// body makes up one step. Its choices depend only on the seed, so it is the same function each time it runs.
type body struct {
	*stepper
	*rand.Rand
	counter, table, matrix *weft.Array
	values                 arrays // all of one type and shape
}

func (b *body) any() *weft.Array    { return b.values[b.IntN(len(b.values))] }
func (b *body) recent() *weft.Array { return b.values[len(b.values)-1-b.IntN(len(b.values))/2] }

// indices returns integers from -n to n-1 that depend on x.
func indices(x *weft.Array, n int) *weft.Array { return x.Mul(5).AsType(weft.Int32).Mod(2 * n).Sub(n) }

// next returns a new value. It sums only integers, since the order would show in a sum of floats.
func (b *body) next() *weft.Array {
	x, y := b.recent(), b.any()
	t, shape, n, rest := x.DType(), x.Shape(), x.Dim(-1), weft.Ellipsis()
	at := func(v *weft.Array, i int) *weft.Array { return v.Slice(rest, weft.At(i)) }
	spread := func(v *weft.Array) *weft.Array { return v.ExpandDims(-1).AsType(t).Add(y) }
	one := x.Reshape(-1).Slice(weft.At(0))
	if len(shape) > 1 { // the table belongs to no member
		one = b.counter.AsType(t)
	}
	i, j := b.IntN(n), b.IntN(n)
	choices := []func() *weft.Array{
		func() *weft.Array { return x.Mul(y).Add(x) },
		func() *weft.Array { return weft.Where(x.Less(y), y.Sub(x), x.Maximum(3)) },
		func() *weft.Array { return x.Flip(-1).Sub(y.Roll(1, -1)) },
		func() *weft.Array {
			return weft.Stack(-1, append(x.Unstack(-1)[1:], at(y, i).Mul(at(x, j)))...)
		},
		func() *weft.Array { return x.SetAt(at(y, i), rest, weft.At(j)).AddAt(1, rest, weft.All().Step(-2)) },
		func() *weft.Array { return x.Repeat(2, -1).Slice(rest, weft.Range(i, i+n)) },
		func() *weft.Array { return x.Reshape(-1).Add(1).Reshape(shape...) },
		func() *weft.Array { return x.ExpandDims(-1).Mul(y.ExpandDims(-2)).Diagonal(0) },
		func() *weft.Array {
			return x.Add(x.Runtime().Arange(weft.Int32, x.Size()).Reshape(shape...).Mod(7).AsType(t))
		},
		func() *weft.Array { return spread(x.ArgMax(-1)) },
		func() *weft.Array { return spread(x.Less(y).Any(-1)) },
		func() *weft.Array { return b.matrix.Reshape(-1).Take(indices(x, n*n), 0) },
		func() *weft.Array { return x.TakeAlongAxis(indices(y, n), -1) },
		func() *weft.Array { return x.SetAlongAxis(y, indices(y, n), -1) },
		func() *weft.Array { return x.MaxAt(at(y, i), rest, weft.By(b.counter.Mod(n))) },
		func() *weft.Array {
			return x.SetAt(y.Slice(rest, weft.RangeAt(b.counter.Mul(3).Mod(n-i), i+1)), rest, weft.RangeAt(b.counter.Mod(n-i), i+1))
		},
		func() *weft.Array {
			return x.Add(random.Bits(random.FoldIn(random.Key(x.Runtime(), 7), b.counter), weft.Uint8, shape...).Mod(5).AsType(t))
		},
		func() *weft.Array { // the index is bad whenever its side is not taken
			return b.choose(b.counter.Less(n), func() *weft.Array { return spread(x.Take(b.counter, -1)) }, y.Neg)
		},
		func() *weft.Array {
			inner := func(c, x arrays) (_, _ arrays) { return arrays{c[0].Mul(2).Sub(x[0])}, c }
			final, ys := b.scan(inner, arrays{at(y, i)}, x.MoveAxis(-1, 0), i < j)
			return ys[0].MoveAxis(0, -1).Add(spread(final[0]))
		},
		func() *weft.Array { // it takes no step, or up to three
			more := func(s ...*weft.Array) *weft.Array { return s[0].Less(b.counter.And(3)) }
			return b.while(more, func(s ...*weft.Array) arrays {
				return arrays{s[0].Add(1), s[1].Mul(y).Sub(s[1].Flip(-1)).Mod(7)}
			}, arrays{b.counter.Mul(0), x})[1]
		},
		func() *weft.Array {
			b.table = b.table.AddAt(one, weft.By(indices(one, tableLength))).SetAt(one, weft.At(i))
			return x.Add(b.table.Take(b.counter, 0))
		},
		func() *weft.Array {
			table := b.table
			b.table = b.choose(b.counter.Mod(2).Equal(0),
				func() *weft.Array { return table.SetAt(one, weft.RangeAt(b.counter, 2)) },
				func() *weft.Array { return table.MulAt(2, weft.By(b.counter.Sub(1))) })
			return x.Sub(b.table.Slice(weft.Range(j, j+n)))
		},
	}
	if t.IsFloat() {
		choices = append(choices, x.Tanh, x.Sin, x.Mul(1e6).Cos,
			func() *weft.Array { return x.Div(y.Abs().Add(1).Sqrt()) },
			func() *weft.Array { return x.AsType(weft.Float64).Mul(0.1).AsType(t) })
	} else {
		choices = append(choices,
			func() *weft.Array { return x.MatMul(b.matrix) },
			func() *weft.Array { return spread(x.Mul(y).Sum(-1)) },
			func() *weft.Array { return x.CumSum(-1).AsType(t) },
			func() *weft.Array { return x.FloorDiv(y).Xor(x.ShiftRight(1)) })
	}
	return choices[b.IntN(len(choices))]()
}
