package expand

// These approximate 2^r for |r| ≤ ½.
var (
	// It has a relative error of 2^-28.3.
	exp2Single = polynomial{
		1, 0.693147182, 0.240226477, 0.0555035993, 0.00961850584,
		0.00133908063, 0.000153264627,
	}

	// It has a relative error of 2^-57.8.
	exp2Double = polynomial{
		1, 0.6931471805599453, 0.24022650695910108, 0.05550410866482172,
		0.009618129107601599, 0.0013333558146546535, 0.00015403530449045082, 1.5252733633668347e-05,
		1.3215438831389579e-06, 1.0178160191926498e-07, 7.073233790095863e-09, 4.4388394074868484e-10,
	}
)

func exp2(x expr) expr {
	bias := float64(x.format().bias)
	x = clamp(x, -2*bias, bias+2)
	e := nearestExponent(x, 1)
	return e.scale(byWidth(x, exp2Single, exp2Double).at(x.sub(e.n)))
}
