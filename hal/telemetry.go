package hal

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/weft/weft/internal/backend/driver"
)

// Reading is a figure that may be unknown, which is not the same as 0.
type Reading[T int | int64 | float64] struct {
	Value T
	Known bool
}

// reading takes a negative figure to be unknown.
func reading[T int | int64 | float64](v T) Reading[T] {
	if v >= 0 {
		return Reading[T]{v, true}
	}
	return Reading[T]{}
}

// String returns the value, or "unknown".
func (r Reading[T]) String() string {
	if !r.Known {
		return "unknown"
	}
	return fmt.Sprint(r.Value)
}

// MarshalJSON returns the value, or null.
func (r Reading[T]) MarshalJSON() ([]byte, error) {
	if !r.Known {
		return []byte("null"), nil
	}
	return json.Marshal(r.Value)
}

// UnmarshalJSON reads a number, or null.
func (r *Reading[T]) UnmarshalJSON(data []byte) error {
	var v *T
	if err := json.Unmarshal(data, &v); err != nil {
		return err
	}
	if *r = (Reading[T]{}); v != nil {
		*r = Reading[T]{*v, true}
	}
	return nil
}

// MemoryUsage describes a device's memory, in bytes. For a CPU device that is
// the container's memory if it has a limit, and else the machine's.
// [Allocator.Stats] tells weft's own share.
type MemoryUsage struct {
	Total   Reading[int64]
	Used    Reading[int64] // by all processes
	Process Reading[int64] // by this one
}

// Percent returns Used as a percentage of Total.
func (u MemoryUsage) Percent() Reading[float64] { return u.share(u.Used) }

// ProcessPercent returns Process as a percentage of Total.
func (u MemoryUsage) ProcessPercent() Reading[float64] { return u.share(u.Process) }

func (u MemoryUsage) share(part Reading[int64]) Reading[float64] {
	if !part.Known || !u.Total.Known || u.Total.Value == 0 {
		return Reading[float64]{}
	}
	return reading(100 * float64(part.Value) / float64(u.Total.Value))
}

// Utilization tells how busy a device is, from 0 to 100 percent.
type Utilization struct {
	System  Reading[float64] // with the work of all processes
	Process Reading[float64] // with that of this one
}

// Memory returns the current figures. Reading them changes nothing.
func (d *Device) Memory() (u MemoryUsage) {
	if d.described() != noDevice {
		u.Total = reading(d.info.Memory)
	}
	d.monitor(func(m driver.Monitor) {
		total, used, process := m.MemoryUse()
		u = MemoryUsage{reading(total), reading(used), reading(process)}
	})
	return u
}

// Utilization watches the device for a while, which should be 100 ms or more,
// or until ctx ends. It keeps nothing between calls, so callers do not disturb
// each other.
func (d *Device) Utilization(ctx context.Context, window time.Duration) (u Utilization) {
	if checkContext(ctx) != nil || window <= 0 {
		return u
	}
	d.monitor(func(m driver.Monitor) {
		system, process := m.Utilization(ctx, window)
		u = Utilization{reading(system), reading(process)}
	})
	return u
}

// monitor calls use if the device can give figures.
func (d *Device) monitor(use func(driver.Monitor)) {
	if m, ok := d.described().impl.(driver.Monitor); ok && d.enter() == nil {
		defer d.gate.leave()
		use(m)
	}
}
