package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
)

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
	const most = 1 << 30 // so that their products cannot overflow
	if slices.ContainsFunc(slices.Concat(w.kernel, w.strides, w.dilations), func(n int) bool { return n < 1 || n > most }) ||
		slices.ContainsFunc(w.pads, func(n int) bool { return n < 0 || n > most }) {
		n.Failf("a length, a stride, a dilation or a pad is out of range")
	}
	return w
}

// placed is windows for one input, with every list filled in.
type placed struct {
	kernel, strides, dilations, before, after []int
}

// place lays windows over an input of shape (batch, channels, ...). The kernel is the filters' shape, or nil for a pool.
func (w windows) place(c *call, input, kernel []int) placed {
	rank := len(input) - 2
	if rank < 1 || rank > 3 {
		c.Failf(weft.ErrUnsupported, "the input must have a batch, channels and 1 to 3 spatial axes, but has shape %v", layout.Shape(input))
	}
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
	p := placed{list("the kernel's shape", kernel, 1, rank), list("strides", w.strides, 1, rank), list("dilations", w.dilations, 1, rank), pads[:rank], pads[rank:]}
	for i, n := range input[2:] {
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
func (p placed) extent(i int) int { return (p.kernel[i]-1)*p.dilations[i] + 1 }
