package ops

import (
	"encoding/binary"
	"math"
	"math/bits"
	"reflect"
	"slices"
)

// Family is an operation that still needs its attributes: the arguments, such as
// axes, that are fixed when it is compiled. A is built from bools, integers,
// float64s, strings, and slices, arrays and structs of those with exported fields.
type Family[A any] struct{ *definition }

// defineWith defines an operation that has attributes.
func defineWith[A any](name string, scalars scalarRule, build func(b builder, in []node, attrs A) node) Family[A] {
	return Family[A]{newDefinition(name, scalars, decoding(build))}
}

// defineSeveral is defineWith for an operation that has several results. Its operands are all arrays.
func defineSeveral[A any](name string, build func(b builder, in []node, attrs A) []node) Family[A] {
	d := newDefinition(name, weakOwn, nil)
	d.buildAll = decoding(build)
	return Family[A]{d}
}

func decoding[A, R any](build func(b builder, in []node, attrs A) R) func(builder, []node, []byte) R {
	return func(b builder, in []node, data []byte) R {
		var attrs A
		decode(data, reflect.ValueOf(&attrs).Elem())
		return build(b, in, attrs)
	}
}

// With returns the operation with the given attributes. It keeps no reference to
// them, and does not allocate unless they are long.
func (f Family[A]) With(attrs A) Op {
	op := Op{definition: f.definition}
	data := encode(make([]byte, 0, 128), reflect.ValueOf(&attrs).Elem())
	if len(data) <= len(op.attrs.short) {
		copy(op.attrs.short[:], data)
	} else {
		op.attrs.long = string(data)
	}
	return op
}

// AxisAttrs is the attributes of an operation that needs only an axis. Here and
// in all other attributes, a negative axis counts from the end.
type AxisAttrs struct{ Axis int }

// Given is an attribute that says which of an operation's optional operands it has. They follow the others.
type Given []bool

// operands returns a list of all the operands, with nil for each that was not given.
func (g Given) operands(in []node) []node {
	optional := 0
	for _, has := range g {
		optional += oneIf(has)
	}
	all := slices.Clone(in)
	for i, has := range g {
		if !has {
			all = slices.Insert(all, len(in)-optional+i, nil)
		}
	}
	return all
}

// encodedAttrs is an op's attributes as bytes. The same bytes are its cache key
// and are decoded to build its graph, so the key cannot leave an attribute out.
type encodedAttrs struct {
	short [24]byte // padded with zeros
	long  string   // used instead if short is too small
}

func (e *encodedAttrs) bytes() []byte {
	if e.long != "" {
		return []byte(e.long)
	}
	return e.short[:]
}

// encode appends v to data, as one varint for each number and each length.
func encode(data []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Bool:
		return append(data, byte(oneIf(v.Bool())))
	case reflect.Int:
		return binary.AppendVarint(data, v.Int())
	case reflect.Uint8, reflect.Uint64:
		return binary.AppendUvarint(data, v.Uint())
	case reflect.Float64: // reversed, so that round numbers are short
		return binary.AppendUvarint(data, bits.Reverse64(math.Float64bits(v.Float())))
	case reflect.String:
		return append(binary.AppendUvarint(data, uint64(v.Len())), v.String()...)
	case reflect.Struct:
		for i := range v.NumField() {
			data = encode(data, v.Field(i))
		}
		return data
	case reflect.Slice:
		if v.IsNil() { // a nil list of axes differs from an empty one
			return append(data, 0)
		}
		data = binary.AppendUvarint(data, uint64(v.Len())+1)
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			data = encode(data, v.Index(i))
		}
		return data
	}
	panic("ops: an attribute cannot be of kind " + v.Kind().String())
}

// decode sets v, which is zero, from what encode wrote, and returns the rest of data.
func decode(data []byte, v reflect.Value) []byte {
	next := func() uint64 {
		x, n := binary.Uvarint(data)
		data = data[n:]
		return x
	}
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(next() != 0)
	case reflect.Int:
		x, n := binary.Varint(data)
		v.SetInt(x)
		data = data[n:]
	case reflect.Uint8, reflect.Uint64:
		v.SetUint(next())
	case reflect.Float64:
		v.SetFloat(math.Float64frombits(bits.Reverse64(next())))
	case reflect.String:
		n := next()
		v.SetString(string(data[:n]))
		data = data[n:]
	case reflect.Struct:
		for i := range v.NumField() {
			data = decode(data, v.Field(i))
		}
	case reflect.Slice:
		if n := int(next()); n > 0 {
			v.Set(reflect.MakeSlice(v.Type(), n-1, n-1))
		}
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			data = decode(data, v.Index(i))
		}
	}
	return data
}

func oneIf(set bool) int {
	if set {
		return 1
	}
	return 0
}
