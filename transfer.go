package weft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/front/format"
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

// To returns the array on device d, copying it if it is elsewhere.
func (x *Array) To(d *Device) *Array {
	return x.transfer(context.Background(), "to", d, TransferConfig{})
}

// TransferConfig holds the options of [Array.Transfer].
type TransferConfig struct {
	// Queue makes the copy, after the work that it has already. It belongs to the
	// array's device or to the destination, and does that device's part.
	Queue *hal.Queue
	// Into is an array from [Array.Donate] that is on the destination and has the
	// same shape and type. It is consumed, and the result takes its storage unless
	// something else holds that.
	Into *Array
}

// Transfer is [Array.To] with options. It may return before the copy ends; ctx
// governs that to its end.
func (x *Array) Transfer(ctx context.Context, d *Device, c TransferConfig) *Array {
	return x.transfer(ctx, "transfer", d, c)
}

// TransferSlice returns a new slice of the arrays on d. Their copies overlap in
// time, and each result carries its own failure.
func TransferSlice[S ~[]*Array](arrays S, d *Device) S {
	moved := slices.Clone(arrays)
	for i, x := range moved {
		moved[i] = x.To(d)
	}
	return moved
}

// TransferMap is [TransferSlice] for the values of a map.
func TransferMap[M ~map[K]*Array, K comparable](arrays M, d *Device) M {
	moved := maps.Clone(arrays)
	for key, x := range arrays {
		moved[key] = x.To(d)
	}
	return moved
}

func (x *Array) transfer(ctx context.Context, op string, d *Device, c TransferConfig) *Array {
	if err := x.flaw(); err != nil {
		return failed(op, err)
	}
	if d == x.rt.device && c.Into == nil && !x.isDonated() {
		return x.again(op)
	}
	var moved exec.Value
	err := x.with(ctx, op, func(v exec.Value) error {
		s, args := x.rt.shared, []*Array{x}
		if err := x.checkTransfer(ctx, d, c); err != nil {
			return err
		}
		to := exec.Target{Device: d, Queue: c.Queue}
		if c.Into != nil {
			into, err := c.Into.hold()
			if err != nil {
				return err
			}
			to.Buffer, args = into.Buffer, append(args, c.Into)
		}
		donated, err := s.consume(args)
		if err != nil {
			to.Buffer.Release()
			return err
		}
		if c.Into != nil && (access.HAL.Holders(to.Buffer) > 1 || to.Buffer.Size() < v.Layout.Bytes()) {
			access.HAL.Note(d, event.Event{Kind: event.MissedDonation, Name: op, Bytes: v.Layout.Bytes()})
			to.Buffer.Release()
			to.Buffer = nil
		}
		moved, err = s.engine.Transfer(ctx, v, to)
		return launched(donated, err)
	})
	if err != nil {
		return x.fail(op, err)
	}
	return x.rt.shared.home(d).adopt(moved)
}

func (x *Array) checkTransfer(ctx context.Context, d *Device, c TransferConfig) error {
	into := c.Into
	switch err := x.rt.shared.checkDevice(d); {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case c.Queue != nil && c.Queue.Device() != d && c.Queue.Device() != x.rt.device:
		return fault.New(fault.Device, "%v belongs to neither %v nor %v", c.Queue, x.rt.device, d)
	case into == nil:
	case into.flaw() != nil:
		return into.flaw()
	case !into.isDonated():
		return fault.New(fault.Argument, "the destination must come from Donate, as arrays never change")
	case into.rt.device != d:
		return fault.New(fault.Device, "the destination is on %v, not %v", into.rt.device, d)
	case into.layout.Type != x.layout.Type:
		return fault.New(fault.DType, "the destination is %v, not %v", into.layout.Type, x.layout.Type)
	case !slices.Equal(into.layout.Shape, x.layout.Shape):
		return fault.New(fault.Shape, "the destination has shape %v, not %v", into.layout.Shape, x.layout.Shape)
	}
	return cmp.Or(d.Err(), exec.CheckType(d, x.layout.Type))
}

// String waits for x and formats it as NumPy's str does. An array of more than
// 1000 elements shows only those at its edges, and only those are read. An array
// that has no values gives a description in angle brackets.
func (x *Array) String() string {
	if x == nil {
		return "<nil>"
	}
	text, err := "", x.Wait(context.Background())
	if err == nil {
		text, err = format.Array(x.layout.Type, x.layout.Shape, x.writeSlice)
	}
	if err != nil {
		return x.describe(err)
	}
	return text
}

func (x *Array) writeSlice(w io.Writer, specs []layout.Spec) error {
	part := x.view("slice", func(s layout.Shape) (*layout.View, error) { return layout.Slice(s, specs) })
	defer part.Free()
	return WriteRaw(context.Background(), w, part)
}

// describe stands in for the values that err keeps from being read.
func (x *Array) describe(err error) string {
	var state string
	switch {
	case x.flaw() != nil:
	case x.node != nil:
		state = "tracer"
	case errors.Is(err, ErrFreed):
		state = "freed"
	case errors.Is(err, ErrClosed):
		state = "closed"
	}
	if state == "" {
		return fmt.Sprintf("<%v>", err)
	}
	return fmt.Sprintf("<%s %v %v>", state, x.layout.Type, x.layout.Shape)
}
