package pack

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/fuse"
)

// axis is a length, and the elements from one position along it to the next.
type axis struct {
	length int
	stride int64
}

// Form says which elements of a buffer a packed copy holds, and in what order.
// It holds none twice. For each position along the stack it has
//
//	[batch][columns / width][depth / group][width][group]
//
// and then the columns that are left over, as narrower panels of the same form.
type Form struct {
	Type dtype.DType
	// Offset is where the first element is in the original, in elements.
	Offset int64

	stack        []axis // along which loops take a slice at each step
	batch, depth []axis
	columns      axis
	width, group int
}

// sameColumns reports whether f and g have the same columns, and differ at most in how they order each one's elements and cut them into panels.
func (f Form) sameColumns(g Form) bool {
	return f.Type == g.Type && f.Offset == g.Offset && f.columns == g.columns && slices.Equal(f.stack, g.stack) && slices.Equal(f.batch, g.batch)
}

// axes returns those of the elements in the original.
func (f Form) axes() []axis { return slices.Concat(f.stack, f.batch, f.depth, []axis{f.columns}) }

// Size returns the number of elements.
func (f Form) Size() int { return volume(f.axes()) }

// Layout returns that of the packed copy, as a vector.
func (f Form) Layout() *layout.Layout { return layout.Dense(f.Type, layout.Shape{f.Size()}) }

func volume(axes []axis) int {
	n := 1
	for _, a := range axes {
		n *= a.length
	}
	return n
}

// merged joins each axis to the next where one stride leads through both.
func merged(axes []axis) (joined []axis) {
	for _, a := range axes {
		if last := len(joined) - 1; last >= 0 && joined[last].stride == a.stride*int64(a.length) {
			joined[last] = axis{joined[last].length * a.length, a.stride}
		} else {
			joined = append(joined, a)
		}
	}
	return joined
}

// ascending returns the elements in the order of memory: the lowest, and axes from the longest stride to the shortest.
func (f Form) ascending() (first int64, axes []axis) {
	first, axes = f.Offset, f.axes()
	for i, a := range axes {
		if a.stride < 0 {
			first, axes[i].stride = first+a.stride*int64(a.length-1), -a.stride
		}
	}
	slices.SortFunc(axes, func(a, b axis) int { return cmp.Compare(b.stride, a.stride) })
	return first, merged(axes)
}

// repeats reports whether an element might be reached twice, as by a sliding window.
func (f Form) repeats() bool {
	_, axes := f.ascending()
	var reach int64
	for _, a := range slices.Backward(axes) {
		if a.stride <= reach {
			return true
		}
		reach += a.stride * int64(a.length-1)
	}
	return false
}

// isInPlace reports whether the original has the packed form already.
func (f Form) isInPlace() bool {
	all := merged(slices.Concat(f.depth, []axis{f.columns}))
	return f.columns.length == f.width && f.group == 1 && len(all) == 1 && all[0].stride == 1
}

// Covers reports whether the forms hold each of the first n elements of a buffer once, and no others.
// The buffer can then be rebuilt from their copies.
func Covers(forms []Form, n int64) bool {
	const mostRuns = 1 << 20
	var runs [][2]int64 // of adjacent elements: the first, and their number
	for _, f := range forms {
		first, axes := f.ascending()
		length := 1
		if last := len(axes) - 1; axes[last].stride == 1 {
			length, axes = axes[last].length, axes[:last]
		}
		if len(runs)+volume(axes) > mostRuns {
			return false
		}
		for i := range volume(axes) {
			at := first
			for _, a := range axes {
				at, i = at+int64(i%a.length)*a.stride, i/a.length
			}
			runs = append(runs, [2]int64{at, int64(length)})
		}
	}
	slices.SortFunc(runs, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	var end int64
	for _, run := range runs {
		if run[0] != end {
			return false
		}
		end += run[1]
	}
	return end == n
}

// part is some panels of one width.
type part struct {
	first, panels, width int   // first is a column
	offset               int64 // in the packed copy of one slice
}

// parts returns the whole panels, and then the columns that are left, if there are any.
func (f Form) parts() []part {
	parts := []part{{panels: f.columns.length / f.width, width: f.width}}
	if rest := f.columns.length % f.width; rest > 0 {
		first := f.columns.length - rest
		parts = append(parts, part{first, 1, rest, int64(first * volume(f.batch) * volume(f.depth))})
	}
	return parts
}

// copies returns the steps that fill one of a plan's buffers with the packed copy of
// another, or that do the reverse.
func (f Form) copies(original, packed int, reverse bool) (steps []fuse.Step) {
	for _, p := range f.parts() {
		depth, column := slices.Clone(f.depth), f.columns.stride
		last := &depth[len(depth)-1]
		group := axis{f.group, last.stride}
		*last = axis{last.length / f.group, last.stride * int64(f.group)}
		axes := slices.Concat(f.stack, f.batch, []axis{{p.panels, column * int64(p.width)}}, depth, []axis{{p.width, column}, group})

		k := &kernel.Kernel{Name: "pack", Outer: len(axes), Buffers: []dtype.DType{f.Type, f.Type}}
		from := kernel.Access{Offset: f.Offset + int64(p.first)*column}
		for _, a := range axes {
			k.Dims, from.Strides = append(k.Dims, a.length), append(from.Strides, a.stride)
		}
		to := kernel.Access{Offset: p.offset, Strides: layout.Shape(k.Dims).Strides()}
		for d := range f.stack {
			to.Strides[d] = int64(f.Size() / volume(f.stack[:d+1]))
		}
		buffers := []int{original, packed}
		if reverse {
			k.Name, from, to, buffers = "unpack", to, from, []int{packed, original}
		}
		to.Buffer = 1
		k.Accesses = []kernel.Access{from, to}
		k.Body, k.Stores = kernel.Body{{Op: kernel.Load, Type: f.Type}}, []kernel.Store{{Access: 1, Value: 1}}
		k.Simplify()
		steps = append(steps, fuse.Step{
			Kernel: k, Buffers: buffers, Offsets: []int64{0, 0}, Operands: []fuse.Operand{operand(k, 0), operand(k, 1)},
		})
	}
	return steps
}

// operand describes what one of k's accesses reaches.
func operand(k *kernel.Kernel, access int) fuse.Operand {
	a := k.Accesses[access]
	l := layout.New(k.Buffers[a.Buffer], k.Dims, slices.Clone(a.Strides))
	first, n := l.Extent()
	return fuse.Operand{Layout: l, First: min(a.Offset+first, 0), End: a.Offset + first + n}
}

// Packer returns the plan that takes a buffer, and gives its packed copy.
func (f Form) Packer() *fuse.Plan { return planOf(f.copies(0, 1, false), f.Layout()) }

// Unpacker returns the plan that takes a packed copy, and writes its elements
// to their places in a buffer of n. It leaves the rest of that buffer alone.
func (f Form) Unpacker(n int) *fuse.Plan {
	return planOf(f.copies(1, 0, true), layout.Dense(f.Type, layout.Shape{n}))
}

func planOf(steps []fuse.Step, result *layout.Layout) *fuse.Plan {
	return &fuse.Plan{Inputs: 1, Homes: []*layout.Layout{result}, Steps: steps, Outputs: []fuse.Place{{Buffer: 1, Layout: result}}}
}
