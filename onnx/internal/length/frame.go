package length

import "slices"

// Values has a number for each variable.
type Values [MaxVariables]int64

// Least is the smallest value of a variable. Lengths of 0 and 1 are special to too many ops.
const Least = 2

// Frame has the variables of the call that is being traced, and collects that trace's guards.
// The zero value has no variables.
type Frame struct {
	Values     Values
	Capacities Values // the most that each variable can be
	Levels     [MaxVariables]Level
	Guards     Guards
}

// Guards are the questions that a trace has asked, with their answers.
type Guards []guard

// guard asks whether a number is at least 0.
type guard struct {
	number Int
	answer bool
}

// Hold reports whether some values give the same answers.
func (all Guards) Hold(values *Values) bool {
	return !slices.ContainsFunc(all, func(g guard) bool { return g.number.At(values) >= 0 != g.answer })
}

// bounds returns the least and the most that n can be.
func (f *Frame) bounds(n Int) (least, most int64) {
	least, most = n.constant, n.constant
	for i, factor := range n.factors {
		low, high := int64(factor)*Least, int64(factor)*f.Capacities[i]
		least, most = least+min(low, high), most+max(low, high)
	}
	return least, most
}

// Capacity returns the size of an array's axis that can hold n elements, whatever the variables are.
func (f *Frame) Capacity(n Int) int64 {
	_, most := f.bounds(n)
	return most
}

// AtMost reports whether a ≤ b.
func (f *Frame) AtMost(a, b Int) bool {
	if !a.IsVariable() && !b.IsVariable() || a.isHuge() || b.isHuge() {
		// A huge constant outweighs any variable, unless it has variables of its own.
		Require(Exact, Variables(slices.DeleteFunc([]Int{a, b}, func(n Int) bool { return !n.isHuge() })...))
		return a.constant <= b.constant
	}
	g := guard{number: b.Minus(a)}
	g.answer = g.number.At(&f.Values) >= 0
	if least, most := f.bounds(g.number); least < 0 && most >= 0 && !slices.Contains(f.Guards, g) {
		f.Guards = append(f.Guards, g)
	}
	return g.answer
}

// isHuge reports whether a difference with n could overflow. ONNX spells "to the end" with the greatest int64.
func (n Int) isHuge() bool { return n.constant >= 1<<62 || n.constant <= -1<<62 }

// Equal reports whether a = b.
func (f *Frame) Equal(a, b Int) bool {
	if a.At(&f.Values) > b.At(&f.Values) { // so that one guard shows that they differ
		a, b = b, a
	}
	return a == b || f.AtMost(b, a) && f.AtMost(a, b)
}

// Min returns the lesser of a and b.
func (f *Frame) Min(a, b Int) Int {
	if f.AtMost(a, b) {
		return a
	}
	return b
}

// Max returns the greater of a and b.
func (f *Frame) Max(a, b Int) Int {
	if f.AtMost(b, a) {
		return a
	}
	return b
}

// Costly says that much work is in proportion to some lengths, so they should have little padding.
func (f *Frame) Costly(lengths ...Int) {
	s := Variables(lengths...)
	for i, level := range f.Levels {
		if level != Coarse {
			s &^= 1 << i
		}
	}
	Require(Fine, s)
}
