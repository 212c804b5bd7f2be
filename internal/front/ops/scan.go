package ops

import (
	"math"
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

// A row longer than scanBlocks blocks is scanned in blocks. That spreads it over
// threads, and keeps rounding errors from building up.
const scanBlock, scanBlocks = 2048, 8

func needsBlocks(shape layout.Shape, axis, block int) bool {
	return shape[axis] > scanBlocks*block && shape.Size() > 0 && len(shape) < layout.MaxRank
}

// scan returns the running reduction of x along an axis. For a long row it scans each
// block alone, and then adds the block's carry, the total of all the blocks before it:
//
//	blocks    1 2 | 3 4 | 5
//	scanned   1 3 | 3 7 | 5
//	carries   0   | 3   | 10
//	result    1 3 | 6 10| 15
func (b builder) scan(op kernel.Op, x node, axis int) node {
	r := kernel.Fold(op, x.Type)
	switch {
	case op == kernel.Add && x.Type.IsComplex():
		return b.byParts(x, func(part node) node { return b.scan(op, part, axis) })
	case op == kernel.Mul && x.Type.IsFloat():
		return b.runningProduct(x, axis)
	case !needsBlocks(x.Shape, axis, scanBlock):
		return b.Scan(r, axis, x)
	case op == kernel.Add && x.Type.IsFloat():
		return b.runningSum(x, axis)
	}
	carries := b.prependIdentity(op, b.scan(op, b.fold(op, b.blocks(x, axis, scanBlock), []int{axis + 1}), axis), axis)
	return b.eachBlock(x, axis, scanBlock, []node{carries}, func(block node, axis int, carries []node) node {
		return b.Map(op, carries[0], b.Scan(r, axis, block))
	})
}

// runningSum is scan for a long sum of floats. A block's total is rounded differently from its last
// running sum, so the sums could step down where the next block takes over. Two rules prevent that.
// From a block's last nonzero term on, each sum is set to the next block's carry. And if the block
// has no negative term, the sums before that are capped at the same carry.
func (b builder) runningSum(x node, axis int) node {
	blocks, inner := b.blocks(x, axis, scanBlock), []int{axis + 1}
	// Vector units may lack a maximum of Int64, so position i is held as the ith float after 1, which keeps the order.
	positions := func(x node, axis int) node {
		i := b.positions(dtype.Signed(x.Type.Size()), x.Shape, []int{axis})
		return b.Bitcast(b.or(i, b.Const(dtype.Scalar{Type: i.Type, Bits: dtype.Float(1).To(x.Type).Bits})), x.Type)
	}
	nonzero := b.where(b.equals(blocks, 0), b.constLike(x, 0), positions(blocks, axis+1))
	totals := b.Reduce(folds(kernel.Add, kernel.Lesser, kernel.Greater).reducer("sum", types([]node{x, x, x})), inner, blocks, blocks, nonzero)
	ends := b.scan(kernel.Add, b.derivedAs(totals[0], b.fold(kernel.Add, blocks, inner)), axis)
	limits := b.where(b.below(totals[1], 0), b.constLike(x, math.Inf(1)), ends)

	perBlock := []node{b.prependIdentity(kernel.Add, ends, axis), ends, limits, totals[2]}
	return b.eachBlock(x, axis, scanBlock, perBlock, func(block node, axis int, given []node) node {
		sums := b.add(given[0], b.Scan(kernel.Fold(kernel.Add, x.Type), axis, block))
		if len(given) == 1 { // no block follows
			return sums
		}
		end, limit, lastNonzero := given[1], given[2], given[3]
		return b.derivedAs(b.where(b.Map(kernel.Lt, positions(block, axis), lastNonzero), b.Map(kernel.Lesser, limit, sums), end), sums)
	})
}

// blocks splits an axis of x in two: its whole blocks, and the elements of each. It leaves out any remainder.
func (b builder) blocks(x node, axis, block int) node {
	n := x.Shape[axis] / block
	return b.Reshape(b.slice(x, axis, 0, n*block), slices.Concat(x.Shape[:axis], layout.Shape{n, block}, x.Shape[axis+1:]))
}

// eachBlock joins the results of scan for the whole blocks of x and for the remainder. Each array
// in perBlock has an element for each block along the axis, which scan receives broadcast
// over that block. One that has no further element is left out of the call for the remainder.
func (b builder) eachBlock(x node, axis, block int, perBlock []node, scan func(blocks node, axis int, perBlock []node) node) node {
	count := x.Shape[axis] / block
	whole, rest := count*block, x.Shape[axis]%block
	head, tail := b.blocks(x, axis, block), b.slice(x, axis, whole, rest)
	var forHead, forTail []node
	for _, values := range perBlock {
		forHead = append(forHead, b.restore(b.slice(values, axis, 0, count), []int{axis + 1}, head.Shape))
		if values.Shape[axis] > count {
			forTail = append(forTail, b.Broadcast(b.slice(values, axis, count, 1), tail.Shape))
		}
	}
	a := assembly{shape: x.Shape}
	a.put(scan(head, axis+1, forHead), layout.Stretch(x.Shape, axis, 0, whole))
	a.put(scan(tail, axis, forTail), layout.Stretch(x.Shape, axis, whole, rest))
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
