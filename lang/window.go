package lang

import (
	"maps"
	"math/big"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/fault"
)

// The bounds of x[i*n : (i+1)*n] are known only at run time, but the length has to be static. So the evaluator
// notes how single integers were added and scaled, and finds the distance between two of them from that.

// sum is an integer as a constant plus multiples of other integers, which are known by [bridge.Root.Identity].
type sum struct {
	constant int64
	terms    map[any]int64
}

// maxTerms bounds a sum. One with more is taken as a single term.
const maxTerms = 8

// sumOf returns v as a sum, if it is a single integer.
func (e *evaluator) sumOf(v value) (sum, bool) {
	if n, ok := whole(v); ok {
		return sum{constant: n.Int64()}, n.IsInt64()
	}
	x, ok := v.(*array)
	if !ok || x.Rank() > 0 || !x.DType().IsInteger() {
		return sum{}, false
	} else if s, ok := e.sums[x]; ok {
		return s, true
	}
	return sum{terms: map[any]int64{root.Identity(x): 1}}, true
}

// plus returns s + factor × other.
func (s sum) plus(factor int64, other sum) sum {
	terms := make(map[any]int64)
	maps.Copy(terms, s.terms)
	for term, n := range other.terms {
		if terms[term] += factor * n; terms[term] == 0 {
			delete(terms, term)
		}
	}
	return sum{s.constant + factor*other.constant, terms}
}

// noteSum notes the result of an operator as a sum, if it is one.
func (e *evaluator) noteSum(op *operator, a, b, result value) {
	x, ok := result.(*array)
	if !ok || x.Rank() > 0 || !x.DType().IsInteger() {
		return
	}
	left, isLeft := e.sumOf(a)
	right, isRight := e.sumOf(b)
	var s sum
	switch {
	case !isLeft || !isRight:
		return
	case op.is("add"):
		s = left.plus(1, right)
	case op.is("subtract"):
		s = left.plus(-1, right)
	case op.is("multiply") && len(left.terms) == 0:
		s = s.plus(left.constant, right)
	case op.is("multiply") && len(right.terms) == 0:
		s = s.plus(right.constant, left)
	default:
		return
	}
	e.setSum(x, s)
}

func (e *evaluator) setSum(x *array, s sum) {
	if e.sums == nil {
		e.sums = make(map[*array]sum)
	}
	if len(s.terms) <= maxTerms {
		e.sums[x] = s
	}
}

// weakenAs is weaken for an x that has the value of another integer, and so the same sum.
func (e *evaluator) weakenAs(x, other *array) *array {
	x = e.weaken(x)
	if s, ok := e.sumOf(other); ok {
		e.setSum(x, s)
	}
	return x
}

// distance returns to - from, if that is static.
func (e *evaluator) distance(from, to value) (*big.Int, bool) {
	if a, ok := whole(from); ok {
		if b, ok := whole(to); ok {
			return new(big.Int).Sub(b, a), true
		}
	}
	a, isFrom := e.sumOf(from)
	b, isTo := e.sumOf(to)
	difference := b.plus(-1, a)
	return big.NewInt(difference.constant), isFrom && isTo && len(difference.terms) == 0
}

// window returns the index for lo:hi:step, where lo or hi is an array.
func (e *evaluator) window(lo, hi, step argument) weft.Index {
	for _, a := range []argument{lo, hi} {
		if _, ok := e.sumOf(a.value); !ok && a.value != nil {
			a.bigInteger()
		}
	}
	length, ok := e.distance(lo.value, hi.value)
	if !ok {
		if !isArray(lo.value) {
			lo = hi
		}
		lo.refuse("the length of a slice must come from numbers and shapes, as it does in x[i:i + 3]; " +
			"for one that varies, keep the shape by masking, as in where(arange(len(x)) < i, x, 0)")
	}
	if step.integerOr(1) != 1 {
		step.fail(weft.ErrUnsupported, "a slice whose start is known only at run time cannot have a step; write x[i:i + n][::step]")
	}
	// Python reads x[-3:0] as empty, where RangeAt would give the last three.
	start, n := lo.array(), max(saturated(length), 0)
	return weft.RangeAt(e.harmless(e.require(start.NotEqual(-n), start, fault.WindowWraps, 0)), n)
}
