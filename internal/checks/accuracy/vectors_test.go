package accuracy_test

import (
	"bytes"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

// numpyFunctions has a row for each file of NumPy's validation set.
var numpyFunctions = map[string]func(*array) *array{
	"arccos": (*array).Acos, "arccosh": (*array).Acosh, "arcsin": (*array).Asin, "arcsinh": (*array).Asinh,
	"arctan": (*array).Atan, "arctanh": (*array).Atanh, "cbrt": (*array).Cbrt, "cosh": (*array).Cosh,
	"exp": (*array).Exp, "exp2": (*array).Exp2, "expm1": (*array).Expm1, "log": (*array).Log,
	"log10": (*array).Log10, "log1p": (*array).Log1p, "log2": (*array).Log2, "sinh": (*array).Sinh,
	"tanh": (*array).Tanh, "sin": (*array).Sin, "cos": (*array).Cos, "tan": (*array).Tan,
}

var stableHLOFunctions = map[string]func(*array) *array{
	"acos": (*array).Acos, "acosh": (*array).Acosh, "asin": (*array).Asin, "asinh": (*array).Asinh,
	"atan": (*array).Atan, "atanh": (*array).Atanh, "exponential": (*array).Exp, "log": (*array).Log,
	"log_plus_one": (*array).Log1p, "sqrt": (*array).Sqrt, "square": (*array).Square,
}

// vectors are operands of one type, with their results and the error allowed in each.
type vectors struct {
	xs, want column
	ulp      []uint64
}

func (v vectors) check(t *testing.T, rt *weft.Runtime, name string, f func(*array) *array) {
	t.Helper()
	for i, got := range run(t, rt, unary(f), v.xs, v.xs) {
		if !within(got, v.want[i], v.ulp[i]) {
			t.Errorf("%v %s of %v is %v, want %v within %d ULP", got.Type, name, v.xs[i], got, v.want[i], v.ulp[i])
		}
	}
}

func readNumPy(path string, typ weft.DType) (v vectors) {
	r := csv.NewReader(bytes.NewReader(must(os.ReadFile(path))))
	r.Comment = '#'
	for _, record := range must(r.ReadAll())[1:] {
		if must(dtype.Parse(strings.TrimPrefix(record[0], "np."))) != typ {
			continue
		}
		field := func(i int) uint64 { return must(strconv.ParseUint(record[i], 0, 64)) }
		v.xs = append(v.xs, dtype.Scalar{Type: typ, Bits: field(1)})
		v.want = append(v.want, dtype.Scalar{Type: typ, Bits: field(2)})
		v.ulp = append(v.ulp, field(3))
	}
	return v
}

func TestNumPyVectors(t *testing.T) {
	prefix := testenv.Data(t, "numpy-ulp", "umath-validation-set-")
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for name, f := range numpyFunctions {
			for _, typ := range []weft.DType{weft.Float32, weft.Float64} {
				readNumPy(prefix+name+".csv", typ).check(t, rt, name, f)
			}
		}
	})
}

type tensor struct{ DType, Hex string }

func (x tensor) column() column {
	return decode(must(dtype.Parse(x.DType)), must(hex.DecodeString(x.Hex)))
}

func TestStableHLOVectors(t *testing.T) {
	lines := must(os.ReadFile(testenv.Data(t, "stablehlo", "math_ulp.jsonl")))
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for line := range bytes.Lines(lines) {
			var c struct {
				Op              string
				MaxULP          uint64 `json:"max_ulp"`
				Inputs, Outputs []tensor
			}
			if err := json.Unmarshal(line, &c); err != nil {
				t.Fatal(err)
			}
			f, ok := stableHLOFunctions[c.Op]
			if !ok {
				t.Fatal("no function for", c.Op)
			}
			v := vectors{xs: c.Inputs[0].column(), want: c.Outputs[0].column()}
			for range v.xs {
				v.ulp = append(v.ulp, c.MaxULP)
			}
			v.check(t, rt, c.Op, f)
		}
	})
}
