package weft_test

import (
	"fmt"
	"math"

	"github.com/weft/weft"
)

func ExampleArray_Median() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []int32{7, 1, 4, 100, 2, 3}, 2, 3)
	fmt.Println(x.Median(), x.Median(1))
	// Output: 3.5 [4. 3.]
}

func ExampleArray_Quantile() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float32{10, 20, 40, 80})
	fmt.Println(x.Quantile(0.25), x.Quantile(1))
	// Output: 17.5 80.0
}

func ExampleArray_Quantiles() {
	rt := open()
	defer rt.Close()

	x := rt.Arange(weft.Float32, 10).Reshape(2, 5)
	fmt.Println(x.Quantiles([]float64{0.25, 0.75}, weft.ReduceConfig{Axes: []int{1}}))
	// Output:
	// [[1. 6.]
	//  [3. 8.]]
}

func ExampleArray_Average() {
	rt := open()
	defer rt.Close()

	marks, weights := weft.FromSlice(rt, []float32{60, 80}), weft.FromSlice(rt, []float32{1, 3})
	fmt.Println(marks.Average(weights, weft.ReduceConfig{}))
	// Output: 75.0
}

func ExampleArray_NanSum() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float64{2, math.NaN(), 6})
	fmt.Println(x.Sum(), x.NanSum())
	// Output: nan 8.0
}

func ExampleArray_NanProd() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float64{2, math.NaN(), 6})
	fmt.Println(x.NanProd())
	// Output: 12.0
}

func ExampleArray_NanMean() {
	rt := open()
	defer rt.Close()

	nan := math.NaN()
	x := weft.FromSlice(rt, []float64{2, nan, 6, nan}, 2, 2)
	fmt.Println(x.NanMean(), x.NanMean(0))
	// Output: 4.0 [ 4. nan]
}

func ExampleArray_NanMax() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float64{2, math.NaN(), 6})
	fmt.Println(x.NanMax())
	// Output: 6.0
}

func ExampleArray_NanMin() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float64{2, math.NaN(), 6})
	fmt.Println(x.NanMin())
	// Output: 2.0
}

func ExampleArray_NanVar() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float64{2, math.NaN(), 6})
	fmt.Println(x.NanVar(), x.Reduce(weft.ReduceNanVar, weft.ReduceConfig{Correction: 1}))
	// Output: 4.0 8.0
}

func ExampleArray_NanStd() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float64{2, math.NaN(), 6})
	fmt.Println(x.NanStd())
	// Output: 2.0
}

func ExampleArray_NanToNum() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float64{2, math.NaN(), math.Inf(1)})
	fmt.Println(x.NanToNum(weft.NanToNumConfig{PosInf: 99}))
	// Output: [ 2.  0. 99.]
}

func ExampleArray_FMin() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float64{2, math.NaN(), 6})
	fmt.Println(x.Minimum(4), x.FMin(4))
	// Output: [ 2. nan  4.] [2. 4. 4.]
}

func ExampleArray_FMax() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float64{2, math.NaN(), 6})
	fmt.Println(x.FMax(4))
	// Output: [4. 4. 6.]
}

func ExampleArray_RoundTo() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float64{3.14159, 27.1828})
	fmt.Println(x.RoundTo(2), x.RoundTo(-1))
	// Output: [ 3.14 27.18] [ 0. 30.]
}

func ExampleArray_IsClose() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float64{1.000001, 1.01, 2})
	fmt.Println(x.IsClose(1, weft.CloseConfig{}), x.IsClose(1, weft.CloseConfig{ATol: 0.1}))
	// Output: [ True False False] [ True  True False]
}

func ExampleArray_AllClose() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float64{2, math.NaN(), 6})
	fmt.Println(x.AllClose(x, weft.CloseConfig{}), x.AllClose(x, weft.CloseConfig{EqualNaN: true}))
	// Output: False True
}

func ExampleArray_Norm() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float32{3, 4, 0, 12}, 2, 2)
	fmt.Println(x.Norm(), x.Norm(1))
	// Output: 13.0 [ 5. 12.]
}

func ExampleArray_VectorNorm() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float32{3, -4, 0})
	fmt.Println(x.VectorNorm(1, weft.ReduceConfig{}), x.VectorNorm(math.Inf(1), weft.ReduceConfig{}))
	// Output: 7.0 4.0
}

func ExampleArray_MatrixNorm() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float32{1, -2, 3, 4}, 2, 2)
	fmt.Println(x.MatrixNorm(1, weft.ReduceConfig{}), x.MatrixNorm(math.Inf(1), weft.ReduceConfig{}))
	// Output: 6.0 7.0
}

func ExampleArray_Diag() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []int32{1, 2})
	fmt.Println(x.Diag(1))
	// Output:
	// [[0 1 0]
	//  [0 0 2]
	//  [0 0 0]]
}
