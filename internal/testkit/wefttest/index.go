package wefttest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
)

// BadIndices checks that each way of indexing by an array names an index that is out of range, and its bound.
func BadIndices(t *testing.T, rt *weft.Runtime) {
	const rows, columns, count = 5, 7, 1001
	r := rand.New(rand.NewPCG(1, 2))
	x, good := Counting(rt, rows, columns), weft.FromSlice(rt, make([]int64, count))
	for name, c := range map[string]struct {
		length int
		use    func(i *weft.Array) *weft.Array
	}{
		"take":       {columns, func(i *weft.Array) *weft.Array { return x.Take(i, 1) }},
		"first of 2": {rows, func(i *weft.Array) *weft.Array { return x.Slice(weft.By(i), weft.By(good)) }},
		"last of 2":  {columns, func(i *weft.Array) *weft.Array { return x.Slice(weft.By(good), weft.By(i)) }},
		"add at":     {rows, func(i *weft.Array) *weft.Array { return x.AddAt(1, weft.By(i)) }},
		"fused":      {rows, weft.JIT(rt, func(i *weft.Array) *weft.Array { return x.Take(i, 0).Mul(2).Sum() })},
	} {
		for _, bad := range []int64{int64(c.length), int64(-c.length - 1), 1<<40 + r.Int64N(1<<60), math.MinInt64} {
			indices := make([]int64, count)
			for i := range indices {
				indices[i] = int64(r.IntN(2*c.length) - c.length)
			}
			indices[OneOf(r, 0, count-1, r.IntN(count))] = bad
			t.Run(name, func(t *testing.T) {
				want := fmt.Sprintf("index %d is out of range for an axis of length %d", bad, c.length)
				ExpectFailure(t, c.use(weft.FromSlice(rt, indices)), weft.ErrIndex, want)
			})
		}
	}
	ExpectFailure(t, x.Take(weft.FromSlice(rt, []uint64{math.MaxUint64}), 0), weft.ErrIndex, "index 9223372036854775807 or more")
	ExpectFailure(t, x.Take(weft.FromSlice(rt, []int8{1, -9}), 0), weft.ErrIndex, "index -9 ", "length 5")
}
