// Package cpu is the driver for the host's processor. It generates AVX-512, AVX2
// or NEON code at run time, and elsewhere runs the same kernels through an
// interpreter. The environment variable WEFT_CPU_ISA, set to avx512, avx2, neon
// or portable, forces a choice.
//
// A runtime always has this driver. The package is for programs that use package
// hal by itself. It takes kernels through the driver interface, plans them, generates their
// code and runs it on the host's cores. It may import hal and what lies below that.
package cpu

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weft/weft/driver/cpu/internal/fourier"
	"github.com/weft/weft/driver/cpu/internal/sorting"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/driver/cpu/internal/workers"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/host"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/target"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
	"github.com/weft/weft/internal/sys/pages"
	"github.com/weft/weft/internal/sys/sysinfo"
)

// Config describes a logical CPU device. All of them share the machine's cores.
type Config struct {
	// Index is the number in the device's name.
	Index int

	// MemoryLimit bounds the bytes that the device holds, unless it is 0.
	MemoryLimit int64
}

// NewDevice returns a logical CPU device.
func NewDevice(c Config) (*hal.Device, error) {
	backend, err := chooseBackend()
	if err != nil {
		return nil, err
	}
	return access.HAL.NewDevice(&device{backend: backend, handle: lastHandle.Add(1)}, c.Index, c.MemoryLimit)
}

type device struct {
	backend *vec.Backend
	handle  uintptr
	closing atomic.Bool
}

var lastHandle atomic.Uintptr

var routines = slices.Concat([]string{kernel.Sort{}.Name(), new(kernel.Tiling).Name(), kernel.LineFourier{}.Name()}, host.Names())

func (d *device) Info() driver.Info {
	return driver.Info{
		Type: driver.CPU, Kind: driver.KindCPU, Variant: d.backend.Name, Model: sysinfo.Model, Handle: d.handle,
		DTypes: dtype.Reals(), Routines: routines, Costs: d.costs(), Memory: hostmem.Budget(), OnHost: true,
		Generator: fmt.Sprintf("%d for %d cores", generator, sysinfo.Workers()),
	}
}

// costs are the baseline's, which were chosen for a CPU's caches. The planner computes a
// prologue once for each panel that it packs.
func (d *device) costs() target.Costs {
	c := target.Baseline()
	c.MaxPrologue, c.MaxEpilogue, c.Loops = 8, 96, target.Loops{MaxStep: 3072, MaxBuffers: 512}
	c.VectorBytes = d.backend.Bytes
	c.Panels = d.panels()
	return c
}

// panels are as wide as the blocks that keep the most registers busy in a product. An interpreter gains nothing from them.
func (d *device) panels() (p target.Panels) {
	switch t := d.backend.Target; {
	case !t.Shuffles:
		return p
	case t.Bytes == 64:
		// Deep filters go with small images, which have few pixels to share them. Narrower
		// panels fit the L2 cache, give more tasks, and let a block have a whole row of 7 pixels.
		p.Widths, p.FilterWidth = [...]int{64, 48, 32}, 32
	case t.Bytes == 32:
		p.Widths = [...]int{16, 24, 0}
	default:
		p.Widths = [...]int{16, 0, 0}
	}
	for _, op := range d.backend.Dots {
		elements, _ := op.DotTypes()
		group := uint8(4 / elements[0].Size())
		if p.Group[elements[0]] = group; elements[0].IsInteger() { // bytes of either sign can go in any of these
			p.Group[dtype.Int8] = max(p.Group[dtype.Int8], group)
			p.Group[dtype.Uint8] = p.Group[dtype.Int8]
		}
	}
	p.MixesBytes = slices.Contains(d.backend.Dots, kernel.DotMixed) && !slices.Contains(d.backend.Dots, kernel.DotInt8)
	p.Winograd = d.backend.Shuffles
	return p
}

func (*device) Alloc(size int64, _ bool) (driver.Memory, error) {
	data, err := pages.AllocBlock(int(size))
	return driver.Memory{Host: data}, err
}

func (*device) Free(m driver.Memory) { pages.FreeBlock(m.Host) }

func (d *device) Compile(k *kernel.Kernel, r driver.Request) (driver.Executable, error) {
	if t := k.Tiling(); t != nil {
		return compileTiling(t, d.backend)
	}
	if k.Call != nil && k.Call.Name() == (kernel.LineFourier{}).Name() {
		p, err := fourier.New(k, d.backend)
		return transformer{p}, err
	}
	if k.Call != nil && slices.Contains(host.Names(), k.Call.Name()) {
		return compileHostCall(k.Call)
	}
	if k.Call != nil {
		p, err := sorting.New(k, d.backend)
		return sorter{p}, err
	}
	if k.Recurrence != nil {
		return compileRecurrence(k, d.backend)
	}
	if takesWinograd(k, r) {
		return compileWinograd(k, d.backend)
	}
	return compile(k, d.backend, r)
}

func (d *device) NewStream() (driver.Stream, error) { return stream{&d.closing}, nil }

func (d *device) Interrupt() { d.closing.Store(true) }

func (*device) MemoryUse() (total, used, process int64) { return sysinfo.Memory() }

func (*device) Utilization(ctx context.Context, window time.Duration) (system, process float64) {
	return sysinfo.Utilization(ctx, window)
}

func (*device) Close() error {
	workers.Dismiss()
	return nil
}

// stream does its work on the caller's goroutine.
type stream struct{ closing *atomic.Bool }

func (s stream) Launch(ctx context.Context, e driver.Executable, args []driver.Region, params []uint64) error {
	var t *executable
	var closing *atomic.Bool // only a loop is cut short by that
	switch e := e.(type) {
	case *tunable:
		t = e.executable
	case *winograd:
		t = e.executable
	case *recurrence:
		t, closing = e.executable, s.closing
	case *tiling:
		return e.launch(ctx, args)
	case transformer:
		return e.launch(ctx, args)
	case *hostCall:
		return e.launch(ctx, args)
	case sorter:
		return e.launch(ctx, args)
	}
	err := t.launch(ctx, closing, args, params)
	// A quick form's failed range check looks like a bad index. If the index really is bad, the fallback finds it again.
	if err != nil && t.fallback != nil && errors.Is(err, fault.Index) {
		return t.fallback.launch(ctx, closing, args, params)
	}
	return err
}
