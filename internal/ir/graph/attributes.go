package graph

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// attributes are a node's static arguments. Each kind has a type of its own for them.
// A method of Node that reads one panics for a kind that lacks it.
type attributes interface {
	fmt.Stringer
	// appendKey appends bytes that are equal for equal attributes, and never a prefix of others'.
	appendKey(key []byte) []byte
}

type inputAttrs struct {
	slot   int
	layout *layout.Layout
}

func (a inputAttrs) appendKey(key []byte) []byte { return appendInts(key, a.slot) }

func (a inputAttrs) String() string {
	if a.layout.Dense {
		return fmt.Sprint(a.slot)
	}
	return fmt.Sprint(a.slot, " strides ", a.layout.Strides)
}

// Role says who gives a parameter its value.
type Role uint8

// The roles.
const (
	Number       Role = iota // a scalar operand of an eager op
	KeyWord                  // half of a random key, which each call draws anew
	ReplicaIndex             // the number of the replica that runs the graph
)

type paramAttrs struct {
	slot int
	role Role
}

func (a paramAttrs) appendKey(key []byte) []byte { return appendInts(key, a.slot) }

func (a paramAttrs) String() string {
	return fmt.Sprint(a.slot, " ", [...]string{Number: "number", KeyWord: "key word", ReplicaIndex: "replica index"}[a.role])
}

type constAttrs dtype.Scalar

func (a constAttrs) appendKey(key []byte) []byte { return dtype.Scalar(a).Append(key) }
func (a constAttrs) String() string              { return fmt.Sprint(dtype.Scalar(a)) }

type mapAttrs kernel.Op

func (a mapAttrs) appendKey(key []byte) []byte { return append(key, byte(a)) }
func (a mapAttrs) String() string              { return kernel.Op(a).String() }

type resultAttrs int

func (a resultAttrs) appendKey(key []byte) []byte { return appendInts(key, int(a)) }
func (a resultAttrs) String() string              { return fmt.Sprint(int(a)) }

type viewAttrs struct{ *layout.View }

func (a viewAttrs) appendKey(key []byte) []byte {
	key = appendInts(appendInts(key, len(a.Shape), len(a.From)), a.Shape...)
	for _, from := range a.From {
		key = appendInts(key, from.Axis, from.Start, from.Step, from.Tap, from.Dilation)
	}
	return key
}

// String gives the index into the viewed array, as in "[i1, 3+2*i0]".
func (a viewAttrs) String() string {
	indices := make([]string, len(a.From))
	for axis, from := range a.From {
		var terms []string
		if from.Start != 0 || from.Step == 0 {
			terms = append(terms, fmt.Sprint(from.Start))
		}
		for along, step := range from.Terms {
			if step == 1 {
				terms = append(terms, fmt.Sprint("i", along))
			} else {
				terms = append(terms, fmt.Sprint(step, "*i", along))
			}
		}
		indices[axis] = strings.ReplaceAll(strings.Join(terms, "+"), "+-", "-")
	}
	return "[" + strings.Join(indices, ", ") + "]"
}

// reduceAttrs are those of a Reduce or a Scan.
type reduceAttrs struct {
	reducer *kernel.Reducer
	axes    []int
	guard   *Guard // if present, reducer is that of its careful recipe
}

func (a *reduceAttrs) appendKey(key []byte) []byte {
	key = appendReducer(appendInts(appendInts(key, len(a.axes)), a.axes...), a.reducer)
	if a.guard == nil {
		return append(key, 0)
	}
	return a.guard.appendKey(append(key, 1))
}

func (a *reduceAttrs) String() string { return fmt.Sprint(a.reducer.Name, " along ", a.axes) }

func appendReducer(key []byte, r *kernel.Reducer) []byte {
	if r == nil {
		return appendInts(key, -1)
	}
	ruled := Ruled(r)
	return append(appendInts(appendInts(key, len(ruled)), ruled...), r.Key()...)
}

// indexAttrs are those of a Gather or a Scatter.
type indexAttrs struct {
	view  *layout.View
	axes  []int
	merge *kernel.Reducer // nil unless a Scatter merges
}

func (a *indexAttrs) appendKey(key []byte) []byte {
	key = appendInts(appendInts(key, len(a.axes)), a.axes...)
	return appendReducer(viewAttrs{a.view}.appendKey(key), a.merge)
}

func (a *indexAttrs) String() string {
	text := fmt.Sprint(viewAttrs{a.view}, " indexed along ", a.axes)
	if a.merge != nil {
		text += " merged by " + a.merge.Name
	}
	return text
}

// Contraction says how the axes of a Contract's operands pair up:
//
//	(batch…, rows…, depth…) times (batch…, depth…, columns…) is (batch…, rows…, columns…)
//
// Each group may have any number of axes. The products are summed over the depth.
// The node's type is that of the accumulator, which narrower operands are cast to first.
type Contraction struct {
	Batch, Depth int // numbers of axes
}

func (c Contraction) appendKey(key []byte) []byte { return appendInts(key, c.Batch, c.Depth) }

// String gives the numbers of axes.
func (c Contraction) String() string { return fmt.Sprintf("batch %d depth %d", c.Batch, c.Depth) }

type callAttrs struct{ kernel.Routine }

func (a callAttrs) appendKey(key []byte) []byte { return append(append(key, a.String()...), 0) }

// Part is some elements of a dense array, each at most once.
type Part struct {
	Layout *layout.Layout
	Offset int64
	View   *layout.View // the same elements in the same order, with axes that Layout may have split
}

// PartOf returns the part of a dense array that a view of it covers.
func PartOf(t dtype.DType, shape layout.Shape, v *layout.View) Part {
	l, offset := layout.Dense(t, shape).View(v)
	return Part{l, offset, v}
}

// isWhole reports whether the part is all of an array, as it lies.
func (p Part) isWhole(shape layout.Shape) bool {
	return p.Layout.Dense && slices.Equal(p.Layout.Shape, shape)
}

type assembleAttrs []Part

func (a assembleAttrs) appendKey(key []byte) []byte {
	for _, part := range a {
		key = binary.AppendVarint(append(key, part.Layout.Key...), part.Offset)
	}
	return key
}

func (a assembleAttrs) String() string {
	places := make([]string, len(a))
	for i, part := range a {
		places[i] = fmt.Sprint("at ", part.Offset, " strides ", part.Layout.Strides)
	}
	return strings.Join(places, ", ")
}

// Slot returns the number of an Input or a Param, or which array of its tuple a Result is.
func (n *Node) Slot() int {
	switch a := n.attrs.(type) {
	case inputAttrs:
		return a.slot
	case paramAttrs:
		return a.slot
	}
	return int(n.attrs.(resultAttrs))
}

// Layout returns how an Input lies in memory.
func (n *Node) Layout() *layout.Layout { return n.attrs.(inputAttrs).layout }

// Role returns that of a Param.
func (n *Node) Role() Role { return n.attrs.(paramAttrs).role }

// Scalar returns the value of a Const.
func (n *Node) Scalar() dtype.Scalar { return dtype.Scalar(n.attrs.(constAttrs)) }

// Op returns that of a Map, or kernel.Invalid for any other kind.
func (n *Node) Op() kernel.Op {
	op, _ := n.attrs.(mapAttrs)
	return kernel.Op(op)
}

// View returns how a View, a Window, a Gather or a Scatter sees its first argument, or an OverlapAdd its result.
func (n *Node) View() *layout.View {
	switch a := n.attrs.(type) {
	case *indexAttrs:
		return a.view
	case windowAttrs:
		return a.View
	}
	return n.attrs.(viewAttrs).View
}

// Axes returns the axes of its first argument that a Reduce, a Scan or a Contract
// merges along, or that a Gather or a Scatter indexes.
func (n *Node) Axes() []int {
	switch a := n.attrs.(type) {
	case *indexAttrs:
		return a.axes
	case Contraction:
		return layout.Span(len(n.Args[0].Shape)-a.Depth, a.Depth)
	}
	return n.attrs.(*reduceAttrs).axes
}

// Reducer returns how a Reduce, a Scan or a Scatter merges. It is nil for a Scatter that replaces.
func (n *Node) Reducer() *kernel.Reducer {
	if a, ok := n.attrs.(*indexAttrs); ok {
		return a.merge
	}
	return n.attrs.(*reduceAttrs).reducer
}

// Contraction returns that of a Contract.
func (n *Node) Contraction() Contraction { return n.attrs.(Contraction) }

// Routine returns that of a Call.
func (n *Node) Routine() kernel.Routine { return n.attrs.(callAttrs).Routine }

// Parts returns where an Assemble writes each of its arguments.
func (n *Node) Parts() []Part { return n.attrs.(assembleAttrs) }

// Collective returns that of an Exchange.
func (n *Node) Collective() *Collective { return n.attrs.(*Collective) }

// SameView reports whether two views of one array pick the same elements in the same way.
func SameView(v, w *layout.View) bool {
	return slices.Equal(v.Shape, w.Shape) && slices.Equal(v.From, w.From)
}
