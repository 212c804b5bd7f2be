package graph

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// Complex returns re + i×im. The parts are both Float32 or both Float64.
func (g *Graph) Complex(re, im *Node) *Node {
	if re.IsConst() && im.IsConst() {
		return g.Const(dtype.FromParts(re.Scalar(), im.Scalar()))
	}
	return g.MapAs(kernel.Complex, dtype.ComplexOf(re.Type), re, im)
}

// Real returns the real part of z, which is z itself unless that is complex.
func (g *Graph) Real(z *Node) *Node { return g.Cast(z, dtype.RealOf(z.Type)) }

// Imag returns the imaginary part of z, which is zeros unless that is complex.
func (g *Graph) Imag(z *Node) *Node {
	switch {
	case !z.Type.IsComplex():
		return g.Broadcast(g.Const(dtype.Scalar{Type: z.Type}), z.Shape)
	case z.IsConst():
		_, im := z.Scalar().Parts()
		return g.Const(im)
	}
	return g.MapAs(kernel.Imag, dtype.RealOf(z.Type), z)
}

// Conj returns the complex conjugate of z, which is z itself unless that is complex.
func (g *Graph) Conj(z *Node) *Node {
	if !z.Type.IsComplex() {
		return z
	}
	return g.Complex(g.Real(z), g.Map(kernel.Neg, g.Imag(z)))
}

// Pairs sees complex numbers as reals with one more axis, of length 2, that holds the real and the
// imaginary part. Given such reals, it returns the complex numbers. Neither moves anything in memory.
func (g *Graph) Pairs(x *Node) *Node {
	if x.Kind == Pairs && x.Rule == nil {
		return x.Args[0]
	}
	t, shape := paired(x)
	return g.add(Node{Kind: Pairs, Type: t, Shape: shape, Args: []*Node{x}})
}

// paired returns the type and the shape of the Pairs of x.
func paired(x *Node) (dtype.DType, layout.Shape) {
	if x.Type.IsComplex() {
		return dtype.RealOf(x.Type), slices.Concat(x.Shape, layout.Shape{2})
	}
	return dtype.ComplexOf(x.Type), slices.Clip(x.Shape[:len(x.Shape)-1])
}

func checkPairs(n *Node) error {
	x := n.Args[0]
	t, shape := paired(x)
	return cmp.Or(arity(n, 1), is(n, t, shape),
		require(x.Type.IsComplex() || x.Type == dtype.RealOf(t) && x.Shape[len(shape)] == 2, "its argument is neither complex nor pairs of floats"))
}
