package lower

import (
	"encoding/binary"
	"slices"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// branches is what is known of a kernel's Rarely instructions.
type branches struct {
	rare    []bool         // by value
	visited []kernel.Value // by value: the Rarely whose side was last found to have it
	sides   map[kernel.Value]side
	results map[string]vec.Reg // by instruction and operands
	scratch []value            // by value, while a side is written
}

// side is the rare side of a Rarely.
type side struct {
	inputs []kernel.Value // from outside, starting with the condition and the usual result
	steps  []kernel.Value // in an order in which they can be computed
}

func (b *branches) side(body kernel.Body, v kernel.Value) side {
	if b.rare == nil {
		b.rare, b.visited, b.scratch = body.Rare(), make([]kernel.Value, len(body)+1), make([]value, len(body)+1)
		b.sides, b.results = make(map[kernel.Value]side), make(map[string]vec.Reg)
	}
	if s, ok := b.sides[v]; ok {
		return s
	}
	args := body.At(v).Args
	s := side{inputs: []kernel.Value{args[0], args[2]}}
	var visit func(kernel.Value)
	visit = func(u kernel.Value) {
		if b.visited[u] == v {
			return
		}
		b.visited[u] = v
		// Constants are made anew, so that they take no register outside.
		if !b.rare[u] && body.At(u).Op != kernel.Const {
			s.inputs = append(s.inputs, u)
			return
		}
		for _, arg := range body.At(u).Operands() {
			visit(arg)
		}
		s.steps = append(s.steps, u)
	}
	visit(args[1])
	b.sides[v] = s
	return s
}

// canBranch reports whether all that the rare side of v touches has lanes as wide as v's. Each
// register then needs only one register of each input. If not, both sides are computed.
func (l *lowerer) canBranch(v kernel.Value) bool {
	body := l.Kernel.Body
	size, s := body.At(v).Type.Size(), l.branches.side(body, v)
	return !slices.ContainsFunc(s.inputs, func(u kernel.Value) bool { return l.value(u).size != size }) &&
		!slices.ContainsFunc(s.steps, func(u kernel.Value) bool { t := body.At(u).Type; return t != dtype.Bool && t.Size() != size })
}

// rarely returns the value of a Rarely, with a branch for each register. Like a
// pure instruction, a branch is written once and outside the loops that it can be.
func (l *lowerer) rarely(v kernel.Value) value {
	body := l.Kernel.Body
	in, s := body.At(v), l.branches.side(body, v)
	inputs, uniform := make([]value, len(s.inputs)), true
	for i, u := range s.inputs {
		inputs[i] = l.value(u)
		uniform = uniform && inputs[i].uniform
	}
	return l.spread(in.Type.Size(), l.lanes, uniform, func(i int, lanes int16) vec.Reg {
		known, regs := l.branches.scratch, make([]vec.Reg, len(inputs))
		key := binary.AppendVarint(binary.AppendVarint(nil, int64(v)), int64(lanes))
		for j, input := range inputs {
			regs[j] = input.reg(i)
			known[s.inputs[j]] = value{regs[j : j+1], input.size, input.uniform}
			key = binary.AppendVarint(key, int64(regs[j]))
		}
		if r, ok := l.branches.results[string(key)]; ok {
			return r
		}
		r := l.branch(vec.Instr{Type: in.Type, Lanes: lanes}, regs, func() vec.Reg {
			for _, u := range s.steps {
				step := body.At(u)
				args := [3]value{known[step.Args[0]], known[step.Args[1]], known[step.Args[2]]}
				known[u] = l.compute(body, step, args[:len(step.Operands())], int(lanes))
			}
			return known[in.Args[1]].regs[0]
		})
		if !slices.ContainsFunc(regs, l.changing) {
			l.branches.results[string(key)] = r
		}
		return r
	})
}

func (b *builder) changing(r vec.Reg) bool { return b.regs[r].changing }

// branch returns a copy of inputs[1] that has the result of rare in the lanes where the
// mask inputs[0] holds. The code of rare reads only the inputs, and runs only if
// there is such a lane. Shape gives the type and the number of lanes.
func (b *builder) branch(shape vec.Instr, inputs []vec.Reg, rare func() vec.Reg) vec.Reg {
	outer := b.root
	for _, r := range inputs {
		if b.changing(r) {
			outer = b.top
		} else if b.regs[r].scope.depth > outer.depth {
			outer = b.regs[r].scope
		}
	}
	instr := func(op vec.Op, dst vec.Reg, args ...vec.Reg) vec.Instr {
		in := shape
		in.Op, in.Dst = op, dst
		copy(in.Args[:], args)
		return in
	}
	mask, result := inputs[0], b.newReg(vec.Vector, outer)

	// The rare code gets its own root scope, so that nothing is hoisted out of it or shared with the code outside.
	root, top, scalars := b.root, b.top, b.scalars
	inner := &scope{id: int32(result), depth: top.depth + 1, code: append(outer.code, instr(vec.Move, result, inputs[1]), instr(vec.If, 0, mask))}
	b.root, b.top, b.scalars = inner, inner, make(map[dtype.Scalar]value)
	choice := instr(vec.Compute, 0, mask, rare(), result)
	choice.Fn = kernel.Select
	b.effect(instr(vec.Move, result, b.ordered(vec.Vector, choice)))
	b.effect(vec.Instr{Op: vec.EndIf})
	b.root, b.top, b.scalars, outer.code = root, top, scalars, inner.code
	return result
}
