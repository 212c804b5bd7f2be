package arrays

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
)

func TestString(t *testing.T) {
	rt := testrt.Open(t)
	expect := func(x *weft.Array, want string) {
		t.Helper()
		if got := x.String(); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
	x := weft.FromSlice(rt, []int8{1, 2, 3, 4, 5, -6}, 2, 3)
	expect(x.Transpose().Flip(0), "[[ 3 -6]\n [ 2  5]\n [ 1  4]]")
	expect(x.Greater(4).Slice(weft.At(1)), "[False  True False]")
	expect(x.Slice(weft.Until(0)), "[]")
	expect(weft.FromSlice(rt, []float64{1e-5, math.NaN(), -1.5}), "[ 1.0e-05      nan -1.5e+00]")
	expect(rt.Scalar(weft.BFloat16, 0.1), "0.1")

	seven := rt.Scalar(weft.Int8, 7)
	expect(seven.BroadcastTo(min(1<<40, math.MaxInt)), "[7 7 7 ... 7 7 7]")
	if n := strings.Count(seven.BroadcastTo(append(slices.Repeat([]int{2}, 30), 1, 1)...).String(), "7"); n != 512 {
		t.Errorf("an array with 32 axes shows %d elements", n)
	}

	expect(nil, "<nil>")
	for _, failed := range []*weft.Array{new(weft.Array), x.Reshape(4)} {
		if got := failed.String(); !strings.HasPrefix(got, "<weft: ") {
			t.Errorf("a failed array prints as %s", got)
		}
	}
	weft.JIT(rt, func(x *weft.Array) *weft.Array {
		expect(x, "<tracer int8 (2, 3)>")
		return x
	})(x)
	seven.Free()
	expect(seven, "<freed int8 ()>")
	if err := rt.Close(); err != nil {
		t.Fatal(err)
	}
	expect(x, "<closed int8 (2, 3)>")
}
