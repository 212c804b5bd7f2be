package onnx_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/onnx/internal/convert"
)

const fuzzMemory = 64 << 20

// survive loads a model and calls it. Any error will do, but for one that comes from a panic in an op.
func survive(load func(context.Context) (*onnx.Model, error), input func(onnx.Port) *weft.Array) error {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond) // a model may loop for ever
	defer cancel()
	m, err := load(ctx)
	if err == nil {
		defer m.Close()
		in := make(ot.Arrays)
		for _, p := range m.Inputs() {
			in[p.Name] = input(p)
			defer in[p.Name].Free()
		}
		var out ot.Arrays
		out, err = m.Call(ctx, in)
		for _, x := range out {
			x.Free()
		}
	}
	if errors.Is(err, convert.ErrInternal) {
		return err
	}
	return nil
}

func FuzzRead(f *testing.F) {
	rt := testrt.Open(f, weft.WithMemoryLimit(fuzzMemory))
	for _, m := range []ot.Model{
		dense(rt.Ones(weft.Float32, 3, 2)),
		withFunctions(modelOf(vectorInput, nil, ot.Node("my.F0", "x", "y")), doubling(3)...),
		controlModel("y ys", loopNode("count true x", "y ys", "on d s", ot.Node("Add", "c c", "d"), sumNode("d", "s"))),
		controlModel("y", ot.Node("Less", "count five", "test"), ifNode("test", "y", side("a", ot.Node("Exp", "x", "a")), side("x"))),
		modelOf(nil, messages{external("y", "data")}),
	} {
		f.Add([]byte(m.Bytes()))
	}
	if os.Getenv("WEFT_TEST_ONNX") != "" && testenv.IsLong() {
		for _, c := range standardCases(f, "node") {
			if file, err := os.ReadFile(c.model()); err == nil && len(file) < 1000 {
				f.Add(file)
			}
		}
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		load := func(ctx context.Context) (*onnx.Model, error) { return onnx.Read(ctx, rt, bytes.NewReader(file)) }
		err := survive(load, func(p onnx.Port) *weft.Array {
			shape := make([]int, len(p.Shape))
			for i, d := range p.Shape {
				if shape[i] = d.Length; d.Length < 0 {
					shape[i] = 3
				}
			}
			return rt.Ones(max(p.DType, weft.Bool), shape...)
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}
