package operators

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

var shapeOps = []op{
	{Name: "Identity", Bind: plain(func(c *call) { c.ReturnValue(c.Any(0)) })},
	{Name: "Shape", Bind: bindShape},
	{Name: "Size", Bind: bindSize},
	{Name: "Reshape", Inputs: exactly(2), Bind: movingLabels(bindReshape)},
	{Name: "Flatten", Bind: movingLabels(bindFlatten)},
	{Name: "Squeeze", Inputs: between(1, 2), Bind: movingLabels(bindSqueeze)},
	{Name: "Unsqueeze", Inputs: between(1, 2), Bind: movingLabels(bindUnsqueeze)},
	{Name: "Transpose", Bind: bindTranspose},
	{Name: "Expand", Since: 8, Inputs: exactly(2), Bind: plain(expand)},
	{Name: "Tile", Inputs: exactly(2), Bind: plain(tile)},
}

// dimsOperand is for an op that needs only the lengths of its input. If that is a constant, it is not loaded for this.
func dimsOperand(n *node) func(*call) []length.Int {
	if t := n.Constant(0); t != nil {
		dims := length.List(t.Shape)
		n.SetInput(0, nil)
		return func(*call) []length.Int { return dims }
	}
	return func(c *call) []length.Int { return c.Value(0).Dims() }
}

func bindShape(n *node) convert.Func {
	start, end, operand := n.Int("start", 0), n.Int("end", math.MaxInt), dimsOperand(n)
	return func(c *call) {
		dims := operand(c)
		clip := func(axis int) int {
			if axis < 0 {
				axis += len(dims)
			}
			return min(max(axis, 0), len(dims))
		}
		c.ReturnValue(convert.Known(weft.Int64, 1, dims[clip(start):max(clip(start), clip(end))]...))
	}
}

func bindSize(n *node) convert.Func {
	operand := dimsOperand(n)
	return func(c *call) { c.ReturnValue(convert.Known(weft.Int64, 0, length.Product(operand(c)))) }
}

// bindReshape reads whether a length of 0 means that, or else copies the input's.
func bindReshape(n *node) convert.Func {
	allowsZero := n.Bool("allowzero", false)
	return func(c *call) {
		v, dims, free := c.Value(0), c.Lengths(1), -1
		stated := c.Shape(dims)
		for i, d := range dims {
			switch {
			case d == zero && !allowsZero && i < v.Rank():
				dims[i] = v.Dim(i)
			case d == length.Of(-1) && free < 0:
				free, dims[i] = i, one
			case d == zero && !allowsZero, !c.AtMost(zero, d):
				c.Failf(weft.ErrShape, "cannot reshape %v into %v", c.Shape(v.Dims()), stated)
			}
		}
		if free >= 0 {
			c.Check(c.Shape(dims).Check())
			if rest := c.Shape(dims).Size(); rest == 0 || c.Shape(v.Dims()).Size()%rest != 0 {
				c.Failf(weft.ErrShape, "cannot reshape %v into %v", c.Shape(v.Dims()), stated)
			}
			dims[free] = remainder(v.Dims(), dims)
		}
		c.ReturnValue(c.Reshaped(v, dims))
	}
}

// remainder divides the product of some lengths by that of others. Variables that both have cancel first.
func remainder(all, others []length.Int) length.Int {
	divisor := one
	for _, d := range others {
		if i := slices.Index(all, d); i >= 0 {
			all = slices.Delete(all, i, i+1)
		} else {
			divisor = divisor.Times(d)
		}
	}
	return length.Product(all).Quot(divisor)
}

func bindFlatten(n *node) convert.Func {
	stated := n.Int("axis", 1)
	return func(c *call) {
		v, axis := c.Value(0), stated
		if axis != v.Rank() {
			axis = c.Axis(axis, v.Rank())
		}
		c.ReturnValue(c.Reshaped(v, []length.Int{length.Product(v.Dims()[:axis]), length.Product(v.Dims()[axis:])}))
	}
}

func bindSqueeze(n *node) convert.Func {
	stated := intsOperand(n, "axes", 13)
	return func(c *call) {
		v := c.Value(0)
		axes, dims := c.Axes(stated(c), v.Rank()), []length.Int{}
		for axis, d := range v.Dims() {
			if named := slices.Contains(axes, axis); named && d != one {
				c.Failf(weft.ErrShape, "axis %d of shape %v does not have length 1", axis, c.Shape(v.Dims()))
			} else if !named && (len(axes) > 0 || d != one) {
				dims = append(dims, d)
			}
		}
		c.ReturnValue(c.Reshaped(v, dims))
	}
}

func bindUnsqueeze(n *node) convert.Func {
	stated := intsOperand(n, "axes", 13)
	return func(c *call) {
		v, axes := c.Value(0), stated(c)
		if axes == nil {
			c.Failf(weft.ErrArgument, "it has no axes")
		}
		dims := v.Dims()
		for _, axis := range slices.Sorted(slices.Values(c.Axes(axes, v.Rank()+len(axes)))) {
			dims = slices.Insert(dims, axis, one)
		}
		c.ReturnValue(c.Reshaped(v, dims))
	}
}

func bindTranspose(n *node) convert.Func {
	stated := n.Ints("perm")
	return func(c *call) {
		order := stated
		if order == nil {
			order = layout.Span(0, c.Value(0).Rank())
			slices.Reverse(order)
		}
		c.ReturnValue(transposed(c, c.Value(0), order))
	}
}

func transposed(c *call, v *value, order []int) *value {
	if order = c.Axes(order, v.Rank()); len(order) != v.Rank() {
		c.Failf(weft.ErrShape, "the order %v does not suit shape %v", order, c.Shape(v.Dims()))
	} else if slices.IsSorted(order) {
		return v
	}
	result := c.Padded(c.Raw(v).Transpose(order...), layout.ForAxes(v.Dims(), order))
	if e, ok := v.Note.(encoding); ok {
		result.Note = e.transpose(c, order)
	}
	return result
}

func expand(c *call) {
	v, shape := c.Value(0), c.Lengths(1)
	c.Capacities(shape)
	dims := c.BroadcastDims(v.Dims(), shape)
	if known, ok := v.Known(); ok && len(known) == 1 && isShort(dims) {
		c.ReturnValue(convert.Known(v.Type, len(dims), slices.Repeat(known, int(length.Product(dims).Exact()))...))
		return
	}
	c.ReturnValue(c.Padded(c.Fit(v, dims).BroadcastTo(c.Capacities(dims)...), dims))
}

// isShort reports whether a tensor of integers with some lengths could be known on the host.
func isShort(dims []length.Int) bool {
	if len(dims) != 1 {
		return len(dims) == 0
	}
	n, ok := dims[0].Constant()
	return ok && n >= 0 && n <= convert.MaxKnown
}

// tile repeats each axis. It broadcasts a new axis before each, and joins the two.
func tile(c *call) {
	v, repeats := c.Value(0), c.Lengths(1)
	if len(repeats) != v.Rank() {
		c.Failf(weft.ErrShape, "there are %d repeats for shape %v", len(repeats), c.Shape(v.Dims()))
	}
	var single, repeated, dims []length.Int
	for axis, d := range v.Dims() {
		if repeats[axis] != one {
			single, repeated = append(single, one), append(repeated, repeats[axis])
		}
		single, repeated, dims = append(single, d), append(repeated, d), append(dims, d.Times(repeats[axis]))
	}
	x := c.Raw(c.Reshaped(v, single)).BroadcastTo(c.Capacities(repeated)...)
	c.ReturnValue(c.Reshaped(c.Padded(x, repeated), dims))
}
