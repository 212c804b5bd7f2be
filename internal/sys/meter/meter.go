// Package meter stops long work on the Go heap, such as compiling, when its context
// ends or before the process runs out of memory.
//
// It may import the rest of sys.
package meter

import (
	"context"
	"reflect"

	"github.com/weft/weft/internal/sys/hostmem"
)

// interval is the units of work between checks. Less work than that is never refused memory.
const interval = 256

// Meter counts units of work, each about a microsecond long. It has one user at a time.
type Meter struct {
	ctx     context.Context
	pending int // units since the last check
}

// New returns a meter for work that ctx governs.
func New(ctx context.Context) *Meter { return &Meter{ctx: ctx} }

// Spend counts some units, and returns an error if the work must stop.
func (m *Meter) Spend(units int) error {
	if m.pending += units; m.pending < interval {
		return nil
	}
	m.pending = 0
	if m.ctx.Err() != nil {
		return context.Cause(m.ctx)
	}
	return hostmem.CheckHeap(0)
}

// Reserve returns an error if the heap has no room for a slice of n elements. A meter
// notices many small objects in time, but one long slice could take all that is left.
func Reserve[T any](n int) error {
	if size := int64(n) * int64(reflect.TypeFor[T]().Size()); size > 1<<20 {
		return hostmem.CheckHeap(size)
	}
	return nil
}
