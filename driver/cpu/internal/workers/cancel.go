package workers

import (
	"context"
	"runtime"
	"time"
)

// Cancellation tells tasks whether their context has ended. The zero value never has.
type Cancellation struct {
	done     <-chan struct{}
	deadline time.Time
}

// CancellationOf returns that of ctx. For work that is not long, it ignores the
// deadline and waits for the context to end by itself, which saves reading the clock.
func CancellationOf(ctx context.Context, long bool) Cancellation {
	c := Cancellation{done: ctx.Done()}
	if long && c.done != nil {
		c.deadline, _ = ctx.Deadline()
	}
	return c
}

// Happened reports whether the context has ended.
func (c *Cancellation) Happened() bool {
	if c.done == nil {
		return false
	}
	if !c.deadline.IsZero() && time.Until(c.deadline) < 0 {
		// While tasks keep every core busy, the context's timer can be 20 ms late. Let it run.
		runtime.Gosched()
	}
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}
