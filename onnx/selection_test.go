package onnx_test

import (
	"math"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
)

func TestSelections(t *testing.T) {
	sizes, bits := []namedLengths{{"n": 4}, {"n": 7}}, caseInputs{intInput("x", "2 n 2", weft.Int64, 0, 2)}
	grams := ot.Attrs{
		"mode": "TFIDF", "min_gram_length": 1, "max_gram_length": 3, "max_skip_count": 2, "ngram_counts": []int{0, 1, 5},
		"pool_int64s": []int{0, 0, 0, 1, 0, 0, 1, 0}, "ngram_indexes": []int{2, 0, 3, 1}, "weights": []float64{0.5, 2, 3, 5},
	}
	mustAgree(t,
		modelCase{name: "old TopK", opset: 9, in: caseInputs{floatInput("x", "2 n 5")}, sizes: sizes, out: "y i", nodes: oneNode("TopK", "x", "y i", ot.Attrs{"k": 2})},
		modelCase{
			name: "least, with ties", in: caseInputs{intInput("x", "9 3", weft.Int32, math.MinInt32, math.MinInt32+3)}, out: "y i",
			constants: messages{ot.Tensor("k", []int64{4})}, nodes: oneNode("TopK", "x k", "y i", ot.Attrs{"axis": 0, "largest": 0}),
		},
		modelCase{name: "ArgMax and ArgMin", in: caseInputs{intInput("x", "2 n", weft.Float32, -3, -1)}, sizes: sizes, out: "y i", nodes: messages{
			ot.Node("ArgMax", "x", "y", ot.Attrs{"axis": 1}), ot.Node("Neg", "x", "z"), ot.Node("ArgMin", "z", "i", ot.Attrs{"axis": 1}),
		}},
		modelCase{name: "NonZero", in: bits, sizes: append(sizes, namedLengths{"n": 0}), exact: true, nodes: oneNode("NonZero", "x", "y")},
		modelCase{
			name: "Compress", in: append(bits, intInput("keep", "3", weft.Bool, 0, 2), intInput("none", "3", weft.Bool, 0, 1)), sizes: sizes, exact: true, out: "y z",
			nodes: messages{ot.Node("Compress", "x keep", "y", ot.Attrs{"axis": -2}), ot.Node("Compress", "x none", "z")},
		},
		modelCase{name: "Unique", in: bits, sizes: sizes, exact: true, out: "y i j c", nodes: oneNode("Unique", "x", "y i j c", ot.Attrs{"axis": 1, "sorted": 0})},
		modelCase{
			name: "ReverseSequence", in: caseInputs{floatInput("x", "3 n 2"), countdownInput("ends", "3", weft.Int64, "n", 0)}, sizes: sizes,
			nodes: oneNode("ReverseSequence", "x ends", "y", ot.Attrs{"batch_axis": 0, "time_axis": 1}),
		},
		modelCase{name: "n-grams", in: caseInputs{intInput("x", "3 n", weft.Int32, 0, 2)}, sizes: sizes, nodes: oneNode("TfIdfVectorizer", "x", "y", grams)},
	)
	grams["ngram_counts"] = []int{0, 1, 4}
	mustRefuse(t, weft.ErrArgument, modelCase{name: "whole n-grams", in: bits, nodes: oneNode("TfIdfVectorizer", "x", "y", grams)})
	mustRefuse(t, weft.ErrIndex, modelCase{
		in: caseInputs{floatInput("x", "3 2"), intInput("ends", "2", weft.Int64, 4, 5)}, nodes: oneNode("ReverseSequence", "x ends", "y"),
	})
}
