package weft_test

import (
	"fmt"
	"log"
	"math"

	"github.com/weft/weft"
)

// The impedance of a resistor and a coil in series, at three frequencies.
func ExampleComplex() {
	rt := open()
	defer rt.Close()

	const ohms, henries = 30, 0.1
	hertz := weft.FromSlice(rt, []float64{0, 50, 500})
	z := weft.Complex(ohms, hertz.Mul(2*math.Pi*henries))
	current, err := weft.ToSlice[complex128](weft.Div(230, z))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", current)
	fmt.Printf("%.1f %.2f\n", z.Abs(), z.Angle())
	// Output:
	// [(7.67+0.00i) (3.66-3.83i) (0.07-0.73i)]
	// [ 30.0  43.4 315.6] [0.00 0.81 1.48]
}

func ExampleArray_Conj() {
	rt := open()
	defer rt.Close()

	z := weft.FromSlice(rt, []complex64{3 + 4i, -2i})
	fmt.Println(z.Real(), z.Imag(), z.Mul(z.Conj()).Real())
	// Output: [3. 0.] [ 4. -2.] [25.  4.]
}
