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

// share returns where the ith of n nearly equal stretches of an array starts, and its shape.
func share(whole layout.Shape, i, n int) (start int, part layout.Shape) {
	each, over := whole.Size()/n, whole.Size()%n
	start = each*i + min(i, over)
	return start, layout.Shape{each*(i+1) + min(i+1, over) - start}
}

// stretch returns some elements of a dense value, from start on, in a shape.
func stretch(v exec.Value, start int, shape layout.Shape) exec.Value {
	v.Offset, v.Layout = v.Offset+int64(start), layout.Dense(v.Layout.Type, shape)
	return v
}

func stretches(values []exec.Value, start int, shape layout.Shape) []exec.Value {
	parts := make([]exec.Value, len(values))
	for i, v := range values {
		parts[i] = stretch(v, start, shape)
	}
	return parts
}

// work holds the values that it makes until it finishes. After a failure it does
// nothing, and its methods give zero values.
type work struct {
	ctx    context.Context
	engine *exec.Engine
	made   []exec.Value
	err    error
}

func (w *work) keep(d *hal.Device, v exec.Value, err error) exec.Value {
	if w.err = blame(d, err); err == nil {
		w.made = append(w.made, v)
	}
	return v
}

// finish returns the results, each with a hold of its own, and lets the rest go.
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

// reads reports whether d can read v where it is.
func reads(d *hal.Device, v exec.Value) bool {
	owner := v.Buffer.Device()
	return owner == d || isCPU(owner) && isCPU(d)
}

// reach returns v where d can read it.
func (w *work) reach(d *hal.Device, v exec.Value) exec.Value {
	if w.err != nil || reads(d, v) {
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
		reached = append(reached, w.reach(d, v))
	}
	if w.err != nil {
		return exec.Value{}
	}
	result, err := w.engine.Apply(w.ctx, d, op, reached...)
	return w.keep(d, result, err)
}

// merge returns the merge of some values on d, as a type.
func (w *work) merge(d *hal.Device, op kernel.Op, t dtype.DType, values []exec.Value) exec.Value {
	return w.apply(d, ops.Merge.With(ops.MergeAttrs{Op: op, Type: t}), values)
}

// join returns dense values, one after the other, as an array of some shape on d.
func (w *work) join(d *hal.Device, parts []exec.Value, shape layout.Shape) exec.Value {
	if w.err != nil {
		return exec.Value{}
	}
	flat := make([]exec.Value, len(parts))
	for i, v := range parts {
		flat[i] = stretch(v, 0, layout.Shape{v.Layout.Size})
	}
	if joined := w.apply(d, ops.Concat.With(ops.AxisAttrs{Axis: 0}), flat); w.err == nil {
		return stretch(joined, 0, shape)
	}
	return exec.Value{}
}
