package onnx_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/intmath"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

// ONNX's numbers for the types of codes.
const (
	codeUint8, codeInt8, codeUint16, codeInt16 = 2, 3, 4, 5
	codeUint4, codeInt4                        = 21, 22
)

// quantModel is a model with random constants that is being written. Its methods return the names of new values.
type quantModel struct {
	*rand.Rand
	ot.Model
	rt    *weft.Runtime
	in    ot.Arrays
	names int
}

func newQuantModel(rt *weft.Runtime, seed int) *quantModel {
	return &quantModel{Rand: rand.New(rand.NewPCG(20, uint64(seed))), Model: ot.Model{Opset: 21, Domains: map[string]int{"com.microsoft": 1}}, rt: rt, in: ot.Arrays{}}
}

func (m *quantModel) name() string {
	m.names++
	return fmt.Sprint("v", m.names)
}

// input states no lengths, so that all but the first may be padded.
func (m *quantModel) input(x *weft.Array) string {
	name, lengths := m.name(), make([]any, x.Rank())
	for axis := range lengths {
		lengths[axis] = fmt.Sprint(name, "_", axis)
	}
	m.Inputs, m.in[name] = append(m.Inputs, ot.Port(name, x.DType(), lengths...)), x
	return name
}

func (m *quantModel) floatInput(shape ...int) string {
	return m.input(ot.Normal(m.rt, m.Rand, shape...))
}

func (m *quantModel) byteInput(code int, shape ...int) string {
	return m.input(ot.Integers(m.rt, m.Rand, 0, 256, shape...).AsType(map[int]weft.DType{codeUint8: weft.Uint8, codeInt8: weft.Int8}[code]))
}

// codes returns a constant of random bits.
func (m *quantModel) codes(code int, shape ...int) string {
	bits := map[int]int{codeUint8: 8, codeInt8: 8, codeUint16: 16, codeInt16: 16, codeUint4: 4, codeInt4: 4}[code]
	name, data := m.name(), make([]byte, intmath.CeilDiv(layout.Shape(shape).Size()*bits, 8))
	for i := range data {
		data[i] = byte(m.Uint32())
	}
	m.Constants = append(m.Constants, ot.Raw(name, code, data, shape...))
	return name
}

// weights is codes for bytes from -64 to 63, if they are signed. Without VNNI, ONNX Runtime's sums of others saturate.
func (m *quantModel) weights(code int, shape ...int) string {
	if code != codeInt8 {
		return m.codes(code, shape...)
	}
	return m.constant(ot.Integers(m.rt, m.Rand, -64, 64, shape...).AsType(weft.Int8))
}

func (m *quantModel) constant(x *weft.Array) string {
	name := m.name()
	m.Constants = append(m.Constants, ot.Array(name, x))
	return name
}

// scales are from 1 to 2 times some size.
func (m *quantModel) scales(size float64, shape ...int) string {
	name, data := m.name(), make([]float32, layout.Shape(shape).Size())
	for i := range data {
		data[i] = float32(size * (1 + m.Float64()))
	}
	m.Constants = append(m.Constants, ot.Tensor(name, data, append([]int{}, shape...)...))
	return name
}

// perhaps leaves out an optional input half of the time.
func (m *quantModel) perhaps(name string) string { return oneOf(m.Rand, name, "_") }

func (m *quantModel) byteCode() int { return oneOf(m.Rand, codeUint8, codeInt8) }

// bytePair returns the types of a product's operands, among those that ONNX Runtime has.
func (m *quantModel) bytePair() (left, right int) {
	pair := oneOf(m.Rand, [2]int{codeUint8, codeUint8}, [2]int{codeUint8, codeInt8}, [2]int{codeInt8, codeInt8})
	return pair[0], pair[1]
}

func (m *quantModel) node(op string, attrs ot.Attrs, inputs ...string) string {
	name := m.name()
	m.Nodes = append(m.Nodes, ot.Node(strings.Replace(op, "ms.", "com.microsoft.", 1), strings.Join(inputs, " "), name, attrs))
	return name
}

// requantised returns floats after a QuantizeLinear and a DequantizeLinear.
func (m *quantModel) requantised(x string, code int) string {
	scale, zero := m.scales(0.02), m.codes(code)
	return m.node("DequantizeLinear", nil, m.node("QuantizeLinear", nil, x, scale, zero), scale, zero)
}

// dequantised returns a constant with one scale, one for each position along the axis, or one for each block along it.
func (m *quantModel) dequantised(code, axis, block int, shape ...int) string {
	parameters := oneOf(m.Rand, nil, []int{shape[axis]})
	if block > 0 {
		parameters = slices.Clone(shape)
		parameters[axis] = intmath.CeilDiv(shape[axis], block)
	}
	attrs := ot.Attrs{"axis": axis - m.IntN(2)*len(shape), "block_size": block}
	return m.node("DequantizeLinear", attrs, m.codes(code, shape...), m.scales(0.01, parameters...), m.perhaps(m.codes(code, parameters...)))
}

// quantCase writes a model, and returns its outputs with spaces between.
type quantCase func(m *quantModel) string

// quantSweep compares random models with ONNX Runtime. Floats must agree within the tolerance. Bytes
// may differ by one step where a value is nearly a tie, since the two round after different float operations.
func quantSweep(t *testing.T, count int, tolerance float64, cases map[string]quantCase) {
	rt := testrt.Open(t)
	for name, write := range cases {
		t.Run(name, func(t *testing.T) {
			for seed := range testenv.Scale(count, 25*count) {
				m := newQuantModel(rt, seed)
				m.Outputs = ot.Untyped(write(m))
				want := ot.Runtime.Run(t, rt, m.Save(t), m.in)
				got, err := m.Load(t, rt).Call(t.Context(), m.in)
				if err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				for name, x := range want {
					if err := ot.Agree(got[name], x, tolerance); err != nil && !differByTies(got[name], x) {
						t.Errorf("seed %d, output %s: %v", seed, name, err)
					}
				}
			}
		})
	}
}

// differByTies reports whether two arrays of bytes differ by at most 1, in at most 1% of their elements.
func differByTies(got, want *weft.Array) bool {
	if got.DType() != want.DType() || got.DType().Size() != 1 || !slices.Equal(got.Shape(), want.Shape()) {
		return false
	}
	steps, err := weft.ToSlice[int32](got.AsType(weft.Int32).Sub(want).Abs().Reshape(-1))
	differing := slices.DeleteFunc(steps, func(n int32) bool { return n == 0 })
	return err == nil && slices.Max(append(differing, 0)) <= 1 && 100*len(differing) <= want.Size()
}

func TestQuantisingAgreesWithRuntime(t *testing.T) {
	quantSweep(t, 8, 1e-6, map[string]quantCase{
		"QuantizeLinear": func(m *quantModel) string {
			shape, axis, block := []int{2, 9, 7}, m.IntN(3), oneOf(m.Rand, 0, 0, 2, 4)
			parameters := oneOf(m.Rand, nil, []int{1}, []int{shape[axis]})
			if block > 0 {
				parameters = slices.Clone(shape)
				parameters[axis] = intmath.CeilDiv(shape[axis], block)
			}
			zero := m.perhaps(m.codes(oneOf(m.Rand, codeUint8, codeInt8, codeUint16, codeInt16), parameters...))
			return m.node("QuantizeLinear", ot.Attrs{"axis": axis, "block_size": block}, m.floatInput(shape...), m.scales(0.01, parameters...), zero)
		},
		"DequantizeLinear": func(m *quantModel) string {
			shape := oneOf(m.Rand, []int{37, 19}, []int{16, 64}, []int{3, 5, 7})
			code := oneOf(m.Rand, codeUint8, codeInt8, codeUint16, codeInt16, codeUint4, codeInt4, codeUint4, codeInt4)
			return m.dequantised(code, m.IntN(len(shape)), oneOf(m.Rand, 0, 3, 8, 16), shape...)
		},
		"DynamicQuantizeLinear": func(m *quantModel) string {
			// The exponentials of the padding are 1, which is beyond the range.
			x := m.node("Exp", nil, m.input(ot.Normal(m.rt, m.Rand, 2, 5+m.IntN(20), 6).Sub(oneOf(m.Rand, 5, 1000))))
			m.Nodes = append(m.Nodes, ot.Node("DynamicQuantizeLinear", m.node(oneOf(m.Rand, "Neg", "Abs"), nil, x), "y scale zero"))
			return "y scale zero"
		},
		"Gather": func(m *quantModel) string {
			shape := oneOf(m.Rand, []int{37, 24}, []int{37, 19}, []int{9, 8, 7})
			table := m.dequantised(oneOf(m.Rand, codeUint8, codeInt8, codeUint4, codeInt4), m.IntN(2), oneOf(m.Rand, 0, 3, 8), shape...)
			indices := ot.Integers(m.rt, m.Rand, -8, 8, oneOf(m.Rand, nil, []int{2, 11})...)
			return m.node("Gather", ot.Attrs{"axis": oneOf(m.Rand, 0, 0, 1)}, table, oneOf(m.Rand, m.input, m.constant)(indices))
		},
	})
}

// quantWindows returns the attributes of a convolution, and the shapes of its image and its filters.
func quantWindows(m *quantModel) (attrs ot.Attrs, image, filters []int) {
	groups, size := oneOf(m.Rand, 1, 1, 2, 8), oneOf(m.Rand, 1, 3)
	attrs = ot.Attrs{"group": groups, "pads": []int{m.IntN(2), m.IntN(3), 1, 0}, "strides": []int{1, 1 + m.IntN(2)}, "dilations": []int{1 + m.IntN(2), 1}}
	return attrs, []int{2, 8, 7, 9}, []int{16, 8 / groups, size, size}
}

func TestIntegerProductsAgreeWithRuntime(t *testing.T) {
	quantSweep(t, 4, 0, map[string]quantCase{
		"MatMulInteger": func(m *quantModel) string {
			left, right := m.bytePair()
			depth := oneOf(m.Rand, 7, 35, 64)
			b, zeros := m.weights(right, depth, 40), oneOf(m.Rand, nil, []int{40})
			return m.node("MatMulInteger", nil, m.byteInput(left, 2, 11, depth), b, m.perhaps(m.codes(left)), m.perhaps(m.codes(right, zeros...)))
		},
		"MatMulInteger of two inputs": func(m *quantModel) string {
			zero := oneOf(m.Rand, m.codes(codeUint8), "_", m.byteInput(codeUint8))
			return m.node("MatMulInteger", nil, m.byteInput(codeUint8, 2, 11, 21), m.byteInput(codeUint8, 2, 21, 5), zero, m.perhaps(m.codes(codeUint8)))
		},
		"QLinearMatMul": func(m *quantModel) string {
			left, right := m.bytePair()
			columns := oneOf(m.Rand, nil, []int{40})
			return m.node("QLinearMatMul", nil, m.byteInput(left, 2, 11, 35), m.scales(0.1), m.codes(left),
				m.weights(right, 35, 40), m.scales(0.1, columns...), m.codes(right, columns...), m.scales(20), m.codes(left))
		},
		"ConvInteger": func(m *quantModel) string {
			attrs, image, filters := quantWindows(m)
			zero := oneOf(m.Rand, m.codes(codeUint8), "_", m.byteInput(codeUint8))
			return m.node("ConvInteger", attrs, m.byteInput(codeUint8, image...), m.codes(codeUint8, filters...), zero, m.perhaps(m.codes(codeUint8)))
		},
		"QLinearConv": func(m *quantModel) string {
			attrs, image, filters := quantWindows(m)
			left, right := m.bytePair()
			bias := m.constant(ot.Integers(m.rt, m.Rand, -9999, 9999, 16).AsType(weft.Int32))
			return m.node("QLinearConv", attrs, m.byteInput(left, image...), m.scales(0.1), m.codes(left),
				m.weights(right, filters...), m.scales(0.1, oneOf(m.Rand, nil, []int{16})...), m.codes(right), m.scales(20), m.codes(left), m.perhaps(bias))
		},
	})
}

// ONNX Runtime runs these as they are written, on floats, since its optimiser is off.
func TestDequantisedProductsAgreeWithRuntime(t *testing.T) {
	anyCode := func(m *quantModel) int {
		return oneOf(m.Rand, codeUint8, codeInt8, codeInt8, codeInt16, codeUint4, codeInt4)
	}
	activations := func(m *quantModel, shape ...int) string {
		x := m.floatInput(shape...)
		return oneOf(m.Rand, x, m.requantised(x, codeUint8), m.requantised(x, codeInt8))
	}
	quantSweep(t, 8, 1e-5, map[string]quantCase{
		"MatMul": func(m *quantModel) string {
			depth, block := oneOf(m.Rand, 21, 48), oneOf(m.Rand, 0, 0, 5, 16)
			x := activations(m, oneOf(m.Rand, []int{depth}, []int{2, 5, depth}, []int{1, 19, depth})...)
			if m.IntN(3) == 0 {
				return m.node("MatMul", nil, x, m.node("Transpose", nil, m.dequantised(anyCode(m), m.IntN(2), block, 40, depth)))
			}
			return m.node("MatMul", nil, x, m.dequantised(anyCode(m), m.IntN(2), block, depth, 40))
		},
		"MatMul with its weights first": func(m *quantModel) string {
			return m.node("MatMul", nil, m.dequantised(m.byteCode(), m.IntN(2), 0, 40, 21), activations(m, oneOf(m.Rand, []int{21}, []int{2, 21, 9})...))
		},
		"MatMul along a padded axis": func(m *quantModel) string {
			x := m.node("Sigmoid", nil, m.floatInput(2, 5+m.IntN(30), 12))
			return m.node("MatMul", nil, m.node("Transpose", ot.Attrs{"perm": []int{0, 2, 1}}, m.requantised(x, m.byteCode())), m.requantised(x, m.byteCode()))
		},
		"Gemm": func(m *quantModel) string {
			transA, transB := m.IntN(2), m.IntN(2)
			a, b := [][]int{{6, 32}, {32, 6}}[transA], [][]int{{32, 40}, {40, 32}}[transB]
			return m.node("Gemm", ot.Attrs{"transA": transA, "transB": transB, "alpha": 0.5},
				activations(m, a...), m.dequantised(anyCode(m), m.IntN(2), oneOf(m.Rand, 0, 0, 16), b...), m.scales(1, 40))
		},
		"Conv": func(m *quantModel) string {
			attrs, image, filters := quantWindows(m)
			return m.node("Conv", attrs, activations(m, image...), m.dequantised(anyCode(m), oneOf(m.Rand, 0, 0, 1), 0, filters...), m.perhaps(m.scales(1, 16)))
		},
	})
}

// These are forms that the sweeps leave out, mostly since ONNX Runtime lacks them.
func TestQuantisedFormsAgreeWithEvaluator(t *testing.T) {
	rt := testrt.Open(t)
	half := func(m *quantModel, x string) string {
		return m.node("Cast", ot.Attrs{"to": ot.DataType(weft.Float16)}, x)
	}
	for name, write := range map[string]quantCase{
		"a zero point for each row of each matrix": func(m *quantModel) string {
			return m.node("MatMulInteger", nil, m.byteInput(codeInt8, 2, 5, 21), m.codes(codeUint8, 2, 21, 9), m.byteInput(codeInt8, 2, 5, 1), m.codes(codeUint8, 2, 1, 9))
		},
		"a zero point for each filter": func(m *quantModel) string {
			return m.node("ConvInteger", nil, m.byteInput(codeInt8, 1, 4, 6, 5), m.codes(codeUint8, 3, 4, 2, 2), m.codes(codeInt8), m.codes(codeUint8, 3))
		},
		"a division of halves": func(m *quantModel) string {
			return m.node("QuantizeLinear", ot.Attrs{"output_dtype": codeInt16}, half(m, m.floatInput(9, 30)), half(m, m.scales(0.001)))
		},
		"nibbles with halves for scales": func(m *quantModel) string {
			scales := m.constant(ot.Normal(rt, m.Rand, 3, 5).AsType(weft.Float16))
			return m.node("DequantizeLinear", ot.Attrs{"axis": 0, "block_size": 8}, m.codes(codeInt4, 24, 5), scales)
		},
		"sums of 32 bits": func(m *quantModel) string {
			sums := m.input(ot.Integers(rt, m.Rand, -9999, 9999, 4, 3).AsType(weft.Int32))
			return m.node("DequantizeLinear", nil, sums, m.scales(0.1, 3))
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newQuantModel(rt, 0)
			m.Opset, m.Outputs = 23, ot.Untyped(write(m))
			ot.Evaluator.Compare(t, rt, m.Model, 0, m.in)
		})
	}
}

func TestDequantisingToAnotherTypeThanTheScale(t *testing.T) {
	rt := testrt.Open(t)
	m := ot.Model{Opset: 23, Graph: ot.Graph{
		Constants: []ot.Message{ot.Raw("codes", codeInt4, []byte{0x7f, 0x08}, 2, 2), ot.Tensor("scales", []float32{0.5, 3})},
		Nodes:     []ot.Message{ot.Node("DequantizeLinear", "codes scales", "y", ot.Attrs{"output_dtype": ot.DataType(weft.Float16)})},
		Outputs:   ot.Untyped("y"),
	}}
	want := weft.FromSlice(rt, []float32{-0.5, 21, -4, 0}, 2, 2).AsType(weft.Float16)
	if err := ot.Agree(m.Load(t, rt).Apply()[0], want, 0); err != nil {
		t.Error(err)
	}
}
