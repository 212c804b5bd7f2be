// Package meter stops long work on the Go heap, such as compiling, when its context
// ends or before the process runs out of memory.
//
// It may import the rest of sys.
package meter

import (
	"context"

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
