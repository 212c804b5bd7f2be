package driver

import "github.com/weft/weft/internal/backend/event"

// Script is a reusable sequence of launches over a table of buffers: first the
// caller's, then the script's own, which are allocated for each run.
type Script struct {
	Launches []Launch
	Sizes    []int64 // of its own buffers, in bytes
	Results  int     // how many of those, from the first, outlive the run
}

// Launch is one kernel of a script, or one loop or branch.
type Launch struct {
	Executable Executable
	Control    *Control // in place of an executable
	Args       []Arg
	Params     []int       // which of the run's scalars it takes
	Literals   []uint64    // the bits of the scalars that it takes after those
	Event      event.Event // what a profiler is told, less the time and place
}

// Control is a loop or a branch. The launches in it have the Args of its own launch as their table.
type Control struct {
	// Blocks has a loop's body, or the two sides of a branch. The first side runs if
	// the Bool at the first argument is true, and else the second.
	Blocks []Block
	// Steps is 1 for a branch. If it is negative, the loop runs while that Bool is true.
	Steps int
	// Advance gives the bytes by which the first arguments move on after each step.
	Advance []int64
}

// IsBranch reports whether c runs one of two blocks.
func (c *Control) IsBranch() bool { return len(c.Blocks) > 1 }

// IsWhile reports whether c is a loop with no count.
func (c *Control) IsWhile() bool { return c.Steps < 0 }

// Block is the launches of one step.
type Block struct {
	Launches []Launch
	Swaps    []Swap
}

// Swap is a carry that each step writes to a spare buffer. The two then change places in the
// table. After the last step the value is copied, if need be, to the buffer that it began in.
type Swap struct {
	Carry, Spare int
	Bytes        int64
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
