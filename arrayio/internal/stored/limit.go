package stored

import (
	"github.com/weft/weft"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/sys/hostmem"
)

// MemoryLimit returns the size that the arrays on rt's default device cannot exceed.
func MemoryLimit(rt *weft.Runtime) int64 {
	switch d := rt.DefaultDevice(); {
	case d == nil:
		return hostmem.Budget()
	case d.Kind() == hal.CPU:
		return min(d.Allocator().Stats().Limit, hostmem.Budget())
	default:
		return d.Allocator().Stats().Limit
	}
}
