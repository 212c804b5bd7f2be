package convert

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/onnx/internal/format"
)

// Program is a model whose names have been resolved. Once it is loaded, it is safe for concurrent use.
type Program struct {
	// Main is the model's graph. Its inputs are those that have no initializer.
	Main *Graph
	// Uses counts the nodes of each op, in all graphs, with functions inlined.
	Uses map[Use]int
	// Lacks is what weft cannot run, each thing once. If there is any, the program cannot be loaded.
	Lacks []Lack

	name      string
	slots     int
	constants []*Slot
	weights   weights
}

// Use names an op, and the opset that gives it its meaning.
type Use struct {
	Domain, Op string
	Opset      int
}

// Lack is an op that weft does not have, or a use of one that it refuses. If Op is empty, it is about a port.
type Lack struct {
	Use
	Reason string
}

// Graph is a list of nodes, each of which comes after those whose results it takes.
type Graph struct {
	// Inputs and Outputs are as the file states them.
	Inputs, Outputs []format.Port

	in, out []*Slot
	nodes   []*Node
}

// Slot is where a value is kept while a model is traced. It is an input of a graph, a constant, or a node's result.
type Slot struct {
	index    int
	readers  int            // of its elements, counting graphs that return it
	maker    *Node          // of a result
	constant *format.Tensor // of a constant
	loaded   *Value         // the same, on a device
	// Labels has the classes that the value's elements or columns stand for, if it comes from a classifier.
	Labels Labels
}

// Labels names the classes of output i.
func (g *Graph) Labels(i int) []string { return g.out[i].Labels.Names }

// HoldsPositions reports whether output i stands for strings.
func (g *Graph) HoldsPositions(i int) bool { return g.out[i].Labels.Form == AsStrings }

// scope has the names of a graph, or of one call of a function.
type scope struct {
	slots      map[string]*Slot
	outer      *scope // of a graph that is inside another
	opsets     format.Opsets
	attributes map[string]*format.Attribute // of the function's caller
	depth      int
}

func (s *scope) find(name string) (_ *Slot, ok bool) {
	for ; s != nil; s = s.outer {
		if slot, ok := s.slots[name]; ok {
			return slot, true
		}
	}
	return nil, false
}

type functionName struct{ domain, name, overload string }

type linker struct {
	*Program
	ctx       context.Context
	table     Table
	producer  string
	functions map[functionName]*format.Function
	calling   []*format.Function
	nodes     []*Node // of all graphs, in an order in which they could run
	visited   int
	lacking   map[Lack]bool
}

func invalid(format string, args ...any) refusal {
	return refusal{fault.New(fault.Argument, format, args...)}
}

// Link resolves a model against a table of ops. The name is the file's, for profiles and errors.
// It returns an error if the model is malformed, but not for what is in [Program.Lacks].
func Link(ctx context.Context, m *format.Model, table Table, name string) (_ *Program, err error) {
	defer recoverInto(&err)
	l := &linker{
		Program: &Program{name: name, Uses: make(map[Use]int)}, ctx: ctx, table: table, producer: m.Producer,
		functions: make(map[functionName]*format.Function), lacking: make(map[Lack]bool),
	}
	for _, f := range m.Functions {
		l.functions[functionName{f.Domain, f.Name, f.Overload}] = f
	}
	l.Main = l.graph(m.Graph, &scope{opsets: m.Opsets})
	for _, n := range l.nodes {
		if err := l.bind(n); err != nil {
			return nil, n.blame(err)
		}
	}
	l.checkPorts()
	return l.Program, nil
}

func (l *linker) lack(use Use, format string, args ...any) {
	if lack := (Lack{use, fmt.Sprintf(format, args...)}); !l.lacking[lack] {
		l.lacking[lack], l.Lacks = true, append(l.Lacks, lack)
	}
}

// checkPorts refuses inputs and outputs that are not arrays of weft's types. A classifier's strings and maps become arrays.
func (l *linker) checkPorts() {
	for i, s := range l.Main.out {
		s.Labels.restate(&l.Main.Outputs[i])
	}
	for i, p := range slices.Concat(l.Main.Inputs, l.Main.Outputs) {
		role := "input"
		if i >= len(l.Main.Inputs) {
			role = "output"
		}
		if _, ok := p.Type.DType(); p.Kind != "tensor" && p.Kind != "" {
			l.lack(Use{}, "%s %q is not an array, but a container: %s", role, p.Name, p.Kind)
		} else if !ok && p.Type != format.Undefined {
			l.lack(Use{}, "%s %q is %v, a type that weft lacks", role, p.Name, p.Type)
		}
	}
	for _, s := range l.Main.out {
		if s.constant != nil && !isLoadable(s.constant.Type) {
			l.lack(Use{}, "an output is %v, a type that weft lacks", s.constant.Type)
		}
	}
}

func (l *linker) newSlot() *Slot {
	l.slots++
	return &Slot{index: l.slots - 1}
}

func (l *linker) newConstant(t *format.Tensor) *Slot {
	s := l.newSlot()
	s.constant, s.Labels = positionsOf(t)
	l.constants = append(l.constants, s)
	return s
}

func (l *linker) enter(s *scope) *scope {
	if s.slots, s.depth = make(map[string]*Slot), s.depth+1; s.depth > format.MaxNesting {
		panic(refusal{format.ErrTooDeep})
	}
	return s
}

func define(s *scope, name string, slot *Slot) {
	if _, ok := s.slots[name]; ok {
		panic(invalid("two values of one graph are named %q", name))
	} else if name != "" {
		s.slots[name] = slot
	}
}

// graph links a graph that can see the names of an outer scope.
func (l *linker) graph(source *format.Graph, outer *scope) *Graph {
	s := l.enter(&scope{outer: outer, opsets: outer.opsets, attributes: outer.attributes, depth: outer.depth})
	g := &Graph{Outputs: source.Outputs}
	l.visit(len(source.Initializers) + len(source.Inputs) + len(source.Outputs))
	for _, t := range source.Initializers {
		s.slots[t.Name] = l.newConstant(t)
	}
	for _, p := range source.Inputs {
		if slot := s.slots[p.Name]; slot == nil || slot.constant == nil {
			g.Inputs, g.in = append(g.Inputs, p), append(g.in, l.newSlot())
			define(s, p.Name, g.in[len(g.in)-1])
		}
	}
	l.body(g, source.Nodes, s)
	for _, p := range source.Outputs {
		slot, _ := s.find(p.Name)
		if slot == nil {
			panic(invalid("nothing computes the output %q", p.Name))
		}
		slot.readers++
		g.out = append(g.out, slot)
	}
	return g
}

// visit counts work. Inlining can multiply a model's size, so the limit on nodes applies here too.
func (l *linker) visit(items int) {
	const itemsOfNode = 16
	if l.visited += items; l.visited > itemsOfNode*format.MaxNodes || len(l.nodes) > format.MaxNodes {
		panic(refusal{format.ErrTooManyNodes})
	} else if err := context.Cause(l.ctx); err != nil {
		panic(refusal{err})
	}
}

// body adds some nodes to g.
func (l *linker) body(g *Graph, nodes []*format.Node, s *scope) {
	for _, place := range l.sorted(nodes) {
		source := nodes[place]
		l.visit(4 + len(source.Inputs) + len(source.Outputs) + len(source.Attributes))
		in := make([]*Slot, len(source.Inputs))
		for i, name := range source.Inputs {
			var ok bool
			if in[i], ok = s.find(name); !ok && name != "" {
				panic(invalid("%s takes %q, which nothing computes", describe(source), name))
			}
		}
		use := Use{source.Domain, source.Op, s.opsets[source.Domain]}
		var out []*Slot
		if f := l.functions[functionName{source.Domain, source.Op, source.Overload}]; f != nil {
			out = l.inline(g, f, source, in, s)
		} else {
			l.Uses[use]++
			out = l.node(g, &Node{Opset: use.Opset, source: source, line: place + 1, linker: l, in: in, attributes: resolve(source, s)}, s)
		}
		for i, name := range source.Outputs {
			define(s, name, out[i])
		}
	}
}

// resolve returns a node's attributes, with the caller's in place of any references.
func resolve(n *format.Node, s *scope) map[string]*format.Attribute {
	attributes := make(map[string]*format.Attribute, len(n.Attributes))
	for _, a := range n.Attributes {
		if attributes[a.Name] != nil {
			panic(invalid("%s has two attributes named %q", describe(n), a.Name))
		} else if a.Reference == "" {
			attributes[a.Name] = a
		} else if given := s.attributes[a.Reference]; given != nil {
			attributes[a.Name] = given
		}
	}
	return attributes
}

// node adds n to g, and returns its results. A Constant or an Identity only names a slot, so that ops see through it.
func (l *linker) node(g *Graph, n *Node, s *scope) []*Slot {
	if source := n.source; source.Domain == "" && len(source.Outputs) == 1 {
		if source.Op == "Identity" && len(n.in) == 1 && n.in[0] != nil && len(n.attributes) == 0 {
			return n.in
		} else if t := constantOf(n.attributes); source.Op == "Constant" && len(n.in) == 0 && t != nil {
			return []*Slot{l.newConstant(t)}
		}
	}
	for _, a := range n.source.Attributes {
		if given := n.attributes[a.Name]; given != nil && given.Kind == format.KindGraph {
			n.graphs = append(n.graphs, namedGraph{a.Name, l.graph(given.Graph, s)})
		}
	}
	for _, slot := range n.in {
		if slot != nil {
			slot.readers++
		}
	}
	n.out = make([]*Slot, len(n.source.Outputs))
	for i, name := range n.source.Outputs {
		if name != "" {
			n.out[i] = l.newSlot()
			n.out[i].maker = n
		}
	}
	g.nodes, l.nodes = append(g.nodes, n), append(l.nodes, n)
	return n.out
}

// constantOf returns the value of a Constant, or nil if its attributes are malformed.
func constantOf(attributes map[string]*format.Attribute) *format.Tensor {
	for name, a := range attributes {
		switch {
		case len(attributes) > 1:
		case name == "value" || name == "sparse_value":
			return a.Tensor
		case name == "value_int" && a.Kind == format.KindInt:
			return format.TensorOf(a.Ints)
		case name == "value_ints" && a.Kind == format.KindInts:
			return format.TensorOf(a.Ints, len(a.Ints))
		case name == "value_float" && a.Kind == format.KindFloat:
			return format.TensorOf(a.Floats)
		case name == "value_floats" && a.Kind == format.KindFloats:
			return format.TensorOf(a.Floats, len(a.Floats))
		case name == "value_string":
			return &format.Tensor{Type: format.String, Strings: a.Strings}
		case name == "value_strings":
			return &format.Tensor{Type: format.String, Shape: []int{len(a.Strings)}, Strings: a.Strings}
		}
	}
	return nil
}

// inline adds the body of a function to g, and returns its results.
func (l *linker) inline(g *Graph, f *format.Function, call *format.Node, in []*Slot, caller *scope) []*Slot {
	if slices.Contains(l.calling, f) {
		panic(invalid("the function %q calls itself", f.Name))
	} else if len(in) > len(f.Inputs) || len(call.Outputs) > len(f.Outputs) {
		panic(invalid("%s has %d inputs and %d outputs, but the function has %d and %d", describe(call), len(in), len(call.Outputs), len(f.Inputs), len(f.Outputs)))
	}
	l.visit(len(f.Inputs) + len(f.Attributes) + len(f.Defaults) + len(f.Opsets))
	s := l.enter(&scope{opsets: f.Opsets, attributes: resolve(call, caller), depth: caller.depth})
	if len(f.Opsets) == 0 {
		s.opsets = caller.opsets
	}
	declared := make(map[string]bool)
	for _, name := range f.Attributes {
		declared[name] = true
	}
	for _, a := range f.Defaults {
		declared[a.Name], s.attributes[a.Name] = true, cmp.Or(s.attributes[a.Name], a)
	}
	for _, a := range call.Attributes {
		if !declared[a.Name] {
			panic(invalid("%s has the attribute %q, which the function does not", describe(call), a.Name))
		}
	}
	in = append(in, make([]*Slot, len(f.Inputs)-len(in))...)
	for i, name := range f.Inputs {
		define(s, name, in[i])
	}
	l.calling = append(l.calling, f)
	l.body(g, f.Nodes, s)
	l.calling = l.calling[:len(l.calling)-1]

	out := make([]*Slot, len(call.Outputs))
	for i, name := range call.Outputs {
		if out[i] = s.slots[f.Outputs[i]]; out[i] == nil && name != "" {
			panic(invalid("nothing in the function %q computes its output %q", f.Name, f.Outputs[i]))
		}
	}
	return out
}

// describe names a node for a message. One with no name goes by its first result.
func describe(n *format.Node) string {
	if n.Name == "" && len(n.Outputs) > 0 {
		return fmt.Sprintf("the %s node that gives %q", Printable(n.Op), n.Outputs[0])
	}
	return fmt.Sprintf("%s node %q", Printable(n.Op), n.Name)
}
