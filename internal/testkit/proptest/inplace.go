package proptest

import (
	"fmt"
	"slices"

	"github.com/weft/weft"
)

// This file makes the programs that tempt a compiler to update an array in place, both
// where it may and where the old elements are still needed.

// updateChain updates an array several times over. The array starts as an input, which
// may be donated, or as an intermediate.
func (g *generator) updateChain() {
	x := g.recent()
	switch g.IntN(4) {
	case 0:
		x = g.input(x.shape)
	case 1:
		x = g.elementwise(elementwiseOp(pick(g, everyday)), x)
	}
	kinds := []func(*node) *node{g.update, g.update, g.updateFromSamePart, g.updateFromOverlap, g.updateFromWhole}
	for range 1 + g.IntN(4) {
		old := x
		x = pick(g, kinds)(old)
		switch g.IntN(12) {
		case 0: // the old value is a result too
			g.wanted = append(g.wanted, old)
		case 1: // so is a view of it
			g.wanted = append(g.wanted, g.view(old))
		case 2: // the old value is read after the update
			x = g.elementwise(elementwiseOp("Add"), x, old)
		case 3: // one operand has two updates
			g.wanted, x = append(g.wanted, x), pick(g, kinds)(old)
		case 4: // the next update is of a view
			x = g.view(x)
		}
	}
}

// changed returns x, or the result of an elementwise op on x that has the same shape.
func (g *generator) changed(x *node) *node {
	if g.chance(2) {
		return x
	}
	return g.apply(elementwiseOp(pick(g, []string{"Add", "Mul"})).step(), x, number(g.number(x.typ)))
}

// updateFromSamePart is like x[i] = 2*x[i]. With index arrays, i may name an element twice.
func (g *generator) updateFromSamePart(x *node) *node {
	entries, by := g.anyIndex(x)
	part := g.apply(indexStep(entries), append([]*node{x}, by...)...)
	return g.updateWith(g.anyUpdate(), x, entries, by, g.changed(part))
}

// updateFromOverlap is like x[1:] = x[:-1]: it reads one window of x and writes another.
func (g *generator) updateFromOverlap(x *node) *node {
	from, to := make([]entry, len(x.shape)), make([]entry, len(x.shape))
	for a, n := range x.shape {
		length := either(g.chance(2), n, max(n-1-g.IntN(1+g.IntN(n+1)), min(n, 1)))
		from[a], to[a] = g.stretchOf(n, length), g.stretchOf(n, length)
	}
	return g.updateWith(g.anyUpdate(), x, to, nil, g.changed(g.apply(indexStep(from), x)))
}

// stretchOf returns a slice that takes length evenly spaced positions of an axis of length n.
func (g *generator) stretchOf(n, length int) entry {
	if length == 0 {
		return stride(n, new(0), new(0), 1)
	}
	step := either(2*length <= n && g.chance(3), 2, 1)
	span := (length-1)*step + 1
	lo := g.IntN(n - span + 1)
	if g.chance(8) {
		return stride(n, new(lo+span-1), new(lo-1-n), -step)
	}
	return stride(n, &lo, new(lo+span), step)
}

// updateFromWhole is like x[:] = x[::-1]: each value comes from elsewhere in x.
func (g *generator) updateFromWhole(x *node) *node {
	var from *node
	switch choice := g.IntN(4); {
	case choice == 0:
		from = g.flip(x)
	case choice == 1 || size(x.shape) == 0:
		from = g.reshapeTo(g.permute(x), x.shape)
	case choice == 2: // x[i] = x, which permutes the rows if i does
		if len(x.shape) > 0 {
			rows := g.apply(conversion(weft.Int32).step(), g.withShape(x.shape[:1]))
			rows = g.apply(elementwiseOp("Mod").step(), rows, number(x.shape[0]))
			return g.updateWith(g.anyUpdate(), x, []entry{{text: "%s", by: true}}, []*node{rows}, g.changed(x))
		}
		from = x
	default:
		c := g.reduceConfig(x)
		c.KeepDims = true
		from = g.reduce(x, c)
	}
	return g.updateWith(g.anyUpdate(), x, nil, nil, g.changed(from))
}

// sumOfPadded adds up parts that each lie somewhere in an array of zeros, as the gradient
// of several slices of one array does. The parts may overlap.
func (g *generator) sumOfPadded() {
	like := g.recent()
	var sum *node
	if g.chance(4) {
		sum = like
	}
	for range 2 + g.IntN(3) {
		term := g.paddedPart(like)
		if g.chance(12) {
			g.wanted = append(g.wanted, term)
		}
		if sum != nil {
			term = g.elementwise(elementwiseOp("Add"), sum, term)
		}
		sum = term
	}
}

// paddedPart returns an array with the shape of like, which is zero outside one slice.
func (g *generator) paddedPart(like *node) *node {
	pads := len(like.shape) > 0 && g.chance(2)
	entries, c := make([]entry, len(like.shape)), weft.PadConfig{}
	shape := slices.Clone(like.shape)
	for a, n := range like.shape {
		shape[a] = either(g.chance(2), n, min(n, 1+g.IntN(1+g.IntN(n+1))))
		before := g.IntN(n - shape[a] + 1)
		c.Widths = append(c.Widths, [2]int{before, n - shape[a] - before})
		entries[a] = either(pads, stride(n, &before, new(before+shape[a]), 1), g.stretchOf(n, shape[a]))
	}
	var part *node
	if g.chance(2) {
		part = g.changed(g.apply(indexStep(entries), like))
	} else {
		part = g.withShape(shape)
	}
	if !pads {
		return g.updateWith(pick(g, updates[:2]), g.full(part.typ, 0, like.shape), entries, nil, part)
	}
	return g.apply(step{
		text: fmt.Sprintf("Pad(%%s, %v)", c.Widths),
		run:  unary(func(x *weft.Array) *weft.Array { return x.Pad(c) }),
		want: func(in []tensor) expectation {
			zeros := tabulate(in[0].typ, like.shape, func([]int) scalar { return scalar{Type: in[0].typ} })
			for i, at := range reached(like.shape, entries, nil).data {
				zeros.data[at.Int()] = in[0].data[i]
			}
			return exactly(zeros)
		},
	}, part)
}
