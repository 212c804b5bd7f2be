package kernel_test

import (
	"fmt"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// The kernels of this file are also what check_test.go damages.

func softmax() *kernel.Kernel {
	s := newSketch("i", "k")
	s.k.Name, s.k.Dims = "softmax", []int{4, 1000}
	x := s.float("ik")
	e := s.Apply(kernel.Exp, s.Apply(kernel.Sub, x, s.fold(kernel.Max, x)))
	return s.store(s.Apply(kernel.Div, e, s.fold(kernel.Add, e)), "ik")
}

func quantised() *kernel.Kernel {
	s := newSketch("bij", "kl")
	s.k.Name, s.k.Params = "quantised", 1
	x := s.float("bikl")
	w := s.Apply(kernel.Mul, s.Typed(kernel.Cast, dtype.Float32, s.load(dtype.Int8, "bljk")), s.number(0.01))
	return s.store(s.Apply(kernel.Max, s.dot(x, w), s.Param(dtype.Float32, 0)), "bij")
}

func histogram() *kernel.Kernel {
	s := newSketch("", "k")
	s.k.Name = "histogram"
	bin := s.load(dtype.Int64, "k")
	s.k.Accesses[0].Offset, s.k.Accesses[0].Strides[0] = 1, -1
	bin = s.Check(s.Apply(kernel.Lt, bin, s.Const(dtype.Int(10))), bin, bin, 10)
	k := s.store(s.number(1), "")
	k.Stores[0].Offset, k.Stores[0].Merge = bin, kernel.Fold(kernel.Add, dtype.Float32)
	return k
}

func runningArgmax() *kernel.Kernel {
	s := newSketch("i", "k")
	s.k.Name = "running_argmax"
	x := s.load(dtype.Int32, "ik")
	position := s.k.AddAccess(kernel.Access{Buffer: kernel.NoBuffer, Strides: []int64{0, 1}})
	s.k.Reductions = []kernel.Reduction{{
		Reducer: kernel.Extremum(kernel.Max, dtype.Int32, dtype.Int64),
		Inputs:  []kernel.Value{x, s.Emit(kernel.Instr{Op: kernel.Index, Type: dtype.Int64, Imm: uint64(position)})},
		Scan:    true,
	}}
	return s.store(s.Reduced(dtype.Int64, 0, 1), "ik")
}

func topPositions() *kernel.Kernel {
	c := &kernel.Call{Routine: kernel.Sort{Descending: true, Keep: 2}, Args: []*layout.Layout{layout.Dense(dtype.Float32, layout.Shape{3, 8})}}
	c.Results = []*layout.Layout{nil, c.Routine.Results(c.Args)[1]}
	return c.Kernel("top")
}

func ExampleKernel_String() {
	fmt.Print(softmax())
	// Output:
	// kernel softmax(b0 float32, b1 float32)
	//   outer i0 < 4
	//   inner k0 < 1000
	//   v1 float32 = load b0[1000*i0 + k0]
	//   v2 float32 = reduce max(v1)
	//   v3 float32 = subtract(v1, v2)
	//   v4 float32 = exp(v3)
	//   v5 float32 = reduce sum(v4)
	//   v6 float32 = divide(v4, v5)
	//   store b1[1000*i0 + k0] = v6
}

func ExampleKernel_String_contraction() {
	fmt.Print(quantised())
	// Output:
	// kernel quantised(b0 float32, b1 int8, b2 float32)
	//   outer i0 < 2, i1 < 3, i2 < 4
	//   inner k0 < 5, k1 < 6
	//   contraction in float32: batch i0; rows i1; columns i2; depth k0, k1
	//   v1 float32 = load b0[90*i0 + 30*i1 + 6*k0 + k1] // left
	//   v2 int8 = load b1[120*i0 + 5*i2 + k0 + 20*k1]  // right
	//   v3 float32 = astype(v2)                        // right
	//   v4 float32 = 0.01                              // right
	//   v5 float32 = multiply(v3, v4)                  // right
	//   v6 float32 = multiply(v1, v5)                  // term
	//   v7 float32 = reduce sum(v6)                    // epilogue
	//   v8 float32 = p0                                // epilogue
	//   v9 float32 = maximum(v7, v8)                   // epilogue
	//   store b2[12*i0 + 4*i1 + i2] = v9
}

func ExampleKernel_String_scatter() {
	fmt.Print(histogram())
	// Output:
	// kernel histogram(b0 int64, b1 float32)
	//   inner k0 < 2
	//   v1 int64 = load b0[-k0 + 1]
	//   v2 int64 = 10
	//   v3 bool = less(v1, v2)
	//   v4 int64 = check(v3, v1, v1) of 10
	//   v5 float32 = 1
	//   scatter b1[v4] = sum(b1[v4], v5)
}

func ExampleKernel_String_scan() {
	fmt.Print(runningArgmax())
	// Output:
	// kernel running_argmax(b0 int32, b1 int64)
	//   outer i0 < 2
	//   inner k0 < 3
	//   v1 int32 = load b0[3*i0 + k0]
	//   v2 int64 = index k0
	//   v3 int64 = scan argmax(v1, v2)[1]
	//   store b1[3*i0 + k0] = v3
	// reducer argmax, from (-2147483648, 0)
	//   v1 int32 = p0
	//   v2 int64 = p1
	//   v3 int32 = p2
	//   v4 int64 = p3
	//   v5 bool = less(v2, v4)
	//   v6 bool = less_equal(v1, v3)
	//   v7 bool = bitwise_invert(v6)
	//   v8 bool = bitwise_or(v5, v7)
	//   v9 bool = less_equal(v3, v1)
	//   v10 bool = bitwise_and(v9, v8)
	//   v11 int32 = where(v10, v1, v3)
	//   v12 int64 = where(v10, v2, v4)
	//   return v11, v12
}

func ExampleKernel_String_routine() {
	fmt.Print(topPositions())
	// Output:
	// kernel top(b0 float32, b1 int64)
	//   outer i0 < 3
	//   inner k0 < 8
	//   _, b1 (3, 2) = call sort(keep=2, descending=true) on b0 (3, 8)
}
