package torchtest

import (
	_ "embed" // for the script
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"sync"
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

// peer is the Python process, which takes one request at a time.
type peer struct {
	sync.Mutex
	requests *json.Encoder
	replies  *json.Decoder
}

// start starts the peer once. It ends with the test binary, when its input closes.
var start = sync.OnceValues(func() (*peer, error) {
	cmd := exec.Command(os.Getenv("WEFT_TEST_TORCH"), "-P", "-c", script)
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	return &peer{requests: json.NewEncoder(in), replies: json.NewDecoder(out)}, cmd.Start()
})

func needTorch(t testing.TB) {
	t.Helper()
	if os.Getenv("WEFT_TEST_TORCH") == "" {
		testenv.Skip(t, "WEFT_TEST_TORCH does not name a Python that has PyTorch")
	}
}

func ask(t testing.TB, q request) reply {
	t.Helper()
	p, err := start()
	if err != nil {
		t.Fatal(err)
	}
	p.Lock()
	defer p.Unlock()
	var r reply
	if err = p.requests.Encode(q); err == nil {
		err = p.replies.Decode(&r)
	}
	if err != nil {
		t.Fatalf("the Python that WEFT_TEST_TORCH names did not answer: %v", err)
	} else if r.Error != "" {
		t.Fatalf("%s\n%s", q.Source, r.Error)
	}
	return r
}
