// Package exec runs functions on devices. It takes a traced graph with its constants, has
// package pipeline plan that for a device's target and the driver compile the kernels,
// assigns buffers, and launches through hal. It also moves values to and from the host.
//
//	Trace → Portable (any device) → Planned (one target) → Program (one device)
//
// It may import run/tune, hal, backend, lower, front/ops, ir and sys.
package exec

import (
	"context"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// Value is an array in a device's memory. Whoever has one holds its buffer,
// until Release.
type Value struct {
	Buffer *hal.Buffer
	Offset int64 // of the first element, in elements
	Layout *layout.Layout
	Ready  *hal.Semaphore // reaches 1 when the elements are there; nil if they always were

	// Donated says, of an argument, that a result may take its buffer if nothing else holds that.
	Donated bool
}

// Again returns v with one more hold on its buffer. The caller must hold the buffer already.
func (v Value) Again() Value {
	_ = v.Buffer.Retain() // cannot fail, as the caller holds it
	v.Donated = false
	return v
}

// Release gives up the value's hold on its buffer.
func (v Value) Release() { v.Buffer.Release() }

// Err returns the failure of the work that was to produce v, if it is known yet.
func (v Value) Err() error {
	if v.Ready == nil {
		return nil
	}
	_, err := v.Ready.Query()
	return err
}

// Wait returns once v's elements are there.
func (v Value) Wait(ctx context.Context) error {
	if v.Ready == nil {
		return nil
	}
	return v.Ready.Wait(ctx, 1)
}

// IsReady reports whether the elements are there already.
func (v Value) IsReady() bool {
	if v.Ready == nil {
		return true
	}
	reached, _ := v.Ready.Query()
	return reached > 0
}

// IsReadable reports whether the host can read v, once it is ready, without launching a kernel.
func (v Value) IsReadable() bool { return v.Layout.Dense || onHost(v.Buffer) }

// appendWait appends what work on v must wait for, if anything.
func (v Value) appendWait(wait []hal.Timepoint) []hal.Timepoint {
	if v.IsReady() {
		return wait
	}
	return append(wait, hal.Timepoint{Semaphore: v.Ready, Value: 1})
}

// View returns v seen through view. The result takes over v's hold.
func (v Value) View(view *layout.View) Value {
	l, offset := v.Layout.View(view)
	v.Layout, v.Offset = l, v.Offset+offset
	return v
}

// OffsetIn returns v's offset in elements of some type. That is v's own, unless one of the two is complex and the other the type of its parts.
func (v Value) OffsetIn(t dtype.DType) int64 { return v.byteOffset() / int64(t.Size()) }

func (v Value) byteOffset() int64 { return v.Offset * int64(v.Layout.Type.Size()) }

// ReleaseAll releases each of the values.
func ReleaseAll(values []Value) {
	for i := range values {
		values[i].Buffer.Release()
	}
}

// Layouts returns the layout of each of the values.
func Layouts(values []Value) []*layout.Layout {
	layouts := make([]*layout.Layout, len(values))
	for i, v := range values {
		layouts[i] = v.Layout
	}
	return layouts
}
