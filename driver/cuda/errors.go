package cuda

import (
	"errors"
	"fmt"

	"github.com/weft/weft/driver/cuda/internal/cu"
	"github.com/weft/weft/driver/cuda/internal/cublas"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/fault"
)

// classify wraps a call's error, unless that is nil, in one of weft's kinds of failure.
func classify(err error) error {
	switch result, _ := errors.AsType[cu.Result](err); {
	case err == nil:
		return nil
	case result.IsSticky():
		return lost(err)
	case result == cu.OutOfMemory || errors.Is(err, cublas.AllocFailed) || errors.Is(err, cublas.NotInitialized):
		return fault.New(fault.OutOfMemory, "out of memory: %w", err)
	}
	return fault.New(fault.Device, "%w", err)
}

func lost(err error) error { return fmt.Errorf("%w: %w", driver.ErrLost, err) }
