package lang

import "github.com/weft/weft"

var collectives = table{
	"psum":       collective(weft.Axis.Sum, sumAlone),
	"pmean":      collective(weft.Axis.Mean, func(x *array) *array { return x.Reduce(weft.ReduceMean, weft.ReduceConfig{Axes: []int{}}) }),
	"pmax":       collective(weft.Axis.Max, func(x *array) *array { return x.Maximum(x) }),
	"pmin":       collective(weft.Axis.Min, func(x *array) *array { return x.Minimum(x) }),
	"all_gather": {"x, axis?", allGather, false},
}

// collective defines a reduction over the replicas, and what it gives if there is no group.
func collective(together func(weft.Axis, *array) *array, alone func(*array) *array) definition {
	run := func(_ *weft.Runtime, a []argument) value {
		if replicas := a[0].e.replicas; replicas != nil {
			return together(*replicas, a[0].array())
		}
		return alone(a[0].array())
	}
	return definition{"x", run, false}
}

func sumAlone(x *array) *array {
	if x.DType() == weft.Bool {
		return x.AsType(weft.Int64)
	}
	return x
}

// allGather makes a vector of values that have no axes.
func allGather(_ *weft.Runtime, a []argument) value {
	x := a[0].array()
	if x.Rank() == 0 {
		x = x.ExpandDims(0)
	}
	axis := a[1].axisOf(x, 0)
	if replicas := a[0].e.replicas; replicas != nil {
		return replicas.AllGather(x, axis)
	}
	return x
}
