package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// Full repeats its operand over a shape.
var Full = defineWith("full", weakOwn, func(b builder, in []node, shape layout.Shape) node {
	return b.View(b.Copy(in[0]), must(layout.BroadcastTo(in[0].Shape, shape)))
})

// EyeAttrs is the attributes of Eye.
type EyeAttrs struct {
	Type          dtype.DType
	Rows, Columns int
}

// Eye is the matrix with ones on its diagonal.
var Eye = defineWith("eye", weakOwn, func(b builder, _ []node, a EyeAttrs) node {
	shape := layout.Shape{a.Rows, a.Columns}
	check(shape.Check())
	return b.Cast(b.compare(kernel.Eq, b.expandDims(b.arange(shape[0]), []int{1}), b.arange(shape[1])), validType(a.Type))
})
