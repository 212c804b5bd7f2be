package linalg

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/fault"
)

// configure returns a function's first operand and its optional config. If there
// are several configs, the operand is replaced by a failed array, whose error the op hands on.
func configure[C any](function string, a *weft.Array, configs []C) (_ *weft.Array, c C) {
	if len(configs) > 1 {
		return root.Fail(function, fault.New(fault.Argument, "it takes at most one %T, not %d", c, len(configs))), c
	}
	if len(configs) == 1 {
		c = configs[0]
	}
	return a, c
}
