package nn_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tree"
)

func TestQuantizeAsPyTorch(t *testing.T) {
	d := torchtest.NewDraw(t, torchtest.Open(t))
	for i, q := range []weft.DType{weft.Int8, weft.Uint8, weft.Int32} {
		// Multiples of half a step are ties, and the largest numbers are out of range for a byte. Some builds of PyTorch add
		// the zero point before they round and others after, so they agree on ties only if it is even.
		x := weft.Concat(0, d.Normal(3, 4, 5).Mul(20), d.Ints(-99, 99, 3, 4, 5).AsType(weft.Float32).Mul(0.125))
		torchtest.Check(t, torchtest.Case{
			GoAll: func(in ...*weft.Array) []*weft.Array {
				whole, each := nn.QuantizePerTensor(in[0], 0.25, 6, q), nn.QuantizePerChannel(in[0], in[1], in[2], -2, q)
				return []*weft.Array{whole, each, nn.DequantizePerTensor(whole, 0.25, 6), nn.DequantizePerChannel(each, in[1], in[2], 1)}
			},
			Torch: fmt.Sprintf(`def f(x, scales, zeros):
    whole, each = torch.quantize_per_tensor(x, 0.25, 6, torch.%[1]s), torch.quantize_per_channel(x, scales, zeros, 1, torch.%[1]s)
    return whole.int_repr(), each.int_repr(), whole.dequantize(), each.dequantize()`, []string{"qint8", "quint8", "qint32"}[i]),
			In:     []*weft.Array{x, d.Uniform(0.1, 0.5, 4), d.Ints(0, 100, 4)},
			NoGrad: true, Native: true,
		})
	}
}

func TestQuantizeRoundsBeforeItAddsTheZeroPoint(t *testing.T) {
	rt := torchtest.Open(t)
	x := rt.Arange(weft.Float32, 1200).Sub(600).Mul(0.125)
	for _, q := range []struct {
		dtype     weft.DType
		low, high float64
	}{{weft.Int8, -128, 127}, {weft.Uint8, 0, 255}, {weft.Int32, math.MinInt32, math.MaxInt32}} {
		got := elementsOf(t, nn.QuantizePerTensor(x, 0.25, 3, q.dtype))
		for i, v := range elementsOf(t, x) {
			if want := min(max(math.RoundToEven(v/0.25)+3, q.low), q.high); got[i] != want {
				t.Fatalf("%v gives %v as %v, want %v", v, got[i], q.dtype, want)
			}
		}
	}
}

// groupedShapes has rows on both sides of the change of method, and features that do not fill their groups and panels.
var groupedShapes = []struct {
	rows, in, out int
	nn.PerGroupConfig
}{
	{1, 128, 64, nn.PerGroupConfig{}},
	{19, 75, 70, nn.PerGroupConfig{ZeroPoints: true}},
	{3, 100, 45, nn.PerGroupConfig{Bits: 8, Size: 64, ZeroPoints: true}},
	{1, 300, 33, nn.PerGroupConfig{Size: 128, ZeroPoints: true}},
	{16, 50, 7, nn.PerGroupConfig{Size: nn.WholeRow}},
	{40, 64, 96, nn.PerGroupConfig{Bits: 8, Size: nn.WholeRow}},
	{1, 1, 1, nn.PerGroupConfig{Bits: 8}},
	{2, 1100, 40, nn.PerGroupConfig{Size: 8}},
}

// unpackInTorch is the documented format of a grouped weight.
const unpackInTorch = `def f(x, bias, codes, scales, zeros):
    bits, features, out = %d, %d, %d
    codes = (codes.long()[:, :, None, :] >> torch.arange(0, 32, bits)[:, None] & (1 << bits) - 1).flatten(1, 2)
    spread = lambda v: v.repeat_interleave(codes.shape[1] // v.shape[1], 1)
    w = (codes - (1 << bits - 1 if zeros is None else spread(zeros))) * spread(scales)
    w = w.transpose(1, 2).flatten(0, 1)[:out, :features]
    return F.linear(x, w, bias), w`

func TestGroupedLinearAsPyTorch(t *testing.T) {
	d := torchtest.NewDraw(t, torchtest.Open(t))
	for i, s := range groupedShapes {
		if testing.Short() && i > 1 {
			break
		}
		t.Run(fmt.Sprint(s), func(t *testing.T) {
			w := nn.QuantizePerGroup(d.Normal(s.out, s.in), s.PerGroupConfig)
			in := []*weft.Array{d.Normal(s.rows, 1, s.in), d.Normal(s.out), w.Codes.Bitcast(weft.Int32), w.Scales, w.ZeroPoints}
			torchtest.Check(t, torchtest.Case{
				GoAll: func(in ...*weft.Array) []*weft.Array {
					w := w
					if w.Codes, w.Scales = in[2], in[3]; s.ZeroPoints {
						w.ZeroPoints = in[4]
					}
					return []*weft.Array{nn.GroupedLinear(in[0], w, in[1]), nn.DequantizePerGroup(w)}
				},
				Torch: fmt.Sprintf(unpackInTorch, w.Bits, s.in, s.out),
				In:    in,
			})
		})
	}
}

func elementsOf(t *testing.T, x *weft.Array) []float64 {
	t.Helper()
	values, err := weft.ToSlice[float64](x.AsType(weft.Float64))
	if err != nil {
		t.Fatal(err)
	}
	return values
}

// unpackInGo returns the element of w at each position, and its group's scale.
func unpackInGo(t *testing.T, w nn.GroupedWeight) func(out, in int) (weight, scale float64) {
	codes, scales, zeros := elementsOf(t, w.Codes), elementsOf(t, w.Scales), []float64(nil)
	if w.ZeroPoints != nil {
		zeros = elementsOf(t, w.ZeroPoints)
	}
	words, groups, width, perWord := w.Codes.Shape()[1], w.Scales.Shape()[1], w.Codes.Shape()[2], 32/w.Bits
	return func(out, in int) (float64, float64) {
		word := uint32(codes[(out/width*words+in/perWord)*width+out%width])
		group, zero := (out/width*groups+in/perWord/(words/groups))*width+out%width, float64(int(1)<<(w.Bits-1))
		if zeros != nil {
			zero = zeros[group]
		}
		return (float64(word>>(in%perWord*w.Bits)%(1<<w.Bits)) - zero) * scales[group], scales[group]
	}
}

func TestGroupedWeightsAgainstGo(t *testing.T) {
	rt := torchtest.Open(t)
	d := torchtest.NewDraw(t, rt)
	for i, s := range groupedShapes {
		if testing.Short() && i > 0 {
			break
		}
		t.Run(fmt.Sprint(s), func(t *testing.T) {
			// Some rows are all zeros, and some all positive.
			floats, x := d.Normal(s.out, s.in).Add(d.Ints(0, 2, s.out, 1).Mul(5).AsType(weft.Float32)), d.Normal(s.rows, s.in)
			floats = floats.Mul(d.Ints(0, 5, s.out, 1).AsType(weft.Float32))
			w := nn.QuantizePerGroup(floats, s.PerGroupConfig)
			closedOver := weft.JIT(rt, func(x *weft.Array) *weft.Array { return nn.GroupedLinear(x, w, nil) })
			at, original, xs, got := unpackInGo(t, w), elementsOf(t, floats), elementsOf(t, x), elementsOf(t, closedOver(x))
			size := w.Codes.Shape()[1] / w.Scales.Shape()[1] * 32 / w.Bits
			for i, want := range original {
				first := i % s.in / size * size
				group := original[i-i%s.in:][first:min(first+size, s.in)]
				low, high := min(slices.Min(group), 0), max(slices.Max(group), 0)
				if !s.ZeroPoints {
					low, high = min(low, -high), max(high, -low)
				}
				weight, scale := at(i/s.in, i%s.in)
				if math.Abs(scale*float64(int(1)<<w.Bits-1)-(high-low)) > 1e-6*(high-low) || !(math.Abs(weight-want) <= 0.5001*scale) || want == 0 && weight != 0 {
					t.Fatalf("element %d was %v, and is %v with the scale %v", i, want, weight, scale)
				}
			}
			for i := range got {
				var want, bound float64
				for k, v := range xs[i/s.out*s.in:][:s.in] {
					weight, scale := at(i%s.out, k)
					want, bound = want+v*weight, bound+math.Abs(v)*math.Ldexp(scale, w.Bits-22)
				}
				if !(math.Abs(got[i]-want) <= bound) {
					t.Fatalf("result %d is %v, want %v within %v", i, got[i], want, bound)
				}
			}
		})
	}
}

func TestGroupedWeightsAreNeverStoredAsFloats(t *testing.T) {
	skipIfShort(t)
	const in, out = 1024, 1024
	for _, c := range []nn.PerGroupConfig{{}, {Bits: 8, ZeroPoints: true}} {
		rt := torchtest.Open(t)
		w := nn.GroupedWeight{Bits: cmp.Or(c.Bits, 4), Scales: rt.Ones(weft.Float16, out/32, in/32, 32).Copy()}
		if w.Codes = rt.Ones(weft.Uint32, out/32, in*w.Bits/32, 32).Copy(); c.ZeroPoints {
			w.ZeroPoints = w.Scales.AsType(weft.Uint8)
		}
		layer := weft.Grad(func(x ...*weft.Array) []*weft.Array {
			return []*weft.Array{nn.GroupedLinear(x[0], w, nil).Square().Sum()}
		}, weft.GradConfig{})
		for _, rows := range []int{1, 20} {
			x := rt.Ones(weft.Float32, rows, in).Copy()
			if err := weft.JIT(rt, layer)(x)[0].Wait(context.Background()); err != nil {
				t.Fatal(err)
			}
			if peak := x.Device().Allocator().Stats().Peak; peak > 3*in*out {
				t.Errorf("%+v, %d rows: the peak is %d bytes, and the floats would take %d", c, rows, peak, 4*in*out)
			}
		}
	}
}

func TestGroupedWeightsAreTrees(t *testing.T) {
	rt := torchtest.Open(t)
	d := torchtest.NewDraw(t, rt)
	type layer struct {
		X      *weft.Array
		Weight nn.GroupedWeight
	}
	l := layer{d.Normal(4, 40), nn.QuantizePerGroup(d.Normal(9, 40), nn.PerGroupConfig{})}
	saved, err := tree.ToMap(l)
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := tree.FromMap(layer{l.X, nn.QuantizePerGroup(rt.Zeros(weft.Float32, 9, 40), nn.PerGroupConfig{})}, saved)
	if err != nil {
		t.Fatal(err)
	}
	eachRow := tree.JIT(rt, func(l layer) *weft.Array {
		return weft.VMap(func(x ...*weft.Array) []*weft.Array {
			return []*weft.Array{nn.GroupedLinear(x[0], l.Weight, nil)}
		}, weft.VMapConfig{})(l.X)[0]
	})
	want := l.X.MatMul(nn.DequantizePerGroup(l.Weight).Transpose())
	if off := elementsOf(t, eachRow(loaded).Sub(want).Abs().Max())[0]; !(off < 1e-4) {
		t.Errorf("the results are off by %v", off)
	}
}

func TestGroupedLinearOfNothing(t *testing.T) {
	rt := torchtest.Open(t)
	for _, s := range [][3]int{{0, 8, 3}, {2, 0, 3}, {2, 8, 0}} {
		w := nn.QuantizePerGroup(rt.Ones(weft.Float32, s[2], s[1]), nn.PerGroupConfig{ZeroPoints: true})
		y := nn.GroupedLinear(rt.Ones(weft.Float32, s[0], s[1]), w, rt.Ones(weft.Float32, s[2]))
		if sum := elementsOf(t, y.Sum())[0]; sum != float64(s[0]*s[2]) || fmt.Sprint(y.Shape()) != fmt.Sprint([]int{s[0], s[2]}) {
			t.Errorf("%v: shape %v and sum %v", s, y.Shape(), sum)
		}
	}
}

func TestQuantizeErrors(t *testing.T) {
	rt := torchtest.Open(t)
	floats := func(shape ...int) *weft.Array { return rt.Ones(weft.Float32, shape...) }
	ints, good := rt.Ones(weft.Int8, 3), nn.QuantizePerGroup(floats(3, 64), nn.PerGroupConfig{})
	with := func(change func(*nn.GroupedWeight)) *weft.Array {
		w := good
		change(&w)
		return nn.DequantizePerGroup(w)
	}
	for _, c := range []struct {
		got  *weft.Array
		kind error
		says string
	}{
		{nn.QuantizePerTensor(ints, 1, 0, weft.Int8), weft.ErrDType, "must be floats"},
		{nn.QuantizePerTensor(floats(3), 1, 0, weft.Float16), weft.ErrDType, "integers of 8 or 16 bits"},
		{nn.QuantizePerTensor(floats(3), 0, 0, weft.Int8), weft.ErrArgument, "scale must be positive"},
		{nn.QuantizePerTensor(floats(3), 1, 128, weft.Int8), weft.ErrArgument, "zero point 128 is out of range"},
		{nn.QuantizePerTensor(floats(3), 1, 0.5, weft.Int8), weft.ErrDType, "zero points must be integers"},
		{nn.DequantizePerTensor(ints, floats(3), 0), weft.ErrShape, "one scale"},
		{nn.QuantizePerChannel(floats(3, 2), floats(3), ints, 1, weft.Int8), weft.ErrShape, "has 2 channels"},
		{nn.QuantizePerGroup(floats(8), nn.PerGroupConfig{}).Codes, weft.ErrShape, "(out, in)"},
		{nn.QuantizePerGroup(nil, nn.PerGroupConfig{}).Codes, weft.ErrArgument, "nil"},
		{nn.QuantizePerGroup(floats(3, 8), nn.PerGroupConfig{Bits: 3}).Codes, weft.ErrArgument, "4 or 8 bits"},
		{nn.QuantizePerGroup(floats(3, 8), nn.PerGroupConfig{Size: 12}).Codes, weft.ErrArgument, "multiple of 8"},
		{nn.GroupedLinear(floats(2, 60), good, nil), weft.ErrShape, "takes 64 input features"},
		{nn.GroupedLinear(floats(64), good, floats(4)), weft.ErrShape, "gives 3 output features"},
		{nn.GroupedLinear(floats(64), nn.GroupedWeight{}, nil), weft.ErrArgument, "nil"},
		{with(func(w *nn.GroupedWeight) { w.Codes = floats(1, 8, 3) }), weft.ErrDType, "packed in uint32"},
		{with(func(w *nn.GroupedWeight) { w.Scales = floats(2, 3) }), weft.ErrShape, "(panels, groups, width)"},
		{with(func(w *nn.GroupedWeight) { w.Scales = floats(1, 3, 3) }), weft.ErrShape, "do not divide into 3 groups"},
		{with(func(w *nn.GroupedWeight) { w.ZeroPoints = ints }), weft.ErrShape, "the zero points have shape"},
		{with(func(w *nn.GroupedWeight) { w.In = 32 }), weft.ErrShape, "32 input features do not make 2 groups of 32"},
		{with(func(w *nn.GroupedWeight) { w.Out = 4 }), weft.ErrShape, "4 output features"},
	} {
		if err := c.got.Err(); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %v with %q", err, c.kind, c.says)
		}
	}
}
