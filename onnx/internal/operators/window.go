package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
)

// This file places the sliding windows of convolutions, pools and Col2Im.

// windows has the attributes that convolutions and pools share. Each list is nil, or has a value for each spatial axis.
type windows struct {
	kernel, strides, dilations []int
	pads                       []int // those before each axis, and then those after
	autoPad                    string
}

func readWindows(n *node) windows {
	w := windows{n.Ints("kernel_shape"), n.Ints("strides"), n.Ints("dilations"), n.Ints("pads"), n.String("auto_pad", "")}
	if w.autoPad != "" { // which some exporters write for the default
		n.Choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
	}
	if !areExtents(1, w.kernel, w.strides, w.dilations) || !areExtents(0, w.pads) {
		n.Failf("a length, a stride, a dilation or a pad is out of range")
	}
	return w
}

// placement is windows for one input, with every list filled in.
type placement struct {
	kernel, strides, dilations, before, after []int
}

// place lays windows over an input of shape (batch, channels, ...). The kernel is the filters' shape, or nil for a pool.
func (w windows) place(c *call, input, kernel []int) placement {
	rank := spatialRank(c, input)
	list := func(name string, stated []int, otherwise, n int) []int {
		if len(stated) == 0 {
			return slices.Repeat([]int{otherwise}, n)
		} else if len(stated) != n {
			c.Failf(weft.ErrShape, "%s is %v, which does not suit an input of shape %v", name, stated, layout.Shape(input))
		}
		return slices.Clone(stated)
	}
	if kernel == nil {
		kernel = w.kernel
	} else if len(w.kernel) > 0 && !slices.Equal(w.kernel, kernel) {
		c.Failf(weft.ErrShape, "kernel_shape is %v, but the filters have %v", w.kernel, kernel)
	}
	pads := list("pads", w.pads, 0, 2*rank)
	p := placement{list("the kernel's shape", kernel, 1, rank), list("strides", w.strides, 1, rank), list("dilations", w.dilations, 1, rank), pads[:rank], pads[rank:]}
	for i, n := range input[2:] {
		checkedSize(c, p.kernel[i], p.dilations[i])
		total := max((n-1)/p.strides[i]*p.strides[i]+p.extent(i)-n, 0)
		switch w.autoPad {
		case "VALID":
			p.before[i], p.after[i] = 0, 0
		case "SAME_UPPER":
			p.before[i], p.after[i] = total/2, total-total/2
		case "SAME_LOWER":
			p.before[i], p.after[i] = total-total/2, total/2
		}
	}
	return p
}

// extent returns the length of a dilated window along one spatial axis.
func (p placement) extent(i int) int { return (p.kernel[i]-1)*p.dilations[i] + 1 }

// count returns how many windows fit along a spatial axis of length n. With ceils, a
// last one may hang over the end, unless it would start in the padding there.
func (p placement) count(c *call, i, n int, ceils bool) int {
	room := p.before[i] + n + p.after[i] - p.extent(i)
	if ceils {
		room += p.strides[i] - 1
	}
	if room < 0 {
		c.Failf(weft.ErrShape, "a window that spans %d does not fit a length of %d with pads of %d and %d", p.extent(i), n, p.before[i], p.after[i])
	}
	last := room / p.strides[i]
	if ceils && last*p.strides[i] >= p.before[i]+n {
		return last
	}
	return last + 1
}

// counts is count for each spatial axis, without ceils.
func (p placement) counts(c *call, size []int) (counts []int) {
	for i, n := range size {
		counts = append(counts, p.count(c, i, n, false))
	}
	return counts
}

// positions returns where each element of each window is along a spatial axis, counted from the start of the
// padding. The result broadcasts to the kernel's shape followed by the counts of windows.
func (p placement) positions(c *call, i int, counts []int) *array {
	rank := len(counts)
	within := positionsAlong(c, p.kernel[i], i, 2*rank).Mul(p.dilations[i])
	return within.Add(positionsAlong(c, counts[i], rank+i, 2*rank).Mul(p.strides[i]))
}

// covered returns the length that n windows span along a spatial axis, with the padding.
func (p placement) covered(c *call, i, n int) int {
	checkedSize(c, n, p.strides[i])
	return (n-1)*p.strides[i] + p.extent(i)
}
