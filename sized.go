package weft

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/front/trace"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// SizeConfig states the length of a result that would otherwise depend on values.
//
// With the zero value, the op waits for those values and finds the length itself. A tracer has
// none, so inside [JIT] or [Grad] that is [ErrTracer], and a Size is needed.
type SizeConfig struct {
	// Size is the length, unless it is 0. A shorter result is padded. A longer one is never
	// cut short: the call fails with [ErrShape].
	Size int
	// Fill is the padding: a number, or an array that broadcasts to one item of the result. The default is 0.
	Fill Operand
}

func (c SizeConfig) fill() Operand {
	if c.Fill == nil {
		return 0
	}
	return c.Fill
}

// Compress returns the items of x that a mask selects, in row-major order. The mask has the shape
// of some of x's axes, from the given one on, and one axis replaces those. So for axis 0 it is
// x.Slice(By(mask)), but it can be given a size. A mask of numbers selects where it is not zero.
func (x *Array) Compress(mask *Array, axis int, c SizeConfig) *Array {
	if err := x.flaw(); err != nil {
		return failed(ops.Compress.Name, err)
	}
	n, err := findLength(c.Size, 0, countTrue, mask, x)
	if err != nil {
		return failAmong([]*Array{x, mask}, ops.Compress.Name, err)
	}
	return x.compress(mask, axis, n, c.fill())
}

func (x *Array) compress(mask *Array, axis int, n length, fill Operand) *Array {
	padded := apply(ops.Compress.With(ops.CompressAttrs{Axis: axis, Size: n.padded}), x, mask, fill)
	if axis < 0 {
		axis += x.Rank()
	}
	return n.trim(padded, axis)
}

// Nonzero returns the positions of the elements that are not zero, in row-major order, as an
// int64 vector for each axis. x must have an axis. For positions in the flattened array,
// call it on x.Reshape(-1).
func (x *Array) Nonzero(c SizeConfig) []*Array {
	if x.Rank() == 0 {
		return []*Array{x.fail(ops.Nonzero.Name, fault.New(fault.Shape, "the array must have an axis"))}
	}
	rows := x.nonzero(c)
	defer rows.Free()
	return mapSlice(layout.Span(0, x.Rank()), func(axis int) *Array { return rows.Slice(At(axis)) })
}

// ArgWhere is [Array.Nonzero] as a matrix, with a row for each element and a column for each axis of x.
func (x *Array) ArgWhere(c SizeConfig) *Array {
	rows := x.nonzero(c)
	defer rows.Free()
	return rows.Transpose()
}

func (x *Array) nonzero(c SizeConfig) *Array {
	n, err := findLength(c.Size, 0, countTrue, x)
	if err != nil {
		return x.fail(ops.Nonzero.Name, err)
	}
	return n.trim(apply(ops.Nonzero.With(n.padded), x, c.fill()), 1)
}

// length is that of a result whose shape depends on values.
type length struct {
	exact int
	// padded is the size that the op is given. Kernels are compiled for each size, so an eager op
	// rounds it up to one of four for each power of two, and then returns a view of the result.
	padded int
}

var countTrue = ops.CountNonzero.With(ops.ReduceAttrs{})

// findLength returns the size that was stated, or else what the op count gives for x, but no less than least.
func findLength(stated, least int, count ops.Op, x *Array, used ...*Array) (length, error) {
	if stated < 0 {
		return length{}, fault.New(fault.Argument, "the size cannot be negative, but is %d", stated)
	} else if stated > 0 {
		return length{stated, stated}, nil
	}
	n, err := x.measure(count, used...)
	if errors.Is(err, trace.ErrNoSize) {
		err = fmt.Errorf("%w, which a traced function does not have; state a Size in the config, or keep the shape by using Where", err)
	}
	if n = max(n, least); err != nil || x.node != nil || n > layout.MaxSize/2 {
		return length{n, n}, err
	}
	unit := 1 << max(bits.Len(uint(n))-3, 0)
	return length{n, (n + unit - 1) / unit * unit}, nil
}

// trim returns the exact part of x along an axis, and frees x.
func (n length) trim(x *Array, axis int) *Array {
	if n.exact == n.padded {
		return x
	}
	defer x.Free()
	return x.view("slice", func(s layout.Shape) (*layout.View, error) { return layout.Stretch(s, axis, 0, n.exact), nil })
}

// measure returns the integer that an op gives for x. It waits for that, or cuts the trace that x belongs to.
// Such a cut keeps the work behind any other arrays that the caller is about to use.
func (x *Array) measure(op ops.Op, used ...*Array) (int, error) {
	if x.Size() == 0 { // which gives 0 for any op here
		return 0, x.flaw()
	}
	unmarked := x.again(op.Name) // a donated x must last until its next use
	defer unmarked.Free()
	count := apply(op, unmarked)
	defer count.Free()
	if count.flaw() == nil && count.node != nil {
		raw, err := count.rt.trace.Measure(count.node, append(used, x))
		if err != nil {
			return 0, err
		}
		return int(min(dtype.Read(Int64, raw).Bits, layout.MaxSize)), nil
	}
	n, err := Item[int64](count)
	if e, ok := errors.AsType[*Error](err); ok && count.flaw() == nil {
		err = e.Err // so that the caller's op is blamed, and not Item
	}
	return int(min(n, layout.MaxSize)), err
}

func isMask(i Index) bool { return i.spec.Kind == layout.Indexed && i.indices.DType() == Bool }

// sliceByMask is Slice for an expression that has a mask.
func (x *Array) sliceByMask(specs []Index) *Array {
	last := len(specs) - 1
	if slices.ContainsFunc(specs[:last], func(i Index) bool { return i != All() }) || last >= x.Rank() || specs[last].spec.HasStep {
		specs, err := countMasks(specs)
		if err != nil {
			return x.fail(ops.Index.Name, err)
		}
		plain, operands := splitIndex(x, specs)
		return apply(ops.Index.With(plain), operands...)
	}
	n, err := findLength(0, 0, countTrue, specs[last].indices, x)
	if err != nil {
		return x.fail(ops.Index.Name, maskError(err))
	}
	return x.compress(specs[last].indices, last, n, 0)
}

// masksForUpdate is countMasks for an update of x, which needs no count if each item gets the same values.
func (x *Array) masksForUpdate(values Operand, at []Index) ([]Index, error) {
	plain, _ := splitIndex(x, at)
	array, _ := values.(*Array)
	mask := slices.IndexFunc(at, isMask)
	picksMany := func(i Index) bool { return isMask(i) || i.indices.Rank() > 0 }
	if slices.ContainsFunc(at[:mask], picksMany) || slices.ContainsFunc(at[mask+1:], picksMany) ||
		!ops.SuitsAnyCount(array.described().Shape, x.described().Shape, at[mask].indices.layout.Shape, plain, mask) {
		return countMasks(at)
	}
	at = slices.Clone(at)
	at[mask].spec.Lo = ops.AnyCount
	return at, nil
}

// countMasks returns an expression in which each mask's entry says how many elements it selects.
func countMasks(specs []Index) (counted []Index, err error) {
	counted = slices.Clone(specs)
	for i := 0; i < len(specs) && err == nil; i++ {
		if isMask(specs[i]) {
			counted[i].spec.Lo, err = specs[i].indices.measure(countTrue)
		}
	}
	return counted, maskError(err)
}

// maskError adds advice to the failure to count a mask in an index.
func maskError(err error) error {
	if errors.Is(err, trace.ErrNoSize) {
		return fmt.Errorf("%w, which a traced function does not have; in place of By(mask), use Compress or Nonzero with a Size, or keep the shape by using Where", trace.ErrNoSize)
	}
	return err
}
