package cpu

import (
	"context"

	"github.com/weft/weft/driver/cpu/internal/fourier"
	"github.com/weft/weft/internal/backend/driver"
)

// transformer is the executable of a kernel that takes Fourier transforms.
type transformer struct{ *fourier.Plan }

func (t transformer) launch(ctx context.Context, args []driver.Region) error {
	if !t.Run(ctx, args) {
		return context.Cause(ctx)
	}
	return nil
}
