package onnx_test

import (
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/onnx/internal/format"
)

// This file damages valid models a little, which reaches further into the ops than the fuzzer's random bytes do.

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

// mustSurviveDamage changes a node or an input of the model at a path, and perhaps its opset, in several ways.
// The model may fail then, but only by a check of its own.
func mustSurviveDamage(t *testing.T, rt *weft.Runtime, path string, in ot.Arrays) {
	t.Helper()
	test, names := fnv.New64(), slices.Sorted(maps.Keys(in))
	test.Write([]byte(t.Name()))
	for seed := range testenv.Scale(2, 30) {
		r, changes := rand.New(rand.NewPCG(test.Sum64(), uint64(seed))), ""
		changed := "" // the name of an input, or else a node changes
		if i := r.IntN(2*len(names) + 1); i < len(names) {
			changed = names[i]
		}
		edit := func(m *format.Model) {
			for i, p := range m.Graph.Inputs {
				if p.Name == changed || r.IntN(2) == 0 {
					m.Graph.Inputs[i] = format.Port{Name: p.Name}
				}
			}
			if r.IntN(4) == 0 {
				m.Opsets[""] = 7 + r.IntN(21)
				changes += fmt.Sprint("opset ", m.Opsets[""], "; ")
			}
			if changed == "" {
				changes += mutateNode(r, oneOf(r, m.Graph.Nodes...))
			}
		}
		load := func(ctx context.Context) (*onnx.Model, error) { return onnx.LoadEdited(ctx, rt, path, edit) }
		err := survive(load, func(p onnx.Port) *weft.Array {
			if p.Name != changed {
				return in[p.Name].Copy()
			}
			x := mutateArray(r, in[p.Name].Copy())
			changes += fmt.Sprintf("input %s is %v%v", p.Name, x.DType(), x.Shape())
			return x
		})
		if err != nil {
			t.Errorf("seed %d, where %s: %v", seed, changes, err)
		}
	}
}

func TestDamagedCases(t *testing.T) {
	rt := testrt.Open(t, weft.WithMemoryLimit(fuzzMemory))
	for _, c := range standardCases(t, "node") {
		summary, err := onnx.Inspect(t.Context(), c.model())
		if err != nil || len(summary.Lacks) > 0 || len(summary.Ops) > 5 {
			continue
		}
		t.Run(c.name(), func(t *testing.T) {
			in := ot.Arrays{}
			for i, tensor := range c.tensors(t, "input") {
				in[summary.Inputs[i].Name] = arrayOf(t, rt, tensor)
			}
			mustSurviveDamage(t, rt, c.model(), in)
		})
	}
}
