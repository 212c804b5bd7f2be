package expand

// erfSwitch is where erf changes from one approximation to the other.
const erfSwitch = 1.125

// These approximate erf(x)/x - 1 in terms of x², for |x| ≤ erfSwitch.
var (
	// It gives erf a relative error of 2^-27.2.
	erfNearSingle = polynomial{
		0.128379166, -0.376126021, 0.112832561, -0.0268392228, 0.00516025955,
		-0.000776580535, 7.06354185e-05,
	}

	// It gives erf a relative error of 2^-56.0.
	erfNearDouble = polynomial{
		0.12837916709551256, -0.376126389031834, 0.11283791670941415, -0.026866170643035227,
		0.005223977608754561, -0.0008548326231851506, 0.00012055308871311271, -1.4925158380189028e-05,
		1.6455244600077374e-06, -1.629993218675791e-07, 1.437835451790714e-08, -1.0463647038978779e-09,
		4.662708401764433e-11,
	}
)

// These approximate the eighth root of 1 - erf(x), from erfSwitch to where erf
// rounds to 1. The root is smooth enough for a polynomial, and three squarings
// cost much less than an exponential.
var (
	// Up to 4, it gives erf an error of 2^-27.2.
	erfFarSingle = polynomial{
		1.00115311, -0.146235466, -0.0596538149, -0.0127718989, 0.0135337608,
		-0.00260771392, 0.000162617682,
	}

	// Up to 6, it gives erf an error of 2^-56.8.
	erfFarDouble = polynomial{
		0.9999998349608593, -0.14104587789053435, -0.06963679321749655, -0.002072824637464111,
		0.006562725705640293, 0.00021561372614105657, -0.0005337150308700114, 9.654592925039739e-05,
		-3.0743378014778805e-06, -4.017083623999118e-06, 2.4642191620665043e-06, -8.630299454673124e-07,
		1.95258682431499e-07, -3.013931933732521e-08, 3.2370303543128164e-09, -2.3636590905988035e-10,
		1.070167845870366e-11, -2.2841472151752215e-13,
	}
)

func erf(x expr) expr {
	near := x.fma(byWidth(x, erfNearSingle, erfNearDouble).at(x.mul(x)), x)

	a := abs(x).atMost(byWidth(x, 4.0, 6.0))
	root := byWidth(x, erfFarSingle, erfFarDouble).at(a)
	root = root.mul(root)
	root = root.mul(root)
	negated := root.fma(root, -1)
	far := negated.bits().and(x.bits().or(x.signMask() - 1)).as(x.dtype()) // with the sign of x

	return near.unless(a.gt(erfSwitch), far)
}
