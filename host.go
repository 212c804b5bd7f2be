package weft

import (
	"context"
	"io"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
)

// FromSlice returns an array with a copy of data, in row-major order. With no
// shape it has one axis. One length may be -1, which stands for what is left.
func FromSlice[T Element](rt *Runtime, data []T, shape ...int) *Array {
	resolved := layout.Shape{len(data)}
	if len(shape) > 0 {
		var err error
		if resolved, err = layout.Reshaped(resolved, shape); err != nil {
			return rt.failCreation("from_slice", fault.New(fault.Shape, "%d elements do not make shape %v", len(data), cloneShape(shape)))
		}
	}
	return rt.create("from_slice", DTypeOf[T](), resolved, func(dst []byte) error {
		copy(dst, bytesOf(data))
		return nil
	})
}

// FromRaw returns an array whose bytes fill writes, little-endian and in
// row-major order. It lets a decoder write straight into the array's memory.
// Fill must write every byte, a bool as 0 or 1, and must not keep the slice. Its
// error becomes the array's.
func FromRaw(rt *Runtime, t DType, shape []int, fill func(data []byte) error) *Array {
	if fill == nil {
		return rt.failCreation("from_raw", fault.New(fault.Argument, "the function is nil"))
	}
	return rt.create("from_raw", t, cloneShape(shape), fill)
}

func (rt *Runtime) create(op string, t DType, shape layout.Shape, fill func([]byte) error) *Array {
	err := rt.check()
	if err == nil {
		err = dtype.Check(t)
	}
	if err == nil {
		err = shape.Check()
	}
	if err != nil {
		return rt.fail(op, err)
	}
	v, err := exec.Create(context.Background(), rt.device, layout.Dense(t, shape), fill)
	if err != nil {
		return rt.fail(op, err)
	}
	return rt.shared.home(rt.device).adopt(v)
}

// ToSlice waits for x and returns its elements in row-major order. T must be
// their type: convert with [Array.AsType] first if it is not.
func ToSlice[T Element](x *Array) (data []T, err error) {
	err = x.with(context.Background(), "to_slice", func(v exec.Value) error {
		if err := checkElement[T](v); err != nil {
			return err
		}
		if err := hostmem.Check(v.Layout.Bytes()); err != nil {
			return err
		}
		data = make([]T, v.Layout.Size)
		return x.rt.shared.engine.Read(context.Background(), v, bytesOf(data))
	})
	if err != nil {
		return nil, err
	}
	return data, nil
}

// Item waits for x, which must have one element of type T, and returns that.
func Item[T Element](x *Array) (T, error) {
	var one [1]T
	err := copyTo(context.Background(), "item", one[:], x)
	return one[0], err
}

// CopyTo waits for x and copies its elements, in row-major order, into dst,
// which must have their type and their number. It allocates nothing.
func CopyTo[T Element](ctx context.Context, dst []T, x *Array) error {
	return copyTo(ctx, "copy_to", dst, x)
}

func copyTo[T Element](ctx context.Context, op string, dst []T, x *Array) error {
	return x.with(ctx, op, func(v exec.Value) error {
		if err := checkElement[T](v); err != nil {
			return err
		}
		if len(dst) != v.Layout.Size {
			return fault.New(fault.Shape, "shape %v has %d elements, not %d", v.Layout.Shape, v.Layout.Size, len(dst))
		}
		return x.rt.shared.engine.Read(ctx, v, bytesOf(dst))
	})
}

func checkElement[T Element](v exec.Value) error {
	if t := DTypeOf[T](); t != v.Layout.Type {
		return fault.New(fault.DType, "the array is %v, not %v; convert it with AsType", v.Layout.Type, t)
	}
	return nil
}

// WriteRaw waits for x and writes its bytes to w, little-endian and in row-major
// order. It stages at most a few megabytes, whatever the array's size.
func WriteRaw(ctx context.Context, w io.Writer, x *Array) error {
	return x.with(ctx, "write_raw", func(v exec.Value) error {
		if w == nil {
			return fault.New(fault.Argument, "the writer is nil")
		}
		return x.rt.shared.engine.Write(ctx, v, w)
	})
}
