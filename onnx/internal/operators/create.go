package operators

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

var createOps = []op{
	{Name: "Constant", Inputs: exactly(0), Bind: func(n *node) convert.Func { // any other has become a constant by now
		n.Failf("it must have exactly one value")
		return nil
	}},
	{Name: "ConstantOfShape", Since: 9, Bind: bindConstantOfShape},
	{Name: "Range", Since: 11, Inputs: exactly(3), Bind: bindRange},
	{Name: "EyeLike", Since: 9, Bind: bindEyeLike},
	{Name: "Trilu", Since: 14, Inputs: between(1, 2), Bind: bindTrilu},
	{Name: "OneHot", Since: 9, Inputs: exactly(3), Bind: bindOneHot},
}

func bindConstantOfShape(n *node) convert.Func {
	fill := dtype.Scalar{Type: weft.Float32}
	if t := n.Tensor("value"); t != nil && t.Size() != 1 {
		n.Failf("its value must have one element, but has %d", t.Size())
	} else if t != nil {
		fill = n.Scalars(t)[0]
	}
	return func(c *call) {
		if dims := c.Lengths(0); isShort(dims) && convert.IsKnowable(fill.Type) {
			elements := slices.Repeat([]length.Int{length.Of(fill.Int())}, int(length.Product(dims).Exact()))
			c.ReturnValue(convert.Known(fill.Type, len(dims), elements...))
		} else {
			c.ReturnValue(c.Padded(c.Runtime().Full(fill.Type, fill, c.Capacities(dims)...), dims))
		}
	}
}

func bindRange(n *node) convert.Func {
	precision := weft.Float32 // in which halves are computed
	if n.Opset >= 27 {
		precision = n.Type("stash_type", precision)
	}
	return func(c *call) {
		start, limit, step := c.Single(0), c.Single(1), c.Single(2)
		t := numbers.check(c, start, limit, step)
		wide := t
		if dtype.IsHalf(t) {
			wide = precision
		}
		count := rangeLength(c, start, limit, step)
		x := as(c.Runtime().Arange(weft.Int64, c.Capacities([]length.Int{count})[0]), wide)
		if s, ok := step.Number(); !ok || s.Float() != 1 {
			x = x.Mul(as(c.Raw(step), wide))
		}
		if s, ok := start.Number(); !ok || s.Float() != 0 {
			x = x.Add(as(c.Raw(start), wide))
		}
		c.ReturnValue(c.Padded(as(x, t), []length.Int{count}))
	}
}

// rangeLength counts the elements of a range. It needs only their span on the host, so a range that moves is compiled once.
func rangeLength(c *call, start, limit, step *value) length.Int {
	by := c.Scalars(step)[0].Float()
	if by == 0 {
		c.Failf(weft.ErrArgument, "the step is 0")
	}
	first, knowsFirst := start.Known()
	end, knowsEnd := limit.Known()
	var span float64
	switch {
	case knowsFirst && knowsEnd && by == 1:
		return c.Max(end[0].Minus(first[0]), zero)
	case start.Type.IsFloat():
		span = c.Scalars(limit)[0].Float() - c.Scalars(start)[0].Float()
	case knowsFirst && knowsEnd, start.Source() == convert.Constants:
		span = float64(c.Scalars(limit)[0].Int() - c.Scalars(start)[0].Int())
	default:
		span = c.Scalars(convert.Of(as(c.Raw(limit), weft.Int64).Sub(as(c.Raw(start), weft.Int64))))[0].Float()
	}
	count := math.Ceil(span / by)
	if !(count <= layout.MaxSize) {
		c.Failf(weft.ErrShape, "the range has %v elements", count)
	}
	return length.Of(int64(max(count, 0)))
}

// diagonals returns, for each element of a matrix, the number of its diagonal. The main one is 0.
func diagonals(c *call, rows, columns int) *array {
	return c.Runtime().Arange(weft.Int64, columns).Sub(c.Runtime().Arange(weft.Int64, rows).ExpandDims(1))
}

func bindEyeLike(n *node) convert.Func {
	stated, k := n.Type("dtype", 0), n.Int("k", 0)
	return func(c *call) {
		v, t := c.Value(0), stated
		if t == 0 {
			t = v.Type
		}
		if v.Rank() != 2 {
			c.Failf(weft.ErrShape, "it takes a matrix, not %v", c.Shape(v.Dims()))
		}
		shape := c.Capacities(v.Dims())
		c.ReturnRows(v, diagonals(c, shape[0], shape[1]).Equal(k).AsType(t))
	}
}

func bindTrilu(n *node) convert.Func {
	keeps := (*array).LessEqual
	if n.Bool("upper", true) {
		keeps = (*array).GreaterEqual
	}
	return func(c *call) {
		v := c.Value(0)
		needMinRank(c, v, 2)
		var k weft.Operand = 0
		if c.Has(1) {
			integers.check(c, c.Value(1))
			k = c.Raw(c.Single(1))
		}
		x := c.Raw(v)
		c.ReturnRows(v, weft.Where(keeps(diagonals(c, x.Dim(-2), x.Dim(-1)), k), x, c.Runtime().Zeros(v.Type)))
	}
}

func bindOneHot(n *node) convert.Func {
	stated, wraps := n.Int("axis", -1), n.Opset >= 11
	return func(c *call) {
		v, choices := c.Value(0), c.In(2)
		axis, depth := c.Axis(stated, v.Rank()+1), c.Scalars(c.Single(1))[0].To(weft.Int64).Int()
		if choices.Size() != 2 || depth < 1 {
			c.Failf(weft.ErrArgument, "it needs 2 values and a positive depth, not %d and %d", choices.Size(), depth)
		}
		indices := as(c.Raw(v), weft.Int64)
		if wraps {
			indices = weft.Where(indices.Less(0), indices.Add(depth), indices)
		}
		classes := positionsAlong(c, int(depth), axis, v.Rank()+1)
		choices = choices.Reshape(2)
		y := weft.Where(indices.ExpandDims(axis).Equal(classes), choices.Slice(weft.At(1)), choices.Slice(weft.At(0)))
		c.ReturnValue(c.Padded(y, slices.Insert(v.Dims(), axis, length.Of(depth))))
	}
}
