package driver

import "github.com/weft/weft/internal/backend/event"

// Script is a reusable sequence of launches over a table of buffers: first the
// caller's, then the script's own, which are allocated for each run.
type Script struct {
	Launches []Launch
	Sizes    []int64 // of its own buffers, in bytes
	Results  int     // how many of those, from the first, outlive the run
}

// Launch is one kernel of a script.
type Launch struct {
	Executable Executable
	Args       []Arg
	Params     []int       // which of the run's scalars it takes
	Event      event.Event // what a profiler is told, less the time and place
}

// Arg is a position in one of a script's buffers.
type Arg struct {
	Slot   int
	Offset int64 // in bytes
}

// Binding is one of hal's buffers from a byte offset on.
type Binding[B any] struct {
	Buffer *B
	Offset int64
}

// Key opens hal.Internal. No other module can make one.
type Key struct{ _ struct{} }
