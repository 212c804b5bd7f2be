package format

import (
	"fmt"

	"github.com/weft/weft/internal/ir/dtype"
)

// DataType is ONNX's number for a type of element.
type DataType int32

// The data types that other packages name. Use [TypeOf] for those that are also weft's.
const (
	Undefined DataType = 0
	String    DataType = 8
	Uint4     DataType = 21
	Int4      DataType = 22
)

// dataTypes is indexed by DataType.
var dataTypes = [...]struct {
	name string // if weft has no such type
	weft dtype.DType
	bits int
}{
	{name: "undefined"},
	{weft: dtype.Float32}, {weft: dtype.Uint8}, {weft: dtype.Int8}, {weft: dtype.Uint16}, {weft: dtype.Int16},
	{weft: dtype.Int32}, {weft: dtype.Int64}, {name: "string"}, {weft: dtype.Bool}, {weft: dtype.Float16},
	{weft: dtype.Float64}, {weft: dtype.Uint32}, {weft: dtype.Uint64}, {weft: dtype.Complex64},
	{weft: dtype.Complex128}, {weft: dtype.BFloat16},
	{name: "float8e4m3fn", bits: 8}, {name: "float8e4m3fnuz", bits: 8}, {name: "float8e5m2", bits: 8}, {name: "float8e5m2fnuz", bits: 8},
	{name: "uint4", bits: 4}, {name: "int4", bits: 4}, {name: "float4e2m1", bits: 4}, {name: "float8e8m0", bits: 8},
	{name: "uint2", bits: 2}, {name: "int2", bits: 2},
}

// TypeOf returns the data type for one of weft's.
func TypeOf(t dtype.DType) DataType {
	for i, row := range dataTypes {
		if row.weft == t {
			return DataType(i)
		}
	}
	return Undefined
}

func (t DataType) isKnown() bool { return t >= 0 && int(t) < len(dataTypes) }

// DType returns weft's type, if it has this one.
func (t DataType) DType() (_ dtype.DType, ok bool) {
	if !t.isKnown() {
		return dtype.Invalid, false
	}
	return dataTypes[t].weft, dataTypes[t].weft != dtype.Invalid
}

// bits returns the size of an element, or 0 for a string or an unknown type.
func (t DataType) bits() int {
	if d, ok := t.DType(); ok {
		return 8 * d.Size()
	} else if t.isKnown() {
		return dataTypes[t].bits
	}
	return 0
}

func (t DataType) String() string {
	if d, ok := t.DType(); ok {
		return d.String()
	} else if t.isKnown() {
		return dataTypes[t].name
	}
	return fmt.Sprintf("data type %d", t)
}
