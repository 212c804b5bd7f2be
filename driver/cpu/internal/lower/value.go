package lower

import (
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

// value is the lanes of a block, in as many registers as they need.
type value struct {
	regs    []vec.Reg
	size    int  // of a lane in bytes, for a mask too
	uniform bool // all lanes are equal, and there is one register
}

func (v value) reg(i int) vec.Reg { return v.regs[min(i, len(v.regs)-1)] }

// spread returns the value of n lanes whose i-th register is part(i, lanes in it).
func (b *builder) spread(size, n int, uniform bool, part func(i int, lanes int16) vec.Reg) value {
	per := b.target.Lanes(size)
	if uniform {
		n = min(per, intmath.CeilPow2(b.widest))
	}
	v := value{b.room((n + per - 1) / per), size, uniform}
	for i := range v.regs {
		v.regs[i] = part(i, int16(min(per, n-i*per)))
	}
	return v
}

// uniform returns the result of an instruction that fills every lane alike.
func (b *builder) uniform(in vec.Instr) value {
	return b.spread(in.Type.Size(), 0, true, func(_ int, lanes int16) vec.Reg {
		in.Lanes = lanes
		return b.pure(vec.Vector, in)
	})
}

func (b *builder) scalar(s dtype.Scalar) value {
	if s.Type == dtype.Bool {
		t := dtype.Unsigned(b.target.LaneSize(1))
		return b.lanewise(kernel.Eq, t, 0, b.scalar(s.To(t)), b.scalar(dtype.Int(1).To(t)))
	}
	v, ok := b.scalars[s]
	if size := s.Type.Size(); !ok {
		v = value{[]vec.Reg{b.constant(size, func(int) uint64 { return s.Bits })}, size, true}
		b.scalars[s] = v
	}
	return v
}

// ramp returns the n integers first, first+step, ….
func (b *builder) ramp(size, n int, first, step int64) value {
	per := b.target.Lanes(size)
	return b.spread(size, n, step == 0, func(i int, _ int16) vec.Reg {
		return b.constant(size, func(lane int) uint64 { return uint64(first + int64(i*per+lane)*step) })
	})
}

// compute returns n lanes of an instruction of body that only depends on its operands.
func (b *builder) compute(body kernel.Body, in *kernel.Instr, args []value, n int) value {
	if in.Op == kernel.Const {
		return b.scalar(dtype.Scalar{Type: in.Type, Bits: in.Imm})
	}
	last := body.At(in.Args[len(args)-1])
	switch t := last.Type; {
	case in.Op == kernel.Bitcast:
		return args[0]
	case in.Op.IsDot() && b.target.AddsDots:
		return b.lanewise(in.Op, in.Type, n, args[0], args[1], b.scalar(dtype.Scalar{Type: in.Type}))
	case in.Op == kernel.Convert:
		return b.convert(vec.Vector, args[0], t, in.Type, n)
	case in.Op == kernel.Rarely: // in a reducer, in rare code or among mixed widths, where there is no branch
		return b.lanewise(kernel.Select, t, n, args...)
	case in.Op == kernel.Check:
		b.spread(args[0].size, n, args[0].uniform, func(i int, lanes int16) vec.Reg {
			b.effect(vec.Instr{Op: vec.Check, Type: dtype.Unsigned(args[0].size), Lanes: min(lanes, int16(n)), Args: [3]vec.Reg{args[0].reg(i), args[2].reg(i)}, Imm: int64(in.Imm)})
			return 0
		})
		return args[1]
	case (in.Op == kernel.Shl || in.Op == kernel.Shr) && last.Op == kernel.Const:
		return b.each(vec.Vector, vec.Instr{Fn: in.Op, Type: t, Imm: int64(last.Imm)}, n, args[0])
	default:
		return b.lanewise(in.Op, t, n, args...)
	}
}

// lanewise returns a core op on operands of type t.
func (b *builder) lanewise(op kernel.Op, t dtype.DType, n int, args ...value) value {
	class := vec.Vector
	if op.Compares() || t == dtype.Bool {
		class = vec.Mask
	}
	if t == dtype.Bool || op == kernel.Select {
		size := args[len(args)-1].size
		args[0] = b.convert(vec.Mask, args[0], dtype.Signed(args[0].size), dtype.Signed(size), n)
		if t == dtype.Bool {
			t = dtype.Unsigned(size)
		}
	}
	return b.each(class, vec.Instr{Fn: op, Type: t}, n, args...)
}

// each applies in to each register of the operands.
func (b *builder) each(c vec.Class, in vec.Instr, n int, args ...value) value {
	uniform := true
	for _, arg := range args {
		uniform = uniform && arg.uniform
	}
	return b.spread(in.Type.Size(), n, uniform, func(i int, lanes int16) vec.Reg {
		in.Lanes = lanes
		for j, arg := range args {
			in.Args[j] = arg.reg(i)
		}
		return b.pure(c, in)
	})
}

func (b *builder) convert(c vec.Class, v value, from, to dtype.DType, n int) value {
	in := vec.Instr{Op: vec.Convert, From: from, Type: to}
	if from == to {
		return v
	}
	if from.Size() == to.Size() {
		return b.each(c, in, n, v)
	}
	return b.spread(to.Size(), n, v.uniform, func(i int, lanes int16) vec.Reg {
		if in.Lanes = lanes; to.Size() > from.Size() {
			in.Op, in.Args[0], in.Imm = vec.Widen, v.reg(i/2), int64(i%2)
		} else {
			in.Op, in.Args[0], in.Args[1] = vec.Narrow, v.reg(2*i), v.reg(2*i+1)
		}
		return b.pure(c, in)
	})
}

// call returns n lanes of f applied to two tuples.
func (b *builder) call(f *kernel.Func, n int, x, y []value) []value {
	values := make([]value, len(f.Body)+1)
	for i := range f.Body {
		in := &f.Body[i]
		switch p := int(in.Imm); {
		case in.Op == kernel.Param && p < len(x):
			values[i+1] = x[p]
		case in.Op == kernel.Param:
			values[i+1] = y[p-len(x)]
		default:
			args := []value{values[in.Args[0]], values[in.Args[1]], values[in.Args[2]]}
			values[i+1] = b.compute(f.Body, in, args[:len(in.Operands())], n)
		}
	}
	results := make([]value, len(f.Results))
	for i, v := range f.Results {
		results[i] = values[v]
	}
	return results
}
