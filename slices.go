package weft

import (
	"context"
	"image"
	"io"
	"reflect"

	"github.com/weft/weft/internal/front/govalue"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
)

// This file copies Go's values into arrays and out of them.

// FromSlice returns an array with a copy of data, in row-major order. With no
// shape it has one axis. One length may be -1, which stands for what is left.
func FromSlice[T Element](rt *Runtime, data []T, shape ...int) *Array {
	resolved, err := shapeFor(len(data), shape)
	if err != nil {
		return rt.failCreation("from_slice", err)
	}
	return rt.create("from_slice", DTypeOf[T](), resolved, func(dst []byte) error {
		copy(dst, bytesOf(data))
		return nil
	})
}

// shapeFor resolves the shape that a caller has given for n elements.
func shapeFor(n int, shape []int) (layout.Shape, error) {
	if len(shape) == 0 {
		return layout.Shape{n}, nil
	}
	resolved, err := layout.Reshaped(layout.Shape{n}, shape)
	if err != nil {
		return nil, fault.New(fault.Shape, "%d elements do not make shape %v", n, cloneShape(shape))
	}
	return resolved, nil
}

// FromRaw returns an array whose bytes fill writes, little-endian and in
// row-major order. It lets a decoder write straight into the array's memory.
// Fill must write every byte, a bool as 0 or 1, and must not keep the slice. Its
// error becomes the array's.
func FromRaw(rt *Runtime, t DType, shape []int, fill func(data []byte) error) *Array {
	if fill == nil {
		return rt.failCreation("from_raw", errNoFunction)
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
	return rt.created(op, v, err)
}

// created returns a handle on v, which op has made from Go's data unless it failed with err.
func (rt *Runtime) created(op string, v exec.Value, err error) *Array {
	if err != nil {
		return rt.fail(op, err)
	}
	if caller := rt.shared.tracing.Current(); caller != nil {
		caller.NoteCreation(v.Layout.Bytes())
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

// FromNested returns an array with a copy of data, which is a number or a bool inside any
// nesting of slices and Go arrays, such as a [][]float32 or a [][3]uint8. Each level is an axis,
// so the slices at one level must all have the same length.
func FromNested(rt *Runtime, data any) *Array {
	source, err := govalue.FromNested(data)
	return rt.createFrom("from_nested", source, err)
}

// ToNested waits for x and returns a copy of its elements as an S, such as [][]float32, which
// must have x's element type and a level for each axis. A Go array there must have its axis's length.
func ToNested[S any](x *Array) (nested S, err error) {
	check := func(l *layout.Layout) error { return govalue.CheckNested(reflect.TypeFor[S](), l) }
	err = x.convert("to_nested", check, func(d govalue.Data) { govalue.ToNested(reflect.ValueOf(&nested).Elem(), d) })
	return nested, err
}

// FromImage returns an image's pixels as an array of shape (height, width, channels). There are
// 1, 3 or 4 channels, whatever the image has: grey; red, green and blue; or those and alpha. The
// colours are not premultiplied by alpha. The type t is [Uint8] or [Uint16], whose whole range is
// used, or a float type, whose values go from 0 to 1.
func FromImage(rt *Runtime, img image.Image, t DType, channels int) *Array {
	source, err := govalue.FromImage(img, t, channels)
	return rt.createFrom("from_image", source, err)
}

// ToImage waits for x and returns it as an image. It undoes [FromImage], and also takes bools and
// the shape (height, width). Floats are clipped to between 0 and 1, with NaN as 0.
//
// For 1, 3 and 4 channels the result is an [*image.Gray], an [*image.RGBA] and an [*image.NRGBA].
// For [Uint16] it is their 16-bit form.
func ToImage(x *Array) (img image.Image, err error) {
	err = x.convert("to_image", govalue.CheckImage, func(d govalue.Data) { img = govalue.ToImage(d) })
	return img, err
}

// createFrom returns an array with the elements of source, unless getting that failed with err.
func (rt *Runtime) createFrom(op string, source govalue.Source, err error) *Array {
	if err != nil {
		return rt.failCreation(op, err)
	}
	return rt.create(op, source.Type, source.Shape, source.Fill)
}

// convert waits for x and calls read with its elements, if check accepts their layout.
func (x *Array) convert(op string, check func(*layout.Layout) error, read func(govalue.Data)) error {
	ctx := context.Background()
	return x.with(ctx, op, func(v exec.Value) error {
		if err := check(v.Layout); err != nil {
			return err
		}
		return x.rt.shared.engine.View(ctx, v, false, func(data []byte, l *layout.Layout) error {
			read(govalue.Data{Type: l.Type, Shape: l.Shape, Bytes: data})
			return nil
		})
	})
}
