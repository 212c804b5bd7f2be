package convert

import (
	"github.com/weft/weft/onnx/internal/format"
)

// sorted returns the places of a graph's nodes, with each after those that it depends on, and otherwise in their own order.
// The standard asks for that order, but some optimisers do not keep to it.
func (l *linker) sorted(nodes []*format.Node) []int {
	makers := make(map[string]int)
	for i, n := range nodes {
		for _, name := range n.Outputs {
			makers[name] = i
		}
	}
	delete(makers, "")

	type visit struct {
		node    int
		pending []string // what it reads, and has yet to be found
	}
	order := make([]int, 0, len(nodes))
	opened, placed := make([]bool, len(nodes)), make([]bool, len(nodes))
	var path []visit // as long as the graph, so not Go's stack
	open := func(i int) { opened[i], path = true, append(path, visit{i, l.reads(nodes[i])}) }
	for first := range nodes {
		if !opened[first] {
			open(first)
		}
		for len(path) > 0 {
			v := &path[len(path)-1]
			if len(v.pending) == 0 {
				placed[v.node], order, path = true, append(order, v.node), path[:len(path)-1]
				continue
			}
			name := v.pending[0]
			v.pending = v.pending[1:]
			if maker, ok := makers[name]; ok && !opened[maker] {
				open(maker)
			} else if ok && !placed[maker] {
				panic(invalid("the graph has a cycle: %q depends on itself", name))
			}
		}
	}
	return order
}

// reads returns the names that a node takes, and those that its bodies take from outside themselves.
func (l *linker) reads(n *format.Node) []string {
	names := n.Inputs[:len(n.Inputs):len(n.Inputs)]
	for _, a := range n.Attributes {
		if a.Graph == nil {
			continue
		}
		own := make(map[string]bool)
		var read []string
		for _, t := range a.Graph.Initializers {
			own[t.Name] = true
		}
		for _, p := range a.Graph.Inputs {
			own[p.Name] = true
		}
		for _, p := range a.Graph.Outputs {
			read = append(read, p.Name)
		}
		for _, inner := range a.Graph.Nodes {
			read = append(read, l.reads(inner)...)
			for _, name := range inner.Outputs {
				own[name] = true
			}
		}
		l.visit(len(own) + len(read))
		for _, name := range read {
			if !own[name] {
				own[name], names = true, append(names, name)
			}
		}
	}
	return names
}
