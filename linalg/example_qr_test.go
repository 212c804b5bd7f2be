package linalg_test

import (
	"fmt"
	"log"

	"github.com/weft/weft"
	"github.com/weft/weft/linalg"
)

func ExampleQR() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	a := weft.FromSlice(rt, []float64{3, 2, 4, 11, 0, 12}, 3, 2)
	q, r := linalg.QR(a)
	fmt.Printf("%.3f\n%.3f\n", q, r)

	q, _ = linalg.QR(a, linalg.QRConfig{Mode: linalg.QRComplete})
	fmt.Println(q.Shape())
	// Output:
	// [[-0.600  0.308]
	//  [-0.800 -0.231]
	//  [ 0.000 -0.923]]
	// [[ -5.000 -10.000]
	//  [  0.000 -13.000]]
	// [3 3]
}
