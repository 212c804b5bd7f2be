package lang

import (
	"github.com/weft/weft"
	"github.com/weft/weft/linalg"
)

// matrixProducts has the products of numpy.linalg that differ from their namesakes in the main namespace, or have none.
var matrixProducts = table{
	"linalg.cross": {"x1, x2, *, axis?", func(_ *weft.Runtime, a []argument) value {
		return a[0].array().Cross(a[1].array(), a[2].integerOr(-1))
	}, false},
	"linalg.diagonal": {"x, *, offset?", func(_ *weft.Runtime, a []argument) value {
		return a[0].matrices().Diagonal(a[1].integerOr(0))
	}, false},
	"linalg.trace": {"x, *, offset?, dtype?", func(_ *weft.Runtime, a []argument) value {
		return a[0].matrices().Diagonal(a[1].integerOr(0)).Reduce(weft.ReduceSum, weft.ReduceConfig{Axes: []int{-1}, DType: a[2].dtypeOr(0)})
	}, false},
	"linalg.outer":     {"x1, x2", func(_ *weft.Runtime, a []argument) value { return a[0].vector().Outer(a[1].vector()) }, false},
	"linalg.multi_dot": {"arrays", multiDot, false},
}

func (a argument) vector() *array {
	x := a.array()
	if x.Rank() != 1 {
		a.mustBe(weft.ErrShape, "a vector")
	}
	return x
}

func multiDot(_ *weft.Runtime, a []argument) value {
	if a[0].length() < 2 {
		a[0].mustBe(weft.ErrArgument, "at least two arrays")
	}
	return linalg.MultiDot(a[0].arrays()...)
}
