package tile

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// A mask such as key <= query is decided for a whole tile by its first and last key. This file follows those two
// through the mask's arithmetic, and the mask through the formulas: where(false, s, -Inf) is -Inf, its
// exponential is 0, and a sum of zeros changes nothing. It takes the scores that a mask hides to be finite.

// deep stands for any number up to -1e9, which masks often have in place of -Inf. Such a score has no
// weight beside a real one. But in a row that has no real one, all count equally, and none may be skipped.
const deep = -1e9

// isStoredMask reports whether t is Bools or positions in memory, which cost little to look through before a sweep.
func (w *sweep) isStoredMask(t *term) bool {
	return t.leaf && !t.node.Type.IsFloat() && t.dims.meets(w.swept) && len(t.dims.without(w.scores())) == 0
}

// isBounded reports whether [bounder.bounds] can follow t.
func (w *sweep) isBounded(t *term) bool {
	if !t.dims.meets(w.swept) || t.is(graph.Iota) || w.isStoredMask(t) {
		return true
	}
	switch t.op() {
	case kernel.Add, kernel.Sub, kernel.Min, kernel.Max:
	case kernel.Cast:
		if t.node.Type == dtype.Bool || t.args[0].node.Type == dtype.Bool {
			return false
		}
	case kernel.Mul:
		if !t.node.Type.IsFloat() || !t.args[1].isPositive() {
			return false
		}
	default:
		return false
	}
	return !slices.ContainsFunc(t.args, func(arg *term) bool { return !w.isBounded(arg) })
}

// isDecidable reports whether t is a stored mask, or compares positions along the sweep.
func (w *sweep) isDecidable(t *term) bool {
	if t.leaf {
		return w.isStoredMask(t) && t.node.Type == dtype.Bool
	}
	const most = 32 // isBounded takes a term that is used twice as two
	varying := walk([]*term{t}, func(t *term) bool { return !t.dims.meets(w.swept) })
	return (t.op() == kernel.Lt || t.op() == kernel.Le) && t.dims.meets(w.swept) && len(varying) < most && w.isBounded(t.args[0]) && w.isBounded(t.args[1])
}

// conditions returns the decidable Bools in the sweep's masks, each with the value for which it hides nothing.
func (w *sweep) conditions() map[*term]bool {
	wanted, seen := make(map[*term]bool), make(map[*term]bool)
	var want func(t *term, holds bool)
	want = func(t *term, holds bool) {
		if seen[t] {
			return
		}
		switch seen[t] = true; {
		case t.op() == kernel.Not:
			want(t.args[0], !holds)
		case t.op() == kernel.And || t.op() == kernel.Or:
			want(t.args[0], holds)
			want(t.args[1], holds)
		case w.isDecidable(t):
			wanted[t] = holds
		}
	}
	for _, t := range walk(w.stepTerms(), nil) {
		if t.op() == kernel.Select && (t.args[1].is(graph.Const) || t.args[2].is(graph.Const)) {
			want(t.args[0], !t.args[1].is(graph.Const) || t.args[1].isNumber(0) && t.args[2].is(graph.Const))
		}
	}
	return wanted
}

// bounder writes what is known of terms on each of a task's tiles. Its values have no swept dimension.
type bounder struct {
	*emitter
	w           *sweep
	along       *dim
	first, last value              // the positions of each tile along that, as Int64
	stored      map[*term]interval // those of the stored masks, as far as they are known
	known       map[fact]value
}

// fact says that a term is some number throughout a tile. A Bool is 0 or 1.
type fact struct {
	*term
	number float64
}

// states returns the [kernel.TileState] of each tile.
func (b *bounder) states() value {
	skipped, unmasked := b.truth(true), b.truth(true)
	for _, s := range b.w.sinks {
		idle := b.truth(false)
		if s.node.Kind == graph.Contract {
			idle = b.or(b.equals(s.args[0], 0), b.equals(s.args[1], 0))
		} else if identity := s.reducer.Identity[0]; !s.reducer.Custom && s.guard() == nil && identity.Type.IsFloat() {
			idle = b.equals(s.args[0], identity.Float())
		}
		if s.running != nil {
			idle = b.or(idle, b.isOutweighed(s.args[0]))
		}
		skipped = b.and(skipped, idle)
	}
	conditions := b.w.conditions()
	for _, t := range walk(b.w.stepTerms(), nil) {
		if holds, ok := conditions[t]; ok {
			unmasked = b.and(unmasked, b.equals(t, dtype.Truth(holds).Float()))
		}
	}
	state := func(s kernel.TileState) value { return b.cast(b.integer(int(s)), dtype.Uint8) }
	everyRow := func(v value) value {
		return b.reduce(kernel.Fold(kernel.And, dtype.Bool), v.dims.without(b.first.dims), v)[0]
	}
	return b.apply(kernel.Select, everyRow(skipped), state(kernel.Skipped), b.apply(kernel.Select, everyRow(unmasked), state(kernel.Unmasked), state(kernel.Masked)))
}

// isOutweighed tells where the scores x are deep throughout the tile, in a row whose first score is not.
func (b *bounder) isOutweighed(x *term) value {
	isDeep := b.equals(x, deep)
	if isDeep.IsConst() {
		return b.truth(false)
	}
	atStart := bounder{b.emitter, b.w, b.along, b.integer(0), b.integer(0), nil, make(map[fact]value)}
	return b.and(isDeep, atStart.isShallow(x, 0))
}

// isShallow tells where t is nowhere near deep, given that the products are not. It gives up after a few steps.
func (b *bounder) isShallow(t *term, steps int) value {
	const most = 8
	arg := func(i int) value { return b.isShallow(t.args[i], steps+1) }
	switch op := t.op(); {
	case t.is(graph.Const):
		return b.truth(math.Abs(t.node.Scalar().Float()) < -deep/1e3)
	case t.is(graph.Contract), op == kernel.Tanh:
		return b.truth(true)
	case steps > most:
	case op == kernel.Select:
		return b.or(b.and(b.equals(t.args[0], 1), arg(1)), b.and(b.equals(t.args[0], 0), arg(2)))
	case op == kernel.Cast, op == kernel.Div && t.args[1].is(graph.Const):
		return arg(0)
	case op == kernel.Add, op == kernel.Sub, op == kernel.Mul:
		return b.and(arg(0), arg(1))
	}
	return b.truth(false)
}

func (b *bounder) truth(holds bool) value { return b.constant(dtype.Truth(holds)) }
func (b *bounder) and(x, y value) value   { return b.logic(kernel.And, x, y) }
func (b *bounder) or(x, y value) value    { return b.logic(kernel.Or, x, y) }

// equals returns a Bool that holds only where t is sure to be some number throughout the tile.
func (b *bounder) equals(t *term, number float64) value {
	v, ok := b.known[fact{t, number}]
	if !ok {
		v = b.prove(t, number)
		b.known[fact{t, number}] = v
	}
	return v
}

func (b *bounder) prove(t *term, number float64) value {
	arg := func(i int, number float64) value { return b.equals(t.args[i], number) }
	switch op, zero, infinite := t.op(), number == 0, math.IsInf(number, 0); {
	case t.is(graph.Const):
		return b.truth(t.isNumber(number) || number == deep && t.node.Scalar().Float() < deep)
	case t.node.Type == dtype.Bool:
		return b.decide(t, !zero)
	case op == kernel.Select:
		ifTrue, ifFalse := arg(1, number), arg(2, number)
		return b.or(b.or(b.and(arg(0, 1), ifTrue), b.and(arg(0, 0), ifFalse)), b.and(ifTrue, ifFalse))
	case op == kernel.Cast && t.node.Type.IsFloat() && (zero || t.args[0].node.Type.IsFloat()):
		return arg(0, number)
	case op == kernel.Neg:
		return arg(0, -number)
	case isWeight(t) && zero:
		return b.or(arg(0, math.Inf(-1)), b.isOutweighed(t.args[0].args[0]))
	case op == kernel.Exp && zero:
		return arg(0, math.Inf(-1))
	case op == kernel.Mul && zero, op == kernel.Add && (infinite || number == deep):
		return b.or(arg(0, number), arg(1, number))
	case (op == kernel.Add || op == kernel.Sub) && zero:
		return b.and(arg(0, 0), arg(1, 0))
	case op == kernel.Sub && infinite:
		return b.or(arg(0, number), arg(1, -number))
	case op == kernel.Div && zero, (op == kernel.Div || op == kernel.Mul) && infinite && t.args[1].isPositive():
		return arg(0, number)
	}
	return b.truth(false)
}

// decide is prove for a Bool.
func (b *bounder) decide(t *term, holds bool) value {
	number := dtype.Truth(holds).Float()
	switch op := t.op(); {
	case b.w.isInvariant(t) && holds:
		return b.of(t)
	case b.w.isInvariant(t):
		return b.logic(kernel.Not, b.of(t))
	case op == kernel.Not:
		return b.equals(t.args[0], 1-number)
	case op == kernel.And && holds, op == kernel.Or && !holds:
		return b.and(b.equals(t.args[0], number), b.equals(t.args[1], number))
	case op == kernel.And, op == kernel.Or:
		return b.or(b.equals(t.args[0], number), b.equals(t.args[1], number))
	case !b.w.isDecidable(t):
		return b.truth(false)
	case t.leaf && holds:
		return b.and(b.bounds(t).valid, b.bounds(t).least)
	case t.leaf:
		return b.and(b.bounds(t).valid, b.logic(kernel.Not, b.bounds(t).most))
	}
	x, y, op := b.bounds(t.args[0]), b.bounds(t.args[1]), t.op()
	if !holds { // x < y fails where y <= x
		x, y, op = y, x, kernel.Lt+kernel.Le-op
	}
	return b.and(b.and(x.valid, y.valid), b.apply(op, x.most, y.least))
}

// interval holds the least and the greatest value of a term on a tile. It is not valid if a sum has wrapped around between them.
type interval struct{ least, most, valid value }

func (b *bounder) bounds(t *term) interval {
	if !t.dims.meets(b.w.swept) {
		return interval{b.of(t), b.of(t), b.truth(true)}
	}
	if known, ok := b.stored[t]; ok {
		return known
	} else if t.leaf {
		zero := b.constant(dtype.Scalar{Type: t.node.Type})
		return interval{zero, zero, b.truth(false)}
	}
	if t.is(graph.Iota) {
		return interval{b.corner(t, b.first, 0), b.corner(t, b.last, 1), b.truth(true)}
	}
	x, op := b.bounds(t.args[0]), t.op()
	if op == kernel.Cast {
		return b.castBounds(x, t.node.Type)
	}
	y := b.bounds(t.args[1])
	if op == kernel.Sub {
		y.least, y.most = y.most, y.least
	}
	least, most := b.apply(op, x.least, y.least), b.apply(op, x.most, y.most)
	return interval{least, most, b.and(b.and(x.valid, y.valid), b.apply(kernel.Le, least, most))}
}

// castBounds converts an interval. An integer type must hold both ends, or the values between them might wrap around.
func (b *bounder) castBounds(x interval, t dtype.DType) interval {
	y := interval{b.cast(x.least, t), b.cast(x.most, t), x.valid}
	if from := x.least.Type; from.IsInteger() && t.IsInteger() {
		fits := b.and(b.apply(kernel.Eq, b.cast(y.least, from), x.least), b.apply(kernel.Eq, b.cast(y.most, from), x.most))
		y.valid = b.and(y.valid, b.and(fits, b.apply(kernel.Le, y.least, y.most)))
	}
	return y
}

// corner returns an Iota at some positions along the dimension that is cut. Along any other
// swept dimension it takes the first position if end is 0, and the last if it is 1.
func (b *bounder) corner(iota *term, at value, end int) value {
	t := iota.node.Type
	return b.position(iota, func(d *dim) value {
		if d == b.along {
			return b.cast(at, t)
		} else if b.w.swept.has(d) {
			return b.cast(b.integer(end*(d.length-1)), t)
		}
		return b.positions(d, t)
	})
}

// isInvariant reports whether t is the same on all of a task's tiles.
func (w *sweep) isInvariant(t *term) bool {
	return !t.dims.meets(w.swept) && !slices.ContainsFunc(w.sinks, func(s *sink) bool { return s.running == t })
}
