package ops

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/fault"
)

// The operations that take complex numbers apart, and put them together. The first four take reals too.
var (
	Real = define("real", weakOwn, func(b builder, in []node) node { return b.Real(in[0]) }).takingComplex()
	Imag = define("imag", weakOwn, func(b builder, in []node) node { return b.Imag(in[0]) }).takingComplex()
	Conj = define("conj", weakOwn, func(b builder, in []node) node { return b.Conj(in[0]) }).takingComplex()

	Angle = define("angle", weakOwn, func(b builder, in []node) node {
		z := b.Cast(in[0], dtype.ToFloat(dtype.PromoteWeak(in[0].Type, dtype.Int(0)))) // as in NumPy's arctan2(0, x)
		return b.Map(kernel.Atan2, b.Imag(z), b.Real(z))
	}).takingComplex()

	Complex = define("complex", weakPromoted, func(b builder, in []node) node {
		parts := b.broadcastAll(b.castAll(dtype.RealOf(dtype.ComplexOf(commonType(in...))), in...)...)
		return b.Complex(parts[0], parts[1])
	}).takingComplex()
)

// These are the general operations that take complex operands. What needs an order, such as Max, Less or Floor, does not.
func init() {
	for _, op := range []Op{
		Add, Sub, Mul, Div, Neg, Abs, Pow, powHalf, Square, Reciprocal, Sign, Round, StopGradient,
		Sqrt, Rsqrt, Exp, Exp2, Expm1, Log, Log2, Log10, Log1p, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh,
		Equal, NotEqual, LogicalAnd, LogicalOr, LogicalXor, LogicalNot, IsNaN, IsInf, IsFinite, Where, IsIn,
		Copy, Zeros, MatMul, RowOrder,
	} {
		op.takingComplex()
	}
	for _, d := range []*definition{
		Cast.definition, powWhole.definition, RoundTo.definition, IsClose.definition, NanToNum.definition,
		Sum.definition, Prod.definition, Mean.definition, Var.definition, Std.definition, Average.definition,
		All.definition, Any.definition, CountNonzero.definition, CumSum.definition, CumProd.definition, Diff.definition,
		NanSum.definition, NanProd.definition, NanMean.definition, NanVar.definition, NanStd.definition,
		MatMulAs.definition, VecDot.definition, Einsum.definition, TensorDot.definition, Tril.definition, Triu.definition, Diag.definition,
		Eye.definition, arange.definition, linspace.definition, Full.definition, Reshape.definition, Take.definition, Index.definition, TakeAlong.definition, SetAlong.definition,
		SetAt.definition, AddAt.definition, MulAt.definition, Nonzero.definition, Compress.definition,
		Concat.definition, Stack.definition, Roll.definition, Tile.definition, Repeat.definition, RepeatEach.definition, Pad.definition,
		Sort.definition, ArgSort.definition, RunStarts.definition, Require.definition,
		AllSum.definition, AllMean.definition, AllGather.definition, AllToAll.definition, ReduceScatter.definition,
		Permute.definition, Broadcast.definition, Merge.definition,
	} {
		d.complex = true
	}
}

// Cast is that of the graph, except that it refuses to drop an imaginary part, where NumPy warns.
func (b builder) Cast(x node, t dtype.DType) node {
	if x.Type.IsComplex() && !t.IsComplex() && t != dtype.Bool {
		refuse(fault.DType, "converting %v to %v would drop the imaginary part; take the real part or the absolute value first", x.Type, t)
	}
	return b.Graph.Cast(x, t)
}

// byParts applies f to each part of x if that is complex, and otherwise to x.
func (b builder) byParts(x node, f func(node) node) node {
	if !x.Type.IsComplex() {
		return f(x)
	}
	return b.Complex(f(b.Real(x)), f(b.Imag(x)))
}

// abs returns the magnitude of x, which is real. That of a complex 0 has a gradient of 0.
func (b builder) abs(x node) node {
	if !x.Type.IsComplex() {
		return b.Map(kernel.Abs, x)
	}
	size := b.Map(kernel.Hypot, b.Real(x), b.Imag(x))
	return b.Deriving(size, graph.Same, b.where(b.equals(size, 0), b.constLike(size, 0), size))
}

// direction returns z/|z|, or 0 for 0. As in NumPy, one infinite part outweighs a finite one. As in the Array API standard, none outweighs a NaN.
func (b builder) direction(z node) node {
	larger := b.Stop(b.Map(kernel.Max, b.abs(b.Real(z)), b.abs(b.Imag(z))))
	one, zero := b.constLike(larger, 1), b.equals(larger, 0)
	infinite := b.Map(kernel.Xor, b.compareToInfinity(kernel.Eq, b.Real(z)), b.compareToInfinity(kernel.Eq, b.Imag(z)))
	infinite = b.Map(kernel.And, infinite, b.Map(kernel.Eq, z, z))
	// Dividing by the larger part first keeps the magnitude from overflowing, and from being subnormal.
	z = b.byParts(z, func(x node) node {
		unit := b.where(b.compareToInfinity(kernel.Eq, x), b.Stop(b.flipSign(one, x)), b.constLike(x, 0))
		return b.where(infinite, unit, b.div(x, b.where(zero, one, larger)))
	})
	size := b.where(zero, one, b.abs(z))
	return b.where(zero, b.constLike(z, 0), b.byParts(z, func(x node) node { return b.div(x, size) }))
}

// complexOrder returns the positions that sort z along its last axis as NumPy does: by the real parts,
// with ties broken by the imaginary parts, and with whatever has a NaN last. Each of the sorts is stable.
func (b builder) complexOrder(z node) (order node) {
	last := len(z.Shape) - 1
	for _, key := range []node{b.Imag(z), b.Real(z), b.Map(kernel.Ne, z, z)} {
		if order == nil {
			_, order = b.Sort(key, z.Shape[last], false)
			continue
		}
		_, next := b.Sort(b.takeAlong(key, order, last), z.Shape[last], false)
		order = b.takeAlong(order, next, last)
	}
	return order
}

// spreadNaN returns z with both parts NaN wherever one is.
func (b builder) spreadNaN(z node) node {
	return b.byParts(z, func(part node) node { return b.where(b.Map(kernel.Ne, z, z), b.constLike(part, math.NaN()), part) })
}
