package weft

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/front/trace"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// ScanConfig holds the options of [Scan].
type ScanConfig struct {
	// Length is the number of steps if there are no xs. With xs it must be 0, or their length.
	Length int
	// Reverse starts from the last position of xs. Position i of ys still comes from position i of xs.
	Reverse bool
	// Recompute has a gradient keep the carries of only about √n of the n steps. It computes the
	// others again, which takes one more forward pass.
	Recompute bool
}

// Scan calls f for each position along the first axis of xs, and hands a carry from step to
// step. It returns the last carry, and each step's y stacked along a new first axis:
//
//	carry := init
//	for i := range length {
//		carry, ys[i] = f(carry, xs[i])
//	}
//
// The function f is traced once, whatever the number of steps, so it cannot read values. It may
// close over any arrays. Each carry must keep its shape and type. [Runtime.NextKey] gives
// another key at each step. If the call fails, each result carries the error.
func Scan(f func(carry, x []*Array) (next, y []*Array), init, xs []*Array, c ScanConfig) (final, ys []*Array) {
	n, stacked := len(init), -1
	call := control{op: "scan", arrays: slices.Concat(init, xs)}
	var unequal error
	step := func(in ...*Array) []*Array {
		next, y := f(slices.Clone(in[:n]), slices.Clone(in[n:]))
		stacked, unequal = len(y), ops.CheckCount("carry", n, len(next))
		return slices.Concat(next, y)
	}
	results, failure := call.run(f != nil, func() (trace.Builder, error) {
		layouts := layoutsOf(call.arrays)
		steps, err := ops.Steps(layouts[n:], c.Length)
		if err != nil {
			return nil, err
		}
		for i, x := range layouts[n:] {
			layouts[n+i] = layout.Dense(x.Type, x.Shape[1:])
		}
		l := graph.Loop{Carries: n, Slices: len(xs), Steps: steps, Reverse: c.Reverse}
		if c.Recompute {
			l.Keep = graph.KeepCheckpoints
		}
		if l.Body, err = call.enclose(step, layouts); err != nil || unequal != nil {
			return nil, cmp.Or(err, unequal)
		}
		for i, y := range l.Outputs[n:] {
			if err := slices.Concat(layout.Shape{steps}, y.Shape).Check(); err != nil {
				return nil, fmt.Errorf("ys[%d]: %w", i, err)
			}
		}
		return func(g *graph.Graph, in []*graph.Node) ([]*graph.Node, error) { return ops.Loop(g, l, in), nil },
			ops.CheckCarries("carry", l.Inputs[:n], l.Outputs[:n])
	})
	if failure != nil {
		if stacked < 0 {
			call.count(step, n+len(xs), failure)
		}
		results = slices.Repeat([]*Array{failure}, n+max(stacked, 0, 1-n))
	}
	return results[:n:n], results[n:]
}

// While replaces the state with body's results for as long as cond holds, and returns the last
// state. The result of cond is a bool with no axes. The functions are traced as by [Scan].
//
// In a compiled function, the context of the call can end the loop. No gradient passes through
// it: use Scan for that.
func While(cond func(state ...*Array) *Array, body func(state ...*Array) []*Array, init ...*Array) []*Array {
	call := control{op: "while", arrays: slices.Clone(init)}
	results, failure := call.run(cond != nil && body != nil, func() (trace.Builder, error) {
		test, err := call.enclose(func(state ...*Array) []*Array { return []*Array{cond(state...)} }, layoutsOf(init))
		if err != nil {
			return nil, err
		}
		step, err := call.enclose(body, layoutsOf(init))
		if err != nil {
			return nil, err
		}
		return func(g *graph.Graph, in []*graph.Node) ([]*graph.Node, error) {
				return ops.While(g, test, step, in), nil
			},
			cmp.Or(ops.CheckCondition(test.Outputs[0].Output(0)), ops.CheckCarries("state", step.Inputs[:len(init)], step.Outputs))
	})
	if failure != nil {
		return slices.Repeat([]*Array{failure}, max(len(init), 1))
	}
	return results
}

// Cond returns then(in...) if pred holds, and else otherwise(in...). Pred is a bool with no axes.
// Both functions are traced, as by [Scan], and must return the same shapes and types. Only the one
// that is chosen runs, with whatever it computes from the arrays that it closes over.
func Cond(pred *Array, then, otherwise func(in ...*Array) []*Array, in ...*Array) []*Array {
	call := control{op: "cond", arrays: slices.Concat([]*Array{pred}, in)}
	n := -1
	first := func(in ...*Array) []*Array {
		out := then(in...)
		n = len(out)
		return out
	}
	results, failure := call.run(then != nil && otherwise != nil, func() (trace.Builder, error) {
		a, err := call.enclose(first, layoutsOf(in))
		if err != nil {
			return nil, err
		}
		b, err := call.enclose(otherwise, layoutsOf(in))
		if err != nil {
			return nil, err
		}
		return func(g *graph.Graph, args []*graph.Node) ([]*graph.Node, error) {
			return ops.Cond(g, args[0], a, b, len(in), args[1:]), nil
		}, cmp.Or(ops.CheckCondition(pred.layout), ops.CheckSides(a.Outputs, b.Outputs))
	})
	if failure != nil {
		if n < 0 {
			call.count(first, len(in), failure)
		}
		return slices.Repeat([]*Array{failure}, max(n, 1))
	}
	return results
}

// control is one call of Scan, While or Cond.
type control struct {
	op     string
	home   *Runtime
	arrays []*Array // the arguments, and then what each function closes over
	draws  bool     // a function takes a key from the generator
}

var errNoOperands = fault.New(fault.Argument, "there are no arrays to say which device it runs on; pass one, even if it is not used")

// run has prepare trace the functions, if the user gave them all, and then records or runs what that returns.
func (c *control) run(hasFunctions bool, prepare func() (trace.Builder, error)) (results []*Array, failure *Array) {
	args := len(c.arrays)
	defer func() { freeAll(c.arrays[args:]) }()
	leave, err := trace.Nest()
	defer leave()
	var flaw error
	if c.home, flaw = homeOf(c.arrays); !hasFunctions {
		err = errNoFunction
	} else if args == 0 {
		err = errNoOperands
	}
	var build trace.Builder
	if err = cmp.Or(err, flaw); err == nil {
		build, err = prepare()
	}
	if err == nil {
		results, err = evaluateDrawing(c.op, c.arrays, c.draws, func(g *graph.Graph, in []*graph.Node) ([]*graph.Node, error) {
			g.Origin = &graph.Origin{Name: c.op, Site: g.Site}
			results, err := build(g, in)
			return results, cmp.Or(err, g.CheckSize())
		})
	}
	if err != nil {
		return nil, c.home.fail(c.op, err)
	}
	return results, nil
}

// enclose traces one of the call's functions, and adds what that closes over to the call's arrays.
func (c *control) enclose(f func(...*Array) []*Array, args []*layout.Layout) (graph.Body, error) {
	traced, err := c.home.newTrace(context.Background(), traceConfig{Kind: trace.Nested, Exclusive: true}).Call(f, args)
	c.arrays = append(c.arrays, traced.Captured...)
	c.draws = c.draws || err == nil && traced.Keys() > 0
	return traced.Body, err
}

// count runs f on some number of failed arrays, so that the caller can see how many results it has.
func (c *control) count(f func(...*Array) []*Array, args int, failure *Array) {
	leave, err := trace.Nest()
	defer leave()
	if err == nil {
		countResults(f, slices.Repeat([]*Array{failure}, args))
	}
}
