package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// A while loop on many members usually runs for as long as any of them is active, and leaves the
// others as they are. VMap makes such loops, and users write them with Where:
//
//	while any(abs(z) < 2):
//		z = where(abs(z) < 2, z*z + c, z)
//
// The members are then independent after all, and each can stop by itself.

// condition returns whether the loop goes on after a step. If that asks whether any member
// is active, it takes only this member into account, and returns its part as active too.
func (w *stepWriter) condition(n *graph.Node) (holds, active kernel.Value) {
	if n.Op() == kernel.And {
		left, active := w.condition(n.Args[0])
		if active != 0 {
			return w.Apply(kernel.And, w.body.element(n.Args[1], index{}), left), active
		}
		right, active := w.condition(n.Args[1])
		return w.Apply(kernel.And, left, right), active
	}
	// Between the launches of a loop that is cut, the host would need the answer for all the members.
	if n.Kind == graph.Result && n.Args[0].Kind == graph.Reduce && n.Args[0].Reducer().Folds(kernel.Or) && len(w.members) > 0 && w.Loops.MaxLaunch == 0 {
		if each := n.Args[0].Args[0]; len(stepped(each.Shape)) <= len(w.members) && slices.Equal(stepped(each.Shape), w.members[:len(stepped(each.Shape))]) {
			active = w.body.element(each, spread(each.Shape, layout.Span(0, len(w.members))))
			return active, active
		}
	}
	return w.body.element(n, index{}), 0
}

// staysEnded reports whether a member that is not active after one step is never active again,
// and whether later steps would leave what it stores unchanged. The kernel's carries must be complete.
func (w *stepWriter) staysEnded(active kernel.Value) bool {
	carries := w.k.Recurrence.Carries
	w.k.Body = w.Body
	facts := w.k.Facts()

	// Write what makes a member active in terms of the next step's carries. Those must not change either.
	var frozen []kernel.Value
	known := make(map[kernel.Value]kernel.Value)
	var atStart func(v kernel.Value) kernel.Value
	atStart = func(v kernel.Value) kernel.Value {
		if v == 0 || facts[v].Varies&w.k.InnerDims() == 0 {
			return v
		}
		if known[v] == 0 {
			in := *w.Body.At(v)
			switch i := slices.IndexFunc(carries[1:], func(c kernel.Carry) bool { return c.Next == v }); {
			case i >= 0:
				in = kernel.Instr{Op: kernel.Carried, Type: in.Type, Imm: uint64(1 + i)}
				frozen = append(frozen, w.Emit(in))
			case in.Op == kernel.Carried:
				w.failed = true
			default:
				in.Args = [3]kernel.Value{atStart(in.Args[0]), atStart(in.Args[1]), atStart(in.Args[2])}
			}
			known[v] = w.Emit(in)
		}
		return known[v]
	}
	active = atStart(active)
	for _, s := range w.k.Stores {
		frozen = append(frozen, s.Value)
	}
	return !w.failed && !slices.ContainsFunc(frozen, func(v kernel.Value) bool {
		return w.unless(active, carries[w.Body.At(v).Imm].Next) != w.unless(active, v)
	})
}

// unless returns a value that equals v wherever a Bool is false, and is simpler if that is plain to see.
func (w *stepWriter) unless(condition, v kernel.Value) kernel.Value {
	in := *w.Body.At(v)
	zero := w.Const(dtype.Scalar{Type: in.Type})
	isZero := func(arg kernel.Value) bool {
		return w.unless(condition, arg) == w.Const(dtype.Scalar{Type: w.Type(arg)})
	}
	w.visits++
	switch {
	case v == condition:
		return zero
	case !w.affords(1):
	case in.Op == kernel.Select && isZero(in.Args[0]):
		return w.unless(condition, in.Args[2])
	case (in.Op == kernel.And || in.Op == kernel.Cast) && slices.ContainsFunc(in.Operands(), isZero):
		return zero
	case in.Op == kernel.Add && in.Type.IsInteger() && isZero(in.Args[1]):
		return w.unless(condition, in.Args[0])
	}
	return v
}

// limited returns a condition that also ends the loop after the steps of one launch. It uses the kernel's second carry.
func (w *stepWriter) limited(holds kernel.Value) kernel.Value {
	number := func(n int) kernel.Value { return w.Const(dtype.Int(int64(n)).To(dtype.Int32)) }
	taken := w.Apply(kernel.Add, w.Carried(dtype.Int32, 1), number(1))
	w.k.Recurrence.Carries[1] = kernel.Carry{Init: number(0), Next: taken}
	return w.Apply(kernel.And, holds, w.Apply(kernel.Lt, taken, number(w.of.steps)))
}
