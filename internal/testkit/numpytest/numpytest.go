// Package numpytest evaluates expressions with NumPy and SciPy, to compare results with. WEFT_PYTHON
// names a Python that has both. One process serves a whole test binary.
//
// It may import the root package and what is below it, testenv and wefttest.
package numpytest

import (
	_ "embed" // for the script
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

//go:embed peer.py
var script string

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
	cmd := exec.Command(os.Getenv("WEFT_PYTHON"), "-P", "-c", script)
	cmd.Stderr, cmd.Env = os.Stderr, append(os.Environ(), "OPENBLAS_NUM_THREADS=1")
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	return &peer{requests: json.NewEncoder(in), replies: json.NewDecoder(out)}, cmd.Start()
})

// Eval returns the results of a lambda that may use np and scipy, and may return a tuple.
// It takes at least one array, and skips the test if there is no Python.
func Eval(t *testing.T, source string, in ...*weft.Array) []*weft.Array {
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
