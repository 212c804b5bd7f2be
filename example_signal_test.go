package weft_test

import (
	"fmt"

	"github.com/weft/weft"
)

func ExampleArray_Convolve() {
	rt := open()
	defer rt.Close()

	x, window := weft.FromSlice(rt, []float32{2, 4, 8, 4}), rt.Full(weft.Float32, 0.5, 2)
	fmt.Println(x.Convolve(window, weft.ConvolveValid), x.Convolve(window, weft.ConvolveFull))
	// Output: [3. 6. 6.] [1. 3. 6. 6. 2.]
}

func ExampleArray_Correlate() {
	rt := open()
	defer rt.Close()

	signal, pattern := weft.FromSlice(rt, []int32{0, 1, 0, 2, 3, 0}), weft.FromSlice(rt, []int32{2, 3})
	matches := signal.Correlate(pattern, weft.ConvolveValid)
	fmt.Println(matches, matches.ArgMax())
	// Output: [ 3  2  6 13  6] 3
}

func ExampleArray_Interp() {
	rt := open()
	defer rt.Close()

	hours, degrees := weft.FromSlice(rt, []int32{6, 18}), weft.FromSlice(rt, []float64{8, 20})
	at := weft.FromSlice(rt, []int32{3, 9, 21})
	fmt.Println(at.Interp(hours, degrees, weft.InterpConfig{}))
	fmt.Println(at.Interp(hours, degrees, weft.InterpConfig{Period: 24}))
	// Output:
	// [ 8. 11. 20.]
	// [11. 11. 17.]
}

func ExampleArray_Cov() {
	rt := open()
	defer rt.Close()

	table := weft.FromNested(rt, [][]float64{{1, 6}, {2, 4}, {3, 2}})
	fmt.Println(table.Cov(weft.CovConfig{Columns: true}))
	// Output:
	// [[ 1. -2.]
	//  [-2.  4.]]
}

func ExampleArray_CorrCoef() {
	rt := open()
	defer rt.Close()

	x, y := weft.FromSlice(rt, []int32{1, 2, 3}), weft.FromSlice(rt, []int32{1, 3, 2})
	fmt.Println(x.CorrCoef(weft.CovConfig{Y: y}))
	// Output:
	// [[1.  0.5]
	//  [0.5 1. ]]
}

func ExampleArray_Cross() {
	rt := open()
	defer rt.Close()

	x, y := weft.FromSlice(rt, []int32{1, 0, 0}), weft.FromSlice(rt, []int32{0, 1, 0})
	fmt.Println(x.Cross(y, -1))
	// Output: [0 0 1]
}

func ExampleArray_Outer() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []int32{1, 2})
	fmt.Println(x.Outer(x))
	// Output:
	// [[1 2]
	//  [2 4]]
}

func ExampleArray_Kron() {
	rt := open()
	defer rt.Close()

	fmt.Println(rt.Eye(weft.Int32, 2).Kron(weft.FromSlice(rt, []int32{3, 4})))
	// Output:
	// [[3 4 0 0]
	//  [0 0 3 4]]
}

func ExampleArray_Trace() {
	rt := open()
	defer rt.Close()

	x := rt.Arange(weft.Int32, 9).Reshape(3, 3)
	fmt.Println(x.Trace(0), x.Trace(1))
	// Output: 12 6
}
