package tiles

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// Equal layers share one tiling. Each of these differs from the first in one way, or not at all.
func TestLayersThatAreNearlyEqual(t *testing.T) {
	const n, depth = 128, 16
	rt, r := open(t), rand.New(rand.NewPCG(20, 3))
	type layer struct {
		scale, hidden float64
		first, band   int
		transposed    bool
	}
	usual := layer{scale: 0.25, hidden: math.Inf(-1)}
	layers := []layer{usual, usual, usual, usual, usual, usual, usual}
	layers[1].scale, layers[2].hidden, layers[3].first, layers[4].band, layers[5].transposed = 0.5, -2, 3, 9, true
	f := func(in ...*weft.Array) []*weft.Array {
		x, rows := in[0], in[0].Runtime().Arange(weft.Int32, n)
		for _, l := range layers {
			keys := in[1].Slice(weft.Range(l.first, l.first+n)).Transpose()
			if l.transposed {
				keys = in[1].Reshape(depth, -1).Slice(weft.All(), weft.Until(n))
			}
			scores := weft.Where(rows.Reshape(n, 1).Add(l.band).GreaterEqual(rows), x.MatMul(keys).Mul(l.scale), l.hidden)
			x = scores.Softmax(-1).MatMul(in[2]).Add(in[0]).Sort(1)
		}
		return []*weft.Array{x}
	}
	args := []*weft.Array{wefttest.Drawn(rt, r, n, depth), wefttest.Drawn(rt, r, n+8, depth), wefttest.Drawn(rt, r, n, depth)}
	if plan := explain(t, rt, f, args...); strings.Count(plan, "through a chain") != len(layers) {
		t.Fatalf("not every layer is a tiling:\n%s", plan)
	}
	got := wefttest.Call(t, weft.Compile(rt, f), args...)[0]
	wefttest.ExpectNear(t, "the result", wefttest.AsDoubles(t, got), wefttest.AsDoubles(t, f(args...)[0]), 1e-4)
}
