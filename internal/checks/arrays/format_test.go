package arrays

import (
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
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

// Package fmt's own printing of a slice is the reference, where its words have one width.
func TestVerbs(t *testing.T) {
	rt := testrt.Open(t)
	floats, integers := []float32{1.5, 2.25, 7.125}, []int16{-17, 100, 255}
	for _, verb := range []string{"%.2f", "%9.3f", "%-9.1f", "%+.1f", "%09.2f", "%e", "%.3E", "%8g", "%8.2v", "%6v"} {
		if got, want := fmt.Sprintf(verb, weft.FromSlice(rt, floats)), fmt.Sprintf(verb, floats); got != want {
			t.Errorf("%s gives %s, want %s", verb, got, want)
		}
	}
	for _, verb := range []string{"%d", "%5d", "%-5d", "%+05d", "%4x", "%#6X", "%10b", "%5o", "%4v"} {
		if got, want := fmt.Sprintf(verb, weft.FromSlice(rt, integers)), fmt.Sprintf(verb, integers); got != want {
			t.Errorf("%s gives %s, want %s", verb, got, want)
		}
	}
	mask, freed := weft.FromSlice(rt, []bool{true, false}), rt.Ones(weft.Int8, 2)
	freed.Free()
	for _, c := range []struct {
		verb string
		x    *weft.Array
		want string
	}{
		{"%.1f", wefttest.Doubles(rt, math.NaN(), -100, math.Inf(1), 0.25).Reshape(2, 2), "[[   NaN -100.0]\n [  +Inf    0.2]]"},
		{"%6.2f", rt.Scalar(weft.BFloat16, 1.5), "  1.50"},
		{"%.1f", weft.FromSlice(rt, []uint64{math.MaxUint64}), "[18446744073709551615.0]"},
		{"%.1e", rt.Scalar(weft.Int8, -128), "-1.3e+02"},
		{"%.0f", rt.Arange(weft.Float32, 2000), "[   0    1    2 ... 1997 1998 1999]"},
		{"%g", rt.Scalar(weft.Float16, 0.1), "0.1"},
		{"%.5f", rt.Scalar(weft.Float16, 0.1), "0.09998"},
		{"%d", mask, "[1 0]"},
		{"%t", mask, "[ true false]"},
		{"%d", rt.Scalar(weft.Float32, 2), "%!d(float32=2)"},
		{"%v", mask, "[ True False]"},
		{"%+v", mask, "[ True False]"},
		{"%14s", mask, " [ True False]"},
		{"%q", mask, `"[ True False]"`},
		{"%.2f", rt.Ones(weft.Float32, 0), "[]"},
		{"%.2f", freed, "<freed int8 (2,)>"},
		{"%.2f", nil, "<nil>"},
	} {
		if got := fmt.Sprintf(c.verb, c.x); got != c.want {
			t.Errorf("%s gives %q, want %q", c.verb, got, c.want)
		}
	}
}

func TestLogValue(t *testing.T) {
	rt, device := testrt.Open(t), testdevice.New(testdevice.Config{})
	expect := func(x *weft.Array, ending string) {
		t.Helper()
		if got := slog.AnyValue(x).Resolve().String(); !strings.HasSuffix(got, ending+"]") {
			t.Errorf("got %s, want it to end with %s", got, ending)
		}
	}
	x := wefttest.Counting(rt, 2, 2)
	expect(x.Transpose(), "[dtype=float32 shape=[2 2] device=cpu:0 values=[[0. 2.] [1. 3.]]")
	expect(x.BroadcastTo(1000, 2, 2), "shape=[1000 2 2] device=cpu:0")
	expect(nil, "error=the array is nil, or was not made by weft")

	far := wefttest.Ready(t, x.To(testrt.On(t, rt, device).DefaultDevice()))
	resume := device.Pause()
	sum := far.Sum()
	expect(sum, "state=pending") // and logging does not wait
	resume()
	expect(wefttest.Ready(t, sum), "values=6.0")

	weft.JIT(rt, func(tracer *weft.Array) *weft.Array {
		expect(tracer, "state=tracer")
		expect(x.Neg(), "state=pending")
		return tracer
	})(x)
	x.Free()
	expect(x, "state=freed")
}
