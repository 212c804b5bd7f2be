package compile

import (
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// The layers' kernels share code, and each launch must bring its own numbers. Some repeat, and one is also an exponent.
func TestLayersThatDifferOnlyInNumbers(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(20, 1))
	for _, element := range []weft.DType{weft.Float32, weft.Float64, weft.Float16} {
		x := wefttest.Whole(rt, r, element, 5, 37)
		layers := func(in ...*weft.Array) (out arrays) {
			for _, n := range [][3]float64{{0.5, 3, 7}, {0.25, 3, 9}, {0.5, 3, 7}, {-4, 5, 7}, {2, 5, 6}, {6, 5, 6}} {
				y := in[0].Add(len(out)).Sort(1) // which keeps the layers in separate kernels
				out = append(out, y.Pow(2).Mul(n[0]).Sub(n[1]).Div(n[2]).Sort(1))
			}
			return out
		}
		want := layers(x)
		for i, got := range wefttest.Call(t, weft.Compile(rt, layers), x) {
			wefttest.ExpectSame(t, got, want[i])
		}
	}
}

func TestManyShapesShareTheirIntermediates(t *testing.T) {
	const most, columns = 400, 1024
	rt, r := testrt.Open(t, weft.WithDefaultDevice("cpu")), rand.New(rand.NewPCG(20, 2))
	table := wefttest.Ready(t, wefttest.Whole(rt, r, weft.Float32, most, columns))
	f := weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.Sort(1).Max() })
	cachedAfter := func(lengths ...int) int64 {
		collect(rt)
		for _, n := range lengths {
			wefttest.Ready(t, f(table.Slice(weft.Until(n))))
		}
		return rt.DefaultDevice().Allocator().Stats().Cached
	}
	var rising, falling []int
	for n := 100; n <= most; n += 20 {
		rising, falling = append(rising, n), append(falling, most+100-n)
	}
	needed := cachedAfter(most)
	if needed < most*columns*4 {
		t.Fatalf("the longest call left only %d bytes", needed)
	}
	for _, lengths := range [][]int{rising, falling} {
		if cached := cachedAfter(lengths...); cached > needed*3/2 {
			t.Errorf("lengths %v left %d bytes in the pool, and the longest needs %d", lengths, cached, needed)
		}
	}
}
