package hal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/target"
	"github.com/weft/weft/internal/sys/fault"
)

// DType is the type of an array's elements, as in package weft, which has the constants.
type DType = dtype.DType

// Device is a processor with its memory. Devices come from a driver, such as
// package driver/cpu, or from a runtime. Each is equal only to itself, even if
// another has its name.
type Device struct {
	impl     driver.Device
	info     driver.Info
	target   target.Target
	id       ID
	observer *observer

	allocator  Allocator
	hostStream driver.Stream // which all the queues share, if the device is on the host
	queue      *Queue
	direct     *Queue // for Buffer.Read and Write, which so wait behind no other work
	gate       gate
	launches   counter
	lost       atomic.Pointer[error]
	close      func() error

	mu        sync.Mutex
	queues    []*Queue
	nextQueue int
	closing   bool
}

// newDevice wraps a driver's device as the index-th of that driver, with a limit on its memory unless that is 0.
func newDevice(impl driver.Device, index int, memoryLimit int64) (*Device, error) {
	if impl == nil {
		return nil, errNoDevice
	}
	if index < 0 || index > maxIndex || memoryLimit < 0 {
		err := fault.New(fault.Argument, "a device cannot have index %d and memory limit %d", index, memoryLimit)
		return nil, errors.Join(err, impl.Close())
	}
	d := &Device{impl: impl, info: impl.Info(), gate: gate{left: make(chan struct{}, 1)}}
	if d.info.OnHost {
		var err error
		if d.hostStream, err = impl.NewStream(); err != nil {
			return nil, errors.Join(err, impl.Close())
		}
	}
	d.id = newID(d.info.Type, index)
	d.target = target.Target{DTypes: d.info.DTypes, Routines: d.info.Routines, Costs: cmp.Or(d.info.Costs, target.Baseline())}
	d.observer = &observer{device: d.id.String()}
	d.allocator = newAllocator(d, memoryLimit)
	if t, ok := impl.(driver.Trimmer); ok {
		t.SetTrim(d.allocator.pools[0].reclaim)
	}
	d.queue = d.addQueue()
	if !d.info.OnHost {
		d.direct = d.addQueue()
	}
	abandoned := runtime.AddCleanup(d, pools.close, d.allocator.pools)
	d.close = sync.OnceValue(func() error {
		abandoned.Stop()
		if i, ok := impl.(driver.Interrupter); ok {
			i.Interrupt()
		}
		err := closeQueues(d.refuseWork())
		d.gate.shut()
		d.allocator.close()
		return errors.Join(err, impl.Close())
	})
	return d, nil
}

var noDevice = &Device{observer: new(observer)}

// described lets the methods that only describe a device accept a nil one.
func (d *Device) described() *Device {
	if d == nil || d.impl == nil {
		return noDevice
	}
	return d
}

// ID returns the device's name in compact form.
func (d *Device) ID() ID { return d.described().id }

// String returns the device's canonical name, such as "cpu:0".
func (d *Device) String() string { return d.ID().String() }

// MarshalText returns the device's canonical name, by which [Manager.Device] finds it.
func (d *Device) MarshalText() ([]byte, error) { return d.ID().MarshalText() }

// Driver returns the name of the device's driver, such as "cpu".
func (d *Device) Driver() string { return d.ID().Driver() }

// Kind returns the class of the hardware.
func (d *Device) Kind() Kind { return Kind(d.described().info.Kind) }

// Description returns the driver and what it runs on, such as "cpu<avx512>".
func (d *Device) Description() string {
	if d.described() == noDevice {
		return d.String()
	}
	return d.Driver() + "<" + d.info.Variant + ">"
}

// Model returns the maker's name for the hardware, or "" if that is unknown.
func (d *Device) Model() string {
	if model := d.described().info.Model; model != nil {
		return model()
	}
	return ""
}

// Handle returns the driver's own name for the device, such as a cl_device_id,
// by which [Manager.DeviceByHandle] finds it. A logical CPU device has no native
// object, so its handle is only a number that no other has.
func (d *Device) Handle() uintptr { return d.described().info.Handle }

// IsEmulated reports whether software stands in for the device's hardware.
func (d *Device) IsEmulated() bool { return d.described().info.Emulated }

// DTypes returns the types that the device computes in. It also takes complex numbers whose parts have one of them.
func (d *Device) DTypes() []DType { return slices.Clone(d.described().info.DTypes) }

// Supports reports whether t is one of the device's types.
func (d *Device) Supports(t DType) bool {
	return slices.Contains(d.described().info.DTypes, dtype.RealOf(t))
}

// CanSort reports whether the device runs the ops that order elements, such as sort and top-k.
func (d *Device) CanSort() bool {
	return d.described().target.Has(kernel.Sort{}.Name())
}

// Lacks returns what the device cannot do that the CPU can, such as "sort" or "find eigenvalues".
// An op that needs one of these is ErrUnsupported there.
func (d *Device) Lacks() []string {
	return slices.DeleteFunc(target.NativeOnly(), d.described().target.Has)
}

// Deviations returns the ways in which the device's hardware cannot keep weft's
// rules for floats. With none, its elementwise results are the CPU's.
func (d *Device) Deviations() Deviations { return Deviations(d.described().info.Deviations) }

// IsPeer reports whether the device's queues can copy between its own memory and
// that of another device, without going through the host.
func (d *Device) IsPeer(other *Device) bool {
	p, ok := d.described().impl.(driver.Peer)
	if !ok || other == d || other.described() == noDevice || d.enter() != nil {
		return false
	}
	defer d.gate.leave()
	if other.enter() != nil {
		return false
	}
	defer other.gate.leave()
	return p.Reaches(other.impl)
}

// Allocator returns the source of the device's buffers.
func (d *Device) Allocator() *Allocator { return &d.described().allocator }

// Queue returns the queue that the device's arrays use.
func (d *Device) Queue() *Queue { return d.described().queue }

// NewQueue returns another queue, whose work can overlap that of the rest. It
// lasts until it or the device is closed.
func (d *Device) NewQueue() (*Queue, error) {
	if err := d.Err(); err != nil {
		return nil, err
	}
	if q := d.addQueue(); q != nil {
		return q, nil
	}
	return nil, d.errClosed()
}

// addQueue returns nil if the device is closing.
func (d *Device) addQueue() *Queue {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closing {
		return nil
	}
	q := newQueue(d, d.nextQueue)
	d.queues, d.nextQueue = append(d.queues, q), d.nextQueue+1
	return q
}

func (d *Device) removeQueue(q *Queue) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queues = slices.DeleteFunc(d.queues, func(other *Queue) bool { return other == q })
}

func (d *Device) allQueues() []*Queue {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.queues)
}

// refuseWork returns the device's queues, which take no more batches.
func (d *Device) refuseWork() []*Queue {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closing = true
	for _, q := range d.queues {
		q.refuse()
	}
	return slices.Clone(d.queues)
}

// Synchronize waits for the work that has been submitted to the device so far.
// It fails only if ctx ends or the device is lost.
func (d *Device) Synchronize(ctx context.Context) error {
	if d.described() == noDevice {
		return errNoDevice
	}
	if err := drain(ctx, d.allQueues()); err != nil {
		return err
	}
	return d.loss()
}

// WaitIdle is [Queue.WaitIdle] for all the device's queues.
func (d *Device) WaitIdle(ctx context.Context) error {
	if d.described() == noDevice {
		return errNoDevice
	}
	return waitIdle(ctx, d.allQueues())
}

// Close finishes the work that can run, fails the batches that still wait for a
// semaphore, and frees all the device's memory. Its buffers then give errors, so
// a compiled loop stops at its next step. Closing again has no effect.
func (d *Device) Close() error {
	if d.described() == noDevice {
		return nil
	}
	return d.close()
}

// Err returns nil while the device can be used, and then the reason: it was
// closed, or it was lost.
func (d *Device) Err() error {
	switch {
	case d.described() == noDevice:
		return errNoDevice
	case d.gate.isShut():
		return d.errClosed()
	}
	return d.loss()
}

func (d *Device) errClosed() error { return fault.New(fault.Closed, "%v is closed", d) }

func (d *Device) loss() error {
	if err := d.lost.Load(); err != nil {
		return *err
	}
	return nil
}

// noteLoss returns an error from the driver, having noted whether it ends the device.
// Other errors, such as a context's cause, may tell of the loss of another.
func (d *Device) noteLoss(err error) error {
	if err == nil || !errors.Is(err, driver.ErrLost) {
		return err
	}
	d.lost.CompareAndSwap(nil, new(fmt.Errorf("%v: %w", d, err)))
	return d.loss()
}

// enter keeps the device open until a call of d.gate.leave.
func (d *Device) enter() error {
	if !d.gate.enter() {
		return d.errClosed()
	}
	if err := d.loss(); err != nil {
		d.gate.leave()
		return err
	}
	return nil
}
