package ops

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// ScanAttrs is the attributes of a running reduction.
type ScanAttrs struct {
	Axis    int
	Type    dtype.DType // of the result, or Invalid for the usual one
	Initial bool        // starts the result with the identity
}

// The running reductions.
var (
	CumSum  = running("cumulative_sum", kernel.Add, total)
	CumProd = running("cumulative_prod", kernel.Mul, total)
	CumMax  = running("cumulative_max", kernel.Max, anyType)
	CumMin  = running("cumulative_min", kernel.Min, anyType)
)

func running(name string, op kernel.Op, typed typing) Family[ScanAttrs] {
	return defineWith(name, exact, func(b builder, in []node, a ScanAttrs) node {
		axis, t := must(layout.Axis(a.Axis, len(in[0].Shape))), requested(a.Type, typed(in[0].Type))
		x := b.Cast(b.scan(op, b.Cast(b.Cast(in[0], t), working(t)), axis), t)
		if a.Initial {
			return b.afterIdentity(op, x, axis)
		}
		return x
	})
}

const (
	// A row longer than scanBlocks blocks is scanned a block at a time, each going
	// on from the total of those before. That shares it among threads, and keeps
	// the chains of roundings short.
	scanBlock, scanBlocks = 2048, 8
	// A block's own product may overflow where the running one would not, so a
	// product of floats is cut only as much as keeps a launch responsive.
	productBlock = 1 << 18
)

func (b builder) scan(op kernel.Op, x node, axis int) node {
	r, n, block := kernel.Fold(op, x.Type), x.Shape[axis], scanBlock
	if op == kernel.Mul && x.Type.IsFloat() {
		block = productBlock
	}
	if n <= scanBlocks*block || x.Shape.Size() == 0 || len(x.Shape) == layout.MaxRank {
		return b.Scan(r, axis, x)
	}
	blocks, whole := n/block, n-n%block
	head := b.Reshape(b.stretch(x, axis, 0, whole), slices.Concat(x.Shape[:axis], layout.Shape{blocks, block}, x.Shape[axis+1:]))
	carries := b.afterIdentity(op, b.scan(op, b.fold(op, head, []int{axis + 1}), axis), axis)

	a := assembly{shape: x.Shape}
	a.put(b.do(op, b.keep(b.stretch(carries, axis, 0, blocks), []int{axis + 1}), b.Scan(r, axis+1, head)),
		layout.Stretch(x.Shape, axis, 0, whole))
	a.put(b.do(op, b.stretch(carries, axis, blocks, 1), b.Scan(r, axis, b.stretch(x, axis, whole, n-whole))),
		layout.Stretch(x.Shape, axis, whole, n-whole))
	return b.assemble(a, x.Type)
}

// afterIdentity puts op's identity before x along an axis.
func (b builder) afterIdentity(op kernel.Op, x node, axis int) node {
	shape := slices.Clone(x.Shape)
	shape[axis] = 1
	return b.concat(axis, b.full(kernel.Fold(op, x.Type).Identity[0], shape), x)
}

// maxDiffs bounds the order of Diff, each step of which adds to the graph.
const maxDiffs = 1024

// DiffAttrs is the attributes of Diff.
type DiffAttrs struct{ Order, Axis int }

// Diff takes the differences of neighbours along an axis, Order times over.
var Diff = defineWith("diff", exact, func(b builder, in []node, a DiffAttrs) node {
	x, order, axis := in[0], a.Order, must(layout.Axis(a.Axis, len(in[0].Shape)))
	if order < 0 || order > maxDiffs {
		refuse(fault.Argument, "the order must be from 0 to %d, not %d", maxDiffs, order)
	}
	op := kernel.Sub
	if x.Type == dtype.Bool {
		op = kernel.Ne
	}
	for range min(order, x.Shape[axis]) {
		n := x.Shape[axis] - 1
		x = b.Map(op, b.stretch(x, axis, 1, n), b.stretch(x, axis, 0, n))
	}
	return x
})
