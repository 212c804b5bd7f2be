package cpu

import (
	"context"
	"slices"
	"time"

	"github.com/weft/weft/driver/cpu/internal/workers"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/host"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

// hostCall is the executable of a routine that is written in Go.
type hostCall struct {
	call *kernel.Call
	run  host.Func
}

func compileHostCall(call *kernel.Call) (driver.Executable, error) {
	run, err := host.Find(call.Routine)
	if err != nil {
		return nil, err
	}
	return &hostCall{call, run}, nil
}

func (*hostCall) Describe() string { return "host routine" }

// Workspace is 0, since the routine takes its scratch memory from Go's heap.
func (*hostCall) Workspace() int64 { return 0 }

func (h *hostCall) launch(ctx context.Context, regions []driver.Region) error {
	layouts := slices.Concat(h.call.Args, h.call.Results)
	arrays := make([]host.Array, len(layouts))
	for i, l := range layouts {
		if l != nil {
			arrays[i] = host.Array{Type: l.Type, Shape: l.Shape, Data: regions[0].Host[regions[0].Offset:][:l.Bytes()]}
			regions = regions[1:]
		}
	}
	t := &team{workers.CancellationOf(ctx, true)}
	h.run(t, arrays[:len(h.call.Args)], arrays[len(h.call.Args):])
	if t.Happened() {
		return context.Cause(ctx)
	}
	return nil
}

// team lends the workers to a host routine.
type team struct{ workers.Cancellation }

// Share implements [host.Team].
func (t *team) Share(n int, each time.Duration, work func(from, to int)) bool {
	const taskTime = 20 * time.Microsecond // long enough to hide what taking a task costs
	perTask := int(max(taskTime/max(each, 1), 1))
	if n <= perTask {
		work(0, n)
		return !t.Happened()
	}
	job := workers.Job{Work: func(c workers.Cursor) {
		for task, ok := c.Next(); ok && !t.Happened(); task, ok = c.Next() {
			work(task*perTask, min((task+1)*perTask, n))
		}
	}}
	job.Run(intmath.CeilDiv(n, perTask), time.Duration(n)*each)
	return !t.Happened()
}
