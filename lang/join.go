package lang

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
)

var joins = table{
	"concat concatenate": {"arrays, axis?", concat, false},
	"append":             {"arr, values, axis?", appendValues, false},
	"stack":              {"arrays, axis?", stack, false},
	"vstack":             joining(0, func(x *array) *array { return atLeast(2, x) }),
	"column_stack":       joining(1, asColumns),
	"dstack":             joining(2, asLayers),
	"hstack":             {"tup", hstack, false},
	"unstack":            {"x, *, axis?", unstack, false},
	"split":              splitting(true),
	"array_split":        splitting(false),
	"roll":               {"x|a, shift, axis?", roll, false},
	"tile":               shaping("repetitions|reps", (*array).Tile),
	"repeat":             {"x|a, repeats, axis?", repeat, false},
	"pad":                {"x|array, pad_width, mode?, *, constant_values?", pad, false},
}

func concat(_ *weft.Runtime, a []argument) value {
	return concatOrFlat(a[1].or(integer(0)), a[0].arrays()...)
}

func appendValues(_ *weft.Runtime, a []argument) value {
	return concatOrFlat(a[2], a[0].array(), a[1].array())
}

func concatOrFlat(axis argument, arrays ...*array) *array {
	if axis.value == nil {
		return weft.Concat(0, mapped(arrays, flat)...)
	}
	return weft.Concat(axis.integer(), arrays...)
}

func stack(_ *weft.Runtime, a []argument) value {
	return weft.Stack(a[1].integerOr(0), a[0].arrays()...)
}

// joining defines a concatenation of arrays that are first given enough axes.
func joining(axis int, raise func(*array) *array) definition {
	run := func(_ *weft.Runtime, a []argument) value { return weft.Concat(axis, mapped(a[0].arrays(), raise)...) }
	return definition{"tup", run, false}
}

func asColumns(x *array) *array {
	if x.Rank() < 2 {
		return x.Reshape(x.Size(), 1)
	}
	return x
}

func asLayers(x *array) *array {
	if x.Rank() < 3 {
		return atLeast(2, x).ExpandDims(2)
	}
	return x
}

func hstack(_ *weft.Runtime, a []argument) value {
	arrays := mapped(a[0].arrays(), func(x *array) *array { return atLeast(1, x) })
	if len(arrays) > 0 && arrays[0].Rank() > 1 {
		return weft.Concat(1, arrays...)
	}
	return weft.Concat(0, arrays...)
}

func unstack(_ *weft.Runtime, a []argument) value {
	x := a[0].array()
	axis := a[1].axisOf(x, 0)
	a[0].spendParts(x.Dim(axis))
	return a[0].tuple(x.Unstack(axis)...)
}

// splitting defines a split at some positions, or into a number of sections that may have to be equal.
func splitting(equally bool) definition {
	run := func(_ *weft.Runtime, a []argument) value {
		x, cuts := a[0].array(), a[1].counts()
		axis := a[2].axisOf(x, 0)
		n := x.Dim(axis)
		if isNumber(a[1].value) {
			sections := cuts[0]
			if sections < 1 || equally && n%sections != 0 {
				a[1].fail(weft.ErrShape, "%s: cannot divide a length of %d into %d equal sections", a[1].function, n, sections)
			}
			a[1].spendParts(sections)
			cuts = mapped(layout.Span(1, sections-1), func(i int) int { return i*(n/sections) + min(i, n%sections) })
		}
		a[1].spendParts(len(cuts))
		cuts = slices.Concat([]int{0}, cuts, []int{n})
		return a[0].tuple(mapped(layout.Span(0, len(cuts)-1), func(i int) *array {
			return x.Slice(append(make([]weft.Index, axis), weft.Range(cuts[i], cuts[i+1]))...)
		})...)
	}
	return definition{"x|ary, indices_or_sections, axis?", run, false}
}

func roll(_ *weft.Runtime, a []argument) value {
	x, shifts, axes := a[0].array(), a[1].integers(), []int{0}
	shape := x.Shape()
	if a[2].value == nil {
		x = flat(x)
	} else {
		axes = a[2].integers()
	}
	pairs, err := layout.Broadcast(layout.Shape{len(shifts)}, layout.Shape{len(axes)})
	if err != nil {
		a[1].fail(weft.ErrShape, "roll: %d shifts given for %d axes", len(shifts), len(axes))
	}
	for i := range pairs[0] {
		x = x.Roll(shifts[i%len(shifts)], axes[i%len(axes)])
	}
	return x.Reshape(shape...)
}

func repeat(_ *weft.Runtime, a []argument) value {
	x, axis := alongOrFlat(a[0], a[2])
	counts := a[1].counts()
	if len(counts) == 1 {
		return x.Repeat(counts[0], axis)
	}
	return x.RepeatEach(counts, axis)
}

func pad(_ *weft.Runtime, a []argument) value {
	x := a[0].array()
	modes := []weft.PadMode{weft.PadConstant, weft.PadEdge, weft.PadReflect, weft.PadSymmetric, weft.PadWrap}
	c := weft.PadConfig{Mode: modes[a[2].choice("constant", "edge", "reflect", "symmetric", "wrap")]}
	for _, pair := range a[1].sides(x.Rank()) {
		c.Widths = append(c.Widths, [2]int{pair[0].integer(), pair[1].integer()})
	}
	if _, differ := a[3].value.(*sequence); !differ {
		c.Value = a[3].operandOrNil(x)
		return x.Pad(c)
	}
	widths := c.Widths
	for axis, values := range a[3].sides(x.Rank()) {
		for side, fill := range values {
			c.Widths, c.Value = make([][2]int, x.Rank()), fill.operand(x)
			c.Widths[axis][side] = widths[axis][side]
			x = a[3].checked("pad", x.Pad(c))
		}
	}
	return x
}

// sides stretches a value, a pair, or a pair for each axis to the last of those.
func (a argument) sides(rank int) [][2]argument {
	shape := a.nesting()
	if _, err := layout.BroadcastTo(shape, layout.Shape{max(rank, 1), 2}); err != nil {
		a.fail(weft.ErrShape, "%s: %s must be one value, one pair, or a pair for each of %d axes", a.function, a.role, rank)
	}
	leaves, width := a.leaves(nil, shape), 1
	if len(shape) > 0 {
		width = shape[len(shape)-1]
	}
	return mapped(layout.Span(0, rank), func(axis int) [2]argument {
		row := leaves[axis*width%len(leaves):]
		return [2]argument{a.with(row[0]), a.with(row[width-1])}
	})
}
