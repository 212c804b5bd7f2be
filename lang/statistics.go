package lang

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
)

var statistics = table{
	"ptp": statistic(func(x *array, c weft.ReduceConfig) *array {
		return x.Reduce(weft.ReduceMax, c).Sub(x.Reduce(weft.ReduceMin, c))
	}),
	"average":    {"x|a, axis?, weights?, *, keepdims?", average, false},
	"median":     {"x|a, axis?, *, keepdims?", median, true},
	"quantile":   quantiles(1),
	"percentile": quantiles(100),

	"nansum":  statistic(nanSum),
	"nanprod": statistic(func(x *array, c weft.ReduceConfig) *array { return replaceNaN(x, 1).Reduce(weft.ReduceProd, c) }),
	"nanmean": statistic(nanMean),
	"nanmax":  nanExtremum(weft.ReduceMax, math.Inf(-1)),
	"nanmin":  nanExtremum(weft.ReduceMin, math.Inf(1)),
	"nanvar":  nanSpread(func(variance *array) *array { return variance }),
	"nanstd":  nanSpread((*array).Sqrt),
}

// statistic defines a reduction that is made of others.
func statistic(f func(*array, weft.ReduceConfig) *array) definition {
	run := func(_ *weft.Runtime, a []argument) value { return f(a[0].array(), reducing(a[1], a[2])) }
	return definition{"x|a, axis?, *, keepdims?", run, true}
}

func average(_ *weft.Runtime, a []argument) value {
	x, c := a[0].array(), reducing(a[1], a[3])
	if a[2].value == nil {
		return x.Reduce(weft.ReduceMean, c)
	}
	weights := a[2].array()
	if axes := a[1].axesOf(x); !slices.Equal(weights.Shape(), x.Shape()) {
		if len(axes) != 1 || !slices.Equal(weights.Shape(), []int{x.Dim(axes[0])}) {
			a[2].mustBe(weft.ErrShape, "of the array's shape, or a vector as long as the axis")
		}
		weights = weights.ExpandDims(layout.Shape(x.Shape()).Others(axes)...).BroadcastTo(x.Shape()...)
	}
	terms := fractional(x).Mul(weights)
	return terms.Reduce(weft.ReduceSum, c).Div(weights.AsType(terms.DType()).Reduce(weft.ReduceSum, c))
}

func median(_ *weft.Runtime, a []argument) value {
	r := rank(a[0], a[1], a[2])
	return r.unlessNaN(r.rows.Slice(weft.Ellipsis(), weft.Range((r.n-1)/2, r.n/2+1)).Mean(-1))
}

// quantiles defines quantile, or percentile, with NumPy's default method: linear interpolation.
func quantiles(whole float64) definition {
	run := func(_ *weft.Runtime, a []argument) value {
		r := rank(a[0], a[2], a[3])
		at := func(q argument) *array {
			if !(q.float() >= 0 && q.float() <= whole) {
				q.mustBe(weft.ErrArgument, "from 0 to "+describe(whole))
			}
			return r.at(q.float() / whole)
		}
		if _, ok := a[1].value.(*sequence); !ok {
			return at(a[1])
		}
		a[1].spendParts(a[1].length())
		return weft.Stack(0, mapped(a[1].value.(*sequence).items, func(q value) *array { return at(a[1].with(q)) })...)
	}
	return definition{"x|a, q, axis?, *, keepdims?", run, false}
}

// ranking is an array whose reduced axes have become one, the last, which is in order.
type ranking struct {
	rows *array
	n    int
	kept []int // the axes to put back
}

func rank(operand, axis, keepDims argument) (r ranking) {
	x := fractional(operand.array())
	shape, axes := layout.Shape(x.Shape()), axis.axesOf(x)
	if r.n = shape.Pick(axes).Size(); r.n == 0 {
		operand.mustBe(weft.ErrShape, "an array with elements along the axes")
	}
	if keepDims.flag() {
		r.kept = axes
	}
	others := shape.Others(axes)
	r.rows = x.Transpose(slices.Concat(others, axes)...).Reshape(append(shape.Pick(others), r.n)...).Sort(-1)
	return r
}

func (r ranking) column(i int) *array { return r.rows.Slice(weft.Ellipsis(), weft.At(min(i, r.n-1))) }

// at interpolates from the nearer neighbour, so that it is exact at both.
func (r ranking) at(q float64) *array {
	i, t := math.Modf(float64(q * float64(r.n-1))) // rounded, or arm64 would fuse the product into Modf
	near, far := r.column(int(i)), r.column(int(i)+1)
	if t >= 0.5 {
		near, far, t = far, near, 1-t
	}
	return r.unlessNaN(near.Add(far.Sub(near).Mul(t)))
}

// unlessNaN returns a statistic of each row, or NaN for one that has any.
func (r ranking) unlessNaN(x *array) *array {
	last := r.column(r.n)
	return weft.Where(last.IsNaN(), last, x).ExpandDims(r.kept...)
}

func replaceNaN(x *array, by weft.Operand) *array {
	if !isFloat(x) {
		return x
	}
	return weft.Where(x.IsNaN(), by, x)
}

func nanSum(x *array, c weft.ReduceConfig) *array { return replaceNaN(x, 0).Reduce(weft.ReduceSum, c) }

func nanCount(x *array, c weft.ReduceConfig) *array {
	return x.IsNaN().Not().Reduce(weft.ReduceCountNonzero, c).AsType(x.DType())
}

func nanMean(x *array, c weft.ReduceConfig) *array {
	return widely(fractional(x), func(x *array) *array { return nanSum(x, c).Div(nanCount(x, c)) })
}

func nanExtremum(op weft.ReduceOp, loser float64) definition {
	return statistic(func(x *array, c weft.ReduceConfig) *array {
		best := replaceNaN(x, loser).Reduce(op, c)
		if !isFloat(x) {
			return best
		}
		return weft.Where(x.IsNaN().Reduce(weft.ReduceAll, c), math.NaN(), best)
	})
}

func nanSpread(finish func(variance *array) *array) definition {
	run := func(_ *weft.Runtime, a []argument) value {
		x, c, correction := a[0].array(), reducing(a[1], a[3]), a[2].floatOr(0)
		if !isFloat(x) {
			c.Correction = correction
			return finish(x.Reduce(weft.ReduceVar, c))
		}
		return widely(x, func(x *array) *array {
			d := weft.Where(x.IsNaN(), 0, x.Sub(nanMean(x, weft.ReduceConfig{Axes: c.Axes, KeepDims: true})))
			freedom := nanCount(x, c).Sub(correction)
			return finish(weft.Where(freedom.Greater(0), d.Square().Reduce(weft.ReduceSum, c).Div(freedom), math.NaN()))
		})
	}
	return definition{"x|a, axis?, *, correction|ddof?, keepdims?", run, true}
}
