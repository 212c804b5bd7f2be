package lang

import (
	"math"
	"math/big"
	"slices"

	"github.com/weft/weft"
)

// exactOp is one of Python's operators on integers. It returns nil if the
// operands are to be taken as floats.
type exactOp func(at pos, a, b *big.Int) value

// onNumbers applies an operator to static numbers, unless it needs them as floats.
func (l link) onNumbers(a, b argument) value {
	if z := b.complex(); l.op.is("divide", "floor_divide", "remainder") && z == 0 || l.op.is("pow") && a.complex() == 0 && (real(z) < 0 || imag(z) != 0) {
		l.refuse("division by zero")
	}
	x, xIsWhole := whole(a.value)
	y, yIsWhole := whole(b.value)
	if !xIsWhole || !yIsWhole || l.op.exact == nil {
		return nil
	}
	v := l.op.exact(l.pos, x, y)
	if n, ok := v.(*big.Int); ok {
		l.limitBits(n.BitLen())
		if l.op.isBitwise() && isBool(a.value) && isBool(b.value) {
			return n.Sign() != 0
		}
	}
	return v
}

func (p pos) limitBits(n int) { p.limit(n, maxIntegerBits, "bits in an integer") }

func exactly(f func(z, a, b *big.Int) *big.Int) exactOp {
	return func(_ pos, a, b *big.Int) value { return f(new(big.Int), a, b) }
}

// ordered is the comparison that holds for the given results of Cmp.
func ordered(signs ...int) exactOp {
	return func(_ pos, a, b *big.Int) value { return slices.Contains(signs, a.Cmp(b)) }
}

// capped returns n, or a smaller count that is still beyond the limit.
func capped(n *big.Int) int { return min(saturated(n), maxIntegerBits+1) }

func shift(f func(z, a *big.Int, n uint) *big.Int) exactOp {
	return func(at pos, a, b *big.Int) value {
		if b.Sign() < 0 {
			at.refuse("cannot shift by a negative count")
		}
		return f(new(big.Int), a, uint(capped(b)))
	}
}

func quotient(_ pos, a, b *big.Int) value {
	v, _ := new(big.Rat).SetFrac(new(big.Int).Abs(a), new(big.Int).Abs(b)).Float64()
	if (a.Sign() < 0) != (b.Sign() < 0) { // a zero has a sign too
		return -v
	}
	return v
}

// floorDivide and remainder round down, where big.Int's are Euclidean.
func floorDivide(z, a, b *big.Int) *big.Int { return z.Quo(z.Sub(a, remainder(z, a, b)), b) }

func remainder(z, a, b *big.Int) *big.Int {
	if z.Mod(a, b); z.Sign() != 0 && b.Sign() < 0 {
		z.Add(z, b)
	}
	return z
}

func power(at pos, a, b *big.Int) value {
	if b.Sign() < 0 {
		return nil
	}
	at.limitBits((a.BitLen() - 1) * capped(b))
	return new(big.Int).Exp(a, b, nil)
}

// truncate is Python's int.
func truncate(a argument) value {
	if n, ok := whole(a.value); ok {
		return n
	}
	v := a.float()
	if math.IsNaN(v) || math.IsInf(v, 0) {
		a.mustBe(weft.ErrDType, "finite")
	}
	n, _ := big.NewFloat(v).Int(nil)
	return n
}
