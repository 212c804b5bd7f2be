package weft

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/front/trace"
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

	// An array that has not failed has one of buffer, donor, shards, deferred and node.

	buffer atomic.Pointer[hal.Buffer] // nil once freed
	offset int64
	ready  *hal.Semaphore
	donor  atomic.Pointer[Array] // the handle that Donate was called on
	shards *sharding             // if it is spread over a group

	deferred atomic.Pointer[deferred] // if a traced function made it from closed-over arrays

	node *graph.Node // only for a tracer

	contents atomic.Pointer[exec.Contents] // once it is freed, if a compiled function had closed over its storage
}

var (
	errNoArray    = fault.New(fault.Argument, "the array is nil, or was not made by weft")
	errNoContext  = fault.New(fault.Argument, "the context is nil")
	errNoFunction = fault.New(fault.Argument, "the function is nil")
	errFreed      = trace.ErrFreed
	errTracer     = fault.New(fault.Tracer, "an array inside a compiled function has no value yet; return it instead")
)

// adopt returns a handle that takes over v, which is on rt's device.
func (rt *Runtime) adopt(v exec.Value) *Array {
	x := rt.private(v)
	const large = 4 << 10 // listing a smaller array may keep it alive for one more collection
	rt.shared.arrays.Add(x, v.Buffer.Size() >= large)
	return x
}

// private is adopt for a handle that no user sees, and that [Runtime.LiveArrays] leaves out.
func (rt *Runtime) private(v exec.Value) *Array {
	x := &Array{rt: rt, layout: v.Layout, offset: v.Offset, ready: v.Ready}
	x.buffer.Store(v.Buffer)
	return x
}

func (x *Array) isFreed() bool {
	return x.buffer.Load() == nil && x.deferred.Load() == nil && (x.shards == nil || x.shards.freed.Load())
}

// flaw returns the error that x was made with, if any. It never waits or computes.
func (x *Array) flaw() error {
	switch {
	case x != nil && x.layout != nil:
		return nil
	case x != nil && x.err != nil:
		return x.err
	}
	return errNoArray
}

// hold returns x's value, which the caller must release. It computes a deferred array.
func (x *Array) hold() (exec.Value, error) {
	if err := x.flaw(); err != nil {
		return exec.Value{}, err
	}
	if x.node != nil {
		if x.rt.trace.HasEnded() {
			return exec.Value{}, trace.ErrLeaked
		}
		return exec.Value{}, errTracer
	}
	owner := x.owner()
	if owner.shards != nil {
		return owner.gather()
	}
	if d := owner.deferred.Load(); d != nil {
		stored, err := d.Value()
		if err != nil {
			return exec.Value{}, err
		}
		owner = stored
	}
	b := owner.buffer.Load()
	if b == nil || b.Retain() != nil {
		if v, ok := owner.standIn(); ok {
			return v.Again(), nil
		}
		return exec.Value{}, errFreed
	}
	if owner.isFreed() { // it was donated just now, and that call may already be writing to the buffer
		b.Release()
		return exec.Value{}, errFreed
	}
	return exec.Value{Buffer: b, Offset: owner.offset, Layout: owner.layout, Ready: owner.ready}, nil
}

// standIn returns what stands for a freed array while a function that has closed over it before is traced again.
func (x *Array) standIn() (_ exec.Value, ok bool) {
	if c := x.contents.Load(); c != nil {
		for function := range x.rt.shared.tracing.Current().Functions {
			if v, ok := function.(*exec.Folds).StandIn(c, x.offset, x.layout); ok {
				return v, true
			}
		}
	}
	return exec.Value{}, false
}

// staysDeferred reports whether x has yet to be computed, and a view of it need not change that.
func (x *Array) staysDeferred() bool {
	d := x.owner().deferred.Load()
	return d != nil && x.rt.shared.callerIsTraced() && d.IsPending()
}

// Err returns the error that the array carries, without waiting for work that
// is still running. If the array's work was deferred (see [Compile]), Err starts it.
func (x *Array) Err() error {
	if x.flaw() == nil && x.node != nil && !x.rt.trace.HasEnded() {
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
// call or compiled function holds it. Any later use of the handle is [ErrFreed],
// except by a compiled function that had already closed over it: see [Compile].
// Free is optional, and does nothing the second time or to a tracer.
func (x *Array) Free() {
	if x == nil {
		return
	}
	if c := exec.ContentsOf(x.buffer.Load()); c != nil { // first, since another goroutine may be tracing
		x.contents.Store(c)
	}
	if b := x.buffer.Swap(nil); b != nil {
		b.Release()
	} else if d := x.deferred.Swap(nil); d != nil {
		d.Release()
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

// described returns the layout of x, or an empty one if x failed.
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

func mapSlice[A, B any](from []A, f func(A) B) []B {
	to := make([]B, len(from))
	for i, a := range from {
		to[i] = f(a)
	}
	return to
}

// view returns a view of x, which the function of works out from its shape. It copies nothing.
func (x *Array) view(op string, of func(layout.Shape) (*layout.View, error)) *Array {
	if err := x.flaw(); err != nil {
		return failed(op, err)
	}
	view, err := of(x.layout.Shape)
	if err != nil {
		return x.fail(op, err)
	}
	if x.node != nil {
		results, err := x.rt.trace.Extend([]*Array{x}, trace.ViewBuilder(op, view))
		if err != nil {
			return x.fail(op, err)
		}
		return results[0]
	}
	if x.staysDeferred() {
		w := work{Name: op, Operands: []*Array{x}, Build: trace.ViewBuilder(op, view), IsView: true}
		if y := x.rt.postponeOne(w, func(in []*Array) (exec.Value, error) { return in[0].holdView(view) }); y != nil {
			return y
		}
	}
	v, err := x.holdView(view)
	if err != nil {
		return failed(op, err)
	}
	return x.rt.adopt(v)
}

// holdView is hold for a view of x.
func (x *Array) holdView(view *layout.View) (exec.Value, error) {
	v, err := x.hold()
	if err != nil {
		return v, err
	}
	return v.View(view), nil
}

// again returns another handle on x.
func (x *Array) again(op string) *Array {
	return x.view(op, func(s layout.Shape) (*layout.View, error) { return layout.Identity(s), nil })
}

// Reshape returns x's elements, in row-major order, with another shape. One
// length may be -1, which stands for what is left. It copies only if strides
// cannot express the result.
func (x *Array) Reshape(shape ...int) *Array {
	if x.flaw() == nil && x.node == nil && !x.staysDeferred() {
		resolved, err := layout.Reshaped(x.layout.Shape, shape)
		if err != nil {
			return failed(ops.Reshape.Name, err)
		}
		v, err := x.hold()
		if err != nil {
			return failed(ops.Reshape.Name, err)
		}
		if v.Layout = v.Layout.Reshape(resolved); v.Layout != nil {
			return x.rt.adopt(v)
		}
		v.Release()
	}
	return apply(ops.Reshape.With(shape), x)
}

// Transpose returns the view whose axis i is axis axes[i] of x. With no axes it
// reverses their order.
func (x *Array) Transpose(axes ...int) *Array {
	return x.view("transpose", func(s layout.Shape) (*layout.View, error) { return layout.Transpose(s, axes) })
}

// MatrixTranspose returns the view in which the last two axes have changed places.
func (x *Array) MatrixTranspose() *Array {
	return x.view("matrix_transpose", func(s layout.Shape) (*layout.View, error) { return layout.SwapAxes(s, -2, -1) })
}

// SwapAxes returns the view in which two axes have changed places.
func (x *Array) SwapAxes(a, b int) *Array {
	return x.view("swapaxes", func(s layout.Shape) (*layout.View, error) { return layout.SwapAxes(s, a, b) })
}

// MoveAxis returns the view in which one axis has another position, and the rest keep their order.
func (x *Array) MoveAxis(from, to int) *Array {
	return x.view("moveaxis", func(s layout.Shape) (*layout.View, error) { return layout.MoveAxis(s, from, to) })
}

// SlidingWindow returns the view of every window of some shape, as NumPy's sliding_window_view does. The shape has
// a length for each of the axes, or for every axis if none is given. Those axes then count the windows, and the axes of
// one window come last. For windows that are further apart, slice the result with a step.
func (x *Array) SlidingWindow(shape []int, axes ...int) *Array {
	const op = "sliding_window_view"
	if err := x.flaw(); err != nil {
		return failed(op, err)
	}
	along, err := layout.WindowAxes(x.layout.Shape, shape, axes)
	if err != nil {
		return x.fail(op, err)
	}
	n := 0 // one view slides only once along an axis
	for n < len(along) && !slices.Contains(along[:n], along[n]) {
		n++
	}
	y := x.view(op, func(s layout.Shape) (*layout.View, error) { return layout.EveryWindow(s, shape[:n], along[:n]) })
	if n == len(along) {
		return y
	}
	defer y.Free()
	return y.SlidingWindow(shape[n:], along[n:]...)
}

// Flip returns the view that reverses the given axes, or all if none is given.
func (x *Array) Flip(axes ...int) *Array {
	return x.view("flip", func(s layout.Shape) (*layout.View, error) { return layout.Flip(s, axes) })
}

// ExpandDims returns the view that has new axes of length 1 at the given
// positions of the result.
func (x *Array) ExpandDims(axes ...int) *Array {
	return x.view("expand_dims", func(s layout.Shape) (*layout.View, error) { return layout.ExpandDims(s, axes) })
}

// Squeeze returns the view without the given axes of length 1, or without all
// such axes if none is given.
func (x *Array) Squeeze(axes ...int) *Array {
	return x.view("squeeze", func(s layout.Shape) (*layout.View, error) { return layout.Squeeze(s, axes) })
}

// BroadcastTo returns the view that repeats x over shape.
func (x *Array) BroadcastTo(shape ...int) *Array {
	return x.view("broadcast_to", func(s layout.Shape) (*layout.View, error) { return layout.BroadcastTo(s, shape) })
}

// Copy returns x in row-major storage of its own. A small view keeps all of a
// large array's memory alive, and its copy does not.
func (x *Array) Copy() *Array { return apply(ops.Copy, x) }
