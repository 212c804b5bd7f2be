package nn_test

import (
	"iter"
	"math"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/nn"
)

// These tests compare with plain loops, so they need no PyTorch, and cover the options that it lacks.
// Their numbers are small integers, whose sums are exact in any order.

// everyIndex yields each index of a shape in row-major order, with its position.
func everyIndex(shape []int) iter.Seq2[int, []int] {
	return func(yield func(int, []int) bool) {
		for position := range sizeOf(shape) {
			index, rest := make([]int, len(shape)), position
			for a, n := range slices.Backward(shape) {
				index[a], rest = rest%n, rest/n
			}
			if !yield(position, index) {
				return
			}
		}
	}
}

func sizeOf(shape []int) int {
	size := 1
	for _, n := range shape {
		size *= n
	}
	return size
}

// tapsOf yields the position of each tap of a window, and that of its element in one channel of an image. It skips the padding.
func tapsOf(window, kernel, stride, dilation, padding, image []int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for tap, k := range everyIndex(kernel) {
			at, inside := 0, true
			for a, n := range image {
				i := window[a]*stride[a] + k[a]*dilation[a] - padding[a]
				at, inside = at*n+i, inside && i >= 0 && i < n
			}
			if inside && !yield(tap, at) {
				return
			}
		}
	}
}

// terms calls visit for each product in a convolution, with positions in its input, its weight and its result.
func (c convCase) terms(result []int, visit func(x, w, y int)) {
	rank := len(c.Stride)
	image, windows := c.image[len(c.image)-rank:], result[len(result)-rank:]
	if c.transposed {
		image, windows = windows, image
	}
	filters, perGroup, kernel := c.weight[0], c.weight[1], c.weight[2:]
	for at, window := range everyIndex(windows) {
		for tap, element := range tapsOf(window, kernel, c.Stride, c.Dilation, c.Padding, image) {
			for _, i := range everyIndex([]int{sizeOf(c.image[:len(c.image)-rank-1]), filters, perGroup}) {
				n, filter, channel := i[0], i[1], i[2]
				x := ((n*c.Groups+filter/(filters/c.Groups))*perGroup+channel)*sizeOf(image) + element
				y := (n*filters+filter)*sizeOf(windows) + at
				if c.transposed {
					x, y = y, x
				}
				visit(x, (filter*perGroup+channel)*sizeOf(kernel)+tap, y)
			}
		}
	}
}

func smallIntegers(d *torchtest.Draw, shape []int) *weft.Array {
	return d.Ints(-3, 4, shape...).AsType(weft.Float32)
}

// expectResultAndGradients compiles f with its gradients for a seed, and compares all of them exactly.
func expectResultAndGradients(t *testing.T, f func(in ...*weft.Array) *weft.Array, in []*weft.Array, seed *weft.Array, want ...[]float32) {
	t.Helper()
	all := weft.JIT(seed.Runtime(), func(args ...*weft.Array) []*weft.Array {
		results, pullback := weft.VJP(wefttest.Single(f), weft.GradConfig{Args: []int{0, 1}[:len(in)]})(args[1:]...)
		return append(results, pullback(args[0])...)
	})(append([]*weft.Array{seed}, in...)...)
	for i, x := range all {
		if got := wefttest.Elements[float32](t, x); !slices.Equal(got, want[i]) {
			t.Errorf("array %d of the result and the gradients:\n got %v\nwant %v", i, got, want[i])
		}
	}
}

// paddingForSame returns what Same puts before an axis of length n, and how many windows it then has.
func paddingForSame(n, kernel, stride, dilation int) (before, windows int) {
	windows = (n + stride - 1) / stride
	return max((windows-1)*stride+(kernel-1)*dilation+1-n, 0) / 2, windows
}

func TestConvolutionsMatchLoops(t *testing.T) {
	forRandomImages(t, 15, func(t *testing.T, d *torchtest.Draw, rank int) {
		c := randomConv(d, rank, d.IntN(2) == 0)
		given, size := c, slices.Clone(c.image[len(c.image)-rank:])
		if d.IntN(3) == 0 {
			given.Same, given.Padding, given.PaddingAfter, given.OutputPadding = true, nil, nil, nil
		}
		for a, n := range size {
			k, span := c.weight[2+a], (c.weight[2+a]-1)*c.Dilation[a]+1
			switch {
			case given.Same && c.transposed:
				size[a] = n * c.Stride[a]
				c.Padding[a], _ = paddingForSame(size[a], k, c.Stride[a], c.Dilation[a])
			case given.Same:
				c.Padding[a], size[a] = paddingForSame(n, k, c.Stride[a], c.Dilation[a])
			case c.transposed:
				size[a] = (n-1)*c.Stride[a] + span - c.Padding[a] - c.PaddingAfter[a] + c.OutputPadding[a]
			default:
				size[a] = (n+c.Padding[a]+c.PaddingAfter[a]-span)/c.Stride[a] + 1
			}
		}
		t.Logf("%+v", given)
		result := slices.Concat(c.image[:len(c.image)-rank-1], []int{c.filters}, size)
		image, weight, seed := smallIntegers(d, c.image), smallIntegers(d, c.weight), smallIntegers(d, result)
		x, w, g := wefttest.Elements[float32](t, image), wefttest.Elements[float32](t, weight), wefttest.Elements[float32](t, seed)
		y, forX, forW := make([]float32, len(g)), make([]float32, len(x)), make([]float32, len(w))
		c.terms(result, func(i, j, k int) {
			y[k] += x[i] * w[j]
			forX[i] += g[k] * w[j]
			forW[j] += g[k] * x[i]
		})
		f := func(in ...*weft.Array) *weft.Array { return given.apply(in[0], in[1], nil) }
		expectResultAndGradients(t, f, []*weft.Array{image, weight}, seed, y, forX, forW)
	})
}

func TestPoolsMatchLoops(t *testing.T) {
	forRandomImages(t, 9, func(t *testing.T, d *torchtest.Draw, rank int) {
		c, shape := randomPool(d, rank, 2)
		c.CeilMode, c.Same = false, d.IntN(2) == 0
		image, padding, size := shape[len(shape)-rank:], make([]int, rank), make([]int, rank)
		for a, n := range image {
			padding[a] = d.IntN(c.KernelSize[a])
			c.PaddingAfter = append(c.PaddingAfter, d.IntN(c.KernelSize[a]))
			if size[a] = (n+padding[a]+c.PaddingAfter[a]-(c.KernelSize[a]-1)*c.Dilation[a]-1)/c.Stride[a] + 1; c.Same {
				padding[a], size[a] = paddingForSame(n, c.KernelSize[a], c.Stride[a], c.Dilation[a])
			}
		}
		if c.Padding = padding; c.Same {
			c.Padding, c.PaddingAfter = nil, nil
		}
		t.Logf("%+v on %v", c, shape)
		input, seed := smallIntegers(d, shape), smallIntegers(d, slices.Concat(shape[:len(shape)-rank], size))
		x, g := wefttest.Elements[float32](t, input), wefttest.Elements[float32](t, seed)
		best, sums := slices.Repeat([]float32{float32(math.Inf(-1))}, len(g)), make([]float32, len(g))
		forMax, forSum := make([]float32, len(x)), make([]float32, len(x))
		for y, window := range everyIndex(seed.Shape()) {
			first := -1
			for _, i := range tapsOf(window[len(window)-rank:], c.KernelSize, c.Stride, c.Dilation, padding, image) {
				if i += y / sizeOf(size) * sizeOf(image); x[i] > best[y] {
					best[y], first = x[i], i
				}
				sums[y] += x[i]
				forSum[i] += g[y]
			}
			if first >= 0 {
				forMax[first] += g[y]
			}
		}
		pool := func(f poolFunc, c nn.PoolConfig) func(...*weft.Array) *weft.Array {
			return func(in ...*weft.Array) *weft.Array {
				return inChannelOrder(c.ChannelsLast, rank, in[0], func(x *weft.Array) *weft.Array { return f(x, c) })
			}
		}
		expectResultAndGradients(t, pool(maxPools[rank], c), []*weft.Array{input}, seed, best, forMax)
		c.Divisor = 1
		expectResultAndGradients(t, pool(avgPools[rank], c), []*weft.Array{input}, seed, sums, forSum)
	})
}
