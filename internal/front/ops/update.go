package ops

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// The updates take an array, values and then any arrays of indices and starts. They return the
// array with the values assigned to, or merged into, the elements that Index would select.
var (
	SetAt = update("set_at", kernel.Invalid)
	AddAt = update("add_at", kernel.Add)
	MulAt = update("multiply_at", kernel.Mul)
	MinAt = update("minimum_at", kernel.Min)
	MaxAt = update("maximum_at", kernel.Max)
)

// SetAlong gives its first operand with the second put where TakeAlong would read by the third.
var SetAlong = defineWith("put_along_axis", weakAssigned, func(b builder, in []node, a AxisAttrs) node {
	x, axes := in[0], []int{must(layout.Axis(a.Axis, len(in[0].Shape)))}
	v, positions := b.alongView(x.Shape, in[2], axes[0])
	return b.scatter(kernel.Invalid, x, b.fitValues(in[1], x.Type, v.Shape), pinAxes(x.Shape, v, axes), axes, positions)
})

func update(name string, op kernel.Op) Family[[]layout.Spec] {
	rule := weakAssigned
	if op != kernel.Invalid {
		rule = weakMerged
	}
	return defineWith(name, rule, func(b builder, in []node, specs []layout.Spec) node {
		if op != kernel.Invalid && in[1].Type.IsFloat() && !dtype.IsInexact(in[0].Type) {
			refuse(fault.DType, "cannot merge %v into %v; cast one of them", in[1].Type, in[0].Type)
		}
		x, arrays := b.unmask(in[0], specs, in[2:])
		return b.Reshape(b.update(op, x, in[1], splitSpecs(x.Shape, specs, arrays)), in[0].Shape)
	})
}

func (b builder) update(op kernel.Op, x, values node, e expression) node {
	switch mask := slices.IndexFunc(e.indices, func(x node) bool { return x.Type == dtype.Bool }); {
	case len(e.indices)+len(e.starts) == 0:
		if values = b.fitValues(values, x.Type, e.view.Shape); op != kernel.Invalid {
			values = b.Map(op, b.View(x, e.view), values)
		}
	case mask >= 0: // its whole axis is read, changed under the mask, and set; other indices are single, and drop their axes
		selected, axis := e.indices[mask], e.axes[mask]-mask
		e.axes, e.indices, e.first = slices.Delete(e.axes, mask, mask+1), slices.Delete(e.indices, mask, mask+1), 0
		return b.update(kernel.Invalid, x, b.underMask(op, b.read(x, e), values, selected, axis), e)
	default:
		v, axes, positions := b.locate(x.Shape, e)
		return b.scatter(op, x, b.fitValues(values, x.Type, v.Shape), v, axes, positions...)
	}
	a := assembly{shape: x.Shape}
	a.put(x, layout.Identity(x.Shape))
	a.put(values, e.view)
	return b.assemble(a, x.Type)
}

// fitValues casts and broadcasts values that are to be assigned. Leading axes of length 1 do no harm.
func (b builder) fitValues(values node, t dtype.DType, shape layout.Shape) node {
	if extra := len(values.Shape) - len(shape); extra > 0 && values.Shape[:extra].Size() == 1 {
		values = b.View(values, must(layout.Squeeze(values.Shape, layout.Span(0, extra))))
	}
	return b.View(b.Cast(values, t), must(layout.BroadcastTo(values.Shape, shape)))
}

// scatter assigns values at the indices if op is Invalid, and otherwise merges them by op.
func (b builder) scatter(op kernel.Op, x, values node, v *layout.View, axes []int, indices ...node) node {
	if op == kernel.Invalid {
		return b.Scatter(nil, x, values, v, axes, indices...)
	}
	if op == kernel.Mul && x.Type.IsComplex() {
		refuse(fault.Unsupported, "complex numbers cannot be multiplied at arrays of indices; read them, multiply and set them")
	}
	return b.Scatter(kernel.Fold(op, x.Type), x, values, v, axes, indices...)
}
