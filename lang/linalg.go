package lang

import (
	"github.com/weft/weft"
	"github.com/weft/weft/linalg"
)

// solvers has the functions of numpy.linalg that rest on elimination, and SciPy's solve_triangular.
var solvers = table{
	"linalg.solve":            ofPair(linalg.Solve),
	"linalg.solve_triangular": {"a, b, trans?, lower?, unit_diagonal?", solveTriangular, false},
	"linalg.inv":              ofMatrices(linalg.Inv),
	"linalg.det":              ofMatrices(linalg.Det),
	"linalg.slogdet":          {"x|a", signAndLogDet, false},
	"linalg.cholesky":         {"x|a, *, upper?", cholesky, false},
	"linalg.matrix_power": {"x|a, n", func(_ *weft.Runtime, a []argument) value {
		return linalg.MatrixPower(a[0].array(), a[1].integer())
	}, false},
}

// ofMatrices defines a function of one stack of matrices.
func ofMatrices(f func(*array) *array) definition {
	return definition{"x|a", func(_ *weft.Runtime, a []argument) value { return f(a[0].array()) }, false}
}

func solveTriangular(_ *weft.Runtime, a []argument) value {
	const plain, conjugated = 0, 2 // as trans may also be given
	var trans int
	if _, isWord := a[2].value.(string); isWord {
		trans = a[2].choice("N", "T", "C")
	} else if trans = a[2].integerOr(plain); trans < plain || trans > conjugated {
		a[2].mustBe(weft.ErrArgument, `0, 1, 2, "N", "T" or "C"`)
	}
	c := linalg.TriangularConfig{Lower: a[3].flag(), UnitDiagonal: a[4].flag(), Transpose: trans != plain, Conjugate: trans == conjugated}
	return linalg.SolveTriangular(a[0].array(), a[1].array(), c)
}

func signAndLogDet(_ *weft.Runtime, a []argument) value {
	sign, logAbsDet := linalg.SLogDet(a[0].array())
	return a[0].namedTuple([]string{"sign", "logabsdet"}, sign, logAbsDet)
}

func cholesky(_ *weft.Runtime, a []argument) value {
	return linalg.Cholesky(a[0].array(), linalg.CholeskyConfig{Upper: a[1].flag()})
}
