package pairs

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// sum returns the reducer that adds the parts of a complex type.
func sum(t dtype.DType) *kernel.Reducer { return kernel.Fold(kernel.Add, dtype.RealOf(t)) }

// product returns the reducer whose two accumulators are the parts of a complex product.
func product(t dtype.DType) *kernel.Reducer {
	re, im := dtype.Float(1).To(t).Parts()
	return &kernel.Reducer{Name: "prod", Identity: []dtype.Scalar{re, im}, Combine: ofParts(t, 4, func(b builder, in []node) []node {
		z := b.multiply(number{in[0], in[1]}, number{in[2], in[3]})
		return []node{z.re, z.im}
	})}
}

// ofParts returns a function of some scalars, each of which is a part of the complex type t.
func ofParts(t dtype.DType, params int, f func(b builder, in []node) []node) *kernel.Func {
	b := builder{new(graph.Graph)}
	for range params {
		b.Input(layout.Dense(dtype.RealOf(t), nil))
	}
	scalar, _ := b.Func(params, f(b, b.Inputs)) // cannot fail, as f is elementwise
	return scalar
}

// reduce returns a sum or a product.
func (w *writer) reduce(n node) value {
	x := n.Args[0]
	if n.Reducer().Folds(kernel.Mul) {
		parts := w.Reduce(product(x.Type), n.Axes(), w.flatten(n.Args)...)
		return value{number: number{parts[0], parts[1]}}
	}
	add := func(x node) node { return w.Reduce(sum(x.Type), n.Axes(), x)[0] }
	v := w.moved(n, add, add)
	v.aligned = true
	return v
}

// scan returns a running sum or product. A scan has one result, so the product is run once for each part.
func (w *writer) scan(n node) number {
	z, axis := w.planes(n.Args[0]), n.Axes()[0]
	if n.Reducer().Folds(kernel.Add) {
		return z.each(func(x node) node { return w.Scan(sum(n.Type), axis, x) })
	}
	part := func(i int) node {
		return w.GuardedScan(&graph.Guard{Careful: graph.Recipe{
			Start:   ofParts(n.Type, 2, func(_ builder, in []node) []node { return in }),
			Reducer: product(n.Type),
			Finish:  ofParts(n.Type, 4, func(_ builder, in []node) []node { return in[i : i+1] }),
		}}, axis, z.re, z.im)
	}
	return number{part(0), part(1)}
}

// contract takes four real products, or two if an operand is real. A form with three exists, but it
// loses the digits of a small imaginary part.
func (w *writer) contract(n node) number {
	x, y := w.planes(n.Args[0]), w.planes(n.Args[1])
	times := func(left, right node) node { return w.Contract(n.Contraction(), dtype.RealOf(n.Type), left, right) }
	switch {
	case isZeros(x.im):
		return y.each(func(part node) node { return times(x.re, part) })
	case isZeros(y.im):
		return x.each(func(part node) node { return times(part, y.re) })
	}
	return number{w.sub(times(x.re, y.re), times(x.im, y.im)), w.add(times(x.re, y.im), times(x.im, y.re))}
}

func isZeros(x node) bool { return x.Number() != nil && x.Number().Scalar().Float() == 0 }
