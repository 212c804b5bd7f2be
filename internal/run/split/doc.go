// Package split runs a function on chunks of its arguments, so that a call need not fit in
// memory at once. It is what Split runs on.
//
// A [Job] comes in, which says how the arguments are cut and how the chunks' results are
// combined. [Cuts] divides its length: 10 rows in chunks of 4 are two chunks of 4 and one
// of 2. The function is traced once for each distinct length. What goes out is either a
// [Loop], which becomes one node of a caller's graph, or the results of a [Call], which
// runs the chunks one by one and fetches the next while the current one runs. [Fit] chooses
// a chunk size for the memory that is free.
//
// Of weft's packages it may import exec, hal, and those in internal/front,
// internal/transform, internal/lower, internal/ir and internal/sys.
package split
