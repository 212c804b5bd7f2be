package onnx_test

import (
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testrt"
)

func TestFusedOps(t *testing.T) {
	sizes := []namedLengths{{"n": 3}, {"n": 4}}
	rows := caseInputs{floatInput("x", "2 n 6"), floatInput("skip", "1 n 6"), floatInput("a", "6"), floatInput("b", "6"), floatInput("c", "6")}
	image := caseInputs{floatInput("x", "1 2 5 5"), floatInput("w", "3 2 3 3"), floatInput("b", "3"), floatInput("z", "1 3 3 3")}
	prefix := caseInput{"mask", "2 n", weft.Int32, func(_ *rand.Rand, s namedLengths, i int) float64 { return float64(min(2*s["n"]-1-i, 1)) }}
	mustAgree(t,
		modelCase{name: "activations", in: rows, sizes: sizes, out: "y1 y2 y3 y4", nodes: messages{
			ot.Node("com.microsoft.Gelu", "x", "y1"), ot.Node("com.microsoft.BiasGelu", "x a", "y2"),
			ot.Node("com.microsoft.FastGelu", "x a", "y3"), ot.Node("com.microsoft.QuickGelu", "x", "y4"),
		}},
		modelCase{name: "norms", opset: 11, in: rows, sizes: sizes, out: "y1 sum1 y2 sum2 y3 y4", nodes: messages{
			ot.Node("com.microsoft.SkipLayerNormalization", "x skip a b c", "y1 _ _ sum1", ot.Attrs{"epsilon": 0.1}),
			ot.Node("com.microsoft.SkipSimplifiedLayerNormalization", "x skip a c", "y2 _ _ sum2", ot.Attrs{"epsilon": 0.1}),
			ot.Node("SimplifiedLayerNormalization", "x a", "y3"), ot.Node("LayerNormalization", "x a b", "y4"),
		}},
		modelCase{
			name: "embedding", sizes: sizes, out: "y filled sum",
			in: append(caseInputs{
				intInput("ids", "2 n", weft.Int32, 0, 9), intInput("segments", "2 n", weft.Int32, 0, 2), prefix,
				floatInput("words", "9 6"), floatInput("places", "4 6"), floatInput("kinds", "2 6"),
			}, rows[2:4]...),
			nodes: oneNode("com.microsoft.EmbedLayerNormalization", "ids segments words places kinds a b mask", "y filled sum"),
		},
		modelCase{name: "convolution", in: image, nodes: oneNode("com.microsoft.FusedConv", "x w b z", "y", ot.Attrs{
			"activation": "Clip", "activation_params": []float64{-1, 2},
		})},
		modelCase{
			name: "gemm", in: caseInputs{floatInput("x", "3 4"), floatInput("w", "5 4"), floatInput("b", "5")},
			nodes: oneNode("com.microsoft.FusedGemm", "x w b", "y", ot.Attrs{"transB": 1, "beta": 0.5, "activation": "LeakyRelu", "activation_alpha": 0.3}),
		},
		modelCase{
			name: "product", in: caseInputs{floatInput("x", "4 2 3 5"), floatInput("w", "6 2 3 4")},
			nodes: oneNode("com.microsoft.FusedMatMul", "x w", "y", ot.Attrs{"transA": 1, "transB": 1, "transBatchA": 1, "transBatchB": 1, "alpha": 0.3}),
		},
	)
	mustRefuse(t, weft.ErrUnsupported,
		modelCase{name: "training", in: rows, sizes: sizes, nodes: oneNode("com.microsoft.SkipLayerNormalization", "x skip a", "y mean")},
		modelCase{name: `"Cube"`, in: image, nodes: oneNode("com.microsoft.FusedConv", "x w", "y", ot.Attrs{"activation": "Cube"})},
	)
	mustRefuse(t, weft.ErrShape, modelCase{name: "the bias must have shape (6,)", in: rows, sizes: sizes, nodes: oneNode("com.microsoft.BiasGelu", "x skip", "y")})
}

func TestScaledProductsKeepTheirDigits(t *testing.T) {
	rt := testrt.Open(t)
	halves, large := rt.Full(weft.Float16, 256, 1, 1), rt.Full(weft.Int64, 1<<53+1, 1, 1) // 256² is beyond the range of halves
	for _, c := range []struct {
		nodeCase
		want string
	}{
		{nodeCase{op: "com.microsoft.FusedMatMul", attrs: ot.Attrs{"alpha": 1.0 / 128}, in: operands(halves, halves)}, "[512.]"},
		{nodeCase{op: "Gemm", attrs: ot.Attrs{"alpha": 1.0 / 128}, in: operands(halves, halves, halves)}, "[768.]"},
		{nodeCase{op: "Gemm", attrs: ot.Attrs{"alpha": 3.0, "beta": -2.0}, in: operands(large, rt.Ones(weft.Int64, 1, 1), large)}, "[9007199254740993]"},
	} {
		c.opset = 21
		got, err := c.call(t, rt)
		if err != nil {
			t.Fatal(err)
		}
		mustPrint(t, got["y"].Reshape(1), c.want)
	}
	_, err := nodeCase{op: "Gemm", opset: 21, attrs: ot.Attrs{"alpha": 0.5}, in: operands(large, large)}.call(t, rt)
	mustFail(t, err, weft.ErrUnsupported, "integers")
}
