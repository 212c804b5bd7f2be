package weft_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"

	"github.com/weft/weft"
)

func open(opts ...weft.Option) *weft.Runtime {
	rt, err := weft.Open(opts...)
	if err != nil {
		log.Fatal(err)
	}
	return rt
}

func Example() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	affine := weft.JIT(rt, func(x, w, b *weft.Array) *weft.Array {
		return w.MatMul(x).Add(b).Tanh()
	})
	w := weft.FromSlice(rt, []float32{0.1, 0.2, 0.3, 0.4}, 2, 2)
	y := affine(weft.FromSlice(rt, []float32{1, -1}), w, rt.Ones(weft.Float32))
	out, err := weft.ToSlice[float32](y) // any failure on the way arrives here
	fmt.Printf("%.3f %v\n", out, err)
	// Output: [0.716 0.716] <nil>
}

func ExampleOpen() {
	rt, err := weft.Open(weft.WithCPUDevices(2), weft.WithDefaultDevice("cpu:1"), weft.WithLogger(slog.Default()))
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	fmt.Println(rt.Devices(), rt.DefaultDevice())
	// Output: [cpu:0 cpu:1] cpu:1
}

func ExampleWithMemoryLimit() {
	rt := open(weft.WithMemoryLimit(1 << 20))
	defer rt.Close()

	fmt.Println(errors.Is(rt.Zeros(weft.Float32, 1024, 1024).Err(), weft.ErrOutOfMemory))
	fmt.Println(rt.Zeros(weft.Float32, 1024).Err())
	// Output:
	// true
	// <nil>
}

func ExampleError() {
	rt := open()
	defer rt.Close()

	x := rt.Ones(weft.Float32, 2, 3)
	err := x.MatMul(x).Exp().Sum().Err()
	if e, ok := errors.AsType[*weft.Error](err); ok {
		fmt.Println(e.Op, errors.Is(err, weft.ErrShape))
		fmt.Println(e.Err)
	}
	// Output:
	// matmul true
	// cannot multiply shapes (2, 3) and (2, 3): the inner lengths differ
}

func ExampleFromSlice() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []int32{1, 2, 3, 4, 5, 6}, 2, -1)
	fmt.Println(x.DType(), x.Shape(), x.Rank(), x.Size(), x.Dim(-1))
	fmt.Println(weft.ToSlice[int32](x))
	fmt.Println(weft.Item[int32](x.Max()))
	// Output:
	// int32 [2 3] 2 6 3
	// [1 2 3 4 5 6] <nil>
	// 6 <nil>
}

func ExampleCopyTo() {
	rt := open()
	defer rt.Close()

	out := make([]float32, 3)
	for x := rt.Arange(weft.Float32, 3); out[2] < 8; x = x.Mul(2) {
		if err := weft.CopyTo(context.Background(), out, x); err != nil {
			log.Fatal(err)
		}
		fmt.Println(out)
	}
	// Output:
	// [0 1 2]
	// [0 2 4]
	// [0 4 8]
}

func ExampleFromRaw() {
	rt := open()
	defer rt.Close()

	file := bytes.NewReader([]byte{1, 0, 0, 1})
	x := weft.FromRaw(rt, weft.Uint16, []int{2}, func(data []byte) error {
		_, err := io.ReadFull(file, data)
		return err
	})
	var flipped bytes.Buffer
	err := weft.WriteRaw(context.Background(), &flipped, x.Flip())
	fmt.Printf("%v %v %v\n", x, flipped.Bytes(), err)
	// Output: [  1 256] [0 1 1 0] <nil>
}

func ExampleDType() {
	rt := open()
	defer rt.Close()

	half, _ := weft.ParseDType("float16")
	x := rt.Ones(weft.DTypeOf[int8]())
	fmt.Println(x.Add(1).DType(), x.Add(0.5).DType()) // Go numbers are weak
	fmt.Println(x.Add(rt.Scalar(weft.Uint8, 1)).DType(), x.Add(rt.Ones(half)).DType())
	fmt.Println(weft.FromSlice(rt, []float32{-1.5, 300}).AsType(weft.Uint8))
	// Output:
	// int8 float64
	// int16 float16
	// [  0 255]
}

func ExampleRuntime_Arange() {
	rt := open()
	defer rt.Close()

	fmt.Println(rt.Arange(weft.Int32, 3), rt.Arange(weft.Int32, 9, 0, -3))
	fmt.Println(rt.Linspace(weft.Float32, 0, 1, 3))
	fmt.Println(rt.Zeros(weft.Int8, 2), rt.Full(weft.Int8, 7, 2))
	fmt.Println(rt.Eye(weft.Int8, 2, 3))
	// Output:
	// [0 1 2] [9 6 3]
	// [0.  0.5 1. ]
	// [0 0] [7 7]
	// [[1 0 0]
	//  [0 1 0]]
}

func ExampleRuntime_On() {
	rt := open(weft.WithCPUDevices(2))
	defer rt.Close()

	second, _ := rt.Device("cpu:1")
	x, y := rt.Ones(weft.Int32), rt.On(second).Ones(weft.Int32)
	fmt.Println(errors.Is(x.Add(y).Err(), weft.ErrDevice))
	fmt.Println(x.To(second).Add(y).Device())
	fmt.Println(weft.JIT(rt.On(second).Soft(), (*weft.Array).Neg)(x).Device())
	// Output:
	// true
	// cpu:1
	// cpu:1
}

func ExampleArray_Free() {
	rt := open()
	defer rt.Close()

	x := rt.Arange(weft.Int32, 3)
	view := x.Flip()
	x.Free()
	fmt.Println(errors.Is(x.Wait(context.Background()), weft.ErrFreed), view)
	// Output: true [2 1 0]
}

func ExampleArray_Runtime() {
	rt := open()
	defer rt.Close()

	// The range is part of the kernel, and takes no memory.
	weighted := weft.JIT(rt, func(x *weft.Array) *weft.Array {
		return x.Mul(x.Runtime().Arange(x.DType(), x.Size())).Sum()
	})
	fmt.Println(weighted(rt.Ones(weft.Int64, 101)))
	// Output: 5050
}

func ExampleArray_String() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	fmt.Println(weft.FromSlice(rt, []float32{1, -2.5, 30, 0.125}, 2, 2))
	fmt.Println(rt.Arange(weft.Int32, 2000))
	fmt.Println(rt.Scalar(weft.Float64, 3))
	// Output:
	// [[ 1.    -2.5  ]
	//  [30.     0.125]]
	// [   0    1    2 ... 1997 1998 1999]
	// 3.0
}
