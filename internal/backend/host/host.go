// Package host is where routines that are plain Go meet the drivers that run them.
//
// Such a routine may need a large library, which a program that never uses it should not link.
// So a driver lists the routines by [Names], and the package that has the code hands it to [Provide]
// when it is initialised. This package may import what lies below internal/backend.
package host

import (
	"maps"
	"slices"
	"time"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/fault"
)

// Func carries out a routine on a whole batch. It writes every element of the results that are
// wanted; the others are zero Arrays. It may stop early once the team reports a cancellation.
type Func func(team Team, args, results []Array)

// Team is the threads that a driver lends to one call.
type Team interface {
	// Share calls work on stretches that together cover 0 to n, perhaps at the same time, and waits for them.
	// Each is an estimate of the time for one index. Work may call Share too.
	//
	// It reports false if the call has been cancelled. Some stretches may then have been skipped.
	Share(n int, each time.Duration, work func(from, to int)) bool
}

// routines has an entry for each host routine from the start. Go initialises packages in an order that
// a program cannot choose, so a device may be made, and list its routines, before their code is provided.
var routines = map[string]Func{
	kernel.Tridiagonal{}.Name(): nil,
	kernel.Bidiagonal{}.Name():  nil,
	kernel.Eig{}.Name():         nil,
}

var names = slices.Sorted(maps.Keys(routines))

// Names returns the names of the host routines, which the caller must not change.
func Names() []string { return names }

// Provide gives one of the routines its code. Only an init function may call it.
func Provide(r kernel.Routine, f Func) { routines[r.Name()] = f }

// Find returns the code of a routine.
func Find(r kernel.Routine) (Func, error) {
	if f := routines[r.Name()]; f != nil {
		return f, nil
	}
	return nil, fault.New(fault.Unsupported, "the program cannot %s unless it imports package linalg", r.Name())
}
