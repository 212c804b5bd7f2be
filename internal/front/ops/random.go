package ops

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// DrawAttrs is the attributes of a draw: the type and shape of its numbers.
type DrawAttrs struct {
	Type  dtype.DType
	Shape layout.Shape
}

// Draws. Their first operand is a key.
// They use the key's bits as JAX does, so that both give the same numbers.
var (
	RandomBits = sampler("bits", "an unsigned integer", dtype.DType.IsUnsigned,
		func(b builder, d draw, _ []node) node { return b.randomBits(d) })

	// Uniform and RandInt also take the low and the high bound.
	Uniform = sampler("uniform", "a float", dtype.DType.IsFloat,
		func(b builder, d draw, in []node) node {
			return b.wideUniform(d, b.Cast(in[0], d.t), b.Cast(in[1], d.t))
		})
	RandInt = sampler("randint", "an integer", dtype.DType.IsInteger,
		func(b builder, d draw, in []node) node { return b.randInt(d, in[0], in[1]) })

	Normal = sampler("normal", "a float", dtype.DType.IsFloat,
		func(b builder, d draw, _ []node) node { return b.normal(d) })

	// Bernoulli also takes the probability. Its type is the one that it compares in.
	Bernoulli = sampler("bernoulli", "a float", dtype.DType.IsFloat,
		func(b builder, d draw, in []node) node {
			return b.elementwise(kernel.Lt, b.unitInterval(d), b.Cast(in[0], d.t))
		})
)

// Permutation is the integers below n in an order that its operand, a key, decides.
var Permutation = defineWith("permutation", weakOwn, func(b builder, in []node, n int) node {
	key := in[0]
	checkKey(key)
	check(layout.Shape{n}.Check())
	order := b.Iota(dtype.Int64, n)
	// It shuffles by sorting random 32-bit numbers. Equal numbers keep their order, which
	// is a bias, so it sorts again until there are n³ possible outcomes for each element.
	for round := range int(math.Ceil(3 * math.Log(float64(max(n, 1))) / math.Log(math.MaxUint32))) {
		var used node
		key, used = b.twoKeys(key)
		_, moves := b.Sort(b.randomBits(draw{used, dtype.Uint32, layout.Shape{n}}), n, false)
		if round > 0 {
			moves = b.pick(order, []int{0}, []node{moves}, 0)
		}
		order = moves
	}
	return order
})

// draw is a request for random numbers.
type draw struct {
	key   node
	t     dtype.DType
	shape layout.Shape
}

// sampler defines a draw of the types that suits accepts. Its parameters broadcast to
// its shape. If no shape is given, it has the parameters' common shape.
func sampler(name, wanted string, suits func(dtype.DType) bool, sample func(b builder, d draw, parameters []node) node) Family[DrawAttrs] {
	return defineWith(name, weakOwn, func(b builder, in []node, a DrawAttrs) node {
		d, parameters := draw{in[0], validType(a.Type), a.Shape}, in[1:]
		if !suits(d.t) {
			refuse(fault.DType, "it needs %s type, not %v", wanted, d.t)
		}
		if len(d.shape) == 0 && len(parameters) > 0 {
			d.shape = must(layout.Broadcast(shapes(parameters)...))
		}
		for _, p := range parameters {
			must(layout.BroadcastTo(p.Shape, d.shape))
		}
		return sample(b, d, parameters)
	})
}

func (b builder) randomBits(d draw) node {
	words := b.encrypt(d.key, b.counters(d.shape))
	if d.t != dtype.Uint64 {
		return b.Cast(b.Map(kernel.Xor, words[0], words[1]), d.t)
	}
	wide := b.castAll(d.t, words[:]...)
	return b.Map(kernel.Or, b.Map(kernel.Shl, wide[0], b.constLike(wide[0], 32)), wide[1])
}

var fractionBits = map[dtype.DType]int{dtype.BFloat16: 7, dtype.Float16: 10, dtype.Float32: 23, dtype.Float64: 52}

// unitInterval draws from [0, 1). It fills the fraction of 1.0 with random bits, and subtracts 1.
func (b builder) unitInterval(d draw) node {
	t, fraction := d.t, fractionBits[d.t]
	unsigned := dtype.Unsigned(t.Size())
	if d.t = unsigned; fraction < 8 {
		d.t = dtype.Uint8
	}
	x := b.Cast(b.randomBits(d), unsigned)
	x = b.Map(kernel.Shr, x, b.constLike(x, float64(8*d.t.Size()-fraction)))
	one := dtype.Float(1).To(t)
	x = b.Map(kernel.Or, x, b.Const(dtype.Scalar{Type: unsigned, Bits: one.Bits}))
	return b.Map(kernel.Sub, b.Bitcast(x, t), b.Const(one))
}

// uniform rounds once as it scales, or twice for a half, as JAX does on a CPU.
func (b builder) uniform(d draw, low, high node) node {
	u, width := b.unitInterval(d), b.elementwise(kernel.Sub, high, low)
	if dtype.IsHalf(d.t) {
		return b.elementwise(kernel.Max, low, b.elementwise(kernel.Add, b.elementwise(kernel.Mul, u, width), low))
	}
	return b.elementwise(kernel.Max, low, b.elementwise(kernel.FMA, u, width, low))
}

// wideUniform is uniform for bounds whose difference may overflow. If it does, the draw is made between their halves.
func (b builder) wideUniform(d draw, low, high node) node {
	fits := b.finite(b.elementwise(kernel.Sub, high, low))
	scale := func(x node, by float64) node {
		return b.elementwise(kernel.Mul, x, b.where(fits, b.constLike(x, 1), b.constLike(x, by)))
	}
	return scale(b.uniform(d, scale(low, 0.5), scale(high, 0.5)), 2)
}

// normal is √2 × erfinv(u), for u uniform in (-1, 1). Leaving out -1 keeps the result finite.
func (b builder) normal(d draw) node {
	number := func(v float64) node { return b.Const(dtype.Float(v).To(d.t)) }
	u := b.uniform(d, number(math.Ldexp(1, -fractionBits[d.t]-1)-1), number(1))
	return b.Map(kernel.Mul, number(math.Sqrt2), b.Map(kernel.Erfinv, u))
}

// randInt draws two words, and takes the double-width number upper:lower modulo the
// range's length. The extra word keeps the bias of the modulo small.
func (b builder) randInt(d draw, low, high node) node {
	if !low.Type.IsInteger() || !high.Type.IsInteger() {
		refuse(fault.DType, "the bounds must be integers, not %v and %v", low.Type, high.Type)
	}
	t := dtype.Unsigned(max(d.t.Size(), 4))
	number := func(v uint64) node { return b.Const(dtype.Scalar{Type: t, Bits: v}) }
	first := b.Cast(b.clampToType(low, d.t), t)
	last := b.Cast(b.clampToType(b.Map(kernel.Sub, high, b.constLike(high, 1)), d.t), t)
	span := b.Map(kernel.Add, b.elementwise(kernel.Sub, last, first), number(1))
	span = b.elementwise(kernel.Select, b.compare(kernel.Lt, low, high), span, number(1))
	reduced := func(x node) node { return b.elementwise(kernel.Mod, x, span) }

	upperKey, lowerKey := b.twoKeys(d.key)
	upper, lower := b.randomBits(draw{upperKey, t, d.shape}), b.randomBits(draw{lowerKey, t, d.shape})
	root := reduced(number(1 << (4 * t.Size())))
	base := reduced(b.Map(kernel.Mul, root, root))
	offset := reduced(b.Map(kernel.Add, b.elementwise(kernel.Mul, reduced(upper), base), reduced(lower)))
	offset = b.elementwise(kernel.Select, b.Map(kernel.Eq, span, number(0)), lower, offset) // the type's whole range
	return b.Cast(b.elementwise(kernel.Add, first, offset), d.t)
}

// clampToType returns the integer nearest to x that type t can hold, in x's own type.
func (b builder) clampToType(x node, t dtype.DType) node {
	if !dtype.Lowest(x.Type).Fits(t) {
		x = b.Map(kernel.Max, x, b.Const(dtype.Lowest(t).To(x.Type)))
	}
	if !dtype.Highest(x.Type).Fits(t) {
		x = b.Map(kernel.Min, x, b.Const(dtype.Highest(t).To(x.Type)))
	}
	return x
}
