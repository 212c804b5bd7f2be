//go:build !race

// The race detector allocates, and makes sync.Pool drop what it is given.

package compile

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func TestAllocations(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		x, large, dst, ctx := wefttest.Counting(rt, 4, 4), wefttest.Counting(rt, 64, 64), make([]float32, 64*64), t.Context()
		strided, scale := large.Transpose(), 1.5
		axpy := weft.JIT(rt, func(x, y *weft.Array) *weft.Array { return x.Mul(2).Add(y) })
		for _, c := range []struct {
			name string
			most float64
			call func() error
		}{
			{"CopyTo", 0, func() error { return weft.CopyTo(ctx, dst, large) }},
			{"CopyTo of a view", 0, func() error { return weft.CopyTo(ctx, dst, strided) }},
			{"Wait", 0, func() error { return x.Wait(ctx) }},
			{"a compiled call", 4, func() error { return axpy(x, x).Err() }},
			{"an eager op", 4, func() error { return x.Add(x).Err() }},
			{"an eager op on a number", 4, func() error { scale++; return x.Mul(scale).Err() }},
			{"an eager reduction", 4, func() error { return x.Sum(1).Err() }},
			{"an eager cast", 4, func() error { return x.AsType(weft.Int32).Err() }},
		} {
			got := testing.AllocsPerRun(100, func() {
				if err := c.call(); err != nil {
					t.Fatal(err)
				}
			})
			if got > c.most {
				t.Errorf("%s allocates %v times, want at most %v", c.name, got, c.most)
			}
		}
	})
}
