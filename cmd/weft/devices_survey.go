package main

import (
	"context"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/weft/weft/hal"
)

// A survey is the state of all devices at one time.
type survey struct {
	time      time.Time
	devices   []deviceReport
	inventory hal.Inventory
	failures  []string // of drivers
}

// A deviceReport is an element of the list that --json prints.
type deviceReport struct {
	Name        string   `json:"name"`
	Driver      string   `json:"driver"`
	Kind        string   `json:"kind"`
	Description string   `json:"description"`
	Model       *string  `json:"model"`
	Emulated    bool     `json:"emulated"`
	DTypes      []string `json:"dtypes"`
	Sorts       bool     `json:"sorts"`
	Lacks       []string `json:"lacks"`
	Deviations  []string `json:"deviations"`
	*coreCounts

	Time                 time.Time            `json:"time"`
	MemoryTotal          hal.Reading[int64]   `json:"memory_total"`
	MemoryUsed           hal.Reading[int64]   `json:"memory_used"`
	MemoryPercent        hal.Reading[float64] `json:"memory_percent"`
	Utilization          hal.Reading[float64] `json:"utilization"`
	ProcessMemory        hal.Reading[int64]   `json:"process_memory"`
	ProcessMemoryPercent hal.Reading[float64] `json:"process_memory_percent"`
	ProcessUtilization   hal.Reading[float64] `json:"process_utilization"`
	PoolActive           int64                `json:"pool_active"`
	PoolCached           int64                `json:"pool_cached"`
	PoolPeak             int64                `json:"pool_peak"`
	PoolLimit            int64                `json:"pool_limit"`
	Error                string               `json:"error,omitempty"`
}

// coreCounts are reported for CPU devices alone.
type coreCounts struct {
	LogicalCores  hal.Reading[int] `json:"logical_cores"`
	PhysicalCores hal.Reading[int] `json:"physical_cores"`
	UsableCores   int              `json:"usable_cores"`
}

// takeSurvey measures all devices over the same window. It fails only if ctx ends.
func takeSurvey(ctx context.Context, m *hal.Manager, window time.Duration) (survey, error) {
	devices := m.Devices()
	s := survey{devices: make([]deviceReport, len(devices)), inventory: m.Inventory(), failures: driverFailures(m)}
	var wg sync.WaitGroup
	for i, d := range devices {
		wg.Go(func() { s.devices[i] = measureDevice(ctx, d, window) })
	}
	// A device that cannot tell answers at once, which must not hurry --watch.
	select {
	case <-ctx.Done():
	case <-time.After(window):
	}
	wg.Wait()
	s.time = time.Now().Truncate(time.Millisecond)
	for i, d := range devices {
		s.devices[i].Time = s.time
		if d.Kind() == hal.CPU {
			s.devices[i].coreCounts = &coreCounts{s.inventory.LogicalCores, s.inventory.PhysicalCores, s.inventory.UsableCores}
		}
	}
	return s, ctx.Err()
}

func measureDevice(ctx context.Context, d *hal.Device, window time.Duration) deviceReport {
	load := d.Utilization(ctx, window)
	memory, pool := d.Memory(), d.Allocator().Stats()
	r := deviceReport{
		Name: d.String(), Driver: d.Driver(), Kind: d.Kind().String(), Description: d.Description(), Emulated: d.IsEmulated(),
		DTypes: []string{}, Sorts: d.CanSort(), Lacks: d.Lacks(), Deviations: []string{},
		MemoryTotal: memory.Total, MemoryUsed: memory.Used, MemoryPercent: tenths(memory.Percent()),
		ProcessMemory: memory.Process, ProcessMemoryPercent: tenths(memory.ProcessPercent()),
		Utilization: tenths(load.System), ProcessUtilization: tenths(load.Process),
		PoolActive: pool.Active, PoolCached: pool.Cached, PoolPeak: pool.Peak, PoolLimit: pool.Limit,
	}
	for _, t := range d.DTypes() {
		r.DTypes = append(r.DTypes, t.String())
	}
	if d.Deviations() != 0 {
		r.Deviations = strings.Split(d.Deviations().String(), "|")
	}
	if model := d.Model(); model != "" {
		r.Model = &model
	}
	if err := d.Err(); err != nil {
		r.Error = err.Error()
	}
	return r
}

func tenths(r hal.Reading[float64]) hal.Reading[float64] {
	r.Value = math.Round(r.Value*10) / 10
	return r
}

func driverFailures(m *hal.Manager) (failures []string) {
	for _, driver := range m.Drivers() {
		if driver.Err != nil && len(driver.Devices) > 0 {
			failures = append(failures, oneLine(fmt.Sprintf("driver %s loaded in part: %v", driver.Name, driver.Err)))
		} else if driver.Err != nil {
			failures = append(failures, oneLine(fmt.Sprintf("driver %s failed to load: %v", driver.Name, driver.Err)))
		}
	}
	return failures
}
