package lower

import (
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// recur writes the loop of a block of members, whose carries stay in registers. A carry that
// starts with equal lanes must keep them equal, and takes one register.
//
// A while loop takes at least one step, and at most as many as the inner dimension is long.
// It goes on for all lanes until the first carry is 0 in each.
func (l *lowerer) recur() {
	k := l.Kernel
	each, final := k.LoopStores()
	clear(l.known)
	l.carried = make([]value, len(k.Recurrence.Carries))
	for i, c := range k.Recurrence.Carries {
		l.carried[i] = l.copied(l.value(c.Init))
	}
	l.setChanging(true)
	l.repeat(k.Outer, k.Dims[k.Outer], 1, false, func() {
		clear(l.known)
		for _, v := range stepOrder(k, l.target, l.lanes) {
			l.value(v)
		}
		next := make([]value, len(l.carried))
		for i, c := range k.Recurrence.Carries {
			// A carry that is handed on as it is, as in a swap, may be assigned before it is read.
			if next[i] = l.value(c.Next); l.changing(next[i].regs[0]) {
				next[i] = l.copied(next[i])
			}
		}
		l.storeAll(each)
		l.flushPending()
		for i, into := range l.carried {
			l.spread(into.size, l.lanes, into.uniform, func(j int, lanes int16) vec.Reg {
				l.effect(vec.Instr{Op: vec.Move, Type: dtype.Unsigned(into.size), Lanes: lanes, Dst: into.regs[j], Args: [3]vec.Reg{next[i].reg(j)}})
				return 0
			})
		}
		if k.Recurrence.While {
			l.leaveUnless(l.lanewise(kernel.Ne, dtype.Uint32, l.lanes, l.carried[0], l.scalar(dtype.Scalar{Type: dtype.Uint32})))
		}
	})
	l.setChanging(false)
	clear(l.known)
	l.storeAll(final)
	l.flushPending()
}

// copied returns v in registers of its own.
func (l *lowerer) copied(v value) value {
	return l.spread(v.size, l.lanes, v.uniform, func(i int, lanes int16) vec.Reg {
		return l.ordered(vec.Vector, vec.Instr{Op: vec.Move, Type: dtype.Unsigned(v.size), Lanes: lanes, Args: [3]vec.Reg{v.reg(i)}})
	})
}

func (l *lowerer) setChanging(changing bool) {
	for _, v := range l.carried {
		for _, r := range v.regs {
			l.regs[r].changing = changing
		}
	}
}

// leaveUnless makes this trip of the innermost loop the last, unless the mask holds in some lane.
// It sets the loop's counter to 1, and puts the count back in a branch.
func (l *lowerer) leaveUnless(mask value) {
	counter := l.counter(l.top)
	left := l.ordered(vec.Scalar, vec.Instr{Op: vec.Offset, Args: [3]vec.Reg{counter}})
	zero := l.pure(vec.Scalar, vec.Instr{Op: vec.Base, Buffer: vec.NoBuffer})
	l.effect(vec.Instr{Op: vec.Offset, Dst: counter, Args: [3]vec.Reg{zero}, Imm: 1})
	l.spread(mask.size, l.lanes, mask.uniform, func(i int, lanes int16) vec.Reg {
		l.effect(vec.Instr{Op: vec.If, Type: dtype.Uint32, Lanes: lanes, Args: [3]vec.Reg{mask.reg(i)}})
		l.effect(vec.Instr{Op: vec.Offset, Dst: counter, Args: [3]vec.Reg{left}})
		l.effect(vec.Instr{Op: vec.EndIf})
		return 0
	})
}
