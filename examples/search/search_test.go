package main

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
)

// embeddings returns rows of many lengths.
func embeddings(n int) []float32 {
	r, data := rand.New(rand.NewPCG(uint64(n), 1)), make([]float32, n*width)
	for i := range data {
		data[i] = float32(r.NormFloat64() * float64(1+i/width%7))
	}
	return data
}

func cosine(x, y []float32) float64 {
	var xy, xx, yy float64
	for i := range x {
		a, b := float64(x[i]), float64(y[i])
		xy, xx, yy = xy+a*b, xx+a*a, yy+b*b
	}
	if xx*yy == 0 {
		return 0
	}
	return xy / math.Sqrt(xx*yy)
}

func TestAgreesWithAPlainSearch(t *testing.T) {
	const rows, k = 9001, 5
	rt, table := testrt.Open(t), embeddings(rows)
	clear(table[3*width : 4*width])
	index := newIndex(weft.FromSlice(rt, table, rows, width), k)
	for _, n := range []int{1, batch + 3} {
		queries := embeddings(n)
		found, cosines, err := index.search(t.Context(), weft.FromSlice(rt, queries, n, width))
		if err != nil {
			t.Fatal(err)
		}
		for q := range n {
			all, order := make([]float64, rows), make([]int64, rows)
			for i := range rows {
				all[i], order[i] = cosine(queries[q*width:][:width], table[i*width:][:width]), int64(i)
			}
			slices.SortFunc(order, func(i, j int64) int { return cmp.Compare(all[j], all[i]) })
			for i, want := range order[:k] {
				if row, got := found[q*k+i], float64(cosines[q*k+i]); row != want || !(math.Abs(got-all[want]) < 1e-6) {
					t.Errorf("query %d of %d, place %d: row %d with %v, want %d with %v", q, n, i, row, got, want, all[want])
				}
			}
		}
	}
}

func TestTheTableIsNotCopied(t *testing.T) {
	const rows, size = 8192, 8192 * width * 4
	rt := testrt.Open(t)
	index := newIndex(rt.Ones(weft.Float32, rows, width), 1)
	if _, _, err := index.search(t.Context(), rt.Ones(weft.Float32, 5*batch, width)); err != nil {
		t.Fatal(err)
	}
	if peak := rt.DefaultDevice().Allocator().Stats().Peak; peak > size*3/2 {
		t.Errorf("a table of %d bytes took %d to search", size, peak)
	}
}
