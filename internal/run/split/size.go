package split

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// SetAxes sets the job's In and Length from the axes that the user gave for the arguments,
// and Out too if the user gave none for the results.
func (j *Job) SetAxes(given []int) (err error) {
	j.In = make([]int, len(j.Args))
	first := -1
	for i, arg := range j.Args {
		axis := 0
		if len(given) > 0 {
			if axis, err = layout.AxisFor("InputAxes", given, i, len(j.Args)); err != nil {
				return err
			}
		}
		if j.In[i] = axis; axis == graph.NoAxis {
			continue
		}
		if j.In[i], err = layout.Axis(axis, len(arg.Shape)); err != nil {
			return fmt.Errorf("argument %d: %w", i, err)
		}
		length := arg.Shape[j.In[i]]
		if first < 0 {
			first, j.Length = i, length
		} else if length != j.Length {
			return fault.New(fault.Shape, "argument %d has length %d, but argument %d has %d", first, j.Length, i, length)
		}
		if len(j.Out) == 0 {
			j.Out = []int{axis}
		}
	}
	if first < 0 {
		return fault.New(fault.Argument, "there is no argument to cut into chunks")
	}
	return nil
}

// Sizing is what decides the length of a job's chunks: Size, or else Factor, or else Free.
type Sizing struct {
	Size   int      // the length, or 0
	Max    int      // a bound on the length where Size is 0, or 0
	Factor *float64 // the device's split factor, or nil
	Free   int64    // the bytes that are free on the device
}

// choose returns the length of the chunks, and whether it fitted that to a share of the
// free memory by asking what each length would need.
func (s Sizing) choose(length int, share float64, need func(n int) (int64, error)) (n int, fitted bool, err error) {
	most := cmp.Or(s.Max, max(length, 1))
	switch {
	case s.Size > 0:
		return min(s.Size, length), false, nil
	case s.Factor != nil:
		return int(min(1+math.RoundToEven(float64(most-1)*(*s.Factor)), float64(length))), false, nil
	}
	n, err = Fit(min(most, length), int64(share*float64(s.Free)), need)
	return n, true, err
}

// Start plans the call's first chunks. It reports whether it fitted their length to the
// memory, in which case [Call.Run] may shrink them.
func (c *Call) Start(ctx context.Context, s Sizing) (fitted bool, err error) {
	const share = 7.0 / 8 // the rest allows for rounded sizes and kernels' workspaces
	size, fitted, err := s.choose(c.Job.Length, share, func(n int) (int64, error) { return c.Need(ctx, n) })
	if err != nil {
		return false, err
	}
	return fitted, c.Plan(ctx, size)
}
