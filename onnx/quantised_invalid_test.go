package onnx_test

import (
	"errors"
	"maps"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/onnx/internal/convert"
)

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
