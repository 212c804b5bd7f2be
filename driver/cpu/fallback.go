package cpu

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/pages"
)

// fallback is a kernel that runs only after its quick form has failed a check, which few
// inputs cause. It is compiled the first time that happens.
type fallback struct {
	buffers    int
	executable func() (*executable, error)
}

// fallbackPartials keeps a fallback's workspace small, because no plan has set memory aside for it.
const fallbackPartials = 1 << 14

func newFallback(k *kernel.Kernel, b *vec.Backend) *fallback {
	return &fallback{len(k.Buffers), sync.OnceValues(func() (*executable, error) {
		m := machine(b)
		if k.Recurrence != nil {
			return load(plan.Recurrence(k, m), b)
		}
		m.MaxPartials = fallbackPartials
		space := plan.NewSpace(k, m, nil)
		return build(k, b, space, space.Default)
	})}
}

// launch takes the arguments of the launch that failed, and overwrites whatever that stored.
func (f *fallback) launch(ctx context.Context, closing *atomic.Bool, args []driver.Region, params []uint64) error {
	e, err := f.executable()
	if err != nil {
		return err
	}
	args = slices.Clone(args[:f.buffers])
	if e.workspace > 0 {
		args = append(args, driver.Region{Memory: driver.Memory{Host: pages.Aligned(int(e.workspace))}})
	}
	return e.launch(ctx, closing, args, params)
}
