// Package linalg solves linear systems and factorises matrices. It follows the names and
// defaults of NumPy's numpy.linalg.
//
// The plain products of numpy.linalg are methods of an array: [weft.Array.MatMul], [weft.Array.Cross], [weft.Array.Outer],
// [weft.Array.VecDot] and [weft.Array.TensorDot]. So are [weft.Array.Diagonal], [weft.Array.Trace] and [weft.Array.MatrixTranspose].
//
// # Batches
//
// The last two axes of an array are the rows and columns of a matrix. Any axes before those
// are a batch, and the batches of two operands broadcast. Every function works eagerly, and under
// [weft.JIT], [weft.Grad], [weft.VMap] and [weft.Scan].
//
// # Types
//
// Float32, Float64, Complex64 and Complex128 are computed in their own precision, but for [Lstsq] and [Eig]. Integers and
// bools count as Float64, as in NumPy. Float16 and BFloat16 are refused with [weft.ErrDType].
//
// # Errors
//
// As with any op, a failure is carried by the results. A wrong shape or type shows at once, in
// [weft.Array.Err]. A fault in a matrix's values shows when a result is read or waited for. It matches
// one of this package's errors, and its text has the matrix's row-major position in the batch.
package linalg
