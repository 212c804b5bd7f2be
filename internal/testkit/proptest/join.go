package proptest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

// axis returns one of x's axes, and a spelling of it. x has at least one.
func (g *generator) axis(x *node) (axis, spelled int) {
	axis = either(g.chance(3), len(x.shape)-1, g.IntN(len(x.shape)))
	return axis, g.spell([]int{axis}, len(x.shape))[0]
}

func resized(shape []int, axis, n int) []int {
	return slices.Replace(slices.Clone(shape), axis, axis+1, n)
}

func arraysOf(in []weft.Operand) []*weft.Array {
	arrays := make([]*weft.Array, len(in))
	for i, o := range in {
		arrays[i] = o.(*weft.Array)
	}
	return arrays
}

// join concatenates or stacks a node with others.
func (g *generator) join() { g.joinTo(g.recent()) }

func (g *generator) joinTo(x *node) {
	if len(x.shape) == 0 {
		return
	}
	axis, spelled := g.axis(x)
	stacks, args, total := g.chance(3), []*node{x}, x.shape[axis]
	for range either(g.chance(20), 40, g.IntN(4)) {
		shape := resized(x.shape, axis, either(stacks || g.chance(2), x.shape[axis], g.length()))
		if total += max(shape[axis], 1); !g.fits(resized(shape, axis, total)) {
			break
		}
		args = append(args, g.withShape(shape))
	}
	g.Shuffle(len(args), func(i, j int) { args[i], args[j] = args[j], args[i] })
	name, run := "Concat", weft.Concat
	if stacks = stacks && len(x.shape) < maxRank; stacks {
		name, run, spelled = "Stack", weft.Stack, axis
	}
	g.apply(step{
		text: fmt.Sprintf("%s(%d%s)", name, spelled, strings.Repeat(", %s", len(args))),
		run:  func(in []weft.Operand) *weft.Array { return run(spelled, arraysOf(in)...) },
		want: func(in []tensor) expectation { return exactly(joined(in, axis, stacks)) },
	}, args...)
}

func joined(in []tensor, axis int, stacks bool) tensor {
	type source struct {
		tensor
		at int
	}
	var sources []source
	t := promote(in...)
	for _, x := range in {
		if x = x.cast(t); stacks {
			x = x.reshape(slices.Insert(slices.Clone(x.shape), axis, 1))
		}
		for at := range x.shape[axis] {
			sources = append(sources, source{x, at})
		}
	}
	shape := slices.Clone(in[0].shape)
	if stacks {
		shape = slices.Insert(shape, axis, 1)
	}
	return tabulate(t, resized(shape, axis, len(sources)), func(index []int) scalar {
		s := sources[index[axis]]
		return s.tensor.at(resized(index, axis, s.at))
	})
}

// extend applies an op that picks along one axis by a rule.
func (g *generator) extend() {
	x := g.recent()
	if len(x.shape) == 0 || size(x.shape) == 0 {
		return
	}
	axis, spelled := g.axis(x)
	n, k, before, after := x.shape[axis], g.IntN(4), g.IntN(7), g.IntN(20)
	var picks []int // -1 stands for a constant
	var s step
	switch choice := g.IntN(5); choice {
	case 0:
		shift := g.IntN(4*n) - 2*n
		for i := range n {
			picks = append(picks, (i-shift+2*n)%n)
		}
		s = step{text: fmt.Sprintf("Roll(%%s, %d, %d)", shift, spelled), run: unary(func(x *weft.Array) *weft.Array { return x.Roll(shift, spelled) })}
	case 1:
		counts := resized(slices.Repeat([]int{1}, len(x.shape)), axis, k)
		picks = slices.Repeat(whole(n).picks[0], k)
		s = step{text: fmt.Sprintf("Tile(%%s, %v)", counts), run: unary(func(x *weft.Array) *weft.Array { return x.Tile(counts...) })}
	case 2:
		counts, even := make([]int, n), g.chance(2)
		for i := range counts {
			counts[i] = either(even, k, g.IntN(3))
			picks = append(picks, slices.Repeat([]int{i}, counts[i])...)
		}
		s = step{text: fmt.Sprintf("Repeat(%%s, %v, %d)", counts, spelled), run: unary(func(x *weft.Array) *weft.Array {
			if even {
				return x.Repeat(k, spelled)
			}
			return x.RepeatEach(counts, spelled)
		})}
	default:
		c := weft.PadConfig{Widths: make([][2]int, len(x.shape)), Mode: either(choice == 3, weft.PadConstant, weft.PadMode(1+k))}
		if c.Widths[axis] = [2]int{before, after}; choice == 3 {
			c.Value = 1
		}
		for i := -before; i < n+after; i++ {
			picks = append(picks, padded(i, n, c.Mode))
		}
		s = step{text: fmt.Sprintf("Pad(%%s, %v)", c), run: unary(func(x *weft.Array) *weft.Array { return x.Pad(c) })}
	}
	s.want = func(in []tensor) expectation {
		x := in[0]
		return exactly(tabulate(x.typ, resized(x.shape, axis, len(picks)), func(index []int) scalar {
			if from := picks[index[axis]]; from >= 0 {
				return x.at(resized(index, axis, from))
			}
			return dtype.Int(1).To(x.typ)
		}))
	}
	if g.fits(resized(x.shape, axis, len(picks))) {
		g.apply(s, x)
	}
}

// padded brings a position back inside an axis of length n, one bounce at a time.
func padded(i, n int, mode weft.PadMode) int {
	for i < 0 || i >= n {
		switch below := i < 0; {
		case mode == weft.PadConstant:
			return -1
		case mode == weft.PadEdge || n == 1:
			i = either(below, 0, n-1)
		case mode == weft.PadReflect:
			i = either(below, -i, 2*(n-1)-i)
		case mode == weft.PadSymmetric:
			i = either(below, -1-i, 2*n-1-i)
		default:
			i += either(below, n, -n)
		}
	}
	return i
}
