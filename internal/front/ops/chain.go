package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/sys/fault"
)

// MultiDot multiplies a chain of matrices in the order that takes the fewest multiplications.
// The first may be a vector, which is a row, and the last one that is a column.
var MultiDot = define("multi_dot", weakOwn, func(b builder, in []node) node {
	if len(in) < 2 || len(in) > maxFactors {
		refuse(fault.Argument, "it takes from 2 to %d arrays, not %d", maxFactors, len(in))
	}
	// Matrix i has lengths[i] rows and lengths[i+1] columns.
	lengths := slices.Repeat([]int{1}, len(in)+1)
	for i, x := range in {
		switch rank := len(x.Shape); {
		case rank == 2:
			lengths[i+1] = x.Shape[1]
			if i == 0 {
				lengths[0] = x.Shape[0]
			}
		case rank == 1 && i == 0:
			lengths[1] = x.Shape[0]
		case rank != 1 || i < len(in)-1:
			refuse(fault.Shape, "array %d has shape %v, but must be a matrix; only the first and the last may be vectors", i, x.Shape)
		}
		if i > 0 && x.Shape[0] != lengths[i] {
			refuse(fault.Shape, "arrays %d and %d have shapes %v and %v, whose inner lengths differ", i-1, i, in[i-1].Shape, x.Shape)
		}
	}
	t, splits := commonType(in...), cheapestSplits(lengths)
	var product func(from, to int) node
	product = func(from, to int) node {
		if to-from == 1 {
			return b.forSums(in[from], t)
		}
		at := splits[from][to]
		return b.matmul(product(from, at), product(at, to), computeType(t))
	}
	return b.Cast(product(0, len(in)), t)
}).takingComplex()

// cheapestSplits solves the matrix chain problem by dynamic programming. The product of the matrices from i
// up to j is cheapest as that from i up to splits[i][j], times the rest. For the lengths 10, 100, 5 and 50,
// (AB)C takes 7,500 multiplications and A(BC) 75,000, so splits[0][3] is 2.
func cheapestSplits(lengths []int) (splits [][]int) {
	n := len(lengths)
	costs, splits := make([][]float64, n), make([][]int, n)
	for i := n - 1; i >= 0; i-- {
		costs[i], splits[i] = make([]float64, n), make([]int, n)
		for j := i + 2; j < n; j++ {
			costs[i][j] = math.Inf(1)
			for at := i + 1; at < j; at++ {
				if cost := costs[i][at] + costs[at][j] + float64(lengths[i])*float64(lengths[at])*float64(lengths[j]); cost < costs[i][j] {
					costs[i][j], splits[i][j] = cost, at
				}
			}
		}
	}
	return splits
}
