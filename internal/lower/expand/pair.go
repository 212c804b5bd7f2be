package expand

// pair is a double-word number: the unrounded sum of two floats, the second far smaller
// than the first. It has about twice the precision of one. For example, in float32
// 1 + 2^-30 rounds to 1, but the pair {1, 2^-30} holds it exactly.
type pair struct{ high, low expr }

// twoProduct returns x*y exactly: the rounded product, and its rounding error.
func twoProduct(x, y expr) pair {
	p := x.mul(y)
	return pair{p, x.fma(y, p.neg())}
}

// fastTwoSum returns x+y exactly. x must be 0, or have an exponent no less than y's.
func fastTwoSum(x, y expr) pair {
	s := x.add(y)
	return pair{s, x.sub(s).add(y)}
}

// twoSum returns x+y exactly, whichever is greater. It takes twice the ops of fastTwoSum.
func twoSum(x, y expr) pair {
	s := x.add(y)
	fromY := s.sub(x)
	return pair{s, x.sub(s.sub(fromY)).add(y.sub(fromY))}
}

// pairFMA returns x*y + z. It is almost exact, provided that z minus the rounded result
// is exact. That holds when z is 0 or the greater term.
func pairFMA(x, y, z expr) pair {
	s := x.fma(y, z)
	return pair{s, x.fma(y, z.sub(s))}
}

// add returns p+y. p.high and y must meet the condition of fastTwoSum.
func (p pair) add(y expr) pair {
	s := fastTwoSum(p.high, y)
	return pair{s.high, s.low.add(p.low)}
}

func (p pair) mul(y expr) pair {
	q := twoProduct(p.high, y)
	return pair{q.high, p.low.fma(y, q.low)}
}
