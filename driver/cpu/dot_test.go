//go:build unix

package cpu

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/interp"
	"github.com/weft/weft/driver/cpu/internal/kerneltest"
	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/pages"
	"github.com/weft/weft/internal/testkit/testenv"
)

// dotBackends returns those that this process can run, and interpreters with the dot products of other processors.
func dotBackends() []*vec.Backend {
	all := backends()
	for _, dots := range [][]kernel.Op{{kernel.DotInt16, kernel.DotMixed, kernel.DotBFloat16}, {kernel.DotInt8, kernel.DotUint8}} {
		b := *interp.Backend
		b.Dots = dots
		all = append(all, &b)
	}
	return all
}

// extremes favours the ends of each integer type's range. Floats are whole numbers whose sums are exact.
func extremes(k *kernel.Kernel, r *rand.Rand) func(int, int) dtype.Scalar {
	return func(buffer, _ int) dtype.Scalar {
		t := k.Buffers[buffer]
		if t.IsFloat() {
			return dtype.Int(r.Int64N(41) - 20)
		}
		return []dtype.Scalar{dtype.Lowest(t), dtype.Highest(t), dtype.Int(r.Int64())}[r.IntN(3)]
	}
}

// narrowOperand computes a factor of type t from buffers with the given axes. Own is the axis that only this side has.
type narrowOperand func(b *kerneltest.Builder, t dtype.DType, axes, own string) kernel.Value

func loaded(element dtype.DType) narrowOperand {
	return func(b *kerneltest.Builder, t dtype.DType, axes, _ string) kernel.Value {
		return b.Cast(b.Load(element, axes), t)
	}
}

// centred applies a zero point in the type via. It is one number, or one for each row or column.
func centred(element, zero, via dtype.DType, op kernel.Op, each bool) narrowOperand {
	return func(b *kerneltest.Builder, t dtype.DType, axes, own string) kernel.Value {
		x := b.Cast(b.Load(element, axes), via)
		return b.Cast(b.Apply(op, x, b.Cast(b.Load(zero, map[bool]string{true: own}[each]), via)), t)
	}
}

var integerOperands = []narrowOperand{
	loaded(dtype.Int8), loaded(dtype.Int8), loaded(dtype.Int8), loaded(dtype.Uint8), loaded(dtype.Uint8),
	loaded(dtype.Int16), loaded(dtype.Uint16),
	centred(dtype.Uint8, dtype.Uint8, dtype.Int32, kernel.Sub, false),
	centred(dtype.Int8, dtype.Int32, dtype.Int32, kernel.Sub, true),
	centred(dtype.Int8, dtype.Int8, dtype.Int16, kernel.Add, true),
	centred(dtype.Uint8, dtype.Int64, dtype.Int64, kernel.Sub, true),
	centred(dtype.Uint8, dtype.Uint8, dtype.Uint8, kernel.Sub, true),  // which wraps
	centred(dtype.Uint8, dtype.Uint8, dtype.Uint32, kernel.Sub, true), // and so does this
	func(b *kerneltest.Builder, t dtype.DType, axes, _ string) kernel.Value { // a zero point for each step of the depth
		return b.Cast(b.Apply(kernel.Sub, b.Cast(b.Load(dtype.Uint8, axes), dtype.Int32), b.Cast(b.Load(dtype.Int8, "k"), dtype.Int32)), t)
	},
	func(b *kerneltest.Builder, t dtype.DType, axes, _ string) kernel.Value { // a nibble
		number := func(n int64) kernel.Value { return b.Const(dtype.Int(n).To(dtype.Int32)) }
		nibble := b.Apply(kernel.And, b.Apply(kernel.Shr, b.Load(dtype.Int32, axes), number(4)), number(15))
		return b.Cast(b.Apply(kernel.Sub, nibble, number(8)), t)
	},
	func(b *kerneltest.Builder, t dtype.DType, axes, _ string) kernel.Value { // quantised on the way, and padded
		x := b.Cast(b.Apply(kernel.Mul, b.Load(f32, axes), b.Const(dtype.Int(9).To(f32))), dtype.Int8)
		return b.Cast(b.Apply(kernel.Select, b.Within(b.Index("k"), 1, 7), x, b.Const(dtype.Scalar{Type: dtype.Int8})), t)
	},
}

var bfloatOperands = []narrowOperand{
	loaded(dtype.BFloat16), loaded(dtype.BFloat16),
	func(b *kerneltest.Builder, t dtype.DType, axes, own string) kernel.Value {
		return b.Cast(b.Apply(kernel.Add, b.Load(dtype.BFloat16, axes), b.Load(dtype.BFloat16, own)), t)
	},
}

func oneOf[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// randomNarrowProduct returns a product of narrow operands with a bias, in one of many layouts.
func randomNarrowProduct(r *rand.Rand) *kernel.Kernel {
	sum, operands := oneOf(r, dtype.Int32, dtype.Int32, dtype.Int32, dtype.Uint32, dtype.Int8, dtype.Uint16, dtype.Int64, dtype.Float64), integerOperands
	switch {
	case r.IntN(5) == 0:
		sum, operands = f32, bfloatOperands
	case r.IntN(8) == 0:
		sum, operands = f32, integerOperands[:5]
	case sum.IsFloat():
		operands = slices.Concat(operands[:8], operands[13:]) // so that no sum rounds
	}
	m, n, depth := oneOf(r, 2, 3, 7, 13, 26), oneOf(r, 2, 5, 17, 33, 70), oneOf(r, 8, 9, 10, 11, 32, 36, 67, 132)
	b, outer, x, y := kerneltest.New("ij", "k", m, n, depth), "ij", oneOf(r, "ik", "ik", "i k", "ki"), oneOf(r, "kj", "jk")
	switch r.IntN(5) {
	case 0: // a matrix and a vector
		b, outer, x = kerneltest.New("j", "k", n, depth), "j", "k"
	case 1: // two dimensions of depth
		b = kerneltest.New("ij", "lk", m, n, oneOf(r, 2, 3, 8), oneOf(r, 4, 7, 9))
		x, y = oneOf(r, "il k", "ikl", "lik"), oneOf(r, "jlk", "lkj", "ljk")
	}
	product := b.Dot(oneOf(r, operands...)(b, sum, x, "i"), oneOf(r, operands...)(b, sum, y, "j"))
	return b.Store(b.Apply(kernel.Add, product, b.Load(sum, "j")), outer)
}

// The small caches give even these kernels panels and depth blocks.
func TestDotProducts(t *testing.T) {
	shrinkCaches(t)
	f, kernels := newFence(t), testenv.Scale(20, 200)
	wants := make([][][]byte, kernels)
	for _, b := range dotBackends() {
		t.Run(b.Key(), func(t *testing.T) {
			used := 0
			for seed := range kernels {
				r := rand.New(rand.NewPCG(uint64(seed), 7))
				k := randomNarrowProduct(r)
				p := programOf(k, extremes(k, r))
				if wants[seed] == nil {
					wants[seed] = p.expected()
				}
				code := p.compileFor(b, tinyMachine)
				if strategiesOf(code...).Has(plan.DotProducts) {
					used++
				}
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					f.checkCode(t, p, code, wants[seed])
					f.checkCode(t, p, []*tunable{must(compileAtRandom(k, b, r))}, wants[seed])
				})
			}
			if len(b.Dots) > 0 && used < kernels/10 {
				t.Errorf("only %d of %d kernels used them", used, kernels)
			}
		})
	}
}

func TestDotProductsInConvolutions(t *testing.T) {
	f, r := newFence(t), rand.New(rand.NewPCG(8, 8))
	var used plan.Strategies
	for range testenv.Scale(6, 100) {
		c := randomConv(r)
		c.Type, c.Channels, c.Groups = oneOf(r, dtype.Int8, dtype.Uint8, dtype.BFloat16), oneOf(r, 3, 4, 8), min(c.Groups, 2)
		sum, weights := dtype.Int32, dtype.Int8
		if c.Type.IsFloat() {
			sum, weights = f32, c.Type
		}
		b, x, _ := c.Start()
		if x = b.Cast(x, sum); c.Type == dtype.Uint8 {
			x = b.Apply(kernel.Sub, x, b.Load(sum, "g"))
		}
		p := convProgram(c, b.Finish(b.Dot(x, b.Cast(b.Load(weights, c.Weights), sum))))
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			want := p.expected()
			for _, backend := range dotBackends() {
				code := p.compileFor(backend, tinyMachine)
				used |= strategiesOf(code...)
				f.checkCode(t, p, code, want)
			}
		})
	}
	wantStrategies(t, used, plan.DotProducts)
}

// Pairs of these products overflow 16 bits, and the sums overflow 32.
func TestDotProductsAtTheirLimits(t *testing.T) {
	const m, n, depth = 5, 3, 140_004
	for _, c := range []struct {
		x, y dtype.Scalar
		sum  dtype.DType
	}{
		{dtype.Lowest(dtype.Int8), dtype.Lowest(dtype.Int8), dtype.Int32},
		{dtype.Highest(dtype.Uint8), dtype.Lowest(dtype.Int8), dtype.Int32},
		{dtype.Highest(dtype.Uint8), dtype.Highest(dtype.Uint8), dtype.Int32},
		{dtype.Lowest(dtype.Int16), dtype.Lowest(dtype.Int16), dtype.Int32},
		{dtype.Lowest(dtype.Int8), dtype.Lowest(dtype.Int8), dtype.Int64},
	} {
		b := kerneltest.New("ij", "k", m, n, depth)
		k := b.Store(b.Dot(b.Cast(b.Load(c.x.Type, "ik"), c.sum), b.Cast(b.Load(c.y.Type, "jk"), c.sum)), "ij")
		p := programOf(k, func(buffer, _ int) dtype.Scalar { return []dtype.Scalar{c.x, c.y, {Type: c.sum}}[buffer] })
		want := dtype.Int(c.x.Int() * c.y.Int() * depth).To(c.sum)
		for _, backend := range dotBackends() {
			code := p.compileFor(backend, tinyMachine)
			if c.sum == dtype.Int32 && c.x.Type.Size() == 1 && len(backend.Dots) > 0 {
				wantStrategies(t, strategiesOf(code...), plan.DotProducts)
			}
			for got := range slices.Chunk(must(p.run(t.Context(), code, pages.Aligned))[2], c.sum.Size()) {
				if dtype.Read(c.sum, got) != want {
					t.Fatalf("%s%v: %v × %v sums to %v, want %v", backend.Name, backend.Dots, c.x, c.y, dtype.Read(c.sum, got), want)
				}
			}
		}
	}
}

// Row i of x has one special number, at depth i. The others are 0, and all of y is 2¹⁰⁰.
func TestBFloat16DotProductsOfSpecialNumbers(t *testing.T) {
	specials := []float64{0x1p-126, 0x1p-127, -0x1p-133, math.Inf(-1), math.NaN(), 0x1p100, 0, -3}
	const n, depth = 16, 64
	b := kerneltest.New("ij", "k", len(specials), n, depth)
	k := b.Store(b.Dot(b.Cast(b.Load(dtype.BFloat16, "ik"), f32), b.Cast(b.Load(dtype.BFloat16, "jk"), f32)), "ij")
	p := programOf(k, func(buffer, i int) dtype.Scalar {
		if buffer != 0 {
			return dtype.Float(0x1p100)
		} else if i/depth == i%depth {
			return dtype.Float(specials[i/depth])
		}
		return dtype.Float(0)
	})
	for _, backend := range dotBackends() {
		results := must(p.run(t.Context(), p.compileFor(backend, tinyMachine), pages.Aligned))[2]
		for i, x := range specials {
			if math.Abs(x) < 0x1p-126 && slices.Contains(backend.Dots, kernel.DotBFloat16) {
				x = 0
			}
			got, want := dtype.Read(f32, results[4*i*n:]).Float(), dtype.Float(x*0x1p100).To(f32).Float()
			if got != want && !(math.IsNaN(got) && math.IsNaN(want)) {
				t.Errorf("%s%v: %g × 2¹⁰⁰ is %g, want %g", backend.Name, backend.Dots, specials[i], got, want)
			}
		}
	}
}
