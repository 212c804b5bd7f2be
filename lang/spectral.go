package lang

import (
	"math"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/linalg"
)

// spectra has the functions of numpy.linalg that rest on eigenvalues or singular values.
var spectra = table{
	"linalg.eigh": {"x|a, UPLO?", func(_ *weft.Runtime, a []argument) value {
		values, vectors := linalg.Eigh(a[0].array(), triangle(a[1]))
		return a[0].namedTuple([]string{"eigenvalues", "eigenvectors"}, values, vectors)
	}, false},
	"linalg.eigvalsh": {"x|a, UPLO?", func(_ *weft.Runtime, a []argument) value {
		return linalg.EigvalsH(a[0].array(), triangle(a[1]))
	}, false},
	"linalg.eig": {"x|a", func(_ *weft.Runtime, a []argument) value {
		values, vectors := linalg.Eig(a[0].array())
		return a[0].namedTuple([]string{"eigenvalues", "eigenvectors"}, values, vectors)
	}, false},
	"linalg.eigvals": {"x|a", func(_ *weft.Runtime, a []argument) value { return linalg.Eigvals(a[0].array()) }, false},
	"linalg.svd":     {"x|a, full_matrices?, compute_uv?, hermitian?", singularValueDecomposition, false},
	"linalg.svdvals": {"x", func(_ *weft.Runtime, a []argument) value { return linalg.SVDVals(a[0].array()) }, false},
	"linalg.pinv": {"x|a, rcond?, hermitian?, *, rtol?", func(_ *weft.Runtime, a []argument) value {
		rcond, rtol := tolerances(a[1], a[3])
		if rtol == nil {
			rtol = rcond
		}
		return linalg.Pinv(a[0].array(), linalg.RankConfig{RTol: rtol, Hermitian: a[2].flag()})
	}, false},
	"linalg.matrix_rank": {"x|A, tol?, hermitian?, *, rtol?", func(_ *weft.Runtime, a []argument) value {
		tol, rtol := tolerances(a[1], a[3])
		return linalg.MatrixRank(a[0].array(), linalg.RankConfig{Tol: tol, RTol: rtol, Hermitian: a[2].flag()})
	}, false},
	"linalg.lstsq": {"a, b, rcond?", func(_ *weft.Runtime, a []argument) value {
		var c linalg.LstsqConfig
		if a[2].value != nil {
			c.RCond = a[2].float()
		}
		return a[0].tuple(linalg.Lstsq(a[0].array(), a[1].array(), c))
	}, false},
	"linalg.matrix_norm": {"x, *, ord?, keepdims?", func(_ *weft.Runtime, a []argument) value {
		return linalg.MatrixNorm(a[0].array(), linalg.NormConfig{Order: a[1].matrixOrder(), KeepDims: a[2].flag()})
	}, false},
	"linalg.cond": {"x, p?", func(_ *weft.Runtime, a []argument) value {
		return linalg.Cond(a[0].array(), linalg.CondConfig{Order: a[1].matrixOrder()})
	}, false},
}

// triangle takes the argument UPLO.
func triangle(uplo argument) linalg.EighConfig {
	if word, ok := uplo.value.(string); ok {
		uplo = uplo.with(strings.ToUpper(word))
	}
	return linalg.EighConfig{Upper: uplo.choice("L", "U") == 1}
}

func singularValueDecomposition(_ *weft.Runtime, a []argument) value {
	x, c := a[0].array(), linalg.SVDConfig{Reduced: !a[1].or(true).flag(), Hermitian: a[3].flag()}
	if !a[2].or(true).flag() { // a program is compiled, so vectors that are not used cost nothing
		_, s, _ := linalg.SVD(x, linalg.SVDConfig{Reduced: true, Hermitian: c.Hermitian})
		return s
	}
	u, s, vh := linalg.SVD(x, c)
	return a[0].namedTuple([]string{"U", "S", "Vh"}, u, s, vh)
}

// tolerances returns two arguments of which at most one may be given.
func tolerances(first, rtol argument) (x, y weft.Operand) {
	if first.value != nil && rtol.value != nil {
		rtol.fail(weft.ErrArgument, "%s: it takes %s or %s, but not both", rtol.function, first.role, rtol.role)
	}
	return first.operandOrNil(nil), rtol.operandOrNil(nil)
}

// matrixOrder returns the order of a matrix's norm.
func (a argument) matrixOrder() linalg.Order {
	switch {
	case a.value == nil, a.value == linalg.Frobenius, a.value == linalg.Nuclear:
		return a.value
	case !isNumber(a.value) || !slices.Contains([]float64{1, 2, math.Inf(1)}, math.Abs(a.float())):
		a.mustBe(weft.ErrUnsupported, `"fro", "nuc", ±1, ±2 or ±inf for a matrix`)
	}
	return a.float()
}
