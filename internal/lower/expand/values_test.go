package expand_test

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

func newRand() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// edges returns the values of t at which ops tend to go wrong.
func edges(t dtype.DType) []dtype.Scalar {
	if t == dtype.Bool {
		return []dtype.Scalar{dtype.Truth(false), dtype.Truth(true)}
	}
	var all []dtype.Scalar
	add := func(s dtype.Scalar) {
		if s = s.To(t); !slices.Contains(all, s) {
			all = append(all, s)
		}
	}
	if t.IsInteger() {
		for _, n := range []int{1, 2, 3, 4, 5, 6, 7, 8, 15, 16, 24, 31, 32, 53, 62, 63} {
			for _, v := range []int64{1<<n - 1, 1 << n, 1<<n + 1} {
				add(dtype.Int(v))
				add(dtype.Int(-v))
			}
		}
		add(dtype.Int(0))
		return all
	}
	inf := math.Inf(1)
	for _, v := range []float64{
		0, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 7, 127.5, 128, 255.5, 256, 32768, 65504, 65520, 65536, 1e9,
		0x1p31, 0x1p32, 0x1p53, 0x1p63, 0x1p64, 0x1p-14, 0x1p-126, 0x1p-1022, inf, math.NaN(),
	} {
		add(dtype.Float(v))
		add(dtype.Float(-v))
	}
	for _, v := range []float64{1, -1, 0x1p31, -0x1p31, 0x1p32, 0x1p63, 0x1p64, inf, -inf} {
		add(dtype.Scalar{Type: t, Bits: dtype.Float(v).To(t).Bits - 1})
	}
	for _, bits := range []uint64{1, 3, mask(t)>>1 + 2, mask(t)} {
		add(dtype.Scalar{Type: t, Bits: bits})
	}
	return all
}

// random returns a value of t of any magnitude. Many end in a run of equal
// bits, give or take one, which puts them next to the ties of narrower types.
func random(r *rand.Rand, t dtype.DType) dtype.Scalar {
	if t == dtype.Bool {
		return dtype.Truth(r.IntN(2) == 0)
	}
	width := 8 * t.Size()
	bits := r.Uint64() & mask(t)
	if t.IsInteger() && r.IntN(4) != 0 {
		bits = bits >> r.IntN(width) * choose[uint64](r.IntN(2) == 0, 1, math.MaxUint64)
	} else if t.IsFloat() && r.IntN(2) == 0 {
		span := choose(r.IntN(2) == 0, 8, 150)
		bits = dtype.Float(math.Ldexp(r.NormFloat64(), r.IntN(2*span)-span)).To(t).Bits
	}
	if r.IntN(3) == 0 {
		n := r.IntN(width)
		bits = bits>>n<<n + r.Uint64N(3) - 1
	}
	return dtype.Scalar{Type: t, Bits: bits & mask(t)}
}

// operands returns a column for each type: every pair of edges in the last two,
// and then n random rows.
func operands(n int, types ...dtype.DType) [][]dtype.Scalar {
	r, columns := newRand(), make([][]dtype.Scalar, len(types))
	last := len(types) - 1
	columns[last] = edges(types[last])
	if last > 0 {
		ys := columns[last]
		columns[last] = nil
		for _, x := range edges(types[last-1]) {
			columns[last-1] = append(columns[last-1], slices.Repeat([]dtype.Scalar{x}, len(ys))...)
			columns[last] = append(columns[last], ys...)
		}
	}
	n += len(columns[last])
	for i, t := range types {
		for len(columns[i]) < n {
			columns[i] = append(columns[i], random(r, t))
		}
	}
	return columns
}

func row(columns [][]dtype.Scalar, i int) []dtype.Scalar {
	args := make([]dtype.Scalar, len(columns))
	for j := range columns {
		args[j] = columns[j][i]
	}
	return args
}

func isNaN(s dtype.Scalar) bool { return math.IsNaN(s.Float()) }

// same reports whether x and y have the same bits, or are both NaN.
func same(x, y dtype.Scalar) bool { return x == y || x.Type == y.Type && isNaN(x) && isNaN(y) }

// elementwise returns the kernel that stores f of its buffers to one more.
func elementwise(types []dtype.DType, f func(b *kernel.Builder, args []kernel.Value) kernel.Value) *kernel.Kernel {
	k := &kernel.Kernel{Dims: []int{1}, Outer: 1}
	access := func(t dtype.DType) int {
		k.Buffers = append(k.Buffers, t)
		return k.AddAccess(kernel.Access{Buffer: len(k.Buffers) - 1, Strides: []int64{1}})
	}
	var b kernel.Builder
	var args []kernel.Value
	for _, t := range types {
		args = append(args, b.Emit(kernel.Instr{Op: kernel.Load, Type: t, Imm: uint64(access(t))}))
	}
	v := f(&b, args)
	k.Stores = []kernel.Store{{Access: access(b.Type(v)), Value: v}}
	k.Body, k.Params = b.Body, 1 // f may read a parameter
	return k
}

func operandTypes(op kernel.Op, t dtype.DType) []dtype.DType {
	if op == kernel.Select {
		return []dtype.DType{dtype.Bool, t, t}
	}
	return slices.Repeat([]dtype.DType{t}, op.Arity())
}

// oneOp returns the kernel that applies op to buffers of type t.
func oneOp(op kernel.Op, t dtype.DType) *kernel.Kernel {
	return elementwise(operandTypes(op, t), func(b *kernel.Builder, args []kernel.Value) kernel.Value {
		return b.Apply(op, args...)
	})
}
