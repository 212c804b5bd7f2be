package weft

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/sys/fault"
)

// Donate marks x as an argument whose storage the call may reuse. The call checks
// all its arguments, and then consumes x: any later use of x is [ErrFreed]. Views
// and other handles on the same storage keep their values, since storage is
// reused only when nothing else holds it. One that was dropped without
// [Array.Free] goes on holding it, and so does a call that is still running.
//
// A result takes the storage if it has the same size in bytes, and is computed
// either after the last use of x or elementwise from it. Otherwise the profiler
// counts a missed donation.
//
// Donate itself changes nothing, and the mark means nothing to a view, to a read
// of the values, or inside a compiled function.
func (x *Array) Donate() *Array {
	if x.flaw() != nil || x.node != nil {
		return x.again("donate")
	}
	marked := &Array{rt: x.rt, layout: x.layout, offset: x.offset, ready: x.ready}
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

// launched returns the outcome of a call that consumed some arguments.
func launched(donated int, err error) error {
	if donated == 0 || err == nil {
		return err
	}
	return fmt.Errorf("%w; the donated arguments are gone", err)
}
