package opencl

import (
	"sync"
	"sync/atomic"

	"github.com/weft/weft/driver/opencl/internal/cl"
	"github.com/weft/weft/internal/backend/diskcache"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/gpu"
	"github.com/weft/weft/internal/backend/nvml"
)

// device implements driver.Device.
type device struct {
	hardware
	*nvml.Monitor
	compiler *gpu.Compiler[program]
	compiled atomic.Int64 // programs that were built from source

	// These are set by start.
	started atomic.Bool
	context cl.Context
	service cl.Queue // for allocations, so that they do not wait behind a stream's work
	disk    *diskcache.Cache

	mu       sync.Mutex
	statuses []cl.Mem // spare status buffers, which hold zeros
}

func newDevice(h hardware) *device {
	d := &device{hardware: h}
	d.Monitor = &nvml.Monitor{Total: h.info.Memory, InUse: d.started.Load}
	if h.nvidia {
		d.UUID = h.info.UUID
	}
	d.compiler = gpu.NewCompiler(&d.target, d.build, (*program).release)
	return d
}

func (d *device) Info() driver.Info { return d.info }

// start creates the context on first use, because that can take a second and much of a GPU's
// memory. After a failure the next call tries again, as the device may only be full for now.
func (d *device) start() error {
	if d.started.Load() {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.started.Load() {
		return nil
	}
	context, err := d.platform.NewContext(d.id)
	if err != nil {
		return recoverable(err)
	}
	if d.service, err = context.NewQueue(d.id); err != nil {
		context.Release()
		return recoverable(err)
	}
	d.context, d.disk = context, diskcache.Open("opencl")
	d.started.Store(true)
	return nil
}

func (d *device) NewStream() (driver.Stream, error) {
	if err := d.start(); err != nil {
		return nil, err
	}
	queue, err := d.context.NewQueue(d.id)
	if err != nil {
		return nil, classify(err)
	}
	return &stream{device: d, queue: queue, open: new(batch)}, nil
}

func (d *device) Close() error {
	if !d.started.Load() {
		return nil
	}
	d.compiler.Close()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, status := range d.statuses {
		status.Release()
	}
	d.statuses = nil
	d.service.Release()
	d.context.Release()
	return nil
}
