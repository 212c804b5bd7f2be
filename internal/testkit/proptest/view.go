package proptest

import (
	"fmt"
	"slices"

	"github.com/weft/weft"
)

// rearrange applies an op that only moves x's elements.
func (g *generator) rearrange(x *node, text string, run func(*weft.Array) *weft.Array, want func(tensor) tensor) *node {
	return g.apply(step{
		text: "%s." + text,
		view: true,
		run:  unary(run),
		want: func(in []tensor) expectation { return exactly(want(in[0])) },
	}, x)
}

func (g *generator) transpose(x *node, axes []int) *node {
	given := g.spell(axes, len(axes))
	return g.rearrange(x, fmt.Sprint("Transpose", given),
		func(x *weft.Array) *weft.Array { return x.Transpose(given...) },
		func(x tensor) tensor { return x.transpose(axes) })
}

func (g *generator) permute(x *node) *node { return g.transpose(x, g.Perm(len(x.shape))) }

func (g *generator) flip(x *node) *node {
	axes := g.axes(len(x.shape))
	return g.rearrange(x, fmt.Sprint("Flip", axes),
		func(x *weft.Array) *weft.Array { return x.Flip(axes...) },
		func(x tensor) tensor {
			return x.remap(x.shape, func(from, index []int) {
				for a, i := range index {
					from[a] = either(len(axes) == 0 || hasAxis(axes, a, len(index)), x.shape[a]-1-i, i)
				}
			})
		})
}

func (g *generator) broadcastTo(x *node, shape []int) *node {
	return g.rearrange(x, fmt.Sprint("BroadcastTo", shape),
		func(x *weft.Array) *weft.Array { return x.BroadcastTo(shape...) },
		func(x tensor) tensor { return tabulate(x.typ, shape, x.at) })
}

func (g *generator) stretch(x *node) *node {
	if shape, _ := broadcast(x.shape, g.related(x.shape)); g.fits(shape) {
		return g.broadcastTo(x, shape)
	}
	return x
}

func (g *generator) expandDims(x *node, axis int) *node {
	return g.rearrange(x, fmt.Sprintf("ExpandDims(%d)", axis),
		func(x *weft.Array) *weft.Array { return x.ExpandDims(axis) },
		func(x tensor) tensor { return x.reshape(slices.Insert(slices.Clone(x.shape), axis, 1)) })
}

func (g *generator) expand(x *node) *node {
	if len(x.shape) >= maxRank {
		return x
	}
	return g.expandDims(x, g.IntN(len(x.shape)+1))
}

func (g *generator) squeeze(x *node) *node {
	return g.rearrange(x, "Squeeze()",
		func(x *weft.Array) *weft.Array { return x.Squeeze() },
		func(x tensor) tensor {
			return x.reshape(slices.DeleteFunc(slices.Clone(x.shape), func(n int) bool { return n == 1 }))
		})
}

func (g *generator) reshapeTo(x *node, shape []int) *node {
	given := slices.Clone(shape)
	if len(shape) > 0 && size(shape) > 0 && g.chance(3) {
		given[g.IntN(len(given))] = -1
	}
	return g.rearrange(x, fmt.Sprint("Reshape", given),
		func(x *weft.Array) *weft.Array { return x.Reshape(given...) },
		func(x tensor) tensor { return x.reshape(shape) })
}

func (g *generator) reshape(x *node) *node { return g.reshapeTo(x, g.regroup(x.shape)) }

// regroup returns another shape of the same size, which often keeps some lengths.
func (g *generator) regroup(shape []int) []int {
	var factors []int
	for _, n := range shape {
		for p := 2; p*p <= n; p++ {
			for ; n%p == 0 && g.chance(2); n /= p {
				factors = append(factors, p)
			}
		}
		factors = append(factors, n)
	}
	if g.chance(3) {
		g.Shuffle(len(factors), func(i, j int) { factors[i], factors[j] = factors[j], factors[i] })
	}
	var regrouped []int
	for _, n := range factors {
		if len(regrouped) == 0 || len(regrouped) < maxRank && g.chance(2) {
			regrouped = append(regrouped, n)
		} else {
			regrouped[len(regrouped)-1] *= n
		}
	}
	return regrouped
}

// view applies any op that copies nothing.
func (g *generator) view(x *node) *node {
	views := []func(*node) *node{
		g.permute, g.permute, g.slice, g.slice, g.reshape, g.reshape, g.flip, g.stretch, g.expand, g.squeeze,
	}
	return pick(g, views)(x)
}
