package onnx_test

import (
	"math"
	"slices"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testrt"
)

func TestRandomOps(t *testing.T) {
	const n = 20_000
	rt := testrt.Open(t)
	constants := messages{
		ot.Tensor("p", slices.Repeat([]float32{0.2}, n)), ot.Scalar("ratio", float32(0.75)), ot.Scalar("trains", true),
		ot.Tensor("logits", []float32{100, float32(math.Inf(-1)), float32(100 + math.Log(3))}, 1, 3),
	}
	for _, c := range []struct {
		op, inputs     string
		attrs          ot.Attrs
		t              weft.DType
		mean, variance float64
	}{
		{"RandomNormal", "", ot.Attrs{"shape": []int{n}, "mean": 3.0, "scale": 2.0, "seed": 1.5}, weft.Float32, 3, 4},
		{"RandomUniformLike", "p", ot.Attrs{"low": 1.0, "high": 4.0, "dtype": 11}, weft.Float64, 2.5, 0.75},
		{"Bernoulli", "p", ot.Attrs{"dtype": 9}, weft.Bool, 0.2, 0.16},
		{"Multinomial", "logits", ot.Attrs{"sample_size": n}, weft.Int32, 1.5, 0.75},
		{"Dropout", "p ratio trains", ot.Attrs{"seed": 7}, weft.Float32, 0.2, 0.12},
	} {
		m := modelCase{constants: constants, nodes: oneNode(c.op, c.inputs, "y", c.attrs)}.model().Load(t, rt)
		seeded := func() *weft.Array {
			if err := rt.Seed(5); err != nil {
				t.Fatal(err)
			}
			return m.Apply()[0]
		}
		first, second, again := seeded(), m.Apply()[0], seeded()
		if err := ot.Agree(again, first, 0); err != nil || ot.Agree(second, first, 0) == nil {
			t.Errorf("%s: each call must draw anew, and Seed must repeat a run: %v", c.op, err)
		}
		x := first.AsType(weft.Float64)
		mean, _ := weft.Item[float64](x.Mean())
		variance, _ := weft.Item[float64](x.Var())
		if first.DType() != c.t || first.Size() != n || math.Abs(mean-c.mean) > 4*math.Sqrt(c.variance/n) || math.Abs(variance/c.variance-1) > 0.05 {
			t.Errorf("%s gives %d of %v, with mean %v and variance %v", c.op, first.Size(), first.DType(), mean, variance)
		}
	}
}
