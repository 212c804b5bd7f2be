package accuracy_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

type (
	array  = weft.Array
	column = []dtype.Scalar
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func decode(t weft.DType, data []byte) (all column) {
	for element := range slices.Chunk(data, t.Size()) {
		all = append(all, dtype.Read(t, element))
	}
	return all
}

func upload(rt *weft.Runtime, xs column) *array {
	t := xs[0].Type
	return weft.FromRaw(rt, t, []int{len(xs)}, func(data []byte) error {
		var word [8]byte
		for i, x := range xs {
			binary.LittleEndian.PutUint64(word[:], x.Bits)
			copy(data[i*t.Size():], word[:t.Size()])
		}
		return nil
	})
}

func download(t *testing.T, x *array) column {
	t.Helper()
	var raw bytes.Buffer
	if err := weft.WriteRaw(t.Context(), &raw, x); err != nil {
		t.Fatal(err)
	}
	return decode(x.DType(), raw.Bytes())
}

// run returns f of xs and ys, which must be the same eager and compiled.
func run(t *testing.T, rt *weft.Runtime, f func(x, y *array) *array, xs, ys column) column {
	t.Helper()
	x, y := upload(rt, xs), upload(rt, ys)
	eager, compiled := download(t, f(x, y)), download(t, weft.JIT(rt, f)(x, y))
	if !slices.EqualFunc(eager, compiled, same) {
		t.Error("the compiled results differ from the eager ones")
	}
	return eager
}

func unary(f func(*array) *array) func(x, y *array) *array {
	return func(x, _ *array) *array { return f(x) }
}

func isNaN(s dtype.Scalar) bool { return math.IsNaN(s.Float()) }

func same(x, y dtype.Scalar) bool { return x == y || x.Type == y.Type && isNaN(x) && isNaN(y) }

// within reports whether got is at most ulp floats away from want.
func within(got, want dtype.Scalar, ulp uint64) bool {
	if isNaN(got) || isNaN(want) {
		return same(got, want)
	}
	return got.Type == want.Type && max(got.Bits, want.Bits)-min(got.Bits, want.Bits) <= ulp
}
