package linalg_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/linalg"
)

func ExampleSolve() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	// 2x + y = 4 and 4x + 3y = 10
	a := weft.FromSlice(rt, []float64{2, 1, 4, 3}, 2, 2)
	fmt.Println(linalg.Solve(a, weft.FromSlice(rt, []float64{4, 10})))
	// Output: [1. 2.]
}

// An error names the first matrix of the batch that has no solution.
func ExampleSolve_singular() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	batch := weft.FromSlice(rt, []float64{2, 1, 4, 3, 1, 2, 2, 4}, 2, 2, 2)
	err = linalg.Solve(batch, rt.Ones(weft.Float64, 2)).Wait(context.Background())
	fmt.Println(errors.Is(err, linalg.ErrSingular), strings.Contains(err.Error(), "matrix 1 of the batch"))
	// Output: true true
}

func ExampleInv() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	fmt.Println(linalg.Inv(weft.FromSlice(rt, []float64{2, 1, 4, 3}, 2, 2)))
	// Output:
	// [[ 1.5 -0.5]
	//  [-2.   1. ]]
}

func ExampleDet() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	fmt.Println(linalg.Det(weft.FromSlice(rt, []float64{2, 1, 4, 3, 1, 2, 2, 4}, 2, 2, 2)))
	// Output: [2. 0.]
}

// The logarithm is in range where the determinant is not.
func ExampleSLogDet() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	a := rt.Eye(weft.Float32, 51).Mul(-10)
	sign, logAbsDet := linalg.SLogDet(a)
	fmt.Printf("%v %v %.2f\n", linalg.Det(a), sign, logAbsDet)
	// Output: -inf -1.0 117.43
}

// One factor of a covariance serves any number of solves.
func ExampleCholesky() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	l := linalg.Cholesky(weft.FromSlice(rt, []float64{4, 2, 2, 10}, 2, 2))
	fmt.Println(l)
	y := linalg.SolveTriangular(l, weft.FromSlice(rt, []float64{8, 22}), linalg.TriangularConfig{Lower: true})
	fmt.Println(linalg.SolveTriangular(l, y, linalg.TriangularConfig{Lower: true, Transpose: true}))
	// Output:
	// [[2. 0.]
	//  [1. 3.]]
	// [1. 2.]
}

func ExampleSolveTriangular() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	// The 9 is below the diagonal, so it is not read.
	a := weft.FromSlice(rt, []float64{2, 1, 9, 4}, 2, 2)
	fmt.Println(linalg.SolveTriangular(a, weft.FromSlice(rt, []float64{4, 8})))
	// Output: [1. 2.]
}

func ExampleMatrixPower() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	fibonacci := weft.FromSlice(rt, []int64{1, 1, 1, 0}, 2, 2)
	fmt.Println(linalg.MatrixPower(fibonacci, 10))
	// Output:
	// [[89 55]
	//  [55 34]]
}
