package format

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"reflect"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
)

// Tensor is a constant array whose elements have yet to be read. Its shape is valid.
type Tensor struct {
	Name    string
	Type    DataType
	Shape   []int
	Strings []string // the elements, if the type is String

	fill func(ctx context.Context, dst []byte) error
}

// NewTensor returns a tensor whose bytes fill writes, each time that they are read.
func NewTensor(t dtype.DType, shape []int, fill func(ctx context.Context, dst []byte) error) *Tensor {
	return &Tensor{Type: TypeOf(t), Shape: shape, fill: fill}
}

// Number is a type of element that [TensorOf] takes.
type Number interface {
	bool | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// TensorOf returns the tensor that has some elements, which must fill the shape.
func TensorOf[T Number](elements []T, shape ...int) *Tensor {
	t, _ := dtype.Parse(reflect.TypeFor[T]().Name())
	return NewTensor(t, shape, func(_ context.Context, dst []byte) error {
		_, err := binary.Encode(dst, binary.LittleEndian, elements)
		return err
	})
}

// Size returns the number of elements.
func (t *Tensor) Size() int { return layout.Shape(t.Shape).Size() }

// Bytes returns the size of the elements. Those of under 8 bits are packed, with the first in the low bits.
func (t *Tensor) Bytes() int64 { return (int64(t.Size())*int64(t.Type.bits()) + 7) / 8 }

// ReadInto writes the elements to dst, which has [Tensor.Bytes] bytes. It is safe for concurrent use.
func (t *Tensor) ReadInto(ctx context.Context, dst []byte) error {
	if len(dst) == 0 {
		return nil
	}
	if err := t.fill(ctx, dst); err != nil {
		return fmt.Errorf("tensor %q: %w", t.Name, err)
	}
	if t.Type == TypeOf(dtype.Bool) {
		for i, b := range dst {
			dst[i] = min(b, 1)
		}
	}
	return nil
}

// Read returns the elements' bytes.
func (t *Tensor) Read(ctx context.Context) ([]byte, error) {
	if err := hostmem.Check(t.Bytes()); err != nil {
		return nil, fmt.Errorf("tensor %q: %w", t.Name, err)
	}
	data := make([]byte, t.Bytes())
	return data, t.ReadInto(ctx, data)
}

// Scalars returns the elements of a tensor that has one of weft's real types.
func (t *Tensor) Scalars(ctx context.Context) ([]dtype.Scalar, error) {
	d, ok := t.Type.DType()
	if !ok || d.IsComplex() {
		return nil, fault.New(fault.Unsupported, "tensor %q is %v, where real numbers are needed", t.Name, t.Type)
	}
	const scalarBytes = 24
	if err := hostmem.Check(scalarBytes * int64(t.Size())); err != nil {
		return nil, fmt.Errorf("tensor %q: %w", t.Name, err)
	}
	data, err := t.Read(ctx)
	if err != nil {
		return nil, err
	}
	return Scalars(d, data), nil
}

// Scalars returns the elements of a real type that some bytes hold.
func Scalars(t dtype.DType, data []byte) []dtype.Scalar {
	elements := make([]dtype.Scalar, len(data)/t.Size())
	for i := range elements {
		elements[i] = dtype.Read(t, data[i*t.Size():])
	}
	return elements
}

// sparseTensor reads a tensor that lists only some of its elements. The others are zero.
func (d *decoder) sparseTensor(f field) *Tensor {
	var values, indices *Tensor
	var dims []int64
	for f := range d.message(f) {
		switch f.id {
		case 1:
			values = d.tensor(f)
		case 2:
			indices = d.tensor(f)
		case 3:
			dims = d.appendInts(dims, f)
		}
	}
	if values == nil || indices == nil {
		d.fail(invalid("a sparse tensor lacks its values or its indices"))
		return nil
	}
	t := &Tensor{Name: values.Name, Type: values.Type, Shape: d.shape(values.Name, dims)}
	if _, ok := t.Type.DType(); !ok {
		d.fail(fault.New(fault.Unsupported, "sparse tensor %q is %v, which weft lacks", t.Name, t.Type))
	}
	t.fill = func(ctx context.Context, dst []byte) error { return scatter(ctx, dst, t.Shape, values, indices) }
	return t
}

// scatter writes a sparse tensor. Each value has one position in the flattened array, or else one for each axis.
func scatter(ctx context.Context, dst []byte, shape layout.Shape, values, indices *Tensor) error {
	data, err := values.Read(ctx)
	if err != nil {
		return err
	}
	positions, err := indices.Scalars(ctx)
	if err != nil {
		return err
	}
	if len(indices.Shape) == 1 {
		shape = layout.Shape{shape.Size()}
	}
	if len(positions) != values.Size()*len(shape) {
		return invalid("indices of shape %v do not suit %d values", layout.Shape(indices.Shape), values.Size())
	}
	clear(dst)
	source, size := bytes.NewBuffer(data), values.Type.bits()/8
	for i := range values.Size() {
		at := 0
		for axis, n := range shape {
			p := positions[i*len(shape)+axis].Float()
			if !(p >= 0 && p < float64(n)) {
				return invalid("the index %v is outside an axis of length %d", p, n)
			}
			at = at*n + int(p)
		}
		copy(dst[at*size:], source.Next(size))
	}
	return nil
}
