package arrays

import (
	"math"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func TestWindows(t *testing.T) { testrt.EachISA(t, wefttest.Windows) }

func TestWindowsAtTheirLimits(t *testing.T) {
	rt := testrt.Open(t)
	x, at := rt.Arange(weft.Int32, 4), func(i int) *weft.Array { return rt.Scalar(weft.Int8, i) }
	wefttest.Expect[int32](t, x.Slice(weft.RangeAt(at(0), 4)), 0, 1, 2, 3)
	wefttest.Expect[int32](t, x.Slice(weft.RangeAt(at(-4), 4)), 0, 1, 2, 3)
	wefttest.Expect[int32](t, x.Slice(weft.RangeAt(at(-1), 1)), 3)
	wefttest.ExpectShape(t, x.Slice(weft.RangeAt(at(4), 0)), 0)
	wefttest.ExpectSame(t, x.SetAt(9, weft.RangeAt(at(4), 0)), x)
	wefttest.ExpectShape(t, rt.Zeros(weft.Int32, 0, 2).Slice(weft.RangeAt(at(0), 0), weft.RangeAt(at(1), 1)), 0, 1)

	for _, c := range []struct {
		index weft.Index
		kind  error
		text  string
	}{
		{weft.RangeAt(at(1), 4), weft.ErrIndex, "starts at index 1 runs past the end of an axis of length 4"},
		{weft.RangeAt(at(4), 1), weft.ErrIndex, "index 4 is out of range for an axis of length 4"},
		{weft.RangeAt(rt.Scalar(weft.Uint64, uint64(math.MaxUint64-1)), 2), weft.ErrIndex, "or more"},
		{weft.RangeAt(at(0), 5), weft.ErrIndex, "a window of length 5 does not fit axis 0 of shape (4,)"},
		{weft.RangeAt(at(0), -1), weft.ErrArgument, "negative length -1"},
		{weft.RangeAt(at(0), 2).Step(2), weft.ErrArgument, "step"},
		{weft.RangeAt(nil, 2), weft.ErrArgument, "nil"},
		{weft.RangeAt(at(0).Reshape(1), 2), weft.ErrShape, "must have no axes, but has shape (1,)"},
		{weft.RangeAt(rt.Scalar(weft.Float32, 1), 2), weft.ErrDType, "integers, not float32"},
		{weft.RangeAt(rt.Scalar(weft.Bool, true), 2), weft.ErrDType, "integers, not bool"},
	} {
		wefttest.ExpectFailure(t, x.Slice(c.index), c.kind, c.text)
		wefttest.ExpectFailure(t, x.MaxAt(1, c.index), c.kind, c.text)
	}
	wefttest.ExpectFailure(t, x.Slice(weft.RangeAt(at(0), 1), weft.RangeAt(at(0), 1)), weft.ErrShape, "too many")
}
