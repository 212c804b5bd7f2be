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

var reductionOps = []op{
	reduction{name: "ReduceSum", merge: weft.ReduceSum, rule: length.Int.Plus}.row(13),
	reduction{name: "ReduceProd", merge: weft.ReduceProd, rule: length.Int.Times}.row(18),
	reduction{name: "ReduceMean", merge: weft.ReduceMean}.row(18),
	reduction{name: "ReduceMax", merge: weft.ReduceMax}.row(18),
	reduction{name: "ReduceMin", merge: weft.ReduceMin}.row(18),
	reduction{name: "ReduceLogSumExp", limits: integerLimit, merge: weft.ReduceLogSumExp, before: asFloat}.row(18),
	reduction{name: "ReduceLogSum", limits: integerLimit, merge: weft.ReduceSum, before: asFloat, after: (*array).Log}.row(18),
	reduction{name: "ReduceL1", merge: weft.ReduceSum, before: (*array).Abs}.row(18),
	reduction{name: "ReduceL2", limits: integerLimit, merge: weft.ReduceSum, before: func(x *array) *array { return asFloat(x).Square() }, after: (*array).Sqrt}.row(18),
	reduction{name: "ReduceSumSquare", merge: weft.ReduceSum, before: (*array).Square}.row(18),
	{Name: "ArgMax", Bind: bindArg((*array).ArgMax, weft.ReduceMax)},
	{Name: "ArgMin", Bind: bindArg((*array).ArgMin, weft.ReduceMin)},
	{Name: "CumSum", Since: 11, Inputs: exactly(2), Bind: bindCumulative(weft.ReduceSum)},
	{Name: "CumProd", Since: 26, Inputs: exactly(2), Bind: bindCumulative(weft.ReduceProd)},
}

const integerLimit = "integers need float64 on the device"

// asFloat is for a reduction that has no meaning in integers.
func asFloat(x *array) *array {
	if x.DType().IsFloat() {
		return x
	}
	return x.AsType(weft.Float64)
}

// reduction is an op that merges elements along some axes, with optional elementwise steps before and after.
type reduction struct {
	name, limits  string
	before, after func(*array) *array
	merge         weft.ReduceOp
	rule          func(a, b length.Int) length.Int // merges known elements
}

// row takes the opset since which the axes have been an input.
func (r reduction) row(since int) op {
	return op{Name: r.name, Inputs: between(1, 2), Limits: r.limits, Bind: func(n *node) convert.Func {
		stated, keeps := intsOperand(n, "axes", since), n.Bool("keepdims", true)
		skips := n.Opset >= since && n.Bool("noop_with_empty_axes", false)
		return func(c *call) {
			v := c.Value(0)
			axes := c.Axes(stated(c), v.Rank())
			if len(axes) == 0 && !skips {
				axes = layout.Span(0, v.Rank())
			}
			dims := reducedDims(v, axes, keeps)
			if known, ok := v.Known(); ok && r.rule != nil && len(axes) > 0 {
				total := length.Of(identity(r.merge, v.Type).Int())
				for _, n := range known {
					total = r.rule(total, n)
				}
				c.ReturnValue(convert.Known(v.Type, len(dims), total))
				return
			}
			c.ReturnValue(c.Padded(as(r.apply(c, v, axes, keeps), v.Type), dims))
		}
	}}
}

// reducedDims returns the lengths that are left when some axes are reduced.
func reducedDims(v *value, axes []int, keeps bool) (dims []length.Int) {
	for axis, d := range v.Dims() {
		if !slices.Contains(axes, axis) {
			dims = append(dims, d)
		} else if keeps {
			dims = append(dims, one)
		}
	}
	return dims
}

// identity returns the element that changes nothing when it is merged.
func identity(merge weft.ReduceOp, t weft.DType) dtype.Scalar {
	switch merge {
	case weft.ReduceProd:
		return dtype.Int(1).To(t)
	case weft.ReduceMax, weft.ReduceLogSumExp:
		return dtype.Lowest(t)
	case weft.ReduceMin:
		return dtype.Highest(t)
	}
	return dtype.Int(0).To(t)
}

func (r reduction) apply(c *call, v *value, axes []int, keeps bool) *array {
	x := widened(c.Raw(v))
	if r.before != nil {
		x = r.before(x)
	}
	if len(axes) > 0 {
		x = reduce(c, c.Padded(x, v.Dims()), r.merge, axes, keeps)
	}
	if r.after != nil {
		x = r.after(x)
	}
	return x
}

// reduce merges a tensor along at least one axis, and leaves out its padding. If there is nothing to merge, it gives the identity.
func reduce(c *call, v *value, merge weft.ReduceOp, axes []int, keeps bool) *array {
	merged := layout.ForAxes(v.Dims(), axes)
	if slices.Contains(merged, zero) {
		fill := identity(merge, v.Type)
		if merge == weft.ReduceMean {
			fill = dtype.Float(math.NaN()).To(v.Type)
		}
		return c.Runtime().Full(v.Type, fill, c.Capacities(reducedDims(v, axes, keeps))...)
	}
	x, config := c.Masked(v, identity(merge, v.Type), axes...), weft.ReduceConfig{Axes: axes, KeepDims: keeps}
	if merge != weft.ReduceMean || length.Variables(merged...) == 0 && v.Type.IsFloat() {
		return x.Reduce(merge, config)
	}
	total := x.Reduce(weft.ReduceSum, config)
	return divide(total, c.Length(length.Product(merged), total.DType()))
}

func bindArg(find func(x *array, axes ...int) *array, merge weft.ReduceOp) func(*node) convert.Func {
	return func(n *node) convert.Func {
		stated, keeps, takesLast := n.Int("axis", 0), n.Bool("keepdims", true), n.Bool("select_last_index", false)
		return func(c *call) {
			v := c.Value(0)
			axis := c.Axis(stated, v.Rank())
			x := c.Masked(v, identity(merge, v.Type), axis) // padding loses even a tie, since it comes last
			if takesLast {
				x = weft.Sub(v.Dim(axis).Exact()-1, find(x.Flip(axis), axis))
			} else {
				x = find(x, axis)
			}
			if keeps {
				x = x.ExpandDims(axis)
			}
			c.ReturnValue(c.Padded(x, reducedDims(v, []int{axis}, keeps)))
		}
	}
}

func bindCumulative(merge weft.ReduceOp) func(*node) convert.Func {
	return func(n *node) convert.Func {
		exclusive, reverse := n.Bool("exclusive", false), n.Bool("reverse", false)
		return func(c *call) {
			v := c.Value(0)
			t, axis := numbers.check(c, v), c.Axis(c.Int(1, 0), v.Rank())
			x := c.Masked(v, identity(merge, t), axis)
			if reverse {
				x = x.Flip(axis)
			}
			x = convert.Resize(x.Accumulate(merge, weft.AccumulateConfig{Axis: axis, IncludeInitial: exclusive}), axis, x.Dim(axis))
			if reverse {
				x = x.Flip(axis)
			}
			c.ReturnRows(v, as(x, t))
		}
	}
}
