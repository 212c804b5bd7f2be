package weft

import "github.com/weft/weft/internal/front/ops"

// ReLU returns the greater of x and 0, in the type of x. NaN stays NaN.
func (x *Array) ReLU() *Array { return apply(ops.ReLU, x) }

// Sigmoid returns 1/(1 + e⁻ˣ), within 4 ULP even where that is tiny.
func (x *Array) Sigmoid() *Array { return apply(ops.Sigmoid, x) }

// GELU returns x(1 + erf(x/√2))/2, within 6 ULP even far into the negative tail.
func (x *Array) GELU() *Array { return apply(ops.GELU, x) }

// GELUTanh returns the common approximation of GELU, x(1 + tanh u)/2 with u =
// √(2/π)(x + 0.044715x³). It is within 4 ULP of that formula for x ≥ 0, and 4 +
// 8|u| below.
func (x *Array) GELUTanh() *Array { return apply(ops.GELUTanh, x) }
