package onnxtest

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/onnx"
)

//go:embed peer.py
var script string

var python = testenv.Python{Variable: "WEFT_TEST_ONNX", Needs: "onnx and onnxruntime", Script: script}

// Arrays are a model's inputs or outputs.
type Arrays = map[string]*weft.Array

// Peer is another program that runs models.
type Peer string

// The peers.
const (
	Runtime   Peer = "runtime"   // ONNX Runtime on the CPU, without its optimiser
	Evaluator Peer = "evaluator" // ONNX's reference evaluator, for what the other lacks
)

// Ask calls a function of peer.py, and decodes its result. It skips the test if there is no such Python.
func Ask(t testing.TB, result any, function string, args ...any) {
	t.Helper()
	reply := struct {
		Result any
		Error  string
	}{Result: result}
	if python.Ask(t, append([]any{function}, args...), &reply); reply.Error != "" {
		t.Fatalf("%s: %s", function, reply.Error)
	}
}

// Run returns the peer's outputs for the model at a path.
func (p Peer) Run(t testing.TB, rt *weft.Runtime, path string, in Arrays) Arrays {
	t.Helper()
	python.SkipUnlessNamed(t)
	archive := filepath.Join(t.TempDir(), "arrays.npz")
	if err := arrayio.SaveAll(t.Context(), archive, in); err != nil {
		t.Fatal(err)
	}
	Ask(t, nil, "run", p, path, archive)
	out, err := arrayio.LoadAll(t.Context(), rt, archive)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// Compare fails the test unless weft and the peer agree on a model, for each set of inputs. See [Agree] for the tolerance.
func (p Peer) Compare(t testing.TB, rt *weft.Runtime, m Model, tolerance float64, inputs ...Arrays) {
	t.Helper()
	python.SkipUnlessNamed(t)
	p.CompareFile(t, rt, m.Save(t), tolerance, inputs...)
}

// CompareFile is Compare for the model at a path.
func (p Peer) CompareFile(t testing.TB, rt *weft.Runtime, path string, tolerance float64, inputs ...Arrays) {
	t.Helper()
	m, err := onnx.Load(t.Context(), rt, path)
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	for i, in := range inputs {
		want := p.Run(t, rt, path, in)
		got, err := m.Call(t.Context(), in)
		if err != nil {
			t.Fatalf("inputs %d: %v", i, err)
		}
		for name, x := range want {
			if err := Agree(got[name], x, tolerance); err != nil {
				t.Errorf("inputs %d, output %q: %v", i, name, err)
			}
		}
	}
}

// Agree returns an error unless two arrays have one type and shape, and their elements agree. Floats may differ by
// a tolerance times the greatest finite magnitude that is wanted. Other types must be equal.
func Agree(got, want *weft.Array, tolerance float64) error {
	return within(got, want, func(all []float64) (absolute, relative float64) {
		for _, w := range all {
			if !math.IsInf(w, 0) && !math.IsNaN(w) {
				absolute = max(absolute, tolerance*math.Abs(w))
			}
		}
		return absolute, 0
	})
}

// AllClose is Agree with NumPy's tolerances for each element.
func AllClose(got, want *weft.Array, absolute, relative float64) error {
	return within(got, want, func([]float64) (_, _ float64) { return absolute, relative })
}

func within(got, want *weft.Array, tolerances func(want []float64) (absolute, relative float64)) error {
	if err := got.Err(); err != nil {
		return err
	} else if got.DType() != want.DType() || !slices.Equal(got.Shape(), want.Shape()) {
		return fmt.Errorf("got %v%v, want %v%v", got.DType(), got.Shape(), want.DType(), want.Shape())
	}
	g, err := elements(got)
	if err != nil {
		return err
	}
	w, err := elements(want)
	if err != nil {
		return err
	}
	floats := make([]float64, len(w))
	for i, s := range w {
		floats[i] = s.Float()
	}
	absolute, relative := tolerances(floats)
	for i := range w {
		a, b := g[i].Float(), floats[i]
		isClose := a == b || math.IsNaN(a) && math.IsNaN(b) || !math.IsInf(b, 0) && math.Abs(a-b) <= absolute+relative*math.Abs(b)
		if g[i] != w[i] && (!want.DType().IsFloat() || !isClose) {
			return fmt.Errorf("element %d of %v is %v, want %v", i, want.Shape(), g[i], w[i])
		}
	}
	return nil
}

func elements(x *weft.Array) (all []dtype.Scalar, err error) {
	var data bytes.Buffer
	if err := weft.WriteRaw(context.Background(), &data, x); err != nil {
		return nil, err
	}
	for element := range slices.Chunk(data.Bytes(), x.DType().Size()) {
		all = append(all, dtype.Read(x.DType(), element))
	}
	return all, nil
}

// Normal returns float32 drawn from the standard normal distribution.
func Normal(rt *weft.Runtime, r *rand.Rand, shape ...int) *weft.Array {
	return fill(rt, shape, func() float32 { return float32(r.NormFloat64()) })
}

// Integers returns int64 drawn from low to high-1.
func Integers(rt *weft.Runtime, r *rand.Rand, low, high int64, shape ...int) *weft.Array {
	return fill(rt, shape, func() int64 { return low + r.Int64N(high-low) })
}

func fill[T weft.Element](rt *weft.Runtime, shape []int, next func() T) *weft.Array {
	data := make([]T, layout.Shape(shape).Size())
	for i := range data {
		data[i] = next()
	}
	return weft.FromSlice(rt, data).Reshape(shape...)
}
