package torchtest

import (
	_ "embed" // for the script
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/wefttest"
)

//go:embed peer.py
var script string

type request struct {
	Source string
	Inputs []*tensor
	Widen  bool      // computes in float64
	Wanted []int     // the inputs to take gradients for
	Seeds  []*tensor // the gradient of each result
}

type reply struct {
	Results, Gradients []*tensor
	Error              string
}

// tensor is an array on the host. Comparing these needs no float64 on the device.
type tensor struct {
	DType string
	Shape []int
	Data  []byte
}

func download(t testing.TB, arrays []*weft.Array) []*tensor {
	t.Helper()
	tensors := make([]*tensor, len(arrays))
	for i, x := range arrays {
		if x != nil {
			tensors[i] = &tensor{x.DType().String(), x.Shape(), wefttest.RawBytes(t, x)}
		}
	}
	return tensors
}

func (x *tensor) dtype(t testing.TB) weft.DType {
	t.Helper()
	typ, err := weft.ParseDType(x.DType)
	if err != nil {
		t.Fatal(err)
	}
	return typ
}

func (x *tensor) elements(t testing.TB) []dtype.Scalar {
	t.Helper()
	typ := x.dtype(t)
	values := make([]dtype.Scalar, len(x.Data)/typ.Size())
	for i := range values {
		values[i] = dtype.Read(typ, x.Data[i*typ.Size():])
	}
	return values
}

var peer = testenv.Python{Variable: "WEFT_TEST_TORCH", Needs: "PyTorch", Script: script}

func ask(t testing.TB, q request) reply {
	t.Helper()
	var r reply
	if peer.Ask(t, q, &r); r.Error != "" {
		t.Fatalf("%s\n%s", q.Source, r.Error)
	}
	return r
}
