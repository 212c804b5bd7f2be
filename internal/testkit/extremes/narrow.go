package extremes

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
)

// bytesOf returns a matrix of an 8-bit type that favours the ends of its range, and its elements.
func bytesOf(rt *weft.Runtime, r *rand.Rand, t weft.DType, rows, columns int) (*weft.Array, []int32) {
	least := map[weft.DType]int32{weft.Int8: -128}[t]
	data := make([]int32, rows*columns)
	for i := range data {
		data[i] = least + []int32{0, 255, r.Int32N(256)}[r.IntN(3)]
	}
	return weft.FromSlice(rt, data, rows, columns).AsType(t), data
}

// testNarrowProducts compares products of bytes with Go's loops. Each has zero points or not, and weights that are
// an argument or a constant, on either side.
func testNarrowProducts(t *testing.T, rt *weft.Runtime, count int) {
	for seed := range count {
		r := rand.New(rand.NewPCG(3, uint64(seed)))
		one := func(from ...int) int { return from[r.IntN(len(from))] }
		m, n, depth := one(1, 2, 7, 20), one(1, 9, 48, 83), one(5, 32, 66, 131, 260)
		types := [2]weft.DType{[]weft.DType{weft.Int8, weft.Uint8}[r.IntN(2)], []weft.DType{weft.Int8, weft.Uint8}[r.IntN(2)]}
		x, xs := bytesOf(rt, r, types[0], m, depth)
		w, ws := bytesOf(rt, r, types[1], n, depth)
		xZero, xZeros := bytesOf(rt, r, types[0], one(1, m), one(1, 1, 1, depth))
		wZero, wZeros := bytesOf(rt, r, types[1], one(1, n), 1)
		zeros, swapped := r.IntN(4), r.IntN(3) == 0 // a bit for each operand

		want := make([]int32, m*n)
		for i := range m * n * depth {
			row, column, k := i/depth/n, i/depth%n, i%depth
			shape := xZero.Shape()
			left := xs[row*depth+k] - int32(zeros&1)*xZeros[row%shape[0]*shape[1]+k%shape[1]]
			want[i/depth] += left * (ws[column*depth+k] - int32(zeros>>1)*wZeros[column%len(wZeros)])
		}
		product := func(x, w *weft.Array) *weft.Array {
			if zeros&1 != 0 {
				x = x.AsType(weft.Int32).Sub(xZero)
			}
			if zeros&2 != 0 {
				w = w.AsType(weft.Int32).Sub(wZero)
			}
			if swapped {
				return w.MatMulAs(x.Transpose(), weft.Int32).Transpose()
			}
			return x.MatMulAs(w.Transpose(), weft.Int32)
		}
		for way, result := range map[string]*weft.Array{
			"eager": product(x, w), "compiled": weft.JIT(rt, product)(x, w),
			"with constant weights": weft.JIT(rt, func(x *weft.Array) *weft.Array { return product(x, w) })(x),
		} {
			if got, err := weft.ToSlice[int32](result); err != nil || !slices.Equal(got, want) {
				t.Errorf("seed %d, %s: %s is wrong (error: %v)", seed, way, fmt.Sprint(types, m, depth, n, " with zero points ", zeros), err)
			}
		}
	}
}
