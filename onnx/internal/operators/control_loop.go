package operators

import (
	"errors"
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

// loop is one call of a Loop. Its body takes the number of the step, a condition and the carries. It gives
// the next condition, the next carries, and the values to stack.
type loop struct {
	*call
	body    *convert.Graph
	limit   *value // on the steps, or nil
	first   *value // the first condition
	carries []*value
}

var yes = convert.Known(weft.Bool, 0, one)

// bindLoop obeys the body's condition even if the node has none of its own. The standard says to ignore it then,
// but ONNX Runtime does not, and exporters rely on that for a loop with a break.
func bindLoop(n *node) convert.Func {
	body, carries := n.Graph("body"), max(n.Inputs()-2, 0)
	if len(body.Inputs) != 2+carries || len(body.Outputs) < 1+max(carries, n.Listed()) {
		n.Failf("it has %d carries and %d outputs, but its body has %d inputs and %d outputs", carries, n.Listed(), len(body.Inputs), len(body.Outputs))
	}
	return func(c *call) {
		c.Traced()
		l := loop{call: c, body: body, limit: c.Single(0), first: yes}
		if l.limit != nil {
			integers.check(c, l.limit)
		}
		if c.Has(1) {
			l.first = condition(c, c.Value(1))
		}
		for i := range carries {
			if l.carries = append(l.carries, c.Any(2+i)); !c.Has(2 + i) {
				c.Failf(weft.ErrArgument, "it lacks input %d", 2+i)
			}
		}
		c.ReturnValue(either(c, l.compiled, l.unrolled)...)
	}
}

// step traces the body once.
func (l loop) step(i *value, carries []*value) (goesOn *value, rest []*value) {
	out := run(l.call, l.body, slices.Concat([]*value{l.forPort(0, i), l.forPort(1, yes)}, carries)...)
	return condition(l.call, out[0]), out[1:]
}

// forPort gives a single value the one axis that some exporters declare for the body's first inputs.
func (l loop) forPort(i int, v *value) *value {
	if len(l.body.Inputs[i].Shape) == 1 {
		return l.Derive(l.Reshaped(v, []length.Int{one}), v)
	}
	return v
}

// compiled makes a loop of weft's. That is a Scan if the number of steps is known, since only a Scan has
// gradients and stacks values. A loop that stacks values until some condition fails runs twice: first to count.
func (l loop) compiled() []*value {
	search := func() []*value {
		steps, carries := l.while()
		if len(l.body.Outputs) == 1+len(l.carries) {
			return carries
		}
		return l.scan(l.Scalars(steps)[0].Int(), false)
	}
	if l.limit == nil || l.limit.Source() != convert.Constants || !isKnownTrue(l.first) {
		return search()
	}
	var results []*value
	err := l.Try(func() { results = l.scan(l.Scalars(l.limit)[0].Int(), true) })
	if errors.Is(err, errMayEndEarly) {
		return search()
	}
	l.Check(err) // a search would only meet it again, and so would each loop around this one
	return results
}

var errMayEndEarly = errors.New("the loop may end early")

// scan takes some number of steps. With mustGoOn, it fails unless the body's condition is known to stay true.
func (l loop) scan(steps int64, mustGoOn bool) []*value {
	attempt, n := &nested{call: l.call}, 1+len(l.carries)
	body := attempt.body(len(l.body.Outputs), func(in []*value) []*value {
		goesOn, rest := l.step(in[0], in[1:])
		if mustGoOn && !isKnownTrue(goesOn) {
			l.Check(errMayEndEarly)
		}
		return append([]*value{convert.Of(l.Array(in[0]).Add(1))}, rest...)
	})
	final, stacks := weft.Scan(func(carry, _ []*array) (next, y []*array) {
		out := body(carry...)
		return out[:n], out[n:]
	}, append([]*array{l.Runtime().Zeros(weft.Int64)}, arraysOf(l.call, l.carries)...), nil, weft.ScanConfig{Length: int(min(max(steps, 0), math.MaxInt))})
	return attempt.results(slices.Concat(final, stacks))[1:]
}

// while returns the number of steps and the last carries, and stacks nothing.
func (l loop) while() (steps *value, carries []*value) {
	attempt := &nested{call: l.call}
	state := append([]*array{l.Runtime().Zeros(weft.Int64), l.Array(l.first)}, arraysOf(l.call, l.carries)...)
	limit := l.Array(l.limit)
	out := attempt.results(weft.While(func(state ...*array) *array {
		if limit == nil {
			return state[1]
		}
		return state[1].And(state[0].Less(limit))
	}, attempt.body(len(state), func(in []*value) []*value {
		goesOn, rest := l.step(in[0], in[2:])
		return append([]*value{convert.Of(l.Array(in[0]).Add(1)), goesOn}, rest[:len(l.carries)]...)
	}), state...))
	return out[0], out[2:]
}

// unrolled traces the body once for each step. A condition that depends on data cuts the model each time.
func (l loop) unrolled() []*value {
	limit, goesOn, carries := int64(math.MaxInt64), l.first, l.carries
	if l.limit != nil {
		limit = l.Scalars(l.limit)[0].Int()
	}
	stacks := make([][]*value, len(l.body.Outputs)-1-len(carries))
	for i := int64(0); i < limit && isTrue(l.call, goesOn); i++ {
		checkUnrolled(l.call, int(i))
		var rest []*value
		goesOn, rest = l.step(convert.Known(weft.Int64, 0, length.Of(i)), carries)
		for j, y := range rest[len(carries):] {
			stacks[j] = append(stacks[j], y)
		}
		carries = rest[:len(carries):len(carries)]
	}
	for _, stack := range stacks {
		carries = append(carries, stacked(l.call, stack, l.body, 1+len(carries)))
	}
	return carries
}
