package linalg_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// rawArray is an array as it travels to Python and back.
type rawArray struct {
	DType string
	Shape []int
	Data  []byte
}

// peer is a Python process that takes one request at a time. It ends with the test binary, when its input closes.
type peer struct {
	sync.Mutex
	requests *json.Encoder
	replies  *json.Decoder
}

var startPeer = sync.OnceValues(func() (*peer, error) {
	cmd := exec.Command(os.Getenv("WEFT_PYTHON"), "testdata/peer.py")
	cmd.Stderr, cmd.Env = os.Stderr, append(os.Environ(), "OPENBLAS_NUM_THREADS=1")
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	return &peer{requests: json.NewEncoder(in), replies: json.NewDecoder(out)}, cmd.Start()
})

// python returns the results of a lambda that may use np and scipy.linalg, and may return a tuple.
// It takes at least one array, and skips the test if there is no Python.
func python(t *testing.T, source string, in ...*weft.Array) []*weft.Array {
	t.Helper()
	if os.Getenv("WEFT_PYTHON") == "" {
		testenv.Skip(t, "WEFT_PYTHON does not name a Python that has NumPy and SciPy")
	}
	p, err := startPeer()
	if err != nil {
		t.Fatal(err)
	}
	var inputs []rawArray
	for _, x := range in {
		inputs = append(inputs, rawArray{x.DType().String(), x.Shape(), wefttest.RawBytes(t, x)})
	}
	var reply struct {
		Results []rawArray
		Error   string
	}
	p.Lock()
	defer p.Unlock()
	if err = p.requests.Encode(map[string]any{"Source": source, "Inputs": inputs}); err == nil {
		err = p.replies.Decode(&reply)
	}
	if err != nil || reply.Error != "" {
		t.Fatalf("Python did not evaluate %s: %v\n%s", source, err, reply.Error)
	}
	var results []*weft.Array
	for _, y := range reply.Results {
		typ, err := weft.ParseDType(y.DType)
		if err != nil {
			t.Fatal(err)
		}
		results = append(results, weft.FromRaw(in[0].Runtime(), typ, y.Shape, func(data []byte) error {
			copy(data, y.Data)
			return nil
		}))
	}
	return results
}
