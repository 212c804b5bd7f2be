package onnx_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/intmath"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
)

func TestBlockWeightsAgreeWithRuntime(t *testing.T) {
	sweep(t, 8, 1e-5, map[string]recipe{
		"MatMulNBits": func(m *builder) string {
			bits, block, in, out := oneOf(m, 4, 4, 8), oneOf(m, 16, 32, 128), oneOf(m, 48, 77, 160), oneOf(m, 1, 32, 45)
			blocks := intmath.CeilDiv(in, block)
			zeros := m.perhaps(m.codes(codeUint8, out, intmath.CeilDiv(blocks*bits, 8)))
			if bits == 4 && m.IntN(3) == 0 {
				zeros = m.scales(5, out, blocks)
			}
			return m.node("ms.MatMulNBits", ot.Attrs{"K": in, "N": out, "bits": bits, "block_size": block, "accuracy_level": m.IntN(2)},
				m.floatInput(2, oneOf(m, 1, 5, 19), in), m.codes(codeUint8, out, blocks, block*bits/8), m.scales(0.1, out, blocks), zeros, "_", m.perhaps(m.scales(1, out)))
		},
		"GatherBlockQuantized of nibbles": func(m *builder) string {
			code, shape, axis := oneOf(m, codeUint4, codeInt4), oneOf(m, []int{37, 48}, []int{20, 35}, []int{9, 18, 5}), oneOf(m, 0, 1, 1)
			blocks := slices.Clone(shape)
			blocks[axis] = intmath.CeilDiv(shape[axis], 16)
			return m.node("ms.GatherBlockQuantized", ot.Attrs{"block_size": 16, "quantize_axis": axis, "gather_axis": oneOf(m, 0, 0, 1)},
				m.codes(code, shape...), m.input(m.integers(-9, 9, 2, 11)), m.scales(0.1, blocks...), m.perhaps(m.codes(code, blocks...)))
		},
		"GatherBlockQuantized of bytes": func(m *builder) string {
			bits, blocks := oneOf(m, 4, 8), oneOf(m, 1, 2, 3)
			zeros := "_" // ONNX Runtime misreads rows of zero points that end within a byte
			if blocks*bits%8 == 0 {
				zeros = m.perhaps(m.codes(codeUint8, 37, blocks*bits/8))
			}
			return m.node("ms.GatherBlockQuantized", ot.Attrs{"block_size": 16, "bits": bits}, m.codes(codeUint8, 37, 2*blocks*bits),
				m.input(m.integers(-37, 37, 2, 11)), m.scales(0.1, 37, blocks), zeros)
		},
	})
}

func TestFusedIntegerProductsAgreeWithRuntime(t *testing.T) {
	sweep(t, 4, 1e-5, map[string]recipe{
		"DynamicQuantizeMatMul": func(m *builder) string {
			code, columns := m.byteCode(), oneOf(m, nil, []int{40})
			return m.node("ms.DynamicQuantizeMatMul", nil, m.floatInput(2, 11, 35), m.weights(code, 35, 40),
				m.scales(0.1, columns...), m.perhaps(m.codes(code, columns...)), m.perhaps(m.scales(9, 40)))
		},
		"MatMulIntegerToFloat": func(m *builder) string {
			left, right := m.bytePair()
			columns := oneOf(m, nil, []int{40})
			return m.node("ms.MatMulIntegerToFloat", nil, m.byteInput(left, 2, 11, 35), m.weights(right, 35, 40),
				m.scales(0.1), m.scales(0.1, columns...), m.perhaps(m.codes(left)), m.perhaps(m.codes(right, columns...)), m.perhaps(m.scales(9, 40)))
		},
		"QGemm": func(m *builder) string {
			left, right := m.bytePair()
			transA, transB, columns := m.IntN(2), m.IntN(2), oneOf(m, nil, []int{40})
			bias := m.constant(m.integers(-9999, 9999, oneOf(m, []int{40}, []int{6, 1})...).AsType(weft.Int32))
			in := []string{
				m.byteInput(left, [][]int{{6, 35}, {35, 6}}[transA]...), m.scales(0.1), m.codes(left),
				m.weights(right, [][]int{{35, 40}, {40, 35}}[transB]...), m.scales(0.1, columns...), m.codes(right, columns...),
				m.perhaps(bias), m.scales(20), m.codes(left),
			}
			return m.node("ms.QGemm", ot.Attrs{"transA": transA, "transB": transB, "alpha": oneOf(m, 1, 0.7)}, in[:oneOf(m, 7, 9)]...)
		},
		"QAttention": func(m *builder) string {
			code, columns := m.byteCode(), oneOf(m, nil, []int{48})
			mask, past := m.constant(weft.FromSlice(m.rt, []int32{7, 4})), m.perhaps(m.scales(0.5, 2, 2, 2, 3, 8))
			inputs := fmt.Sprintln(m.byteInput(codeUint8, 2, 7, 12), m.weights(code, 12, 48), m.scales(0.1, 48), m.scales(0.005), m.scales(0.005, columns...),
				m.perhaps(mask), m.codes(codeUint8), m.codes(code, columns...), past)
			m.Nodes = append(m.Nodes, ot.Node("com.microsoft.QAttention", inputs, "y present", ot.Attrs{"num_heads": 2, "unidirectional": m.IntN(2)}))
			return "y present"
		},
		"DynamicQuantizeLSTM": func(m *builder) string {
			const hidden, features, batch = 6, 10, 1
			direction, code, directions := oneOf(m, "forward", "reverse", "bidirectional"), m.byteCode(), 1
			if direction == "bidirectional" {
				directions = 2
			}
			columns := []int{directions, 4 * hidden}[:1+m.IntN(2)]
			zeros := m.constant(m.rt.Zeros(weft.Int8, columns...))
			if code == codeUint8 {
				zeros = m.constant(m.rt.Full(weft.Uint8, 120, columns...))
			}
			inputs := fmt.Sprintln(m.floatInput(3, batch, features), m.weights(code, directions, features, 4*hidden), m.weights(code, directions, hidden, 4*hidden),
				m.perhaps(m.scales(0.1, directions, 8*hidden)), "_", m.perhaps(m.scales(0.1, directions, batch, hidden)), "_ _",
				m.scales(0.003, columns...), zeros, m.scales(0.003, columns...), zeros)
			m.Nodes = append(m.Nodes, ot.Node("com.microsoft.DynamicQuantizeLSTM", inputs, "y h c", ot.Attrs{"hidden_size": hidden, "direction": direction}))
			return "y h c"
		},
	})
}

func TestOpsOnBytesAgreeWithRuntime(t *testing.T) {
	// operand returns bytes with their scale and zero point.
	operand := func(m *builder, code int, shape ...int) []string {
		return []string{m.byteInput(code, shape...), m.scales(0.02), m.codes(code)}
	}
	onBytes := func(op string, attrs func(*builder) ot.Attrs, shapes ...[]int) recipe {
		return func(m *builder) string {
			var in []string
			code := m.byteCode()
			for _, shape := range shapes {
				in = append(in, operand(m, code, shape...)...)
			}
			return m.node(op, attrs(m), append(in, m.scales(0.03), m.codes(code))...)
		}
	}
	none, image := func(*builder) ot.Attrs { return nil }, []int{12, 10, 7, 9}
	sweep(t, 2, 1e-6, map[string]recipe{
		"QLinearAdd":       onBytes("ms.QLinearAdd", none, image, []int{7, 1}),
		"QLinearMul":       onBytes("ms.QLinearMul", none, []int{9}, image),
		"QLinearSigmoid":   onBytes("ms.QLinearSigmoid", none, image),
		"QLinearLeakyRelu": onBytes("ms.QLinearLeakyRelu", func(*builder) ot.Attrs { return ot.Attrs{"alpha": 0.3} }, image),
		"QLinearGlobalAveragePool": onBytes("ms.QLinearGlobalAveragePool", func(m *builder) ot.Attrs {
			return ot.Attrs{"channels_last": m.IntN(2)}
		}, image),
		"QLinearAveragePool": onBytes("ms.QLinearAveragePool", func(m *builder) ot.Attrs {
			return ot.Attrs{"channels_last": m.IntN(2), "kernel_shape": []int{3, 2}, "strides": []int{2, 1}, "pads": []int{1, 0, 1, 1}, "count_include_pad": m.IntN(2)}
		}, image),
		"QLinearSoftmax": func(m *builder) string {
			code := m.byteCode()
			// These are the quantiser's scale and zero point. With others, ONNX Runtime's int8 can wrap.
			lowest := map[int]ot.Message{codeUint8: ot.Scalar[uint8]("lowest", 0), codeInt8: ot.Scalar[int8]("lowest", -128)}[code]
			m.Constants = append(m.Constants, lowest, ot.Scalar[float32]("step", 1.0/256))
			in := append(operand(m, code, 40, 5, 9), "step", "lowest")
			return m.node("ms.QLinearSoftmax", ot.Attrs{"opset": oneOf(m, 11, 13), "axis": oneOf(m, 1, -1)}, in...)
		},
		"QLinearSoftmax without an axis": func(m *builder) string {
			m.Constants = append(m.Constants, ot.Scalar[uint8]("lowest", 0), ot.Scalar[float32]("step", 1.0/256))
			return m.node("ms.QLinearSoftmax", ot.Attrs{"opset": 11}, append(operand(m, codeUint8, 40, 5, 9), "step", "lowest")...)
		},
		"QLinearConcat": func(m *builder) string {
			code := m.byteCode()
			return m.node("ms.QLinearConcat", ot.Attrs{"axis": 1}, slices.Concat([]string{m.scales(0.03), m.codes(code)}, operand(m, code, 9, 5, 7), operand(m, code, 9, 6, 7))...)
		},
		"QLinearWhere": func(m *builder) string {
			code, condition := m.byteCode(), m.input(m.normal(image...).Less(0))
			return m.node("ms.QLinearWhere", nil, slices.Concat([]string{condition}, operand(m, code, image...), operand(m, code, 9), []string{m.scales(0.03), m.codes(code)})...)
		},
		"QuantizeLinear and DequantizeLinear": func(m *builder) string {
			scale, zero := m.scales(0.001, 10), m.codes(codeInt16, 10)
			return m.node("ms.DequantizeLinear", ot.Attrs{"axis": 1}, m.node("ms.QuantizeLinear", ot.Attrs{"axis": 1}, m.floatInput(image...), scale, zero), scale, zero)
		},
	})
}
