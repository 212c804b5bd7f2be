package lang

import "github.com/weft/weft"

var statistics = table{
	"ptp":        {"x|a, axis?, *, keepdims?", peakToPeak, true},
	"average":    {"x|a, axis?, weights?, *, keepdims?", average, false},
	"median":     reduction(weft.ReduceMedian),
	"quantile":   quantiles(1),
	"percentile": quantiles(100),

	"cov":      {"x|m, y?, rowvar?, bias?, ddof?, fweights?, aweights?, *, dtype?", covariance, false},
	"corrcoef": {"x, y?, rowvar?, *, dtype?", correlations, false},

	"nansum":  reduction(weft.ReduceNanSum),
	"nanprod": reduction(weft.ReduceNanProd),
	"nanmean": reduction(weft.ReduceNanMean),
	"nanmax":  reduction(weft.ReduceNanMax),
	"nanmin":  reduction(weft.ReduceNanMin),
	"nanvar":  nanSpread(weft.ReduceNanVar),
	"nanstd":  nanSpread(weft.ReduceNanStd),
}

func peakToPeak(_ *weft.Runtime, a []argument) value {
	x, c := a[0].array(), reducing(a[1], a[2])
	return x.Reduce(weft.ReduceMax, c).Sub(x.Reduce(weft.ReduceMin, c))
}

func average(_ *weft.Runtime, a []argument) value {
	x, c := a[0].array(), reducing(a[1], a[3])
	if a[2].value == nil {
		return x.Reduce(weft.ReduceMean, c)
	}
	return x.Average(a[2].array(), c)
}

func covariance(_ *weft.Runtime, a []argument) value {
	c := observations(a[1], a[2], a[7])
	if a[4].value != nil {
		c.Correction = a[4].integer()
	} else if a[3].flag() {
		c.Correction = 0
	}
	c.FWeights, c.AWeights = a[5].arrayOrNil(), a[6].arrayOrNil()
	return a[0].array().Cov(c)
}

func correlations(_ *weft.Runtime, a []argument) value {
	return a[0].array().CorrCoef(observations(a[1], a[2], a[3]))
}

// observations returns the options that cov and corrcoef share.
func observations(y, rowvar, dtype argument) weft.CovConfig {
	return weft.CovConfig{Y: y.arrayOrNil(), Columns: !rowvar.or(true).flag(), DType: dtype.dtypeOr(0)}
}

// quantiles defines quantile or percentile, whose q goes from 0 to whole.
func quantiles(whole float64) definition {
	share := func(q argument) float64 {
		if !(q.float() >= 0 && q.float() <= whole) {
			q.mustBe(weft.ErrArgument, "from 0 to "+describe(whole))
		}
		return q.float() / whole
	}
	run := func(_ *weft.Runtime, a []argument) value {
		x, q, c := a[0].array(), a[1], reducing(a[2], a[3])
		if several, ok := q.value.(*sequence); ok {
			q.spendParts(q.length())
			return x.Quantiles(mapped(several.items, func(item value) float64 { return share(q.with(item)) }), c)
		}
		// One q has no axis in the result. Reduced axes come back last, as x may already have the most that are allowed.
		result := x.Quantiles([]float64{share(q)}, weft.ReduceConfig{Axes: c.Axes}).Squeeze(0)
		if c.KeepDims {
			return result.ExpandDims(a[2].axesOf(x)...)
		}
		return result
	}
	return definition{"x|a, q, axis?, *, keepdims?", run, false}
}

func nanSpread(op weft.ReduceOp) definition {
	run := func(_ *weft.Runtime, a []argument) value {
		x, c := a[0].array(), reducing(a[1], a[3])
		c.Correction = a[2].floatOr(0)
		return x.Reduce(op, c)
	}
	return definition{"x|a, axis?, *, correction|ddof?, keepdims?", run, true}
}
