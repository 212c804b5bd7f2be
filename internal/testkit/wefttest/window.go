package wefttest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
)

// windowUses each take an array with two axes, and an index expression for a window of it.
var windowUses = map[string]func(x *weft.Array, at ...weft.Index) *weft.Array{
	"read":   (*weft.Array).Slice,
	"reduce": func(x *weft.Array, at ...weft.Index) *weft.Array { return x.Slice(at...).Mul(2).Sum(1) },
	"product": func(x *weft.Array, at ...weft.Index) *weft.Array {
		return x.Slice(at...).MatMul(x.Slice(at...).Transpose())
	},
	"set": func(x *weft.Array, at ...weft.Index) *weft.Array { return x.SetAt(x.Slice(at...).Flip(), at...) },
	"add": func(x *weft.Array, at ...weft.Index) *weft.Array { return x.AddAt(3, at...).Transpose().Neg() },
	"gradient": func(x *weft.Array, at ...weft.Index) *weft.Array {
		return SlopeOf(func(x *weft.Array) *weft.Array { return x.MulAt(x.Slice(at...), at...).Slice(at...).Square().Sum() })(x)
	},
}

// Windows checks RangeAt against Range, and that it names a start at which its window does not fit.
func Windows(t *testing.T, rt *weft.Runtime) {
	r := rand.New(rand.NewPCG(5, 6))
	const rows, columns, height, width = 23, 70, 9, 36
	x := Counting(rt, rows, columns).Mod(5)
	for name, use := range windowUses {
		t.Run(name, func(t *testing.T) {
			moving := weft.JIT(rt, func(x, i, j *weft.Array) *weft.Array { return use(x, weft.RangeAt(i, height), weft.RangeAt(j, width)) })
			at := func(i, j int64) *weft.Array { return moving(x, rt.Scalar(weft.Int64, i), rt.Scalar(weft.Int64, j)) }
			i, j := 1+r.IntN(rows-height), columns-width
			want := use(x, weft.Range(i, i+height), weft.From(j))
			ExpectSame(t, at(int64(i), int64(j)), want)
			ExpectSame(t, at(int64(i-rows), -width), want)

			for _, bad := range []int64{columns - width + 1, columns - 1, -1, 1 - width, columns, -columns - 1, math.MaxInt64 - 1, math.MinInt64} {
				ExpectFailure(t, at(0, bad), weft.ErrIndex, fmt.Sprintf("index %d ", bad), fmt.Sprint("an axis of length ", columns))
			}
			ExpectFailure(t, at(-3, 0), weft.ErrIndex, "the window that starts at index -3 runs past the end of an axis of length 23")
		})
	}
	t.Run("mapped", func(t *testing.T) { mappedWindows(t, rt, r) })
}

// mappedWindows reads many windows of one array, so that their gradients overlap.
func mappedWindows(t *testing.T, rt *weft.Runtime, r *rand.Rand) {
	const length, count = 300, 203
	for _, width := range []int{2, 160} { // so that vectors run across the windows, and along them
		starts, covered := make([]int64, count), make([]float32, length)
		for i := range starts {
			starts[i] = r.Int64N(int64(length - width + 1))
			for j := range width {
				covered[int(starts[i])+j]++
			}
		}
		x := Counting(rt, length)
		frames := func(x *weft.Array) *weft.Array {
			read := func(in ...*weft.Array) *weft.Array { return x.Slice(weft.RangeAt(in[0], width)) }
			return weft.VMap(Single(read), weft.VMapConfig{})(weft.FromSlice(rt, starts))[0]
		}
		ExpectSame(t, frames(x), weft.FromSlice(rt, starts).AsType(weft.Float32).ExpandDims(1).Add(Counting(rt, width)))
		Expect(t, SlopeOf(frames)(x), covered...)
		starts[count-2] = length - 1
		ExpectFailure(t, frames(x), weft.ErrIndex, "the window that starts at index 299 ")
	}
}
