package weft

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/front/govalue"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/pages"
)

// This file shares memory between arrays and Go's slices.

// Borrow is [FromSlice] without the copy: on a CPU, the array's storage is data itself. weft
// never writes to it, even if the array is donated. On any other device Borrow copies.
//
// You must leave data unchanged until both of these hold:
//
//   - You will make no more use of the array, or of anything that shares its storage. That is a
//     view of it, the result of an op that has nothing to compute, such as [Stack] of one array, and a
//     compiled function that has closed over one of those. [Array.Copy] never shares it.
//   - Each op, call and transfer that was given one of them has ended. One has ended once you have
//     waited for its result, or read it.
//
// Other results keep their values after that. For new contents, borrow the slice again.
func Borrow[T Element](rt *Runtime, data []T, shape ...int) *Array {
	resolved, err := shapeFor(len(data), shape)
	if err != nil {
		return rt.failCreation("borrow", err)
	}
	return rt.borrow(layout.Dense(DTypeOf[T](), resolved), bytesOf(data))
}

// BorrowStrided is [Borrow] for elements that are not packed in row-major order, such as part of a
// larger matrix. Element (i, j, …) is data[i*strides[0] + j*strides[1] + …]. No stride may be negative.
func BorrowStrided[T Element](rt *Runtime, data []T, shape, strides []int) *Array {
	l, err := layout.Strided(DTypeOf[T](), cloneShape(shape), strides, len(data))
	if err != nil {
		return rt.failCreation("borrow", err)
	}
	_, n := l.Extent()
	return rt.borrow(l, bytesOf(data[:n]))
}

func (rt *Runtime) borrow(l *layout.Layout, data []byte) *Array {
	if err := rt.check(); err != nil {
		return rt.fail("borrow", err)
	}
	v, err := exec.Borrow(context.Background(), rt.device, l, data)
	return rt.created("borrow", v, err)
}

// View waits for x and calls read with its elements in row-major order. T must be their type.
// On a CPU, data is x's own storage, unless x is a view that is not packed in that order. So read
// must not change data, keep it after returning, or close the runtime. View returns read's error.
func View[T Element](ctx context.Context, x *Array, read func(data []T) error) error {
	if read == nil {
		return blame("view", errNoFunction)
	}
	return view(ctx, x, false, func(data []T, _ *layout.Layout) error { return read(data) })
}

// ViewStrided is [View] for a reader that takes strides, as [BorrowStrided] does. On a CPU it
// copies only a view that has been reversed. An axis that is broadcast has stride 0.
func ViewStrided[T Element](ctx context.Context, x *Array, read func(data []T, strides []int) error) error {
	if read == nil {
		return blame("view", errNoFunction)
	}
	return view(ctx, x, true, func(data []T, l *layout.Layout) error { return read(data, l.UserStrides()) })
}

func view[T Element](ctx context.Context, x *Array, strided bool, read func([]T, *layout.Layout) error) error {
	var readErr error // the caller's own, and so no failure of an op
	err := x.with(ctx, "view", func(v exec.Value) error {
		if err := checkElement[T](v); err != nil {
			return err
		}
		return x.rt.shared.engine.View(ctx, v, strided, func(data []byte, l *layout.Layout) error {
			readErr = read(elementsOf[T](data), l)
			return nil
		})
	})
	return cmp.Or(err, readErr)
}

// CallInto is [Program.Call] with the results written into slices, in row-major order. There is a
// slice in dst for each result, such as a []float32, with that result's element type and size.
//
// On a CPU the kernels write straight into the slices. A result is copied there instead if it is an
// argument or a view, if its slice is also borrowed by an argument, or if p came from [PMap] or [Split].
// CallInto returns when the work has ended, and never touches the slices after that. If it fails,
// their contents are unspecified.
func (p *Program) CallInto(ctx context.Context, dst []any, args ...*Array) error {
	targets, err := newDestinations(dst)
	if err != nil {
		return p.blame(err)
	}
	results, err := p.call(ctx, make([]*Array, 0, 4), args, targets)
	if err != nil {
		return p.blame(err)
	}
	defer freeAll(results)
	return p.blame(targets.fill(ctx, results))
}

// destinations are the slices of a [Program.CallInto].
type destinations []destination

type destination struct {
	govalue.Data
	written bool // by the call's kernels
}

func newDestinations(dst []any) (destinations, error) {
	all := make(destinations, len(dst))
	for i, slice := range dst {
		var err error
		if all[i].Data, err = govalue.Flat(slice); err != nil {
			return nil, fmt.Errorf("destination %d: %w", i, err)
		}
		if j := slices.IndexFunc(all[:i], func(d destination) bool { return pages.Overlap(d.Bytes, all[i].Bytes) }); j >= 0 {
			return nil, fault.New(fault.Argument, "destinations %d and %d overlap", j, i)
		}
	}
	return all, nil
}

// check returns an error unless there is a slice to suit each of n results.
func (all destinations) check(n int, result func(i int) *layout.Layout) error {
	if n != len(all) {
		return fault.New(fault.Argument, "the function has %d results, but there are %d destinations", n, len(all))
	}
	for i, d := range all {
		switch l := result(i); {
		case l.Type != d.Type:
			return fault.New(fault.DType, "result %d is %v, but its destination is %v", i, l.Type, d.Type)
		case l.Size != d.Shape.Size():
			return fault.New(fault.Shape, "result %d has shape %v and so %d elements, but its destination has %d", i, l.Shape, l.Size, d.Shape.Size())
		}
	}
	return nil
}

// bind sets those results that p can write straight into their slices. It first waits for the
// inputs, so that no work is left in a queue to write there after a cancelled call has returned.
func (all destinations) bind(ctx context.Context, p *exec.Program, args, results []exec.Value) error {
	err := all.check(len(results), p.Output)
	if err == nil {
		err = p.WaitForInputs(ctx, args)
	}
	for i := 0; i < len(all) && err == nil; i++ {
		results[i], err = p.Destination(i, all[i].Bytes, args)
		all[i].written = results[i].Buffer != nil
	}
	return err
}

// fill copies the results that have not been written into their slices.
func (all destinations) fill(ctx context.Context, results []*Array) error {
	if err := all.check(len(results), func(i int) *layout.Layout { return results[i].layout }); err != nil {
		return err
	}
	// An argument may borrow one of the slices. So all the work must end, and
	// each view of such an argument must be copied, before any slice changes.
	values := make([]exec.Value, len(all))
	defer exec.ReleaseAll(values)
	for i, x := range results {
		if all[i].written {
			continue
		}
		v, err := x.hold()
		if values[i] = v; err == nil && slices.ContainsFunc(all, func(d destination) bool { return !d.written && v.Overlaps(d.Bytes) }) {
			values[i], err = x.rt.shared.engine.Densify(ctx, v)
			v.Release()
		}
		if err = cmp.Or(err, values[i].Wait(ctx)); err != nil {
			return err
		}
	}
	for i, d := range all {
		if !d.written {
			if err := results[i].rt.shared.engine.Read(ctx, values[i], d.Bytes); err != nil {
				return err
			}
		}
	}
	return nil
}
