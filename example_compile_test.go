package weft_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"strings"

	"github.com/weft/weft"
)

func ExampleJIT() {
	rt := open()
	defer rt.Close()

	bounds := weft.JIT(rt, func(x *weft.Array) (least, most *weft.Array) {
		fmt.Println("tracing for", x.Shape())
		return x.Min(), x.Max()
	}, weft.WithName("bounds"), weft.WithMaxTraces(16))
	fmt.Println(bounds(rt.Arange(weft.Int32, 3)))
	fmt.Println(bounds(rt.Arange(weft.Int32, 5, 8)))
	// Output:
	// tracing for [3]
	// 0 2
	// 5 7
}

func ExampleCompile() {
	rt := open()
	defer rt.Close()

	p := weft.Compile(rt, func(in ...*weft.Array) []*weft.Array {
		return []*weft.Array{in[0].Add(in[1]), in[0].Mul(in[1])}
	})
	fmt.Println(p.Call(context.Background(), rt.Arange(weft.Int32, 3), rt.Scalar(weft.Int32, 2)))
	// Output: [[2 3 4] [0 2 4]] <nil>
}

func ExampleProgram_Explain() {
	rt := open()
	defer rt.Close()

	rows := weft.ReduceConfig{Axes: []int{-1}, KeepDims: true}
	softmax := weft.Compile(rt, func(in ...*weft.Array) []*weft.Array {
		e := in[0].Sub(in[0].Reduce(weft.ReduceMax, rows)).Exp()
		return []*weft.Array{e.Div(e.Reduce(weft.ReduceSum, rows))}
	})
	plan, err := softmax.Explain(context.Background(), rt.Zeros(weft.Float32, 64, 256))
	if err != nil {
		log.Fatal(err)
	}
	// The other lines depend on the machine.
	fmt.Println(strings.Join(strings.Split(plan, "\n")[1:5], "\n"))
	// Output:
	// kernel 1: subtract+exp+sum+divide
	//   fuses   max, subtract, exp, sum, divide
	//   points  (64,), each over a row of (256,)
	//   memory  reads 64.0 KiB, writes 64.0 KiB
}

func ExampleGrad() {
	rt := open()
	defer rt.Close()

	cube := func(in ...*weft.Array) []*weft.Array { return []*weft.Array{in[0].Pow(3)} }
	slope := weft.Grad(cube, weft.GradConfig{})
	curvature := weft.JIT(rt, weft.Grad(slope, weft.GradConfig{}))

	x := rt.Scalar(weft.Float64, 3)
	fmt.Println(slope(x)[0], curvature(x)[0])
	// Output: 27.0 18.0
}

func ExampleValueAndGrad() {
	rt := open()
	defer rt.Close()

	x, y := weft.FromSlice(rt, []float32{-1, 1}), weft.FromSlice(rt, []float32{-2, 6})
	fit := weft.ValueAndGrad(func(in ...*weft.Array) []*weft.Array {
		slope, offset := in[0], in[1]
		return []*weft.Array{x.Mul(slope).Add(offset).Sub(y).Square().Mean()}
	}, weft.GradConfig{Args: []int{0, 1}})
	step := weft.JIT(rt, func(slope, offset *weft.Array) (_, _, loss *weft.Array) {
		outs, grads := fit(slope, offset)
		return slope.Sub(grads[0].Mul(0.25)), offset.Sub(grads[1].Mul(0.25)), outs[0]
	})

	slope, offset := rt.Zeros(weft.Float32), rt.Zeros(weft.Float32)
	for range 3 {
		var loss *weft.Array
		slope, offset, loss = step(slope, offset)
		fmt.Println(loss, slope, offset)
	}
	// Output:
	// 20.0 2.0 1.0
	// 5.0 3.0 1.5
	// 1.25 3.5 1.75
}

func ExampleVJP() {
	rt := open()
	defer rt.Close()

	products := func(in ...*weft.Array) []*weft.Array { return []*weft.Array{in[0].CumProd(0)} }
	outs, pullback := weft.VJP(products, weft.GradConfig{})(weft.FromSlice(rt, []float32{2, 3, 4}))
	fmt.Println(outs[0])
	for _, row := range rt.Eye(weft.Float32, 3, 3).Unstack(0) {
		fmt.Println(pullback(row)[0]) // a row of the Jacobian
	}
	// Output:
	// [ 2.  6. 24.]
	// [1. 0. 0.]
	// [3. 2. 0.]
	// [12.  8.  6.]
}

func ExampleArray_StopGradient() {
	rt := open()
	defer rt.Close()

	// This rounds, but lets the gradient through as if it did not.
	rounded := func(x *weft.Array) *weft.Array { return x.Add(x.Round().Sub(x).StopGradient()) }
	grad := weft.Grad(func(in ...*weft.Array) []*weft.Array {
		return []*weft.Array{rounded(in[0]).Square().Sum()}
	}, weft.GradConfig{})
	fmt.Println(grad(weft.FromSlice(rt, []float32{0.75, 2.25}))[0])
	// Output: [2. 4.]
}

// The range of each row, in one pass with two accumulators.
func ExampleReduction() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	spread := &weft.Reduction{
		Name:     "spread",
		Map:      func(in ...*weft.Array) []*weft.Array { return []*weft.Array{in[0], in[0]} },
		Identity: []weft.Operand{math.Inf(1), math.Inf(-1)},
		Combine: func(a, b []*weft.Array) []*weft.Array {
			return []*weft.Array{a[0].Minimum(b[0]), a[1].Maximum(b[1])}
		},
		Finish: func(ends ...*weft.Array) []*weft.Array { return []*weft.Array{ends[1].Sub(ends[0])} },
	}
	x := weft.FromSlice(rt, []int32{3, 9, 4, -2, 0, 8}, 2, 3)
	fmt.Println(weft.ToSlice[int32](spread.Apply([]int{1}, x)[0]))
	// Output: [6 10] <nil>
}

// A donated array is updated in place, so each step costs one row.
func ExampleArray_SetAt_inPlace() {
	rt := open()
	defer rt.Close()

	cache := rt.Zeros(weft.Int32, 4, 2).Copy()
	for step := range 3 {
		cache = cache.Donate().SetAt(step+1, weft.At(step))
	}
	fmt.Println(cache.Reshape(-1))
	// Output: [1 1 2 2 3 3 0 0]
}
