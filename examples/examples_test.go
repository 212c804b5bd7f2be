// These tests are small enough for emulators.
package examples_test

import (
	"math"
	"os"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/lang"
)

const rows, pixels = 150, 64

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func digits(t *testing.T, rt *weft.Runtime) (data *weft.Array, table [][]float64) {
	data = must(arrayio.Load(t.Context(), rt, "digits.csv.gz", arrayio.WithMaxRows(rows)))
	return data, slices.Collect(slices.Chunk(must(weft.ToSlice[float64](data)), pixels+1))
}

func TestDigitsOnFewRows(t *testing.T) {
	script := must(lang.Parse("digits.weft", string(must(os.ReadFile("digits.weft")))))
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		data, table := digits(t, rt)
		var want int64
		for i, x := range table {
			least, label := math.Inf(1), 0.0
			for j, y := range table {
				distance := 0.0
				for k := range pixels {
					distance += (x[k] - y[k]) * (x[k] - y[k])
				}
				if j != i && distance < least {
					least, label = distance, y[pixels]
				}
			}
			if label == x[pixels] {
				want++
			}
		}
		results := must(script.Compile(rt).Call(t.Context(), lang.Inputs{"data": data}))
		if got := must(weft.Item[int64](results[0].Array)); got != want || len(table) != rows {
			t.Errorf("%d of %d digits are right, want %d", got, len(table), want)
		}
	})
}

// Pixels are small whole numbers, so their products add up exactly in any order.
func TestProducts(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		data, table := digits(t, rt)
		var want []float64
		for i := range pixels + 1 {
			for j := range pixels + 1 {
				sum := 0.0
				for _, row := range table {
					sum += row[i] * row[j]
				}
				want = append(want, sum)
			}
		}
		for _, elem := range []weft.DType{weft.Float32, weft.Float64, weft.Int32, weft.Int64} {
			x := data.AsType(elem)
			if got := must(weft.ToSlice[float64](x.Transpose().MatMul(x).AsType(weft.Float64))); !slices.Equal(got, want) {
				t.Errorf("the product of %v is wrong", elem)
			}
		}
	})
}
