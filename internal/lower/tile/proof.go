package tile

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// This file writes the nodes that prove a tile to change no total. They follow a mask through the formulas:
// where(false, s, -Inf) is -Inf, its exponential is 0, and a sum of zeros changes nothing. They take
// the scores and values that a mask hides to be finite.
//
// A mask of -1e9 gives weights of 0 only if its row has a much greater score, which is not known before
// the sweep. So such a tile is deferred. After the other tiles, a review has the maximum, and can tell.

// knowledge is what a bounder may use besides the masks.
type knowledge int

const (
	masksAlone knowledge = iota
	guesses              // that the scores, and each row's maximum, are about 0
	measures             // the true maximum, and the size of the products' operands
)

// bounder writes what is known of terms on each of a task's tiles. Its values have no swept dimension.
type bounder struct {
	*emitter
	w           *sweep
	conditions  map[*term]bool
	knows       knowledge
	hasFewRows  bool // so that measuring the keys would cost about as much as multiplying by them
	along       *dim
	first, last value           // the positions of each tile along that, as Int64
	stored      map[*term]value // each leaf that varies along the sweep, with an axis for the tiles

	known     map[fact]value
	intervals map[*term]interval
}

// fact says that a term is some number throughout a tile. A Bool is 0 or 1.
type fact struct {
	*term
	number float64
}

// newBounder returns one for some tiles of a size, from a position on along a dimension. The caller fills in what is stored.
func (w *sweep) newBounder(e *emitter, along, tiles *dim, start, size int) *bounder {
	_, rows := w.roles()
	b := &bounder{emitter: e, w: w, conditions: w.conditions(), hasFewRows: rows.shape().Size() < manyRows, along: along, stored: make(map[*term]value)}
	b.first = e.apply(kernel.Add, e.apply(kernel.Mul, e.positions(tiles, dtype.Int64), e.integer(size)), e.integer(start))
	b.last = e.apply(kernel.Add, b.first, e.integer(size-1))
	return b
}

func (b bounder) knowing(k knowledge) *bounder {
	b.knows, b.known, b.intervals = k, make(map[fact]value), make(map[*term]interval)
	return &b
}

// isIdle tells which tiles change no total.
func (b *bounder) isIdle() value {
	all := b.truth(true)
	for _, s := range b.w.sinks {
		idle := b.truth(false)
		if s.node.Kind == graph.Contract {
			idle = b.or(b.equals(s.args[0], 0), b.equals(s.args[1], 0))
		} else if identity := s.reducer.Identity[0]; !s.reducer.Custom && s.guard() == nil && !identity.Type.IsInteger() {
			idle = b.equals(s.args[0], identity.Float())
		}
		if s.running != nil && b.knows != masksAlone {
			idle = b.or(idle, b.compare(kernel.Lt, b.bounds(s.args[0]), b.bounds(s.running)))
		}
		all = b.and(all, idle)
	}
	return b.inEveryRow(all)
}

// isUnmasked tells in which tiles the conditions have the values that hide nothing.
func (b *bounder) isUnmasked() value {
	all := b.truth(true)
	for _, t := range walk(b.w.stepTerms(), nil) {
		if holds, ok := b.conditions[t]; ok {
			all = b.and(all, b.equals(t, dtype.Truth(holds).Float()))
		}
	}
	return b.inEveryRow(all)
}

func (b *bounder) inEveryRow(v value) value {
	return b.reduce(kernel.Fold(kernel.And, dtype.Bool), v.dims.without(b.first.dims), v)[0]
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
	_, isMask := b.conditions[t]
	switch op, zero, infinite := t.op(), number == 0, math.IsInf(number, 0); {
	case t.is(graph.Const):
		return b.truth(t.isNumber(number))
	case t.node.Type == dtype.Bool:
		return b.decide(t, !zero)
	case isMask:
		return b.compare(kernel.Eq, b.bounds(t), b.exactly(b.number(number, t.node.Type)))
	case op == kernel.Select:
		ifTrue, ifFalse := arg(1, number), arg(2, number)
		return b.or(b.or(b.and(arg(0, 1), ifTrue), b.and(arg(0, 0), ifFalse)), b.and(ifTrue, ifFalse))
	case op == kernel.Cast && t.node.Type.IsFloat() && (zero || t.args[0].node.Type.IsFloat()):
		return arg(0, number)
	case op == kernel.Neg:
		return arg(0, -number)
	case op == kernel.Exp && zero:
		return b.or(arg(0, math.Inf(-1)), b.underflows(t))
	case op == kernel.Mul && zero, op == kernel.Add && infinite:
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

// underflows tells where the argument of an exponential is so low that it gives 0.
func (b *bounder) underflows(exp *term) value {
	if b.knows == masksAlone {
		return b.truth(false)
	}
	limit := -110.0
	if exp.node.Type == dtype.Float64 {
		limit = -750
	}
	return b.compare(kernel.Lt, b.bounds(exp.args[0]), b.exactly(b.number(limit, exp.node.Type)))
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
	case op == kernel.Eq && holds && t.args[0].hasScores() && t.args[1].is(graph.Const):
		return b.equals(t.args[0], t.args[1].node.Scalar().Float())
	case !b.w.isBounded(t):
		return b.truth(false)
	case t.leaf && holds:
		return b.overTile(kernel.And, t)
	case t.leaf:
		return b.logic(kernel.Not, b.overTile(kernel.Or, t))
	case op == kernel.Cast:
		x := b.bounds(t.args[0])
		return b.compareAs(kernel.Ne, holds, x, b.exactly(b.number(0, t.args[0].node.Type)))
	case op.Compares():
		return b.compareAs(op, holds, b.bounds(t.args[0]), b.bounds(t.args[1]))
	}
	return b.truth(false)
}

// compareAs tells where a comparison holds throughout a tile, or else where it fails throughout.
func (b *bounder) compareAs(op kernel.Op, holds bool, x, y interval) value {
	switch {
	case holds:
		return b.compare(op, x, y)
	case op == kernel.Eq:
		return b.compare(kernel.Ne, x, y)
	case op == kernel.Ne:
		return b.compare(kernel.Eq, x, y)
	case op == kernel.Lt: // x < y fails where y <= x
		return b.compare(kernel.Le, y, x)
	}
	return b.compare(kernel.Lt, y, x)
}

// compare tells where a comparison holds for all values of two intervals.
func (b *bounder) compare(op kernel.Op, x, y interval) value {
	switch op {
	case kernel.Eq:
		return b.and(b.compare(kernel.Le, x, y), b.compare(kernel.Le, y, x))
	case kernel.Ne:
		return b.or(b.compare(kernel.Lt, x, y), b.compare(kernel.Lt, y, x))
	}
	return b.and(b.and(x.valid, y.valid), b.apply(op, x.most, y.least))
}
