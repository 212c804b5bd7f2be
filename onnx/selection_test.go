package onnx_test

import (
	"math"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testrt"
)

func TestSelections(t *testing.T) {
	sizes, bits := []signalSizes{{"n": 4}, {"n": 7}}, signalInputs{signalInts("x", "2 n 2", weft.Int64, 0, 2)}
	grams := signalAttrs{
		"mode": "TFIDF", "min_gram_length": 1, "max_gram_length": 3, "max_skip_count": 2, "ngram_counts": []int{0, 1, 5},
		"pool_int64s": []int{0, 0, 0, 1, 0, 0, 1, 0}, "ngram_indexes": []int{2, 0, 3, 1}, "weights": []float64{0.5, 2, 3, 5},
	}
	signalCompare(t,
		signalCase{name: "old TopK", opset: 9, in: signalInputs{signalFloats("x", "2 n 5")}, sizes: sizes, out: "y i", nodes: signalNode("TopK", "x", "y i", signalAttrs{"k": 2})},
		signalCase{
			name: "least, with ties", in: signalInputs{signalInts("x", "9 3", weft.Int32, math.MinInt32, math.MinInt32+3)}, out: "y i",
			constants: signalNodes{onnxtest.Tensor("k", []int64{4})}, nodes: signalNode("TopK", "x k", "y i", signalAttrs{"axis": 0, "largest": 0}),
		},
		signalCase{name: "ArgMax and ArgMin", in: signalInputs{signalInts("x", "2 n", weft.Float32, -3, -1)}, sizes: sizes, out: "y i", nodes: signalNodes{
			onnxtest.Node("ArgMax", "x", "y", signalAttrs{"axis": 1}), onnxtest.Node("Neg", "x", "z"), onnxtest.Node("ArgMin", "z", "i", signalAttrs{"axis": 1}),
		}},
		signalCase{name: "NonZero", in: bits, sizes: append(sizes, signalSizes{"n": 0}), exact: true, nodes: signalNode("NonZero", "x", "y")},
		signalCase{
			name: "Compress", in: append(bits, signalInts("keep", "3", weft.Bool, 0, 2), signalInts("none", "3", weft.Bool, 0, 1)), sizes: sizes, exact: true, out: "y z",
			nodes: signalNodes{onnxtest.Node("Compress", "x keep", "y", signalAttrs{"axis": -2}), onnxtest.Node("Compress", "x none", "z")},
		},
		signalCase{name: "Unique", in: bits, sizes: sizes, exact: true, out: "y i j c", nodes: signalNode("Unique", "x", "y i j c", signalAttrs{"axis": 1, "sorted": 0})},
		signalCase{
			name: "ReverseSequence", in: signalInputs{signalFloats("x", "3 n 2"), signalCountdown("ends", "3", weft.Int64, "n", 0)}, sizes: sizes,
			nodes: signalNode("ReverseSequence", "x ends", "y", signalAttrs{"batch_axis": 0, "time_axis": 1}),
		},
		signalCase{name: "n-grams", in: signalInputs{signalInts("x", "3 n", weft.Int32, 0, 2)}, sizes: sizes, nodes: signalNode("TfIdfVectorizer", "x", "y", grams)},
	)
	grams["ngram_counts"] = []int{0, 1, 4}
	signalRefuse(t, weft.ErrArgument, signalCase{name: "whole n-grams", in: bits, nodes: signalNode("TfIdfVectorizer", "x", "y", grams)})
	signalRefuse(t, weft.ErrIndex, signalCase{
		in: signalInputs{signalFloats("x", "3 2"), signalInts("ends", "2", weft.Int64, 4, 5)}, nodes: signalNode("ReverseSequence", "x ends", "y"),
	})
}

func TestContainers(t *testing.T) {
	in, numbers := signalInputs{signalFloats("x", "2 n 5")}, signalScalars("two last far", 2, -1, 9)
	double := onnxtest.Graph{
		Inputs: signalNodes{onnxtest.Port("item", weft.Float32, "a", "b", "c")}, Nodes: signalNode("Add", "item item", "twice"),
		Outputs: signalNodes{onnxtest.Port("twice", weft.Float32, "a", "b", "c")},
	}
	parts := onnxtest.Node("SplitToSequence", "x two", "parts", signalAttrs{"axis": 2})
	signalCompare(t,
		signalCase{name: "edits", in: in, constants: numbers, sizes: []signalSizes{{"n": 3}, {"n": 4}}, out: "y count item", nodes: signalNodes{
			parts, onnxtest.Node("SequenceMap", "parts", "doubled", signalAttrs{"body": double}),
			onnxtest.Node("SequenceInsert", "doubled x last", "more"), onnxtest.Node("SequenceErase", "more", "fewer"),
			onnxtest.Node("ConcatFromSequence", "fewer", "y", signalAttrs{"axis": -1}),
			onnxtest.Node("SequenceLength", "more", "count"), onnxtest.Node("SequenceAt", "more last", "item"),
		}},
		signalCase{name: "optional", in: in, sizes: []signalSizes{{"n": 3}}, out: "y has", nodes: signalNodes{
			onnxtest.Node("SplitToSequence", "x", "rows", signalAttrs{"keepdims": 0}), onnxtest.Node("Optional", "rows", "maybe"),
			onnxtest.Node("OptionalHasElement", "maybe", "has"), onnxtest.Node("OptionalGetElement", "maybe", "again"),
			onnxtest.Node("ConcatFromSequence", "again", "y", signalAttrs{"axis": -1, "new_axis": 1}),
		}},
	)
	signalRefuse(t, weft.ErrIndex, signalCase{name: "position 9", in: in, constants: numbers, nodes: signalNodes{parts, onnxtest.Node("SequenceAt", "parts far", "y")}})
	signalRefuse(t, weft.ErrDType,
		signalCase{name: "must be a sequence", in: in, nodes: signalNode("SequenceLength", "x", "y")},
		signalCase{name: "cannot hold", in: in, constants: numbers, nodes: signalNodes{parts, onnxtest.Node("SequenceInsert", "parts far", "y")}},
	)
	signalRefuse(t, weft.ErrArgument, signalCase{name: "empty", nodes: signalNodes{onnxtest.Node("Optional", "", "none"), onnxtest.Node("OptionalGetElement", "none", "y")}})
}

func TestRandomOps(t *testing.T) {
	const n = 20_000
	rt := testrt.Open(t)
	constants := signalNodes{
		onnxtest.Tensor("p", slices.Repeat([]float32{0.2}, n)), onnxtest.Scalar("ratio", float32(0.75)), onnxtest.Scalar("trains", true),
		onnxtest.Tensor("logits", []float32{100, float32(math.Inf(-1)), float32(100 + math.Log(3))}, 1, 3),
	}
	for _, c := range []struct {
		op, inputs     string
		attrs          signalAttrs
		t              weft.DType
		mean, variance float64
	}{
		{"RandomNormal", "", signalAttrs{"shape": []int{n}, "mean": 3.0, "scale": 2.0, "seed": 1.5}, weft.Float32, 3, 4},
		{"RandomUniformLike", "p", signalAttrs{"low": 1.0, "high": 4.0, "dtype": 11}, weft.Float64, 2.5, 0.75},
		{"Bernoulli", "p", signalAttrs{"dtype": 9}, weft.Bool, 0.2, 0.16},
		{"Multinomial", "logits", signalAttrs{"sample_size": n}, weft.Int32, 1.5, 0.75},
		{"Dropout", "p ratio trains", signalAttrs{"seed": 7}, weft.Float32, 0.2, 0.12},
	} {
		m := signalCase{constants: constants, nodes: signalNode(c.op, c.inputs, "y", c.attrs)}.model().Load(t, rt)
		seeded := func() *weft.Array {
			if err := rt.Seed(5); err != nil {
				t.Fatal(err)
			}
			return m.Apply()[0]
		}
		first, second, again := seeded(), m.Apply()[0], seeded()
		if err := onnxtest.Agree(again, first, 0); err != nil || onnxtest.Agree(second, first, 0) == nil {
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

func TestTrainingOpsRefuse(t *testing.T) {
	in := signalInputs{signalFloats("x", "4 3"), signalInts("classes", "4", weft.Int64, -1, 0)}
	signalRefuse(t, weft.ErrIndex, signalCase{in: in, nodes: signalNode("SoftmaxCrossEntropyLoss", "x classes", "y")})
	signalRefuse(t, weft.ErrArgument, signalCase{name: "do not suit", in: in, nodes: signalNode("ai.onnx.preview.training.Adagrad", "x x x x x x", "y h")})
}
