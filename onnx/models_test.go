package onnx_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/onnx"
)

// TestModels compares each model in the folder that WEFT_TEST_MODELS names with ONNX Runtime, on the device that
// WEFT_TEST_DEVICE names. The inputs for NAME.onnx are inputs/NAME@SIZE.npz. This fills such a folder:
//
//	python -m bench.models.export FOLDER
func TestModels(t *testing.T) {
	folder := os.Getenv("WEFT_TEST_MODELS")
	if folder == "" { // even under WEFT_TEST_NOSKIP, as the models have a step of their own in CI
		t.Skip("WEFT_TEST_MODELS does not name a folder of models")
	}
	models, _ := filepath.Glob(filepath.Join(folder, "*.onnx"))
	if len(models) == 0 {
		t.Fatalf("%s has no models", folder)
	}
	for _, path := range models {
		name := strings.TrimSuffix(filepath.Base(path), ".onnx")
		t.Run(name, func(t *testing.T) {
			rt := torchtest.Open(t)
			archives, _ := filepath.Glob(filepath.Join(folder, "inputs", name+"@*.npz"))
			if len(archives) == 0 {
				t.Fatal("the model has no inputs in the folder")
			}
			inputs := make([]onnxtest.Arrays, len(archives))
			for i, archive := range archives {
				var err error
				if inputs[i], err = arrayio.LoadAll(t.Context(), rt, archive); err != nil {
					t.Fatal(err)
				}
				t.Logf("inputs %d are %s", i, filepath.Base(archive))
			}
			onnxtest.Runtime.CompareFile(t, rt, path, modelTolerance(t, path), inputs...)
		})
	}
}

// modelTolerance is loose if the model quantises its activations, since a rounding error can move one to the next level.
func modelTolerance(t *testing.T, path string) float64 {
	summary, err := onnx.Inspect(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	for op := range summary.Ops {
		if op.Name == "QuantizeLinear" || op.Name == "DynamicQuantizeLinear" {
			return 5e-2
		}
	}
	return 2e-4
}
