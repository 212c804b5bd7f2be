// Package weft is an array runtime. It fuses array code into native kernels in
// microseconds and runs them on the devices that it finds.
//
//	rt, err := weft.Open()
//	if err != nil { ... }
//	defer rt.Close()
//
//	affine := weft.JIT(rt, func(x, w, b *weft.Array) *weft.Array {
//		return w.MatMul(x).Add(b).Tanh()
//	})
//	out, err := weft.ToSlice[float32](affine(x, w, b))
//
// # Arrays
//
// An [Array] is immutable and safe to share between goroutines. Its ops follow
// NumPy 2: they broadcast, promote types, treat Go numbers as weak scalars and
// take negative axes. Integers wrap, integer division by zero gives 0, and a
// float becomes an integer by saturating, with NaN as 0. Elements may be
// complex. Packages linalg and fft have linear algebra and Fourier transforms.
//
// # Errors
//
// An op that fails returns an array that carries the error, and every op on
// that array passes it on. So a chain of ops needs one check, at its end:
// [Array.Err], [Array.Wait], [ToSlice], [Item] or [CopyTo]. The error is an
// [*Error], and matches one of the Err variables with [errors.Is].
//
// # Compiling
//
// An op outside a compiled function runs at once, as a kernel of its own. [JIT]
// and [Compile] record a function's ops and fuse them, so that intermediate
// arrays need no memory. That includes ops on the arrays that the function closes
// over. Compiling never changes an elementwise result. [Scan], [While] and [Cond] are
// the loops and the branch of compiled code. Package tree compiles and differentiates
// functions of structs, slices and maps of arrays.
//
// # Beyond one call
//
// [Grad] and [Jacobian] differentiate a function, [VMap] applies it to each member of a
// batch, [PMap] runs it on several devices at once, and [Split] runs it on chunks of
// arguments that are too large for one. A [Reduction] is a kernel of your own.
// [Runtime.Optimize] tunes kernels, and [Runtime.Profile] times them.
//
// # Go's own values
//
// [FromSlice], [FromNested] and [FromImage] copy data in, and [ToSlice], [ToNested] and
// [ToImage] copy it out. On a CPU, [Borrow], [View] and [Program.CallInto] copy nothing.
// Arrays work with packages fmt, slog and json, and [Runtime.Stats] suits expvar.
//
// # Memory
//
// The collector frees an array's memory. [Array.Free] does so sooner, which lets
// the next op reuse memory that is still in cache. A request that does not fit
// is [ErrOutOfMemory], and the process lives.
package weft
