package cpu

import (
	"cmp"
	"context"
	"slices"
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

var errClosing = fault.New(fault.Closed, "the device was closed while a loop was running")

// mayStream reports whether stores to argument i should bypass the caches. They must be aligned for that. And
// in an update in place they only do harm, because the loads have already brought each line into the cache.
func mayStream(args []driver.Region, i int) bool {
	start := func(a driver.Region) uintptr {
		return uintptr(unsafe.Pointer(unsafe.SliceData(a.Host))) + uintptr(a.Offset)
	}
	for j, other := range args {
		if j != i && start(other) == start(args[i]) {
			return false
		}
	}
	return start(args[i])%64 == 0
}

// launch runs the kernel until it ends, ctx does, or closing is set, unless that is nil.
func (e *executable) launch(ctx context.Context, closing *atomic.Bool, args []driver.Region, params []uint64) (err error) {
	if slices.ContainsFunc(e.streamed, func(i int) bool { return !mayStream(args, i) }) {
		if e, err = e.unstreamed(); err != nil {
			return err
		}
	}
	l := launches.Get().(*launch)
	l.executable, l.args, l.params, l.closing = e, args, params, closing
	for i := 0; i < len(e.stages) && !l.stopped.Load(); i++ {
		l.stage = &e.stages[i]
		estimate := time.Duration(min(l.stage.Cost/instructionsPerNanosecond, float64(time.Hour)))
		l.cancellation = workers.CancellationOf(ctx, estimate > time.Millisecond)
		if tasks := l.stage.Tasks(); tasks > 1 {
			l.job.Most = l.stage.Threads
			l.job.Run(tasks, estimate)
		} else {
			l.own.begin(l)
			l.own.do(0)
			l.own.end()
		}
	}
	if l.stopped.Load() {
		l.stopped.Store(false)
		err, l.badIndex = cmp.Or(context.Cause(ctx), l.badIndex, errClosing), nil
	}
	l.executable, l.stage, l.args, l.params, l.closing, l.cancellation = nil, nil, nil, nil, nil, workers.Cancellation{}
	launches.Put(l)
	return err
}

// launch is what the goroutines that run a kernel share.
type launch struct {
	*executable
	stage  *plan.Stage
	args   []driver.Region
	params []uint64

	cancellation workers.Cancellation
	closing      *atomic.Bool

	job      workers.Job
	stopped  atomic.Bool // by cancellation, closing or a failed check
	badIndex error       // set by the goroutine whose check stopped it
	own      *thread     // for stages that have one task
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
	if l.cancellation.Happened() || l.closing != nil && l.closing.Load() {
		l.stopped.Store(true)
	}
	return !l.stopped.Load()
}
