package nn

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
)

// ReLU, GELU, Sigmoid, Tanh, Softmax and LogSoftmax are methods of weft.Array.

// SiLU returns x × sigmoid(x), which is also called swish.
func SiLU(x *weft.Array) *weft.Array { return apply(ops.SiLU, x) }

// Mish returns x × tanh(softplus(x)).
func Mish(x *weft.Array) *weft.Array { return apply(ops.Mish, x) }

// Softplus returns log(1 + eˣ). It is accurate for any x, so it has no threshold.
func Softplus(x *weft.Array) *weft.Array { return apply(ops.Softplus, x) }

// LogSigmoid returns log(sigmoid(x)), accurately for any x.
func LogSigmoid(x *weft.Array) *weft.Array { return apply(ops.LogSigmoid, x) }

// LeakyReLU returns x where it is positive, and slope × x elsewhere. PyTorch's default slope is 0.01.
func LeakyReLU(x *weft.Array, slope float64) *weft.Array { return apply(ops.LeakyReLU.With(slope), x) }

// PReLU is [LeakyReLU] with slopes that are learnt. The weight has one for each channel of x (batch, channels, ...), or one for all.
func PReLU(x, weight *weft.Array) *weft.Array { return apply(ops.PReLU, x, weight) }

// ELU returns x where it is positive, and alpha × (eˣ - 1) elsewhere. PyTorch's default alpha is 1.
func ELU(x *weft.Array, alpha float64) *weft.Array { return apply(ops.ELU.With(alpha), x) }

// SELU returns about 1.0507 × ELU(x, 1.6733), which keeps a mean of 0 and a variance of 1.
func SELU(x *weft.Array) *weft.Array { return apply(ops.SELU, x) }

// Hardtanh limits x to two bounds. Unlike that of [weft.Array.Clip], its slope at a bound is 0.
func Hardtanh(x *weft.Array, low, high float64) *weft.Array {
	return apply(ops.Hardtanh.With([2]float64{low, high}), x)
}

// ReLU6 is Hardtanh(x, 0, 6).
func ReLU6(x *weft.Array) *weft.Array { return apply(ops.ReLU6, x) }

// Hardsigmoid returns ReLU6(x + 3) / 6.
func Hardsigmoid(x *weft.Array) *weft.Array { return apply(ops.Hardsigmoid, x) }

// Hardswish returns x × Hardsigmoid(x).
func Hardswish(x *weft.Array) *weft.Array { return apply(ops.Hardswish, x) }

// GLU cuts x in two along an axis, and returns the first half times the sigmoid of the second.
func GLU(x *weft.Array, axis int) *weft.Array {
	return apply(ops.GLU.With(ops.AxisAttrs{Axis: axis}), x)
}
