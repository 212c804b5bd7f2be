package cl

import (
	"unsafe"

	"github.com/weft/weft/internal/sys/dynlib"
)

// NewBuffer returns a buffer on the device, which may get its memory only when it is first used.
func (c Context) NewBuffer(size int64) (Mem, error) { return c.newBuffer(0, size, nil) }

// NewHostBuffer returns a buffer in host memory, which vendors pin.
func (c Context) NewHostBuffer(size int64) (Mem, error) {
	return c.newBuffer(memAllocHostPtr, size, nil)
}

// NewBufferFrom returns a buffer on the device with a copy of data.
func (c Context) NewBufferFrom(data []byte) (Mem, error) {
	return c.newBuffer(memCopyHostPtr, int64(len(data)), &data[0])
}

func (c Context) newBuffer(flags uintptr, size int64, data *byte) (Mem, error) {
	var status Status
	m := api.CreateBuffer.Call(uintptr(c), memReadWrite|flags, uintptr(size), uintptr(unsafe.Pointer(data)), uintptr(unsafe.Pointer(&status)))
	return Mem(m), check("clCreateBuffer", status)
}

// Release destroys the buffer once the commands that use it have finished.
func (m Mem) Release() { api.ReleaseMemObject.Call(uintptr(m)) }

// Map waits until the host can read and write the start of a buffer, and returns it.
func (q Queue) Map(m Mem, size int64) ([]byte, error) {
	const blocking = 1
	var status Status
	address := api.EnqueueMapBuffer.Call(uintptr(q), uintptr(m), blocking, mapRead|mapWrite, 0, uintptr(size), 0, 0, 0, uintptr(unsafe.Pointer(&status)))
	if err := check("clEnqueueMapBuffer", status); err != nil {
		return nil, err
	}
	return dynlib.Bytes(address, int(size)), nil
}

// Unmap enqueues the end of a mapping.
func (q Queue) Unmap(m Mem, mapped []byte) (e Event, err error) {
	err = check("clEnqueueUnmapMemObject", api.EnqueueUnmapMemObject.Call(uintptr(q), uintptr(m), uintptr(unsafe.Pointer(&mapped[0])), 0, 0, uintptr(unsafe.Pointer(&e))))
	return e, err
}
