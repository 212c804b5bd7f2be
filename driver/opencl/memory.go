package opencl

import (
	"github.com/weft/weft/driver/opencl/internal/cl"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/gpu"
	"github.com/weft/weft/internal/sys/fault"
)

// Alloc returns memory whose Handle is a cl.Mem. Pinned memory stays mapped for all its life.
func (d *device) Alloc(size int64, pinned bool) (driver.Memory, error) {
	if err := d.start(); err != nil {
		return driver.Memory{}, err
	}
	m, err := d.alloc(size, pinned)
	if isAny(err, cl.MemObjectAllocationFailure, cl.OutOfResources, cl.OutOfHostMemory, cl.InvalidBufferSize) {
		return m, fault.New(fault.OutOfMemory, "out of memory: the device refused %s (%w)", fault.Bytes(size), err)
	}
	return m, classify(err)
}

func (d *device) alloc(size int64, pinned bool) (driver.Memory, error) {
	create := d.context.NewBuffer
	if pinned {
		create = d.context.NewHostBuffer
	}
	buffer, err := create(size)
	if err != nil {
		return driver.Memory{}, err
	}
	m := driver.Memory{Handle: buffer}
	if pinned {
		m.Host, err = d.service.Map(buffer, size)
	} else {
		// A buffer gets its memory when it is first used. Using it now brings a
		// failure here, where the pool can make room and try again.
		err = await(d.service.Fill(buffer, 0, 1, []byte{0}))
	}
	if err != nil {
		buffer.Release()
		return driver.Memory{}, err
	}
	return m, nil
}

func (d *device) Free(m driver.Memory) {
	if m.Host != nil {
		_ = await(d.service.Unmap(bufferOf(m), m.Host)) // the buffer is released even if this fails
	}
	bufferOf(m).Release()
}

func bufferOf(m driver.Memory) cl.Mem { return m.Handle.(cl.Mem) }

// wordOf returns an allocation as a kernel's argument. An empty array has none, and gets a null pointer.
func wordOf(m driver.Memory) uint64 {
	buffer, _ := m.Handle.(cl.Mem)
	return uint64(buffer)
}

// await waits for a command, if it was enqueued.
func await(e cl.Event, err error) error {
	if err != nil {
		return err
	}
	defer e.Release()
	return cl.Wait(e)
}

// takeStatus returns a buffer of zeros, in which a kernel stores an index that is out of range.
func (d *device) takeStatus() (cl.Mem, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	last := len(d.statuses) - 1
	if last < 0 {
		return d.context.NewBufferFrom(make([]byte, gpu.StatusSize))
	}
	status := d.statuses[last]
	d.statuses = d.statuses[:last]
	return status, nil
}

// returnStatus keeps a status buffer for reuse, if it is known to hold zeros still.
func (d *device) returnStatus(status cl.Mem, zero bool) {
	const mostSpare = 256
	d.mu.Lock()
	defer d.mu.Unlock()
	if zero && len(d.statuses) < mostSpare {
		d.statuses = append(d.statuses, status)
	} else {
		status.Release()
	}
}
