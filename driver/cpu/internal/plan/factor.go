package plan

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

// This file finds which dot products can compute a kernel's sum. File dot.go then rewrites the kernel.

// products describes a kernel whose only reduction is a sum of products.
type products struct {
	old     *kernel.Kernel
	facts   []kernel.Fact
	ranges  []interval // by value, for integers
	reduced kernel.Value
	sum     dtype.DType
}

// findProducts returns nil if k is no sum of products, or has too few terms to gain from grouping them.
func findProducts(k *kernel.Kernel) *products {
	const fewTerms = 8
	if _, terms := k.Points(); terms < fewTerms || len(k.Reductions) != 1 || k.Scans() || !k.Reductions[0].Reducer.Folds(kernel.Add) {
		return nil
	}
	term := k.Body.At(k.Reductions[0].Inputs[0])
	if term.Op != kernel.Mul || term.Type == dtype.Bool || dtype.IsHalf(term.Type) {
		return nil
	}
	p := &products{old: k, facts: k.Facts(), ranges: findRanges(k.Body), sum: term.Type}
	if passes, _ := k.Passes(p.facts); len(passes) != 1 || len(passes[0].Stores) > 0 {
		return nil
	}
	p.reduced = kernel.Value(1 + slices.IndexFunc(k.Body, func(in kernel.Instr) bool { return in.Op == kernel.Reduced }))
	return p
}

// factor is one side of the product, as an instruction takes it. Its elements are value + shift.
type factor struct {
	value   kernel.Value
	element dtype.DType
	shift   int64 // 0, or for a byte of the other signedness, 128 or -128

	// If there is a zero point, the kernel multiplies value minus zero, or value plus zero.
	zero   kernel.Value
	zeroOp kernel.Op
}

// match is a dot product with its two operands.
type match struct {
	op      kernel.Op
	factors [2]factor
}

// capacity returns how many elements a word can hold.
func (m match) capacity() int { return 4 / m.factors[0].element.Size() }

// rank is greater for a match with more elements in a word, and then for one with fewer shifts.
func (m match) rank() int64 {
	return int64(m.capacity())<<9 - intmath.Abs(m.factors[0].shift) - intmath.Abs(m.factors[1].shift)
}

// matches returns the ways in which the dot products can take the factors, as far as they have the best rank.
func (p *products) matches(dots []kernel.Op) (best []match) {
	term := p.old.Body.At(p.old.Reductions[0].Inputs[0])
	for _, op := range dots {
		elements, _ := op.DotTypes()
		for first := range 2 {
			if first == 1 && elements[0] == elements[1] {
				break
			}
			for _, x := range p.factorings(term.Args[first], elements[0]) {
				for _, y := range p.factorings(term.Args[1-first], elements[1]) {
					switch m := (match{op, [2]factor{x, y}}); {
					case p.overflows(m) || op == kernel.DotBFloat16 && !p.sharesOperand(m):
					case best == nil || m.rank() > best[0].rank():
						best = []match{m}
					case m.rank() == best[0].rank():
						best = append(best, m)
					}
				}
			}
		}
	}
	return best
}

// factorings returns the ways to hold v in elements of a type: whole, and without its zero point.
func (p *products) factorings(v kernel.Value, element dtype.DType) (all []factor) {
	in := p.old.Body.At(v)
	if p.sum.IsFloat() {
		if in.Op != kernel.Cast {
			return nil
		}
		switch v = in.Args[0]; {
		case p.sum == dtype.Float32 && element == dtype.BFloat16 && p.old.Body.At(v).Type == element:
			return []factor{{value: v, element: element}}
		case !p.old.Body.At(v).Type.IsInteger():
			return nil
		}
	}
	if element.IsFloat() {
		return nil
	}
	add := func(f factor) {
		f.value, f.element = p.uncast(f.value), element
		for _, f.shift = range []int64{0, 128, -128} {
			r := p.ranges[f.value].plus(interval{float64(f.shift), float64(f.shift)})
			// A sum of bytes or shorts needs only that many low bits of each factor.
			if (r.within(rangeOf(element)) || p.sum.Size() <= element.Size()) && (f.shift == 0 || element.Size() == 1) {
				all = append(all, f)
				return
			}
		}
	}
	add(factor{value: v})
	v = p.uncast(v)
	if in = p.old.Body.At(v); p.sum.IsFloat() || in.Op != kernel.Sub && in.Op != kernel.Add {
		return all
	}
	x, zero := in.Args[0], in.Args[1]
	if in.Op == kernel.Add && p.facts[zero].Varies&p.old.InnerDims() != 0 {
		x, zero = zero, x
	}
	if p.facts[zero].Varies&p.old.InnerDims() == 0 && p.keeps(in.Type, unwrapped(p.old.Body, in, p.ranges)) {
		add(factor{value: x, zero: zero, zeroOp: in.Op})
	}
	return all
}

// keeps reports whether storing the numbers in r as t leaves the sum as it is: either they fit, or the sum wraps too.
func (p *products) keeps(t dtype.DType, r interval) bool {
	return r.within(rangeOf(t)) || p.sum.IsInteger() && t.Size() >= p.sum.Size()
}

// uncast returns the integer v without those casts that make no difference to the sum.
func (p *products) uncast(v kernel.Value) kernel.Value {
	for {
		in := p.old.Body.At(v)
		if in.Op != kernel.Cast || !p.old.Body.At(in.Args[0]).Type.IsInteger() || !p.keeps(in.Type, p.ranges[in.Args[0]]) {
			return v
		}
		v = in.Args[0]
	}
}

// sharesOperand reports whether an element of one factor serves several results, as in a
// product with a matrix. Other sums wait for memory, and would lose their subnormals for nothing.
func (p *products) sharesOperand(m match) bool {
	return (p.facts[m.factors[0].value].Varies^p.facts[m.factors[1].value].Varies)&p.old.OuterDims() != 0
}

// overflows reports whether the Int32 sum of a match could wrap where the kernel's own would not.
func (p *products) overflows(m match) bool {
	if m.op == kernel.DotBFloat16 || p.sum.IsInteger() && p.sum.Size() <= 4 {
		return false
	}
	_, terms := p.old.Points()
	bound := float64(terms)
	for _, f := range m.factors {
		bound *= max(-p.ranges[f.value].lo, p.ranges[f.value].hi, 1) + float64(intmath.Abs(f.shift))
	}
	return bound > math.MaxInt32
}

// interval bounds the numbers that an integer value can take. Floats are exact for all the bounds that can matter.
type interval struct{ lo, hi float64 }

func rangeOf(t dtype.DType) interval {
	return interval{dtype.Lowest(t).To(dtype.Float64).Float(), dtype.Highest(t).To(dtype.Float64).Float()}
}

func (r interval) within(s interval) bool   { return s.lo <= r.lo && r.hi <= s.hi }
func (r interval) plus(s interval) interval { return interval{r.lo + s.lo, r.hi + s.hi} }

// findRanges returns an interval for each value. That of a float is unbounded.
func findRanges(body kernel.Body) []interval {
	const exact = 1 << 52
	ranges := make([]interval, len(body)+1)
	for i := range body {
		in := &body[i]
		if ranges[i+1] = rangeOf(in.Type); in.Type.IsInteger() {
			if r := unwrapped(body, in, ranges); r.within(ranges[i+1]) && r.within(interval{-exact, exact}) {
				ranges[i+1] = r
			}
		}
	}
	return ranges
}

// unwrapped bounds the result that an instruction on integers would have if it did not wrap.
func unwrapped(body kernel.Body, in *kernel.Instr, ranges []interval) interval {
	x, y, z := ranges[in.Args[0]], ranges[in.Args[1]], ranges[in.Args[2]]
	switch op := in.Op; {
	case op == kernel.Const:
		n := dtype.Scalar{Type: in.Type, Bits: in.Imm}.To(dtype.Float64).Float()
		return interval{n, n}
	case op == kernel.Cast:
		return x
	case op == kernel.Add:
		return x.plus(y)
	case op == kernel.Sub:
		return x.plus(interval{-y.hi, -y.lo})
	case op == kernel.Select:
		return interval{min(y.lo, z.lo), max(y.hi, z.hi)}
	case op == kernel.And && y.lo >= 0:
		return interval{0, y.hi}
	case op == kernel.Shr && body.At(in.Args[1]).Op == kernel.Const && y.lo >= 0 && y.lo < 64:
		return interval{math.Floor(math.Ldexp(x.lo, -int(y.lo))), math.Floor(math.Ldexp(x.hi, -int(y.lo)))}
	}
	return rangeOf(in.Type)
}
