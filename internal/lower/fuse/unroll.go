package fuse

import (
	"cmp"
	"iter"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// A step of a recurrence has no loops of its own and stores no intermediates. So a loop's body is
// written out element by element, as each is asked for. The sum of a vector of 3 becomes two additions,
// and element 1 of stack(x, y, z) is simply y. An index is constant along each axis, or follows a member.

// array is something whose elements a step can compute.
type array interface {
	element(ix index) kernel.Value
	// memory returns nil unless the array can be read at an offset that is known only at run time.
	memory() *memory
}

// scope is one use of a body: the loop's own, a side of a branch in it, or a step of an inner loop.
type scope struct {
	*stepWriter
	inputs []array
	// taken says whether the branches around the scope lead to it. It is 0 if there are none.
	taken kernel.Value

	known    map[elementKey][]kernel.Value
	memories map[*graph.Node]*memory
	inner    map[*graph.Node][]*scope
}

// elementKey names an element of a node by its row-major position.
type elementKey struct {
	node   *graph.Node
	offset int64
	steps  [maxMemberAxes]int64
	merged bool // it is the accumulators of a Scan, and not its result
}

func keyOf(n *graph.Node, ix index) elementKey {
	key, stride := elementKey{node: n}, int64(1)
	for a, axis := range slices.Backward(ix.axes) {
		key.offset += axis.offset * stride
		for d, step := range axis.steps {
			key.steps[d] += step * stride
		}
		stride *= int64(n.Shape[a])
	}
	return key
}

// scoped is a node of a scope's body.
type scoped struct {
	*scope
	node *graph.Node
}

func (a scoped) element(ix index) kernel.Value { return a.scope.element(a.node, ix) }
func (a scoped) memory() *memory               { return a.scope.memory(a.node) }

// viewed is a view of an array.
type viewed struct {
	array
	view *layout.View
}

func (a viewed) element(ix index) kernel.Value { return a.array.element(ix.through(a.view)) }
func (a viewed) memory() *memory               { return a.array.memory().view(a.view) }

func (w *stepWriter) newScope(inputs []array, taken kernel.Value) *scope {
	return &scope{
		stepWriter: w, inputs: inputs, taken: taken,
		known: make(map[elementKey][]kernel.Value), memories: make(map[*graph.Node]*memory), inner: make(map[*graph.Node][]*scope),
	}
}

// element returns n at an index, which does not matter if n has no axes.
func (s *scope) element(n *graph.Node, ix index) kernel.Value {
	if len(n.Shape) == 0 {
		ix = index{}
	}
	if values := s.once(keyOf(n, ix), func() []kernel.Value { return []kernel.Value{s.compute(n, ix)} }); !s.failed {
		return values[0]
	}
	return s.fail(n.Type)
}

func (s *scope) elements(nodes []*graph.Node, ix index) []kernel.Value {
	values := make([]kernel.Value, len(nodes))
	for i, n := range nodes {
		values[i] = s.element(n, ix)
	}
	return values
}

// once calls compute the first time that a key is asked for. After a failure its result means nothing.
func (s *scope) once(key elementKey, compute func() []kernel.Value) []kernel.Value {
	values, ok := s.known[key]
	if !ok && s.affords(1) {
		s.visits++
		values = compute()
		s.known[key] = values
	}
	return values
}

func (s *scope) compute(n *graph.Node, ix index) kernel.Value {
	if n.Works() {
		s.credit(n)
	}
	if n.Base() != nil && s.memory(n) != nil {
		return s.memory(n).element(ix)
	}
	switch n.Kind {
	case graph.Input:
		return s.inputs[n.Slot()].element(ix)
	case graph.Const:
		return s.Const(n.Scalar())
	case graph.Empty:
		return s.Const(dtype.Scalar{Type: n.Type})
	case graph.Iota:
		return s.number(n.Type, ix.axes[0])
	case graph.Map:
		if s.affords(n.Shape.Size() / s.members.Size()) {
			args := s.elements(n.Args, ix)
			if n.Op() == kernel.Check && !s.failed {
				args[0] = s.Implies(s.taken, args[0])
			}
			return s.Typed(n.Op(), n.Type, args...)
		}
	case graph.View:
		return s.element(n.Args[0], ix.through(n.View()))
	case graph.Window:
		return s.windowed(n, ix)
	case graph.Reshape:
		if from := ix.reshaped(n.Shape, n.Args[0].Shape, s.members); !from.flat {
			return s.element(n.Args[0], from)
		}
	case graph.Result:
		return s.result(n, ix)
	case graph.Contract:
		return s.contract(n, ix)
	case graph.Scan:
		return s.scan(n, ix)
	case graph.Assemble:
		return s.assembled(n, ix)
	case graph.Gather:
		return s.gathered(n, ix)
	case graph.Scatter:
		return s.scattered(n, ix)
	}
	return s.fail(n.Type)
}

// windowed returns an element of a Window. It must be in the padding for all members or for none.
func (s *scope) windowed(n *graph.Node, ix index) kernel.Value {
	at := ix.under(n, s.members)
	for _, b := range at.bounds {
		if least, most := b.position.span(s.members); most < 0 || least >= int64(b.length) {
			return s.Const(n.Fill())
		}
	}
	if at.bounds != nil {
		return s.fail(n.Type)
	}
	return s.element(n.Args[0], at)
}

// number returns an affine function of the members' indices as a value.
func (w *stepWriter) number(t dtype.DType, a affine) kernel.Value {
	if len(a.steps) == 0 {
		return w.Const(dtype.Int(a.offset).To(t))
	}
	return w.position(t, a)
}

// result returns an element of one array of a tuple.
func (s *scope) result(n *graph.Node, ix index) kernel.Value {
	switch tuple := n.Args[0]; tuple.Kind {
	case graph.Reduce:
		if results := s.once(keyOf(tuple, ix), func() []kernel.Value { return s.reduce(tuple, ix) }); !s.failed {
			return results[n.Slot()]
		}
	case graph.Branch:
		then, otherwise := s.sides(n)
		return s.Apply(kernel.Select, s.element(tuple.Args[0], index{}), then.element(ix), otherwise.element(ix))
	case graph.Iterate:
		l := tuple.Loop()
		if n.Slot() < l.Carries {
			if last := s.finalCarry(n); last != nil {
				return last.element(ix)
			}
		} else if steps, at := s.unrolled(tuple), ix.axes[0]; steps != nil && len(at.steps) == 0 {
			return steps[stepAt(l, int(at.offset))].element(l.Outputs[n.Slot()], index{axes: ix.axes[1:]})
		}
	}
	return s.fail(n.Type)
}

func (s *scope) arrays(nodes []*graph.Node) []array {
	arrays := make([]array, len(nodes))
	for i, n := range nodes {
		arrays[i] = scoped{s, n}
	}
	return arrays
}

// sides returns what each side of a branch gives for one of its results. Both are
// computed, which cannot be seen, because a check passes on the side that is not taken.
func (s *scope) sides(result *graph.Node) (then, otherwise array) {
	n := result.Args[0]
	if s.inner[n] == nil {
		pred, inputs := s.element(n.Args[0], index{}), s.arrays(n.Args[1:])
		s.inner[n] = []*scope{s.newScope(inputs, s.both(s.taken, pred)), s.newScope(inputs, s.both(s.taken, s.Apply(kernel.Not, pred)))}
	}
	bodies := n.Bodies()
	return scoped{s.inner[n][0], bodies[0].Outputs[result.Slot()]}, scoped{s.inner[n][1], bodies[1].Outputs[result.Slot()]}
}

// both returns the conjunction of two conditions, of which the first may be 0 for one that always holds.
func (w *stepWriter) both(p, q kernel.Value) kernel.Value {
	if p == 0 {
		return q
	}
	return w.Apply(kernel.And, p, q)
}

// unrolled returns a scope for each step of an inner loop, in the order in which they run. It is nil if they are too many.
func (s *scope) unrolled(n *graph.Node) []*scope {
	l := n.Loop()
	if s.inner[n] != nil || l.Steps == graph.Unbounded || !s.affords(l.Steps) {
		return s.inner[n]
	}
	// A longer loop is worth a launch of its own, and would be slow to compile.
	if float64(l.Steps)*l.Work()/float64(s.members.Size()) > smallStep || !s.affords(l.Steps*len(l.Nodes)/visitsPerInstruction) {
		return nil
	}
	args := s.arrays(n.Args)
	steps, carries := make([]*scope, l.Steps), args[:l.Carries]
	for t := range steps {
		inputs := slices.Concat(carries, args[l.Carries:])
		for i := l.Carries; i < l.Carries+l.Slices; i++ {
			inputs[i] = viewed{args[i], layout.Pick(n.Args[i].Shape, 0, stepAt(l, t))}
		}
		steps[t] = s.newScope(inputs, s.taken)
		carries = steps[t].arrays(l.Outputs[:l.Carries])
	}
	s.inner[n] = steps
	return steps
}

// stepAt returns the slice that a step takes, which is also the step that takes that slice.
func stepAt(l *graph.Loop, i int) int {
	if l.Reverse {
		return l.Steps - 1 - i
	}
	return i
}

// finalCarry returns a result of an inner loop that is one of its carries, or nil if the loop cannot be unrolled.
func (s *scope) finalCarry(result *graph.Node) array {
	n := result.Args[0]
	if n.Loop().Steps == 0 {
		return scoped{s, n.Args[result.Slot()]}
	}
	if steps := s.unrolled(n); steps != nil {
		return scoped{steps[len(steps)-1], n.Loop().Outputs[result.Slot()]}
	}
	return nil
}

// everyIndex yields, in row-major order, a copy of ix for each position along some axes of a shape.
func everyIndex(ix index, shape layout.Shape, axes []int) iter.Seq[index] {
	return func(yield func(index) bool) {
		for position := range shape.Pick(axes).Size() {
			at := index{axes: slices.Clone(ix.axes)}
			for _, a := range slices.Backward(axes) {
				at.axes[a], position = affine{offset: int64(position % shape[a])}, position/shape[a]
			}
			if !yield(at) {
				return
			}
		}
	}
}

// origin returns the index of the first element of a shape.
func origin(shape layout.Shape) index { return index{axes: make([]affine, len(shape))} }

// assembled returns an element of the last piece that covers it. That must be the same piece for every member.
func (s *scope) assembled(n *graph.Node, ix index) kernel.Value {
	position := ix.dot(n.Shape.Strides())
	whole := func(axis affine) bool { return len(axis.steps) == 0 || axis.equal(along(len(axis.steps)-1)) }
	for i, part := range slices.Backward(n.Parts()) {
		if part.Layout.Size == 0 {
			continue
		}
		at, inside := locate(part.Layout, position.offset-part.Offset)
		for a, axis := range ix.axes {
			if len(axis.steps) == 0 {
				continue
			}
			own := slices.Index(part.Layout.Strides, n.Shape.Strides()[a])
			if own < 0 || part.Layout.Shape[own] != n.Shape[a] || !whole(axis) {
				return s.fail(n.Type)
			}
			at.axes[own] = axis
		}
		if inside {
			return s.element(n.Args[i], at)
		}
	}
	return s.fail(n.Type)
}

// locate returns the index of the element at an offset from the first in a view of a dense array, if there is one.
func locate(l *layout.Layout, offset int64) (ix index, inside bool) {
	first, _ := l.Extent()
	ix, offset = origin(l.Shape), offset-first
	distance := func(a int) int64 { return max(l.Strides[a], -l.Strides[a]) }
	for _, a := range slices.SortedFunc(slices.Values(layout.Span(0, len(l.Shape))), func(a, b int) int { return cmp.Compare(distance(b), distance(a)) }) {
		if l.Strides[a] == 0 {
			continue
		}
		last := int64(l.Shape[a] - 1)
		i := min(max(offset/distance(a), 0), last)
		if offset -= i * distance(a); l.Strides[a] < 0 {
			i = last - i
		}
		ix.axes[a].offset = i
	}
	return ix, offset == 0
}
