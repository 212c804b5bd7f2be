package lang

import "github.com/weft/weft"

var signals = table{
	"convolve":  sliding((*array).Convolve, "full"),
	"correlate": sliding((*array).Correlate, "valid"),
	"interp":    {"x, xp, fp, left?, right?, period?", interp, false},
}

// sliding defines convolve or correlate, which differ in their usual mode.
func sliding(f func(x, y *array, mode weft.ConvolveMode) *array, usual string) definition {
	run := func(_ *weft.Runtime, a []argument) value {
		mode := weft.ConvolveMode(a[2].or(usual).choice("full", "same", "valid"))
		return f(a[0].array(), a[1].array(), mode)
	}
	return definition{"a, v, mode?", run, false}
}

func interp(_ *weft.Runtime, a []argument) value {
	c := weft.InterpConfig{Left: a[3].operandOrNil(0.0), Right: a[4].operandOrNil(0.0), Period: a[5].operandOrNil(0.0)}
	return a[0].array().Interp(a[1].array(), a[2].array(), c)
}
