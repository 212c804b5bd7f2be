// Package extremes checks results at the edges of the float types on any device: where a step could
// overflow or underflow although the answer fits, or where a detour could lose digits.
//
// [Run] tests a table of programs, and then random reductions and running sums against math/big,
// and products of bytes at the ends of their ranges.
// It may import lang and what is below it.
package extremes

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
)

// Config says how much to test, since some devices take long to compile a kernel.
type Config struct {
	// Every is the distance between the programs of the table that run, after those that always do.
	Every int
	// Shapes is how many random types, shapes and axes each operation is tried on.
	// Running sums are always tried on one more.
	Shapes int
}

// Run tests rt's default device.
func Run(t *testing.T, rt *weft.Runtime, c Config) {
	t.Run("Programs", func(t *testing.T) { testPrograms(t, rt, c.Every) })
	t.Run("cumsum", func(t *testing.T) { testRunningSums(t, rt, rand.New(rand.NewPCG(2, 0)), 2*c.Shapes) })
	t.Run("narrow products", func(t *testing.T) { testNarrowProducts(t, rt, 2+10*c.Shapes) })
	if c.Shapes == 0 {
		return
	}
	for i, r := range reductions {
		t.Run(r.name, func(t *testing.T) { r.test(t, rt, rand.New(rand.NewPCG(1, uint64(i))), c.Shapes) })
	}
}

// format is a float type with its limits. Its finite numbers are below 2^limit, and its least positive one is 2^least.
type format struct {
	weft.DType
	digits, limit, least int
}

var formats = []format{{weft.Float32, 24, 128, -149}, {weft.Float64, 53, 1024, -1074}, {weft.BFloat16, 8, 128, -133}, {weft.Float16, 11, 16, -24}}

// round returns the number of the format that is nearest to v.
func (f format) round(v float64) float64 {
	_, exponent := math.Frexp(v)
	last := max(exponent-f.digits, f.least)
	if v = math.Ldexp(math.RoundToEven(math.Ldexp(v, -last)), last); math.Abs(v) > f.largest() {
		return math.Copysign(math.Inf(1), v)
	}
	return v
}

func (f format) largest() float64 { return math.Ldexp(2-math.Ldexp(1, 1-f.digits), f.limit-1) }

// working is the relative error of one step. Halves are computed in float32.
func (f format) working() float64 { return math.Ldexp(1, -max(f.digits, 24)) }

// table is the shape of a matrix whose rows are reduced, and how it is stored.
type table struct {
	format
	rows, length int
	down         bool // the array is the matrix transposed, and is reduced along axis 0
}

// randomTable favours float32, and takes its length from a list.
func randomTable(r *rand.Rand, lengths ...int) table {
	t := table{format: formats[max(r.IntN(5)-1, 0)], length: lengths[r.IntN(len(lengths))], down: r.IntN(2) == 0}
	t.rows = min([]int{1, 3, 40}[r.IntN(3)], max(20_000/t.length, 2))
	return t
}

func (t table) String() string {
	return fmt.Sprintf("%d rows of %d %v along axis %d", t.rows, t.length, t.DType, t.axis())
}

func (t table) axis() int {
	if t.down {
		return 0
	}
	return 1
}

// array returns the matrix with the given rows, which must hold numbers of the format.
func (t table) array(rt *weft.Runtime, rows [][]float64) *weft.Array {
	data, shape := make([]float64, t.rows*t.length), []int{t.length, t.length}
	shape[1-t.axis()] = t.rows
	for i, row := range rows {
		for j, v := range row {
			data[t.index(i, j)] = v
		}
	}
	return weft.FromSlice(rt, data, shape...).AsType(t.DType)
}

func (t table) index(row, column int) int {
	if t.down {
		return column*t.rows + row
	}
	return row*t.length + column
}

func doubles(t *testing.T, x *weft.Array) []float64 {
	t.Helper()
	values, err := weft.ToSlice[float64](x.AsType(weft.Float64))
	if err != nil {
		t.Fatal(err)
	}
	return values
}
