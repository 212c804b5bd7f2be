package nn_test

import (
	"fmt"
	"math"
	"strconv"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// This file has what the comparisons with PyTorch share.

type arrays = []*weft.Array

var inf32 = float32(math.Inf(1))

// drawCases checks some number of cases that build draws, each as a subtest. Their types take turns, and the
// short form, for slow devices, has only the first.
func drawCases(t *testing.T, n int, build func(d *torchtest.Draw) torchtest.Case) {
	rt := torchtest.Open(t)
	if n = testenv.Scale(n, 20*n); testing.Short() {
		n = 1
	}
	types := []weft.DType{weft.Float32, weft.BFloat16, weft.Float64, weft.Float16}
	for i := range n {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			d := torchtest.NewDraw(t, rt)
			if typ := types[i%len(types)]; rt.DefaultDevice().Supports(typ) {
				d.Type = typ
			}
			torchtest.Check(t, build(d))
		})
	}
}

// skipIfShort leaves a test out of the short form, which has each op once, for devices that are slow to compile.
func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("the short form has each op only once")
	}
}

// someLengths draws from least to most lengths, each from 1 to 5.
func someLengths(d *torchtest.Draw, least, most int) []int {
	shape := make([]int, least+d.IntN(most-least+1))
	for i := range shape {
		shape[i] = 1 + d.IntN(5)
	}
	return shape
}

// usually returns x, or nil one time in three.
func usually(d *torchtest.Draw, x *weft.Array) *weft.Array { return wefttest.OneOf(d.Rand, x, x, nil) }

func toss(d *torchtest.Draw) bool { return d.IntN(2) == 0 }

// source formats Python, with %v for each value.
func source(format string, values ...any) string {
	for i, v := range values {
		switch v := v.(type) {
		case bool:
			values[i] = map[bool]string{false: "False", true: "True"}[v]
		case nil:
			values[i] = "None"
		}
	}
	return fmt.Sprintf(format, values...)
}
