package cuda

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/driver/cuda/internal/cu"
	"github.com/weft/weft/internal/backend/diskcache"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/gpu"
	"github.com/weft/weft/internal/backend/nvml"
	"github.com/weft/weft/internal/sys/fault"
)

// device implements driver.Device, and all its optional interfaces.
type device struct {
	hardware
	*nvml.Monitor
	compiler *gpu.Compiler[module]
	statuses statusPool
	trim     func()       // empties the memory pool
	checked  func() error // runs the self-test, once
	peers    sync.Map     // caches Reaches: *device → bool
	blas     atomic.Bool  // cuBLAS has started on this GPU

	// These are set by start.
	mu      sync.Mutex
	started atomic.Bool
	context cu.Context
	service cu.Stream // stays idle, so it can tell the time and the context's health without waiting
	disk    *diskcache.Cache
}

func newDevice(h hardware) *device {
	d := &device{hardware: h, trim: func() {}}
	d.Monitor = &nvml.Monitor{UUID: h.info.UUID, Total: h.info.Memory, InUse: d.started.Load}
	d.compiler = gpu.NewCompiler(&d.target, d.build, d.unload)
	d.checked = sync.OnceValue(func() error { return selfTest(d.hardware) })
	return d
}

func (d *device) Info() driver.Info   { return d.info }
func (d *device) Check() error        { return d.checked() }
func (d *device) SetTrim(trim func()) { d.trim = trim }

// start retains the context on first use, because that costs hundreds of megabytes on the GPU.
// After a failure the next call tries again, as the device may only be full for now.
func (d *device) start() error {
	if d.started.Load() {
		return nil
	} else if d.unusable != nil {
		return fault.New(fault.Device, "the GPU cannot be used: %w", d.unusable)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.started.Load() {
		return nil
	}
	context, err := d.id.Retain()
	if err != nil {
		return classify(err)
	}
	if err := context.Do(func() (err error) { d.service, err = cu.NewStream(); return err }); err != nil {
		d.id.Release()
		return classify(err)
	}
	d.context, d.disk = context, diskcache.Open("cuda")
	d.started.Store(true)
	return nil
}

// do makes calls in the device's context.
func (d *device) do(calls func() error) error {
	if err := d.start(); err != nil {
		return err
	}
	return classify(d.context.Do(calls))
}

// doWithRetry is do for calls that may need memory. If memory runs out, it empties the pool and
// tries once more, so the calls must have no effect when they fail.
func (d *device) doWithRetry(calls func() error) error {
	err := d.do(calls)
	if errors.Is(err, fault.OutOfMemory) {
		d.trim()
		err = d.do(calls)
	}
	return err
}

// dispose makes calls that destroy objects. If they fail, the objects are destroyed with the context.
func (d *device) dispose(calls func()) {
	_ = d.context.Do(func() error { calls(); return nil })
}

// MemoryUse returns NVML's figures, or the context's if NVML has none.
func (d *device) MemoryUse() (total, used, process int64) {
	if total, used, process = d.Monitor.MemoryUse(); used < 0 && d.started.Load() {
		var free, all int64
		if d.do(func() (err error) { free, all, err = cu.MemoryInfo(); return err }) == nil {
			total, used = all, all-free
		}
	}
	return total, used, process
}

// Reaches reports whether the two GPUs can access each other's memory, and turns that on if so.
func (d *device) Reaches(other driver.Device) bool {
	peer, ok := other.(*device)
	if !ok || peer.id == d.id {
		return false
	}
	if known, ok := d.peers.Load(peer); ok {
		return known.(bool)
	}
	reached := d.id.CanAccess(peer.id) && peer.id.CanAccess(d.id) && d.enable(peer) && peer.enable(d)
	known, _ := d.peers.LoadOrStore(peer, reached)
	return known.(bool)
}

func (d *device) enable(peer *device) bool {
	err := peer.start()
	if err == nil {
		err = d.do(func() error { return cu.EnablePeerAccess(peer.context) })
	}
	return err == nil || errors.Is(err, cu.PeerAccessAlreadyEnabled)
}

func (d *device) Close() error {
	if !d.started.Load() {
		return nil
	}
	d.compiler.Close()
	d.dispose(func() {
		d.statuses.free()
		d.service.Destroy()
	})
	d.id.Release()
	return nil
}
