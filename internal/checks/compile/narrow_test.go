package compile

import (
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/nn"
)

// Each sum needs more bits than its operands have.
func TestMatMulAsSumsHalvesInFloat32(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for _, half := range []weft.DType{weft.Float16, weft.BFloat16} {
			x, w := rt.Full(half, 255, 2, 33), rt.Full(half, 127, 33)
			product := func(in ...*weft.Array) *weft.Array { return in[0].MatMulAs(in[1], weft.Float32) }
			wefttest.ExpectEqual(t, wefttest.BothWays(product, x, w), []float32{33 * 255 * 127, 33 * 255 * 127})
		}
	})
}

func TestMatMulAsGradients(t *testing.T) {
	rt := testrt.Open(t)
	x := weft.FromSlice(rt, []float32{1, 2, 3, 4, 5, 6}, 2, 3).AsType(weft.BFloat16)
	for _, weights := range []weft.DType{weft.BFloat16, weft.Int8} {
		w := weft.FromSlice(rt, []int8{1, -2, 3, 4, -128, 6}, 3, 2).AsType(weights)
		slope := wefttest.SlopeOf(func(x *weft.Array) *weft.Array { return x.MatMulAs(w, weft.Float32) })
		for _, got := range []*weft.Array{slope(x), weft.JIT(rt, slope)(x)} {
			wefttest.ExpectSame(t, got, weft.FromSlice(rt, []float32{-1, 7, -122, -1, 7, -122}, 2, 3).AsType(weft.BFloat16))
		}
	}
}

func TestMatMulAsRefusesToLoseAKind(t *testing.T) {
	rt := testrt.Open(t)
	bytes, floats := rt.Ones(weft.Int8, 2, 2), rt.Ones(weft.Float16, 2, 2)
	wefttest.ExpectFailure(t, bytes.MatMulAs(floats, weft.Int32), weft.ErrDType, "matmul", "float16 in int32")
	wefttest.ExpectFailure(t, bytes.MatMulAs(bytes, weft.Uint32), weft.ErrDType, "int8 in uint32")
	wefttest.ExpectFailure(t, bytes.MatMulAs(bytes, 99), weft.ErrDType, "matmul")
	wefttest.ExpectFailure(t, bytes.MatMulAs(rt.Ones(weft.Int8, 3), weft.Int32), weft.ErrShape, "inner lengths")
}

// Small weights would otherwise be widened once, and large ones summed in each call for the zero point.
func TestQuantisedLayerIsOneKernelOfDotProducts(t *testing.T) {
	rt, r := openPacking(t), rand.New(rand.NewPCG(18, 2))
	explain := func(f func(in ...*weft.Array) *weft.Array, args ...*weft.Array) string {
		text, err := weft.Compile(rt, wefttest.Single(f)).Explain(t.Context(), args...)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for _, n := range []int{64, 512} {
		x, w := wefttest.Whole(rt, r, weft.Uint8, 32, n), wefttest.Whole(rt, r, weft.Int8, n, n)
		layer := func(in ...*weft.Array) *weft.Array {
			return in[0].AsType(weft.Int32).Sub(3).MatMulAs(in[1], weft.Int32)
		}
		if !strings.Contains(explain(layer, x, w), "dot-products") {
			t.Skip("this processor has no dot products")
		}
		text := explain(func(in ...*weft.Array) *weft.Array { return layer(in[0], w) }, x)
		if strings.Count(text, "dot-products") != 1 || strings.Contains(text, "; then") && strings.Contains(text, "avx") {
			t.Errorf("with %d × %d weights:\n%s", n, n, text)
		}
	}
}

// Where the only instruction takes one operand of each signedness, the weights would otherwise be summed in each call.
// Without a zero point, the image would be stored as int32.
func TestBytesOfAnySignAreOneKernelOfDotProducts(t *testing.T) {
	rt, r := openPacking(t), rand.New(rand.NewPCG(18, 5))
	stages := func(f func(...*weft.Array) *weft.Array, x *weft.Array) int {
		text, err := weft.Compile(rt, wefttest.Single(f)).Explain(t.Context(), x)
		if err != nil {
			t.Fatal(err)
		}
		return strings.Count(text, "dot-products")
	}
	var want int
	for i, types := range [][2]weft.DType{{weft.Uint8, weft.Int8}, {weft.Int8, weft.Int8}, {weft.Uint8, weft.Uint8}, {weft.Int8, weft.Uint8}} {
		for _, zero := range []int{3, 0} {
			x, w := wefttest.Whole(rt, r, types[0], 1, 32, 9, 8), wefttest.Whole(rt, r, types[1], 32, 32, 3, 3)
			layer := func(in ...*weft.Array) *weft.Array {
				image := in[0].AsType(weft.Int32)
				if zero != 0 {
					image = image.Sub(zero)
				}
				return nn.Conv2d(image, w.AsType(weft.Int32), nil, nn.ConvConfig{Padding: []int{1}})
			}
			wefttest.ExpectSame(t, weft.JIT(rt, wefttest.Single(layer))(x)[0], layer(x))
			if got := stages(layer, x); i == 0 && zero != 0 {
				want = got
			} else if got != want && runtime.GOARCH == "amd64" {
				t.Errorf("%v with the zero point %d takes %d stages of dot products, want %d", types, zero, got, want)
			}
		}
	}
}

func TestComputedBytesAreStoredAsBytesForAProduct(t *testing.T) {
	rt, r := openPacking(t), rand.New(rand.NewPCG(18, 6))
	hasDots := func(operand func(x *weft.Array) *weft.Array, x *weft.Array) bool {
		product := func(in ...*weft.Array) *weft.Array { return operand(in[0]).MatMul(operand(in[1])) }
		text, err := weft.Compile(rt, wefttest.Single(product)).Explain(t.Context(), x, x)
		return err == nil && strings.Contains(text, "dot-products")
	}
	steps := func(x *weft.Array) *weft.Array { return x.AsType(weft.Int32).Sub(3) }
	quantised := func(x *weft.Array) *weft.Array { return steps(x.Exp().Round().AsType(weft.Uint8)) }
	if hasDots(steps, wefttest.Whole(rt, r, weft.Uint8, 128, 128)) && !hasDots(quantised, wefttest.Whole(rt, r, weft.Float32, 128, 128)) {
		t.Error("the work before the bytes has cost the dot products")
	}
}

// The padding stands for the zero point, whether or not a byte can hold that.
func TestQuantisedConvolutionMatchesEagerOne(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(18, 3))
	for i, zero := range []int{0, 7, 255, 256, -1, 128} {
		x, w := wefttest.Whole(rt, r, weft.Uint8, 2, 8, 9, 8), wefttest.Whole(rt, r, weft.Int8, 18, 8, 3, 3)
		layer := func(x *weft.Array) *weft.Array {
			c := nn.ConvConfig{Padding: []int{1, 2}, Stride: []int{1 + i%2, 1}, ChannelsLast: i%3 == 1}
			return nn.Conv2d(x.AsType(weft.Int32).Sub(zero), w.AsType(weft.Int32), nil, c)
		}
		wefttest.ExpectSame(t, weft.JIT(rt, layer)(x), layer(x))
	}
}

func TestAConvolutionsZeroPointMayBeAnArray(t *testing.T) {
	rt, r := openPacking(t), rand.New(rand.NewPCG(18, 4))
	layer := func(in ...*weft.Array) *weft.Array {
		return nn.Conv2d(in[0].AsType(weft.Int32).Sub(in[1]), in[2].AsType(weft.Int32), nil, nn.ConvConfig{Padding: []int{1}})
	}
	x, zero, w := wefttest.Whole(rt, r, weft.Uint8, 2, 16, 9, 8), rt.Full(weft.Uint8, 200, 1), wefttest.Whole(rt, r, weft.Int8, 32, 16, 3, 3)
	hasDots := func(f func(...*weft.Array) *weft.Array, args ...*weft.Array) bool {
		text, err := weft.Compile(rt, wefttest.Single(f)).Explain(t.Context(), args...)
		return err == nil && strings.Contains(text, "dot-products")
	}
	want := hasDots(func(in ...*weft.Array) *weft.Array {
		return nn.Conv2d(in[0].AsType(weft.Int32), w.AsType(weft.Int32), nil, nn.ConvConfig{})
	}, x)
	for _, f := range []func(...*weft.Array) *weft.Array{layer, func(in ...*weft.Array) *weft.Array { return layer(in[0], in[1], w) }} {
		wefttest.ExpectSame(t, weft.JIT(rt, wefttest.Single(f))(x, zero, w)[0], layer(x, zero, w))
		if hasDots(f, x, zero, w) != want {
			t.Error("the zero point has cost the dot products")
		}
	}
}
