package nn_test

import (
	"math"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/nn"
)

func TestImageOpsInOtherTypes(t *testing.T) {
	d := torchtest.NewDraw(t, torchtest.Open(t))
	for _, d.Type = range firstIfShort(weft.Float16, weft.BFloat16, weft.Float64) {
		torchtest.Check(t, torchtest.Case{
			GoAll: func(in ...*weft.Array) []*weft.Array {
				return []*weft.Array{
					nn.Conv2d(in[0], in[1], in[2], halving), nn.ConvTranspose2d(in[0], in[1], in[2], halving), nn.MaxPool2d(in[0], overlaps),
					nn.AvgPool2d(in[0], overlaps), nn.Interpolate(in[0], nn.InterpolateConfig{Size: []int{9}, Mode: nn.ModeCubic}),
				}
			},
			Torch: `lambda x, w, b: (F.conv2d(x, w, b, 2, 1), F.conv_transpose2d(x, w, b, 2, 1), F.max_pool2d(x, 3, 2, 1),
				F.avg_pool2d(x, 3, 2, 1), F.interpolate(x, 9, mode="bicubic"))`,
			In: []*weft.Array{d.Normal(2, 3, 6, 7), d.Normal(3, 3, 3, 3), d.Normal(3)},
		})
	}

	x, w := weft.FromSlice(d.Runtime, []int8{-100, -3, -7}).Reshape(1, 1, 3), weft.FromSlice(d.Runtime, []int32{2, 1}).Reshape(1, 1, 2)
	wefttest.Expect[int32](t, nn.Conv1d(x, w, nil, nn.ConvConfig{Same: true}), -203, -13, -14)
	wefttest.Expect[int32](t, nn.ConvTranspose1d(x, w, nil, nn.ConvConfig{}), -200, -106, -17, -7)
	wefttest.Expect[int8](t, nn.MaxPool1d(x, nn.PoolConfig{KernelSize: []int{2}, Padding: []int{1}}), -100, -3)
	wefttest.Expect[int8](t, nn.Interpolate(x, nn.InterpolateConfig{Size: []int{4}}), -100, -100, -3, -7)
}

func TestMaxPoolBesideInfinityAndNaN(t *testing.T) {
	rt := torchtest.Open(t)
	low, nan := float32(math.Inf(-1)), float32(math.NaN())
	x := wefttest.Vector(rt, low, low, 1, nan, 2, 2, 2).Reshape(1, 7)
	pool := func(x *weft.Array) *weft.Array { return nn.MaxPool1d(x, overlaps) }
	wefttest.ExpectSame(t, pool(x), wefttest.Vector(rt, low, nan, nan, 2).Reshape(1, 4))
	// The padding ties with the first element, but never takes its gradient.
	wefttest.Expect[float32](t, wefttest.SlopeOf(pool)(x), 1, 0, 0, 2, 0, 1, 0)
	_, indices := nn.MaxPool1dWithIndices(x, overlaps)
	wefttest.Expect[int64](t, indices, 0, 3, 3, 5)
	_, indices = nn.MaxPool1dWithIndices(rt.Ones(weft.Int8, 1, 2), nn.PoolConfig{KernelSize: []int{2}, Dilation: []int{3}, Padding: []int{1}})
	wefttest.Expect[int64](t, indices, -1) // both taps are padding
}

func TestImageOpsOnNothing(t *testing.T) {
	rt := torchtest.Open(t)
	none, w := rt.Ones(weft.Float32, 0, 4, 8, 7), rt.Ones(weft.Float32, 6, 4, 3, 3)
	all := hourglassAndGradients(none, w)
	wefttest.ExpectShape(t, all[0], 0, 4, 8, 7)
	wefttest.ExpectSame(t, all[1], w.Mul(0))
	wefttest.ExpectShape(t, all[2], 0, 4, 8, 8)
	_, indices := nn.MaxPool2dWithIndices(none, overlaps)
	wefttest.ExpectShape(t, indices, 0, 4, 4, 4)
	wefttest.ExpectShape(t, nn.AdaptiveMaxPool2d(none, nn.AdaptivePoolConfig{OutputSize: []int{3}}), 0, 4, 3, 3)
	wefttest.ExpectShape(t, nn.Interpolate(none, nn.InterpolateConfig{ScaleFactor: []float64{2}}), 0, 4, 16, 14)
	wefttest.ExpectShape(t, nn.Interpolate(none, nn.InterpolateConfig{Size: []int{3}, Mode: nn.ModeLinear}), 0, 4, 3, 3)

	noChannels, bias := rt.Ones(weft.Float32, 1, 0, 2), wefttest.Vector(rt, 5)
	wefttest.Expect[float32](t, nn.Conv1d(noChannels, rt.Ones(weft.Float32, 1, 0, 1), bias, nn.ConvConfig{}), 5, 5)
	wefttest.Expect[float32](t, nn.ConvTranspose1d(noChannels, rt.Ones(weft.Float32, 0, 1, 2), bias, nn.ConvConfig{}), 5, 5, 5)
	// The stride steps over the whole image.
	one := rt.Ones(weft.Float32, 1, 1, 1)
	wefttest.Expect[float32](t, nn.Conv1d(one, one, bias, nn.ConvConfig{Stride: []int{2}, Padding: []int{1}}), 5, 5)
}

func TestImageOpsRefuse(t *testing.T) {
	rt := torchtest.Open(t)
	ones := func(shape ...int) *weft.Array { return rt.Ones(weft.Float32, shape...) }
	x, w, two, huge := ones(2, 4, 5, 5), ones(6, 4, 3, 3), []int{2}, []int{math.MaxInt32}
	conv := func(c nn.ConvConfig) *weft.Array { return nn.Conv2d(x, w, nil, c) }
	transposed := func(c nn.ConvConfig) *weft.Array { return nn.ConvTranspose2d(x, ones(4, 1, 3, 3), nil, c) }
	resize := func(c nn.InterpolateConfig) *weft.Array { return nn.Interpolate(x, c) }
	for kind, failures := range map[error]map[string]*weft.Array{
		weft.ErrShape: {
			"conv2d: the input has shape (5, 5), but needs the axes (batch, channels, height, width)": nn.Conv2d(ones(5, 5), w, nil, nn.ConvConfig{}),
			"(batch, length, channels)":      nn.Conv1d(x, w, nil, nn.ConvConfig{ChannelsLast: true}),
			"the weight has shape (6, 4)":    nn.Conv2d(x, ones(6, 4), nil, nn.ConvConfig{}),
			"an empty kernel":                nn.Conv2d(x, ones(6, 4, 0, 3), nil, nn.ConvConfig{}),
			"an empty spatial axis":          nn.Conv2d(ones(4, 0, 5), w, nil, nn.ConvConfig{}),
			"with Groups = 2 needs 8":        conv(nn.ConvConfig{Groups: 2}),
			"do not divide into 4 groups":    conv(nn.ConvConfig{Groups: 4}),
			"there are 6 output channels":    nn.Conv2d(x, w, ones(4), nn.ConvConfig{}),
			"spans 7 does not fit axis 2":    conv(nn.ConvConfig{Dilation: []int{3}}),
			"conv_transpose2d: the input":    nn.ConvTranspose2d(x, w, nil, nn.ConvConfig{}),
			"the padding takes 8 elements":   transposed(nn.ConvConfig{Padding: []int{4}}),
			"exceeds the limit":              conv(nn.ConvConfig{Padding: huge, Stride: huge}),
			"exceeds the limit of":           transposed(nn.ConvConfig{Stride: huge}),
			"max_pool2d: a window that":      nn.MaxPool2d(x, nn.PoolConfig{KernelSize: []int{6}}),
			"adaptive_avg_pool1d: the input": nn.AdaptiveAvgPool1d(x, nn.AdaptivePoolConfig{OutputSize: two}),
			"1 to 3 spatial axes":            nn.Interpolate(ones(2, 2), nn.InterpolateConfig{Size: two}),
			"interpolate: shape":             resize(nn.InterpolateConfig{Size: huge}),
		},
		weft.ErrArgument: {
			"Stride must be between 1":     conv(nn.ConvConfig{Stride: []int{0}}),
			"Padding must be between 0":    conv(nn.ConvConfig{Padding: []int{-1}}),
			"Dilation has 3 values":        conv(nn.ConvConfig{Dilation: []int{1, 1, 1}}),
			"Groups must be":               conv(nn.ConvConfig{Groups: -1}),
			"Same chooses the padding":     conv(nn.ConvConfig{Same: true, Padding: two}),
			"only for a transposed":        conv(nn.ConvConfig{OutputPadding: two}),
			"less than the stride":         transposed(nn.ConvConfig{Stride: two, OutputPadding: two}),
			"KernelSize must be given":     nn.AvgPool2d(x, nn.PoolConfig{}),
			"more than half of a window":   nn.MaxPool2d(x, nn.PoolConfig{KernelSize: []int{3}, Padding: two}),
			"holds the whole of a window":  nn.MaxPool2d(x, nn.PoolConfig{KernelSize: two, PaddingAfter: two}),
			"only for an average":          nn.MaxPool2d(x, nn.PoolConfig{KernelSize: two, Divisor: 2}),
			"either Size or ScaleFactor":   resize(nn.InterpolateConfig{}),
			"ScaleFactor has 3 values":     resize(nn.InterpolateConfig{ScaleFactor: []float64{1, 1, 1}}),
			"a ScaleFactor of NaN":         resize(nn.InterpolateConfig{ScaleFactor: []float64{math.NaN()}}),
			"AlignCorners is only for":     resize(nn.InterpolateConfig{Size: two, AlignCorners: true}),
			"interpolate: 9 is not a mode": resize(nn.InterpolateConfig{Size: two, Mode: 9}),
			"nil":                          nn.Conv2d(x, nil, nil, nn.ConvConfig{}),
		},
		weft.ErrDType: {
			"avg_pool2d":  nn.AvgPool2d(x.AsType(weft.Int32), nn.PoolConfig{KernelSize: two}),
			"max_pool2d":  nn.MaxPool2d(x.AsType(weft.Bool), nn.PoolConfig{KernelSize: two}),
			"interpolate": nn.Interpolate(x.AsType(weft.Uint8), nn.InterpolateConfig{Size: two, Mode: nn.ModeLinear}),
		},
	} {
		for message, y := range failures {
			wefttest.ExpectFailure(t, y, kind, message)
		}
	}
}
