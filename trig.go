package weft

import "github.com/weft/weft/internal/front/ops"

// Sin returns the sine of x, which is in radians. It is accurate for every finite
// x, but slower beyond 2^32 in float64 and 2^20 in the other types.
func (x *Array) Sin() *Array { return apply(ops.Sin, x) }

// Cos returns the cosine of x, which is in radians. Its range is that of [Array.Sin].
func (x *Array) Cos() *Array { return apply(ops.Cos, x) }

// Tan returns the tangent of x, which is in radians. Its range is that of [Array.Sin].
func (x *Array) Tan() *Array { return apply(ops.Tan, x) }
