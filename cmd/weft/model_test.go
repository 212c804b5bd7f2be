package main

import (
	"os"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/onnxtest"
)

type messages = []onnxtest.Message

// namedNode is for names that have spaces.
func namedNode(op string, inputs []string, output string) onnxtest.Message {
	return onnxtest.Message{}.String(1, inputs...).String(2, output).String(4, op)
}

// onRows returns a graph whose input is x, of shape (batch, 2).
func onRows(outputs string, nodes ...onnxtest.Message) onnxtest.Graph {
	return onnxtest.Graph{
		Inputs: messages{onnxtest.Port("x", weft.Float32, "batch", 2)},
		Constants: messages{
			onnxtest.Tensor("w", []float32{1, 2, 3, 4, 5, 6}, 2, 3), onnxtest.Tensor("first", []int64{0}), onnxtest.Scalar("zero", int64(0)),
		},
		Nodes:   nodes,
		Outputs: onnxtest.Untyped(outputs),
	}
}

// identity returns a graph that gives its input back.
func identity(t weft.DType, lengths ...any) onnxtest.Graph {
	return onnxtest.Graph{
		Inputs: messages{onnxtest.Port("x", t, lengths...)}, Nodes: messages{onnxtest.Node("Identity", "x", "y")}, Outputs: onnxtest.Untyped("y"),
	}
}

func testGraphs() map[string]onnxtest.Graph {
	node, port := onnxtest.Node, onnxtest.Port
	classNames := []string{"cat", "sea lion", "bell\a"}
	return map[string]onnxtest.Graph{
		"linear": onRows("y", node("MatMul", "x w", "y")),
		"two":    onRows("y turned", node("MatMul", "x w", "y"), node("Transpose", "y", "turned")),
		"across": onRows("centred total weights counted",
			node("ReduceMean", "x", "mean", onnxtest.Attrs{"axes": []int{0}}).String(3, "average"), node("Sub", "x mean", "centred"),
			node("ReduceSum", "x first", "total"), node("Identity", "w", "weights"),
			node("Shape", "x", "shape"), node("Gather", "shape zero", "rows"), node("Cast", "rows", "count", onnxtest.Attrs{"to": 1}), node("Div", "x count", "counted")),
		"random": onRows("y", node("RandomUniformLike", "x", "y")),
		"found":  onRows("y", node("NonZero", "x", "y")),
		"rigid":  onRows("y", node("Constant", "", "shape", onnxtest.Attrs{"value_ints": []int{7, 2, 1}}), node("Reshape", "x shape", "y")),
		"classifier": onRows("label scores", node("ai.onnx.ml.LinearClassifier", "x", "label columns", onnxtest.Attrs{
			"coefficients": []float64{0, 1, 1, -1, 0, 0}, "intercepts": []float64{0, 0, 0}, "classlabels_strings": classNames,
		}), node("ai.onnx.ml.ZipMap", "columns", "scores", onnxtest.Attrs{"classlabels_strings": classNames})),
		"escape": onRows("y", node("Exp", "x", "y").String(3, "clear\x1b[2J")),
		"lacking": onRows("y", node("Nonesuch", "x", "a"), node("com.example.Clear\x1b[2J", "a", "b"),
			node("Relu", "b", "y", onnxtest.Attrs{"slope": 2})),
		"images": identity(weft.Float32, "batch", 1, 2, 2),
		"vector": identity(weft.Uint8, "n"),
		"scalar": identity(weft.Int32),
		"fixed":  identity(weft.Float32, 1, 2),
		"setting": {
			Inputs:  messages{port("x", weft.Float32, "batch", 1), port("shape", weft.Int64, 2), port("gain", weft.Float32, 1)},
			Nodes:   messages{node("Expand", "x shape", "wide"), node("Mul", "wide gain", "y")},
			Outputs: messages{port("y", weft.Float32, "batch", "width")},
		},
		"names": {
			Inputs: messages{port("in:0", weft.Float32, "n"), port("a", weft.Float32, "n"), port("a=b/c.d, e", weft.Float32, "n")},
			Nodes: messages{
				namedNode("Sum", []string{"in:0", "a", "a=b/c.d, e"}, "/sum/out:0 =.x"), namedNode("Neg", []string{"a"}, "bell\a"),
			},
			Outputs: messages{port("/sum/out:0 =.x", weft.Float32, "n"), port("bell\a", weft.Float32, "n")},
		},
	}
}

// models runs "models NAME...", which writes each of those graphs to NAME.onnx.
func models(ts *testscript.TestScript, _ bool, names []string) {
	for _, name := range names {
		m := onnxtest.Model{Opset: 17, Domains: map[string]int{"ai.onnx.ml": 1, "com.example": 1}, Graph: testGraphs()[name]}
		ts.Check(os.WriteFile(ts.MkAbs(name+".onnx"), m.Bytes(), 0o666))
	}
}
