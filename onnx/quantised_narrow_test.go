package onnx_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/onnx/internal/convert"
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

func TestQuantisedOpsRefuseBadInput(t *testing.T) {
	rt := testrt.Open(t)
	nBits := func(attrs ot.Attrs, features int, rest ...string) recipe {
		return func(m *builder) string {
			all := ot.Attrs{"K": 32, "N": 4, "block_size": 16}
			maps.Copy(all, attrs)
			in := []string{m.floatInput(2, features), m.codes(codeUint8, 4, 2, 8), m.scales(1, 8)}
			return m.node("ms.MatMulNBits", all, append(in, rest...)...)
		}
	}
	lookUp := func(axis, index int) recipe {
		return func(m *builder) string {
			return m.node("Gather", ot.Attrs{"axis": axis}, m.dequantised(codeInt4, 1, 8, 37, 19), m.input(rt.Full(weft.Int64, index, 1, 2)))
		}
	}
	for _, c := range []struct {
		kind  error
		text  string
		write recipe
	}{
		{weft.ErrUnsupported, "results of type int4", func(m *builder) string {
			return m.node("QuantizeLinear", nil, m.floatInput(3), m.scales(1), m.codes(codeInt4))
		}},
		{weft.ErrUnsupported, "float8e4m3fn", func(m *builder) string {
			return m.node("QuantizeLinear", ot.Attrs{"output_dtype": 17}, m.floatInput(3), m.scales(1))
		}},
		{weft.ErrDType, "output_dtype is int8", func(m *builder) string {
			return m.node("QuantizeLinear", ot.Attrs{"output_dtype": codeInt8}, m.floatInput(3), m.scales(1), m.codes(codeUint8))
		}},
		{weft.ErrArgument, "size of a block is -1", func(m *builder) string {
			return m.node("DequantizeLinear", ot.Attrs{"block_size": -1}, m.codes(codeInt8, 3), m.scales(1))
		}},
		{weft.ErrShape, "must have shape (4,), not (3,)", func(m *builder) string {
			return m.node("DequantizeLinear", nil, m.codes(codeInt4, 3, 4), m.scales(1, 3))
		}},
		{weft.ErrShape, "must have shape (3, 2), not (3, 3)", func(m *builder) string {
			return m.node("DequantizeLinear", ot.Attrs{"block_size": 8}, m.codes(codeInt4, 3, 16), m.scales(1, 3, 3))
		}},
		{weft.ErrDType, "one type", func(m *builder) string {
			return m.node("DequantizeLinear", nil, m.byteInput(codeInt8, 3), m.scales(1), m.codes(codeUint8))
		}},
		{weft.ErrDType, "int8 or uint8", func(m *builder) string {
			return m.node("MatMulInteger", nil, m.floatInput(3, 3), m.codes(codeInt8, 3, 3))
		}},
		{weft.ErrShape, "must have shape (1, 5), not (3, 1)", func(m *builder) string {
			return m.node("MatMulInteger", nil, m.byteInput(codeInt8, 2, 3), m.codes(codeInt8, 3, 5), "_", m.codes(codeInt8, 3, 1))
		}},
		{weft.ErrShape, "must have one element", func(m *builder) string {
			return m.node("ConvInteger", nil, m.byteInput(codeInt8, 1, 2, 3), m.codes(codeInt8, 2, 2, 1), m.codes(codeInt8, 2))
		}},
		{weft.ErrArgument, "lacks input 4", func(m *builder) string {
			x := m.byteInput(codeInt8, 2)
			return m.node("ms.QLinearAdd", nil, x, m.scales(1), "_", x, "_", "_", m.scales(1))
		}},
		{weft.ErrUnsupported, "codes of 2 bits", nBits(ot.Attrs{"bits": 2}, 32)},
		{weft.ErrUnsupported, "g_idx", nBits(nil, 32, "_", "v1")},
		{weft.ErrUnsupported, "not constants", nBits(nil, 32, "v1")},
		{weft.ErrArgument, "power of two", nBits(ot.Attrs{"block_size": 24}, 32)},
		{weft.ErrArgument, "does not suit K = 2147483647", nBits(ot.Attrs{"K": 1<<31 - 1, "N": 1<<31 - 1}, 32)},
		{weft.ErrShape, "cannot multiply (2, 31) by (32, 4)", nBits(nil, 31)},
		{weft.ErrIndex, "", lookUp(0, 37)},
		{weft.ErrIndex, "", lookUp(0, -38)},
		{weft.ErrIndex, "", lookUp(1, 19)},
	} {
		m := newBuilder(rt, 0)
		m.Outputs = ot.Untyped(c.write(m))
		_, err := loadAndCall(t, rt, m.Model, m.in)
		mustFail(t, err, c.kind, c.text)
	}
}

// Operands of any shapes and types must give a result or a plain error.
func TestQuantisedOpsSurviveRandomOperands(t *testing.T) {
	rt := testrt.Open(t)
	// Each letter stands for an operand: q for codes, s for a scale, z for a zero point and f for floats.
	for op, operands := range map[string]string{
		"QuantizeLinear": "fsz", "DequantizeLinear": "qsz", "MatMulInteger": "qqzz", "QLinearMatMul": "qszqszsz", "ConvInteger": "qqzz",
		"QLinearConv": "qszqszsz", "ms.QGemm": "qszqsz", "ms.MatMulIntegerToFloat": "qqsszzf", "ms.DynamicQuantizeMatMul": "fqszf",
		"ms.GatherBlockQuantized": "qzsz", "ms.QLinearMul": "qszqszsz", "ms.QLinearGlobalAveragePool": "qszsz", "ms.QLinearConcat": "szqszqsz",
	} {
		for seed := range testenv.Scale(12, 800) {
			m := newBuilder(rt, seed)
			code, size := oneOf(m, codeUint8, codeUint8, codeInt8, codeInt4), oneOf(m, 0, 1, 2, 2)
			var in []string
			for _, kind := range operands {
				shape := make([]int, oneOf(m, 0, 1, 2, 2, 3))
				if (kind == 's' || kind == 'z') && m.IntN(3) > 0 {
					shape = nil
				}
				for axis := range shape {
					shape[axis] = oneOf(m, 1, size, 2)
				}
				if kind == 's' || kind == 'f' {
					in = append(in, m.scales(1, shape...))
				} else {
					in = append(in, m.codes(code, shape...))
				}
			}
			m.Outputs = ot.Untyped(m.node(op, nil, in...))
			if _, err := loadAndCall(t, rt, m.Model, m.in); errors.Is(err, convert.ErrInternal) {
				t.Errorf("%s, seed %d: %v", op, seed, err)
			}
		}
	}
}
