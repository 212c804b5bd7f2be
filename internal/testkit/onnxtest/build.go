// Package onnxtest writes ONNX models for tests, and compares weft's results with those of ONNX Runtime or
// of ONNX's reference evaluator. It shares no code with the decoder.
//
//	m := onnxtest.Model{Opset: 17, Graph: onnxtest.Graph{
//		Inputs:  []onnxtest.Message{onnxtest.Port("x", weft.Float32, "batch", 3)},
//		Nodes:   []onnxtest.Message{onnxtest.Node("Softmax", "x", "y", onnxtest.Attrs{"axis": 1})},
//		Outputs: onnxtest.Untyped("y"),
//	}}
//
// It may import onnx, arrayio and what is below them.
package onnxtest

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx"
)

// Message is an encoded protocol buffer. Its methods return it with one more field, by that field's number in onnx.proto.
type Message []byte

// Int adds a number.
func (m Message) Int(field protowire.Number, values ...int) Message {
	for _, v := range values {
		m = protowire.AppendVarint(protowire.AppendTag(slices.Clip(m), field, protowire.VarintType), uint64(v))
	}
	return m
}

// Float adds a float32.
func (m Message) Float(field protowire.Number, values ...float64) Message {
	m = slices.Clip(m)
	for _, v := range values {
		m = protowire.AppendFixed32(protowire.AppendTag(m, field, protowire.Fixed32Type), math.Float32bits(float32(v)))
	}
	return m
}

// String adds a string.
func (m Message) String(field protowire.Number, values ...string) Message {
	m = slices.Clip(m)
	for _, v := range values {
		m = protowire.AppendString(protowire.AppendTag(m, field, protowire.BytesType), v)
	}
	return m
}

// With adds other messages, or bytes.
func (m Message) With(field protowire.Number, values ...Message) Message {
	m = slices.Clip(m)
	for _, v := range values {
		m = protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), v)
	}
	return m
}

var dataTypes = []weft.DType{
	1: weft.Float32, weft.Uint8, weft.Int8, weft.Uint16, weft.Int16, weft.Int32, weft.Int64,
	9: weft.Bool, weft.Float16, weft.Float64, weft.Uint32, weft.Uint64, weft.Complex64, weft.Complex128, weft.BFloat16,
}

// DataType returns ONNX's number for a type.
func DataType(t weft.DType) int { return slices.Index(dataTypes, t) }

// Raw returns a tensor of any of ONNX's types.
func Raw(name string, dataType int, data []byte, shape ...int) Message {
	return Message{}.Int(1, shape...).Int(2, dataType).String(8, name).With(9, data)
}

// Tensor returns a constant. With no shape it is a vector.
func Tensor[T weft.Element](name string, elements []T, shape ...int) Message {
	if shape == nil {
		shape = []int{len(elements)}
	}
	data, err := binary.Append(nil, binary.LittleEndian, elements)
	if err != nil {
		panic(err)
	}
	return Raw(name, DataType(weft.DTypeOf[T]()), data, shape...)
}

// Scalar returns a constant with no axes.
func Scalar[T weft.Element](name string, element T) Message {
	return Tensor(name, []T{element}, []int{}...)
}

// Array returns a constant with x's elements.
func Array(name string, x *weft.Array) Message {
	var data bytes.Buffer
	if err := weft.WriteRaw(context.Background(), &data, x); err != nil {
		panic(err)
	}
	return Raw(name, DataType(x.DType()), data.Bytes(), x.Shape()...)
}

// Port returns an input or an output. Each length is an int, or a name.
func Port(name string, t weft.DType, lengths ...any) Message {
	shape := Message{}
	for _, n := range lengths {
		if name, ok := n.(string); ok {
			shape = shape.With(1, Message{}.String(2, name))
		} else {
			shape = shape.With(1, Message{}.Int(1, n.(int)))
		}
	}
	return Message{}.String(1, name).With(2, Message{}.With(1, Message{}.Int(1, DataType(t)).With(2, shape)))
}

// Untyped returns ports that state no type, given their names with spaces between.
func Untyped(names string) (ports []Message) {
	for _, name := range strings.Fields(names) {
		ports = append(ports, Message{}.String(1, name))
	}
	return ports
}

// Attrs are a node's attributes. Each is an int, a float64, a string, a slice of one of those, a [Graph],
// a tensor's [Message] or a [Reference].
type Attrs map[string]any

// Reference stands for an attribute of a function's caller. Kind is its number in onnx.proto.
type Reference struct {
	Name string
	Kind int
}

func (attrs Attrs) encode() (all []Message) {
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		m := Message{}.String(1, name)
		switch v := attrs[name].(type) {
		case float64:
			m = m.Int(20, 1).Float(2, v)
		case int:
			m = m.Int(20, 2).Int(3, v)
		case string:
			m = m.Int(20, 3).String(4, v)
		case Message:
			m = m.Int(20, 4).With(5, v)
		case Graph:
			m = m.Int(20, 5).With(6, v.encode())
		case []float64:
			m = m.Int(20, 6).Float(7, v...)
		case []int:
			var packed []byte
			for _, n := range v {
				packed = protowire.AppendVarint(packed, uint64(n))
			}
			m = m.Int(20, 7).With(8, packed)
		case []string:
			m = m.Int(20, 8).String(9, v...)
		case Reference:
			m = m.Int(20, v.Kind).String(21, v.Name)
		default:
			panic(fmt.Sprintf("attribute %s is a %T", name, v))
		}
		all = append(all, m)
	}
	return all
}

// names splits a list with spaces between, in which _ stands for one that is left out.
func names(list string) []string {
	all := strings.Fields(list)
	for i, name := range all {
		if name == "_" {
			all[i] = ""
		}
	}
	return all
}

// splitOp parts a name such as com.microsoft.Gelu.
func splitOp(op string) (domain, name string) {
	i := strings.LastIndexByte(op, '.')
	return op[:max(i, 0)], op[i+1:]
}

// Node returns one. The op comes after any domain, as in com.microsoft.Gelu. The inputs and the
// outputs are names with spaces between, and _ stands for one that is left out.
func Node(op, inputs, outputs string, attrs ...Attrs) Message {
	domain, name := splitOp(op)
	m := Message{}.String(1, names(inputs)...).String(2, names(outputs)...).String(4, name).String(7, domain)
	for _, a := range attrs {
		m = m.With(5, a.encode()...)
	}
	return m
}

// Graph is a model's, or a body.
type Graph struct{ Inputs, Constants, Nodes, Outputs []Message }

func (g Graph) encode() Message {
	return Message{}.With(1, g.Nodes...).String(2, "graph").With(5, g.Constants...).With(11, g.Inputs...).With(12, g.Outputs...)
}

// Function returns the definition of an op, whose nodes are of the default domain in some opset or else of its own.
func Function(op, inputs, outputs string, opset int, defaults Attrs, nodes ...Message) Message {
	domain, name := splitOp(op)
	return Message{}.String(1, name).String(4, names(inputs)...).String(5, names(outputs)...).With(7, nodes...).
		With(9, opsetOf("", opset), opsetOf(domain, 1)).String(10, domain).With(11, defaults.encode()...)
}

func opsetOf(domain string, version int) Message { return Message{}.String(1, domain).Int(2, version) }

// Model is a whole file.
type Model struct {
	Opset int
	// Domains has the opsets of any others.
	Domains map[string]int
	Graph
	Functions []Message
	Producer  string
}

// Bytes returns the file's contents.
func (m Model) Bytes() Message {
	const irVersion = 10
	file := Message{}.Int(1, irVersion).String(2, m.Producer).With(7, m.encode()).With(8, opsetOf("", m.Opset)).With(25, m.Functions...)
	for _, domain := range slices.Sorted(maps.Keys(m.Domains)) {
		file = file.With(8, opsetOf(domain, m.Domains[domain]))
	}
	return file
}

// Save writes the model into a new temporary folder, and returns its path.
func (m Model) Save(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.onnx")
	if err := os.WriteFile(path, m.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Read loads the model.
func (m Model) Read(ctx context.Context, rt *weft.Runtime, opts ...onnx.Option) (*onnx.Model, error) {
	return onnx.Read(ctx, rt, bytes.NewReader(m.Bytes()), opts...)
}

// Load is Read for a model that must load. It is closed when the test ends.
func (m Model) Load(t testing.TB, rt *weft.Runtime, opts ...onnx.Option) *onnx.Model {
	t.Helper()
	loaded, err := m.Read(t.Context(), rt, opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { loaded.Close() })
	return loaded
}
