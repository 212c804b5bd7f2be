package linalg_test

import (
	"fmt"
	"log"
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/linalg"
)

func ExampleEigh() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	a := weft.FromSlice(rt, []float64{5, 4, 4, 5}, 2, 2)
	values, vectors := linalg.Eigh(a)
	root := vectors.Mul(values.Sqrt()).MatMul(vectors.MatrixTranspose()) // the matrix whose square is a
	fmt.Printf("%.1f\n%.1f\n", values, root)

	hermitian := weft.FromSlice(rt, []complex64{2, -1i, 1i, 2}, 2, 2)
	fmt.Printf("%.1f\n", linalg.EigvalsH(hermitian))
	// Output:
	// [1.0 9.0]
	// [[2.0 1.0]
	//  [1.0 2.0]]
	// [1.0 3.0]
}

func ExampleEig() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	spiral := weft.FromSlice(rt, []float64{3, -4, 4, 3}, 2, 2)
	values, vectors := linalg.Eig(spiral)
	fmt.Printf("%.1f %.1f\n", values.Real(), values.Imag())
	fmt.Println(spiral.MatMul(vectors).Sub(vectors.Mul(values)).Norm().Less(1e-12))
	fmt.Printf("%.1f\n", linalg.Eigvals(spiral).Abs().Max()) // the spectral radius
	// Output:
	// [3.0 3.0] [ 4.0 -4.0]
	// True
	// 5.0
}

func ExampleSVD() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	// The principal components of four points. The sign of each is arbitrary.
	points := weft.FromSlice(rt, []float64{4, 5, -2, -3, 1.8, 0.4, 0.2, 1.6}, 4, 2)
	_, s, components := linalg.SVD(points.Sub(points.Mean(0)), linalg.SVDConfig{Reduced: true})
	fmt.Printf("%.1f\n", components.Abs())
	fmt.Printf("variances %.2f\n", s.Square().Div(3))
	// Output:
	// [[0.6 0.8]
	//  [0.8 0.6]]
	// variances [16.67  0.67]
}

func ExampleLstsq() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	// Fit y = slope·x + intercept at x = 0, 1, 2 and 3.
	a := weft.FromSlice(rt, []float64{0, 1, 1, 1, 2, 1, 3, 1}, 4, 2)
	y := weft.FromSlice(rt, []float64{1.5, 2.5, 4.5, 7.5})
	line, residual, rank, _ := linalg.Lstsq(a, y)
	fmt.Printf("%.2f %.2f %v\n", line, residual, rank)
	// Output:
	// [2.00 1.00] [1.00] 2
}

func ExamplePinv() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	a := weft.FromSlice(rt, []float64{1, 2, 2, 4}, 2, 2)
	fmt.Printf("rank %v\n%.2f\n", linalg.MatrixRank(a), linalg.Pinv(a))
	// Output:
	// rank 1
	// [[0.04 0.08]
	//  [0.08 0.16]]
}

func ExampleNorm() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	a := weft.FromSlice(rt, []float64{3, 0, 0, -4}, 2, 2)
	for _, order := range []linalg.Order{linalg.Frobenius, linalg.Nuclear, 2, math.Inf(-1)} {
		fmt.Printf("%v: %.1f\n", order, linalg.Norm(a, linalg.NormConfig{Order: order}))
	}
	fmt.Printf("rows: %.1f\n", linalg.VectorNorm(a, linalg.NormConfig{Axes: []int{1}}))
	fmt.Printf("condition: %.2f\n", linalg.Cond(a))
	// Output:
	// fro: 5.0
	// nuc: 7.0
	// 2: 4.0
	// -Inf: 3.0
	// rows: [3.0 4.0]
	// condition: 1.33
}
