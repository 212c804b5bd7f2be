package govalue

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
)

// levels returns the slice and array types that t nests, from the outermost, and the dtype of what is inside them.
func levels(t reflect.Type) (nesting []reflect.Type, element dtype.DType, err error) {
	whole := t
	for ; t != nil && (t.Kind() == reflect.Slice || t.Kind() == reflect.Array); t = t.Elem() {
		if nesting = append(nesting, t); len(nesting) > layout.MaxRank {
			return nil, 0, fault.New(fault.Shape, "%v is nested more than %d deep", whole, layout.MaxRank)
		}
	}
	if t != nil {
		if element, ok := elementType(t); ok {
			return nesting, element, nil
		}
	}
	return nil, 0, fault.New(fault.DType, "%v is not made of slices or arrays of numbers or bools", whole)
}

// FromNested takes a number or a bool, inside any nesting of slices and Go arrays. The
// first item at each level gives the length there, and Fill fails if another differs.
func FromNested(data any) (Source, error) {
	nesting, t, err := levels(reflect.TypeOf(data))
	if err != nil {
		return Source{}, err
	}
	root := reflect.New(reflect.TypeOf(data)).Elem() // a copy whose Go arrays are addressable
	root.Set(reflect.ValueOf(data))
	shape, first := make(layout.Shape, len(nesting)), root
	for axis, level := range nesting {
		if shape[axis] = first.Len(); shape[axis] > 0 {
			first = first.Index(0)
		} else {
			first = reflect.Zero(level.Elem())
		}
	}
	return Source{t, shape, func(dst []byte) error {
		return eachRow(root, shape, make([]int, 0, len(shape)), func(row []byte) { dst = dst[copy(dst, row):] })
	}}, nil
}

// eachRow visits the memory of the innermost slices of v, which is at a path in a value of some shape.
func eachRow(v reflect.Value, shape layout.Shape, path []int, visit func(row []byte)) error {
	axis := len(path)
	if axis < len(shape) && v.Len() != shape[axis] {
		return ragged(path, v.Len(), shape[axis])
	}
	if axis >= len(shape)-1 {
		visit(memoryOf(v))
		return nil
	}
	for i := range v.Len() {
		if err := eachRow(v.Index(i), shape, append(path, i), visit); err != nil {
			return err
		}
	}
	return nil
}

// ragged returns the error for the list at a path, whose length is not that of the first list at its depth.
func ragged(path []int, length, first int) error {
	return fault.New(fault.Shape, "the data is ragged: item %s has length %d, but item %s has length %d",
		subscripts(path), length, strings.Repeat("[0]", len(path)), first)
}

// subscripts writes a path as in "[2][0]".
func subscripts(path []int) (text string) {
	for _, i := range path {
		text += fmt.Sprintf("[%d]", i)
	}
	return text
}

// CheckNested returns an error unless a value of type t can hold an array, and there is the memory for that.
func CheckNested(t reflect.Type, l *layout.Layout) error {
	nesting, element, err := levels(t)
	switch {
	case err != nil:
		return err
	case element != l.Type:
		return fault.New(fault.DType, "the array is %v, not %v; convert it with AsType", l.Type, element)
	case len(nesting) != len(l.Shape):
		return fault.New(fault.Shape, "shape %v has %d axes, but %v has %d", l.Shape, len(l.Shape), t, len(nesting))
	}
	bytes, items := float64(l.Bytes()), 1.0 // floats, as an empty array can have any number of rows
	for axis, level := range nesting {
		if level.Kind() == reflect.Array && level.Len() != l.Shape[axis] {
			return fault.New(fault.Shape, "shape %v does not fit %v", l.Shape, t)
		}
		if level.Kind() == reflect.Slice {
			bytes += items * float64(level.Size())
		}
		items *= float64(l.Shape[axis])
	}
	return hostmem.Check(int64(min(bytes, 1<<62)))
}

// ToNested sets dst, which is addressable and of a type that [CheckNested] has passed, to a copy of an array.
func ToNested(dst reflect.Value, d Data) {
	if dst.Kind() == reflect.Slice {
		dst.Set(reflect.MakeSlice(dst.Type(), d.Shape[0], d.Shape[0]))
	}
	if len(d.Shape) <= 1 {
		copy(memoryOf(dst), d.Bytes)
		return
	}
	for i := range d.Shape[0] {
		size := len(d.Bytes) / d.Shape[0]
		ToNested(dst.Index(i), Data{d.Type, d.Shape[1:], d.Bytes[i*size:][:size]})
	}
}
