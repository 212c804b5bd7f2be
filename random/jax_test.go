package random_test

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/random"
)

// jaxCase is a draw that JAX made.
type jaxCase struct {
	Op    string
	Seed  uint64
	Attrs struct {
		N, Data   int
		P         float64
		Low, High json.Number
	}
	Output struct {
		DType, Hex string
		Shape      []int
	}
}

func (c *jaxCase) draw(key *weft.Array, t weft.DType) *weft.Array {
	number := func(text json.Number) weft.Operand {
		if n, err := text.Int64(); err == nil {
			return n
		}
		v, _ := text.Float64()
		return v
	}
	low, high, shape := number(cmp.Or(c.Attrs.Low, "0")), number(cmp.Or(c.Attrs.High, "1")), c.Output.Shape
	switch c.Op {
	case "key":
		return key
	case "split":
		return weft.Stack(0, random.Split(key, c.Attrs.N)...)
	case "fold_in":
		return random.FoldIn(key, c.Attrs.Data)
	case "bits":
		return random.Bits(key, t, shape...)
	case "uniform":
		return random.Uniform(key, t, low, high, shape...)
	case "normal":
		return random.Normal(key, t, shape...)
	case "randint":
		return random.RandInt(key, t, low, high, shape...)
	case "bernoulli":
		return random.Bernoulli(key, c.Attrs.P, shape...)
	case "permutation":
		return random.Permutation(key, c.Attrs.N)
	}
	return nil
}

func TestOutsideVectors(t *testing.T) { matchJAX(t, testenv.Data(t, "jax", "random.jsonl")) }

func TestEveryType(t *testing.T) { matchJAX(t, "testdata/draws.jsonl") }

func matchJAX(t *testing.T, path string) {
	text, err := os.ReadFile(path)
	if err != nil || len(text) == 0 {
		t.Fatal("no cases: ", err)
	}
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for line := range bytes.Lines(text) {
			var c jaxCase
			if err := json.Unmarshal(line, &c); err != nil {
				t.Fatal(err)
			}
			typ, _ := weft.ParseDType(c.Output.DType)
			want, _ := hex.DecodeString(c.Output.Hex)
			draw := func(key *weft.Array) *weft.Array { return c.draw(key, typ) }
			x := draw(random.Key(rt, c.Seed))
			got := raw(t, x)
			if x.DType() != typ || !slices.Equal(x.Shape(), c.Output.Shape) {
				t.Fatalf("%s: got %v%v, want %v%v", c.Op, x.DType(), x.Shape(), typ, c.Output.Shape)
			}
			if !bytes.Equal(raw(t, weft.JIT(rt, draw)(random.Key(rt, c.Seed))), got) {
				t.Errorf("%s %v %+v: compiled differs from eager", c.Op, typ, c.Attrs)
			}
			if c.Op == "normal" {
				if d := furthest(typ, got, want); d > 4 {
					t.Errorf("normal %v, seed %d: %v ULP from JAX", typ, c.Seed, d)
				}
			} else if !bytes.Equal(got, want) {
				t.Errorf("%s %v %+v, seed %d: got %.32x, want %.32x", c.Op, typ, c.Attrs, c.Seed, got, want)
			}
		}
	})
}

// furthest returns the greatest distance between corresponding floats, in ULP.
func furthest(t weft.DType, a, b []byte) (most float64) {
	for i := 0; i < len(a); i += t.Size() {
		most = max(most, math.Abs(float64(int64(dtype.Read(t, a[i:]).Bits-dtype.Read(t, b[i:]).Bits))))
	}
	return most
}

func raw(t *testing.T, x *weft.Array) []byte {
	t.Helper()
	var data bytes.Buffer
	if err := weft.WriteRaw(t.Context(), &data, x); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}
