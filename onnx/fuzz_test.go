package onnx_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/format"
)

const fuzzMemory = 64 << 20

// survive loads a model and calls it. Any error will do, but for one that comes from a panic in an op.
func survive(load func(context.Context) (*onnx.Model, error), input func(i int, p onnx.Port) *weft.Array) error {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond) // a model may loop for ever
	defer cancel()
	m, err := load(ctx)
	if err == nil {
		defer m.Close()
		in := make(ot.Arrays)
		for i, p := range m.Inputs() {
			in[p.Name] = input(i, p)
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
		err := survive(load, func(_ int, p onnx.Port) *weft.Array {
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

var awkwardInts = []int64{0, 0, 1, -1, 2, -2, 3, 5, -7, 33, 1 << 20, 1 << 31, 1 << 40, -1 << 40, math.MaxInt64, math.MinInt64}

// mutateList changes one element of a list, or its length.
func mutateList[T any](r *rand.Rand, list []T, element T) []T {
	list = slices.Clone(list)
	switch choice := r.IntN(6); {
	case choice == 0 || len(list) == 0:
		return append(list, element)
	case choice == 1:
		return list[:r.IntN(len(list))]
	}
	list[r.IntN(len(list))] = element
	return list
}

// mutateNode changes one of a node's attributes, inputs or outputs, and says how.
func mutateNode(r *rand.Rand, n *format.Node) string {
	choice := r.IntN(8)
	switch {
	case choice == 0:
		n.Inputs = mutateList(r, n.Inputs, oneOf(r, append([]string{""}, n.Inputs...)...))
		return fmt.Sprintf("%s takes %q", n.Op, n.Inputs)
	case choice == 1 || len(n.Attributes) == 0:
		n.Outputs = append(n.Outputs, "more")
		return n.Op + " has one more output"
	}
	i := r.IntN(len(n.Attributes))
	a := n.Attributes[i]
	float := float32(oneOf(r, 0, -1, 1e30, math.Inf(1), math.NaN()))
	switch {
	case choice == 2:
		n.Attributes = slices.Delete(n.Attributes, i, i+1)
		return n.Op + " lacks " + a.Name
	case a.Kind == format.KindInt:
		a.Ints[0] = oneOf(r, awkwardInts...)
	case a.Kind == format.KindInts:
		a.Ints = mutateList(r, a.Ints, oneOf(r, awkwardInts...))
	case a.Kind == format.KindFloat:
		a.Floats[0] = float
	case a.Kind == format.KindFloats:
		a.Floats = mutateList(r, a.Floats, float)
	case a.Kind == format.KindStrings:
		a.Strings = mutateList(r, a.Strings, "")
	case a.Kind == format.KindGraph && len(a.Graph.Nodes) > 0:
		return mutateNode(r, oneOf(r, a.Graph.Nodes...))
	}
	return fmt.Sprint(n.Op, " has ", a.Name, a.Ints, a.Floats, a.Strings)
}

// mutateArray changes the shape, the type or the values of an input.
func mutateArray(r *rand.Rand, x *weft.Array) *weft.Array {
	rt := x.Runtime()
	switch r.IntN(5) {
	case 0:
		return x.AsType(oneOf(r, weft.Bool, weft.Uint8, weft.Int32, weft.Int64, weft.Float16, weft.Float64, weft.Complex64))
	case 1:
		return rt.Scalar(weft.Int64, oneOf(r, awkwardInts...)).AsType(x.DType()).BroadcastTo(x.Shape()...)
	case 2:
		return x.Mul(oneOf(r, -1, 0, 2))
	}
	return rt.Ones(x.DType(), mutateList(r, x.Shape(), oneOf(r, 0, 0, 1, 2, 7))...)
}

// Each of ONNX's node tests is damaged a little, which reaches further into the ops than random bytes do.
func TestDamagedCases(t *testing.T) {
	rt := testrt.Open(t, weft.WithMemoryLimit(fuzzMemory))
	for _, c := range standardCases(t, "node") {
		summary, err := onnx.Inspect(t.Context(), c.model())
		if err != nil || len(summary.Lacks) > 0 || len(summary.Ops) > 5 {
			continue
		}
		name := fnv.New64()
		name.Write([]byte(c.name()))
		inputs := c.tensors(t, "input")
		for seed := range testenv.Scale(1, 30) {
			r, changes := rand.New(rand.NewPCG(name.Sum64(), uint64(seed))), ""
			changed := r.IntN(2*len(inputs) + 1)
			err := survive(func(ctx context.Context) (*onnx.Model, error) {
				return onnx.LoadEdited(ctx, rt, c.model(), func(m *format.Model) {
					for i, p := range m.Graph.Inputs {
						m.Graph.Inputs[i] = format.Port{Name: p.Name}
					}
					if r.IntN(4) == 0 {
						m.Opsets[""] = 7 + r.IntN(21)
						changes += fmt.Sprint("opset ", m.Opsets[""], "; ")
					}
					if changed >= len(inputs) {
						changes += mutateNode(r, oneOf(r, m.Graph.Nodes...))
					}
				})
			}, func(i int, _ onnx.Port) *weft.Array {
				x := arrayOf(t, rt, inputs[i])
				if i == changed {
					x = mutateArray(r, x)
					changes += fmt.Sprintf("input %d is %v%v", i, x.DType(), x.Shape())
				}
				return x
			})
			if err != nil {
				t.Errorf("%s, seed %d, where %s: %v", c.name(), seed, changes, err)
			}
		}
	}
}
