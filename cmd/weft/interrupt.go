package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/weft/weft/internal/sys/atomicfile"
)

const (
	// grace is how long work has to stop after Ctrl-C, and to save its tuning and its profile.
	grace = 700 * time.Millisecond
	// lastWords is how long leaving may then take, since standard error can block too.
	lastWords = 100 * time.Millisecond
)

// leaveSilently is for ranks other than 0, which would only repeat its message.
var leaveSilently atomic.Bool

// interruptible returns a context that Ctrl-C ends. Some work cannot heed one, such
// as a write to a full pipe or the planning of a huge program. So unless done is
// called soon afterwards, the process exits without it.
func interruptible() (ctx context.Context, done func()) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	finished := make(chan struct{})
	context.AfterFunc(ctx, func() {
		stop() // a second signal ends the process at once
		select {
		case <-finished:
		case <-time.After(grace):
			leave()
		}
	})
	return ctx, func() {
		close(finished)
		stop()
	}
}

func leave() {
	time.AfterFunc(lastWords, func() { os.Exit(statusFailure) })
	atomicfile.Abandon()
	if !leaveSilently.Load() {
		var erase string
		if _, ok := openScreen(os.Stderr); ok { // where a progress bar may be
			erase = "\r" + eraseLine
		}
		fmt.Fprintf(os.Stderr, "%sweft: %v\n", erase, errInterrupted)
	}
	os.Exit(statusFailure)
}
