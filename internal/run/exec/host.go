package exec

import (
	"context"
	"io"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/ir/layout"
)

// Create returns a value with the dense layout l on d, whose bytes fill writes.
func Create(ctx context.Context, d *hal.Device, l *layout.Layout, fill func(data []byte) error) (Value, error) {
	b, err := allocate(ctx, d, l)
	if err != nil {
		return Value{}, err
	}
	if onHost(b) {
		err = b.Map(fill)
	} else {
		err = upload(ctx, b, fill)
	}
	if err != nil {
		b.Release()
		return Value{}, err
	}
	return Value{Buffer: b, Layout: l}, nil
}

// Allocate returns a value whose elements are yet to be written.
func Allocate(ctx context.Context, d *hal.Device, l *layout.Layout) (Value, error) {
	b, err := allocate(ctx, d, l)
	return Value{Buffer: b, Layout: l}, err
}

// Zeros returns a value whose bits are all 0.
func Zeros(ctx context.Context, d *hal.Device, l *layout.Layout) (Value, error) {
	return Create(ctx, d, l, func(data []byte) error {
		clear(data)
		return nil
	})
}

func allocate(ctx context.Context, d *hal.Device, l *layout.Layout) (*hal.Buffer, error) {
	if err := CheckType(d, l.Type); err != nil {
		return nil, err
	}
	return d.Allocator().Allocate(ctx, hal.BufferSpec{Size: l.Bytes()})
}

func upload(ctx context.Context, b *hal.Buffer, fill func(data []byte) error) error {
	staged, err := hal.AllocateHost(ctx, hal.BufferSpec{Size: b.Size()})
	if err != nil {
		return err
	}
	defer staged.Release()
	if err := staged.Map(fill); err != nil {
		return err
	}
	return b.CopyFrom(ctx, 0, staged, 0, b.Size())
}

// Read waits for v and copies it, in row-major order, into dst.
func (e *Engine) Read(ctx context.Context, v Value, dst []byte) error {
	if err := v.Wait(ctx); err != nil {
		return err
	}
	switch {
	case len(dst) == 0:
		return v.Buffer.Device().Err()
	case onHost(v.Buffer):
		return v.Buffer.Map(func(data []byte) error {
			c := collector{ctx: ctx, layout: v.Layout, size: int64(v.Layout.Type.Size()), src: data}
			return c.collect(dst, v.byteOffset(), 0)
		})
	case v.Layout.Dense:
		return v.Buffer.Read(ctx, v.byteOffset(), dst)
	}
	dense, err := e.Densify(ctx, v)
	if err != nil {
		return err
	}
	defer dense.Release()
	return e.Read(ctx, dense, dst)
}

// Enlarge returns a dense copy of v with zeros after the end of each axis, up to some shape. It
// needs no kernel, but reports false unless v is in host memory.
func Enlarge(ctx context.Context, v Value, shape layout.Shape) (_ Value, ok bool, err error) {
	if err := v.Wait(ctx); err != nil || !onHost(v.Buffer) {
		return Value{}, false, err
	}
	from, to := v.Layout, layout.Dense(v.Layout.Type, shape)
	whole := len(shape) - 1 // the axes after this one keep their lengths, so each stretch of it is contiguous in the copy
	for whole > 0 && shape[whole] == from.Shape[whole] {
		whole--
	}
	size, stretch := int64(from.Type.Size()), layout.New(from.Type, from.Shape[whole:], from.Strides[whole:])
	enlarged, err := Create(ctx, v.Buffer.Device(), to, func(dst []byte) error {
		if clear(dst); from.Size == 0 {
			return nil
		}
		return v.Buffer.Map(func(src []byte) error {
			c := collector{ctx: ctx, layout: stretch, size: size, src: src}
			for i := range from.Size / stretch.Size {
				read, write := v.byteOffset(), int64(0)
				for axis := whole - 1; axis >= 0; axis-- {
					at := int64(i % from.Shape[axis])
					read, write, i = read+at*from.Strides[axis]*size, write+at*to.Strides[axis]*size, i/from.Shape[axis]
				}
				if err := c.collect(dst[write:][:stretch.Bytes()], read, 0); err != nil {
					return err
				}
			}
			return nil
		})
	})
	return enlarged, true, err
}

// writeChunk is the most that Write stages at a time.
const writeChunk = 4 << 20

// Write waits for v and writes it, in row-major order, to w.
func (e *Engine) Write(ctx context.Context, v Value, w io.Writer) error {
	l := v.Layout
	if err := v.Wait(ctx); err != nil {
		return err
	}
	// The bytes are staged even when they could be mapped, so that a slow
	// writer never keeps the device from closing.
	staged := make([]byte, min(l.Bytes(), writeChunk))
	var write func(part Value) error
	write = func(part Value) error {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		shape := part.Layout.Shape
		if size := part.Layout.Bytes(); size <= writeChunk {
			if err := e.Read(ctx, part, staged[:size]); err != nil {
				return err
			}
			_, err := w.Write(staged[:size])
			return err
		}
		rows := int(writeChunk / (part.Layout.Bytes() / int64(shape[0])))
		for i := 0; i < shape[0]; i += max(rows, 1) {
			spec := layout.Spec{Lo: i, Hi: i + rows, HasLo: true, HasHi: true}
			if rows == 0 {
				spec.Kind = layout.At
			}
			view, err := layout.Slice(shape, []layout.Spec{spec})
			if err == nil {
				err = write(part.View(view))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return write(v)
}

// collector copies a strided array in host memory.
type collector struct {
	ctx    context.Context
	layout *layout.Layout
	size   int64
	src    []byte
	since  int // bytes copied since the context was last checked
}

// collect fills dst with the axes from axis on, starting at byte at of the source.
func (c *collector) collect(dst []byte, at int64, axis int) error {
	l := c.layout
	if l.Dense || axis == len(l.Shape)-1 && l.Strides[axis] == 1 {
		for len(dst) > 0 {
			n := copy(dst[:min(len(dst), writeChunk)], c.src[at:])
			dst, at = dst[n:], at+int64(n)
			if err := c.copied(n); err != nil {
				return err
			}
		}
		return nil
	}
	part, step := len(dst)/l.Shape[axis], l.Strides[axis]*c.size
	if axis == len(l.Shape)-1 {
		copyStrided(dst, c.src, at, step, part)
		return c.copied(len(dst))
	}
	for ; len(dst) > 0; dst, at = dst[part:], at+step {
		if err := c.collect(dst[:part], at, axis+1); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) copied(n int) error {
	if c.since += n; c.since < writeChunk {
		return nil
	}
	c.since = 0
	return context.Cause(c.ctx)
}

func copyStrided(dst, src []byte, at, step int64, size int) {
	for ; len(dst) > 0; dst, at = dst[size:], at+step {
		switch size {
		case 8:
			*(*[8]byte)(dst) = [8]byte(src[at:])
		case 4:
			*(*[4]byte)(dst) = [4]byte(src[at:])
		case 2:
			*(*[2]byte)(dst) = [2]byte(src[at:])
		case 1:
			dst[0] = src[at]
		default:
			copy(dst[:size], src[at:])
		}
	}
}
