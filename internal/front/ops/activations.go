package ops

import (
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// The activation functions that only package nn names. At a kink, each has PyTorch's slope.
var (
	SiLU = activation("silu", func(b builder, x node) node {
		// Clamping where the sigmoid is 0 or 1 keeps an infinity from being multiplied by 0.
		low := b.withConst(kernel.Max, x, -expLimit)
		near := b.Deriving(b.withConst(kernel.Min, low, expLimit), graph.Same, x)
		return b.Deriving(b.mul(low, b.sigmoid(x)), graph.Gated, x, x, near)
	})
	Mish = activation("mish", func(b builder, x node) node {
		near := b.clamped(x, -expLimit, expLimit)
		return b.where(b.atLeast(x, expLimit), x, b.mul(near, b.Map(kernel.Tanh, b.softplus(near))))
	})
	LogSigmoid = activation("log_sigmoid", func(b builder, x node) node { return b.neg(b.softplus(b.neg(x))) })
	SELU       = activation("selu", func(b builder, x node) node {
		return b.times(b.elu(x, 1.6732632423543772), 1.0507009873554805)
	})
	ReLU6       = activation("relu6", func(b builder, x node) node { return b.clamped(x, 0, 6) })
	Hardsigmoid = activation("hardsigmoid", builder.hardsigmoid)
	Hardswish   = activation("hardswish", func(b builder, x node) node {
		return b.where(b.atLeast(x, 3), x, b.mul(b.clamped(x, -3, 3), b.hardsigmoid(x)))
	})

	LeakyReLU = activationWith("leaky_relu", func(b builder, x node, slope float64) node {
		return b.where(b.atMost(x, 0), b.times(x, slope), x)
	})
	ELU      = activationWith("elu", builder.elu)
	Softplus = activation("softplus", builder.softplus)
	Hardtanh = activationWith("hardtanh", func(b builder, x node, bounds [2]float64) node {
		if !(bounds[0] <= bounds[1]) {
			refuse(fault.Argument, "the low bound %v must not be above the high one, %v", bounds[0], bounds[1])
		}
		return b.clamped(x, bounds[0], bounds[1])
	})
)

// expLimit is a number whose negative has an exponential of 0 in any type.
const expLimit = 800

// PReLU is LeakyReLU with a slope for each channel, which are its second operand.
var PReLU = define("prelu", weakOwn, func(b builder, in []node) node {
	all := b.widened(in, nil)
	x, slopes := all[0], all[1]
	if len(slopes.Shape) <= 1 && slopes.Shape.Size() == 1 {
		slopes = b.Reshape(slopes, nil)
	} else {
		slopes = b.perChannel(slopes, x.Shape.Others([]int{channelAxis(all, false)}))
	}
	return b.Cast(b.where(b.atMost(x, 0), b.elementwise(kernel.Mul, x, slopes), x), in[0].Type)
})

// GLU multiplies the first half of an axis by the sigmoid of the second.
var GLU = defineWith("glu", weakOwn, func(b builder, in []node, a AxisAttrs) node {
	x := b.widened(in, nil)[0]
	axis := must(layout.Axis(a.Axis, len(x.Shape)))
	half := x.Shape[axis] / 2
	if x.Shape[axis]%2 != 0 {
		refuse(fault.Shape, "axis %d of the input %v has an odd length, and cannot be halved", a.Axis, x.Shape)
	}
	return b.Cast(b.mul(b.slice(x, axis, 0, half), b.sigmoid(b.slice(x, axis, half, half))), in[0].Type)
})

func activation(name string, f func(b builder, x node) node) Op {
	return floatFormula(name, func(b builder, in []node) node { return f(b, in[0]) })
}

func activationWith[A any](name string, f func(b builder, x node, attrs A) node) Family[A] {
	return defineWith(name, weakOwn, func(b builder, in []node, attrs A) node {
		x := b.castToFloat(in)[0]
		return b.Cast(f(b, b.Cast(x, computeType(x.Type)), attrs), x.Type)
	})
}

// softplus is log(1 + eˣ), in a form that neither overflows nor rounds a small result away.
func (b builder) softplus(x node) node {
	tail := b.Map(kernel.Log1p, b.Map(kernel.Exp, b.neg(b.abs(x))))
	return b.Deriving(b.add(b.withConst(kernel.Max, x, 0), tail), graph.LogAddExp, x, b.constLike(x, 0))
}

func (b builder) elu(x node, alpha float64) node {
	isLow := b.atMost(x, 0)
	low := b.where(isLow, x, b.constLike(x, 0)) // so that the side that is not taken cannot overflow
	return b.where(isLow, b.times(b.Map(kernel.Expm1, low), alpha), x)
}

func (b builder) hardsigmoid(x node) node {
	return b.withConst(kernel.Div, b.withConst(kernel.Add, b.clamped(x, -3, 3), 3), 6)
}

// clamped returns x within two bounds. Its slope at a bound is 0, where that of Clip is ½.
func (b builder) clamped(x node, low, high float64) node {
	y := b.withConst(kernel.Min, b.withConst(kernel.Max, x, low), high)
	// The slope asks the result, which is more likely to be in memory than the argument.
	return b.derivedAs(y, b.where(b.or(b.atMost(y, low), b.atLeast(y, high)), b.constLike(x, 0), x))
}

func (b builder) neg(x node) node { return b.Map(kernel.Neg, x) }
