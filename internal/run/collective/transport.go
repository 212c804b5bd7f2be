package collective

import (
	"context"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/run/exec"
)

// Transport carries exchanges among a group's replicas, of which this process may have only some.
type Transport interface {
	// Replicas returns the number of replicas in all processes, and the index of the first one
	// in this process.
	Replicas() (size, first int)
	// Begin starts a call, once every process has stated the same intent.
	Begin(ctx context.Context, intent Intent) (Turn, error)
	// End must follow each Begin that succeeded. It takes the call's failure, if any, and
	// returns the error to report.
	End(err error) error
	// Exchange carries out a collective. It takes a dense value for each of this process's
	// replicas, which the caller still owns, and returns a value that each replica's device
	// can read. The results may share memory with each other and with the inputs, and need not
	// be ready yet.
	Exchange(ctx context.Context, c *graph.Collective, values []exec.Value) ([]exec.Value, error)
	// Vote waits for every process to reach a loop or a branch, and reports whether they
	// have all found the same value for its condition.
	Vote(ctx context.Context, holds bool) (unanimous bool, err error)
	// Direct reports whether the replicas can read each other's memory. Nothing is then sent,
	// so packing small exchanges together gains nothing.
	Direct() bool
}

// Intent is what a process is about to run, or why it cannot.
type Intent struct {
	Program *Program
	// Common is a digest of the values that must be the same in every process. See [LocalResults].
	Common uint64
	Err    error
}

// Turn is a call that the processes have agreed on.
type Turn struct {
	Number uint64 // unique to the call, and the same in every process; 0 if there is only one
	Alike  bool   // every process had the same Intent.Common
}
