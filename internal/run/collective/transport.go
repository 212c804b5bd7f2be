// Package collective runs a plan on several devices at once, with exchanges between them.
//
// One goroutine takes all the replicas through the plan's phases. No replica ever
// waits for another except through the semaphores of work that has been submitted,
// so calls on groups that overlap cannot deadlock.
package collective

import (
	"context"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/run/exec"
)

// Transport carries exchanges among a group's replicas, of which this process may have only some.
type Transport interface {
	// Replicas returns their number in all, and the index of this process's first.
	Replicas() (size, first int)
	// Begin starts a call, once every process has said that it intends the same.
	Begin(ctx context.Context, intent Intent) (Turn, error)
	// End follows each Begin that succeeded. It takes the call's failure, if any, and returns what to report.
	End(err error) error
	// Exchange takes a dense value for each of the process's replicas, which stay the
	// caller's, and returns one that each replica's device can read. Those may share
	// memory with each other and with the values given, and need not be ready yet.
	Exchange(ctx context.Context, c *graph.Collective, values []exec.Value) ([]exec.Value, error)
	// Direct reports whether the replicas read each other's memory. Nothing then
	// travels, so nothing is gained by packing small exchanges into one.
	Direct() bool
}

// Intent is what a process is about to run, or why it cannot.
type Intent struct {
	Program *Program
	// Common is a digest of values that the processes are expected to have in common.
	Common uint64
	Err    error
}

// Turn is a call that the processes have agreed on.
type Turn struct {
	Number uint64 // which is the same in each, and no other call's; 0 if there is only one process
	Alike  bool   // their digests were equal
}
