package arrays

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func decode(text string) (x *weft.Array, err error) {
	err = json.Unmarshal([]byte(text), &x)
	return x, err
}

func TestJSONKeepsEveryBit(t *testing.T) {
	wefttest.EachPair(t, func(t *testing.T, _, rt *weft.Runtime) {
		r := rand.New(rand.NewPCG(1, 2))
		for _, typ := range dtype.Reals() {
			for _, shape := range [][]int{{}, {0, 3}, {2, 0}, {1}, {3, 5, 40}} {
				x := weft.FromRaw(rt, typ, shape, func(data []byte) error {
					for i := range data {
						if data[i] = wefttest.OneOf(r, 0, 0x7f, 0x80, 0xff, byte(r.Uint32()), byte(r.Uint32())); typ == weft.Bool {
							data[i] &= 1
						}
					}
					return nil
				}).Transpose()
				text, err := json.MarshalIndent(x, "", "\t")
				if err != nil {
					t.Fatal(err)
				}
				back, err := decode(string(text))
				if err != nil {
					t.Fatal(err)
				}
				wefttest.ExpectSame(t, back, x)
				if imported := rt.Import(back); imported.Device() != x.Device() {
					t.Fatalf("it is imported to %v: %v", imported.Device(), imported.Err())
				} else {
					wefttest.ExpectSame(t, imported, x)
				}
			}
		}
	})
}

func TestJSONForms(t *testing.T) {
	for text, want := range map[string]string{
		`[[1, 2], [3, -4]]`:          `{"dtype":"int64","shape":[2,2],"data":[1,2,3,-4]}`,
		` [ 1 , 2.5e0, "-Infinity"]`: `{"dtype":"float64","shape":[3],"data":[1.0,2.5,"-Infinity"]}`,
		`[[true],[false]]`:           `{"dtype":"bool","shape":[2,1],"data":[true,false]}`,
		`-0.0`:                       `{"dtype":"float64","shape":[],"data":[-0.0]}`,
		`[[], []]`:                   `{"dtype":"float64","shape":[2,0],"data":[]}`,
		`null`:                       `null`,

		`{"data": [[1, 2]], "dtype": "f32", "name": "x"}`:           `{"dtype":"float32","shape":[1,2],"data":[1.0,2.0]}`,
		`{"data": [3.0, 1e2], "dtype": "int8", "shape": [2, 1]}`:    `{"dtype":"int8","shape":[2,1],"data":[3,100]}`,
		`{"data": 18446744073709551615, "dtype": "uint64"}`:         `{"dtype":"uint64","shape":[],"data":[18446744073709551615]}`,
		`{"data": 1.0000000596046447753906251, "dtype": "float32"}`: `{"dtype":"float32","shape":[],"data":[1.0000001]}`,
	} {
		x, err := decode(text)
		if got, _ := json.Marshal(x); err != nil || string(got) != want {
			t.Errorf("%s gives %s (%v), want %s", text, got, err, want)
		}
	}
}

func TestJSONErrors(t *testing.T) {
	for text, want := range map[string]string{
		`{}`:                    `no field "data"`,
		`[[1, 2], [3]]`:         "[1] has length 1",
		`[[1], 2]`:              "item [1] is not nested",
		`[[], [[]]]`:            "item [1][0] is not nested",
		`[1, {"a": 2}]`:         "data[1] is an object",
		`[1, null]`:             "element 1 is null",
		`[1, true]`:             "element 1 is true, which is not a value of int64",
		`["a], \"b"]`:           `element 0 is "a], \"b"`,
		`[9223372036854775808]`: "out of range for int64",
		`[1e999]`:               "out of range for float64",

		`{"data": [256], "dtype": "uint8"}`:                "out of range for uint8",
		`{"data": [-1], "dtype": "uint64"}`:                "out of range for uint64",
		`{"data": [1.5], "dtype": "int32"}`:                "not a value of int32",
		`{"data": [9007199254740993.0], "dtype": "int64"}`: "not a value of int64",
		`{"data": [70000], "dtype": "float16"}`:            "out of range for float16",
		`{"data": [1], "dtype": "bool"}`:                   "not a value of bool",
		`{"data": [1], "dtype": "text"}`:                   "text",
		`{"data": [1, 2], "shape": [3]}`:                   "does not make shape (3,)",
		`{"data": [[1, 2]], "shape": [2, 1]}`:              "does not make shape (2, 1)",
		`{"data": [1], "shape": [-1, -1]}`:                 "negative",
		`{"data": [1], "shape": "one"}`:                    "string",

		strings.Repeat("[", 33) + strings.Repeat("]", 33): "32 deep",
	} {
		if _, err := decode(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives the error %v, want %q", text, err, want)
		}
	}

	rt := testrt.Open(t)
	x := wefttest.Vector(rt, 1)
	wefttest.ExpectError(t, json.Unmarshal([]byte("[2]"), x), weft.ErrArgument, "never change")
	wefttest.ExpectError(t, wefttest.ErrorOf(x.Reshape(2).MarshalJSON()), weft.ErrShape)
	wefttest.ExpectError(t, wefttest.ErrorOf(x.BroadcastTo(min(1<<45, math.MaxInt)).MarshalJSON()), weft.ErrOutOfMemory)

	decoded, _ := decode("[2]")
	wefttest.ExpectFailure(t, x.Add(decoded), weft.ErrDevice, "Runtime.Import")
	if err := decoded.Runtime().Close(); err != nil {
		t.Fatal(err)
	}
	wefttest.Expect[int64](t, decoded.Neg(), -2) // that runtime serves the whole process, and so stays open
}

// FuzzJSON checks that no text panics, and that whatever is read can be written and read again.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`[[1, 2.5], ["NaN", 4]]`, `{"dtype":"int8","shape":[1,1],"data":[3]}`, `[[],[]]`, `["\\", {}]`, `[1,`, ``} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		x := new(weft.Array)
		if x.UnmarshalJSON(text) != nil || x.Err() != nil {
			return
		}
		written, err := x.MarshalJSON()
		back, backErr := decode(string(written))
		if err != nil || backErr != nil {
			t.Fatal(err, backErr)
		}
		wefttest.ExpectSame(t, back, x)
	})
}
