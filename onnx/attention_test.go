package onnx_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
)

// attentionSizes has n new positions after a past of p, which makes all.
var attentionSizes = []namedLengths{{"n": 3, "p": 6, "all": 9}, {"n": 4, "p": 7, "all": 11}}

// maskInput keeps most keys.
func maskInput(lengths string, t weft.DType) caseInput {
	return caseInput{"mask", lengths, t, func(_ *rand.Rand, _ namedLengths, i int) float64 { return float64(min((i+1)%5, 1)) }}
}

// casesOf returns the function that makes cases of an op, each with more attributes and inputs.
func casesOf(op string, opset int, common ot.Attrs, in ...caseInput) func(name, inputs, outputs string, attrs ot.Attrs, more ...caseInput) modelCase {
	return func(name, inputs, outputs string, attrs ot.Attrs, more ...caseInput) modelCase {
		all := maps.Clone(common)
		maps.Copy(all, attrs)
		return modelCase{name: name, opset: opset, in: slices.Concat(in, more), nodes: oneNode(op, inputs, outputs, all), out: outputs, sizes: attentionSizes}
	}
}

var (
	attentionQueries, attentionKeys, attentionValues = floatInput("q", "2 n 64"), floatInput("k", "2 n 32"), floatInput("v", "2 n 32")
	attentionPastKeys, attentionPastValues           = floatInput("pk", "2 2 p 16"), floatInput("pv", "2 2 p 16")
)

func TestAttention(t *testing.T) {
	with := casesOf("Attention", 24, ot.Attrs{"q_num_heads": 4, "kv_num_heads": 2}, attentionQueries, attentionKeys, attentionValues)
	cases := []modelCase{
		with("causal", "q k v", "y", ot.Attrs{"is_causal": 1}),
		with("past", "q k v mask pk pv", "y nk nv", ot.Attrs{"is_causal": 1}, floatInput("mask", "2 1 n all"), attentionPastKeys, attentionPastValues),
		with("scores", "q k v mask pk pv", "y nk nv scores", ot.Attrs{"softcap": 2.0, "qk_matmul_output_mode": 3},
			maskInput("2 1 n all", weft.Bool), attentionPastKeys, attentionPastValues),
		with("short mask", "q k v mask pk pv", "y nk nv", ot.Attrs{"scale": 0.3}, floatInput("mask", "2 1 n p"), attentionPastKeys, attentionPastValues),
	}
	for i := range cases {
		cases[i].peer = ot.Evaluator
	}
	mustAgree(t, append(cases, with("filled", "q k v _ _ _ filled", "y", nil, countdownInput("filled", "2", weft.Int64, "n", 0)))...)
	mustRefuse(t, weft.ErrShape,
		with("does not split into 3 heads", "q k v", "y", ot.Attrs{"q_num_heads": 3}),
		with("the keys", "q k v", "y", ot.Attrs{"kv_num_heads": 4}),
		with("broadcast", "q k v mask", "y", nil, floatInput("mask", "7 n")),
	)
	mustRefuse(t, weft.ErrIndex, with("", "q k v _ _ _ filled", "y", nil, countdownInput("filled", "2", weft.Int64, "n", 1)))
}

func TestRotaryEmbedding(t *testing.T) {
	tables := caseInputs{attentionQueries, floatInput("cos", "20 4"), floatInput("sin", "20 4")}
	standard, fused := casesOf("RotaryEmbedding", 23, ot.Attrs{}, tables...), casesOf("com.microsoft.RotaryEmbedding", 22, ot.Attrs{}, tables...)
	positions := intInput("at", "2 n", weft.Int64, 0, 20)
	mustAgree(t,
		standard("part", "q cos sin at", "y", ot.Attrs{"num_heads": 4, "rotary_embedding_dim": 8, "interleaved": 1}, positions),
		fused("heads from the table", "q at cos sin", "y", nil, positions),
		fused("offset", "q at cos sin", "y", ot.Attrs{"num_heads": 4, "rotary_embedding_dim": 8}, intInput("at", "1", weft.Int64, 3, 9)),
	)
	mustRefuse(t, weft.ErrIndex, fused("", "q at cos sin", "y", nil, intInput("at", "2 n", weft.Int64, -1, 0)))
	mustRefuse(t, weft.ErrShape, standard("in pairs", "q cos sin at", "y", ot.Attrs{"num_heads": 4, "rotary_embedding_dim": 18}, positions))
}

func TestTensorScatterStaysInItsCache(t *testing.T) {
	mustRefuse(t, weft.ErrIndex, modelCase{
		opset: 24, nodes: oneNode("TensorScatter", "cache rows at", "y"),
		in: caseInputs{floatInput("cache", "2 5 3"), floatInput("rows", "2 2 3"), intInput("at", "2", weft.Int64, 4, 5)},
	})
}

func TestFusedAttention(t *testing.T) {
	projected := casesOf("com.microsoft.Attention", 22, ot.Attrs{"num_heads": 2, "scale": 0.05},
		floatInput("x", "2 n 8"), floatInput("w", "8 48"), floatInput("b", "48"))
	bounds := caseInput{"mask", "4", weft.Int32, func(_ *rand.Rand, _ namedLengths, i int) float64 { return []float64{3, 2, 1, 0}[i] }}
	multiHead := casesOf("com.microsoft.MultiHeadAttention", 22, ot.Attrs{"num_heads": 2}, floatInput("q", "2 n 32"), floatInput("b", "96"))
	mustAgree(t,
		projected("ends", "x w b mask", "y", ot.Attrs{"qkv_hidden_sizes": []int{12, 12, 24}}, countdownInput("mask", "2", weft.Int32, "n", 0)),
		projected("ends and starts", "x w b mask _ bias", "y", nil, bounds, floatInput("bias", "1 2 n n")),
		projected("mask for each query", "x w b mask", "y", ot.Attrs{"mask_filter_value": -2.0}, maskInput("2 n n", weft.Int32)),
		projected("past", "x w b mask past", "y present", ot.Attrs{"unidirectional": 1}, maskInput("2 all", weft.Int32), floatInput("past", "2 2 2 p 8")),
		multiHead("cross", "q k v b mask", "y", nil, floatInput("k", "2 p 32"), floatInput("v", "2 p 32"), maskInput("2 p", weft.Int32)),
		multiHead("split already", "q pk pv b", "y", nil, attentionPastKeys, attentionPastValues),
		multiHead("cache", "q k v b _ bias pk pv", "y nk nv", ot.Attrs{"unidirectional": 1},
			attentionKeys, attentionValues, floatInput("bias", "2 1 n all"), attentionPastKeys, attentionPastValues),
	)
	mustRefuse(t, weft.ErrUnsupported,
		projected("do_rotary", "x w b", "y", ot.Attrs{"do_rotary": 1}),
		multiHead("packed", "q", "y", nil),
	)
	mustRefuse(t, weft.ErrShape, projected("a mask of lengths", "x w b mask", "y", nil, maskInput("3", weft.Int32)))
}

func TestGroupQueryAttention(t *testing.T) {
	// As in real models, the total is the length of a mask.
	with := func(name, inputs, total string, batch string, attrs ot.Attrs, more ...caseInput) modelCase {
		c := casesOf("com.microsoft.GroupQueryAttention", 22, ot.Attrs{"num_heads": 4, "kv_num_heads": 2},
			floatInput("mask", "1 "+total), countdownInput("last", batch, weft.Int32, total, -1),
			floatInput("cos", "20 8"), floatInput("sin", "20 8"))(name, inputs, "y nk nv", attrs, more...)
		c.nodes = append(c.nodes, ot.Node("Shape", "mask", "length", ot.Attrs{"start": 1}), ot.Node("Cast", "length", "total", ot.Attrs{"to": 6}))
		return c
	}
	packed, pastKeys, pastValues := floatInput("q", "1 n 128"), floatInput("pk", "1 2 p 16"), floatInput("pv", "1 2 p 16")
	token := caseInputs{floatInput("q", "2 1 64"), floatInput("k", "2 1 32"), floatInput("v", "2 1 32")}
	buffer := append(token, floatInput("pk", "2 2 16 16"), floatInput("pv", "2 2 16 16"), floatInput("sink", "4"))
	// ONNX Runtime leaves arbitrary numbers in the row after the shorter prompt, so the last rows are not compared.
	ragged := with("prompts of two lengths", "q k v _ _ last total cos sin", "n", "2", ot.Attrs{"do_rotary": 1}, attentionQueries, attentionKeys, attentionValues)
	ragged.nodes = append(ragged.nodes, ot.Node("Slice", "y start end axis", "rows"))
	ragged.constants = messages{ot.Tensor("start", []int64{0}), ot.Tensor("end", []int64{-1}), ot.Tensor("axis", []int64{1})}
	ragged.out = "rows nk nv"
	mustAgree(t,
		with("prompt", "q _ _ _ _ last total cos sin", "n", "1", ot.Attrs{"do_rotary": 1, "local_window_size": 2}, packed),
		ragged,
		with("growing", "q _ _ pk pv last total cos sin", "all", "1", ot.Attrs{"do_rotary": 1, "rotary_interleaved": 1, "softcap": 1.5}, packed, pastKeys, pastValues),
		with("bias", "q _ _ pk pv last total _ _ _ bias", "all", "1", ot.Attrs{"smooth_softmax": 1}, packed, pastKeys, pastValues, floatInput("bias", "1 4 n all")),
		with("buffer", "q k v pk pv last total cos sin", "all", "2", ot.Attrs{"do_rotary": 1}, buffer...),
		with("sink", "q k v pk pv last total _ _ _ _ sink", "all", "2", ot.Attrs{"local_window_size": 3}, buffer...),
	)
	mustRefuse(t, weft.ErrShape, with("without a past", "q _ _ _ _ last total", "all", "1", nil, packed))
	mustRefuse(t, weft.ErrUnsupported, with("PER_TENSOR", "q _ _ _ _ last total", "n", "1", ot.Attrs{"k_quant_type": "PER_TENSOR"}, packed))
}
