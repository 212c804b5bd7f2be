package cpu

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/driver/cpu/internal/workers"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/fault"
)

// instructionsPerNanosecond turns a plan's cost into a time, roughly.
const instructionsPerNanosecond = 4

var errIndex = fault.New(fault.Index, "an index is out of range")

func (e *executable) launch(ctx context.Context, args []driver.Region, params []uint64) (err error) {
	for _, i := range e.streamed {
		if a := args[i]; (uintptr(unsafe.Pointer(&a.Host[0]))+uintptr(a.Offset))%64 != 0 {
			if e, err = e.unaligned(); err != nil {
				return err
			}
			break
		}
	}
	l := launches.Get().(*launch)
	l.executable, l.args, l.params, l.done = e, args, params, ctx.Done()
	for i := 0; i < len(e.stages) && !l.stopped.Load(); i++ {
		l.stage = &e.stages[i]
		if tasks := l.stage.Tasks(); tasks > 1 {
			l.job.Most = l.stage.Threads
			l.job.Run(tasks, time.Duration(l.stage.Cost/instructionsPerNanosecond))
		} else {
			l.own.begin(l)
			l.own.do(0)
			l.own.end()
		}
	}
	if l.stopped.Load() {
		l.stopped.Store(false)
		if err = context.Cause(ctx); err == nil {
			err = errIndex
		}
	}
	l.executable, l.stage, l.args, l.params, l.done = nil, nil, nil, nil, nil
	launches.Put(l)
	return err
}

// launch is what the goroutines that run a kernel share.
type launch struct {
	*executable
	stage  *plan.Stage
	args   []driver.Region
	params []uint64
	done   <-chan struct{}

	job     workers.Job
	stopped atomic.Bool // by cancellation or a failed check
	own     *thread     // for stages that have one task
}

var launches = sync.Pool{New: func() any {
	l := &launch{own: new(thread)}
	l.job.Work = l.work
	return l
}}

func (l *launch) work(c workers.Cursor) {
	t := threads.Get().(*thread)
	t.begin(l)
	for task, ok := c.Next(); ok && t.do(task); {
		task, ok = c.Next()
	}
	t.end()
	threads.Put(t)
}

// proceeds reports whether the launch should go on.
func (l *launch) proceeds() bool {
	if l.done != nil {
		select {
		case <-l.done:
			l.stopped.Store(true)
		default:
		}
	}
	return !l.stopped.Load()
}
