// Package testdevice is a driver for tests. [New] takes a [Config] and returns a device
// that behaves like a GPU: its memory is hidden from the host and from other devices, and
// it runs its work asynchronously.
//
// The device evaluates kernels with package naive, panics on any breach of the driver
// contract, and can be told to fail or pause at a chosen [Point].
//
// Of weft's packages it may import only driver and those below it.
package testdevice

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/fault"
)

// Config describes a device. The zero value is an emulated accelerator of the
// driver "test", with 1 GiB and every type.
type Config struct {
	// Info replaces the defaults with those of its fields that are set, except Emulated.
	driver.Info
	// Hardware has the device claim that it is not emulated.
	Hardware bool
	// Tamper, if set, changes a copy of each kernel, to test that tests notice.
	Tamper func(*kernel.Kernel)
	// Variants, if set, makes kernels tunable. The parameter "variant" picks one, and the first is the default.
	Variants []Variant
}

// Variant is a way to run any kernel.
type Variant struct {
	Delay  time.Duration // added to each launch
	Tamper func(*kernel.Kernel)
}

// Device implements driver.Device.
type Device struct {
	faults
	info     driver.Info
	tamper   func(*kernel.Kernel)
	variants []Variant

	mu          sync.Mutex
	allocations map[*allocation]bool
	used        int64
	streams     int
}

type allocation struct {
	data   []byte
	pinned bool
}

var lastHandle atomic.Uintptr

// New returns a device.
func New(c Config) *Device {
	info := c.Info
	info.Type, info.Kind = cmp.Or(info.Type, driver.Test), cmp.Or(info.Kind, driver.KindAccelerator)
	info.Variant, info.Memory = cmp.Or(info.Variant, "scalar"), cmp.Or(info.Memory, 1<<30)
	info.Handle, info.Emulated = cmp.Or(info.Handle, lastHandle.Add(1)), !c.Hardware
	if info.DTypes == nil {
		info.DTypes = dtype.Reals()
	}
	if info.Routines == nil {
		info.Routines = []string{kernel.Sort{}.Name()}
	}
	return &Device{info: info, tamper: c.Tamper, variants: c.Variants, allocations: make(map[*allocation]bool)}
}

// Info implements driver.Device.
func (d *Device) Info() driver.Info { return d.info }

// Alloc returns memory that is not zero, as recycled memory would not be.
func (d *Device) Alloc(size int64, pinned bool) (driver.Memory, error) {
	if err := d.fault(Alloc); err != nil {
		return driver.Memory{}, err
	}
	require(size > 0 && (!pinned || d.info.Pins), "Alloc(%d, %v)", size, pinned)
	require(d.info.MaxAllocation == 0 || size <= d.info.MaxAllocation, "Alloc of %d bytes is over the largest", size)
	d.mu.Lock()
	defer d.mu.Unlock()
	if !pinned && size > d.info.Memory-d.used {
		return driver.Memory{}, fault.New(fault.OutOfMemory, "out of memory: the device refused %s", fault.Bytes(size))
	}
	a := &allocation{slices.Repeat([]byte{0xa5}, int(size)), pinned}
	if d.allocations[a] = true; pinned {
		return driver.Memory{Host: a.data, Handle: a}, nil
	}
	d.used += size
	return driver.Memory{Handle: a}, nil
}

// Free implements driver.Device.
func (d *Device) Free(m driver.Memory) {
	data := d.bytes(driver.Region{Memory: m})
	d.mu.Lock()
	defer d.mu.Unlock()
	a := m.Handle.(*allocation)
	if delete(d.allocations, a); !a.pinned {
		d.used -= int64(len(data))
	}
}

// bytes returns the contents of a region, which must be the device's and not freed.
func (d *Device) bytes(r driver.Region) []byte {
	a, _ := r.Handle.(*allocation)
	d.mu.Lock()
	defer d.mu.Unlock()
	require(d.allocations[a], "use of memory that is freed, or is another device's")
	return a.data[r.Offset:]
}

// Allocations returns how many allocations have not been freed.
func (d *Device) Allocations() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.allocations)
}

// MemoryUse reports the memory in use, but not by which process.
func (d *Device) MemoryUse() (total, used, process int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.info.Memory, d.used, -1
}

// Utilization is unknown.
func (*Device) Utilization(context.Context, time.Duration) (system, process float64) { return -1, -1 }

// Compile validates k.
func (d *Device) Compile(k *kernel.Kernel, r driver.Request) (driver.Executable, error) {
	if err := cmp.Or(d.fault(Compile), k.Check()); err != nil {
		return nil, err
	}
	for _, in := range k.Body {
		require(slices.Contains(d.info.DTypes, in.Type), "a kernel has %v, which the device lacks", in.Type)
	}
	e := executable{Kernel: k.Clone(), variant: r.Params["variant"], variants: d.variants}
	if d.tamper != nil {
		d.tamper(e.Kernel)
	}
	if r.Params != nil && (e.variant < 0 || e.variant >= len(d.variants)) {
		return nil, fault.New(fault.Argument, "there is no variant %d", e.variant)
	}
	if tamper := e.way().Tamper; tamper != nil {
		tamper(e.Kernel)
	}
	return e, nil
}

type executable struct {
	*kernel.Kernel
	variant  int
	variants []Variant
}

func (executable) Workspace() int64 { return 0 }
func (executable) Describe() string { return "one scalar at a time" }

func (e executable) way() Variant {
	if e.variants == nil {
		return Variant{}
	}
	return e.variants[e.variant]
}

func (e executable) Choice() (string, driver.Params) {
	return driver.Generic, driver.Params{"variant": e.variant}
}

func (e executable) Alternatives() (all []driver.Params) {
	for i := range e.variants {
		if i != e.variant {
			all = append(all, driver.Params{"variant": i})
		}
	}
	return all
}

// NewStream returns a stream that starts nothing until it is flushed.
func (d *Device) NewStream() (driver.Stream, error) {
	if err := d.fault(NewStream); err != nil {
		return nil, err
	}
	d.count(1)
	return &stream{device: d}, nil
}

func (d *Device) count(streams int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.streams += streams
}

// Close reports what has leaked.
func (d *Device) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.allocations) > 0 || d.streams > 0 {
		return fmt.Errorf("the test device was closed with %d allocations and %d streams", len(d.allocations), d.streams)
	}
	return nil
}

// require panics on a breach of the contract, which a real driver might not survive either.
func require(holds bool, format string, args ...any) {
	if !holds {
		panic("testdevice: " + fmt.Sprintf(format, args...))
	}
}
