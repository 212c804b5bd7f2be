package convert

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/onnx/internal/format"
	"github.com/weft/weft/onnx/internal/length"
)

// MaxKnown is the most elements that a value can have on the host. That is two for each axis, as in Pad.
const MaxKnown = 64

// Value is what flows along an edge of a graph while that is traced. It never changes once an op has returned it.
//
// Nearly all are tensors. A tensor is an array, unless it is a single constant, or a short list of
// integers or bools that is known on the host. An axis of an array may be padded. Its length is then a
// variable, and the elements beyond that length are arbitrary.
type Value struct {
	Kind Kind
	Type weft.DType
	// Items are those of a sequence, or the one that an optional value has.
	Items []*Value
	// Note is something that the op which made the value tells those that take it, such as the integers that it was dequantised from.
	Note any

	dims   []length.Int
	array  *weft.Array
	known  []length.Int  // the elements, if they are known integers; otherwise nil
	scalar *dtype.Scalar // the element, if it is a single constant of any other type
	source Source
}

// Kind tells tensors from containers.
type Kind uint8

// The kinds of value.
const (
	Tensor Kind = iota
	Sequence
	Optional
)

func (k Kind) String() string { return [...]string{"a tensor", "a sequence", "an optional value"}[k] }

// Source is what a value's elements depend on.
type Source uint8

// The sources. Each includes those before it.
const (
	Constants Source = iota // the model's, and the shapes that it is traced for
	Settings                // inputs that are a few integers or bools, and so are likely to repeat
	Data                    // anything else
)

// Nibbles is the note of a constant with elements of 4 bits. The value itself is a vector of their
// bytes, with the first of each two in the low bits. Only an op that looks for the note can take it.
type Nibbles struct {
	Type  format.DataType
	Shape []int
}

// Of returns the value of an array that is not padded.
func Of(x *weft.Array) *Value {
	shape := x.Shape()
	if shape == nil {
		panic(refusal{Cause(x.Err())})
	}
	return &Value{Type: x.DType(), dims: length.List(shape), array: x, source: unknown}
}

// unknown is the source of a new value, until that of the op's inputs replaces it.
const unknown = Data + 1

// Known returns a tensor of integers or bools that is known on the host. Its rank is 0 or 1. Constants wrap to fit the type.
func Known(t weft.DType, rank int, elements ...length.Int) *Value {
	v := &Value{Type: t, dims: []length.Int{length.Of(len(elements))}[:rank], known: append([]length.Int{}, elements...)}
	for i, e := range v.known {
		if e.IsVariable() && (t == weft.Int64 || t == weft.Int32) {
			v.source = Data
		} else {
			v.known[i] = length.Of(dtype.Int(e.Exact()).To(t).Int())
		}
	}
	return v
}

// IsKnowable reports whether [Known] takes a type.
func IsKnowable(t weft.DType) bool { return t == weft.Bool || t.IsInteger() && t != weft.Uint64 }

// Number returns the constant that has one element, and some number of axes.
func Number(s dtype.Scalar, rank int) *Value {
	if IsKnowable(s.Type) && rank <= 1 {
		return Known(s.Type, rank, length.Of(s.Int()))
	}
	return &Value{Type: s.Type, dims: slices.Repeat([]length.Int{length.Of(1)}, rank), scalar: &s}
}

// Container returns a sequence or an optional value, whose elements have some type.
func Container(k Kind, t weft.DType, items ...*Value) *Value {
	return &Value{Kind: k, Type: t, Items: items, source: unknown}
}

// WithNote returns v with a note.
func (v *Value) WithNote(note any) *Value {
	noted := *v
	noted.Note = note
	return &noted
}

// Rank returns the number of axes.
func (v *Value) Rank() int { return len(v.dims) }

// Dims returns the length of each axis, in a new slice.
func (v *Value) Dims() []length.Int { return slices.Clone(v.dims) }

// Dim returns the length of an axis, which may count from the end.
func (v *Value) Dim(axis int) length.Int { return v.dims[(axis+len(v.dims))%len(v.dims)] }

// Shape returns the length of each axis. The model will be traced without any padding that they have.
func (v *Value) Shape() []int {
	length.Require(length.Exact, length.Variables(v.dims...))
	shape := make([]int, len(v.dims))
	for i, d := range v.dims {
		shape[i] = int(d.Exact())
	}
	return shape
}

// IsPadded reports whether any axis is.
func (v *Value) IsPadded() bool { return slices.ContainsFunc(v.dims, length.Int.IsVariable) }

// Known returns the elements, if they are integers or bools that are known on the host. The caller must not change them.
func (v *Value) Known() (_ []length.Int, ok bool) { return v.known, v.known != nil }

// Number returns the element, if there is only one and it is a constant that is known on the host.
func (v *Value) Number() (_ dtype.Scalar, ok bool) {
	if v.scalar != nil {
		return *v.scalar, true
	} else if len(v.known) != 1 {
		return dtype.Scalar{}, false
	}
	n, ok := v.known[0].Constant()
	return dtype.Int(n).To(v.Type), ok
}

// Source returns what the elements depend on.
func (v *Value) Source() Source { return min(v.source, Data) }
