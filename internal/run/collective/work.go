package collective

import (
	"context"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
)

// evenPart cuts an array into n nearly equal segments, and returns the start and shape of
// the ith. Ten elements in three segments have lengths 4, 3 and 3.
func evenPart(whole layout.Shape, i, n int) (start int, part layout.Shape) {
	each, over := whole.Size()/n, whole.Size()%n
	start = each*i + min(i, over)
	return start, layout.Shape{each*(i+1) + min(i+1, over) - start}
}

// segment returns the elements of a dense value from start on, as an array of the given
// shape.
func segment(v exec.Value, start int, shape layout.Shape) exec.Value {
	v.Offset, v.Layout = v.Offset+int64(start), layout.Dense(v.Layout.Type, shape)
	return v
}

func segments(values []exec.Value, start int, shape layout.Shape) []exec.Value {
	parts := make([]exec.Value, len(values))
	for i, v := range values {
		parts[i] = segment(v, start, shape)
	}
	return parts
}

// work runs a sequence of transfers and ops, and owns the values that they make until it
// finishes. After the first failure its methods do nothing, so a caller need check the
// error only at the end.
type work struct {
	ctx    context.Context
	engine *exec.Engine
	made   []exec.Value
	err    error
}

func (w *work) keep(d *hal.Device, v exec.Value, err error) exec.Value {
	if w.err = onDevice(d, err); err == nil {
		w.made = append(w.made, v)
	}
	return v
}

// finish returns the results, each with a reference for the caller to release, and releases
// all the other values.
func (w *work) finish(results []exec.Value) ([]exec.Value, error) {
	defer exec.ReleaseAll(w.made)
	if w.err != nil {
		return nil, w.err
	}
	for i, v := range results {
		results[i] = v.Again()
	}
	return results, nil
}

// canRead reports whether d can read v where it is.
func canRead(d *hal.Device, v exec.Value) bool {
	owner := v.Buffer.Device()
	return owner == d || isCPU(owner) && isCPU(d)
}

// moveTo returns v if d can read it where it is, and otherwise a copy on d.
func (w *work) moveTo(d *hal.Device, v exec.Value) exec.Value {
	if w.err != nil || canRead(d, v) {
		return v
	}
	moved, err := w.engine.Transfer(w.ctx, v, exec.Target{Device: d})
	if owner := v.Buffer.Device(); err != nil && owner.Err() != nil {
		d = owner
	}
	return w.keep(d, moved, err)
}

// apply runs an op on d, on values from anywhere.
func (w *work) apply(d *hal.Device, op ops.Op, values []exec.Value) exec.Value {
	reached := make([]exec.Value, 0, 4)
	for _, v := range values {
		reached = append(reached, w.moveTo(d, v))
	}
	if w.err != nil {
		return exec.Value{}
	}
	result, err := w.engine.Apply(w.ctx, d, op, reached...)
	return w.keep(d, result, err)
}

// merge combines the values elementwise with op, on d, into an array of type t.
func (w *work) merge(d *hal.Device, op kernel.Op, t dtype.DType, values []exec.Value) exec.Value {
	return w.apply(d, ops.Merge.With(ops.MergeAttrs{Op: op, Type: t}), values)
}

// join concatenates the elements of dense values into an array of the given shape on d.
func (w *work) join(d *hal.Device, parts []exec.Value, shape layout.Shape) exec.Value {
	if w.err != nil {
		return exec.Value{}
	}
	flat := make([]exec.Value, len(parts))
	for i, v := range parts {
		flat[i] = segment(v, 0, layout.Shape{v.Layout.Size})
	}
	if joined := w.apply(d, ops.Concat.With(ops.AxisAttrs{Axis: 0}), flat); w.err == nil {
		return segment(joined, 0, shape)
	}
	return exec.Value{}
}
