package lang

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/linalg"
)

var products = table{
	"matmul linalg.matmul":       {"x1|a, x2|b, *, dtype?", matMul, false},
	"dot":                        ofPair(func(x, y *array) *array { return contract(x, y, max(y.Rank()-2, 0)) }),
	"inner":                      ofPair(func(x, y *array) *array { return contract(x, y, -1) }),
	"vdot":                       ofPair(func(x, y *array) *array { return flat(x).VecDot(flat(y), 0) }),
	"outer":                      ofPair((*array).Outer),
	"kron":                       ofPair((*array).Kron),
	"cross":                      {"x1|a, x2|b, axisa?, axisb?, axisc?, axis?", cross, false},
	"vecdot linalg.vecdot":       {"x1, x2, *, axis?", vecDot, false},
	"tensordot linalg.tensordot": {"x1|a, x2|b, axes?", tensorDot, false},
	"einsum":                     {"subscripts, *operands, *, optimize?", einsum, false},

	"tril":     ofDiagonal("x|m", (*array).Tril),
	"triu":     ofDiagonal("x|m", (*array).Triu),
	"diag":     ofDiagonal("x|v", (*array).Diag),
	"diagonal": {"x|a, offset?, axis1?, axis2?", func(_ *weft.Runtime, a []argument) value { return diagonal(a) }, false},
	"trace":    {"x|a, offset?, axis1?, axis2?, dtype?", matrixTrace, false},

	"linalg.norm":        {"x, ord?, axis?, keepdims?", norm, false},
	"linalg.vector_norm": {"x, *, ord?, axis?, keepdims?", vectorNorm, false},
}

func matMul(_ *weft.Runtime, a []argument) value {
	x, y := a[0].array(), a[1].array()
	if t := a[2].dtypeOr(0); t != 0 {
		return x.MatMulAs(y, t)
	}
	return x.MatMul(y)
}

// ofPair defines a function of two arrays.
func ofPair(f func(x, y *array) *array) definition {
	return definition{"x1|a, x2|b", func(_ *weft.Runtime, a []argument) value { return f(a[0].array(), a[1].array()) }, false}
}

// contract sums products over the last axis of x and one of y, unless either has no axes.
func contract(x, y *array, axis int) *array {
	if x.Rank() == 0 || y.Rank() == 0 {
		return x.Mul(y)
	}
	return x.TensorDot(y, []int{-1}, []int{axis})
}

func vecDot(_ *weft.Runtime, a []argument) value {
	return a[0].array().VecDot(a[1].array(), a[2].integerOr(-1))
}

func cross(_ *weft.Runtime, a []argument) value {
	x, y := a[0].array(), a[1].array()
	if a[5].value != nil {
		return x.Cross(y, a[5].integer())
	}
	x, y = x.MoveAxis(a[2].axisOf(x, -1), -1), y.MoveAxis(a[3].axisOf(y, -1), -1)
	return a[0].checked("cross", x.Cross(y, -1)).MoveAxis(-1, a[4].integerOr(-1))
}

func tensorDot(_ *weft.Runtime, a []argument) value {
	x, y, axes := a[0].array(), a[1].array(), a[2]
	if s, ok := axes.value.(*sequence); ok && len(s.items) == 2 {
		return x.TensorDot(y, axes.with(s.items[0]).integers(), axes.with(s.items[1]).integers())
	}
	n := axes.integerOr(2)
	if n < 0 || n > min(x.Rank(), y.Rank()) {
		axes.fail(weft.ErrShape, "tensordot: cannot sum over %d axes of shapes %v and %v", n, layout.Shape(x.Shape()), layout.Shape(y.Shape()))
	}
	return x.TensorDot(y, layout.Span(-n, n), layout.Span(0, n))
}

func einsum(_ *weft.Runtime, a []argument) value {
	subscripts, ok := a[0].value.(string)
	if !ok {
		a[0].mustBe(weft.ErrArgument, `a string such as "ij,jk->ik"`)
	}
	a[0].limit(len(subscripts), maxSubscripts, "characters of subscripts")
	return weft.Einsum(subscripts, a[1].arrays()...)
}

// ofDiagonal defines a function of an array, whose parameter has the given names, and a diagonal's offset.
func ofDiagonal(names string, f func(*array, int) *array) definition {
	return definition{names + ", k?", func(_ *weft.Runtime, a []argument) value { return f(a[0].array(), a[1].integerOr(0)) }, false}
}

// diagonal takes the arguments x, offset, axis1 and axis2.
func diagonal(a []argument) *array {
	x := a[0].matrices()
	axes := a[3].with(tupleOf([]int{a[2].integerOr(0), a[3].integerOr(1)})).axesOf(x)
	return x.Transpose(append(layout.Shape(x.Shape()).Others(axes), axes...)...).Diagonal(a[1].integerOr(0))
}

func matrixTrace(_ *weft.Runtime, a []argument) value {
	return diagonal(a).Reduce(weft.ReduceSum, weft.ReduceConfig{Axes: []int{-1}, DType: a[4].dtypeOr(0)})
}

// norm is vectorNorm, except that an order with two axes means a norm of matrices.
func norm(rt *weft.Runtime, a []argument) value {
	x, order := a[0].array(), a[1]
	axes := a[2].axesOf(x)
	switch {
	case len(axes) == 1, order.value == nil && (len(axes) == 2 || a[2].value == nil):
		return vectorNorm(rt, a)
	case len(axes) != 2:
		a[2].fail(weft.ErrShape, "%s: it takes one axis or two, not %d", a[2].function, len(axes))
	}
	return linalg.MatrixNorm(x, linalg.NormConfig{Order: order.matrixOrder(), Axes: axes, KeepDims: a[3].flag()})
}

// vectorNorm takes the arguments x, ord, axis and keepdims.
func vectorNorm(_ *weft.Runtime, a []argument) value {
	p, c := a[1].floatOr(2), reducing(a[2], a[3])
	return a[0].array().VectorNorm(p, c)
}
