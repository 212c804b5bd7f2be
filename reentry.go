package weft

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/sys/cache"
	"github.com/weft/weft/internal/sys/fault"
)

// A function may call its own compiled form. Go cannot tell such a call from one
// on an unrelated goroutine, so two limits keep it from hanging or overflowing
// the stack.
const (
	// maxRuns bounds the unfinished runs of one function's body.
	maxRuns = 10_000

	// patience is how long a call waits for a trace that another call has
	// begun. That may be its own caller, so it then traces for itself.
	patience = 2 * time.Second
)

// reentry follows the runs of a function's body. Its flags last until none is left.
type reentry struct {
	runs      atomic.Int32
	runaway   atomic.Bool // maxRuns was exceeded
	impatient atomic.Bool // a call has run out of patience
}

var (
	errRunaway   = fault.New(fault.Unsupported, "the function calls itself more than %d deep", maxRuns)
	errImpatient = fault.New(fault.Tracer, "another call is still tracing the function")
)

// run calls the function's body.
func (f *function) run(args ...*Array) []*Array {
	if f.runs.Add(1) > maxRuns {
		f.runaway.Store(true)
	}
	defer func() {
		if f.runs.Add(-1) == 0 {
			f.runaway.Store(false)
			f.impatient.Store(false)
		}
	}()
	if f.runaway.Load() {
		return []*Array{failed(f.name, errRunaway)}
	}
	return f.body(args...)
}

// traceOnce returns the plan for key. Concurrent callers share one call of trace.
func traceOnce[P any](ctx context.Context, f *function, traces *cache.Cache[P], key string, trace func() (P, error)) (P, error) {
	wait := patience
	if f.impatient.Load() {
		wait = 0
	}
	ctx, cancel := context.WithTimeoutCause(ctx, wait, errImpatient)
	defer cancel()
	plan, err := traces.Load(ctx, key, trace)
	if err != errImpatient { //nolint:errorlint // it is never wrapped
		return plan, err
	}
	f.impatient.Store(true)
	return trace()
}
