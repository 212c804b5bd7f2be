package compile

import (
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// Each step of these loops reads or writes a small part of a large array. Their gradients
// are sums of many parts, which the compiler may add up in place.

func rowOf(x *array, i int) *array { return x.Slice(weft.At(i)) }

// recurrence feeds the rows of x, as row gives them, through a small recurrent cell.
func recurrence(row func(x *array, i int) *array) unary {
	return func(x *array) *array {
		state := row(x, 0)
		for i := 1; i < x.Shape()[0]; i++ {
			state = state.Mul(row(x, i)).Add(row(x, i-1)).Tanh()
		}
		return state
	}
}

// eachRow replaces x by step(x, i) for each row but the first.
func eachRow(step func(x *array, i int) *array) unary {
	return func(x *array) *array {
		for i := 1; i < x.Shape()[0]; i++ {
			x = step(x, i)
		}
		return x
	}
}

var loopsOverRows = map[string]unary{
	"unstack": func(x *array) *array {
		rows := x.Unstack(0)
		return recurrence(func(_ *array, i int) *array { return rows[i] })(x)
	},
	"unstack and stack": func(x *array) *array {
		columns := x.Unstack(1)
		for i := 1; i < len(columns); i++ {
			columns[i] = columns[i].Mul(columns[i-1]).Sin()
		}
		return weft.Stack(0, columns...)
	},
	"rows":           recurrence(rowOf),
	"rows and whole": func(x *array) *array { return recurrence(rowOf)(x).Mul(x) },
	"rows backwards": recurrence(func(x *array, i int) *array { return rowOf(x.Flip(), i) }),
	"every other row": recurrence(func(x *array, i int) *array {
		return x.Slice(weft.From(i % 2).Step(2)).Sum(0).Mul(0.3)
	}),
	"windows": recurrence(func(x *array, i int) *array { return x.Slice(weft.Range(i/2, i/2+3)) }),
	"take":    recurrence(func(x *array, i int) *array { return x.Take(indices(x, int64(i), 0, int64(i)), 0) }),
	"take and slice": recurrence(func(x *array, i int) *array {
		return x.Take(indices(x, int64(-i)), 0).Mul(rowOf(x, i))
	}),

	"set rows": eachRow(func(x *array, i int) *array {
		return x.SetAt(rowOf(x, i-1).Mul(rowOf(x, i)).Sin(), weft.At(i))
	}),
	"add to rows": eachRow(func(x *array, i int) *array { return x.AddAt(rowOf(x, i-1).Sin(), weft.At(i)) }),
	"scale rows":  eachRow(func(x *array, i int) *array { return x.MulAt(rowOf(x, i-1), weft.At(i)) }),
	"shift": eachRow(func(x *array, _ int) *array {
		return x.SetAt(x.Slice(weft.Until(-2)).Sin(), weft.Range(1, -1))
	}),
	"swap rows": eachRow(func(x *array, i int) *array {
		return x.SetAt(rowOf(x, 0).Sin(), weft.At(i)).SetAt(rowOf(x, i), weft.At(0))
	}),
	"set by index": eachRow(func(x *array, i int) *array {
		return x.SetAt(x.Slice(weft.Range(i-1, i+1)).Sin(), weft.By(indices(x, int64(i), 0)))
	}),
	"add by index": eachRow(func(x *array, i int) *array {
		return x.AddAt(x.Take(indices(x, 0, int64(i), -1), 0).Cos(), weft.By(indices(x, int64(i), 0, int64(i))))
	}),
	"fill a table": func(x *array) *array {
		table := x.Runtime().Zeros(x.DType(), x.Shape()...)
		for i, row := range x.Unstack(0) {
			table = table.SetAt(table.Sum(0).Add(row).Sin(), weft.At(i))
		}
		return table
	},
}

func TestGradOfLoopsOverRows(t *testing.T) {
	eachFunction(t, loopsOverRows, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, f unary) {
		checkGradients(t, r, ofFirst(f), wefttest.Drawn(rt, r, 6, 4))
	})
}

// These arrays are large enough for their memory to be pooled, reused and donated. The
// values are small whole numbers, so the closed forms hold exactly.
func TestGradOfLongLoopsHasItsClosedForm(t *testing.T) {
	const rows, columns = 48, 200
	at := func(i, j int) float32 {
		if i < 0 || i >= rows {
			return 0
		}
		return float32((i*7+j*3)%5 - 2)
	}
	neighbours := func(row func(x *array, i int) *array) unary {
		return func(x *array) *array {
			sum := row(x, 0).Mul(row(x, 1))
			for i := 2; i < rows; i++ {
				sum = sum.Add(row(x, i-1).Mul(row(x, i)))
			}
			return sum
		}
	}
	besides := func(i, j int) float32 { return at(i-1, j) + at(i+1, j) }
	for _, c := range []struct {
		name  string
		f     unary // whose result is summed
		slope func(i, j int) float32
	}{
		{"rows", neighbours(rowOf), besides},
		{"unstack", func(x *array) *array {
			all := x.Unstack(0)
			return neighbours(func(_ *array, i int) *array { return all[i] })(x)
		}, besides},
		{"take", neighbours(func(x *array, i int) *array { return x.Take(indices(x, int64(i)), 0) }), besides},
		{
			"running sum", // row i is added to itself and to all below it
			eachRow(func(x *array, i int) *array { return x.AddAt(rowOf(x, i-1), weft.At(i)) }),
			func(i, _ int) float32 { return float32(rows - i) },
		},
		{
			"square in place", // all rows but the first
			eachRow(func(x *array, i int) *array { return x.SetAt(rowOf(x, i).Square(), weft.By(indices(x, int64(i)))) }),
			func(i, j int) float32 {
				if i == 0 {
					return 1
				}
				return 2 * at(i, j)
			},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			var data, want []float32
			for i := range rows * columns {
				data, want = append(data, at(i/columns, i%columns)), append(want, c.slope(i/columns, i%columns))
			}
			rt := testrt.Open(t)
			x, slope := weft.FromSlice(rt, data, rows, columns), wefttest.SlopeOf(c.f)
			compiled := weft.JIT(rt, slope)
			wefttest.ExpectEqual(t, arrays{slope(x), compiled(x), compiled(x.Copy().Donate())}, want)
			wefttest.ExpectEqual(t, arrays{x}, data)
		})
	}
}
