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
	CumSum  = cumulative("cumulative_sum", kernel.Add, sumType)
	CumProd = cumulative("cumulative_prod", kernel.Mul, sumType)
	CumMax  = cumulative("cumulative_max", kernel.Max, anyType)
	CumMin  = cumulative("cumulative_min", kernel.Min, anyType)
)

func cumulative(name string, op kernel.Op, resultType typeRule) Family[ScanAttrs] {
	return defineWith(name, weakOwn, func(b builder, in []node, a ScanAttrs) node {
		axis, t := must(layout.Axis(a.Axis, len(in[0].Shape))), typeOr(a.Type, resultType(in[0].Type))
		x := b.Cast(b.scan(op, b.Cast(b.Cast(in[0], t), computeType(t)), axis), t)
		if a.Initial {
			return b.prependIdentity(op, x, axis)
		}
		return x
	})
}

const (
	// A row longer than scanBlocks blocks is scanned in blocks. That spreads it over
	// threads, and keeps rounding errors from building up.
	scanBlock, scanBlocks = 2048, 8
	// The product of one block of floats may overflow where the running product would
	// not. So those blocks are as long as they can be while a launch can still be cancelled.
	productBlock = 1 << 18
)

// scan returns the running reduction of x along an axis. For a long row it scans each
// block alone, and then adds the block's carry, the total of all the blocks before it:
//
//	blocks    1 2 | 3 4 | 5
//	scanned   1 3 | 3 7 | 5
//	carries   0   | 3   | 10
//	result    1 3 | 6 10| 15
func (b builder) scan(op kernel.Op, x node, axis int) node {
	r, n, block := kernel.Fold(op, x.Type), x.Shape[axis], scanBlock
	if op == kernel.Mul && x.Type.IsFloat() {
		block = productBlock
	}
	if n <= scanBlocks*block || x.Shape.Size() == 0 || len(x.Shape) == layout.MaxRank {
		return b.Scan(r, axis, x)
	}
	blocks, whole := n/block, n-n%block
	head := b.Reshape(b.slice(x, axis, 0, whole), slices.Concat(x.Shape[:axis], layout.Shape{blocks, block}, x.Shape[axis+1:]))
	carries := b.prependIdentity(op, b.scan(op, b.fold(op, head, []int{axis + 1}), axis), axis)

	a := assembly{shape: x.Shape}
	a.put(b.elementwise(op, b.expandDims(b.slice(carries, axis, 0, blocks), []int{axis + 1}), b.Scan(r, axis+1, head)),
		layout.Stretch(x.Shape, axis, 0, whole))
	a.put(b.elementwise(op, b.slice(carries, axis, blocks, 1), b.Scan(r, axis, b.slice(x, axis, whole, n-whole))),
		layout.Stretch(x.Shape, axis, whole, n-whole))
	return b.assemble(a, x.Type)
}

// prependIdentity puts op's identity before x along an axis.
func (b builder) prependIdentity(op kernel.Op, x node, axis int) node {
	shape := slices.Clone(x.Shape)
	shape[axis] = 1
	return b.concat(axis, b.full(kernel.Fold(op, x.Type).Identity[0], shape), x)
}

// maxDiffs bounds the order of Diff, each step of which adds to the graph.
const maxDiffs = 1024

// DiffAttrs is the attributes of Diff.
type DiffAttrs struct{ Order, Axis int }

// Diff takes the differences of neighbours along an axis, Order times over.
var Diff = defineWith("diff", weakOwn, func(b builder, in []node, a DiffAttrs) node {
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
		x = b.Map(op, b.slice(x, axis, 1, n), b.slice(x, axis, 0, n))
	}
	return x
})
