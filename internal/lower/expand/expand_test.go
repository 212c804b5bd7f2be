package expand_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/expand"
)

func TestScalars(t *testing.T) {
	for _, typ := range dtype.Reals() {
		for _, to := range []dtype.DType{typ, widest(typ), dtype.BFloat16} {
			param := compile(t, elementwise(nil, func(b *kernel.Builder, _ []kernel.Value) kernel.Value {
				return b.Typed(kernel.Cast, to, b.Param(typ, 0))
			}), expand.Target{})
			for _, s := range edges(typ) {
				constant := compile(t, elementwise(nil, func(b *kernel.Builder, _ []kernel.Value) kernel.Value {
					return b.Typed(kernel.Cast, to, b.Const(s))
				}), expand.Target{})
				if len(constant.Body) != 1 {
					t.Fatalf("the %v constant %v as %v takes %d instructions", typ, s, to, len(constant.Body))
				}
				param.params = []dtype.Scalar{s}
				if p, c := param.run(1)[0], constant.run(1)[0]; !same(p, s.To(to)) || !same(c, s.To(to)) {
					t.Fatalf("%v %v as %v is %v as a parameter and %v as a constant", typ, s, to, p, c)
				}
			}
		}
	}
}

func TestCopyKeepsEveryBit(t *testing.T) {
	for _, typ := range dtype.Reals() {
		xs := operands(*samples, typ)[0]
		k := elementwise([]dtype.DType{typ}, func(_ *kernel.Builder, args []kernel.Value) kernel.Value { return args[0] })
		if !slices.Equal(compile(t, k, expand.Target{}).run(len(xs), xs), xs) {
			t.Errorf("a copy of %v differs", typ)
		}
	}
}

func TestAnyByteButZeroIsTrue(t *testing.T) {
	two, four := []dtype.Scalar{{Type: dtype.Bool, Bits: 2}}, []dtype.Scalar{{Type: dtype.Bool, Bits: 4}}
	if got := compile(t, oneOp(kernel.And, dtype.Bool), expand.Target{}).run(1, two, four)[0]; got.Bits != 1 {
		t.Errorf("got the byte %d, want 1", got.Bits)
	}
}

func TestGather(t *testing.T) {
	k := elementwise([]dtype.DType{dtype.Int8, dtype.Float16}, func(b *kernel.Builder, args []kernel.Value) kernel.Value {
		i := b.Typed(kernel.Cast, dtype.Int64, args[0])
		i = b.Check(b.Apply(kernel.Lt, i, b.Const(dtype.Int(2))), i, i, 2)
		return b.Emit(kernel.Instr{Op: kernel.Load, Type: dtype.Float16, Args: [3]kernel.Value{i}, Imm: 1})
	})
	k.Accesses[1].Strides[0] = 0
	table := edges(dtype.Float16)
	for i := range int64(3) {
		m := compile(t, k, expand.Target{})
		if got := m.run(1, []dtype.Scalar{dtype.Int(i).To(dtype.Int8)}, table)[0]; got != table[i] || m.badIndex != (i == 2) {
			t.Errorf("index %d gives %v and a failure of %v", i, got, m.badIndex)
		}
	}
}

// reduction returns the kernel that applies r to a buffer, and to the positions
// in it if r has two accumulators, and stores the last accumulator.
func reduction(r *kernel.Reducer) *kernel.Kernel {
	var inputs []kernel.Value
	k := elementwise([]dtype.DType{r.Identity[0].Type}, func(b *kernel.Builder, args []kernel.Value) kernel.Value {
		last := len(r.Identity) - 1
		inputs = append(args, b.Emit(kernel.Instr{Op: kernel.Index, Type: dtype.Int32, Imm: 2}))[:last+1]
		return b.Reduced(r.Identity[last].Type, 0, last)
	})
	k.AddAccess(kernel.Access{Buffer: kernel.NoBuffer, Strides: []int64{1}})
	k.Outer, k.Accesses[1].Strides[0] = 0, 0
	k.Reductions = []kernel.Reduction{{Reducer: r, Inputs: inputs}}
	return k
}

func TestReductions(t *testing.T) {
	r := newRand()
	for _, typ := range dtype.Reals() {
		ops := []kernel.Op{kernel.Add, kernel.Mul, kernel.Min, kernel.Max}
		if !typ.IsFloat() {
			ops = append(ops, kernel.And, kernel.Or)
		}
		for _, op := range ops {
			fold := kernel.Fold(op, typ)
			for range 20 {
				xs, want, position := make([]dtype.Scalar, 1+r.IntN(5)), fold.Identity[0], 0
				for i := range xs {
					xs[i] = random(r, typ)
					next := reference(op, []dtype.Scalar{want, xs[i]})
					want, position = next, choose(same(next, want), position, i)
				}
				if got := compile(t, reduction(fold), expand.Target{}).run(len(xs), xs)[0]; !same(got, want) {
					t.Fatalf("%v %s of %v is %v, want %v", typ, fold.Name, xs, got, want)
				}
				if op != kernel.Min && op != kernel.Max {
					continue
				}
				arg := kernel.Extremum(op, typ, dtype.Int32)
				if got := compile(t, reduction(arg), expand.Target{}).run(len(xs), xs)[0]; got.Int() != int64(position) {
					t.Fatalf("%v %s of %v is %v, want %v", typ, arg.Name, xs, got, position)
				}
			}
		}
	}
}

func TestPlainFoldsStayPlain(t *testing.T) {
	for op, typ := range map[kernel.Op]dtype.DType{
		kernel.And: dtype.Bool, kernel.Or: dtype.Bool, kernel.Add: dtype.Float32, kernel.Max: dtype.Int8,
	} {
		if !compile(t, reduction(kernel.Fold(op, typ)), expand.Target{}).Reductions[0].Reducer.Folds(op) {
			t.Errorf("the %v fold of %v has grown", op, typ)
		}
	}
}

// work counts the instructions that a backend pays for at each point.
func work(k *kernel.Kernel) (n int) {
	for _, in := range k.Body {
		if in.Op != kernel.Const && in.Op != kernel.Load && in.Op != kernel.Bitcast {
			n++
		}
	}
	return n
}

func TestOpCounts(t *testing.T) {
	const variable = math.MaxInt
	for _, c := range []struct {
		op   kernel.Op
		typ  dtype.DType
		y    int
		most int
	}{
		{kernel.Exp, dtype.Float32, variable, 16},
		{kernel.Log, dtype.Float32, variable, 26},
		{kernel.Tanh, dtype.Float32, variable, 17},
		{kernel.Erf, dtype.Float32, variable, 23},
		{kernel.Pow, dtype.Float32, variable, 67},
		{kernel.Rem, dtype.Float32, variable, 36},
		{kernel.Exp, dtype.Float64, variable, 24},
		{kernel.Log, dtype.Float64, variable, 32},
		{kernel.Tanh, dtype.Float64, variable, 21},
		{kernel.Erf, dtype.Float64, variable, 40},
		{kernel.Pow, dtype.Float64, variable, 125},
		{kernel.Rem, dtype.Float64, variable, 119},
		{kernel.Max, dtype.Float32, variable, 3},
		{kernel.Max, dtype.Float32, 0, 1},
		{kernel.Add, dtype.Int8, variable, 1},
		{kernel.Add, dtype.Float16, variable, 4},
		{kernel.Shl, dtype.Int64, 3, 1},
		{kernel.FloorDiv, dtype.Int64, 8, 1},
		{kernel.Mod, dtype.Int32, 8, 1},
		{kernel.Quot, dtype.Int32, 7, 5},
		{kernel.Quot, dtype.Int32, variable, 8},
		{kernel.Quot, dtype.Int64, variable, 50},
		{kernel.Pow, dtype.Int64, 3, 2},
		{kernel.Pow, dtype.Int64, variable, 170},
	} {
		k := elementwise(operandTypes(c.op, c.typ), func(b *kernel.Builder, args []kernel.Value) kernel.Value {
			if c.y != variable {
				args[1] = b.Const(dtype.Int(int64(c.y)).To(c.typ))
			}
			return b.Apply(c.op, args...)
		})
		if got := work(expand.Kernel(k, expand.Target{Convert64: true})); got > c.most {
			t.Errorf("%v %v takes %d ops, want at most %d", c.typ, c.op, got, c.most)
		}
	}
}

// The fuser weighs recomputing a value against storing it by these costs.
func TestCostsFollowLengths(t *testing.T) {
	for _, op := range functions {
		cost := 0
		for _, in := range expand.Kernel(oneOp(op, dtype.Float32), expand.Target{}).Body {
			cost += in.Op.Cost()
		}
		if ratio := float64(op.Cost()) / float64(cost); ratio < 0.8 || ratio > 1.4 {
			t.Errorf("%v is said to cost %d, but its float32 expansion costs %d", op, op.Cost(), cost)
		}
	}
}

func gelu(b *kernel.Builder, x kernel.Value) kernel.Value {
	c := func(v float64) kernel.Value { return b.Const(dtype.Float(v).To(dtype.Float32)) }
	cubic := b.Apply(kernel.Mul, c(0.044715), b.Apply(kernel.Mul, x, b.Apply(kernel.Mul, x, x)))
	gate := b.Apply(kernel.Tanh, b.Apply(kernel.Mul, c(math.Sqrt(2/math.Pi)), b.Apply(kernel.Add, x, cubic)))
	return b.Apply(kernel.Mul, b.Apply(kernel.Mul, c(0.5), x), b.Apply(kernel.Add, c(1), gate))
}

func BenchmarkGELU(b *testing.B) {
	for _, depth := range []int{1, 100} {
		k := elementwise([]dtype.DType{dtype.Float32}, func(b *kernel.Builder, args []kernel.Value) kernel.Value {
			x := args[0]
			for range depth {
				x = gelu(b, x)
			}
			return x
		})
		b.Run(fmt.Sprint(depth), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				expand.Kernel(k, expand.Target{})
			}
		})
	}
}

func TestFunctionsNeedNoFloat64(t *testing.T) {
	for op := kernel.Exp; op < kernel.FMA; op++ {
		compile(t, oneOp(op, dtype.Float32), gpu)
	}
}
