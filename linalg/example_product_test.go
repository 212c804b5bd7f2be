package linalg_test

import (
	"fmt"
	"log"

	"github.com/weft/weft"
	"github.com/weft/weft/linalg"
)

func ExampleMultiDot() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	// This multiplies from the right, and so never makes the 1000×1000 product of u and v.
	u, v, x := rt.Ones(weft.Float32, 1000, 2), rt.Ones(weft.Float32, 2, 1000), rt.Ones(weft.Float32, 1000)
	y := linalg.MultiDot(u, v, x)
	fmt.Println(y.Shape(), y.Max())
	// Output: [1000] 2000.0
}
