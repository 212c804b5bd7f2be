package onnx_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testrt"
)

// Each model has a megabyte of codes if those are bytes. Floats would take four, whether kept or made in each call.
func TestQuantisedWeightsStayNarrow(t *testing.T) {
	const n = 1024
	rows := func(m *builder) string { return m.floatInput(1, 24, n) }
	indices := func(m *builder) string { return m.input(m.integers(0, n, 8)) }
	image, filters := []int{1, 256, 6, 6}, []int{256, 256, 4, 4}
	perColumn := func(m *builder, axis int, shape ...int) string {
		return m.node("DequantizeLinear", ot.Attrs{"axis": axis}, m.codes(codeInt8, shape...), m.scales(0.01, shape[axis]))
	}
	for name, c := range map[string]struct {
		bits   int64
		hasDot bool
		write  recipe
	}{
		"MatMulInteger": {8, true, func(m *builder) string {
			m.Nodes = append(m.Nodes, ot.Node("DynamicQuantizeLinear", rows(m), "q scale zero"))
			return m.node("MatMulInteger", nil, "q", m.codes(codeInt8, n, n), "zero")
		}},
		"DynamicQuantizeMatMul": {8, true, func(m *builder) string {
			return m.node("ms.DynamicQuantizeMatMul", nil, rows(m), m.codes(codeUint8, n, n), m.scales(1), m.codes(codeUint8))
		}},
		"QLinearConv": {8, true, func(m *builder) string {
			zero := m.constant(m.rt.Zeros(weft.Uint8))
			return m.node("QLinearConv", nil, m.byteInput(codeUint8, image...), m.scales(1), zero, m.codes(codeUint8, filters...), m.scales(1), zero, m.scales(1), zero)
		}},
		"dequantised MatMul": {8, true, func(m *builder) string {
			return m.node("MatMul", nil, m.requantised(rows(m), codeInt8), m.node("Transpose", nil, perColumn(m, 0, n, n)))
		}},
		"dequantised Gemm": {8, true, func(m *builder) string {
			return m.node("Gemm", ot.Attrs{"transB": 1}, m.requantised(m.floatInput(24, n), codeUint8), perColumn(m, 0, n, n))
		}},
		"dequantised Conv": {8, true, func(m *builder) string {
			return m.node("Conv", ot.Attrs{"pads": []int{1, 1, 1, 1}}, m.requantised(m.floatInput(image...), codeInt8), perColumn(m, 0, filters...))
		}},
		"floats by bytes": {8, false, func(m *builder) string { return m.node("MatMul", nil, rows(m), perColumn(m, 1, n, n)) }},
		"floats by bytes in blocks": {8, false, func(m *builder) string {
			return m.node("MatMul", nil, rows(m), m.dequantised(codeUint8, 0, 128, n, n))
		}},
		"floats by nibbles": {4, false, func(m *builder) string {
			return m.node("MatMul", nil, rows(m), m.dequantised(codeInt4, 0, 128, n, n))
		}},
		"MatMulNBits": {4, false, func(m *builder) string {
			return m.node("ms.MatMulNBits", ot.Attrs{"K": n, "N": n, "block_size": 128}, rows(m), m.codes(codeUint8, n, n/128, 64), m.scales(1, n, n/128))
		}},
		"rows of bytes": {8, false, func(m *builder) string { return m.node("Gather", nil, perColumn(m, 0, n, n), indices(m)) }},
		"rows of nibbles": {4, false, func(m *builder) string {
			return m.node("Gather", nil, m.dequantised(codeUint4, 1, 128, n, n), indices(m))
		}},
		"columns of nibbles": {4, false, func(m *builder) string {
			return m.node("Gather", nil, m.dequantised(codeUint4, 0, 128, n, n), indices(m))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			rt := testrt.Open(t)
			m := newBuilder(testrt.Open(t), 0) // its arrays are not counted
			m.Outputs = ot.Untyped(c.write(m))
			for name, x := range m.in {
				m.in[name] = copyTo(t, rt, x)
			}
			model := m.Load(t, rt)
			text, err := model.Explain(t.Context(), m.in)
			if err != nil {
				t.Fatal(err)
			} else if c.hasDot && hasByteDots(t, rt) && !strings.Contains(text, "dot-products") {
				t.Errorf("no kernel has dot products:\n%s", text)
			}
			if _, err := model.Call(t.Context(), m.in); err != nil {
				t.Fatal(err)
			}
			// While weights are packed, there are two copies.
			codes, memory := n*n*c.bits/8, rt.DefaultDevice().Allocator().Stats()
			if memory.Active > codes+n*n/2 || memory.Peak > 2*codes+n*n {
				t.Errorf("%d bytes of codes take %d, and took %d at most:\n%s", codes, memory.Active, memory.Peak, text)
			}
		})
	}
}

func copyTo(t *testing.T, rt *weft.Runtime, x *weft.Array) *weft.Array {
	elements, err := weft.ToSlice[float32](x.AsType(weft.Float32))
	if err != nil {
		t.Fatal(err)
	}
	return weft.FromSlice(rt, elements, x.Shape()...).AsType(x.DType())
}

// hasByteDots reports whether the processor has dot products for bytes. The interpreter's do not always pay.
func hasByteDots(t *testing.T, rt *weft.Runtime) bool {
	product := weft.Compile(rt, func(in ...*weft.Array) []*weft.Array { return []*weft.Array{in[0].MatMulAs(in[1], weft.Int32)} })
	text, err := product.Explain(t.Context(), rt.Ones(weft.Uint8, 64, 64), rt.Ones(weft.Int8, 64, 64))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Contains(text, "dot-products") && !strings.Contains(rt.DefaultDevice().Description(), "portable")
}

func TestQuantisedOpsKeepPadding(t *testing.T) {
	rt := testrt.Open(t)
	m := newBuilder(rt, 0)
	m.Inputs = messages{ot.Port("x", weft.Float32, 1, "length", 32)}
	y := m.node("ms.DynamicQuantizeMatMul", nil, "x", m.codes(codeInt8, 32, 32), m.scales(0.001))
	y = m.node("ms.MatMulNBits", ot.Attrs{"K": 32, "N": 32, "block_size": 32}, y, m.codes(codeUint8, 32, 1, 16), m.scales(0.1, 32))
	y = m.requantised(m.node("MatMul", nil, m.requantised(y, codeInt8), m.dequantised(codeInt8, 1, 0, 32, 32)), codeUint8)
	m.Outputs = ot.Untyped(m.node("MatMul", nil, m.node("Transpose", ot.Attrs{"perm": []int{0, 2, 1}}, y), y))
	model := m.Load(t, rt)
	var traces []int64
	for _, n := range []int{62, 63, 64} {
		if _, err := model.Call(t.Context(), ot.Arrays{"x": m.normal(1, n, 32)}); err != nil {
			t.Fatal(err)
		}
		traces = append(traces, rt.Stats().Traces)
	}
	if slices.Max(traces) != traces[0] {
		t.Errorf("the number of traces grew with each length: %v", traces)
	}
}
