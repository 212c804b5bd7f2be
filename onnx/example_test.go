package onnx_test

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"log"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx"
)

// The model is softmax(x @ w), for a matrix w of 3 × 2.
//
//go:embed testdata/scores.onnx
var embedded []byte

func ExampleLoad() {
	ctx := context.Background()
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	model, err := onnx.Load(ctx, rt, "testdata/scores.onnx")
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	for _, port := range model.Inputs() {
		fmt.Println(port.Name, port.Type())
	}

	x := weft.FromSlice(rt, []float32{1, 0, 0, 0, 1, 1}, 2, 3)
	out, err := model.Call(ctx, map[string]*weft.Array{"x": x})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", out["scores"])

	_, err = model.Call(ctx, map[string]*weft.Array{"x": x.Transpose()})
	fmt.Println(err)
	// Output:
	// x float32(batch, 3)
	// [[0.88 0.12]
	//  [0.27 0.73]]
	// onnx: scores.onnx: input "x" must be float32(batch, 3), but is float32(3, 2)
}

// A model from go:embed joins the work before and after it in one compiled function.
func ExampleModel_Apply() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	model, err := onnx.Read(context.Background(), rt, bytes.NewReader(embedded))
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	classify := weft.JIT(rt, func(pixels *weft.Array) *weft.Array {
		return model.Apply(pixels.AsType(weft.Float32).Div(255))[0].ArgMax(1)
	})
	fmt.Println(classify(weft.FromSlice(rt, []uint8{255, 0, 0, 0, 255, 255}, 2, 3)))
	// Output: [0 1]
}

func ExampleInspect() {
	summary, err := onnx.Inspect(context.Background(), "testdata/scores.onnx")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Metadata.Opsets, summary.Ops, summary.WeightBytes, summary.Lacks)
	// Output: map[ai.onnx:18] map[MatMul:1 Softmax:1] 24 []
}
