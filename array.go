package weft

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/fault"
)

// Array is a handle on an immutable array of at most 32 axes, or on the error
// that stood in its way. It is safe for concurrent use.
//
// Inside a compiled function arrays are tracers: they have a shape and a type,
// and their ops are recorded, but they have no values yet.
type Array struct {
	rt     *Runtime
	layout *layout.Layout // nil if the array failed
	err    error

	buffer atomic.Pointer[hal.Buffer] // nil once freed
	offset int64
	ready  *hal.Semaphore
	donor  atomic.Pointer[Array] // in place of buffer, if this came from Donate
	shards *sharding             // in place of buffer, if it is spread over a group

	node *graph.Node // only for a tracer
}

var (
	errNoArray   = fault.New(fault.Argument, "the array is nil, or was not made by weft")
	errNoContext = fault.New(fault.Argument, "the context is nil")
	errFreed     = fault.New(fault.Freed, "the array was freed or donated")
	errTracer    = fault.New(fault.Tracer, "an array inside a compiled function has no value yet; return it instead")
	errLeaked    = fault.New(fault.Tracer, "an array from inside a compiled function was kept after that returned")
)

// adopt returns a handle that takes over v, which is on rt's device.
func (rt *Runtime) adopt(v exec.Value) *Array {
	x := &Array{rt: rt, layout: v.Layout, offset: v.Offset, ready: v.Ready}
	x.buffer.Store(v.Buffer)
	const precious = 4 << 10 // bytes that should not wait for an extra collection
	rt.shared.arrays.Add(x, v.Buffer.Size() >= precious)
	return x
}

func (x *Array) isFreed() bool {
	return x.buffer.Load() == nil && (x.shards == nil || x.shards.freed.Load())
}

// flaw returns the error that x was made with, if any.
func (x *Array) flaw() error {
	switch {
	case x != nil && x.layout != nil:
		return nil
	case x != nil && x.err != nil:
		return x.err
	}
	return errNoArray
}

// hold returns x's value, which the caller must release.
func (x *Array) hold() (exec.Value, error) {
	if err := x.flaw(); err != nil {
		return exec.Value{}, err
	}
	if x.node != nil {
		if x.rt.trace.hasEnded() {
			return exec.Value{}, errLeaked
		}
		return exec.Value{}, errTracer
	}
	owner := x.owner()
	if owner.shards != nil {
		return owner.gather()
	}
	b := owner.buffer.Load()
	if b == nil || b.Retain() != nil {
		return exec.Value{}, errFreed
	}
	if owner.isFreed() { // a call that it was donated to may have found itself the only holder
		b.Release()
		return exec.Value{}, errFreed
	}
	return exec.Value{Buffer: b, Offset: x.offset, Layout: x.layout, Ready: x.ready}, nil
}

// Err returns the error that the array carries, without waiting for work that
// is still running.
func (x *Array) Err() error {
	if x.flaw() == nil && x.node != nil && !x.rt.trace.hasEnded() {
		return nil
	}
	return x.withParts(context.Background(), "array", exec.Value.Err)
}

// Wait returns when the array's elements have been computed, or with the reason
// why they will not be, or when ctx ends.
func (x *Array) Wait(ctx context.Context) error {
	return x.withParts(ctx, "wait", func(v exec.Value) error { return v.Wait(ctx) })
}

// with holds x's value while use runs under ctx, and blames any failure on op.
func (x *Array) with(ctx context.Context, op string, use func(exec.Value) error) error {
	v, err := x.hold()
	if err != nil {
		return blame(op, err)
	}
	defer v.Release()
	if ctx == nil {
		return blame(op, errNoContext)
	}
	if err = x.rt.device.Err(); err == nil {
		err = use(v)
	}
	return blame(op, err)
}

// Free ends this handle, so that its memory can be reused once no view, running
// call or compiled function holds it. Any later use of the handle is [ErrFreed].
// Free is optional, and does nothing the second time or to a tracer.
func (x *Array) Free() {
	if x == nil {
		return
	}
	if b := x.buffer.Swap(nil); b != nil {
		b.Release()
	} else if x.shards != nil {
		x.shards.free()
	} else {
		x.donor.Store(nil)
	}
}

func freeAll(arrays []*Array) {
	for _, x := range arrays {
		x.Free()
	}
}

// fail returns the failure of op on x, or x's own if it has one.
func (x *Array) fail(op string, err error) *Array {
	if earlier := x.flaw(); earlier != nil {
		return failed(op, earlier)
	}
	return x.rt.fail(op, err)
}

var noLayout = new(layout.Layout)

func (x *Array) described() *layout.Layout {
	if x.flaw() != nil {
		return noLayout
	}
	return x.layout
}

// Shape returns the length of each axis, in a new slice. It is nil for an array
// that failed.
func (x *Array) Shape() []int {
	if x.flaw() != nil {
		return nil
	}
	return append([]int{}, x.layout.Shape...)
}

// Dim returns the length of an axis, which may count from the end, or 0 if
// there is no such axis.
func (x *Array) Dim(axis int) int {
	shape := x.described().Shape
	if axis < -len(shape) || axis >= len(shape) {
		return 0
	}
	return shape[(axis+len(shape))%len(shape)]
}

// Rank returns the number of axes.
func (x *Array) Rank() int { return len(x.described().Shape) }

// Size returns the number of elements.
func (x *Array) Size() int { return x.described().Size }

// DType returns the type of the elements.
func (x *Array) DType() DType { return x.described().Type }

// Device returns the device that the array is on, or nil if it failed.
func (x *Array) Device() *Device { return x.Runtime().device }

// Runtime returns the view that creates arrays beside x: on its device and, for
// a tracer, in its trace, where ranges and fills fuse and take no memory. If x
// failed, so does all that the view creates.
func (x *Array) Runtime() *Runtime {
	if err := x.flaw(); err != nil {
		return &Runtime{err: err}
	}
	return x.rt
}

func cloneShape(shape []int) layout.Shape { return slices.Clone(shape) }
