package lang

import (
	"math/big"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/fault"
)

// A loop becomes a [weft.Scan] if its count is static, and otherwise a [weft.While]. Those need each carry to keep
// its type and shape, which in Python's s = 0; for …: s += x[i] it does only after the first step. So the
// evaluator traces the body, and if a variable that was not yet an array changes its form, it drops that trace. It then
// runs one step outside the loop, exactly as Python would, and tries again with the steps that are left.

// iteration is the steps of a loop that have yet to run.
type iteration struct {
	*loop
	e *evaluator

	// A for loop counts from counter by step. In a while loop, counter is a number that does not change.
	counter, step, stop value
	remaining           int    // or unknown
	items               *array // that the counter indexes, if the loop is over those
	ofNumbers           bool   // the items were static, and so are weak

	fixed  map[string]bool // the variables that must keep their form
	peeled int             // how many steps have been taken out of the loop
}

const unknown = -1

func (e *evaluator) loop(l *loop) {
	it := iteration{loop: l, e: e, counter: integer(0), step: integer(1), remaining: unknown, fixed: make(map[string]bool)}
	switch {
	case l.bounds != nil:
		it.startRange()
	case l.items != nil:
		items := e.argument(l.items, "what a loop goes over")
		if it.remaining = items.length(); it.remaining > 0 {
			s, isSequence := items.value.(*sequence)
			it.items, it.ofNumbers = items.array(), isSequence && !slices.ContainsFunc(s.items, func(v value) bool { return !isNumber(v) })
		}
	}
	for _, name := range l.carried {
		v := e.variables[name]
		it.fixed[name] = l.exposed[name] && isArray(v) && !e.isWeak(v)
	}
	e.loops++
	it.finish()
	e.loops--
}

func (it *iteration) startRange() {
	e, bounds := it.e, []value{it.counter, nil, it.step}
	for i, x := range it.bounds {
		bounds[i+max(2-len(it.bounds), 0)] = e.argument(x, "a bound of range").counting()
	}
	it.counter, it.stop, it.step = bounds[0], bounds[1], bounds[2]
	step, isStatic := it.step.(*big.Int)
	if !isStatic {
		it.step = e.weaken(e.require(it.step.(*array).NotEqual(0), it.step.(*array), fault.ZeroStep, 0))
	} else if step.Sign() == 0 {
		it.bounds[2].position().refuse("the step of a range cannot be zero")
	} else if span, ok := e.distance(it.counter, it.stop); ok {
		// The ceiling of a quotient is minus the floor of its negative.
		count := floorDivide(new(big.Int), new(big.Int).Neg(span), step)
		it.remaining = max(-saturated(count), 0)
	}
}

// holds returns whether there is another step: a bool, or an array of one.
func (it iteration) holds() value {
	switch e := it.e; {
	case it.condition != nil:
		return e.argument(it.condition, "a loop's condition").condition()
	case it.remaining != unknown:
		return it.remaining > 0
	}
	compare := func(symbol string, a, b value) argument { return it.argument(it.operate(symbol, a, b)) }
	return it.e.choose(it.pos, compare(">", it.step, integer(0)), now(compare("<", it.counter, it.stop)), now(compare(">", it.counter, it.stop)))
}

func (it iteration) argument(v value) argument {
	return argument{pos: it.pos, value: v, e: it.e, role: "a variable of a loop"}
}

func (it iteration) operate(symbol string, a, b value) value {
	return it.e.operate(link{pos: it.pos, op: operators[symbol]}, it.argument(a), it.argument(b))
}

// takeStep runs the body once.
func (it *iteration) takeStep() {
	e := it.e
	e.traced += 1 + len(it.body)
	it.limit(e.traced, maxTraced, "statements that loops trace; give their variables arrays to start from, in place of numbers")
	if it.target != nil {
		item := it.counter
		if it.items != nil {
			item = it.checked("index", it.items.Slice(it.argument(item).entry()))
		}
		if it.ofNumbers {
			item = e.weaken(item.(*array))
		}
		e.assign(it.target, it.argument(item))
		it.counter = it.operate("+", it.counter, it.step)
	}
	for _, s := range it.body {
		e.execute(s)
	}
	it.remaining = max(it.remaining-1, unknown)
}

// finish runs the steps that are left.
func (it iteration) finish() {
	holds := it.holds()
	if holds == false {
		return
	}
	allowed := promoted
	if holds == true && it.peeled == 0 { // then a step before the loop gives each number the very type that Python would
		allowed = sameType
	}
	changed := it.tryCompiling(allowed)
	for changed != nil && it.peeled == maxPeeled && it.promote(changed) {
		changed = it.tryCompiling(allowed)
	}
	if changed == nil {
		return
	} else if it.fixed[changed.name] || it.peeled == maxPeeled {
		changed.refuse(it.loop, "a step of")
	}
	peel := func() {
		before := it.e.save(it.assigned)
		it.takeStep()
		it.keepArrays(before)
		it.peeled++
		it.finish()
	}
	if holds == true {
		peel()
	} else {
		it.branch(holds.(*array), peel)
	}
}

// promote gives a variable that is still a number the form that a compiled step leaves it in, and reports whether it could. The steps
// before the loop may never do so, as in s += x[i] if i > 50 else 0, where they take only the side that has the number.
func (it iteration) promote(c *change) bool {
	e, v := it.e, it.e.valueOf(c.name)
	if !isArray(c.after) || !e.isScalar(v) {
		return false
	}
	s := state{e: e, at: it.pos, names: []string{c.name}, forms: []value{c.after}}
	arrays, changed := s.gather(nil, stretched)
	if changed == nil {
		s.load([]*array{arrays[0].Copy()})
	}
	return changed == nil
}

// keepArrays turns a number back into the array that its variable was before a step, as the compiled loop
// would. Otherwise a, b = b, a on a number and an array would change their forms for ever.
func (it iteration) keepArrays(before map[string]value) {
	for _, name := range it.carried {
		x, wasArray := before[name].(*array)
		v := it.argument(it.e.valueOf(name))
		if wasArray && !it.e.isWeak(x) && it.exposed[name] && x.Rank() == 0 && it.e.isScalar(v.value) && v.typeBeside(x.DType()) == x.DType() {
			it.e.variables[name] = v.arrayOf(x.DType()).Copy()
		}
	}
}

// tryCompiling runs the steps that are left as one loop. If a step changes the form of a
// variable, it leaves all variables as they were, and returns that change.
func (it iteration) tryCompiling(allowed latitude) (changed *change) {
	e, before := it.e, it.e.save(it.assigned)
	carry := e.stateOf(it.pos, it.carried)
	var nested nesting
	enter := func(in []*array, f func(it iteration)) {
		nested.run(e, in[0], func() {
			inner := it
			inner.counter = e.weaken(in[0])
			e.restore(before)
			carry.load(in[1:])
			f(inner)
		})
	}
	step := func(in ...*array) []*array {
		next := in
		enter(in, func(it iteration) {
			it.takeStep()
			var arrays []*array
			if arrays, changed = carry.gather(it.fixed, allowed); changed == nil {
				next = append([]*array{it.counter.(*array)}, arrays...)
			}
		})
		return next
	}
	test := func(in ...*array) *array {
		holds := e.rt.Scalar(weft.Bool, false)
		enter(in, func(it iteration) { holds = it.argument(it.holds()).array() })
		return holds
	}

	state := append([]*array{it.argument(it.counter).array()}, carry.arrays()...)
	e.lines.place(it.pos)
	if it.remaining == unknown {
		state = weft.While(test, step, state...)
	} else {
		state, _ = weft.Scan(func(in, _ []*array) (_, _ []*array) { return step(in...), nil }, state, nil, weft.ScanConfig{Length: it.remaining})
	}
	nested.rethrow()
	it.checked(it.keyword, state[0])
	if e.restore(before); changed == nil {
		carry.load(state[1:])
	}
	return changed
}

// branch runs the rest of the loop, through run, only if a condition holds. If that is
// false, the loop's results are the values from before it, in the forms that run gives them.
func (it iteration) branch(condition *array, run func()) {
	e, before := it.e, it.e.save(it.assigned)
	var nested nesting
	var results state
	side := func(f func() []*array) func(...*array) []*array {
		return func(in ...*array) []*array {
			out := in
			nested.run(e, in[0], func() {
				e.restore(before)
				out = append(in, f()...)
			})
			return out
		}
	}
	e.lines.place(it.pos)
	out := weft.Cond(condition, side(func() []*array {
		run()
		results = e.stateOf(it.pos, it.results)
		return results.arrays()
	}), side(func() []*array {
		results.line = it.line
		arrays, changed := results.gather(nil, stretched)
		if changed != nil {
			changed.before, changed.after = changed.after, changed.before
			changed.refuse(it.loop, "whether any step is taken by")
		}
		return arrays
	}), condition)
	nested.rethrow()
	it.checked(it.keyword, out[0])
	e.restore(before)
	results.load(out[1:])
}

// nesting runs parts of a script inside the functions of a loop or a branch. It
// keeps a mistake until those have returned, rather than panic through them.
type nesting struct{ caught *mistake }

// run calls f with the evaluator in the trace of a tracer, unless there has been a failure.
func (n *nesting) run(e *evaluator, tracer *array, f func()) {
	if n.caught != nil || tracer.Err() != nil {
		return
	}
	rt, lines := e.rt, e.lines
	defer func() { e.rt, e.lines = rt, lines }()
	e.rt = tracer.Runtime()
	e.lines.rt, e.lines.at.Line = e.rt, 0
	n.caught = attempt(f)
}

func (n *nesting) rethrow() {
	if n.caught != nil {
		panic(*n.caught)
	}
}

// counting returns a bound of a range: a static integer, or a weak one.
func (a argument) counting() value {
	x, ok := a.value.(*array)
	if !ok {
		if n, ok := whole(a.value); ok {
			a.value = n
		}
		return integer(a.integer())
	}
	if x.Rank() > 0 || isFloat(x) {
		a.fail(weft.ErrDType, "%s must be a single integer, not %s; use int() or an index", a.role, a.e.describe(x))
	}
	return a.e.weakenAs(x.AsType(weft.Int64), x)
}

// condition returns what Python makes of a value as a condition: a bool, or an array of one with no axes.
func (a argument) condition() value {
	if !isArrayLike(a.value) {
		return a.truth()
	}
	x := a.array()
	if x.Size() != 1 {
		a.fail(weft.ErrShape, "%s must be a single value, not %s; use any() or all()", a.role, describe(x))
	}
	return a.checked(a.role, x.Reshape().AsType(weft.Bool))
}
