package weft_test

import (
	"errors"
	"fmt"
	"math"

	"github.com/weft/weft"
)

func ExampleArray_Add() {
	rt := open()
	defer rt.Close()

	x := rt.Arange(weft.Int32, 3)
	fmt.Println(x.ExpandDims(1).Mul(10).Add(x))
	fmt.Println(weft.Sub(1, x), x.Div(2), x.Neg().FloorDiv(2), weft.Pow(2, x))
	// Output:
	// [[ 0  1  2]
	//  [10 11 12]
	//  [20 21 22]]
	// [ 1  0 -1] [0.  0.5 1. ] [ 0 -1 -1] [1 2 4]
}

func ExampleArray_Exp() {
	rt := open()
	defer rt.Close()

	x := rt.Scalar(weft.Float64, 0.25)
	for _, y := range []*weft.Array{x.Exp(), x.Log(), x.Sqrt(), x.Tanh(), x.Erf()} {
		v, _ := weft.Item[float64](y)
		fmt.Printf("%.4f ", v)
	}
	// Output: 1.2840 -1.3863 0.5000 0.2449 0.2763
}

func ExampleWhere() {
	rt := open()
	defer rt.Close()

	x := rt.Arange(weft.Int32, 6)
	odd := x.And(1).Equal(1)
	fmt.Println(weft.Where(odd.LogicalAnd(x.Greater(1)), x.ShiftLeft(1), 0))
	// Output: [ 0  0  0  6  0 10]
}

func ExampleArray_Reshape() {
	rt := open()
	defer rt.Close()

	x := rt.Arange(weft.Int32, 6).Reshape(2, -1)
	fmt.Println(x.Transpose().Flip(0))
	fmt.Println(x.ExpandDims(0).BroadcastTo(4, 2, 3).Shape(), x.Reshape(1, 6, 1).Squeeze().Shape())
	// Output:
	// [[2 5]
	//  [1 4]
	//  [0 3]]
	// [4 2 3] [6]
}

func ExampleArray_Slice() {
	rt := open()
	defer rt.Close()

	x := rt.Arange(weft.Int32, 12).Reshape(3, 4)
	fmt.Println(x.Slice(weft.At(-1), weft.Range(1, 3)))                // x[-1, 1:3]
	fmt.Println(x.Slice(weft.All().Step(-1), weft.At(0)))              // x[::-1, 0]
	fmt.Println(x.Slice(weft.Ellipsis(), weft.NewAxis()).Shape())      // x[..., None]
	fmt.Println(x.Slice(weft.From(1), weft.Until(1)).Copy().Squeeze()) // x[1:, :1]
	// Output:
	// [ 9 10]
	// [8 4 0]
	// [3 4 1]
	// [4 8]
}

func ExampleBy() {
	rt := open()
	defer rt.Close()

	x, i := rt.Arange(weft.Int32, 9).Reshape(3, 3), weft.FromSlice(rt, []int{2, 0})
	fmt.Println(x.Slice(weft.By(i), weft.By(i))) // x[i, i]
	fmt.Println(x.Take(i, 0))
	// Output:
	// [8 0]
	// [[6 7 8]
	//  [0 1 2]]
}

func ExampleArray_Reduce() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []uint8{1, 5, 3, 6, 2, 4}, 2, 3)
	fmt.Println(x.Sum(), x.Max(0), x.ArgMax(-1), x.Greater(5).Any())
	fmt.Println(x.Reduce(weft.ReduceMean, weft.ReduceConfig{Axes: []int{1}, KeepDims: true, DType: weft.Float32}))
	// Output:
	// 21 [6 5 4] [1 0] True
	// [[3.]
	//  [4.]]
}

func ExampleArray_MatMul() {
	rt := open()
	defer rt.Close()

	stack := rt.Arange(weft.Float32, 8).Reshape(2, 2, 2)
	fmt.Println(stack.MatMul(weft.FromSlice(rt, []float32{1, 10})))
	// Output:
	// [[10. 32.]
	//  [54. 76.]]
}

func ExampleConcat() {
	rt := open()
	defer rt.Close()

	x := rt.Arange(weft.Int32, 3)
	fmt.Println(weft.Concat(0, x, x.Neg()))
	fmt.Println(weft.Stack(-1, x, x.Neg()).Unstack(0))
	// Output:
	// [ 0  1  2  0 -1 -2]
	// [[0 0] [ 1 -1] [ 2 -2]]
}

func ExampleArray_Tile() {
	rt := open()
	defer rt.Close()

	x := rt.Arange(weft.Int32, 3)
	fmt.Println(x.Tile(2), x.Repeat(2, 0), x.RepeatEach([]int{2, 0, 1}, 0), x.Roll(1, 0))
	// Output: [0 1 2 0 1 2] [0 0 1 1 2 2] [0 0 2] [2 0 1]
}

func ExampleArray_Pad() {
	rt := open()
	defer rt.Close()

	x := rt.Arange(weft.Int32, 1, 4)
	fmt.Println(x.Pad(weft.PadConfig{Widths: [][2]int{{1, 2}}, Value: 9}))
	fmt.Println(x.Pad(weft.PadConfig{Widths: [][2]int{{2, 2}}, Mode: weft.PadReflect}))
	// Output:
	// [9 1 2 3 9 9]
	// [3 2 1 2 3 2 1]
}

func ExampleMeshGrid() {
	rt := open()
	defer rt.Close()

	grid := weft.MeshGrid(rt.Arange(weft.Int32, 2), rt.Arange(weft.Int32, 3))
	fmt.Println(grid[0].Mul(10).Add(grid[1]))
	// Output:
	// [[ 0  1  2]
	//  [10 11 12]]
}

func ExampleBroadcastArrays() {
	rt := open()
	defer rt.Close()

	views := weft.BroadcastArrays(rt.Ones(weft.Int8, 2, 1), rt.Ones(weft.Int8, 3))
	shape, _ := weft.BroadcastShapes([]int{2, 1}, []int{3})
	fmt.Println(views[0].Shape(), views[1].Shape(), shape)
	// Output: [2 3] [2 3] [2 3]
}

func ExampleArray_MoveAxis() {
	rt := open()
	defer rt.Close()

	x := rt.Zeros(weft.Int8, 2, 3, 4)
	fmt.Println(x.MoveAxis(0, -1).Shape(), x.SwapAxes(0, -1).Shape(), x.MatrixTranspose().Shape())
	// Output: [3 4 2] [4 3 2] [2 4 3]
}

func ExampleArray_Accumulate() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []int32{2, 1, 4, 3})
	fmt.Println(x.CumSum(0), x.Diff(1, 0), x.Accumulate(weft.ReduceMax, weft.AccumulateConfig{}))
	fmt.Println(x.Accumulate(weft.ReduceSum, weft.AccumulateConfig{IncludeInitial: true}))
	// Output:
	// [ 2  3  7 10] [-1  3 -1] [2 2 4 4]
	// [ 0  2  3  7 10]
}

// One compiled function serves every start.
func ExampleRangeAt() {
	rt := open()
	defer rt.Close()

	write := weft.JIT(rt, func(buffer, at, values *weft.Array) *weft.Array {
		return buffer.SetAt(values, weft.RangeAt(at, 2))
	})
	buffer := rt.Zeros(weft.Int32, 7).Copy()
	for step := range 3 {
		buffer = write(buffer.Donate(), rt.Scalar(weft.Int64, 2*step), rt.Scalar(weft.Int32, step+1))
	}
	fmt.Println(buffer, buffer.Slice(weft.RangeAt(rt.Scalar(weft.Int64, -4), 3)))
	fmt.Println(errors.Unwrap(buffer.Slice(weft.RangeAt(rt.Scalar(weft.Int64, 5), 3)).Err()))
	// Output:
	// [1 1 2 2 3 3 0] [2 3 3]
	// the window that starts at index 5 runs past the end of an axis of length 7
}

func ExampleArray_Sort() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float64{2, math.NaN(), 1, 2})
	fmt.Println(x.Sort(0), x.SortDescending(0))
	fmt.Println(x.ArgSort(0), x.TakeAlongAxis(x.ArgSort(0), 0))
	// Output:
	// [ 1.  2.  2. nan] [ 2.  2.  1. nan]
	// [2 0 3 1] [ 1.  2.  2. nan]
}

func ExampleArray_TopK() {
	rt := open()
	defer rt.Close()

	scores := weft.FromSlice(rt, []int32{3, 9, 1, 7})
	fmt.Println(scores.TopK(2, -1))
	// Output: [9 7] [1 3]
}

func ExampleArray_SearchSorted() {
	rt := open()
	defer rt.Close()

	edges, x := weft.FromSlice(rt, []int32{10, 20, 30}), weft.FromSlice(rt, []int32{5, 20, 99})
	fmt.Println(edges.SearchSorted(x), edges.SearchSortedRight(x), x.IsIn(edges))
	// Output: [0 1 3] [0 2 3] [False  True False]
}

func ExampleArray_SetAt() {
	rt := open()
	defer rt.Close()

	x := rt.Zeros(weft.Int32, 4)
	fmt.Println(x.SetAt(7, weft.Range(1, 3)), x)
	// Output: [0 7 7 0] [0 0 0 0]
}

func ExampleArray_AddAt() {
	rt := open()
	defer rt.Close()

	labels := weft.FromSlice(rt, []int32{2, 0, 2, 2})
	fmt.Println(rt.Zeros(weft.Int32, 3).AddAt(1, weft.By(labels)))
	// Output: [1 0 3]
}

func ExampleArray_Var() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float64{0, 3, 3, 6})
	sample := x.Reduce(weft.ReduceVar, weft.ReduceConfig{Correction: 1})
	fmt.Println(x.Var(), sample, x.CountNonzero())
	// Output: 4.5 6.0 3
}

func ExampleArray_Softmax() {
	rt := open()
	defer rt.Close()

	logits := weft.FromSlice(rt, []float32{1000, 1000, 0})
	fmt.Println(logits.Softmax(-1), logits.LogSumExp().Round())
	// Output: [0.5 0.5 0. ] 1001.0
}

func ExampleEinsum() {
	rt := open()
	defer rt.Close()

	x := rt.Arange(weft.Int32, 4).Reshape(2, 2)
	fmt.Println(weft.Einsum("ij,ij->i", x, x), x.VecDot(x, -1))
	fmt.Println(weft.Einsum("ij,ji", x, x), x.TensorDot(x, []int{0, 1}, []int{1, 0}))
	// Output:
	// [ 1 13] [ 1 13]
	// 13 13
}

func ExampleArray_Tril() {
	rt := open()
	defer rt.Close()

	x := rt.Arange(weft.Int32, 1, 5).Reshape(2, 2)
	fmt.Println(x.Tril(0))
	fmt.Println(x.Diagonal(0))
	// Output:
	// [[1 0]
	//  [3 4]]
	// [1 4]
}

func ExampleResultType() {
	t, _ := weft.ResultType(weft.Int8, weft.Uint8, 1)
	fmt.Println(t, weft.CanCast(t, weft.Float32), weft.CanCast(t, weft.Float16))
	// Output: int16 true false
}

func ExampleFloatInfoOf() {
	half, _ := weft.FloatInfoOf(weft.Float16)
	small, _ := weft.IntInfoOf(weft.Int8)
	fmt.Println(half.Max, half.Epsilon, small.Min, small.Max)
	// Output: 65504 0.0009765625 -128 127
}

func ExampleArray_Log1p() {
	rt := open()
	defer rt.Close()

	x := rt.Scalar(weft.Float64, 1e-20)
	fmt.Println(x.Add(1).Log(), x.Log1p(), x.Expm1())
	// Output: 0.0 1e-20 1e-20
}

func ExampleArray_Atan2() {
	rt := open()
	defer rt.Close()

	x, y := weft.FromSlice(rt, []float32{3, -5, 0}), weft.FromSlice(rt, []float32{4, 12, -2})
	fmt.Println(x.Hypot(y), y.Atan2(x).Mul(180/math.Pi).Round())
	// Output: [ 5. 13.  2.] [ 53. 113. -90.]
}

func ExampleArray_Erfinv() {
	rt := open()
	defer rt.Close()

	confidence := weft.FromSlice(rt, []float64{0.9, 0.95, 0.99})
	z, _ := weft.ToSlice[float64](confidence.Erfinv().Mul(math.Sqrt2))
	fmt.Printf("%.3f\n", z)
	// Output: [1.645 1.960 2.576]
}

func ExampleArray_GELU() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float32{-10, 0, 1})
	for _, y := range []*weft.Array{x.ReLU(), x.Sigmoid(), x.GELU(), x.GELUTanh()} {
		values, _ := weft.ToSlice[float32](y)
		fmt.Printf("%.4g\n", values)
	}
	// Output:
	// [0 0 1]
	// [4.54e-05 0.5 0.7311]
	// [-7.62e-23 0 0.8413]
	// [-1.204e-37 0 0.8412]
}

func ExampleArray_Clip() {
	rt := open()
	defer rt.Close()

	x := rt.Arange(weft.Int32, 5)
	fmt.Println(x.Clip(1, 3), x.Clip(nil, 2))
	// Output: [1 1 2 3 3] [0 1 2 2 2]
}

func ExampleArray_Quot() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []int32{-7, 7})
	fmt.Println(x.Quot(2), x.Rem(2))
	fmt.Println(x.FloorDiv(2), x.Mod(2))
	// Output:
	// [-3  3] [-1  1]
	// [-4  3] [1 1]
}

func ExampleArray_Bitcast() {
	rt := open()
	defer rt.Close()

	x := rt.Scalar(weft.Float32, 1)
	for _, y := range []*weft.Array{x, x.NextAfter(2), x.CopySign(-1)} {
		bits, _ := weft.Item[uint32](y.Bitcast(weft.Uint32))
		fmt.Printf("%#x ", bits)
	}
	// Output: 0x3f800000 0x3f800001 0xbf800000
}

func ExampleArray_Sin() {
	rt, _ := weft.Open()
	defer rt.Close()

	x := rt.Scalar(weft.Float64, 1e22)
	for _, y := range []*weft.Array{x.Sin(), x.Cos(), x.Tan()} {
		v, _ := weft.Item[float64](y)
		fmt.Printf("%.12f\n", v)
	}
	// Output:
	// -0.852200849767
	// 0.523214785395
	// -1.628778225607
}

func ExampleArray_MatMulAs() {
	rt, _ := weft.Open()
	defer rt.Close()

	x := weft.FromSlice(rt, []uint8{255, 255, 1, 2}, 2, 2)
	w := weft.FromSlice(rt, []int8{-128, -128}, 2)
	fmt.Println(x.MatMulAs(w, weft.Int32))
	// Output: [-65280   -384]
}

func ExampleArray_SlidingWindow() {
	rt := open()
	defer rt.Close()
	x := weft.FromSlice(rt, []float32{1, 2, 4, 8, 16})
	windows := x.SlidingWindow([]int{2})
	fmt.Println(windows.Mean(-1)) // a moving average
	fmt.Println(windows.Slice(weft.All().Step(2)))
	// Output:
	// [ 1.5  3.   6.  12. ]
	// [[1. 2.]
	//  [4. 8.]]
}
