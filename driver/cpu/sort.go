package cpu

import (
	"context"

	"github.com/weft/weft/driver/cpu/internal/sorting"
	"github.com/weft/weft/internal/backend/driver"
)

// sorter is the executable of a kernel that sorts.
type sorter struct{ *sorting.Plan }

func (s sorter) launch(ctx context.Context, args []driver.Region) error {
	if !s.Run(ctx, args) {
		return context.Cause(ctx)
	}
	return nil
}
