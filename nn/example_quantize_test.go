package nn_test

import (
	"fmt"
	"log"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

func ExampleQuantizePerTensor() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	q := nn.QuantizePerTensor(weft.FromSlice(rt, []float32{-1, 0, 0.3, 99}), 0.25, 10, weft.Uint8)
	fmt.Println(q)
	fmt.Println(nn.DequantizePerTensor(q, 0.25, 10))
	// Output:
	// [  6  10  11 255]
	// [-1.    0.    0.25 61.25]
}

func ExampleGroupedLinear() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	weight := weft.FromSlice(rt, []float32{0, 1, 2.2, 15, -30, -4.4, 0, -2}).Reshape(2, 4)
	w := nn.QuantizePerGroup(weight, nn.PerGroupConfig{Bits: 4, ZeroPoints: true})
	fmt.Println(nn.DequantizePerGroup(w))
	fmt.Println(nn.GroupedLinear(rt.Ones(weft.Float32, 4), w, nil))
	// Output:
	// [[  0.   1.   2.  15.]
	//  [-30.  -4.   0.  -2.]]
	// [ 18. -36.]
}
