// Package lang runs array programs that are written as NumPy-style text.
//
//	d = sum((x[:, None, :] - y[None, :, :]) ** 2, axis=2)
//	argmin(d, axis=1), min(d, axis=1)
//
// [Parse] reads such text as a [Script], and [Script.Compile] makes that one
// fused weft program. The text is never passed to an interpreter: its for and while loops
// are compiled too, and it reaches nothing but its inputs. The page docs/cli.md defines it,
// and docs/arrays.md lists its functions.
//
// Numbers, shapes and tuples are static: they are worked out while the script is
// traced, so they can be lengths and axes, and they are weak beside arrays.
//
// Where a shape depends on values, as in x[x > 0] or unique(x), the program is cut into pieces that are
// each compiled. That is an error inside a loop, on chunks, on a group and on the tracers of a
// caller's function, where such a call must state its size=.
//
// A while loop may never end. The context of the call stops it.
//
// [ElementwiseKernel] and [ReductionKernel] make kernels of text that says what
// happens to single elements. The page docs/kernels.md describes them.
//
// A mistake in the text is an [*Error], which gives its line and column.
//
// # Limits
//
// The text may have [MaxText] bytes, expressions may nest 200 deep, and a number
// may have 1000 characters. Static integers are exact up to 4096 bits. A script
// may handle 2,097,152 items of lists and tuples in all, and a list that holds
// arrays may have 1024 items. One call may join or return 65,536 arrays. Loops may nest
// 20 deep, and each may carry 1024 arrays and numbers. A program may be cut 256 times. Beyond a
// limit the error is [weft.ErrUnsupported].
package lang

// MaxText is the most bytes that a script can have.
const MaxText = 1 << 20

const (
	maxNesting      = 200
	maxNumberLength = 1000
	maxIntegerBits  = 4096
	maxItems        = 1 << 21
	maxStacked      = 1024
	maxSubscripts   = 3000
	maxKernelText   = 1 << 16
	maxParameters   = 256
	maxParts        = 1 << 16
	maxLoops        = 20
	maxPeeled       = 16 // steps that run before a loop, until its variables keep their forms
	maxTraced       = 1 << 17
)
