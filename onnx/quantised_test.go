package onnx_test

import (
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/intmath"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testrt"
)

// ONNX's numbers for the types of codes.
const (
	codeUint8, codeInt8, codeUint16, codeInt16 = 2, 3, 4, 5
	codeUint4, codeInt4                        = 21, 22
)

func (m *builder) byteInput(code int, shape ...int) string {
	return m.input(m.integers(0, 256, shape...).AsType(map[int]weft.DType{codeUint8: weft.Uint8, codeInt8: weft.Int8}[code]))
}

// codes returns a constant of random bits.
func (m *builder) codes(code int, shape ...int) string {
	bits := map[int]int{codeUint8: 8, codeInt8: 8, codeUint16: 16, codeInt16: 16, codeUint4: 4, codeInt4: 4}[code]
	name, data := m.name(), make([]byte, intmath.CeilDiv(layout.Shape(shape).Size()*bits, 8))
	for i := range data {
		data[i] = byte(m.Uint32())
	}
	m.Constants = append(m.Constants, ot.Raw(name, code, data, shape...))
	return name
}

// weights is codes for bytes from -64 to 63, if they are signed. Without VNNI, ONNX Runtime's sums of others saturate.
func (m *builder) weights(code int, shape ...int) string {
	if code != codeInt8 {
		return m.codes(code, shape...)
	}
	return m.constant(m.integers(-64, 64, shape...).AsType(weft.Int8))
}

// scales are from 1 to 2 times some size.
func (m *builder) scales(size float64, shape ...int) string {
	name, data := m.name(), make([]float32, layout.Shape(shape).Size())
	for i := range data {
		data[i] = float32(size * (1 + m.Float64()))
	}
	m.Constants = append(m.Constants, ot.Tensor(name, data, append([]int{}, shape...)...))
	return name
}

func (m *builder) byteCode() int { return oneOf(m, codeUint8, codeInt8) }

// bytePair returns the types of a product's operands, among those that ONNX Runtime has.
func (m *builder) bytePair() (left, right int) {
	pair := oneOf(m, [2]int{codeUint8, codeUint8}, [2]int{codeUint8, codeInt8}, [2]int{codeInt8, codeInt8})
	return pair[0], pair[1]
}

// requantised returns floats after a QuantizeLinear and a DequantizeLinear.
func (m *builder) requantised(x string, code int) string {
	scale, zero := m.scales(0.02), m.codes(code)
	return m.node("DequantizeLinear", nil, m.node("QuantizeLinear", nil, x, scale, zero), scale, zero)
}

// dequantised returns a constant with one scale, one for each position along the axis, or one for each block along it.
func (m *builder) dequantised(code, axis, block int, shape ...int) string {
	parameters := oneOf(m, nil, []int{shape[axis]})
	if block > 0 {
		parameters = slices.Clone(shape)
		parameters[axis] = intmath.CeilDiv(shape[axis], block)
	}
	attrs := ot.Attrs{"axis": axis - m.IntN(2)*len(shape), "block_size": block}
	return m.node("DequantizeLinear", attrs, m.codes(code, shape...), m.scales(0.01, parameters...), m.perhaps(m.codes(code, parameters...)))
}

func TestQuantisingAgreesWithRuntime(t *testing.T) {
	sweep(t, 8, 1e-6, map[string]recipe{
		"QuantizeLinear": func(m *builder) string {
			shape, axis, block := []int{2, 9, 7}, m.IntN(3), oneOf(m, 0, 0, 2, 4)
			parameters := oneOf(m, nil, []int{1}, []int{shape[axis]})
			if block > 0 {
				parameters = slices.Clone(shape)
				parameters[axis] = intmath.CeilDiv(shape[axis], block)
			}
			zero := m.perhaps(m.codes(oneOf(m, codeUint8, codeInt8, codeUint16, codeInt16), parameters...))
			return m.node("QuantizeLinear", ot.Attrs{"axis": axis, "block_size": block}, m.floatInput(shape...), m.scales(0.01, parameters...), zero)
		},
		"DequantizeLinear": func(m *builder) string {
			shape := oneOf(m, []int{37, 19}, []int{16, 64}, []int{3, 5, 7})
			code := oneOf(m, codeUint8, codeInt8, codeUint16, codeInt16, codeUint4, codeInt4, codeUint4, codeInt4)
			return m.dequantised(code, m.IntN(len(shape)), oneOf(m, 0, 3, 8, 16), shape...)
		},
		"DynamicQuantizeLinear": func(m *builder) string {
			// The exponentials of the padding are 1, which is beyond the range.
			x := m.node("Exp", nil, m.input(m.normal(2, 5+m.IntN(20), 6).Sub(oneOf(m, 5, 1000))))
			m.Nodes = append(m.Nodes, ot.Node("DynamicQuantizeLinear", m.node(oneOf(m, "Neg", "Abs"), nil, x), "y scale zero"))
			return "y scale zero"
		},
		"Gather": func(m *builder) string {
			shape := oneOf(m, []int{37, 24}, []int{37, 19}, []int{9, 8, 7})
			table := m.dequantised(oneOf(m, codeUint8, codeInt8, codeUint4, codeInt4), m.IntN(2), oneOf(m, 0, 3, 8), shape...)
			indices := m.integers(-8, 8, oneOf(m, nil, []int{2, 11})...)
			return m.node("Gather", ot.Attrs{"axis": oneOf(m, 0, 0, 1)}, table, oneOf(m, m.input, m.constant)(indices))
		},
	})
}

// drawConvolution returns the attributes of a convolution, and the shapes of its image and its filters.
func drawConvolution(m *builder) (attrs ot.Attrs, image, filters []int) {
	groups, size := oneOf(m, 1, 1, 2, 8), oneOf(m, 1, 3)
	attrs = ot.Attrs{"group": groups, "pads": []int{m.IntN(2), m.IntN(3), 1, 0}, "strides": []int{1, 1 + m.IntN(2)}, "dilations": []int{1 + m.IntN(2), 1}}
	return attrs, []int{2, 8, 7, 9}, []int{16, 8 / groups, size, size}
}

func TestIntegerProductsAgreeWithRuntime(t *testing.T) {
	sweep(t, 4, 0, map[string]recipe{
		"MatMulInteger": func(m *builder) string {
			left, right := m.bytePair()
			depth := oneOf(m, 7, 35, 64)
			b, zeros := m.weights(right, depth, 40), oneOf(m, nil, []int{40})
			return m.node("MatMulInteger", nil, m.byteInput(left, 2, 11, depth), b, m.perhaps(m.codes(left)), m.perhaps(m.codes(right, zeros...)))
		},
		"MatMulInteger of two inputs": func(m *builder) string {
			zero := oneOf(m, m.codes(codeUint8), "_", m.byteInput(codeUint8))
			return m.node("MatMulInteger", nil, m.byteInput(codeUint8, 2, 11, 21), m.byteInput(codeUint8, 2, 21, 5), zero, m.perhaps(m.codes(codeUint8)))
		},
		"QLinearMatMul": func(m *builder) string {
			left, right := m.bytePair()
			columns := oneOf(m, nil, []int{40})
			return m.node("QLinearMatMul", nil, m.byteInput(left, 2, 11, 35), m.scales(0.1), m.codes(left),
				m.weights(right, 35, 40), m.scales(0.1, columns...), m.codes(right, columns...), m.scales(20), m.codes(left))
		},
		"ConvInteger": func(m *builder) string {
			attrs, image, filters := drawConvolution(m)
			zero := oneOf(m, m.codes(codeUint8), "_", m.byteInput(codeUint8))
			return m.node("ConvInteger", attrs, m.byteInput(codeUint8, image...), m.codes(codeUint8, filters...), zero, m.perhaps(m.codes(codeUint8)))
		},
		"QLinearConv": func(m *builder) string {
			attrs, image, filters := drawConvolution(m)
			left, right := m.bytePair()
			bias := m.constant(m.integers(-9999, 9999, 16).AsType(weft.Int32))
			return m.node("QLinearConv", attrs, m.byteInput(left, image...), m.scales(0.1), m.codes(left),
				m.weights(right, filters...), m.scales(0.1, oneOf(m, nil, []int{16})...), m.codes(right), m.scales(20), m.codes(left), m.perhaps(bias))
		},
	})
}

// ONNX Runtime runs these as they are written, on floats, since its optimiser is off.
func TestDequantisedProductsAgreeWithRuntime(t *testing.T) {
	anyCode := func(m *builder) int {
		return oneOf(m, codeUint8, codeInt8, codeInt8, codeInt16, codeUint4, codeInt4)
	}
	activations := func(m *builder, shape ...int) string {
		x := m.floatInput(shape...)
		return oneOf(m, x, m.requantised(x, codeUint8), m.requantised(x, codeInt8))
	}
	sweep(t, 8, 1e-5, map[string]recipe{
		"MatMul": func(m *builder) string {
			depth, block := oneOf(m, 21, 48), oneOf(m, 0, 0, 5, 16)
			x := activations(m, oneOf(m, []int{depth}, []int{2, 5, depth}, []int{1, 19, depth})...)
			if m.IntN(3) == 0 {
				return m.node("MatMul", nil, x, m.node("Transpose", nil, m.dequantised(anyCode(m), m.IntN(2), block, 40, depth)))
			}
			return m.node("MatMul", nil, x, m.dequantised(anyCode(m), m.IntN(2), block, depth, 40))
		},
		"MatMul with its weights first": func(m *builder) string {
			return m.node("MatMul", nil, m.dequantised(m.byteCode(), m.IntN(2), 0, 40, 21), activations(m, oneOf(m, []int{21}, []int{2, 21, 9})...))
		},
		"MatMul of two gathered rows": func(m *builder) string {
			table := m.node("DequantizeLinear", ot.Attrs{"axis": 0}, m.codes(m.byteCode(), 5, 21), m.scales(0.01, 5))
			row := func() string { return m.node("Gather", nil, table, m.input(m.integers(0, 5))) }
			return m.node("MatMul", nil, row(), row())
		},
		"MatMul along a padded axis": func(m *builder) string {
			x := m.node("Sigmoid", nil, m.floatInput(2, 5+m.IntN(30), 12))
			return m.node("MatMul", nil, m.node("Transpose", ot.Attrs{"perm": []int{0, 2, 1}}, m.requantised(x, m.byteCode())), m.requantised(x, m.byteCode()))
		},
		"Gemm": func(m *builder) string {
			transA, transB := m.IntN(2), m.IntN(2)
			a, b := [][]int{{6, 32}, {32, 6}}[transA], [][]int{{32, 40}, {40, 32}}[transB]
			return m.node("Gemm", ot.Attrs{"transA": transA, "transB": transB, "alpha": 0.5},
				activations(m, a...), m.dequantised(anyCode(m), m.IntN(2), oneOf(m, 0, 0, 16), b...), m.scales(1, 40))
		},
		"Conv": func(m *builder) string {
			attrs, image, filters := drawConvolution(m)
			return m.node("Conv", attrs, activations(m, image...), m.dequantised(anyCode(m), oneOf(m, 0, 0, 1), 0, filters...), m.perhaps(m.scales(1, 16)))
		},
	})
}

// These are forms that the sweeps leave out, mostly since ONNX Runtime lacks them.
func TestQuantisedFormsAgreeWithEvaluator(t *testing.T) {
	rt := testrt.Open(t)
	half := func(m *builder, x string) string {
		return m.node("Cast", ot.Attrs{"to": ot.DataType(weft.Float16)}, x)
	}
	for name, write := range map[string]recipe{
		"a zero point for each row of each matrix": func(m *builder) string {
			return m.node("MatMulInteger", nil, m.byteInput(codeInt8, 2, 5, 21), m.codes(codeUint8, 2, 21, 9), m.byteInput(codeInt8, 2, 5, 1), m.codes(codeUint8, 2, 1, 9))
		},
		"a zero point for each filter": func(m *builder) string {
			return m.node("ConvInteger", nil, m.byteInput(codeInt8, 1, 4, 6, 5), m.codes(codeUint8, 3, 4, 2, 2), m.codes(codeInt8), m.codes(codeUint8, 3))
		},
		"a division of halves": func(m *builder) string {
			return m.node("QuantizeLinear", ot.Attrs{"output_dtype": codeInt16}, half(m, m.floatInput(9, 30)), half(m, m.scales(0.001)))
		},
		"nibbles with halves for scales": func(m *builder) string {
			scales := m.constant(m.normal(3, 5).AsType(weft.Float16))
			return m.node("DequantizeLinear", ot.Attrs{"axis": 0, "block_size": 8}, m.codes(codeInt4, 24, 5), scales)
		},
		"sums of 32 bits": func(m *builder) string {
			sums := m.input(m.integers(-9999, 9999, 4, 3).AsType(weft.Int32))
			return m.node("DequantizeLinear", nil, sums, m.scales(0.1, 3))
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newBuilder(rt, 0)
			m.Opset, m.Outputs = 23, ot.Untyped(write(m))
			ot.Evaluator.Compare(t, rt, m.Model, 0, m.in)
		})
	}
}

func TestDequantisingToAnotherTypeThanTheScale(t *testing.T) {
	rt := testrt.Open(t)
	m := ot.Model{Opset: 23, Graph: ot.Graph{
		Constants: messages{ot.Raw("codes", codeInt4, []byte{0x7f, 0x08}, 2, 2), ot.Tensor("scales", []float32{0.5, 3})},
		Nodes:     messages{ot.Node("DequantizeLinear", "codes scales", "y", ot.Attrs{"output_dtype": ot.DataType(weft.Float16)})},
		Outputs:   ot.Untyped("y"),
	}}
	want := weft.FromSlice(rt, []float32{-0.5, 21, -4, 0}, 2, 2).AsType(weft.Float16)
	if err := ot.Agree(m.Load(t, rt).Apply()[0], want, 0); err != nil {
		t.Error(err)
	}
}
