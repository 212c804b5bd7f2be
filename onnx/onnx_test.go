package onnx_test

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/onnx"
)

type messages = []ot.Message

// modelOf returns a model of opset 18, whose one output is y.
func modelOf(inputs, constants messages, nodes ...ot.Message) ot.Model {
	return ot.Model{Opset: 18, Graph: ot.Graph{Inputs: inputs, Constants: constants, Nodes: nodes, Outputs: ot.Untyped("y")}}
}

// mustCall returns a model's outputs.
func mustCall(t *testing.T, m *onnx.Model, in ot.Arrays) ot.Arrays {
	t.Helper()
	out, err := m.Call(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// mustPrint fails the test unless x prints as some text, whatever its spacing.
func mustPrint(t *testing.T, x *weft.Array, want string) {
	t.Helper()
	if got := strings.Join(strings.Fields(x.String()), " "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// mustFail fails the test unless err is of some kind, and has each of some texts.
func mustFail(t *testing.T, err, kind error, texts ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got the error %v, want one of the kind %q", err, kind)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("the error %q lacks %q", err, text)
		}
	}
}

// unpadded returns a model's outputs from inside a compiled function, where no input is padded.
func unpadded(t *testing.T, rt *weft.Runtime, m *onnx.Model, in ...*weft.Array) []*weft.Array {
	t.Helper()
	out, err := weft.Compile(rt, m.Apply).Call(t.Context(), in...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// mustBeRecorded fails the test unless a file has the contents that it should. With WEFT_RECORD_ONNX set, it writes those instead.
func mustBeRecorded(t *testing.T, path string, got, want []byte) {
	t.Helper()
	if os.Getenv("WEFT_RECORD_ONNX") != "" {
		if err := os.WriteFile(path, want, 0o666); err != nil {
			t.Fatal(err)
		}
	} else if !bytes.Equal(got, want) {
		t.Errorf("%s is out of date; run this test with WEFT_RECORD_ONNX=1", path)
	}
}
