package ops

import (
	"slices"

	"github.com/weft/weft/internal/front/threefry"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// The functions in this file take bodies as they were traced. Such a body has an input for each array that it
// closes over, after its own, and parameters for the random keys that it draws. The arguments come in the same order.

// Loop adds a loop whose body may draw random keys. Each step's keys are
// those of the call, with the number of the step folded in.
func Loop(g *graph.Graph, l graph.Loop, args []node) []node {
	if len(l.Params) == 0 {
		return g.Loop(&l, args...)
	}
	traced, counter := l.Body, l.Carries
	args = append(slices.Insert(slices.Clone(args), counter, g.Const(dtype.Scalar{Type: dtype.Uint64})), g.ParamsLike(traced.Params)...)
	inputs := slices.Concat(slices.Insert(slices.Clone(traced.Inputs), counter, args[counter]), traced.Params)
	l.Body, l.Carries = graph.NewBody(graph.Layouts(inputs)), counter+1

	b, step := builder{l.Graph}, l.Inputs[counter]
	b.Origin = g.Origin
	var words []node
	for key := range slices.Chunk(l.Inputs[1+len(traced.Inputs):], 2) {
		folded := threefry.Encrypt(wordArithmetic{b}, block(key), b.splitWords(step))
		words = append(words, folded[:]...)
	}
	next := b.Map(kernel.Add, step, b.constLike(step, 1))
	l.Outputs = slices.Insert(b.Call(traced, slices.Delete(slices.Clone(l.Inputs), counter, counter+1), words), counter, next)
	return slices.Delete(g.Loop(&l, args...), counter, counter+1)
}

// While adds a loop that calls body for as long as cond holds. The arguments are the
// state, then what cond closes over, and then what body does.
func While(g *graph.Graph, cond, body graph.Body, args []node) []node {
	n, origin := len(body.Outputs), g.Origin
	holds := g.Call(cond, args, nil)[0]
	step := graph.NewBody(graph.Layouts(slices.Concat([]node{holds}, args)))
	state, closed := step.Inputs[1:][:n], step.Inputs[1+n:]
	next := step.Call(body, slices.Concat(state, closed[len(cond.Inputs)-n:]), nil)
	step.Outputs = slices.Concat(step.Call(cond, slices.Concat(next, closed), nil), next)
	g.Origin = origin
	return Loop(g, graph.Loop{Body: step, Carries: 1 + n, Steps: graph.Unbounded}, slices.Concat([]node{holds}, args))[1:]
}

// Cond adds a branch whose sides take some number of arguments. After those, args has
// what then closes over, and then what otherwise does.
func Cond(g *graph.Graph, pred node, then, otherwise graph.Body, taken int, args []node) []node {
	args = slices.Concat(args, g.ParamsLike(then.Params), g.ParamsLike(otherwise.Params))
	closed, keys := taken, len(then.Inputs)+len(otherwise.Inputs)-taken
	// An array that both sides close over must be one argument, or one side could not update it in place while the other hands it on.
	var distinct []node
	slots := make(map[node]int)
	for _, x := range args {
		if _, seen := slots[x]; !seen {
			slots[x], distinct = len(distinct), append(distinct, x)
		}
	}
	side := func(traced graph.Body) graph.Body {
		b, in := graph.NewBody(graph.Layouts(distinct)), make([]node, len(args))
		for i, x := range args {
			in[i] = b.Inputs[slots[x]]
		}
		b.Outputs = b.Call(traced, slices.Concat(in[:taken], in[closed:]), in[keys:])
		closed, keys = closed+len(traced.Inputs)-taken, keys+len(traced.Params)
		return b
	}
	return g.Branch(pred, side(then), side(otherwise), distinct...)
}

// Steps returns the number of steps of a scan over xs, whose length the user may have stated.
func Steps(xs []*layout.Layout, length int) (int, error) {
	if length < 0 {
		return 0, fault.New(fault.Argument, "the Length is %d, and cannot be negative", length)
	}
	for i, x := range xs {
		switch {
		case len(x.Shape) == 0:
			return 0, fault.New(fault.Shape, "xs[%d] has no axis to scan along", i)
		case x.Shape[0] != xs[0].Shape[0]:
			return 0, fault.New(fault.Shape, "xs[0] has %d steps, but xs[%d] has %d", xs[0].Shape[0], i, x.Shape[0])
		case length != 0 && x.Shape[0] != length:
			return 0, fault.New(fault.Shape, "the Length is %d, but xs[%d] has %d steps", length, i, x.Shape[0])
		}
		length = x.Shape[0]
	}
	return length, nil
}

// CheckCarries returns an error unless a step leaves each carry with the type and shape
// that it had. The message calls a carry by the given noun.
func CheckCarries(noun string, before, after []node) error {
	if err := CheckCount(noun, len(before), len(after)); err != nil {
		return err
	}
	for i, x := range before {
		if y := after[i]; !slices.Equal(x.Shape, y.Shape) {
			return fault.New(fault.Shape, "%s %d has shape %v, but a step changes that to %v", noun, i, x.Shape, y.Shape)
		} else if x.Type != y.Type {
			return fault.New(fault.DType, "%s %d is %v, but a step changes that to %v; cast one of them with AsType", noun, i, x.Type, y.Type)
		}
	}
	return nil
}

// CheckCount is the part of CheckCarries that needs only the numbers of arrays.
func CheckCount(noun string, before, after int) error {
	if before != after {
		return fault.New(fault.Argument, "the %s has length %d, but a step changes that to %d", noun, before, after)
	}
	return nil
}

// CheckSides returns an error unless both sides of a branch give arrays of the same types and shapes.
func CheckSides(then, otherwise []node) error {
	if len(then) != len(otherwise) {
		return fault.New(fault.Argument, "one branch returns %d arrays, and the other %d", len(then), len(otherwise))
	}
	for i, x := range then {
		if y := otherwise[i]; !slices.Equal(x.Shape, y.Shape) {
			return fault.New(fault.Shape, "result %d has shape %v in one branch, and %v in the other", i, x.Shape, y.Shape)
		} else if x.Type != y.Type {
			return fault.New(fault.DType, "result %d is %v in one branch, and %v in the other", i, x.Type, y.Type)
		}
	}
	return nil
}

// CheckCondition returns an error unless an array can decide a loop or a branch.
func CheckCondition(x *layout.Layout) error {
	switch {
	case x.Type != dtype.Bool:
		return fault.New(fault.DType, "the condition must be bool, not %v; compare it with something", x.Type)
	case len(x.Shape) > 0:
		return fault.New(fault.Shape, "the condition must have no axes, not shape %v; reduce it with Any or All, or choose by element with Where", x.Shape)
	}
	return nil
}
