package naive

import "github.com/weft/weft/internal/ir/kernel"

// Validate is [kernel.Kernel.Check].
func Validate(k *kernel.Kernel) error { return k.Check() }
