package loops

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/meter"
)

// A kernel runs one loop, and a while loop inside it cannot be unrolled. But the two can become one loop, each of whose
// steps is a step of the inner one. An implicit method, which takes a few Newton steps at each time, is such a nest.
//
//	while outer(c):                    while outer(c):
//		s = start(c)                       if not inner(s): s = start(c)
//		while inner(s): s = step(s)        if inner(s): s = step(s)
//		c = finish(c, s)                   if not inner(s): c = finish(c, s)
//
// A kernel computes both sides of a branch, so this suits only nests in which start and finish are cheap.

const (
	// maxNest bounds the instructions of a nest. In a larger one, launches matter little.
	maxNest = 512
	// The outer loop's own work may be up to outerShare times the inner one's, plus outerSlack instructions.
	outerShare, outerSlack = 2, 32
	// maxElements bounds the elements of the inner loop's state, and those that a step slices and stacks.
	maxElements = 32
)

// Flatten returns b with each small loop that has one while loop in it made a single while loop.
func Flatten(m *meter.Meter, b graph.Body) (flat graph.Body, err error) {
	if !b.Has(func(n *graph.Node) bool { return innerWhile(n) != nil }) {
		return b, nil
	}
	results := make(map[*graph.Node][]*graph.Node)
	var failed error
	flat, err = b.Rewrite(m, graph.Rewrite{Replace: func(g *graph.Graph, n *graph.Node, args []*graph.Node) *graph.Node {
		if n.Kind == graph.Result && results[n.Args[0]] != nil {
			return results[n.Args[0]][n.Slot()]
		} else if innerWhile(n) == nil || failed != nil {
			return nil
		}
		if results[n], failed = flatten(m, g, n.Loop(), args); failed != nil {
			return nil
		}
		return results[n][0].Args[0]
	}})
	return flat, cmp.Or(failed, err)
}

func isWhile(n *graph.Node) bool { return n.Kind == graph.Iterate && n.Loop().Steps == graph.Unbounded }

// innerWhile returns the while loop inside n, if n is a loop that is worth flattening.
func innerWhile(n *graph.Node) *graph.Node {
	if n.Kind != graph.Iterate {
		return nil
	}
	l := n.Loop()
	at := slices.IndexFunc(l.Nodes, isWhile)
	if at < 0 {
		return nil
	}
	inner := l.Nodes[at]
	noKernelHas := func(x *graph.Node) bool {
		return x.Kind == graph.Call || x.Kind == graph.Exchange || isWhile(x) && x != n && x != inner
	}
	elements := 0
	for _, x := range slices.Concat(inner.Args[:inner.Loop().Carries], l.Inputs[l.Carries:][:l.Slices], l.Outputs[l.Carries:]) {
		elements += min(x.Shape.Size(), maxElements+1)
	}
	if n.Contains(noKernelHas) || elements > maxElements || l.Work() > min(maxNest, (1+outerShare)*inner.Loop().Work()+outerSlack) {
		return nil
	}
	return inner
}

// flatten adds the single loop to g, and returns the outer loop's results.
func flatten(m *meter.Meter, g *graph.Graph, outer *graph.Loop, args []*graph.Node) ([]*graph.Node, error) {
	origin := g.Origin
	if outer.Steps != graph.Unbounded {
		counting, args := asWhile(g, outer, args)
		results, err := flatten(m, g, counting, args)
		if err != nil {
			return nil, err
		}
		return results[2:], nil
	}
	nested := outer.Nodes[slices.IndexFunc(outer.Nodes, isWhile)]
	inner, carries := nested.Loop(), outer.Carries
	read := slices.DeleteFunc(slices.Clone(outer.Nodes), func(n *graph.Node) bool { return n.Kind != graph.Result || n.Args[0] != nested })
	finish, err := outer.Rewrite(m, graph.Rewrite{Inputs: slices.Concat(outer.Inputs, read)})
	if err != nil {
		return nil, err
	}

	// The inner loop's state is carried after the outer one's. It starts as zeros, so its condition is false.
	for i, x := range nested.Args[:inner.Carries] {
		args = slices.Insert(slices.Clip(args), carries+i, g.Broadcast(g.Const(dtype.Scalar{Type: x.Type}), x.Shape))
	}
	b := graph.NewBody(graph.Layouts(args))
	state, in := b.Inputs[carries:][:inner.Carries], slices.Concat(b.Inputs[:carries], b.Inputs[carries+inner.Carries:])
	start := b.Call(graph.Body{Graph: outer.Graph, Outputs: nested.Args}, in, nil)
	b.Origin = origin
	for i, x := range state {
		start[i] = b.Map(kernel.Select, state[0], x, start[i])
	}
	state = b.Branch(start[0], inner.Body, handingOn(start, inner.Carries), start...)
	for _, n := range read {
		in = append(in, state[n.Slot()])
	}
	b.Outputs = slices.Concat(b.Branch(state[0], handingOn(in, carries), finish, in...), state)
	g.Origin = origin
	return g.Loop(&graph.Loop{Body: b, Carries: len(b.Outputs), Steps: graph.Unbounded}, args...), nil
}

// handingOn returns the function that returns the first n of some arguments.
func handingOn(args []*graph.Node, n int) graph.Body {
	b := graph.NewBody(graph.Layouts(args))
	b.Outputs = b.Inputs[:n:n]
	return b
}

// asWhile returns a while loop that does what l does, and its arguments. It carries its condition
// and the number of the step, and then l's results. So it picks its slices, and fills its stacks, by index.
func asWhile(g *graph.Graph, l *graph.Loop, args []*graph.Node) (*graph.Loop, []*graph.Node) {
	first, by := 0, 1
	if l.Reverse {
		first, by = l.Steps-1, -1
	}
	number := func(g *graph.Graph, n int) *graph.Node { return g.Const(dtype.Int(int64(n))) }
	carries := slices.Concat([]*graph.Node{g.Const(dtype.Int(1).To(dtype.Bool)), number(g, first)}, args[:l.Carries])
	for slot := l.Carries; slot < len(l.Outputs); slot++ {
		carries = append(carries, g.Empty(l.Outputs[slot].Type, l.Result(slot).Shape))
	}
	args = slices.Concat(carries, args[l.Carries:])

	b := graph.NewBody(graph.Layouts(args))
	b.Origin = g.Origin
	step, results := b.Inputs[1], b.Inputs[2:len(carries)]
	in := slices.Concat(results[:l.Carries], b.Inputs[len(carries):])
	for i := l.Carries; i < l.Carries+l.Slices; i++ {
		in[i] = b.Gather(in[i], layout.Pick(in[i].Shape, 0, 0), []int{0}, b.Broadcast(step, in[i].Shape[1:]))
	}
	out := b.Call(l.Body, in, nil)
	b.Origin = g.Origin
	for slot := l.Carries; slot < len(out); slot++ {
		out[slot] = b.Scatter(nil, results[slot], out[slot], layout.Pick(results[slot].Shape, 0, 0), []int{0}, b.Broadcast(step, out[slot].Shape))
	}
	more := b.Map(kernel.Ne, step, number(b.Graph, first+by*(l.Steps-1)))
	b.Outputs = slices.Concat([]*graph.Node{more, b.Map(kernel.Add, step, number(b.Graph, by))}, out)
	return &graph.Loop{Body: b, Carries: len(carries), Steps: graph.Unbounded}, args
}
