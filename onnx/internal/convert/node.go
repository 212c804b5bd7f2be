package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/onnx/internal/format"
)

// Node is one use of an op, as [Op.Bind] sees it. Nodes are bound in the order in which they run.
// The [Func] that Bind returns must not use the node.
type Node struct {
	// Opset is the version of the op's domain that gives the node its meaning.
	Opset int

	source  *format.Node
	in, out []*Slot // with nil for any that is left out
	run     Func
	line    int // its place among the nodes of its graph or function, from 1

	// Only binding needs these.
	linker       *linker
	attributes   map[string]*format.Attribute // those that have yet to be read
	read         map[string]*format.Attribute
	graphs       []namedGraph
	movesStrings bool
}

type namedGraph struct {
	name string
	*Graph
}

// bind finds the function that traces n, or else what weft lacks for that.
func (l *linker) bind(n *Node) (err error) {
	use := Use{n.source.Domain, n.source.Op, n.Opset}
	domain := l.table[use.Domain]
	op := domain.Ops[use.Op]
	switch {
	case op == nil:
		l.lack(use, "")
		return nil
	case use.Opset <= 0:
		return invalid("the model imports no opset for its domain, %q", use.Domain).error
	case use.Opset < min(domain.Oldest, cmp.Or(op.Since, domain.Oldest)) || use.Opset > domain.Newest:
		l.lack(use, "weft has opsets %d to %d of this domain", domain.Oldest, domain.Newest)
		return nil
	case use.Opset < op.Since:
		l.lack(use, "the op came with opset %d", op.Since)
		return nil
	}
	defer func() {
		if errors.Is(err, fault.Unsupported) {
			l.lack(use, "%v", err)
			err = nil
		}
		n.linker, n.attributes, n.read = nil, nil, nil
		n.source = &format.Node{Name: n.source.Name, Op: use.Op, Domain: use.Domain, Outputs: n.source.Outputs} // attributes can be large
	}()
	defer recoverInto(&err)
	checkArity("input", n.in, op.Inputs)
	checkArity("output", n.out, op.Outputs)
	n.run = op.Bind(n)
	l.checkLabels(n, use)
	for _, name := range slices.Sorted(maps.Keys(n.attributes)) {
		l.lack(use, "the attribute %q", name)
	}
	for _, s := range n.in {
		if s != nil && s.constant != nil && !isLoadable(s.constant.Type) {
			l.lack(use, "an input of type %v", s.constant.Type)
		}
	}
	return nil
}

func checkArity(role string, slots []*Slot, a Arity) {
	least, most := a.bounds()
	if given := count(slots); given > most {
		panic(invalid("it has %d %ss, but the op has at most %d", given, role, most))
	}
	for i := range least {
		if i >= len(slots) || slots[i] == nil {
			panic(invalid("it lacks %s %d, which is required", role, i))
		}
	}
}

// count returns the length of a list without those that are left out at its end.
func count[T any](list []*T) int {
	for len(list) > 0 && list[len(list)-1] == nil {
		list = list[:len(list)-1]
	}
	return len(list)
}

// Printable returns a name from a model's file as it is, or in quotes if it has characters that a terminal should not get.
func Printable(name string) string {
	if quoted := strconv.Quote(name); quoted[1:len(quoted)-1] != name {
		return quoted
	}
	return name
}

func (n *Node) blame(err error) error { return fmt.Errorf("%s: %w", describe(n.source), err) }

// Op returns the name of the node's op, without its domain.
func (n *Node) Op() string { return n.source.Op }

// Producer returns the name of the program that wrote the model.
func (n *Node) Producer() string { return n.linker.producer }

// Context returns that of the load, for reading constants.
func (n *Node) Context() context.Context { return n.linker.ctx }

// Failf ends the load, because the node is malformed.
func (n *Node) Failf(format string, args ...any) { panic(invalid(format, args...)) }

// Check ends the load unless err is nil.
func (n *Node) Check(err error) {
	if err != nil {
		panic(refusal{err})
	}
}

// Lackf refuses a node that is valid, but that weft cannot run. The text names what it lacks, such as `the mode "cubic"`.
func (n *Node) Lackf(format string, args ...any) {
	panic(refusal{fault.New(fault.Unsupported, format, args...)})
}

// Inputs returns how many the node has, up to the last that is given.
func (n *Node) Inputs() int { return count(n.in) }

// Outputs is the same for its results.
func (n *Node) Outputs() int { return count(n.out) }

// Listed returns how many results the node lists, with those that it leaves unnamed.
func (n *Node) Listed() int { return len(n.out) }

// Input returns input i, or nil if it is left out.
func (n *Node) Input(i int) *Slot { return at(n.in, i) }

// Output returns result i, or nil if it is left out.
func (n *Node) Output(i int) *Slot { return at(n.out, i) }

func at[T any](list []*T, i int) *T {
	if i < len(list) {
		return list[i]
	}
	return nil
}

// Constant returns input i if that is a constant, and otherwise nil.
func (n *Node) Constant(i int) *format.Tensor {
	if s := n.Input(i); s != nil {
		return s.constant
	}
	return nil
}

// Maker returns the node that computes input i for this node alone, if there is one. It has been bound.
func (n *Node) Maker(i int) *Node {
	if s := n.Input(i); s != nil && s.readers == 1 && s.maker != nil && s.maker.run != nil {
		return s.maker
	}
	return nil
}

// SetInput replaces input i, which may be beyond the op's own. A nil slot leaves it out.
// A constant that no node takes is never read.
func (n *Node) SetInput(i int, s *Slot) {
	if old := n.Input(i); old != nil {
		old.readers--
	}
	if s != nil {
		s.readers++
	}
	n.in = append(n.in, make([]*Slot, max(i+1-len(n.in), 0))...)
	n.in[i] = s
}

// NewConstant returns a slot for [Node.SetInput]. That is how an op keeps a table of its own on the device, or weights in another order.
func (n *Node) NewConstant(t *format.Tensor) *Slot { return n.linker.newConstant(t) }

// attribute returns the one with some name, or nil, and marks it as read.
func (n *Node) attribute(name string, kind format.AttributeKind) *format.Attribute {
	if a := n.attributes[name]; a != nil {
		if n.read == nil {
			n.read = make(map[string]*format.Attribute)
		}
		n.read[name] = a
		delete(n.attributes, name)
	}
	a := n.read[name]
	if a != nil && a.Kind != kind {
		n.Failf("the attribute %q must be %v, but is %v", name, kind, a.Kind)
	}
	return a
}

// Has reports whether the node has an attribute. That does not count as reading it.
func (n *Node) Has(name string) bool { return n.attributes[name] != nil || n.read[name] != nil }

// Require ends the load unless the node has some attributes.
func (n *Node) Require(names ...string) {
	for _, name := range names {
		if !n.Has(name) {
			n.Failf("it lacks the attribute %q, which is required", name)
		}
	}
}

// Ignore accepts attributes that cannot change the results. The caller should say why.
func (n *Node) Ignore(names ...string) {
	for _, name := range names {
		delete(n.attributes, name)
	}
}

// Int returns an attribute, or a default if the node has none with that name.
func (n *Node) Int(name string, otherwise int) int {
	if a := n.attribute(name, format.KindInt); a != nil {
		return int(a.Ints[0])
	}
	return otherwise
}

// Bool is Int for an attribute that is 0 or 1.
func (n *Node) Bool(name string, otherwise bool) bool {
	a := n.attribute(name, format.KindInt)
	if a == nil {
		return otherwise
	} else if a.Ints[0] != 0 && a.Ints[0] != 1 {
		n.Failf("the attribute %q must be 0 or 1, not %d", name, a.Ints[0])
	}
	return a.Ints[0] == 1
}

// Float is Int for a float.
func (n *Node) Float(name string, otherwise float64) float64 {
	if a := n.attribute(name, format.KindFloat); a != nil {
		return float64(a.Floats[0])
	}
	return otherwise
}

// String is Int for a string.
func (n *Node) String(name, otherwise string) string {
	if a := n.attribute(name, format.KindString); a != nil {
		return a.Strings[0]
	}
	return otherwise
}

// Choice returns a string that must be one of some choices. The first is the default.
func (n *Node) Choice(name string, choices ...string) string {
	choice := n.String(name, choices[0])
	if !slices.Contains(choices, choice) {
		n.Lackf("the %s %q", name, choice)
	}
	return choice
}

// Ints returns a list, which is nil only if the node has no such attribute.
func (n *Node) Ints(name string) []int {
	a := n.attribute(name, format.KindInts)
	if a == nil {
		return nil
	}
	list := make([]int, len(a.Ints))
	for i, v := range a.Ints {
		list[i] = int(v)
	}
	return list
}

// Int64s is Ints without a copy, for a list that is long or holds data. The caller must not change it.
func (n *Node) Int64s(name string) []int64 {
	if a := n.attribute(name, format.KindInts); a != nil {
		return a.Ints
	}
	return nil
}

// Floats returns a list, or nil. The caller must not change it.
func (n *Node) Floats(name string) []float32 {
	if a := n.attribute(name, format.KindFloats); a != nil {
		return a.Floats
	}
	return nil
}

// Strings returns a list, or nil. The caller must not change it.
func (n *Node) Strings(name string) []string {
	if a := n.attribute(name, format.KindStrings); a != nil {
		return a.Strings
	}
	return nil
}

// Tensor returns an attribute, or nil.
func (n *Node) Tensor(name string) *format.Tensor {
	if a := n.attribute(name, format.KindTensor); a != nil {
		return a.Tensor
	}
	return nil
}

// Scalars returns the elements of a tensor of real numbers.
func (n *Node) Scalars(t *format.Tensor) []dtype.Scalar {
	elements, err := t.Scalars(n.Context())
	n.Check(err)
	return elements
}

// Type returns an attribute that names a type of element, which weft must have.
func (n *Node) Type(name string, otherwise weft.DType) weft.DType {
	stated := format.DataType(min(max(n.Int(name, 0), -1), 1<<30))
	t, ok := stated.DType()
	if stated == format.Undefined {
		return otherwise
	} else if !ok {
		n.Lackf("the type %v", stated)
	}
	return t
}

// Graph returns a body that the node must have.
func (n *Node) Graph(name string) *Graph {
	n.Require(name)
	n.attribute(name, format.KindGraph)
	return n.graphs[slices.IndexFunc(n.graphs, func(g namedGraph) bool { return g.name == name })].Graph
}
