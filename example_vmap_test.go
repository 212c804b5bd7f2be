package weft_test

import (
	"fmt"
	"log"

	"github.com/weft/weft"
)

// The loss is written for one example. Mapping its gradient gives one for each.
func ExampleVMap() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	loss := func(in ...*weft.Array) []*weft.Array {
		w, x, y := in[0], in[1], in[2]
		return []*weft.Array{x.MatMul(w).Sub(y).Square()}
	}
	perExample := weft.VMap(weft.Grad(loss, weft.GradConfig{}), weft.VMapConfig{InAxes: []int{weft.NoAxis, 0, 0}})

	w := weft.FromSlice(rt, []float32{1, 1})
	x := weft.FromSlice(rt, []float32{1, 2, 3, 4, 5, 6}, 3, 2)
	y := weft.FromSlice(rt, []float32{2, 8, 9})
	fmt.Println(perExample(w, x, y)[0])
	// Output:
	// [[ 2.  4.]
	//  [-6. -8.]
	//  [20. 24.]]
}

// The Jacobian of a gradient is the Hessian.
func ExampleJacobian() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	product := func(in ...*weft.Array) []*weft.Array { return []*weft.Array{in[0].Prod()} }
	hessian := weft.Jacobian(weft.Grad(product, weft.GradConfig{}), weft.GradConfig{})
	fmt.Println(hessian(weft.FromSlice(rt, []float64{2, 3, 5}))[0])
	// Output:
	// [[0. 5. 3.]
	//  [5. 0. 2.]
	//  [3. 2. 0.]]
}
