package operators

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

var sliceOps = []op{
	{Name: "Slice", Inputs: between(1, 5), Bind: bindSlice},
	{Name: "Split", Inputs: between(1, 2), Outputs: atLeast(0), Bind: bindSplit},
	{Name: "Concat", Inputs: atLeast(1), Bind: bindConcat},
}

func bindSlice(n *node) convert.Func {
	if n.Opset < 10 {
		if n.Require("starts", "ends"); n.Inputs() > 1 {
			n.Failf("the bounds are attributes until opset 10, and cannot be inputs")
		}
		starts, ends, axes := length.List(n.Ints("starts")), length.List(n.Ints("ends")), n.Ints("axes")
		return func(c *call) { c.ReturnValue(sliced(c, c.Value(0), starts, ends, axes, nil)) }
	} else if n.Input(1) == nil || n.Input(2) == nil {
		n.Failf("it lacks its starts or its ends")
	}
	return func(c *call) {
		axes, steps := c.Ints(3), c.Ints(4)
		_, knowsStarts := c.Value(1).Known()
		if !knowsStarts && c.Value(1).Source() != convert.Constants && !slices.ContainsFunc(steps, func(n int) bool { return n != 1 }) {
			c.Return(movingWindow(c, axes))
		} else {
			c.ReturnValue(sliced(c, c.Value(0), c.Lengths(1), c.Lengths(2), axes, steps))
		}
	}
}

// sliceAxes checks the lists of a Slice, which has some number of starts and of ends.
func sliceAxes(c *call, axes []int, starts, ends int) []int {
	if axes == nil {
		axes = layout.Span(0, min(starts, layout.MaxRank+1))
	}
	if starts != len(axes) || ends != len(axes) {
		c.Failf(weft.ErrShape, "there are %d starts, %d ends and %d axes", starts, ends, len(axes))
	}
	return c.Axes(axes, c.Value(0).Rank())
}

func sliced(c *call, v *value, starts, ends []length.Int, axes, steps []int) *value {
	if axes = sliceAxes(c, axes, len(starts), len(ends)); steps == nil {
		steps = slices.Repeat([]int{1}, len(axes))
	} else if len(steps) != len(axes) || slices.Contains(steps, 0) {
		c.Failf(weft.ErrArgument, "the steps %v must not be 0, and there must be %d", steps, len(axes))
	}
	for i, axis := range axes {
		n, step := v.Dim(axis), min(max(steps[i], -layout.MaxSize), layout.MaxSize)
		if step > 0 {
			start := position(c, starts[i], n, zero, n)
			v = sliceAxis(c, v, axis, start, c.Max(position(c, ends[i], n, zero, n).Minus(start), zero), step)
			continue
		}
		last := n.Minus(one)
		start, end := position(c, starts[i], n, zero, last), position(c, ends[i], n, length.Of(-1), last)
		v = sliceAxis(c, v, axis, start, c.Max(start.Minus(end), zero), step)
	}
	return v
}

// position resolves one that may count from the end of an axis of length n, and keeps it between two bounds.
func position(c *call, p, n, low, high length.Int) length.Int {
	if constant, ok := p.Constant(); ok {
		p = length.Of(min(max(constant, -2*layout.MaxSize), 2*layout.MaxSize))
	}
	if !c.AtMost(zero, p) {
		p = p.Plus(n)
	}
	return c.Min(c.Max(p, low), high)
}

// sliceAxis returns every step-th element of a span of an axis. With a negative step, the span runs down from start.
func sliceAxis(c *call, v *value, axis int, start, span length.Int, step int) *value {
	dims := v.Dims()
	if dims[axis] = span; step != 1 {
		stride := int64(max(step, -step))
		dims[axis] = length.Of((span.Exact() + stride - 1) / stride)
	}
	if start == zero && dims[axis] == v.Dim(axis) {
		return v
	} else if known, ok := v.Known(); ok {
		picked := make([]length.Int, dims[0].Exact())
		for i := range picked {
			picked[i] = known[int(start.Exact())+i*step]
		}
		return convert.Known(v.Type, 1, picked...)
	}
	x := c.Raw(v)
	switch size := c.Capacities(dims)[axis]; {
	case size == 0:
		x = convert.Resize(x, axis, 0)
	case start.IsVariable() && step == 1:
		x = convert.Resize(x, axis, max(x.Dim(axis), int(c.Capacity(start))+size))
		x = convert.Along(x, axis, weft.RangeAt(c.Length(start, weft.Int64), size))
	default:
		x = convert.Along(x, axis, weft.From(int(start.Exact())).Step(step))
	}
	return c.Padded(x, dims)
}

// movingWindow is Slice for starts that depend on the model's inputs. Only the lengths of the result
// are needed on the host, so a window that moves through an array is compiled once.
func movingWindow(c *call, axes []int) *array {
	integers.check(c, c.Value(1), c.Value(2))
	x, starts, ends := c.In(0), as(c.In(1), weft.Int64).Reshape(-1), as(c.In(2), weft.Int64).Reshape(-1)
	for i, axis := range sliceAxes(c, axes, starts.Size(), ends.Size()) {
		resolve := func(all *array) *array {
			p := all.Slice(weft.At(i))
			return weft.Where(p.Less(0), p.Add(x.Dim(axis)), p).Clip(0, x.Dim(axis))
		}
		start := resolve(starts)
		size := c.Scalars(convert.Of(resolve(ends).Sub(start).Maximum(0)))[0]
		x = convert.Along(x, axis, weft.RangeAt(start, int(size.Int())))
	}
	return x
}

func bindSplit(n *node) convert.Func {
	stated, parts, uneven := n.Int("axis", 0), n.Listed(), n.Has("num_outputs")
	if n.Int("num_outputs", parts) != parts || parts == 0 {
		n.Failf("num_outputs is %d, but it has %d outputs", n.Int("num_outputs", 1), parts)
	}
	sizes := func(c *call) []length.Int { return c.Lengths(1) }
	if n.Opset < 13 {
		if list := intsOperand(n, "split", 13)(nil); list != nil {
			sizes = func(*call) []length.Int { return length.List(list) }
		}
	}
	return func(c *call) {
		v, lengths := c.Value(0), sizes(c)
		axis := c.Axis(stated, v.Rank())
		if len(lengths) == 0 {
			total := int(v.Dim(axis).Exact())
			if !uneven && total%parts != 0 {
				c.Failf(weft.ErrShape, "a length of %d does not split into %d equal parts", total, parts)
			}
			for size := (total + parts - 1) / parts; len(lengths) < parts; total -= min(size, total) {
				lengths = append(lengths, length.Of(min(size, total)))
			}
		} else if len(lengths) != parts {
			c.Failf(weft.ErrShape, "there are %d lengths for %d outputs", len(lengths), parts)
		}
		c.ReturnValue(split(c, v, axis, lengths)...)
	}
}

// split cuts an axis into parts, whose lengths must add up to its own.
func split(c *call, v *value, axis int, lengths []length.Int) (parts []*value) {
	start := zero
	for _, n := range lengths {
		if !c.AtMost(zero, n) || !c.AtMost(n, v.Dim(axis).Minus(start)) {
			start = length.Of(math.MinInt32)
			break
		}
		parts, start = append(parts, sliceAxis(c, v, axis, start, n, 1)), start.Plus(n)
	}
	if !c.Equal(start, v.Dim(axis)) {
		c.Failf(weft.ErrShape, "the lengths %v do not add up to axis %d of shape %v", c.Shape(lengths), axis, c.Shape(v.Dims()))
	}
	return parts
}

func bindConcat(n *node) convert.Func {
	n.Require("axis")
	axis := n.Int("axis", 0)
	return func(c *call) { c.ReturnValue(concat(c, c.Values(0), axis)) }
}

func concat(c *call, values []*value, axis int) *value {
	t, dims := c.SameType(values...), values[0].Dims()
	axis = c.Axis(axis, len(dims))
	var elements []length.Int
	total, allKnown := zero, true
	for _, v := range values {
		own := v.Dims()
		if len(own) == len(dims) {
			total, own[axis] = total.Plus(own[axis]), dims[axis]
		}
		if !slices.EqualFunc(own, dims, c.Equal) {
			c.Failf(weft.ErrShape, "cannot join %v and %v along axis %d", c.Shape(values[0].Dims()), c.Shape(v.Dims()), axis)
		}
		known, ok := v.Known()
		dims, elements, allKnown = c.BroadcastDims(dims, own), append(elements, known...), allKnown && ok
	}
	if allKnown && len(elements) <= convert.MaxKnown {
		return convert.Known(t, 1, elements...)
	}
	arrays := make([]*array, len(values))
	for i, v := range values {
		dims[axis] = v.Dim(axis)
		arrays[i] = c.Fit(v, dims)
	}
	// A part that follows padding is written again, where the true lengths before it end.
	x, start, placed := weft.Concat(axis, arrays...), zero, 0
	for i, v := range values {
		if start != length.Of(placed) {
			at := append(make([]weft.Index, axis), weft.RangeAt(c.Length(start, weft.Int64), arrays[i].Dim(axis)))
			x = x.SetAt(arrays[i], at...)
		}
		start, placed = start.Plus(v.Dim(axis)), placed+arrays[i].Dim(axis)
	}
	dims[axis] = total
	return c.Padded(x, dims)
}
