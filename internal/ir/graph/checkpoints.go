package graph

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/layout"
)

// checkpointed adds a loop of n steps as a loop over about √n blocks of about √n steps, and then one over the steps
// that are left. A gradient keeps only the carries between blocks, and the residuals of the block that it is in.
func (g *Graph) checkpointed(l Loop, args []*Node) []*Node {
	n, origin := l.Steps, g.Origin
	size := int(math.Sqrt(float64(n)))
	if l.Keep = KeepCostly; size < 2 {
		return g.Loop(&l, args...)
	}
	blocks, left := n/size, n%size
	blocksAt, leftAt := 0, n-left
	if l.Reverse {
		blocksAt, leftAt = left, 0
	}
	outerArgs, leftArgs, layouts := slices.Clone(args), slices.Clone(args), Layouts(args)
	for i := l.Carries; l.IsSliced(i); i++ {
		x := args[i]
		layouts[i] = layout.Dense(x.Type, slices.Concat(layout.Shape{size}, x.Shape[1:]))
		outerArgs[i] = g.Reshape(g.View(x, layout.Stretch(x.Shape, 0, blocksAt, n-left)), slices.Concat(layout.Shape{blocks}, layouts[i].Shape))
		leftArgs[i] = g.View(x, layout.Stretch(x.Shape, 0, leftAt, left))
	}
	outer := l
	outer.Body, outer.Steps, outer.Keep = NewBody(layouts), blocks, KeepCarries
	outer.Origin, l.Steps = origin, size
	outer.Outputs = outer.Loop(&l, outer.Inputs...)
	inBlocks := g.Loop(&outer, outerArgs...)

	copy(leftArgs, inBlocks[:l.Carries])
	l.Steps = left
	results := g.Loop(&l, leftArgs...)
	for slot := l.Carries; slot < len(results); slot++ {
		rest := results[slot]
		shape := slices.Concat(layout.Shape{n}, rest.Shape[1:])
		first, second := layout.Stretch(shape, 0, blocksAt, n-left), layout.Stretch(shape, 0, leftAt, left)
		if results[slot] = g.Reshape(inBlocks[slot], first.Shape); left > 0 {
			results[slot] = g.Assemble(shape, []*Node{results[slot], rest}, []Part{PartOf(rest.Type, shape, first), PartOf(rest.Type, shape, second)})
		}
	}
	return results
}
