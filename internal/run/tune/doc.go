// Package tune finds the fastest parameters for a kernel on a device, and remembers them.
//
// A kernel comes in as a [Subject], and [Tuner.Compile] returns an executable for it. If
// the tuner's [Context] has a [Record] for the kernel, it compiles with the recorded
// parameters. Otherwise it searches, by hill climbing:
//
//   - The driver proposes the neighbours of the best parameters so far, which are the
//     defaults at first.
//   - Each candidate is timed against the best, in alternating rounds, on scratch buffers.
//   - One that is clearly faster, and gives the same results as the default, becomes the
//     best.
//   - When the candidates or the budget run out, the best must beat the default once more.
//
// For example, if a tile of 32 is the default, the driver may propose 16 and 64. If 64
// wins, its neighbour 128 is tried next, and the search ends when that loses.
//
// Records can be saved to a [File] that several processes share. A [Stack] holds the tuners
// of one runtime.
//
// Of weft's packages it may import hal and those in internal/backend, internal/ir and
// internal/sys.
package tune
