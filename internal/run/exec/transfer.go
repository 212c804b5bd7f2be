package exec

import (
	"context"
	"errors"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// Target says where a transfer goes.
type Target struct {
	Device *hal.Device
	// Queue, if set, is of the source's device or of Device, and does that device's part.
	Queue *hal.Queue
	// Buffer, if set, is on Device and large enough, and the transfer takes it over.
	Buffer *hal.Buffer
}

// Transfer returns a dense copy of v at a target. It may return before the copy is made.
func (e *Engine) Transfer(ctx context.Context, v Value, to Target) (Value, error) {
	moved := Value{Buffer: to.Buffer, Layout: layout.Dense(v.Layout.Type, v.Layout.Shape)}
	if moved.Buffer == nil {
		var err error
		if moved.Buffer, err = allocate(ctx, to.Device, moved.Layout); err != nil {
			return Value{}, err
		}
	}
	if err := e.send(ctx, v, &moved, to.Queue); err != nil {
		moved.Release()
		return Value{}, err
	}
	return moved, nil
}

// send copies src to dst, or submits the copies that will make dst ready.
func (e *Engine) send(ctx context.Context, src Value, dst *Value, chosen *hal.Queue) (err error) {
	if !src.Layout.Dense {
		if src, err = e.Densify(ctx, src); err != nil {
			return err
		}
		defer src.Release()
	}
	if chosen == nil && onHost(src.Buffer) && onHost(dst.Buffer) && src.IsReady() {
		return dst.Buffer.CopyFrom(ctx, 0, src.Buffer, src.byteOffset(), dst.Layout.Bytes())
	}
	dst.Ready = new(hal.Semaphore)
	from, to := src.Buffer.Device().Queue(), dst.Buffer.Device().Queue()
	direct := []*hal.Queue{to, from}
	if chosen != nil {
		if direct = []*hal.Queue{chosen}; chosen.Device() == to.Device() {
			to = chosen
		} else {
			from = chosen
		}
	}
	for _, q := range direct {
		if copies(q.Device(), src.Buffer, dst.Buffer) || copies(q.Device(), dst.Buffer, src.Buffer) {
			return submitCopy(ctx, q, *dst, src)
		}
	}
	staged := Value{Layout: dst.Layout, Ready: new(hal.Semaphore)}
	if staged.Buffer, err = stage(ctx, from.Device(), dst.Layout.Bytes()); err != nil {
		return err
	}
	defer staged.Release()
	if err := submitCopy(ctx, from, staged, src); err != nil {
		return err
	}
	return submitCopy(ctx, to, *dst, staged)
}

func onHost(b *hal.Buffer) bool { return b.Type().Has(hal.HostVisible) }

// copies reports whether d can copy between two buffers, of which only the second may be a peer's.
func copies(d *hal.Device, a, b *hal.Buffer) bool {
	reaches := func(b *hal.Buffer) bool { return onHost(b) || b.Device() == d }
	return reaches(a) && (reaches(b) || !onHost(a) && d.IsPeer(b.Device()))
}

// stage returns host memory, which is pinned for d if that can be.
func stage(ctx context.Context, d *hal.Device, size int64) (*hal.Buffer, error) {
	spec := hal.BufferSpec{Size: size, Type: hal.HostLocal | hal.HostVisible}
	b, err := d.Allocator().Allocate(ctx, spec)
	if errors.Is(err, fault.Unsupported) || errors.Is(err, fault.OutOfMemory) {
		return hal.AllocateHost(ctx, spec)
	}
	return b, err
}

func submitCopy(ctx context.Context, q *hal.Queue, dst, src Value) error {
	return q.Submit(ctx, hal.Batch{
		Wait:     src.appendWait(nil),
		Commands: []hal.Command{hal.Copy(dst.Buffer, 0, src.Buffer, src.byteOffset(), dst.Layout.Bytes())},
		Signal:   []hal.Timepoint{{Semaphore: dst.Ready, Value: 1}},
	})
}

// mirror returns a finished copy of v on d that has v's strides, for a plan that
// was made for them. It copies the gaps between the elements too.
func (e *Engine) mirror(ctx context.Context, v Value, d *hal.Device) (Value, error) {
	first, n := v.Layout.Extent()
	span := v
	span.Offset, span.Layout = v.Offset+first, layout.Dense(v.Layout.Type, layout.Shape{int(n)})
	moved, err := e.Transfer(ctx, span, Target{Device: d})
	if err == nil {
		err = moved.Wait(ctx)
	}
	if err != nil {
		moved.Release()
		return Value{}, err
	}
	return Value{Buffer: moved.Buffer, Offset: -first, Layout: v.Layout}, nil
}
