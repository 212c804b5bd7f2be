package onnx_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/onnx"
)

var vectorInput = messages{ot.Port("x", weft.Float32, 2)}

func TestAllLacksAreListedAtOnce(t *testing.T) {
	rt := testrt.Open(t)
	m := modelOf(append(vectorInput, ot.Message{}.String(1, "text").With(2, ot.Message{}.With(1, ot.Message{}.Int(1, 8)))), messages{ot.Raw("tiny", 17, []byte{1, 2}, 2)},
		ot.Node("Frobnicate", "x", "a"), ot.Node("Frobnicate", "a", "b"), ot.Node("acme.Widget", "b", "c"),
		ot.Node("Relu", "c", "d", ot.Attrs{"slope": 0.5}), ot.Node("Gelu", "d", "e"), ot.Node("Cast", "e", "f", ot.Attrs{"to": 19}), ot.Node("Add", "f tiny", "g"),
		ifNode("g", "y", side("h", ot.Node("Evil\x1b[2J", "x", "h")), side("x")),
	)
	m.Domains = map[string]int{"acme": 3}
	_, err := m.Read(t.Context(), rt)
	mustFail(t, err, weft.ErrUnsupported, `lacks: Frobnicate (opset 18); acme.Widget (opset 3); Relu (opset 18): the attribute "slope"`,
		"Gelu (opset 18): the op came with opset 20", "Cast (opset 18): the type float8e5m2", "Add (opset 18): an input of type float8e4m3fn",
		`"Evil\x1b[2J" (opset 18)`, `input "text" is string`)
	summary, err := onnx.Inspect(t.Context(), m.Save(t))
	if err != nil || len(summary.Lacks) != 8 || summary.Ops[onnx.Op{Domain: "ai.onnx", Name: "Frobnicate", Opset: 18}] != 2 {
		t.Errorf("got %+v, %v", summary, err)
	}
	for _, opset := range []int{6, 99} {
		m = modelOf(vectorInput, nil, ot.Node("Relu", "x", "y"))
		m.Opset = opset
		_, err = m.Read(t.Context(), rt)
		mustFail(t, err, weft.ErrUnsupported, fmt.Sprintf("Relu (opset %d): weft has opsets 7 to", opset))
	}
}

func withFunctions(m ot.Model, functions ...ot.Message) ot.Model {
	m.Domains, m.Functions = map[string]int{"my": 1}, functions
	return m
}

// doubling returns functions of which each calls the next twice.
func doubling(levels int) (functions messages) {
	for i := range levels {
		next := fmt.Sprint("my.F", i+1)
		if i == levels-1 {
			next = "Identity"
		}
		functions = append(functions, ot.Function(fmt.Sprint("my.F", i), "a", "c", 18, nil, ot.Node(next, "a", "b"), ot.Node(next, "b", "c")))
	}
	return functions
}

func TestMalformedModels(t *testing.T) {
	rt := testrt.Open(t)
	relu, nested := ot.Node("Relu", "x", "y"), side("x")
	for range 70 {
		nested = side("y", ifNode("x", "y", nested, side("x")))
	}
	constant := func(tensor ot.Message) []byte { return modelOf(nil, messages{tensor}).Bytes() }
	graph := func(nodes ...ot.Message) []byte { return modelOf(vectorInput, nil, nodes...).Bytes() }
	calling := func(functions ...ot.Message) []byte {
		return withFunctions(modelOf(vectorInput, nil, ot.Node("my.F0", "x", "y")), functions...).Bytes()
	}
	for text, file := range map[string][]byte{
		"it has no graph":                 nil,
		"not an ONNX model":               []byte("version https://git-lfs.github.com/spec/v1\n"),
		"may have been cut short":         graph(relu)[:20],
		"takes 4000000000000 bytes":       constant(ot.Raw("y", 1, []byte{1, 2, 3, 4}, 1e6, 1e6)),
		"takes 8 bytes, but it has 4":     constant(ot.Message{}.Int(1, 2).Int(2, 1).String(8, "y").Float(4, 1)),
		"elements":                        constant(ot.Raw("y", 1, nil, 1<<40, 1<<40)),
		"negative":                        constant(ot.Raw("y", 1, nil, -1)),
		"which a reader cannot reach":     constant(external("y", "weights.bin")),
		"has a cycle":                     graph(ot.Node("Add", "x z", "y"), ot.Node("Relu", "y", "z")),
		`"y" depends on itself`:           graph(ifNode("x", "y", side("z", ot.Node("Relu", "y", "z")), side("x"))),
		`takes "z", which nothing`:        graph(ot.Node("Relu", "z", "y")),
		`nothing computes the output "y"`: graph(),
		`two values of one graph`:         graph(relu, relu),
		"it has 2 inputs":                 graph(ot.Node("Relu", "x x", "y")),
		"it lacks input 1":                graph(ot.Node("Add", "x", "y")),
		`"alpha" must be a float`:         graph(ot.Node("Elu", "x", "y", ot.Attrs{"alpha": "high"})),
		`lacks the attribute "axis"`:      graph(ot.Node("Concat", "x", "y")),
		`"F0" calls itself`:               calling(ot.Function("my.F0", "a", "b", 18, nil, ot.Node("my.F0", "a", "b"))),
	} {
		_, err := onnx.Read(t.Context(), rt, bytes.NewReader(file))
		if err == nil || !bytes.Contains([]byte(err.Error()), []byte(text)) {
			t.Errorf("got the error %v, want one with %q", err, text)
		}
	}
	for _, file := range [][]byte{graph(nested.Nodes...), calling(doubling(70)...), calling(doubling(40)...)} {
		_, err := onnx.Read(t.Context(), rt, bytes.NewReader(file))
		mustFail(t, err, weft.ErrUnsupported, "the limit of")
	}
}

func TestHugeConstantsAreRefused(t *testing.T) {
	rt := testrt.Open(t, weft.WithMemoryLimit(1<<20))
	sparse := ot.Message{}.With(1, ot.Tensor("y", []float32{1})).With(2, ot.Tensor("", []int64{0})).Int(3, 1<<40)
	file := ot.Message{}.With(7, ot.Message{}.With(15, sparse).With(12, ot.Untyped("y")...))
	_, err := onnx.Read(t.Context(), rt, bytes.NewReader(file))
	mustFail(t, err, weft.ErrOutOfMemory, `tensor "y"`)
	m := modelOf(nil, messages{ot.Tensor("shape", []int64{1 << 20, 1 << 20})}, ot.Node("ConstantOfShape", "shape", "c"), ot.Node("CumSum", "c one", "y"),
		ot.Node("Constant", "", "one", ot.Attrs{"value_int": 1})).Load(t, rt)
	mustFail(t, m.Apply()[0].Err(), weft.ErrOutOfMemory)
}

func TestWaysToStoreElements(t *testing.T) {
	rt := testrt.Open(t)
	header := func(dtype weft.DType) ot.Message {
		return ot.Message{}.Int(1, 2).Int(2, ot.DataType(dtype)).String(8, "y")
	}
	doubles := ot.Message{0, 0, 0, 0, 0, 0, 0xf8, 0x3f, 0, 0, 0, 0, 0, 0, 0, 0xc0}
	for want, tensor := range map[string]ot.Message{
		"[1.5 2.5]":            header(weft.Float32).Float(4, 1.5, 2.5),
		"[ 1.5 -2. ]":          header(weft.Float64).With(10, doubles),
		"[ 1. -2.]":            header(weft.Float16).Int(5, 0x3c00, 0xc000),
		"[-3 4]":               header(weft.Int8).Int(5, -3, 4),
		"[ True False]":        header(weft.Bool).With(9, ot.Message{7, 0}),
		"[4294967295 1]":       header(weft.Uint32).Int(11, math.MaxUint32, 1),
		"[-1099511627776 300]": header(weft.Int64).Int(7, -1<<40).With(7, ot.Message{0xac, 2}),
		"[1.+2.j 3.+4.j]":      header(weft.Complex64).Float(4, 1, 2, 3, 4),
	} {
		mustPrint(t, modelOf(nil, messages{tensor}).Load(t, rt).Apply()[0], want)
	}
	for _, indices := range []ot.Message{ot.Tensor("", []int64{1, 5}), ot.Tensor("", []int64{0, 1, 1, 2}, 2, 2)} {
		sparse := ot.Message{}.With(1, ot.Tensor("y", []int32{7, 8})).With(2, indices).Int(3, 2, 3)
		m, err := onnx.Read(t.Context(), rt, bytes.NewReader(ot.Message{}.With(7, ot.Message{}.With(15, sparse).With(12, ot.Untyped("y")...))))
		if err != nil {
			t.Fatal(err)
		}
		mustPrint(t, m.Apply()[0], "[[0 7 0] [0 0 8]]")
	}
}

// external returns a tensor of four bytes that is in another file. Any more entries are keys and values.
func external(name, location string, entries ...string) ot.Message {
	m := ot.Message{}.Int(1, 4).Int(2, ot.DataType(weft.Uint8)).String(8, name).Int(14, 1)
	for entry := range slices.Chunk(append([]string{"location", location}, entries...), 2) {
		m = m.With(13, ot.Message{}.String(1, entry[0]).String(2, entry[1]))
	}
	return m
}

func TestExternalData(t *testing.T) {
	rt, top := testrt.Open(t), t.TempDir()
	at := func(name string) string { return filepath.Join(top, name) }
	write := func(name string, data []byte) {
		if err := os.MkdirAll(filepath.Dir(at(name)), 0o700); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(at(name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"secret", "model/data", "model/sub/data", "blobs/data"} {
		write(name, []byte{1, 2, 3, 4, 5, 6})
	}
	for link, target := range map[string]string{"model/out": "../secret", "model/up": "..", "model/in": "data", "model/cached": "../blobs/data", "model/linked.onnx": "../blobs/m.onnx"} {
		if err := os.Symlink(target, at(link)); err != nil {
			t.Skip("there are no symbolic links:", err)
		}
	}
	load := func(tensor ot.Message) (*onnx.Model, error) {
		write("model/m.onnx", modelOf(nil, messages{tensor}).Bytes())
		return onnx.Load(t.Context(), rt, at("model/m.onnx"))
	}
	for _, location := range []string{"data", "./sub/data", "in"} {
		m, err := load(external("y", location, "offset", "2", "length", "4"))
		if err != nil {
			t.Fatal(err)
		}
		mustPrint(t, m.Apply()[0], "[3 4 5 6]")
	}
	for _, location := range []string{"../secret", "sub/../../secret", at("secret"), "out", "up/secret", "cached", ""} {
		_, err := load(external("y", location))
		mustFail(t, err, weft.ErrArgument, "outside the model's folder")
	}
	for text, tensor := range map[string]ot.Message{
		"which has only 6":      external("y", "data", "offset", "3"),
		`is "-1"`:               external("y", "data", "offset", "-1"),
		`external data is "5"`:  external("y", "data", "length", "5"),
		"is not a regular file": external("y", "sub"),
	} {
		_, err := load(tensor)
		mustFail(t, err, weft.ErrArgument, text)
	}
	_, err := load(external("y", "absent"))
	mustFail(t, err, os.ErrNotExist, "absent")

	write("blobs/m.onnx", modelOf(nil, messages{external("y", "cached")}).Bytes())
	m, err := onnx.Load(t.Context(), rt, at("model/linked.onnx"))
	if err != nil {
		t.Fatal("a download cache, which links to both files:", err)
	}
	mustPrint(t, m.Apply()[0], "[1 2 3 4]")
}

func TestFunctions(t *testing.T) {
	rt := testrt.Open(t)
	leaky := ot.Function("my.Leaky", "a", "b", 18, ot.Attrs{"slope": 0.5}, ot.Node("LeakyRelu", "a", "b", ot.Attrs{"alpha": ot.Reference{Name: "slope", Kind: 1}}))
	outer := ot.Function("my.Outer", "a low", "c", 18, ot.Attrs{"s": 0.25},
		ot.Node("Clip", "b low", "c"), // before the node that it depends on
		ot.Node("my.Leaky", "a", "b", ot.Attrs{"slope": ot.Reference{Name: "s", Kind: 1}}),
	)
	for want, node := range map[string]ot.Message{
		"[-4. 8.]": ot.Node("my.Leaky", "x", "y"),
		"[-2. 8.]": ot.Node("my.Outer", "x", "y"),
		"[-3. 8.]": ot.Node("my.Outer", "x floor", "y", ot.Attrs{"s": 2.0}),
	} {
		m := withFunctions(modelOf(vectorInput, messages{ot.Scalar("floor", float32(-3))}, node), leaky, outer).Load(t, rt)
		mustPrint(t, m.Apply(weft.FromSlice(rt, []float32{-8, 8}))[0], want)
	}
}

func TestACancelledLoadLeavesNothing(t *testing.T) {
	rt := testrt.Open(t)
	var constants messages
	for i := range 40 {
		constants = append(constants, ot.Tensor(fmt.Sprint("w", i), make([]float32, 1000)))
	}
	m := modelOf(nil, constants)
	m.Outputs = nil
	for i := range constants {
		m.Outputs = append(m.Outputs, ot.Untyped(fmt.Sprint("w", i))...)
	}
	ctx, cancel := context.WithCancel(t.Context())
	_, err := m.Read(ctx, rt, onnx.WithProgress(func(_, _ int64) { cancel() }))
	if mustFail(t, err, context.Canceled); rt.CountLiveArrays(nil) != 0 {
		t.Errorf("%d arrays are left", rt.CountLiveArrays(nil))
	}
}

// The examples and the docs read this model. With WEFT_RECORD_ONNX set, the test writes it.
func TestTheExamplesModel(t *testing.T) {
	m := modelOf(messages{ot.Port("x", weft.Float32, "batch", 3)}, messages{ot.Tensor("w", []float32{2, 0, 0, 2, 1, 0}, 3, 2)},
		ot.Node("MatMul", "x w", "logits"), ot.Node("Softmax", "logits", "scores"))
	m.Outputs = messages{ot.Port("scores", weft.Float32, "batch", 2)}
	mustBeRecorded(t, "testdata/scores.onnx", embedded, m.Bytes())
}
