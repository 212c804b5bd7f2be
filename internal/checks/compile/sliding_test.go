package compile

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func TestSlidingWindowsAreViews(t *testing.T) {
	rt := testrt.Open(t)
	x := wefttest.Ready(t, wefttest.Counting(rt, 1000))
	before := rt.DefaultDevice().Allocator().Stats().Active
	windows := wefttest.Ready(t, x.SlidingWindow([]int{100, 3}, 0, -1))
	if after := rt.DefaultDevice().Allocator().Stats().Active; after > before {
		t.Errorf("the windows take %d bytes", after-before)
	}
	wefttest.ExpectShape(t, windows, 899, 100, 3)
	wefttest.ExpectSame(t, windows.Slice(weft.At(5), weft.At(20)), x.Slice(weft.Range(25, 28)))

	wefttest.ExpectFailure(t, x.SlidingWindow([]int{1001}), weft.ErrShape, "sliding_window_view", "does not fit axis 0")
	wefttest.ExpectFailure(t, x.SlidingWindow([]int{2, 2}), weft.ErrShape, "cannot slide along 1 axes")
	wefttest.ExpectFailure(t, x.SlidingWindow([]int{2}, 1), weft.ErrShape, "axis 1 is out of range")
	wefttest.ExpectFailure(t, x.SlidingWindow([]int{-1}), weft.ErrArgument, "negative")
}

func TestPaddingIsStoredOnlyWhereThatIsQuicker(t *testing.T) {
	rt := testrt.Open(t)
	x, w := wefttest.Counting(rt, 100, 100), wefttest.Counting(rt, 3, 3)
	padded := func(x *weft.Array) *weft.Array { return x.Pad(weft.PadConfig{Widths: [][2]int{{1, 1}}, Value: 2}) }
	for name, c := range map[string]struct {
		f    func(x *weft.Array) *weft.Array
		plan string
	}{
		"elementwise work": {func(x *weft.Array) *weft.Array { return padded(x).Mul(3) }, "1 kernel"},
		"a stencil": {func(x *weft.Array) *weft.Array {
			return padded(x).Slice(weft.From(2)).Sub(padded(x).Slice(weft.Until(-2)))
		}, "1 kernel"},
		"a pool": {func(x *weft.Array) *weft.Array { return padded(x).SlidingWindow([]int{3, 3}).Max(2, 3) }, "1 kernel"},
		"a filter": {func(x *weft.Array) *weft.Array {
			return padded(x).SlidingWindow([]int{3, 3}).TensorDot(w, []int{2, 3}, []int{0, 1})
		}, "1 kernel"},
		"short rows": {func(x *weft.Array) *weft.Array { return padded(x.Slice(weft.All(), weft.Until(20))).Mul(3) }, "1 kernel"},
		"a large reduction": {func(x *weft.Array) *weft.Array {
			return padded(x.Slice(weft.At(0)).BroadcastTo(42_000, 100)).Max(1)
		}, "1 kernel"},
		"a result":    {padded, "3 kernels"},
		"a reduction": {func(x *weft.Array) *weft.Array { return padded(x).Max(1) }, "4 kernels"},
	} {
		t.Run(name, func(t *testing.T) {
			f := wefttest.Single(func(in ...*weft.Array) *weft.Array { return c.f(in[0]) })
			wefttest.ExpectPlan(t, f, []*weft.Array{x}, c.plan)
			wefttest.ExpectSame(t, weft.JIT(rt, c.f)(x), c.f(x))
		})
	}
}
