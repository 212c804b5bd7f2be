package onnx_test

import (
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/onnxtest"
)

func TestFusedOps(t *testing.T) {
	sizes := []signalSizes{{"n": 3}, {"n": 4}}
	rows := signalInputs{signalFloats("x", "2 n 6"), signalFloats("skip", "1 n 6"), signalFloats("a", "6"), signalFloats("b", "6"), signalFloats("c", "6")}
	image := signalInputs{signalFloats("x", "1 2 5 5"), signalFloats("w", "3 2 3 3"), signalFloats("b", "3"), signalFloats("z", "1 3 3 3")}
	prefix := signalInput{"mask", "2 n", weft.Int32, func(_ *rand.Rand, s signalSizes, i int) float64 { return float64(min(2*s["n"]-1-i, 1)) }}
	signalCompare(t,
		signalCase{name: "activations", in: rows, sizes: sizes, out: "y1 y2 y3 y4", nodes: signalNodes{
			onnxtest.Node("com.microsoft.Gelu", "x", "y1"), onnxtest.Node("com.microsoft.BiasGelu", "x a", "y2"),
			onnxtest.Node("com.microsoft.FastGelu", "x a", "y3"), onnxtest.Node("com.microsoft.QuickGelu", "x", "y4"),
		}},
		signalCase{name: "norms", opset: 11, in: rows, sizes: sizes, out: "y1 sum1 y2 sum2 y3 y4", nodes: signalNodes{
			onnxtest.Node("com.microsoft.SkipLayerNormalization", "x skip a b c", "y1 _ _ sum1", signalAttrs{"epsilon": 0.1}),
			onnxtest.Node("com.microsoft.SkipSimplifiedLayerNormalization", "x skip a c", "y2 _ _ sum2", signalAttrs{"epsilon": 0.1}),
			onnxtest.Node("SimplifiedLayerNormalization", "x a", "y3"), onnxtest.Node("LayerNormalization", "x a b", "y4"),
		}},
		signalCase{
			name: "embedding", sizes: sizes, out: "y filled sum",
			in: append(signalInputs{
				signalInts("ids", "2 n", weft.Int32, 0, 9), signalInts("segments", "2 n", weft.Int32, 0, 2), prefix,
				signalFloats("words", "9 6"), signalFloats("places", "4 6"), signalFloats("kinds", "2 6"),
			}, rows[2:4]...),
			nodes: signalNode("com.microsoft.EmbedLayerNormalization", "ids segments words places kinds a b mask", "y filled sum"),
		},
		signalCase{name: "convolution", in: image, nodes: signalNode("com.microsoft.FusedConv", "x w b z", "y", signalAttrs{
			"activation": "Clip", "activation_params": []float64{-1, 2},
		})},
		signalCase{
			name: "gemm", in: signalInputs{signalFloats("x", "3 4"), signalFloats("w", "5 4"), signalFloats("b", "5")},
			nodes: signalNode("com.microsoft.FusedGemm", "x w b", "y", signalAttrs{"transB": 1, "beta": 0.5, "activation": "LeakyRelu", "activation_alpha": 0.3}),
		},
		signalCase{
			name: "product", in: signalInputs{signalFloats("x", "4 2 3 5"), signalFloats("w", "6 2 3 4")},
			nodes: signalNode("com.microsoft.FusedMatMul", "x w", "y", signalAttrs{"transA": 1, "transB": 1, "transBatchA": 1, "transBatchB": 1, "alpha": 0.3}),
		},
	)
	signalRefuse(t, weft.ErrUnsupported,
		signalCase{name: "training", in: rows, sizes: sizes, nodes: signalNode("com.microsoft.SkipLayerNormalization", "x skip a", "y mean")},
		signalCase{name: `"Cube"`, in: image, nodes: signalNode("com.microsoft.FusedConv", "x w", "y", signalAttrs{"activation": "Cube"})},
	)
	signalRefuse(t, weft.ErrShape, signalCase{name: "the bias must have shape (6,)", in: rows, sizes: sizes, nodes: signalNode("com.microsoft.BiasGelu", "x skip", "y")})
}
