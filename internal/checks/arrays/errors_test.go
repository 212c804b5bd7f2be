package arrays

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/lang"
)

// refusal is a call that must fail, on x of shape (2, 3) and type float32.
type refusal struct {
	op   string
	kind error
	says string
	call func(x *weft.Array) *weft.Array
}

func ints(x *weft.Array) *weft.Array { return x.AsType(weft.Int8) }

var refusals = []refusal{
	{"add", weft.ErrShape, "(2, 3) and (3, 2)", func(x *weft.Array) *weft.Array { return x.Add(x.Transpose()) }},
	{"add", weft.ErrArgument, "string", func(x *weft.Array) *weft.Array { return x.Add("1") }},
	{"add", weft.ErrArgument, "DType", func(x *weft.Array) *weft.Array { return x.Add(weft.Int8) }},
	{"add", weft.ErrArgument, "nil", func(x *weft.Array) *weft.Array { return x.Add(nil) }},
	{"add", weft.ErrArgument, "[]int", func(x *weft.Array) *weft.Array { return x.Add([]int{1}) }},
	{"add", weft.ErrDType, "128 is out of range for int8", func(x *weft.Array) *weft.Array { return ints(x).Add(128) }},
	{"subtract", weft.ErrArgument, "array", func(*weft.Array) *weft.Array { return weft.Sub(1, 2) }},
	{"negative", weft.ErrDType, "bool", func(x *weft.Array) *weft.Array { return x.Less(1).Neg() }},
	{"bitwise_and", weft.ErrDType, "float32", func(x *weft.Array) *weft.Array { return x.And(x) }},
	{"pow", weft.ErrArgument, "negative", func(x *weft.Array) *weft.Array { return ints(x).Pow(-2) }},
	{"where", weft.ErrShape, "(2, 3), () and (3, 2)", func(x *weft.Array) *weft.Array { return weft.Where(x, 1, x.Transpose()) }},
	{"astype", weft.ErrDType, "99", func(x *weft.Array) *weft.Array { return x.AsType(99) }},

	{"matmul", weft.ErrShape, "(2, 3) and (2, 3)", func(x *weft.Array) *weft.Array { return x.MatMul(x) }},
	{"matmul", weft.ErrShape, "(2, 3) and ()", func(x *weft.Array) *weft.Array { return x.MatMul(x.Sum()) }},
	{"matmul", weft.ErrShape, "leading", func(x *weft.Array) *weft.Array { return x.Reshape(2, 3, 1).MatMul(x.Reshape(3, 1, 2)) }},
	{"sum", weft.ErrShape, "axis 2", func(x *weft.Array) *weft.Array { return x.Sum(2) }},
	{"sum", weft.ErrShape, "twice", func(x *weft.Array) *weft.Array { return x.Sum(1, -1) }},
	{"reduce", weft.ErrArgument, "ReduceOp", func(x *weft.Array) *weft.Array { return x.Reduce(0, weft.ReduceConfig{}) }},
	{"argmax", weft.ErrDType, "float32", func(x *weft.Array) *weft.Array {
		return x.Reduce(weft.ReduceArgMax, weft.ReduceConfig{DType: weft.Float32})
	}},

	{"reshape", weft.ErrShape, "(2, 3) into (4, -1)", func(x *weft.Array) *weft.Array { return x.Reshape(4, -1) }},
	{"reshape", weft.ErrShape, "(-1, -1)", func(x *weft.Array) *weft.Array { return x.Reshape(-1, -1) }},
	{"reshape", weft.ErrShape, "limit of 32", func(x *weft.Array) *weft.Array { return x.Reshape(slices.Repeat([]int{1}, 33)...) }},
	{"transpose", weft.ErrShape, "(2, 3)", func(x *weft.Array) *weft.Array { return x.Transpose(0) }},
	{"flip", weft.ErrShape, "axis -3", func(x *weft.Array) *weft.Array { return x.Flip(-3) }},
	{"expand_dims", weft.ErrShape, "axis 3", func(x *weft.Array) *weft.Array { return x.ExpandDims(3) }},
	{"squeeze", weft.ErrShape, "(2, 3)", func(x *weft.Array) *weft.Array { return x.Squeeze(0) }},
	{"broadcast_to", weft.ErrShape, "(2, 3) to (3,)", func(x *weft.Array) *weft.Array { return x.BroadcastTo(3) }},
	{"broadcast_to", weft.ErrOutOfMemory, "limit", func(x *weft.Array) *weft.Array { return x.BroadcastTo(math.MaxInt, 2, 3) }},

	{"slice", weft.ErrIndex, "index 2", func(x *weft.Array) *weft.Array { return x.Slice(weft.At(2)) }},
	{"slice", weft.ErrIndex, "(2, 3)", func(x *weft.Array) *weft.Array { return x.Slice(weft.At(math.MinInt)) }},
	{"slice", weft.ErrShape, "too many", func(x *weft.Array) *weft.Array { return x.Slice(weft.All(), weft.All(), weft.All()) }},
	{"slice", weft.ErrArgument, "zero", func(x *weft.Array) *weft.Array { return x.Slice(weft.All().Step(0)) }},
	{"slice", weft.ErrArgument, "step", func(x *weft.Array) *weft.Array { return x.Slice(weft.At(0).Step(2)) }},
	{"slice", weft.ErrArgument, "ellipsis", func(x *weft.Array) *weft.Array { return x.Slice(weft.Ellipsis(), weft.Ellipsis()) }},
	{"index", weft.ErrDType, "float32", func(x *weft.Array) *weft.Array { return x.Slice(weft.By(x)) }},
	{"index", weft.ErrArgument, "nil", func(x *weft.Array) *weft.Array { return x.Slice(weft.By(nil)) }},
	{"take", weft.ErrShape, "axis 2", func(x *weft.Array) *weft.Array { return x.Take(ints(x), 2) }},
	{"take", weft.ErrIndex, "(0, 3)", func(x *weft.Array) *weft.Array { return x.Slice(weft.Until(0)).Take(ints(x), 0) }},

	{"full", weft.ErrShape, "negative", func(x *weft.Array) *weft.Array { return x.Runtime().Zeros(weft.Int8, -1) }},
	{"full", weft.ErrDType, "not a dtype", func(x *weft.Array) *weft.Array { return x.Runtime().Ones(0, 2) }},
	{"full", weft.ErrDType, "NaN", func(x *weft.Array) *weft.Array { return x.Runtime().Scalar(weft.Int32, math.NaN()) }},
	{"full", weft.ErrShape, "(2, 3) to (2,)", func(x *weft.Array) *weft.Array { return x.Runtime().Full(weft.Int8, x, 2) }},
	{"arange", weft.ErrArgument, "zero", func(x *weft.Array) *weft.Array { return x.Runtime().Arange(weft.Int8, 0, 5, 0) }},
	{"arange", weft.ErrArgument, "1 to 3", func(x *weft.Array) *weft.Array { return x.Runtime().Arange(weft.Int8) }},
	{"arange", weft.ErrArgument, "NaN", func(x *weft.Array) *weft.Array { return x.Runtime().Arange(weft.Float32, math.NaN()) }},
	{"arange", weft.ErrOutOfMemory, "Inf", func(x *weft.Array) *weft.Array { return x.Runtime().Arange(weft.Float32, math.Inf(1)) }},
	{"arange", weft.ErrDType, "199", func(x *weft.Array) *weft.Array { return x.Runtime().Arange(weft.Int8, 200) }},
	{"linspace", weft.ErrShape, "negative", func(x *weft.Array) *weft.Array { return x.Runtime().Linspace(weft.Float32, 0, 1, -1) }},
	{"eye", weft.ErrShape, "1 or 2", func(x *weft.Array) *weft.Array { return x.Runtime().Eye(weft.Float32) }},
	{"from_slice", weft.ErrShape, "2 elements", func(x *weft.Array) *weft.Array { return weft.FromSlice(x.Runtime(), []int{1, 2}, 3) }},
	{"from_raw", weft.ErrArgument, "nil", func(x *weft.Array) *weft.Array { return weft.FromRaw(x.Runtime(), weft.Int8, nil, nil) }},
}

func TestErrorsNameTheOpTheCauseAndTheCaller(t *testing.T) {
	rt := testrt.Open(t)
	x := wefttest.Counting(rt, 2, 3)
	for _, r := range refusals {
		t.Run(r.op, func(t *testing.T) {
			entry := reflect.ValueOf(r.call).Pointer()
			file, line := runtime.FuncForPC(entry).FileLine(entry)
			for _, y := range wefttest.BothWays(func(in ...*weft.Array) *weft.Array { return r.call(in[0]) }, x) {
				wefttest.ExpectError(t, y.Err(), r.kind, "weft: "+r.op+": ", r.says, "(at errors_test.go:")
				if e, ok := errors.AsType[*weft.Error](y.Err()); ok && (e.Op != r.op || e.File != file || e.Line < line || e.Line > line+1) {
					t.Errorf("%+v is not at %s:%d", *e, file, line)
				}
			}
		})
	}
}

func TestTheFirstErrorIsPassedOn(t *testing.T) {
	rt := testrt.Open(t)
	x := wefttest.Counting(rt, 2, 3)
	bad, later := x.Reshape(5), x.Sum(7)
	for i, err := range []error{
		bad.Exp().Sum().Transpose().Slice(weft.At(9)).To(rt.DefaultDevice()).Err(),
		x.Add(bad).Err(), bad.Add(later).Err(), bad.Add("x").Err(), weft.Where("x", x, bad).Err(),
		x.Slice(weft.By(bad)).Err(), bad.Reduce(0, weft.ReduceConfig{}).Err(),
		bad.Runtime().Zeros(weft.Int8, -1).Err(), bad.Runtime().Arange(weft.Int8).Err(), rt.Full(weft.Int8, bad).Err(),
		weft.FromSlice(bad.Runtime(), []int{1}, 2).Err(),
		weft.JIT(rt, (*weft.Array).MatMul)(x, bad).Err(), weft.JIT(bad.Runtime(), (*weft.Array).Exp)(x).Err(),
		bad.Wait(t.Context()), wefttest.ErrorOf(weft.ToSlice[float32](bad)), wefttest.ErrorOf(weft.Item[int8](bad)),
		weft.CopyTo(t.Context(), []bool{}, bad), weft.WriteRaw(t.Context(), io.Discard, bad),
	} {
		if !errors.Is(err, bad.Err()) {
			t.Errorf("case %d gives %v, want %v", i, err, bad.Err())
		}
	}
	if bad.Shape() != nil || bad.Rank() != 0 || bad.Size() != 0 || bad.Dim(0) != 0 || bad.DType() != 0 || bad.Device() != nil {
		t.Errorf("a failed array is a %v%v on %v", bad.DType(), bad.Shape(), bad.Device())
	}
}

func TestIndexOutOfRange(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		x := wefttest.Counting(rt, 5)
		take := func(in ...*weft.Array) *weft.Array { return in[0].Take(in[1], 0).Sum() }
		for _, bad := range (arrays{
			weft.FromSlice(rt, []int32{0, 5}), weft.FromSlice(rt, []int8{-6}),
			weft.FromSlice(rt, []int64{math.MinInt64}), weft.FromSlice(rt, []int64{1 << 32}),
			weft.FromSlice(rt, []uint64{math.MaxUint64}), weft.FromSlice(rt, []uint32{math.MaxUint32}),
			weft.FromSlice(rt, append(make([]int32, 100_000), 5)),
		}) {
			for _, y := range wefttest.BothWays(take, x, bad) {
				wefttest.ExpectFailure(t, y, weft.ErrIndex)
			}
		}
		for _, y := range wefttest.BothWays(take, x, weft.FromSlice(rt, []int8{-5, 4, -1})) {
			wefttest.Expect[float32](t, y, 8)
		}
	})
}

func TestReadingNeedsTheRightTypeAndSize(t *testing.T) {
	x := wefttest.Vector(testrt.Open(t), 1, 2)
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.ToSlice[float64](x)), weft.ErrDType, "to_slice", "float32", "float64", "AsType")
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.Item[float32](x)), weft.ErrShape, "item", "(2,)")
	wefttest.ExpectError(t, weft.CopyTo(t.Context(), make([]float32, 3), x), weft.ErrShape, "copy_to", "not 3")
	wefttest.ExpectError(t, weft.WriteRaw(t.Context(), nil, x), weft.ErrArgument, "writer")
}

func TestNilContexts(t *testing.T) {
	rt := testrt.Open(t)
	x, p := wefttest.Counting(rt, 2), weft.Compile(rt, func(in ...*weft.Array) arrays { return in })
	var none context.Context
	for _, err := range []error{
		x.Wait(none), weft.CopyTo(none, make([]float32, 2), x), weft.WriteRaw(none, io.Discard, x),
		wefttest.ErrorOf(p.Call(none, x)), wefttest.ErrorOf(p.Explain(none, x)),
	} {
		wefttest.ExpectError(t, err, weft.ErrArgument, "context")
	}
}

func TestNilAndZeroValuesNeverPanic(t *testing.T) {
	rt := testrt.Open(t)
	x := wefttest.Vector(rt, 1)
	for _, receiver := range []any{
		(*weft.Array)(nil), new(weft.Array), (*weft.Runtime)(nil), new(weft.Runtime), (*weft.Program)(nil), new(weft.Program),
		(*weft.Reduction)(nil), new(weft.Reduction), (*lang.Elementwise)(nil), new(lang.Elementwise),
	} {
		t.Run(fmt.Sprintf("%T", receiver), func(t *testing.T) {
			wefttest.CallEveryMethod(t, receiver, func(method string, result any) {
				var err error
				switch result := result.(type) {
				case *weft.Array:
					err = result.Err()
				case arrays:
					if method != "Apply" {
						return
					}
					err = result[0].Err()
				case *weft.Runtime:
					err = result.Ones(weft.Int8).Err()
				case *weft.Program:
					_, err = result.Call(t.Context(), x)
				default:
					return
				}
				if !errors.Is(err, weft.ErrArgument) {
					t.Errorf("%s gives %v", method, err)
				}
			}, t.Context(), rt.DefaultDevice(), weft.Float32, x, arrays{x}, []int{1})
		})
	}

	var none *weft.Runtime
	var noFunc func(*weft.Array) *weft.Array
	for _, err := range []error{
		weft.FromSlice(none, []int{1}).Err(), weft.FromSlice(none, []int{1}, 2).Err(),
		wefttest.ErrorOf(weft.ToSlice[int](nil)), wefttest.ErrorOf(weft.Item[int](new(weft.Array))), weft.WriteRaw(t.Context(), io.Discard, nil),
		weft.JIT(none, (*weft.Array).Exp)(x).Err(), weft.JIT(rt, noFunc)(x).Err(), weft.JIT(rt, (*weft.Array).Exp, nil)(nil).Err(),
		weft.JIT[func(...*weft.Array) arrays](rt, nil)()[0].Err(), wefttest.ErrorOf(weft.Compile(rt, nil).Call(t.Context())),
		weft.JIT(rt, func(*weft.Array) *weft.Array { return nil })(x).Err(),
		weft.Concat(0).Err(), weft.Stack(0).Err(), weft.Einsum("").Err(), wefttest.ErrorOf(weft.ResultType()), wefttest.ErrorOf(weft.ResultType(nil)),
	} {
		wefttest.ExpectError(t, err, weft.ErrArgument)
	}
	for _, bad := range (arrays{nil, new(weft.Array)}) {
		for _, in := range []arrays{{bad, x}, {x, bad}} {
			joined := arrays{weft.Concat(0, in...), weft.Stack(0, in...), weft.Einsum("i,i", in...)}
			for _, y := range slices.Concat(joined, weft.BroadcastArrays(in...), weft.MeshGrid(in...), bad.Unstack(0)) {
				wefttest.ExpectError(t, y.Err(), weft.ErrArgument)
			}
			wefttest.ExpectError(t, wefttest.ErrorOf(weft.ResultType(in[0], in[1])), weft.ErrArgument)
		}
	}
}

func TestNoTypesAndNoArrays(t *testing.T) {
	for _, bad := range []weft.DType{0, 99} {
		for _, err := range []error{wefttest.ErrorOf(weft.ResultType(bad)), wefttest.ErrorOf(weft.FloatInfoOf(bad)), wefttest.ErrorOf(weft.IntInfoOf(bad))} {
			wefttest.ExpectError(t, err, weft.ErrDType)
		}
		if weft.CanCast(bad, weft.Float64) || weft.CanCast(weft.Bool, bad) || weft.CanCast(bad, bad) {
			t.Errorf("%v can be cast", bad)
		}
	}
	if shape, err := weft.BroadcastShapes(); len(shape)+len(weft.BroadcastArrays())+len(weft.MeshGrid()) > 0 || err != nil {
		t.Errorf("nothing broadcasts to %v (error %v)", shape, err)
	}
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.BroadcastShapes(nil, []int{-1})), weft.ErrShape)
}

func TestZeroArgumentsNeverPanic(t *testing.T) {
	rt := testrt.Open(t)
	use := func(method string, result any) {
		if x, ok := result.(*weft.Array); ok && x == nil {
			t.Errorf("%s gives a nil array", method)
		}
	}
	wefttest.CallEveryMethod(t, wefttest.Counting(rt, 2, 2), use, new(weft.Array), new(weft.Device), []weft.Index{{}})
	wefttest.CallEveryMethod(t, weft.Compile(rt, func(in ...*weft.Array) arrays { return in }), use, t.Context(), arrays{nil})
	wefttest.CallEveryMethod(t, rt, use, new(weft.Array), new(weft.Device), []weft.Operand{nil})
}

func TestBadIndexIsNamed(t *testing.T) { testrt.EachISA(t, wefttest.BadIndices) }
