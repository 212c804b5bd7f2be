package weft_test

import (
	"fmt"

	"github.com/weft/weft"
)

func ExampleArray_Compress() {
	rt := open()
	defer rt.Close()
	x := weft.FromSlice(rt, []float32{2, -1, 0, 5})
	fmt.Println(x.Slice(weft.By(x.Greater(0))))

	// A compiled function has no values to count, so it states a size.
	positives := weft.JIT(rt, func(x *weft.Array) *weft.Array {
		return x.Compress(x.Greater(0), 0, weft.SizeConfig{Size: 3, Fill: -9})
	})
	fmt.Println(positives(x))
	// Output:
	// [2. 5.]
	// [ 2.  5. -9.]
}

func ExampleArray_Nonzero() {
	rt := open()
	defer rt.Close()
	x := weft.FromSlice(rt, []int32{0, 7, 0, 8, 0, 9}, 2, 3)
	fmt.Println(x.Nonzero(weft.SizeConfig{}))
	fmt.Println(x.ArgWhere(weft.SizeConfig{}))
	// Output:
	// [[0 1 1] [1 0 2]]
	// [[0 1]
	//  [1 0]
	//  [1 2]]
}

func ExampleArray_Unique() {
	rt := open()
	defer rt.Close()
	x := weft.FromSlice(rt, []int32{30, 10, 30, 20})
	fmt.Println(x.Unique(weft.UniqueConfig{}))
	fmt.Println(x.UniqueCounts(weft.UniqueConfig{}))
	fmt.Println(x.UniqueAll(weft.UniqueConfig{}))
	// Output:
	// [10 20 30]
	// [10 20 30] [1 1 2]
	// [10 20 30] [1 3 0] [2 0 2 1] [1 1 2]
}

func ExampleArray_Histogram() {
	rt := open()
	defer rt.Close()
	x := weft.FromSlice(rt, []int32{0, 1, 1, 4})
	fmt.Println(x.Histogram(weft.HistogramConfig{Bins: 2}))
	fmt.Println(x.BinCount(weft.BinCountConfig{}))
	// Output:
	// [3 1] [0. 2. 4.]
	// [1 2 0 0 1]
}
