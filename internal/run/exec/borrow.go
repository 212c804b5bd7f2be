package exec

import (
	"context"
	"slices"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/hostmem"
	"github.com/weft/weft/internal/sys/pages"
)

// This file shares memory between values and Go's slices, on devices that work in the host's memory.

// Borrow returns the value whose elements lie in data as l says, with no negative strides.
// If d cannot reach data, the value is a dense copy.
func Borrow(ctx context.Context, d *hal.Device, l *layout.Layout, data []byte) (Value, error) {
	if access.HAL.OnHost(d) {
		b, err := access.HAL.Wrap(d, data)
		return Value{Buffer: b, Layout: l}, err
	}
	return Create(ctx, d, layout.Dense(l.Type, l.Shape), func(dst []byte) error {
		c := collector{ctx: ctx, layout: l, size: int64(l.Type.Size()), src: data}
		return c.collect(dst, 0, 0)
	})
}

// View waits for v, and calls read with its elements and their layout, which is dense unless strided
// is set, and has no negative strides. They are in v's own memory if that can be, and else in a copy.
func (e *Engine) View(ctx context.Context, v Value, strided bool, read func(data []byte, l *layout.Layout) error) error {
	if err := v.Wait(ctx); err != nil {
		return err
	}
	l := v.Layout
	if first, n := l.Extent(); onHost(v.Buffer) && (l.Dense || strided && first == 0) && n > 0 {
		return v.Buffer.Map(func(data []byte) error {
			end := v.byteOffset() + n*int64(l.Type.Size())
			return read(data[v.byteOffset():end:end], l)
		})
	}
	if err := hostmem.Check(l.Bytes()); err != nil {
		return err
	}
	data := pages.Aligned(int(l.Bytes()))
	if err := e.Read(ctx, v, data); err != nil {
		return err
	}
	return read(data, layout.Dense(l.Type, l.Shape))
}

// Overlaps reports whether v's storage shares any memory with data.
func (v Value) Overlaps(data []byte) bool { return pages.Overlap(access.HAL.Host(v.Buffer), data) }

// Output returns the layout of the ith value that Run gives.
func (p *Program) Output(i int) *layout.Layout { return p.plan.Outputs[i].Layout }

// WaitForInputs waits for args and for p's constants. On a CPU, a run then ends before it returns.
func (p *Program) WaitForInputs(ctx context.Context, args []Value) error {
	for _, values := range [][]Value{args, p.constants} {
		for _, v := range values {
			if err := v.Wait(ctx); err != nil && !v.isStandIn() {
				return err
			}
		}
	}
	return nil
}

// Destination returns the value that makes [Program.RunInto] write output i straight into data,
// which has its size. That value has no buffer if the program cannot do so: if the device has its
// own memory, if the output is a view, or if data is also an input.
func (p *Program) Destination(i int, data []byte, args []Value) (Value, error) {
	out, overlaps := &p.plan.Outputs[i], func(v Value) bool { return v.Overlaps(data) }
	if !access.HAL.OnHost(p.device) || p.repeats[i] || !out.Layout.Dense || p.script.Sizes[p.outputs[i]-p.plan.Inputs] != int64(len(data)) ||
		slices.ContainsFunc(args, overlaps) || slices.ContainsFunc(p.constants, overlaps) {
		return Value{}, nil
	}
	b, err := access.HAL.Wrap(p.device, data)
	return Value{Buffer: b}, err
}
