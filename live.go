package weft

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weft/weft/internal/sys/fault"
)

// LiveArrays returns the arrays on d, or on any device if d is nil, that are
// reachable and have not been freed, the largest first. Each view counts as an
// array. The runtime keeps none of them alive, but the result does.
//
// It is for finding leaks: it runs the garbage collector.
func (rt *Runtime) LiveArrays(d *Device) []*Array {
	if !rt.isOpen() {
		return nil
	}
	arrays := slices.DeleteFunc(rt.shared.arrays.All(), func(x *Array) bool {
		return d != nil && x.rt.device != d || errors.Is(x.rt.device.Err(), ErrClosed)
	})
	slices.SortFunc(arrays, func(x, y *Array) int {
		return cmp.Or(cmp.Compare(y.layout.Bytes(), x.layout.Bytes()), cmp.Compare(x.rt.device.ID(), y.rt.device.ID()),
			cmp.Compare(x.layout.Key, y.layout.Key))
	})
	return arrays
}

// CountLiveArrays returns the number of [Runtime.LiveArrays].
func (rt *Runtime) CountLiveArrays(d *Device) int { return len(rt.LiveArrays(d)) }

// PrintLiveArrays writes a line with the device, type, shape and size of each of
// [Runtime.LiveArrays], and after it the array's values if they are asked for.
func (rt *Runtime) PrintLiveArrays(w io.Writer, d *Device, values bool) error {
	if w == nil {
		return blame("print_live_arrays", fault.New(fault.Argument, "the writer is nil"))
	}
	for _, x := range rt.LiveArrays(d) {
		text := fmt.Sprintf("%v %v %v %s\n", x.rt.device, x.layout.Type, x.layout.Shape, fault.Bytes(x.layout.Bytes()))
		if values {
			text += x.String() + "\n"
		}
		if _, err := io.WriteString(w, text); err != nil {
			return blame("print_live_arrays", err)
		}
	}
	return nil
}
