// Package complextest checks complex numbers on any device.
//
// [Programs] runs random programs twice: on complex arrays, and on real arrays that hold
// their parts. [Functions] compares with package math/cmplx, and [Gradients] with finite differences.
// It may import wefttest and what is below it.
package complextest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/wefttest"
)

type (
	array  = *weft.Array
	arrays = []*weft.Array
)

// parts is a complex array, spelled out.
type parts struct{ re, im array }

func (x parts) times(y parts, mul func(a, b array) array) parts {
	return parts{mul(x.re, y.re).Sub(mul(x.im, y.im)), mul(x.re, y.im).Add(mul(x.im, y.re))}
}

func multiply(x, y array) array { return x.Mul(y) }

// step is a function of two complex arrays, written for both forms.
type step struct {
	name    string
	complex func(x, y array) array
	parts   func(x, y parts) parts
}

// linear returns a step that treats the parts alike.
func linear(name string, f func(x, y array) array) step {
	return step{name, f, func(x, y parts) parts { return parts{f(x.re, y.re), f(x.im, y.im)} }}
}

// bilinear returns a step that is a sum of products.
func bilinear(name string, f func(x, y array) array) step {
	return step{name, f, func(x, y parts) parts { return x.times(y, f) }}
}

func indices(x array) array { return weft.FromSlice(x.Runtime(), []int64{1, 0, -1, 1}) }

func zerosLike(x array) array { return x.Runtime().Zeros(x.DType(), x.Shape()...) }

var steps = []step{
	linear("add", func(x, y array) array { return x.Add(y) }),
	linear("subtract", func(x, y array) array { return x.Sub(y.Neg()) }),
	linear("transpose", func(x, _ array) array { return x.Transpose() }),
	linear("flip", func(x, _ array) array { return x.Flip(-1) }),
	linear("every other", func(x, _ array) array { return x.Slice(weft.Ellipsis(), weft.From(1).Step(2)) }),
	linear("last", func(x, _ array) array { return x.Slice(weft.At(-1)) }),
	linear("ravel", func(x, _ array) array { return x.Reshape(-1) }),
	linear("in two", func(x, _ array) array { return x.Reshape(2, -1) }),
	linear("broadcast", func(x, _ array) array { return x.BroadcastTo(append([]int{2}, x.Shape()...)...) }),
	linear("copy", func(x, _ array) array { return x.Copy() }),
	linear("sum", func(x, _ array) array { return x.Sum(0) }),
	linear("sum of rows", func(x, _ array) array { return x.Sum(-1, weft.KeepDims) }),
	linear("cumsum", func(x, _ array) array { return x.CumSum(0) }),
	linear("concat", func(x, y array) array { return weft.Concat(-1, x, y) }),
	linear("stack", func(x, y array) array { return weft.Stack(-1, x, y) }),
	linear("roll", func(x, _ array) array { return x.Roll(1, 0) }),
	linear("pad", func(x, _ array) array {
		return x.Pad(weft.PadConfig{Widths: slices.Repeat([][2]int{{1, 0}}, x.Rank())})
	}),
	linear("windows", func(x, _ array) array { return x.SlidingWindow([]int{2}, 0) }),
	linear("tril", func(x, _ array) array { return x.Tril(0) }),
	linear("take", func(x, _ array) array { return x.Take(indices(x), 0) }),
	linear("set", func(x, y array) array { return x.SetAt(y.Slice(weft.At(0)), weft.At(1)) }),
	linear("set at indices", func(x, y array) array { return x.SetAt(y.Slice(weft.At(0)), weft.By(indices(x))) }),
	linear("add at indices", func(x, y array) array { return x.AddAt(y.Slice(weft.At(0)), weft.By(indices(x))) }),
	linear("set a window", func(x, y array) array {
		return x.SetAt(y.Slice(weft.Until(1)), weft.RangeAt(indices(x).Slice(weft.At(0)), 1))
	}),
	linear("scan", func(x, y array) array {
		final, ys := weft.Scan(func(carry, row arrays) (next, out arrays) {
			return arrays{carry[0].Flip().Sub(row[0])}, arrays{carry[0].Add(y.Sum())}
		}, arrays{x.Slice(weft.At(0))}, arrays{x}, weft.ScanConfig{Reverse: true})
		return ys[0].Add(final[0])
	}),
	linear("while", func(x, y array) array {
		return weft.While(func(state ...array) array { return state[1].Less(2) }, func(state ...array) arrays {
			return arrays{state[0].AddAt(y.Sum(), weft.RangeAt(state[1], 1)), state[1].Add(1)}
		}, x, x.Runtime().Scalar(weft.Int32, 0))[0]
	}),
	linear("cond", func(x, y array) array {
		return weft.Cond(indices(x).Sum().Greater(0), func(in ...array) arrays { return arrays{in[0].Sub(y.Sum())} },
			func(in ...array) arrays { return in }, x)[0]
	}),
	linear("vmap", func(x, y array) array {
		return weft.VMap(func(in ...array) arrays { return arrays{in[0].Flip().Add(y.Sum())} }, weft.VMapConfig{})(x)[0]
	}),
	bilinear("multiply", multiply),
	bilinear("matmul", func(x, y array) array { return x.MatMul(y.Transpose()) }),
	bilinear("einsum", func(x, y array) array { return weft.Einsum("ij,ik->kj", x, y) }),
	{"by a number", func(x, _ array) array { return x.Mul(1 - 2i) }, func(x, _ parts) parts { return parts{x.re.Add(x.im.Mul(2)), x.im.Sub(x.re.Mul(2))} }},
	{"by a real", func(x, y array) array { return y.Imag().MatMul(x) }, func(x, y parts) parts { return parts{y.im.MatMul(x.re), y.im.MatMul(x.im)} }},
	{"conj", func(x, _ array) array { return x.Conj() }, func(x, _ parts) parts { return parts{x.re, x.im.Neg()} }},
	{"real", func(x, _ array) array { return x.Real().AsType(x.DType()) }, func(x, _ parts) parts { return parts{x.re, zerosLike(x.re)} }},
	{"where", func(x, y array) array { return weft.Where(x.Real().Less(y.Imag()), x, y) }, func(x, y parts) parts {
		return parts{weft.Where(x.re.Less(y.im), x.re, y.re), weft.Where(x.re.Less(y.im), x.im, y.im)}
	}},
}

// program is some steps, each of two earlier values, with the results of the form on reals.
type program struct {
	steps    []func(values arrays) array
	expected []parts // of the inputs, and then of each step
	text     string
}

const inputs = 3

// Programs runs some number of random programs on small whole numbers, so that every result is exact.
func Programs(t *testing.T, rt, reference *weft.Runtime, count int) {
	for seed := range count {
		r := rand.New(rand.NewPCG(uint64(seed), 19))
		typ, shape := wefttest.OneOf(r, weft.Complex64, weft.Complex128), []int{2 + r.IntN(3), 2 + r.IntN(19)}
		if !rt.DefaultDevice().Supports(typ) {
			typ = weft.Complex64
		}
		var p program
		for range inputs {
			part := func() array { return wefttest.Whole(reference, r, dtype.RealOf(typ), shape...) }
			p.expected = append(p.expected, parts{part(), part()})
		}
		for want := 2 + r.IntN(6); len(p.steps) < want; {
			p.grow(t, r)
		}
		p.check(t, rt)
	}
}

// grow adds a step, unless its operands do not suit it or its result could be rounded.
func (p *program) grow(t *testing.T, r *rand.Rand) {
	s, n := wefttest.OneOf(r, steps...), len(p.expected)
	i, j := max(r.IntN(n), r.IntN(n)), r.IntN(n)
	z := s.parts(p.expected[i], p.expected[j])
	if z.re.Err() != nil || z.im.Err() != nil || z.re.Size() == 0 || z.re.Size() > 1000 || z.re.Rank() > 4 ||
		wefttest.AsDoubles(t, z.re.Hypot(z.im).Max())[0] > 128 {
		return
	}
	p.steps, p.expected = append(p.steps, func(values arrays) array { return s.complex(values[i], values[j]) }), append(p.expected, z)
	p.text += fmt.Sprintf("v%d = %s of v%d, v%d; ", n, s.name, i, j)
}

func (p *program) run(in ...array) arrays {
	values := slices.Clone(in)
	for _, s := range p.steps {
		values = append(values, s(values))
	}
	last := values[len(values)-1]
	return arrays{last, values[len(values)-2], last.Imag()}
}

// check runs the program eagerly, compiled with a donated argument, and compiled with closed-over arrays.
func (p *program) check(t *testing.T, rt *weft.Runtime) {
	in := func() (all arrays) {
		for _, z := range p.expected[:inputs] {
			all = append(all, rt.Import(weft.Complex(z.re, z.im)))
		}
		// The last is a view that starts inside its buffer.
		all[2] = weft.Concat(0, all[1], all[2]).Slice(weft.From(all[1].Dim(0)))
		return all
	}
	donated, closed := in(), in()
	donated[0] = donated[0].Donate()
	ways := []func() arrays{
		func() arrays { return p.run(in()...) },
		func() arrays { return weft.JIT(rt, p.run)(donated...) },
		func() arrays {
			return weft.JIT(rt, func(x ...array) arrays { return p.run(x[0], closed[1], closed[2]) })(closed[0])
		},
	}
	last, before := p.expected[len(p.expected)-1], p.expected[len(p.expected)-2]
	for way, f := range ways {
		for i, got := range f() {
			want := []parts{last, before, {last.im, zerosLike(last.im)}}[i]
			if got.Err() != nil {
				t.Fatalf("%s way %d: %v", p.text, way, got.Err())
			}
			re, im := wefttest.AsDoubles(t, want.re), wefttest.AsDoubles(t, want.im)
			for at, z := range elements(t, got) {
				if z != complex(re[at], im[at]) || !slices.Equal(got.Shape(), want.re.Shape()) {
					t.Fatalf("%s way %d: result %d of shape %v has %v at %d, want %v", p.text, way, i, got.Shape(), z, at, complex(re[at], im[at]))
				}
			}
		}
	}
}

// elements reads an array of any type, without running a kernel on it.
func elements(t *testing.T, x array) (all []complex128) {
	for element := range slices.Chunk(wefttest.RawBytes(t, x), x.DType().Size()) {
		all = append(all, dtype.Read(x.DType(), element).Complex())
	}
	return all
}
