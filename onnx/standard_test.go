package onnx_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/onnx/internal/format"
)

// These tests run the cases that come with the onnx package. Each is a folder with a model, its inputs and its outputs.

type installation struct{ ONNX, Runtime, Data string }

func installed(t testing.TB) (i installation) {
	onnxtest.Ask(t, &i, "installation")
	return i
}

// standardCase is the folder of one.
type standardCase string

func standardCases(t testing.TB, kind string) (cases []standardCase) {
	models, _ := filepath.Glob(filepath.Join(installed(t).Data, kind, "*", "model.onnx"))
	if len(models) == 0 {
		t.Fatalf("the onnx package has no tests of the kind %s", kind)
	}
	for _, path := range models {
		cases = append(cases, standardCase(filepath.Dir(path)))
	}
	return cases
}

func (c standardCase) name() string  { return strings.TrimPrefix(filepath.Base(string(c)), "test_") }
func (c standardCase) model() string { return filepath.Join(string(c), "model.onnx") }

// tensors reads the inputs or the outputs. Each file is one tensor, which the decoder reads as the initializer of a graph.
func (c standardCase) tensors(t *testing.T, role string) (tensors []*format.Tensor) {
	for i := 0; ; i++ {
		data, err := os.ReadFile(filepath.Join(string(c), "test_data_set_0", fmt.Sprintf("%s_%d.pb", role, i)))
		if errors.Is(err, os.ErrNotExist) {
			return tensors
		}
		file := onnxtest.Model{Graph: onnxtest.Graph{Constants: []onnxtest.Message{data}}}.Bytes()
		m, err := format.Decode(t.Context(), bytes.NewReader(file), int64(len(file)), nil)
		if err != nil {
			t.Fatal(err)
		}
		tensors = append(tensors, m.Graph.Initializers[0])
	}
}

func arrayOf(t *testing.T, rt *weft.Runtime, tensor *format.Tensor) *weft.Array {
	d, _ := tensor.Type.DType()
	return weft.FromRaw(rt, d, tensor.Shape, func(data []byte) error { return tensor.ReadInto(t.Context(), data) })
}

// form is a way to give a case its inputs. Each takes other paths through the ops.
type form string

const (
	asStated    form = "stated"    // shapes and axes that are inputs cut the model
	asConstants form = "constants" // all are initializers, but the first
	asPadded    form = "padded"    // the same, and the first has no fixed lengths
	asFolded    form = "folded"    // all are initializers
)

// run returns an error that matches ErrUnsupported if weft refuses the case. A wrong result fails the test.
func (c standardCase) run(t *testing.T, rt *weft.Runtime, f form) error {
	if summary, err := onnx.Inspect(t.Context(), c.model()); err != nil {
		t.Fatal(err)
	} else if len(summary.Lacks) > 0 {
		return fmt.Errorf("%w: %v", weft.ErrUnsupported, summary.Lacks)
	}
	inputs, outputs := c.tensors(t, "input"), c.tensors(t, "output")
	m, err := onnx.LoadEdited(t.Context(), rt, c.model(), func(m *format.Model) {
		ports := slices.DeleteFunc(slices.Clone(m.Graph.Inputs), func(p format.Port) bool {
			return slices.ContainsFunc(m.Graph.Initializers, func(t *format.Tensor) bool { return t.Name == p.Name })
		})
		for i, p := range ports {
			if f == asFolded || f != asStated && i > 0 && (f != asPadded || !slices.Equal(inputs[i].Shape, inputs[0].Shape)) {
				inputs[i].Name, m.Graph.Initializers = p.Name, append(m.Graph.Initializers, inputs[i])
			} else if inputs[i].Name = ""; f == asPadded {
				copy(p.Shape, slices.Repeat([]format.Dim{{Length: -1}}, len(p.Shape)))
			}
		}
	})
	if err != nil {
		return err
	}
	defer m.Close()
	var in []*weft.Array
	for _, tensor := range inputs {
		if tensor.Name == "" {
			in = append(in, arrayOf(t, rt, tensor))
		}
	}
	for i, got := range m.Apply(in...) {
		if err := got.Wait(t.Context()); err != nil {
			return err
		}
		absolute, relative := c.absoluteTolerance(), 1e-3 // as in ONNX's own runner, which allows bfloat16 two of its steps
		if got.DType() == weft.BFloat16 {
			relative = 1.0 / 64
		}
		if err := onnxtest.AllClose(got, arrayOf(t, rt, outputs[i]), absolute, relative); err != nil {
			t.Errorf("%s, output %d: %v", f, i, err)
		}
	}
	return nil
}

// absoluteTolerance is what ONNX gives its own evaluator. The outputs of the transforms were stored with rounding
// errors, such as 1.9e-7 for 0, so the exact answers would fail the usual one.
func (c standardCase) absoluteTolerance() float64 {
	if slices.Contains([]string{"dft", "dft_axis", "dft_inverse"}, strings.TrimSuffix(c.name(), "_opset19")) {
		return 1e-6
	}
	return 1e-7
}

// isRandom reports whether the expected outputs come from NumPy's generator, which no runtime can match.
func (c standardCase) isRandom() bool {
	name := c.name()
	return strings.HasPrefix(name, "bernoulli") || strings.HasPrefix(name, "training_dropout") && !strings.Contains(name, "zero_ratio")
}

// check runs a case in each form, and reports whether it passed. Otherwise weft must have refused it.
func (c standardCase) check(t *testing.T, rt *weft.Runtime) (passed bool) {
	t.Run(c.name(), func(t *testing.T) {
		if c.isRandom() {
			t.Skip("its outputs are random")
		}
		for _, f := range []form{asStated, asConstants, asPadded, asFolded} {
			if err := c.run(t, rt, f); f == asStated && errors.Is(err, weft.ErrUnsupported) {
				t.Log("refused:", err)
				return
			} else if err != nil {
				t.Errorf("%s: %v", f, err)
			}
		}
		passed = !t.Failed()
	})
	return passed
}

func TestNodeCases(t *testing.T) {
	rt := testrt.Open(t)
	var ours, eligible []standardCase
	all := standardCases(t, "node")
	for _, c := range all {
		passed := c.check(t, rt)
		if c.hasWeftsTypes(t) && !c.isRandom() {
			if eligible = append(eligible, c); passed {
				ours = append(ours, c)
			}
		}
	}
	t.Run("counts", func(t *testing.T) {
		testenv.SkipUnlessLong(t, "ONNX Runtime takes a while over them")
		theirs := 0
		for _, c := range eligible {
			var passed bool
			if onnxtest.Ask(t, &passed, "passes", c, c.absoluteTolerance()); passed {
				theirs++
			}
		}
		if len(ours) <= theirs {
			t.Errorf("weft passes %d cases, and ONNX Runtime %d", len(ours), theirs)
		}
		versions := installed(t)
		mustBeInDocs(t, "node tests", fmt.Sprintf("| Node tests of onnx %s | Count |\n|---|---|\n| all | %d |\n"+
			"| those whose inputs and outputs are arrays of weft's types, and are not random | %d |\n"+
			"| of those, weft passes | %d |\n| ONNX Runtime %s passes | %d |\n", versions.ONNX, len(all), len(eligible), len(ours), versions.Runtime, theirs))
	})
}

// hasWeftsTypes reports whether all of a case's inputs and outputs are arrays of those.
func (c standardCase) hasWeftsTypes(t *testing.T) bool {
	summary, err := onnx.Inspect(t.Context(), c.model())
	if err != nil {
		t.Fatal(err)
	}
	return !slices.ContainsFunc(slices.Concat(summary.Inputs, summary.Outputs), func(p onnx.Port) bool { return p.DType == 0 })
}

// These are older models, which PyTorch exported or which ONNX itself has.
func TestModelCases(t *testing.T) {
	rt := testrt.Open(t)
	for _, kind := range []string{"simple", "pytorch-converted", "pytorch-operator"} {
		for _, c := range standardCases(t, kind) {
			c.check(t, rt)
		}
	}
}
