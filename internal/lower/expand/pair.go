package expand

// pair is the unrounded sum of two floats, the second far smaller than the
// first. It has about twice the precision of one.
type pair struct{ high, low expr }

// product returns x*y exactly.
func product(x, y expr) pair {
	p := x.mul(y)
	return pair{p, x.fma(y, p.neg())}
}

// sum returns x+y exactly, if x is 0 or its exponent is no less than y's.
func sum(x, y expr) pair {
	s := x.add(y)
	return pair{s, x.sub(s).add(y)}
}

// productSum returns x*y + z. It is all but exact if z less the rounded result
// is exact, as when z is 0 or the greater term.
func productSum(x, y, z expr) pair {
	s := x.fma(y, z)
	return pair{s, x.fma(y, z.sub(s))}
}

// add returns p+y, under the condition of sum.
func (p pair) add(y expr) pair {
	s := sum(p.high, y)
	return pair{s.high, s.low.add(p.low)}
}

func (p pair) mul(y expr) pair {
	q := product(p.high, y)
	return pair{q.high, p.low.fma(y, q.low)}
}
