package weft

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weft/weft/internal/sys/fault"
)

// Donate marks x as an argument whose storage the call may reuse. The call checks
// all its arguments, and then consumes x: any later use of x is [ErrFreed]. Views
// and other handles on the same storage keep their values, since storage is
// reused only when nothing else holds it. One that was dropped without
// [Array.Free] goes on holding it, and so does a call that is still running,
// unless that is queued on the same GPU.
//
// A result takes the storage if it has the same size in bytes, and is computed after
// the last use of x, or elementwise from it, or by an update such as [Array.SetAt].
// Otherwise the profiler counts a missed donation.
//
// Donate itself changes nothing, and the mark means nothing to a view, to a read
// of the values, or inside a compiled function.
func (x *Array) Donate() *Array {
	if x.flaw() != nil || x.node != nil {
		return x.again("donate")
	}
	marked := &Array{rt: x.rt, layout: x.layout, offset: x.offset}
	marked.donor.Store(x.owner())
	return marked
}

// owner returns the handle that holds x's storage, which is another if x came from Donate.
func (x *Array) owner() *Array {
	if donor := x.donor.Load(); donor != nil {
		return donor
	}
	return x
}

func (x *Array) isDonated() bool { return x.donor.Load() != nil }

// consume ends the donated handles among a call's arguments, all or none, and
// returns how many there were. The caller holds their values.
func (s *shared) consume(args []*Array) (donated int, err error) {
	if !slices.ContainsFunc(args, (*Array).isDonated) {
		return 0, nil
	}
	s.donating.Lock()
	defer s.donating.Unlock()
	var donors []*Array
	for i, x := range args {
		donor := x.donor.Load()
		if donor == nil {
			continue
		}
		for j, other := range args {
			if j != i && other.owner() == donor {
				return 0, fault.New(fault.Argument, "argument %d is donated, but is argument %d too", i, j)
			}
		}
		if donor.isFreed() {
			return 0, errFreed
		}
		donors = append(donors, donor)
	}
	for _, donor := range donors {
		donor.Free()
	}
	return len(donors), nil
}

// launched returns the error of a call, with a note if the call has consumed donated arguments.
func launched(donated int, err error) error {
	if donated == 0 || err == nil {
		return err
	}
	return fmt.Errorf("%w; the donated arguments are gone", err)
}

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
