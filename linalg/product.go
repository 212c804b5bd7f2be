package linalg

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
)

// MultiDot returns the product of 2 to 64 matrices, multiplied in the order that takes the least arithmetic.
// The first may be a vector, which is a row, and the last one that is a column. It takes no batches, and
// its types are those of [weft.Array.MatMul].
func MultiDot(matrices ...*weft.Array) *weft.Array { return apply(ops.MultiDot, matrices...) }
