package nn_test

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/nn"
)

var (
	halving  = nn.ConvConfig{Stride: []int{2}, Padding: []int{1}}
	overlaps = nn.PoolConfig{KernelSize: []int{3}, Stride: []int{2}, Padding: []int{1}}
)

// hourglass takes an image of 4 channels down and up again, with one weight of shape (6, 4, 3, 3). It keeps integers exact.
func hourglass(in ...*weft.Array) *weft.Array {
	y := nn.MaxPool2d(nn.Conv2d(in[0], in[1], nil, halving), overlaps)
	y = nn.AvgPool2d(y, nn.PoolConfig{KernelSize: []int{2}, Stride: []int{1}, Same: true})
	return nn.ConvTranspose2d(y, in[1], nil, nn.ConvConfig{Stride: []int{4}, Same: true})
}

// gradientsOf returns the function that gives the gradients of the sum of f, for its first two arguments.
func gradientsOf(f func(in ...*weft.Array) *weft.Array) func(in ...*weft.Array) []*weft.Array {
	return weft.Grad(wefttest.Single(func(in ...*weft.Array) *weft.Array { return f(in...).Sum() }), weft.GradConfig{Args: []int{0, 1}})
}

func hourglassAndGradients(in ...*weft.Array) []*weft.Array {
	return append(gradientsOf(hourglass)(in...), hourglass(in...))
}

func TestImageOpsToSecondOrder(t *testing.T) {
	skipIfShort(t)
	d := torchtest.NewDraw(t, torchtest.Open(t))
	torchtest.Check(t, torchtest.Case{
		GoAll: gradientsOf(func(in ...*weft.Array) *weft.Array {
			c := nn.ConvConfig{Stride: []int{2, 1}, Padding: []int{1}, Groups: 2}
			y := nn.MaxPool2d(nn.Conv2d(in[0], in[1], nil, c).Mul(0.3).Tanh(), overlaps)
			y = nn.AvgPool2d(nn.ConvTranspose2d(y, in[1], nil, c).Mul(0.3).Sin(), overlaps)
			return nn.Interpolate(y, nn.InterpolateConfig{Size: []int{4}, Mode: nn.ModeLinear}).Square()
		}),
		Torch: `
def f(x, w):
    x, w = x.requires_grad_(), w.requires_grad_()
    c = dict(stride=(2, 1), padding=1, groups=2)
    y = F.max_pool2d((F.conv2d(x, w, **c) * 0.3).tanh(), 3, 2, 1)
    y = F.avg_pool2d((F.conv_transpose2d(y, w, **c) * 0.3).sin(), 3, 2, 1)
    return torch.autograd.grad(F.interpolate(y, 4, mode="bilinear").square().sum(), (x, w), create_graph=True)`,
		In: []*weft.Array{d.Normal(2, 4, 9, 6), d.Normal(6, 2, 3, 3)},
	})
}

// The arrays are large enough for the compiler to choose their layouts, and the layers fuse with their neighbours.
func TestANetworkMatchesPyTorch(t *testing.T) {
	skipIfShort(t)
	d := torchtest.NewDraw(t, torchtest.Open(t))
	torchtest.Check(t, torchtest.Case{
		Go: func(in ...*weft.Array) *weft.Array {
			y := nn.AvgPool2d(nn.Conv2d(in[0], in[1], in[2], halving).Mul(0.2).Tanh(), overlaps)
			y = nn.Conv2d(y, in[3], nil, nn.ConvConfig{Same: true, Groups: 16}).Mul(0.3).Tanh().Add(y)
			y = nn.Conv2d(y, in[4], in[2], nn.ConvConfig{Stride: []int{2}})
			return nn.AdaptiveAvgPool2d(y.Sin(), nn.AdaptivePoolConfig{OutputSize: []int{1}})
		},
		Torch: `
def f(x, w, b, depthwise, pointwise):
    y = F.avg_pool2d((F.conv2d(x, w, b, 2, 1) * 0.2).tanh(), 3, 2, 1)
    y = (F.conv2d(y, depthwise, padding="same", groups=16) * 0.3).tanh() + y
    return F.adaptive_avg_pool2d(F.conv2d(y, pointwise, b, 2).sin(), 1)`,
		In: []*weft.Array{d.Normal(3, 3, 45, 52), d.Normal(16, 3, 5, 5), d.Normal(16), d.Normal(16, 1, 3, 3), d.Normal(16, 16, 1, 1)},
	})
}

func TestImageOpsUnderVMap(t *testing.T) {
	skipIfShort(t)
	d := torchtest.NewDraw(t, torchtest.Open(t))
	stacks := []*weft.Array{smallIntegers(d, []int{3, 4, 8, 7}), smallIntegers(d, []int{3, 6, 4, 3, 3})}
	for _, axes := range [][]int{{0, weft.NoAxis}, {weft.NoAxis, 0}, {0, 0}} {
		args := slices.Clone(stacks)
		if shared := slices.Index(axes, weft.NoAxis); shared >= 0 {
			args[shared] = args[shared].Slice(weft.At(0))
		}
		all := weft.JIT(d.Runtime, weft.VMap(hourglassAndGradients, weft.VMapConfig{InAxes: axes}))(args...)
		member := slices.Clone(args)
		for i, axis := range axes {
			if axis == 0 {
				member[i] = args[i].Slice(weft.At(2))
			}
		}
		for i, want := range hourglassAndGradients(member...) {
			wefttest.ExpectSame(t, all[i].Slice(weft.At(2)), want)
		}
	}
}

func TestImageOpsInLoops(t *testing.T) {
	skipIfShort(t)
	d := torchtest.NewDraw(t, torchtest.Open(t))
	for name, c := range map[string]struct {
		step          func(x, w *weft.Array) *weft.Array
		image, weight []int
	}{
		"launched": {func(x, w *weft.Array) *weft.Array { return hourglass(x, w).Mul(0x1p-4) }, []int{2, 4, 8, 8}, []int{6, 4, 3, 3}},
		"in a kernel": {func(x, w *weft.Array) *weft.Array {
			return nn.MaxPool1d(nn.Conv1d(x, w, nil, nn.ConvConfig{Same: true}), nn.PoolConfig{KernelSize: []int{2}, Stride: []int{1}, Same: true})
		}, []int{16, 1, 4}, []int{1, 1, 3}},
	} {
		t.Run(name, func(t *testing.T) {
			in := []*weft.Array{d.Ints(-1, 2, c.image...).AsType(weft.Float32), d.Ints(-1, 2, c.weight...).AsType(weft.Float32)}
			unrolled := func(in ...*weft.Array) *weft.Array { return c.step(c.step(in[0], in[1]), in[1]) }
			looped := func(in ...*weft.Array) *weft.Array {
				body := func(carry, _ []*weft.Array) (next, y []*weft.Array) {
					return []*weft.Array{c.step(carry[0], in[1])}, nil
				}
				final, _ := weft.Scan(body, in[:1], nil, weft.ScanConfig{Length: 2})
				return final[0]
			}
			wefttest.ExpectSame(t, weft.JIT(d.Runtime, wefttest.Single(looped))(in...)[0], unrolled(in...))
			want := gradientsOf(unrolled)(in...)
			for i, got := range weft.JIT(d.Runtime, gradientsOf(looped))(in...) {
				wefttest.ExpectSame(t, got, want[i])
			}
		})
	}
}

func TestImageOpsUnderSplit(t *testing.T) {
	skipIfShort(t)
	d := torchtest.NewDraw(t, torchtest.Open(t))
	x, w := smallIntegers(d, []int{5, 4, 8, 7}), smallIntegers(d, []int{6, 4, 3, 3})
	split := func(result int, mode weft.SplitMode, axis int) *weft.Program {
		f := func(in ...*weft.Array) []*weft.Array { return hourglassAndGradients(in...)[result : result+1] }
		return weft.Split(d.Runtime, f, weft.SplitConfig{Mode: mode, ChunkSize: 2, InputAxes: []int{axis, weft.NoAxis}, CheckRows: true})
	}
	want := hourglassAndGradients(x, w)
	for result, mode := range []weft.SplitMode{weft.SplitConcat, weft.SplitSum, weft.SplitConcat} {
		wefttest.ExpectSame(t, wefttest.Call(t, split(result, mode, 0), x, w)[0], want[result])
	}
	_, err := split(2, weft.SplitConcat, 2).Call(t.Context(), x, w)
	wefttest.ExpectError(t, err, weft.ErrArgument, "conv2d")
}

// workOf returns the bytes of a function's intermediates, and the number of points in all its kernels that sum.
func workOf(t *testing.T, f func(...*weft.Array) []*weft.Array, args ...*weft.Array) (bytes float64, terms int) {
	t.Helper()
	text, err := weft.Compile(args[0].Runtime(), f).Explain(t.Context(), args...)
	memory := regexp.MustCompile(`intermediates ([\d.]+) (\w+)`).FindStringSubmatch(text)
	if err != nil || memory == nil {
		t.Fatal(err, text)
	}
	bytes, _ = strconv.ParseFloat(memory[1], 64)
	for _, line := range regexp.MustCompile(`points .*each over a row.*`).FindAllString(text, -1) {
		points := 1
		for _, length := range regexp.MustCompile(`\d+`).FindAllString(line, -1) {
			n, _ := strconv.Atoi(length)
			points *= n
		}
		terms += points
	}
	return bytes * math.Pow(1024, float64(strings.Index("BKMG", memory[2][:1]))), terms
}

func TestWindowsAndStuffedZerosCostNothing(t *testing.T) {
	skipIfShort(t)
	d := torchtest.NewDraw(t, torchtest.Open(t))
	x, w := d.Normal(4, 8, 64, 64), d.Normal(8, 8, 7, 7)
	image := float64(4 * x.Size()) // the windows take 12 times that, or 49 without a stride
	c := nn.ConvConfig{Stride: []int{2}, Padding: []int{3}}
	conv := func(in ...*weft.Array) *weft.Array { return nn.Conv2d(in[0], in[1], nil, c) }
	if bytes, _ := workOf(t, wefttest.Single(conv), x, w); bytes > image/2 {
		t.Errorf("a convolution stores %v bytes", bytes)
	}
	for name, f := range map[string]func(in ...*weft.Array) *weft.Array{
		"a convolution":                 conv,
		"a convolution and a reduction": func(in ...*weft.Array) *weft.Array { return conv(in...).Max(1) },
		"a pool": func(in ...*weft.Array) *weft.Array {
			return nn.MaxPool2d(in[0], nn.PoolConfig{KernelSize: []int{7}, Stride: c.Stride, Padding: c.Padding})
		},
		"a convolution that is spelled out": func(in ...*weft.Array) *weft.Array {
			padded, every := in[0].Pad(weft.PadConfig{Widths: [][2]int{{}, {}, {3, 3}, {3, 3}}}), weft.All().Step(2)
			return weft.Einsum("nchwij,ocij->nohw", padded.SlidingWindow([]int{7, 7}, 2, 3).Slice(weft.All(), weft.All(), every, every), in[1])
		},
	} {
		first := gradientsOf(func(in ...*weft.Array) *weft.Array { return f(in...).Square() })
		second := gradientsOf(func(in ...*weft.Array) *weft.Array {
			both := first(in...)
			return both[0].Square().Sum().Add(both[1].Square().Sum())
		})
		for order, gradients := range []func(...*weft.Array) []*weft.Array{first, second} {
			if bytes, _ := workOf(t, gradients, x, w); bytes > float64(3+3*order)*image {
				t.Errorf("order %d of the gradients of %s stores %.1f images", order+1, name, bytes/image)
			}
		}
	}
	c.OutputPadding = []int{1}
	_, terms := workOf(t, wefttest.Single(func(in ...*weft.Array) *weft.Array { return nn.ConvTranspose2d(in[0], in[1], nil, c) }), x, w)
	if want := x.Size() * 8 * 7 * 7; terms != want {
		t.Errorf("a transposed convolution has %d terms, want %d", terms, want)
	}
}
