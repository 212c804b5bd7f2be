package weft_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/weft/weft"
)

func ExampleSplit() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	x := weft.FromSlice(rt, []float32{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, 5, 2)
	mean := weft.Split(rt, func(in ...*weft.Array) []*weft.Array {
		return []*weft.Array{in[0].Mean(0)}
	}, weft.SplitConfig{Mode: weft.SplitMean, ChunkSize: 2, Progress: func(done, total int) {
		fmt.Println(done, "of", total)
	}})
	out, err := mean.Call(context.Background(), x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out[0])
	// Output:
	// 2 of 5
	// 4 of 5
	// 5 of 5
	// [5. 6.]
}

func ExampleSplitConfig_checkRows() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float32{1, 2, 3, 4, 5, 6}, 3, 2)
	for _, axis := range []int{1, 0} {
		centre := weft.Split(rt, func(in ...*weft.Array) []*weft.Array {
			return []*weft.Array{in[0].Sub(in[0].Mean(axis).ExpandDims(axis))}
		}, weft.SplitConfig{ChunkSize: 2, CheckRows: true})
		_, err := centre.Call(context.Background(), x)
		fmt.Println("axis", axis, "refused:", errors.Is(err, weft.ErrArgument)) // the error names Mean and its line
	}
	// Output:
	// axis 1 refused: false
	// axis 0 refused: true
}

// printer is a sink that prints its parts. Package arrayio has one that writes a file.
type printer struct{}

func (printer) Put(_ context.Context, chunk *weft.Array, _, start, length int) error {
	_, err := fmt.Println(chunk, "at", start, "of", length)
	return err
}

func ExampleProgram_Stream() {
	rt := open()
	defer rt.Close()

	rowSums := weft.Split(rt, func(in ...*weft.Array) []*weft.Array {
		return []*weft.Array{in[0].Sum(1)}
	}, weft.SplitConfig{ChunkSize: 2})
	x := rt.Arange(weft.Int32, 6).Reshape(3, 2)
	if _, err := rowSums.Stream(context.Background(), []weft.Source{x}, []weft.Sink{printer{}}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// [1 5] at 0 of 3
	// [9] at 2 of 3
}

func ExampleRuntime_SetSplitFactor() {
	rt := open()
	defer rt.Close()

	if err := rt.SetSplitFactor(0.25); err != nil { // chunks of 1 + round(8 · 0.25)
		log.Fatal(err)
	}
	square := weft.Split(rt, func(in ...*weft.Array) []*weft.Array {
		return []*weft.Array{in[0].Square()}
	}, weft.SplitConfig{Progress: func(done, total int) { fmt.Println(done, "of", total) }})
	out, err := square.Call(context.Background(), rt.Arange(weft.Int32, 9))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out[0].Max())
	// Output:
	// 3 of 9
	// 6 of 9
	// 9 of 9
	// 64
}
