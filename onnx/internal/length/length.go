// Package length does the arithmetic of lengths that may change while a compiled model stays the same.
//
// Compiling takes longer than a call does, so a model with a long list of lengths to serve, such as
// one for each sentence, is not compiled for each. Its inputs are padded up to a capacity, and their true
// lengths become variables. An [Int] is a sum of multiples of those, such as past + seq.
//
// Tracing sometimes has to know something of a variable: whether seq is at most 512, say. The [Frame]
// answers from the call at hand, and records the question as a guard. The trace then serves any
// call for which all its guards give the same answers.
//
// Of weft's packages it may import only intmath.
package length

import (
	"fmt"
	"math/bits"
	"strings"
)

// MaxVariables is how many lengths of one model can be variables.
const MaxVariables = 8

// Set holds variables, as a bit for each.
type Set uint8

// Every has all variables.
const Every Set = 1<<MaxVariables - 1

// Has reports whether variable i is in s.
func (s Set) Has(i int) bool { return s>>i&1 != 0 }

// Int is a constant plus a multiple of each variable. It is comparable, and its zero value is 0.
type Int struct {
	constant int64
	factors  [MaxVariables]int32
}

// Of returns a constant.
func Of[T int | int64](n T) Int { return Int{constant: int64(n)} }

// List returns constants.
func List[T int | int64](numbers []T) []Int {
	list := make([]Int, len(numbers))
	for i, n := range numbers {
		list[i] = Of(n)
	}
	return list
}

// Variable returns variable i.
func Variable(i int) (n Int) {
	n.factors[i] = 1
	return n
}

// Constant returns n's value, and whether it has no variables. If it has some, the value is without them.
func (n Int) Constant() (int64, bool) { return n.constant, n.factors == [MaxVariables]int32{} }

// IsVariable reports whether n depends on a variable.
func (n Int) IsVariable() bool { return n.factors != [MaxVariables]int32{} }

// Factor returns the multiple of variable i in n.
func (n Int) Factor(i int) int64 { return int64(n.factors[i]) }

// Variables returns those that some numbers depend on.
func Variables(numbers ...Int) (s Set) {
	for _, n := range numbers {
		for i, f := range n.factors {
			if f != 0 {
				s |= 1 << i
			}
		}
	}
	return s
}

// Plus returns n + m. Constants wrap, as an int64 does.
func (n Int) Plus(m Int) Int {
	n.constant += m.constant
	for i, f := range m.factors {
		n.factors[i] = factor(int64(n.factors[i])+int64(f), n, m)
	}
	return n
}

// Minus returns n - m.
func (n Int) Minus(m Int) Int { return n.Plus(m.Times(Of(-1))) }

// Times returns n × m. The product of two variables is no Int, so it panics with a [Refinement].
func (n Int) Times(m Int) Int {
	if m.IsVariable() {
		n, m = m, n
	}
	by := m.Exact()
	n.constant *= by
	for i, f := range n.factors {
		if f != 0 {
			n.factors[i] = factor(int64(f)*int64(factor(by, n)), n)
		}
	}
	return n
}

// factor returns f as the multiple of a variable. If f is too large, it requires exact lengths for the numbers that it came from.
func factor(f int64, of ...Int) int32 {
	const limit = 1 << 24 // which keeps every value far from overflow
	if f > limit || f < -limit {
		Require(Exact, Variables(of...))
	}
	return int32(f)
}

// Product multiplies some numbers.
func Product(numbers []Int) Int {
	product := Of(1)
	for _, n := range numbers {
		product = product.Times(n)
	}
	return product
}

// Quot returns n / m, rounded towards zero. m must not be 0. It panics with a [Refinement] unless that is an Int.
func (n Int) Quot(m Int) Int {
	for i, f := range m.factors { // n may be a multiple of m
		if f != 0 && m.Times(Of(int64(n.factors[i]/f))) == n {
			return Of(int64(n.factors[i] / f))
		}
	}
	by := m.Exact()
	q := Int{constant: n.constant / by}
	for i, f := range n.factors {
		q.factors[i] = int32(int64(f) / by)
	}
	if q.Times(m) != n {
		Require(Exact, Variables(n))
	}
	return q
}

// Exact returns the value of a constant. For any other Int it panics with a [Refinement].
func (n Int) Exact() int64 {
	if n.IsVariable() {
		Require(Exact, Variables(n))
	}
	return n.constant
}

// At returns n's value for some values of the variables.
func (n Int) At(values *Values) int64 {
	total := n.constant
	for i, f := range n.factors {
		total += int64(f) * values[i]
	}
	return total
}

func (n Int) String() string {
	var text strings.Builder
	for s := Variables(n); s != 0; s &= s - 1 {
		i := bits.TrailingZeros8(uint8(s))
		fmt.Fprintf(&text, "%d*n%d+", n.factors[i], i)
	}
	return fmt.Sprint(text.String(), n.constant)
}
