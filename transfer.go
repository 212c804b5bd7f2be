package weft

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/fault"
)

// To returns the array on device d, copying it if it is elsewhere.
func (x *Array) To(d *Device) *Array {
	return x.transfer(context.Background(), "to", d, TransferConfig{})
}

// Import is [Array.To] the view's device, for an array that may belong to another
// runtime, as one that was decoded from JSON does. It waits for such an array, and copies it.
func (rt *Runtime) Import(x *Array) *Array {
	const op = "import"
	if err := cmp.Or(rt.check(), x.flaw()); err != nil {
		return rt.fail(op, err)
	}
	ctx := context.Background()
	if x.rt.shared == rt.shared {
		return x.transfer(ctx, op, rt.device, TransferConfig{})
	}
	return rt.create(op, x.layout.Type, x.layout.Shape, func(dst []byte) error {
		return x.with(ctx, op, func(v exec.Value) error { return x.rt.shared.engine.Read(ctx, v, dst) })
	})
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
