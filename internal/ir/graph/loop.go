package graph

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// NoAxis stands in place of an axis for an array that is not cut up.
const NoAxis = math.MinInt

// Unbounded is the Steps of a loop that runs for as long as its first carry holds.
const Unbounded = -1

// Loop calls a body again and again. The body has no parameters.
//
// The loop's arguments, and the body's inputs, come in three groups. Carries are handed from
// each step to the next. Slices have a position for each step along their first axis, and the
// body sees one position. Invariants are the same at every step.
//
// The body's outputs, and the loop's results, are the carries and then the arrays that
// are stacked: the loop's result has each step's value along a new first axis.
type Loop struct {
	Body
	Carries, Slices int

	// Steps is how many there are. If it is Unbounded, the first carry is a Bool with no
	// axes that is tested before each step, and nothing is sliced or stacked.
	Steps int
	// Reverse takes the slices, and fills the stacks, from the last position to the first.
	Reverse bool
	Keep    Keep
	// Launched says that each step is to launch its own kernels. It spares the fuser writing
	// the step out element by element, only to find that the loop does not suit one kernel.
	Launched bool

	id   int
	size int // see [Body.countNodes]
}

// Keep says what a loop's gradient stores on the way forwards. It computes the rest again.
type Keep uint8

// The choices, from the fastest to the smallest.
const (
	KeepCostly      Keep = iota // whatever of each step is cheaper to store than to compute
	KeepCarries                 // only the carries of each step
	KeepCheckpoints             // only the carries of about √Steps steps; [Graph.Loop] nests loops of the other two kinds
)

var lastID atomic.Int64

func (l *Loop) appendKey(key []byte) []byte { return appendInts(key, l.id) }

// String gives the number of steps, and the sizes of the first two groups of arguments.
func (l *Loop) String() string {
	steps := fmt.Sprint(l.Steps, " steps")
	if l.Steps == Unbounded {
		steps = "while"
	} else if l.Reverse {
		steps += " in reverse"
	}
	return fmt.Sprintf("%s carrying %d slicing %d", steps, l.Carries, l.Slices)
}

// IsSliced reports whether an argument is one of the slices.
func (l *Loop) IsSliced(arg int) bool { return l.Carries <= arg && arg < l.Carries+l.Slices }

// IsInvariant reports whether an input is the same at every step: an invariant, or a carry that the body hands on unchanged.
func (l *Loop) IsInvariant(input int) bool {
	return input >= l.Carries+l.Slices || input < l.Carries && l.Outputs[input] == l.Inputs[input]
}

// Result returns the layout of one of the loop's results.
func (l *Loop) Result(slot int) *layout.Layout {
	out := l.Outputs[slot]
	if slot < l.Carries {
		return out.Output(0)
	}
	return layout.Dense(out.Type, slices.Concat(layout.Shape{l.Steps}, out.Shape))
}

// Loop returns l's results. It keeps a copy of l, so the caller may change l and use it again.
func (g *Graph) Loop(l *Loop, args ...*Node) []*Node {
	if l.Steps == 0 {
		results := slices.Clone(args[:l.Carries])
		for slot := l.Carries; slot < len(l.Outputs); slot++ {
			stack := l.Result(slot)
			results = append(results, g.Broadcast(g.Const(dtype.Scalar{Type: stack.Type}), stack.Shape))
		}
		return results
	}
	if l.Keep == KeepCheckpoints {
		return g.checkpointed(*l, args)
	}
	l = new(*l)
	l.id, l.size = int(lastID.Add(1)), l.countNodes()
	results := g.results(g.add(Node{Kind: Iterate, Args: slices.Clone(args), attrs: l}), len(l.Outputs))
	for slot, out := range l.Outputs { // some results are just arguments
		switch {
		case out.Kind != Input || l.Steps == Unbounded:
		case l.IsInvariant(out.Slot()):
			results[slot] = g.Broadcast(args[out.Slot()], results[slot].Shape)
		case l.IsSliced(out.Slot()) && slot >= l.Carries:
			results[slot] = args[out.Slot()]
		}
	}
	return results
}

// results returns the first n arrays of a tuple.
func (g *Graph) results(tuple *Node, n int) []*Node {
	results := make([]*Node, n)
	for slot := range results {
		l := tuple.Output(slot)
		results[slot] = g.result(tuple, slot, l.Type, l.Shape)
	}
	return results
}

// Loop returns that of an Iterate.
func (n *Node) Loop() *Loop { return n.attrs.(*Loop) }

func iterateResult(n *Node, slot int) *layout.Layout { return n.Loop().Result(slot) }

func checkIterate(n *Node) error {
	l := n.Loop()
	err := cmp.Or(checkNested(l.Body), arity(n, len(l.Inputs)), require(l.Steps > 0 || l.Steps == Unbounded, "it has no steps"))
	for i := 0; i < len(l.Inputs) && err == nil; i++ {
		in, shape := l.Inputs[i], l.Inputs[i].Shape
		if l.IsSliced(i) {
			shape = slices.Concat(layout.Shape{l.Steps}, shape)
		}
		if err = is(n.Args[i], in.Type, shape); i < l.Carries {
			err = cmp.Or(err, is(l.Outputs[i], in.Type, shape))
		}
	}
	if l.Steps == Unbounded && err == nil {
		return cmp.Or(require(l.Carries > 0 && l.Slices == 0 && len(l.Outputs) == l.Carries, "a loop with no count can only carry"), is(n.Args[0], dtype.Bool, nil))
	}
	return err
}
