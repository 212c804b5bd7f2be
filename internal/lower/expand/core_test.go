package expand_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/x448/float16"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/naive"
	"github.com/weft/weft/internal/lower/expand"
)

// This file is a backend that implements the core and refuses all else.

var targets = []expand.Target{{}, {Convert64: true}, gpu}

var gpu = expand.Target{Convert64: true, Scalar: true, NoFloat64: true}

var (
	arithmetic = []kernel.Op{kernel.Add, kernel.Sub, kernel.Mul, kernel.Eq, kernel.Ne, kernel.Lt, kernel.Le, kernel.Select}
	coreFloat  = append([]kernel.Op{
		kernel.Div, kernel.Sqrt, kernel.FMA, kernel.MulAdd, kernel.Floor, kernel.Ceil,
		kernel.Trunc, kernel.Round, kernel.Lesser, kernel.Greater, kernel.Rarely,
	}, arithmetic...)
	coreInteger = append([]kernel.Op{
		kernel.And, kernel.Or, kernel.Xor, kernel.Shl, kernel.Shr, kernel.Min, kernel.Max, kernel.Rarely,
	}, arithmetic...)
	coreBool = []kernel.Op{kernel.And, kernel.Or, kernel.Xor, kernel.Not}
)

func isWord(t dtype.DType) bool { return t.Size() >= 4 }

// isCore reports whether in, whose operands have the given types, is in the core.
func isCore(in kernel.Instr, args []dtype.DType, target expand.Target) bool {
	t := in.Type
	if !isWord(t) && t != dtype.Bool || in.Op != kernel.Load && len(args) != in.Op.Arity() {
		return false
	}
	switch in.Op {
	case kernel.Const:
		return in.Imm <= mask(t)
	case kernel.Param, kernel.Reduced:
		return isWord(t)
	case kernel.Load:
		return isWord(t) && (len(args) == 0 || args[0] == dtype.Int64)
	case kernel.Index:
		return t.IsSigned()
	case kernel.Check:
		return args[0] == dtype.Bool && args[1] == t && args[2] == dtype.Int64
	case kernel.Bitcast:
		return isWord(t) && args[0].Size() == t.Size()
	case kernel.FromHalf:
		return args[0] == dtype.Uint32 && t == dtype.Float32
	case kernel.ToHalf:
		return args[0] == dtype.Float32 && t == dtype.Uint32
	case kernel.Convert:
		lo, hi := min(args[0], t), max(args[0], t)
		return lo == dtype.Int32 && (hi == dtype.Int64 || hi.IsFloat()) ||
			lo == dtype.Float32 && hi == dtype.Float64 ||
			args[0] == dtype.Uint32 && t == dtype.Uint64 ||
			target.Scalar && lo.IsInteger() && hi.IsFloat() ||
			target.Convert64 && lo == dtype.Int64 && hi.IsFloat()
	case kernel.Quot:
		return target.Scalar && t.IsUnsigned()
	case kernel.Rem:
		return target.Scalar && t.IsFloat()
	case kernel.Select, kernel.Rarely:
		if args[0] != dtype.Bool {
			return false
		}
		args = args[1:]
	}
	if in.Op.Compares() {
		if t != dtype.Bool {
			return false
		}
		t = args[0]
	}
	ops := coreBool
	if t.IsFloat() {
		ops = coreFloat
	} else if t.IsInteger() {
		ops = coreInteger
	}
	return slices.Contains(ops, in.Op) && !slices.ContainsFunc(args, func(a dtype.DType) bool { return a != t })
}

func checkBody(t testing.TB, body kernel.Body, target expand.Target) {
	t.Helper()
	for _, in := range body {
		var args []dtype.DType
		for _, v := range in.Operands() {
			args = append(args, body.At(v).Type)
		}
		if !isCore(in, args, target) {
			t.Fatalf("%v %v of %v is not in the core", in.Type, in.Op, args)
		}
	}
}

// machine runs an expanded kernel of one dimension.
type machine struct {
	*kernel.Kernel
	params  []dtype.Scalar
	buffers [][]dtype.Scalar

	badIndex  bool // a Check failed
	subnormal bool // float arithmetic gave a subnormal
}

// compile expands k and checks that the result keeps the contract.
func compile(t testing.TB, k *kernel.Kernel, target expand.Target) *machine {
	t.Helper()
	before := k.Key()
	out := expand.Kernel(k, target)
	if k.Key() != before {
		t.Fatal("the source kernel changed")
	}
	if err := cmp.Or(k.Check(), out.Check()); err != nil || !out.Expanded {
		t.Fatalf("%v\nbefore:\n%vafter:\n%v", err, k, out)
	}
	checkBody(t, out.Body, target)
	isDouble := func(in kernel.Instr) bool { return in.Type == dtype.Float64 }
	if target.NoFloat64 && slices.ContainsFunc(out.Body, isDouble) && !slices.ContainsFunc(k.Body, isDouble) {
		t.Fatal("the expansion brought in float64")
	}
	pruned := out.Clone()
	if pruned.Prune(); len(pruned.Body) != len(out.Body) {
		t.Fatal("the body has dead instructions")
	}
	for _, r := range out.Reductions {
		for _, f := range []*kernel.Func{r.Reducer.Combine, r.Reducer.Step} {
			if f == nil {
				continue
			}
			checkBody(t, f.Body, target)
		}
		if slices.ContainsFunc(r.Reducer.Identity, func(s dtype.Scalar) bool { return !isWord(s.Type) }) {
			t.Fatalf("an accumulator of %s is not of a core type", r.Reducer.Name)
		}
	}
	return &machine{Kernel: out}
}

// run evaluates the kernel at n points and returns what its last buffer holds.
func (m *machine) run(n int, inputs ...[]dtype.Scalar) []dtype.Scalar {
	m.buffers = slices.Clone(inputs)
	for len(m.buffers) < len(m.Buffers) {
		m.buffers = append(m.buffers, make([]dtype.Scalar, n))
	}
	values := make([]dtype.Scalar, len(m.Body)+1)
	for i := range n {
		m.point(values, i, n)
		for _, s := range m.Stores {
			a := m.Accesses[s.Access]
			t := m.Buffers[a.Buffer]
			m.buffers[a.Buffer][position(a, i)] = dtype.Scalar{Type: t, Bits: values[s.Value].Bits & mask(t)}
		}
	}
	return m.buffers[len(m.buffers)-1]
}

func position(a kernel.Access, i int) int64 { return a.Offset + a.Strides[0]*int64(i) }

// point fills values, which may cover only the start of the body, for point i of n.
func (m *machine) point(values []dtype.Scalar, i, n int) {
	for v := 1; v < len(values); v++ {
		in := &m.Body[v-1]
		var bits uint64
		switch in.Op {
		case kernel.Param:
			bits = m.params[in.Imm].Bits
		case kernel.Index:
			bits = uint64(position(m.Accesses[in.Imm], i))
		case kernel.Load:
			a := m.Accesses[in.Imm]
			bits = uint64(m.buffers[a.Buffer][position(a, i)+values[in.Args[0]].Int()].Int())
		case kernel.Reduced:
			r, accumulator := in.Reduction()
			bits = m.reduce(m.Reductions[r], v, n)[accumulator].Bits
		default:
			bits = m.step(in, values)
		}
		values[v] = dtype.Scalar{Type: in.Type, Bits: bits & mask(in.Type)}
	}
}

// reduce merges n points with Step and Combine in turn. Its inputs precede value v.
func (m *machine) reduce(r kernel.Reduction, v, n int) []dtype.Scalar {
	tuple, values := slices.Clone(r.Reducer.Identity), make([]dtype.Scalar, v)
	for i := range n {
		m.point(values, i, n)
		for _, input := range r.Inputs {
			tuple = append(tuple, values[input])
		}
		if r.Reducer.Step != nil && i%2 == 0 {
			tuple = m.call(r.Reducer.Step, tuple)
		} else {
			tuple = m.call(r.Reducer.Combine, tuple)
		}
	}
	return tuple
}

func (m *machine) call(f *kernel.Func, args []dtype.Scalar) (results []dtype.Scalar) {
	values := make([]dtype.Scalar, len(f.Body)+1)
	for i, in := range f.Body {
		if in.Op == kernel.Param {
			values[i+1] = dtype.Scalar{Type: in.Type, Bits: args[in.Imm].Bits}
		} else {
			values[i+1] = dtype.Scalar{Type: in.Type, Bits: m.step(&in, values) & mask(in.Type)}
		}
	}
	for _, v := range f.Results {
		results = append(results, values[v])
	}
	return results
}

func mask(t dtype.DType) uint64 { return math.MaxUint64 >> (64 - 8*t.Size()) }

// garbage stands for bits that the core leaves undefined.
const garbage = 0xa5c3_96e1_5a3c_691e

func (m *machine) step(in *kernel.Instr, values []dtype.Scalar) uint64 {
	x, y, z := values[in.Args[0]], values[in.Args[1]], values[in.Args[2]]
	switch in.Op {
	case kernel.Const:
		return in.Imm
	case kernel.Bitcast:
		return x.Bits
	case kernel.Check:
		m.badIndex = m.badIndex || x.Bits == 0
		return y.Bits
	case kernel.Select, kernel.Rarely:
		return choose(x.Bits != 0, y.Bits, z.Bits)
	case kernel.Not:
		return x.Bits ^ 1
	case kernel.Lesser:
		return choose(x.Float() < y.Float(), x.Bits, y.Bits)
	case kernel.Greater:
		return choose(x.Float() > y.Float(), x.Bits, y.Bits)
	case kernel.FromHalf:
		return uint64(math.Float32bits(float16.Frombits(uint16(x.Bits)).Float32()))
	case kernel.ToHalf:
		return garbage&^0xffff | uint64(float16.Fromfloat32(float32(x.Float())).Bits())
	case kernel.Convert:
		if x.Type.IsFloat() && in.Type.IsInteger() {
			if v := x.Float(); !(dtype.Lowest(in.Type).Float() <= v && v < dtype.Highest(in.Type).Float()+1) {
				return garbage
			}
		}
		return x.To(in.Type).Bits
	case kernel.Quot:
		if y.Bits == 0 {
			panic("division by zero")
		}
	case kernel.Shl, kernel.Shr:
		if y.Bits >= uint64(8*y.Type.Size()) {
			panic(fmt.Sprintf("%v of a %v by %v", in.Op, x.Type, y))
		}
	}
	result := arithmeticOf(in.Op, x, y, z)
	if least := choose(in.Type == dtype.Float32, 0x1p-126, 0x1p-1022); in.Type.IsFloat() {
		m.subnormal = m.subnormal || result.Float() != 0 && math.Abs(result.Float()) < least
	}
	return result.Bits
}

func arithmeticOf(op kernel.Op, x, y, z dtype.Scalar) dtype.Scalar {
	if op != kernel.FMA && op != kernel.MulAdd {
		return naive.Apply(op, x.Type, x, y)
	}
	fma := choose(x.Type == dtype.Float32, oddFMA, math.FMA)
	return dtype.Float(fma(x.Float(), y.Float(), z.Float())).To(x.Type)
}

func choose[T any](c bool, x, y T) T {
	if c {
		return x
	}
	return y
}

// oddFMA returns a float64 that rounds to float32 as x*y + z does, for float32 operands.
func oddFMA(x, y, z float64) float64 {
	p := float64(x * y)
	s := p + z
	fromZ := s - p
	if lost := (p - (s - fromZ)) + (z - fromZ); math.Abs(lost) > 0 && math.Float64bits(s)&1 == 0 {
		return math.Nextafter(s, math.Copysign(math.Inf(1), lost))
	}
	return s
}
