package extremes

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
)

// testRunningSums checks that a running sum does not move at a zero, and never falls unless some term is negative.
func testRunningSums(t *testing.T, rt *weft.Runtime, r *rand.Rand, shapes int) {
	tables := []table{{format: formats[0], rows: 3, length: 1000}}
	for range shapes {
		tables = append(tables, randomTable(r, 9, 100, 1000, 16_384, 16_385, 20_480, 70_001))
	}
	for _, table := range tables {
		for range 3 {
			var x [][]float64
			for range table.rows {
				x = append(x, stretches(r, table.format, table.length))
			}
			got := doubles(t, table.array(rt, x).CumSum(table.axis()))
			for i, row := range x {
				var before, size float64
				sum, rises := number(0), slices.Min(row) >= 0
				for j, term := range row {
					now, want := got[table.index(i, j)], nearest(sum.Add(sum, number(term)))
					if rises && now < before || term == 0 && now != before {
						t.Fatalf("%v: row %d goes from %v to %v at position %d, whose term is %v", table, i, before, now, j, term)
					}
					before, size = now, size+math.Abs(term)
					if !near(now, want, size*(float64(min(j, 16_384)+2)*table.working()+math.Ldexp(1, -table.digits))) {
						t.Fatalf("%v: row %d has %v at position %d, want %v", table, i, now, j, want)
					}
				}
			}
		}
	}
}

// stretches draws runs of zeros, of ordinary terms and of terms too small to count. In one row in three, some are negative.
func stretches(r *rand.Rand, f format, n int) (x []float64) {
	signs := 1 + r.IntN(3)/2
	for len(x) < n {
		scale := []float64{0, 0, 0.3, 0.3, 1e-9, math.Ldexp(300, f.least)}[r.IntN(6)] * float64(1-2*r.IntN(signs))
		for range 1 + r.IntN(1<<r.IntN(13)) {
			x = append(x, f.round(scale*r.Float64()))
		}
	}
	return x[:n]
}
