// Package numpytest evaluates expressions with NumPy and SciPy, to compare results with. WEFT_PYTHON
// names a Python that has both.
//
// It may import the root package and what is below it, testenv and wefttest.
package numpytest

import (
	_ "embed" // for the script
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

var peer = testenv.Python{Variable: "WEFT_PYTHON", Needs: "NumPy and SciPy", Script: script}

// Eval returns the results of a lambda that may use np and scipy, and may return a tuple.
// It takes at least one array, and skips the test if there is no Python.
func Eval(t *testing.T, source string, in ...*weft.Array) []*weft.Array {
	t.Helper()
	var inputs []rawArray
	for _, x := range in {
		inputs = append(inputs, rawArray{x.DType().String(), x.Shape(), wefttest.RawBytes(t, x)})
	}
	var reply struct {
		Results []rawArray
		Error   string
	}
	if peer.Ask(t, map[string]any{"Source": source, "Inputs": inputs}, &reply); reply.Error != "" {
		t.Fatalf("Python did not evaluate %s:\n%s", source, reply.Error)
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
