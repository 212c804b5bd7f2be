package onnx_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/onnxtest"
)

// attentionSizes has n new positions after a past of p, which makes all.
var attentionSizes = []signalSizes{{"n": 3, "p": 6, "all": 9}, {"n": 4, "p": 7, "all": 11}}

// attentionMask keeps most keys.
func attentionMask(lengths string, t weft.DType) signalInput {
	return signalInput{"mask", lengths, t, func(_ *rand.Rand, _ signalSizes, i int) float64 { return float64(min((i+1)%5, 1)) }}
}

// attentionCases returns the function that makes cases of an op, each with more attributes and inputs.
func attentionCases(op string, opset int, common signalAttrs, in ...signalInput) func(name, inputs, outputs string, attrs signalAttrs, more ...signalInput) signalCase {
	return func(name, inputs, outputs string, attrs signalAttrs, more ...signalInput) signalCase {
		all := maps.Clone(common)
		maps.Copy(all, attrs)
		return signalCase{name: name, opset: opset, in: slices.Concat(in, more), nodes: signalNode(op, inputs, outputs, all), out: outputs, sizes: attentionSizes}
	}
}

var (
	attentionQueries, attentionKeys, attentionValues = signalFloats("q", "2 n 64"), signalFloats("k", "2 n 32"), signalFloats("v", "2 n 32")
	attentionPastKeys, attentionPastValues           = signalFloats("pk", "2 2 p 16"), signalFloats("pv", "2 2 p 16")
)

func TestAttention(t *testing.T) {
	with := attentionCases("Attention", 24, signalAttrs{"q_num_heads": 4, "kv_num_heads": 2}, attentionQueries, attentionKeys, attentionValues)
	cases := []signalCase{
		with("causal", "q k v", "y", signalAttrs{"is_causal": 1}),
		with("past", "q k v mask pk pv", "y nk nv", signalAttrs{"is_causal": 1}, signalFloats("mask", "2 1 n all"), attentionPastKeys, attentionPastValues),
		with("scores", "q k v mask pk pv", "y nk nv scores", signalAttrs{"softcap": 2.0, "qk_matmul_output_mode": 3},
			attentionMask("2 1 n all", weft.Bool), attentionPastKeys, attentionPastValues),
		with("short mask", "q k v mask pk pv", "y nk nv", signalAttrs{"scale": 0.3}, signalFloats("mask", "2 1 n p"), attentionPastKeys, attentionPastValues),
	}
	for i := range cases {
		cases[i].peer = onnxtest.Evaluator
	}
	signalCompare(t, append(cases, with("filled", "q k v _ _ _ filled", "y", nil, signalCountdown("filled", "2", weft.Int64, "n", 0)))...)
	signalRefuse(t, weft.ErrShape,
		with("does not split into 3 heads", "q k v", "y", signalAttrs{"q_num_heads": 3}),
		with("the keys", "q k v", "y", signalAttrs{"kv_num_heads": 4}),
		with("broadcast", "q k v mask", "y", nil, signalFloats("mask", "7 n")),
	)
	signalRefuse(t, weft.ErrIndex, with("", "q k v _ _ _ filled", "y", nil, signalCountdown("filled", "2", weft.Int64, "n", 1)))
}

func TestRotaryEmbedding(t *testing.T) {
	tables := signalInputs{attentionQueries, signalFloats("cos", "20 4"), signalFloats("sin", "20 4")}
	standard, fused := attentionCases("RotaryEmbedding", 23, signalAttrs{}, tables...), attentionCases("com.microsoft.RotaryEmbedding", 22, signalAttrs{}, tables...)
	positions := signalInts("at", "2 n", weft.Int64, 0, 20)
	signalCompare(t,
		standard("part", "q cos sin at", "y", signalAttrs{"num_heads": 4, "rotary_embedding_dim": 8, "interleaved": 1}, positions),
		fused("heads from the table", "q at cos sin", "y", nil, positions),
		fused("offset", "q at cos sin", "y", signalAttrs{"num_heads": 4, "rotary_embedding_dim": 8}, signalInts("at", "1", weft.Int64, 3, 9)),
	)
	signalRefuse(t, weft.ErrIndex, fused("", "q at cos sin", "y", nil, signalInts("at", "2 n", weft.Int64, -1, 0)))
	signalRefuse(t, weft.ErrShape, standard("in pairs", "q cos sin at", "y", signalAttrs{"num_heads": 4, "rotary_embedding_dim": 18}, positions))
}

func TestTensorScatterStaysInItsCache(t *testing.T) {
	signalRefuse(t, weft.ErrIndex, signalCase{
		opset: 24, nodes: signalNode("TensorScatter", "cache rows at", "y"),
		in: signalInputs{signalFloats("cache", "2 5 3"), signalFloats("rows", "2 2 3"), signalInts("at", "2", weft.Int64, 4, 5)},
	})
}

func TestFusedAttention(t *testing.T) {
	projected := attentionCases("com.microsoft.Attention", 22, signalAttrs{"num_heads": 2, "scale": 0.05},
		signalFloats("x", "2 n 8"), signalFloats("w", "8 48"), signalFloats("b", "48"))
	bounds := signalInput{"mask", "4", weft.Int32, func(_ *rand.Rand, _ signalSizes, i int) float64 { return []float64{3, 2, 1, 0}[i] }}
	multiHead := attentionCases("com.microsoft.MultiHeadAttention", 22, signalAttrs{"num_heads": 2}, signalFloats("q", "2 n 32"), signalFloats("b", "96"))
	signalCompare(t,
		projected("ends", "x w b mask", "y", signalAttrs{"qkv_hidden_sizes": []int{12, 12, 24}}, signalCountdown("mask", "2", weft.Int32, "n", 0)),
		projected("ends and starts", "x w b mask _ bias", "y", nil, bounds, signalFloats("bias", "1 2 n n")),
		projected("mask for each query", "x w b mask", "y", signalAttrs{"mask_filter_value": -2.0}, attentionMask("2 n n", weft.Int32)),
		projected("past", "x w b mask past", "y present", signalAttrs{"unidirectional": 1}, attentionMask("2 all", weft.Int32), signalFloats("past", "2 2 2 p 8")),
		multiHead("cross", "q k v b mask", "y", nil, signalFloats("k", "2 p 32"), signalFloats("v", "2 p 32"), attentionMask("2 p", weft.Int32)),
		multiHead("split already", "q pk pv b", "y", nil, attentionPastKeys, attentionPastValues),
		multiHead("cache", "q k v b _ bias pk pv", "y nk nv", signalAttrs{"unidirectional": 1},
			attentionKeys, attentionValues, signalFloats("bias", "2 1 n all"), attentionPastKeys, attentionPastValues),
	)
	signalRefuse(t, weft.ErrUnsupported,
		projected("do_rotary", "x w b", "y", signalAttrs{"do_rotary": 1}),
		multiHead("packed", "q", "y", nil),
	)
	signalRefuse(t, weft.ErrShape, projected("a mask of lengths", "x w b mask", "y", nil, attentionMask("3", weft.Int32)))
}

func TestGroupQueryAttention(t *testing.T) {
	// As in real models, the total is the length of a mask.
	with := func(name, inputs, total string, batch string, attrs signalAttrs, more ...signalInput) signalCase {
		c := attentionCases("com.microsoft.GroupQueryAttention", 22, signalAttrs{"num_heads": 4, "kv_num_heads": 2},
			signalFloats("mask", "1 "+total), signalCountdown("last", batch, weft.Int32, total, -1),
			signalFloats("cos", "20 8"), signalFloats("sin", "20 8"))(name, inputs, "y nk nv", attrs, more...)
		c.nodes = append(c.nodes, onnxtest.Node("Shape", "mask", "length", signalAttrs{"start": 1}), onnxtest.Node("Cast", "length", "total", signalAttrs{"to": 6}))
		return c
	}
	packed, pastKeys, pastValues := signalFloats("q", "1 n 128"), signalFloats("pk", "1 2 p 16"), signalFloats("pv", "1 2 p 16")
	token := signalInputs{signalFloats("q", "2 1 64"), signalFloats("k", "2 1 32"), signalFloats("v", "2 1 32")}
	buffer := append(token, signalFloats("pk", "2 2 16 16"), signalFloats("pv", "2 2 16 16"), signalFloats("sink", "4"))
	// ONNX Runtime leaves arbitrary numbers in the row after the shorter prompt, so the last rows are not compared.
	ragged := with("prompts of two lengths", "q k v _ _ last total cos sin", "n", "2", signalAttrs{"do_rotary": 1}, attentionQueries, attentionKeys, attentionValues)
	ragged.nodes = append(ragged.nodes, onnxtest.Node("Slice", "y start end axis", "rows"))
	ragged.constants = signalNodes{onnxtest.Tensor("start", []int64{0}), onnxtest.Tensor("end", []int64{-1}), onnxtest.Tensor("axis", []int64{1})}
	ragged.out = "rows nk nv"
	signalCompare(t,
		with("prompt", "q _ _ _ _ last total cos sin", "n", "1", signalAttrs{"do_rotary": 1, "local_window_size": 2}, packed),
		ragged,
		with("growing", "q _ _ pk pv last total cos sin", "all", "1", signalAttrs{"do_rotary": 1, "rotary_interleaved": 1, "softcap": 1.5}, packed, pastKeys, pastValues),
		with("bias", "q _ _ pk pv last total _ _ _ bias", "all", "1", signalAttrs{"smooth_softmax": 1}, packed, pastKeys, pastValues, signalFloats("bias", "1 4 n all")),
		with("buffer", "q k v pk pv last total cos sin", "all", "2", signalAttrs{"do_rotary": 1}, buffer...),
		with("sink", "q k v pk pv last total _ _ _ _ sink", "all", "2", signalAttrs{"local_window_size": 3}, buffer...),
	)
	signalRefuse(t, weft.ErrShape, with("without a past", "q _ _ _ _ last total", "all", "1", nil, packed))
	signalRefuse(t, weft.ErrUnsupported, with("PER_TENSOR", "q _ _ _ _ last total", "n", "1", signalAttrs{"k_quant_type": "PER_TENSOR"}, packed))
}
