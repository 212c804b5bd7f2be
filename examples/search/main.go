// Search finds the embeddings in a large table that are most like some queries, by their cosines.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/random"
)

const (
	width = 128

	// A pass over the table serves this many queries, and stores a score for each with each row.
	batch = 32
)

func main() {
	rows := flag.Int("rows", 1_000_000, "search `N` embeddings")
	queries := flag.Int("queries", 64, "for `N` queries")
	k := flag.Int("k", 10, "find the best `N` for each")
	flag.Parse()
	if *queries < 1 || *k < 1 {
		log.Fatal("-queries and -k must be at least 1")
	}
	if err := run(context.Background(), *rows, *queries, *k); err != nil {
		log.Fatal(err)
	}
}

// run makes up a table, and searches it for noisy copies of its first rows.
func run(ctx context.Context, rows, n, k int) error {
	rt, err := weft.Open()
	if err != nil {
		return err
	}
	defer rt.Close()
	table := random.Normal(random.Key(rt, 1), weft.Float32, rows, width)
	queries := table.Take(rt.Arange(weft.Int64, n), 0).Add(random.Normal(random.Key(rt, 2), weft.Float32, n, width))
	index := newIndex(table, k)

	start := time.Now()
	found, cosines, err := index.search(ctx, queries)
	if err != nil {
		return err
	}
	fmt.Printf("%d queries in %v; the first found\nrows    %6d\ncosines %6.3f\n", n, time.Since(start).Round(time.Millisecond), found[:k], cosines[:k])
	return nil
}

// index is a table whose rows have length 1, and the program that searches it.
type index struct {
	table   *weft.Array
	nearest *weft.Program
}

// newIndex consumes the table, and scales its rows where they lie.
func newIndex(table *weft.Array, k int) *index {
	rt := table.Runtime()
	nearest := weft.Split(rt, func(in ...*weft.Array) []*weft.Array {
		queries, table := in[0], in[1]
		cosines, rows := queries.Div(lengths(queries)).MatMul(table.Transpose()).TopK(k, 1)
		return []*weft.Array{rows, cosines}
	}, weft.SplitConfig{ChunkSize: batch, InputAxes: []int{0, weft.NoAxis}})

	scale := weft.JIT(rt, lengths)(table) // compiled, so that the squares are never stored
	return &index{table.Donate().Div(scale), nearest}
}

// lengths returns a column with that of each row. It is never 0, so a row of zeros has cosines of 0.
func lengths(x *weft.Array) *weft.Array {
	return x.Square().Sum(1, weft.KeepDims).Sqrt().Maximum(1e-30)
}

// search returns the k best rows for each query in turn, from the best down, and their cosines.
func (x *index) search(ctx context.Context, queries *weft.Array) (rows []int64, cosines []float32, err error) {
	out, err := x.nearest.Call(ctx, queries, x.table)
	if err != nil {
		return nil, nil, err
	}
	if rows, err = weft.ToSlice[int64](out[0]); err != nil {
		return nil, nil, err
	}
	cosines, err = weft.ToSlice[float32](out[1])
	return rows, cosines, err
}
