package lang

import (
	"math"

	"github.com/weft/weft"
)

// makeComplex is Python's complex, which keeps numbers static. It also takes arrays.
func makeComplex(_ *weft.Runtime, a []argument) value {
	re, im := a[0], a[1]
	switch {
	case im.omitted && isNumber(re.value):
		return re.complex()
	case im.omitted:
		return re.arrayOf(weft.Complex128)
	case isNumber(re.value) && isNumber(im.value):
		return complex(re.float(), im.float())
	case re.e.isWeak(re.value) && isArray(im.value) && !im.e.isWeak(im.value):
		re = re.with(re.arrayOf(re.typeBeside(im.array().DType())))
	case im.e.isWeak(im.value) && isArray(re.value) && !re.e.isWeak(re.value):
		im = im.with(im.arrayOf(im.typeBeside(re.array().DType())))
	}
	return weft.Complex(operands(re, im))
}

func angle(_ *weft.Runtime, a []argument) value {
	if a[1].flag() {
		return a[0].array().Angle().Mul(180 / math.Pi)
	}
	return a[0].array().Angle()
}

// ofReals is unary for a function that has no meaning for complex numbers, though the ops that compute it take them.
func ofReals(f func(*array) *array) definition {
	run := func(_ *weft.Runtime, a []argument) value {
		x := a[0].array()
		if isComplex(x) {
			a[0].mustBe(weft.ErrDType, "real")
		}
		return f(x)
	}
	return definition{"x", run, true}
}
