package nn_test

import (
	"fmt"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/nn"
)

// randomPool returns options that PyTorch has too, and an input's shape.
func randomPool(d *torchtest.Draw, rank, maxDilation int) (nn.PoolConfig, []int) {
	c := nn.PoolConfig{
		KernelSize: between(d, rank, 1, 6-rank), Stride: between(d, rank, 1, 3), Dilation: between(d, rank, 1, maxDilation),
		CeilMode: d.IntN(2) == 0, ChannelsLast: d.IntN(2) == 0,
	}
	size := between(d, rank, 0, 18/rank/rank)
	for i, n := range c.KernelSize {
		c.Padding = append(c.Padding, d.IntN(n/2+1))
		size[i] += c.Dilation[i]*(n-1) + 1
	}
	return c, imageShape(d, 1+d.IntN(10), size)
}

func checkPool(t *testing.T, f poolFunc, c nn.PoolConfig, x *weft.Array, name, options string) {
	t.Helper()
	rank := len(c.KernelSize)
	torchtest.Check(t, torchtest.Case{
		Go: func(in ...*weft.Array) *weft.Array {
			return inChannelOrder(c.ChannelsLast, rank, in[0], func(x *weft.Array) *weft.Array { return f(x, c) })
		},
		Torch: fmt.Sprintf("lambda x: F.%s%dd(x, %s, %s, %s, ceil_mode=%s, %s)", name, rank, pyList(c.KernelSize), pyList(c.Stride), pyList(c.Padding), pyBool(c.CeilMode), options),
		In:    []*weft.Array{x},
	})
}

// withTies returns floats that take only a few values.
func withTies(d *torchtest.Draw, shape []int) *weft.Array {
	return d.Ints(-3, 2, shape...).AsType(d.Type)
}

func TestMaxPoolsMatchPyTorch(t *testing.T) {
	forRandomImages(t, 9, func(t *testing.T, d *torchtest.Draw, rank int) {
		c, shape := randomPool(d, rank, 2)
		checkPool(t, maxPools[rank], c, withTies(d, shape), "max_pool", "dilation="+pyList(c.Dilation))
	})
}

func TestMaxPoolIndicesMatchPyTorch(t *testing.T) {
	pools := []func(*weft.Array, nn.PoolConfig) (y, indices *weft.Array){1: nn.MaxPool1dWithIndices, nn.MaxPool2dWithIndices, nn.MaxPool3dWithIndices}
	forRandomImages(t, 6, func(t *testing.T, d *torchtest.Draw, rank int) {
		c, shape := randomPool(d, rank, 2)
		torchtest.Check(t, torchtest.Case{
			GoAll: func(in ...*weft.Array) []*weft.Array {
				x, first, last := in[0], -rank-1, -rank-1
				if c.ChannelsLast {
					last = -1
				}
				y, indices := pools[rank](x.MoveAxis(first, last).Copy(), c)
				return []*weft.Array{y.MoveAxis(last, first), indices.MoveAxis(last, first)}
			},
			Torch: fmt.Sprintf("lambda x: F.max_pool%dd(x, %s, %s, %s, %s, %s, True)",
				rank, pyList(c.KernelSize), pyList(c.Stride), pyList(c.Padding), pyList(c.Dilation), pyBool(c.CeilMode)),
			In: []*weft.Array{withTies(d, shape)},
		})
	})
}

func TestAvgPoolsMatchPyTorch(t *testing.T) {
	forRandomImages(t, 9, func(t *testing.T, d *torchtest.Draw, rank int) {
		c, shape := randomPool(d, rank, 1)
		c.ExcludePadding = d.IntN(2) == 0
		options := "count_include_pad=" + pyBool(!c.ExcludePadding)
		if rank > 1 && d.IntN(4) == 0 {
			c.Divisor, options = 5, options+", divisor_override=5"
		}
		checkPool(t, avgPools[rank], c, d.Normal(shape...), "avg_pool", options)
	})
}

func TestAdaptivePoolsMatchPyTorch(t *testing.T) {
	forRandomImages(t, 6, func(t *testing.T, d *torchtest.Draw, rank int) {
		c, size := nn.AdaptivePoolConfig{OutputSize: between(d, rank, 1, 7-rank), ChannelsLast: d.IntN(2) == 0}, between(d, rank, 1, 20/rank)
		if d.IntN(3) == 0 {
			for i, n := range c.OutputSize {
				size[i] = n * (1 + d.IntN(3))
			}
		}
		x := withTies(d, imageShape(d, 1+d.IntN(5), size))
		for name, f := range map[string]adaptiveFunc{"max": adaptiveMaxPools[rank], "avg": adaptiveAvgPools[rank]} {
			torchtest.Check(t, torchtest.Case{
				Go: func(in ...*weft.Array) *weft.Array {
					return inChannelOrder(c.ChannelsLast, rank, in[0], func(x *weft.Array) *weft.Array { return f(x, c) })
				},
				Torch: fmt.Sprintf("lambda x: F.adaptive_%s_pool%dd(x, %s)", name, rank, pyList(c.OutputSize)),
				In:    []*weft.Array{x},
			})
		}
	})
}
