package lang

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/trace"
	"github.com/weft/weft/internal/ir/dtype"
)

// evaluator runs a script once, on tracers.
type evaluator struct {
	rt        *weft.Runtime // creates arrays in the trace
	host      *weft.Runtime // works out functions of static numbers
	variables map[string]value
	items     int // how many items of sequences it has handled
	lines     placer
	inKernel  bool           // where an array stands for one of its elements
	replicas  *weft.Axis     // nil unless it runs on a group
	measured  *[]measurement // nil unless it is making a sketch

	loops  int    // that the present statement is within
	traced int    // how many statements it has run within loops
	chosen *array // whether the present branch of a conditional is the one that counts, or nil; see chooseOne
	weak   map[*array]bool
	sums   map[*array]sum
}

// spend counts n items against the limit, which stops a short script from
// doubling a tuple until memory runs out.
func (e *evaluator) spend(at pos, n int) {
	e.items += n
	at.limit(e.items, maxItems, "items of lists and tuples in one program")
}

// run executes the statements and returns the results.
func (e *evaluator) run(statements []statement) (results []*array) {
	last := len(statements) - 1
	for _, s := range statements[:last] {
		e.execute(s)
	}
	for _, r := range e.results(statements[last].value) {
		e.lines.place(r.pos)
		results = append(results, r.array())
	}
	return results
}

// execute runs an assignment or a loop.
func (e *evaluator) execute(s statement) {
	if s.loop != nil {
		e.loop(s.loop)
		return
	}
	v := e.argument(s.value, "what is assigned")
	if s.merge != nil {
		e.store(s.targets[0].(*subscript), s.merge, v)
		return
	}
	for _, target := range s.targets {
		e.assign(target, v)
	}
}

// results gives a tuple an entry for each item, unless it is one such as x.shape.
func (e *evaluator) results(x expr) (all []argument) {
	for _, item := range resultsOf(x) {
		all = append(all, e.argument(item, "a result"))
	}
	if only := all[0]; len(all) == 1 && isTuple(only.value) && !isFoldable(only.value) {
		all = nil
		for i := range only.length() {
			all = append(all, only.with(only.item(i)))
		}
	}
	return all
}

func (e *evaluator) assign(target expr, v argument) {
	switch target := target.(type) {
	case *variable:
		e.variables[target.name] = v.value
	case *display:
		if n := v.length(); n != len(target.items) {
			target.fail(weft.ErrShape, "cannot unpack %d items into %d names", n, len(target.items))
		}
		for i, item := range target.items {
			e.assign(item, v.with(v.item(i)))
		}
	case *subscript:
		e.store(target, nil, v)
	}
}

func (e *evaluator) argument(x expr, role string) argument {
	return argument{pos: x.position(), value: e.eval(x), e: e, role: role}
}

func (e *evaluator) eval(x expr) value {
	switch x := x.(type) {
	case *literal:
		return x.value
	case *variable:
		v := e.valueOf(x.name)
		if v == (unassigned{}) {
			x.refuse("%s has no value here, as the loop that assigns it took no steps; assign it before that loop", quote(x.name))
		}
		return v
	case *display:
		return e.display(x)
	case *call:
		return e.call(x)
	case *subscript:
		return e.subscript(x)
	case *update:
		return e.update(x)
	case *span:
		return e.span(x)
	case *prefixed:
		return e.prefixed(x)
	case *chain:
		return e.chain(x)
	}
	c := x.(*conditional)
	return e.choose(c.pos, e.argument(c.condition, "a condition"), e.later(c.then), e.later(c.otherwise))
}

func (e *evaluator) display(d *display) *sequence {
	items := make([]value, len(d.items))
	for i, item := range d.items {
		items[i] = e.eval(item)
	}
	return e.sequence(d.pos, items, d.isList)
}

// sequence returns a tuple or a list, if that is within the limits.
func (e *evaluator) sequence(at pos, items []value, isList bool) *sequence {
	e.spend(at, len(items))
	s := &sequence{items: items, isList: isList}
	for _, item := range items {
		if inner, ok := item.(*sequence); ok {
			s.depth = max(s.depth, inner.depth+1)
		}
	}
	at.limitNesting(s.depth)
	return s
}

func (e *evaluator) call(c *call) value {
	args := make([]argument, len(c.args))
	for i, x := range c.args {
		if args[i] = (argument{pos: c.pos, e: e, omitted: x == nil}); x != nil {
			args[i].pos, args[i].value = x.position(), e.eval(x)
		}
		args[i].role, args[i].function = c.fn.params[i].names[0], c.name
	}
	return e.invoke(c.pos, c.name, c.fn, args...)
}

// invoke runs a function. One that folds runs at once on static arguments, so
// that static math is weft's own and is not written twice.
func (e *evaluator) invoke(at pos, name string, fn *function, args ...argument) value {
	e.lines.place(at)
	e.measure(at, name, args)
	if slices.ContainsFunc(args, func(a argument) bool { return e.isWeak(a.value) }) {
		return e.invokeOnWeak(at, name, fn, args)
	}
	if !fn.folds || slices.ContainsFunc(args, func(a argument) bool { return !isFoldable(a.value) }) {
		v := fn.run(e.rt, args)
		if x, ok := v.(*array); ok {
			at.checked(name, x)
		}
		return v
	}
	traced := e.rt
	e.rt = e.host
	v := fn.run(e.rt, args)
	e.rt = traced
	x, ok := v.(*array)
	if !ok { // the tuple that where gives for a condition alone
		return e.sequence(at, mapped(v.(*sequence).items, func(item value) value { return e.constant(item.(*array)) }), false)
	}
	if at.checked(name, x).Rank() > 0 {
		return at.checked(name, e.constant(x))
	}
	defer x.Free()
	var element bytes.Buffer
	at.check(name, weft.WriteRaw(context.Background(), &element, x))
	return numberOf(dtype.Read(x.DType(), element.Bytes()))
}

// constant moves x into the trace, so that ops on it fuse and do not run at once.
func (e *evaluator) constant(x *array) *array {
	defer x.Free()
	return e.rt.Full(x.DType(), x, x.Shape()...)
}

// checked returns x, unless that is the failure of the named operation.
func (p pos) checked(name string, x *array) *array {
	p.check(name, x.Err())
	return x
}

// check shows an op's failure here in the script, and not at a line of Go.
func (p pos) check(name string, err error) {
	if failure, ok := errors.AsType[*weft.Error](err); ok {
		err = failure.Err
	}
	if errors.Is(err, trace.ErrNoSize) { // without its advice, which is for Go
		err = trace.ErrNoSize
	}
	if err != nil {
		panic(mistake{p, fmt.Errorf("%s: %w", name, err)})
	}
}
