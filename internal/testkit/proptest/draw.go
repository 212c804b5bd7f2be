package proptest

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

const maxRank = 5

// chance is true one time in n.
func (g *generator) chance(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }

// dtype favours the program's main type.
func (g *generator) dtype() weft.DType { return either(g.chance(4), pick(g, g.types), g.mainType) }

// awkward lists the lengths at which vector loops and tiles tend to go wrong.
var awkward = []int{1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 31, 32, 33, 48, 63, 64, 65, 127, 128, 129, 256, 257}

// firstShape returns the shape that a program starts from, which for a large one
// is not far below the limit.
func (g *generator) firstShape() []int {
	shape := make([]int, pick(g, []int{0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 5}))
	for ok := false; !ok; ok = g.fits(shape) {
		for a := range shape {
			shape[a] = awkward[g.IntN(1+g.IntN(len(awkward)))]
		}
	}
	if len(shape) > 0 && g.chance(25) {
		shape[g.IntN(len(shape))] = 0
	} else if len(shape) > 0 && g.limit > smallSize {
		a, b := g.IntN(len(shape)), g.IntN(len(shape))
		growth := float64(g.limit/size(shape)) * (1 - float64(0.7*g.Float64()))
		for _, axis := range []int{a, b} {
			shape[axis] = max(int(float64(shape[axis])*math.Sqrt(growth)), 1)
		}
	}
	return shape
}

// length favours those that the program has, so that its shapes often agree.
func (g *generator) length() int {
	if shape := g.recent().shape; len(shape) > 0 && g.chance(2) {
		return pick(g, shape)
	}
	return either(g.chance(50), 0, awkward[g.IntN(1+g.IntN(len(awkward)))])
}

// fits reports whether a program may hold shape, also when it is empty.
func (g *generator) fits(shape []int) bool {
	n := 1
	for _, length := range shape {
		n *= max(length, 1)
	}
	return n <= g.limit && len(shape) <= maxRank
}

// narrowed returns a shape that broadcasts to the given one.
func (g *generator) narrowed(shape []int) []int {
	shape = slices.Clone(shape[g.IntN(1+g.IntN(len(shape)+1)):])
	for a, n := range shape {
		shape[a] = either(g.chance(3), 1, n)
	}
	return shape
}

// related returns a shape that broadcasts with the given one, and is often equal.
func (g *generator) related(shape []int) []int {
	other := either(g.chance(2), slices.Clone(shape), g.narrowed(shape))
	for a := range other {
		if shape[len(shape)-len(other)+a] == 1 && g.chance(2) {
			other[a] = g.length()
		}
	}
	if len(other) == len(shape) && g.chance(8) {
		other = slices.Insert(other, 0, g.length())
	}
	return other
}

// axes returns distinct axes in any order.
func (g *generator) axes(rank int) []int { return g.spell(g.Perm(rank)[:g.IntN(rank+1)], rank) }

// spell counts some of the axes from the end.
func (g *generator) spell(axes []int, rank int) []int {
	spelled := make([]int, len(axes))
	for i, a := range axes {
		spelled[i] = either(g.chance(4), a-rank, a)
	}
	return spelled
}

// values returns the source of one input's elements.
func (g *generator) values() func(weft.DType) scalar {
	if g.exact {
		return g.small
	}
	usual, rarity := pick(g, []func(weft.DType) scalar{g.small, g.ordinary, g.ordinary, g.ordinary, g.anyBits}), pick(g, []int{2, 20, 2000, math.MaxInt32})
	return func(t weft.DType) scalar { return either(g.chance(rarity), g.special, usual)(t) }
}

func (g *generator) small(t weft.DType) scalar {
	return dtype.Int(int64(either(t.IsSigned() || t.IsFloat(), g.IntN(9)-4, g.IntN(4)))).To(t)
}

func (g *generator) ordinary(t weft.DType) scalar {
	if t.IsFloat() {
		return dtype.Float(2 * g.NormFloat64()).To(t)
	}
	return dtype.Int(int64(g.Uint64()) >> g.IntN(64)).To(t)
}

func (g *generator) anyBits(t weft.DType) scalar {
	return scalar{Type: t, Bits: g.Uint64() >> either(t == weft.Bool, 63, 64-8*t.Size())}
}

var specialFloats = []float64{0, 0, 0.5, 1, 1.5, 2.5, 88.5, 127.5, 255.5, 709.7, 65504, 0x1p31, 0x1p32, 0x1p63, 0x1p64, math.Inf(1), math.NaN()}

func (g *generator) special(t weft.DType) scalar {
	if !t.IsFloat() {
		return dtype.Int(pick(g, []int64{0, dtype.Lowest(t).Int(), dtype.Highest(t).Int(), 8 * int64(t.Size())}) + g.Int64N(3) - 1).To(t)
	}
	s := dtype.Float(pick(g, specialFloats)).To(t)
	if g.chance(4) {
		s.Bits = pick(g, []uint64{1, 5, dtype.Highest(t).Bits - 1, dtype.Float(1).To(t).Bits + 1})
	}
	s.Bits |= g.Uint64N(2) << (8*t.Size() - 1)
	return s
}

// number returns a Go number to stand beside an array of type t.
func (g *generator) number(t weft.DType) any {
	s := either(g.exact || g.chance(2), g.small, either(g.chance(2), g.ordinary, g.special))(either(g.chance(4), g.dtype(), t))
	switch {
	case s.Type == weft.Bool:
		return s.Bits != 0
	case s.Type.IsFloat():
		return s.Float()
	case s.Type == weft.Uint64:
		return s.Bits
	}
	return s.Int()
}
