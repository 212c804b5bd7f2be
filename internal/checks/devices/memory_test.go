package devices

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

const mebibyte = 1 << 20

func blank(rt *weft.Runtime, bytes int) *weft.Array {
	return weft.FromRaw(rt, weft.Uint8, []int{bytes}, func([]byte) error { return nil })
}

func TestViewsShareStorage(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		flat := rt.Arange(weft.Float32, mebibyte/4)
		x := flat.Reshape(512, 512)
		views := arrays{
			flat, x, x.Transpose(), x.Flip(), x.ExpandDims(0), x.Squeeze(), x.BroadcastTo(9, 512, 512), x.To(x.Device()),
			weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.Transpose().Reshape(2, 256, 512) })(x),
		}
		corner := x.Slice(weft.At(-1), weft.From(510))
		wefttest.ExpectActive(t, rt, mebibyte)
		for _, v := range views {
			if err := v.Err(); err != nil {
				t.Fatal(err)
			}
			v.Free()
		}
		wefttest.ExpectActive(t, rt, mebibyte)
		kept := corner.Copy()
		corner.Free()
		wefttest.ExpectActive(t, rt, 0)
		wefttest.Expect[float32](t, kept, 262142, 262143)
	})
}

func TestFreeEndsOnlyItsHandle(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		x := rt.Ones(weft.Float32, 4096)
		twice := weft.JIT(rt, func(x *weft.Array) (a, b *weft.Array) { y := x.Mul(x); return y, y })
		a, b := twice(x)
		same := arrays{
			b, x.Slice(), x.Reshape(-1), x.AsType(weft.Float32), x.To(x.Device()), x.Floor(), x.Pow(1), x.Reduce(weft.ReduceSum, weft.ReduceConfig{Axes: []int{}}),
			weft.JIT(rt, func(x *weft.Array) *weft.Array { x.Free(); return x })(x),
		}
		for _, freed := range (arrays{x, x, a}) {
			freed.Free()
			rt.Zeros(weft.Float32, 4096).Free()
		}
		for _, y := range (arrays{x, x.Add(1), x.Flip(), x.Reshape(-1), x.To(x.Device()), b.Add(x), weft.JIT(rt, (*weft.Array).Neg)(x)}) {
			wefttest.ExpectFailure(t, y, weft.ErrFreed)
		}
		for _, y := range same {
			wefttest.Expect[float32](t, y.Sum(), 4096)
			y.Free()
		}
		wefttest.ExpectActive(t, rt, 0)
	})
}

func TestFailedCallsHoldNothing(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		x, freed, far := rt.Ones(weft.Float32, 4096), wefttest.Vector(rt, 1), rt.Full(weft.Int32, 4096, 4096)
		freed.Free()
		for _, y := range (arrays{
			x.Add(freed), x.Add(wefttest.Vector(rt, 1, 2)), x.Take(far, 0),
			weft.JIT(rt, func(y *weft.Array) *weft.Array { return y.Add(x).Reshape(3) })(x),
			weft.JIT(rt, func(y, i *weft.Array) *weft.Array { return y.Exp().Take(i, 0) })(x, far),
			weft.FromRaw(rt, weft.Int8, []int{mebibyte}, func([]byte) error { return io.ErrUnexpectedEOF }),
		}) {
			if y.Wait(t.Context()) == nil {
				t.Error("a call did not fail")
			}
		}
		x.Free()
		far.Free()
		wefttest.ExpectActive(t, rt, 0)
	})
}

func TestMemoryLimit(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		half := blank(rt, 2*mebibyte)
		wefttest.ExpectFailure(t, blank(rt, 3*mebibyte), weft.ErrOutOfMemory, "3.0 MiB")
		wefttest.ExpectFailure(t, half.AsType(weft.Int16), weft.ErrOutOfMemory, "astype")
		half.Free()
		wefttest.ExpectShape(t, blank(rt, 3*mebibyte), 3*mebibyte)
		for range 4 { // none is freed, so each needs the collector
			wefttest.ExpectShape(t, blank(rt, 3*mebibyte), 3*mebibyte)
		}
	}, weft.WithMemoryLimit(4*mebibyte))
}

func TestRequestsBeyondTheHostFail(t *testing.T) {
	if math.MaxInt == math.MaxInt32 {
		t.Skip("no shape is large enough")
	}
	rt := testrt.Open(t)
	huge := rt.Ones(weft.Float64).BroadcastTo(1<<25, 1<<25)
	wefttest.ExpectFailure(t, rt.Zeros(weft.Float64, 1<<25, 1<<25), weft.ErrOutOfMemory)
	wefttest.ExpectFailure(t, huge.Add(1), weft.ErrOutOfMemory)
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.ToSlice[float64](huge)), weft.ErrOutOfMemory)
	wefttest.Expect[float32](t, wefttest.Vector(rt, 1).Add(1), 2)
}

func TestArraysShareNothingWithTheCaller(t *testing.T) {
	rt := testrt.Open(t)
	for _, n := range []int{2, mebibyte} {
		data, shape := make([]int32, n), []int{n}
		x := weft.FromSlice(rt, data, shape...)
		y := x.BroadcastTo(shape...).Reshape(shape...)
		data[0], shape[0], x.Shape()[0], wefttest.Elements[int32](t, x)[1] = 7, 7, 7, 7
		wefttest.ExpectShape(t, y, n)
		wefttest.Expect[int32](t, x.Slice(weft.Until(2)), 0, 0)
	}
}

func roundTrip[T weft.Element](t *testing.T, rt *weft.Runtime, dtype weft.DType, a, b T) {
	t.Helper()
	x := weft.FromSlice(rt, []T{a, a, b, a, b, b}, -1, 3)
	if parsed, err := weft.ParseDType(dtype.String()); x.DType() != dtype || parsed != dtype || err != nil {
		t.Errorf("%T makes %v, and %v parses as %v, %v", a, x.DType(), dtype, parsed, err)
	}
	wefttest.Expect(t, x.Transpose().Flip(0), b, b, a, b, a, a)
}

func TestEveryElementType(t *testing.T) {
	rt := testrt.Open(t)
	roundTrip(t, rt, weft.Bool, false, true)
	roundTrip[int8](t, rt, weft.Int8, math.MinInt8, 1)
	roundTrip[int16](t, rt, weft.Int16, math.MinInt16, 1)
	roundTrip[int32](t, rt, weft.Int32, math.MinInt32, 1)
	roundTrip[int64](t, rt, weft.Int64, math.MinInt64, 1)
	roundTrip[uint8](t, rt, weft.Uint8, math.MaxUint8, 1)
	roundTrip[uint16](t, rt, weft.Uint16, math.MaxUint16, 1)
	roundTrip[uint32](t, rt, weft.Uint32, math.MaxUint32, 1)
	roundTrip[uint64](t, rt, weft.Uint64, math.MaxUint64, 1)
	roundTrip[weft.F16](t, rt, weft.Float16, 0x3c00, 0x8001)
	roundTrip[weft.BF16](t, rt, weft.BFloat16, 0x3f80, 0x8001)
	roundTrip[float32](t, rt, weft.Float32, math.MaxFloat32, 1)
	roundTrip(t, rt, weft.Float64, math.MaxFloat64, 1)
}

// writerFunc is an io.Writer.
type writerFunc func(data []byte) error

func (w writerFunc) Write(data []byte) (int, error) { return len(data), w(data) }

func TestWriteRawStagesLittle(t *testing.T) {
	rt := testrt.Open(t)
	data := make([]uint8, 10*mebibyte)
	for i := range data {
		data[i] = uint8(i % 251)
	}
	x := weft.FromSlice(rt, data, 2, -1)
	for _, view := range (arrays{x, x.Reshape(-1, 1024).Flip(0), x.Slice(weft.All().Step(-1), weft.From(1))}) {
		var written []byte
		err := weft.WriteRaw(t.Context(), writerFunc(func(part []byte) error {
			if written = append(written, part...); len(part) > 4*mebibyte {
				return errors.New("too much at once")
			}
			return nil
		}), view)
		if err != nil || !bytes.Equal(written, wefttest.Elements[uint8](t, view)) {
			t.Errorf("shape %v is written wrongly, with the error %v", view.Shape(), err)
		}
	}
	if !slices.Equal(wefttest.Elements[uint8](t, x), data) {
		t.Error("the elements differ")
	}

	wefttest.ExpectError(t, weft.WriteRaw(t.Context(), writerFunc(func([]byte) error { return io.ErrClosedPipe }), x), io.ErrClosedPipe)
	ctx, cancel := context.WithCancel(t.Context())
	wefttest.ExpectError(t, weft.WriteRaw(ctx, writerFunc(func([]byte) error { cancel(); return nil }), x.Reshape(-1, 5)), context.Canceled)
}
