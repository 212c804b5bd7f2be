package nn_test

import (
	"fmt"
	"log"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

func ExampleConv2d() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	image := rt.Arange(weft.Float32, 9).Reshape(1, 3, 3) // one channel
	box := rt.Ones(weft.Float32, 1, 1, 3, 3)
	fmt.Println(nn.Conv2d(image, box, nil, nn.ConvConfig{Same: true}))
	// Output:
	// [[[ 8. 15. 12.]
	//   [21. 36. 27.]
	//   [20. 33. 24.]]]
}

func ExampleConvTranspose1d() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	x := weft.FromSlice(rt, []float32{2, 4, 8}).Reshape(1, 3)
	tent := weft.FromSlice(rt, []float32{0.5, 1, 0.5}).Reshape(1, 1, 3)
	fmt.Println(nn.ConvTranspose1d(x, tent, nil, nn.ConvConfig{Stride: []int{2}, Padding: []int{1}}))
	// Output: [[2. 3. 4. 6. 8.]]
}

func ExampleMaxPool1d() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	x := weft.FromSlice(rt, []float32{1, 5, 4, 2, 7}).Reshape(1, 5)
	fmt.Println(nn.MaxPool1d(x, nn.PoolConfig{KernelSize: []int{2}}))
	fmt.Println(nn.MaxPool1d(x, nn.PoolConfig{KernelSize: []int{2}, CeilMode: true}))
	// Output:
	// [[5. 4.]]
	// [[5. 4. 7.]]
}

func ExampleMaxPool2dWithIndices() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	x := weft.FromSlice(rt, []float32{1, 5, 4, 2, 3, 0, 2, 7}).Reshape(1, 2, 4)
	fmt.Println(nn.MaxPool2dWithIndices(x, nn.PoolConfig{KernelSize: []int{2}}))
	// Output: [[[5. 7.]]] [[[1 7]]]
}

func ExampleAdaptiveAvgPool2d() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	x := rt.Arange(weft.Float32, 18).Reshape(1, 2, 3, 3)
	fmt.Println(nn.AdaptiveAvgPool2d(x, nn.AdaptivePoolConfig{OutputSize: []int{1}}).Reshape(-1)) // the mean of each channel
	// Output: [ 4. 13.]
}

func ExampleInterpolate() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	x := weft.FromSlice(rt, []float32{0, 4}).Reshape(1, 1, 2)
	fmt.Println(nn.Interpolate(x, nn.InterpolateConfig{ScaleFactor: []float64{2}}))
	fmt.Println(nn.Interpolate(x, nn.InterpolateConfig{ScaleFactor: []float64{2}, Mode: nn.ModeLinear}))
	fmt.Println(nn.Interpolate(x, nn.InterpolateConfig{Size: []int{5}, Mode: nn.ModeLinear, AlignCorners: true}))
	// Output:
	// [[[0. 0. 4. 4.]]]
	// [[[0. 1. 3. 4.]]]
	// [[[0. 1. 2. 3. 4.]]]
}
