package proptest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

// body is a function that Scan, While or Cond calls. It is built by the same moves as a program.
type body struct {
	params, nodes, outputs []*node
}

// firstInnerID is where the ids of nodes in bodies start, so that a listing tells them from the program's.
const firstInnerID = 10_000

// body builds a function on parameters whose first values are those of some nodes. Finish
// returns its outputs. The moves may use any earlier node, which the function then closes over.
// Of their nodes that need no parameter, some stay in the function and the rest join the program.
func (g *generator) body(first []*node, moves int, finish func(params []*node) []*node) *body {
	b, start := new(body), len(g.nodes)
	for _, x := range first {
		b.params = append(b.params, g.constant(x.tensor))
	}
	for range moves {
		before := len(g.nodes)
		if g.move(); slices.ContainsFunc(g.nodes[before:], func(n *node) bool { return n.orderMatters }) {
			g.takeNodes(before) // a loose node in a body cannot be checked
		}
	}
	b.outputs = finish(b.params)

	isInner := func(n *node) bool { return n.id >= firstInnerID }
	made := slices.Clone(g.nodes[start:])
	g.nodes = g.nodes[:start]
	for i, n := range made {
		if i >= len(first) && !slices.ContainsFunc(n.args, isInner) && (len(n.args) == 0 || n.orderMatters || g.chance(3)) {
			n.id, g.nodes = len(g.nodes), append(g.nodes, n)
			continue
		}
		n.array().Free()
		if n.id, g.innerNodes = firstInnerID+g.innerNodes, g.innerNodes+1; i >= len(first) {
			b.nodes = append(b.nodes, n)
		}
	}
	return b
}

// takeNodes removes the program's nodes from some position on.
func (g *generator) takeNodes(from int) {
	for _, n := range g.nodes[from:] {
		n.array().Free()
	}
	g.nodes = g.nodes[:from]
}

// closure returns the nodes of the program that b uses. It may repeat some.
func (b *body) closure() []*node {
	used := slices.Clone(b.outputs)
	for _, n := range b.nodes {
		used = append(used, n.args...)
	}
	return slices.DeleteFunc(used, func(n *node) bool { return n.weak || slices.Contains(b.params, n) || slices.Contains(b.nodes, n) })
}

// trace makes b's calls on some arrays. Scope has the arrays of its closure.
func (b *body) trace(scope values, in []*weft.Array) []*weft.Array {
	for i, n := range b.params {
		scope[n] = &node{value: in[i]}
	}
	for _, n := range b.nodes {
		scope[n] = &node{value: n.call(scope.resolve)}
	}
	out := make([]*weft.Array, len(b.outputs))
	for i, n := range b.outputs {
		out[i] = scope.resolve(n).array()
	}
	return out
}

// evaluation is the naive evaluator's run of one loop or branch.
type evaluation struct {
	rt    *weft.Runtime
	scope values
	loose bool // the order of some reduction's terms mattered, so the results could be anything
}

// call returns b's outputs for some inputs.
func (e *evaluation) call(b *body, in []tensor) []tensor {
	for i, n := range b.params {
		e.scope[n] = &node{tensor: in[i]}
	}
	needed := ancestors(b.outputs, func(n *node) bool { return slices.Contains(b.nodes, n) })
	for _, n := range b.nodes {
		if slices.Contains(needed, n) {
			e.scope[n] = &node{tensor: e.value(n)}
		}
	}
	return tensorsOf(e.scope.resolveAll(b.outputs))
}

// value evaluates one node. Where the evaluator gives only bounds, as for Exp, the eager op settles the bits.
func (e *evaluation) value(n *node) tensor {
	want := n.expect(e.scope.resolve)
	if want.isExact() || n.merges {
		e.loose = e.loose || !want.isExact()
		x := tensor{typ: want.typ, shape: want.shape, rounded: want.rounded, data: make([]scalar, len(want.data))}
		for i, bounds := range want.data {
			x.data[i] = bounds.lo
		}
		return x
	}
	uploaded := make(values)
	for _, arg := range n.args {
		if x := e.scope.resolve(arg); !arg.weak && uploaded[arg] == nil {
			uploaded[arg] = &node{value: x.upload(e.rt)}
			defer uploaded[arg].array().Free()
		}
	}
	got, err := n.judge(want, n.call(uploaded.resolve))
	stopIfWrong(n, err)
	got.array().Free()
	return got.tensor
}

// expect returns what a result of the evaluation allows.
func (e *evaluation) expect(x tensor) expectation {
	want := exactly(x)
	if want.rounded = x.rounded; e.loose {
		want.data = slices.Repeat([]interval{{dtype.Lowest(x.typ), dtype.Highest(x.typ)}}, len(x.data))
	}
	return want
}

func tensorsOf(nodes []*node) []tensor {
	tensors := make([]tensor, len(nodes))
	for i, n := range nodes {
		tensors[i] = n.tensor
	}
	return tensors
}

// format returns b as part of the text of a step that has the given operands.
func (b *body) format(operands []*node) string {
	names := func(nodes []*node) (names []any) {
		for _, n := range nodes {
			if i := slices.Index(operands, n); i >= 0 {
				names = append(names, verb(i))
			} else {
				names = append(names, n)
			}
		}
		return names
	}
	var text strings.Builder
	for _, n := range b.nodes {
		call := fmt.Sprintf(n.text, names(n.args)...)
		if result, _, ok := strings.Cut(call, " of "); ok && result != "result 0" {
			call = result + " of the same"
		}
		fmt.Fprintf(&text, "\n%v = %s // %v%v", n, call, n.typ, n.shape)
	}
	fmt.Fprintf(&text, "\nreturn %v", names(b.outputs))
	return fmt.Sprintf("func%v {%s\n\t}", b.params, strings.ReplaceAll(text.String(), "\n", "\n\t\t"))
}

// verb stands for an operand in a step's text.
func verb(operand int) string { return fmt.Sprintf("%%[%d]v", operand+1) }
