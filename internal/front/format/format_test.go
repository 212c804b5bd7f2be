package format

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/testkit/testenv"
)

// locate returns the first element and the size of a slice of a dense array.
func locate(shape layout.Shape, slice []layout.Spec) (first, size int) {
	for a, spec := range slice {
		first += spec.Lo * shape[a+1:].Size()
	}
	return first, shape[len(slice):].Size()
}

func TestAgainstNumPy(t *testing.T) {
	python := os.Getenv("WEFT_PYTHON")
	if python == "" {
		testenv.Skip(t, "WEFT_PYTHON does not name a Python with NumPy")
	}
	const arrays = 2600
	out, err := exec.CommandContext(t.Context(), python, "testdata/cases.py", strconv.Itoa(arrays)).Output()
	if err != nil {
		t.Fatal(err)
	}
	if n := bytes.Count(out, []byte("\n")); n != arrays+1<<15 {
		t.Fatalf("NumPy gave %d cases", n)
	}
	for line := range bytes.Lines(out) {
		var c struct {
			DType, Hex, Text string
			Shape            layout.Shape
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		typ, _ := dtype.Parse(c.DType)
		data, _ := hex.DecodeString(c.Hex)
		got, err := Array(typ, c.Shape, func(w io.Writer, slice []layout.Spec) error {
			first, size := locate(c.Shape, slice)
			_, err := w.Write(data[first*typ.Size():][:size*typ.Size()])
			return err
		}, nil)
		if got != c.Text || err != nil {
			t.Fatalf("%v %v: got (error %v)\n%s\nwant\n%s", typ, c.Shape, err, got, c.Text)
		}
	}
}

func TestReadsOnlyWhatItShows(t *testing.T) {
	for _, shape := range []layout.Shape{{1 << 30}, {1 << 15, 1 << 15}, {7, 7, 7, 7, 7}, slices.Repeat([]int{2}, 30), slices.Repeat([]int{8}, 10)} {
		read := 0
		text, err := Array(dtype.Int8, shape, func(w io.Writer, slice []layout.Spec) error {
			_, size := locate(shape, slice)
			read += size
			_, err := w.Write(make([]byte, size))
			return err
		}, nil)
		if shown := strings.Count(text, "0"); err != nil || shown != read || shown > maxShown || !strings.Contains(text, ellipsis) {
			t.Errorf("shape %v: read %d elements and showed %d, error %v", shape, read, shown, err)
		}
	}
}

func TestEveryBFloat16ReadsBack(t *testing.T) {
	for bits := range uint64(1 << 16) {
		s := dtype.Scalar{Type: dtype.BFloat16, Bits: bits}
		text := string(AppendScalar(nil, s))
		v, err := strconv.ParseFloat(text, 64)
		if text != "nan" && (err != nil || dtype.Float(v).To(s.Type) != s || len(text) > len("-0.0001234")) {
			t.Fatalf("%#x prints as %s", bits, text)
		}
	}
}
