package loops

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/sys/meter"
)

// Two loops are twins if they take the same steps on the same arguments, and differ only in what they stack. Two
// branches are twins if they have the same arguments. A gradient adds a twin to store what the way back needs.

// merge returns b with each group of twins made into one node that has all their results.
func merge(m *meter.Meter, b graph.Body) (graph.Body, error) {
	numbers, live := numbering{}.of(b), b.Live()
	twins, read := make(map[int][]*graph.Node), make(map[int][]*graph.Node) // by the number of a loop or a branch
	for _, n := range b.Nodes {
		if live[n.ID] && n.IsControl() {
			twins[numbers[n.ID]] = append(twins[numbers[n.ID]], n)
		} else if live[n.ID] && n.Kind == graph.Result && n.Args[0].IsControl() {
			read[numbers[n.Args[0].ID]] = append(read[numbers[n.Args[0].ID]], n)
		}
	}
	var failure error
	results := make(map[int]*graph.Node) // by number
	merged, err := b.Rewrite(m, graph.Rewrite{Replace: func(g *graph.Graph, n *graph.Node, args []*graph.Node) *graph.Node {
		number := numbers[n.ID]
		if n.Kind == graph.View && n.Rule != nil { // it only holds the rule, and would hide that a carry does not change
			return args[0]
		} else if !n.IsControl() || twins[number][0] != n || failure != nil {
			return results[number]
		}
		var all []*graph.Node
		if all, failure = mergeTwins(m, g, twins[number], args); failure == nil {
			for _, result := range read[number] {
				if at := numbers[result.ID]; results[at] == nil {
					results[at] = all[mergedSlot(twins[number], result)]
				}
			}
		}
		return nil // the copy of n is dead
	}})
	return merged, cmp.Or(failure, err)
}

// mergeTwins adds one loop or branch in place of some twins. Its results are the carries, and then the others of each twin in turn.
func mergeTwins(m *meter.Meter, g *graph.Graph, twins, args []*graph.Node) (_ []*graph.Node, err error) {
	first := twins[0]
	bodies := slices.Clone(first.Bodies())
	for i := range bodies {
		if len(twins) > 1 {
			all := graph.NewBody(graph.Layouts(bodies[i].Inputs))
			all.Outputs = all.Call(bodies[i], all.Inputs, nil)
			for _, twin := range twins[1:] {
				all.Outputs = append(all.Outputs, all.Call(twin.Bodies()[i], all.Inputs, nil)[carries(first):]...)
			}
			bodies[i] = all
		}
		if bodies[i], err = merge(m, bodies[i]); err != nil {
			return nil, err
		}
	}
	if first.Kind == graph.Branch {
		return g.Branch(args[0], bodies[0], bodies[1], args[1:]...), nil
	}
	l := *first.Loop()
	l.Body = bodies[0]
	return g.Loop(&l, args...), nil
}

// mergedSlot returns the position that mergeTwins gives to a result of one of the twins.
func mergedSlot(twins []*graph.Node, result *graph.Node) int {
	slot, shared := result.Slot(), carries(twins[0])
	for i := 0; slot >= shared && twins[i] != result.Args[0]; i++ {
		slot += len(twins[i].Bodies()[0].Outputs) - shared
	}
	return slot
}

func carries(n *graph.Node) int {
	if n.Kind == graph.Branch {
		return 0
	}
	return n.Loop().Carries
}

// numbering gives equal numbers to nodes that compute the same from their bodies' inputs, and to twins.
type numbering map[string]int

// of returns the number of each of b's nodes.
func (known numbering) of(b graph.Body) []int {
	numbers, outputs := make([]int, len(b.Nodes)), make(map[*graph.Node][][]int)
	var key []byte
	add := func(ns ...int) {
		for _, n := range ns {
			key = binary.AppendVarint(key, int64(n))
		}
	}
	for _, n := range b.Nodes {
		key = append(key[:0], byte(n.Kind))
		switch {
		case n.IsControl():
			for _, body := range n.Bodies() {
				outputs[n] = append(outputs[n], numbersOf(known.of(body), body.Outputs))
			}
			if n.Kind == graph.Iterate {
				key = append(key, n.Loop().String()...)
				add(int(n.Loop().Keep))
				add(outputs[n][0][:carries(n)]...)
			}
		case n.Kind == graph.Result && n.Args[0].IsControl():
			add(-1, min(n.Slot(), carries(n.Args[0])))
			for _, body := range outputs[n.Args[0]] {
				add(body[n.Slot()])
			}
		default:
			key = n.AppendKey(key)
		}
		add(numbersOf(numbers, n.Args)...)
		if known[string(key)] == 0 {
			known[string(key)] = len(known) + 1
		}
		numbers[n.ID] = known[string(key)]
	}
	return numbers
}

func numbersOf(numbers []int, nodes []*graph.Node) []int {
	picked := make([]int, len(nodes))
	for i, n := range nodes {
		picked[i] = numbers[n.ID]
	}
	return picked
}
