package nn_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/nn"
)

// This file has what the tests of convolutions, pools and resizing share.

type (
	convFunc     func(x, weight, bias *weft.Array, c nn.ConvConfig) *weft.Array
	poolFunc     func(x *weft.Array, c nn.PoolConfig) *weft.Array
	adaptiveFunc func(x *weft.Array, c nn.AdaptivePoolConfig) *weft.Array
)

// The functions, by number of spatial axes.
var (
	convs            = []convFunc{1: nn.Conv1d, nn.Conv2d, nn.Conv3d}
	convTransposes   = []convFunc{1: nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d}
	maxPools         = []poolFunc{1: nn.MaxPool1d, nn.MaxPool2d, nn.MaxPool3d}
	avgPools         = []poolFunc{1: nn.AvgPool1d, nn.AvgPool2d, nn.AvgPool3d}
	adaptiveMaxPools = []adaptiveFunc{1: nn.AdaptiveMaxPool1d, nn.AdaptiveMaxPool2d, nn.AdaptiveMaxPool3d}
	adaptiveAvgPools = []adaptiveFunc{1: nn.AdaptiveAvgPool1d, nn.AdaptiveAvgPool2d, nn.AdaptiveAvgPool3d}
)

// forRandomImages runs a test on some number of seeded cases, which take turns at having 1, 2 and 3 spatial axes.
func forRandomImages(t *testing.T, cases int, test func(t *testing.T, d *torchtest.Draw, rank int)) {
	t.Helper()
	if os.Getenv("WEFT_TEST_LONG") != "" {
		cases *= 20
	} else if testing.Short() {
		cases = 1
	}
	rt := torchtest.Open(t)
	for i := range cases {
		t.Run(fmt.Sprint(i), func(t *testing.T) { test(t, torchtest.NewDraw(t, rt), 1+i%3) })
	}
}

// firstIfShort returns all the cases, or only the first in a short run, which is for devices that are slow to compile.
func firstIfShort[T any](cases ...T) []T {
	if testing.Short() {
		return cases[:1]
	}
	return cases
}

// between returns n random numbers from low to high.
func between(d *torchtest.Draw, n, low, high int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = low + d.IntN(high-low+1)
	}
	return numbers
}

// pyList writes numbers as a Python list.
func pyList[T any](numbers []T) string { return strings.ReplaceAll(fmt.Sprint(numbers), " ", ", ") }

// pyBool writes a Python bool.
func pyBool(b bool) string { return map[bool]string{false: "False", true: "True"}[b] }

// inChannelOrder calls f on an image that has its channels first, or on a copy that has them last. It returns f's result with them first.
func inChannelOrder(last bool, rank int, x *weft.Array, f func(x *weft.Array) *weft.Array) *weft.Array {
	if !last {
		return f(x)
	}
	return f(x.MoveAxis(-rank-1, -1).Copy()).MoveAxis(-1, -rank-1)
}

// imageShape returns the shape of a few images, or of one with no axis for a batch.
func imageShape(d *torchtest.Draw, channels int, size []int) []int {
	return slices.Concat(between(d, min(d.IntN(5), 1), 1, 3), []int{channels}, size)
}
