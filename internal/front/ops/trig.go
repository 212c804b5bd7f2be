package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// The functions of an angle in radians.
var (
	Sin = primitive(kernel.Sin, promoted, dtype.ToFloat)
	Cos = primitive(kernel.Cos, promoted, dtype.ToFloat)
	Tan = primitive(kernel.Tan, promoted, dtype.ToFloat)
)
