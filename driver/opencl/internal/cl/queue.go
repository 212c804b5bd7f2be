package cl

import (
	"unsafe"

	"github.com/weft/weft/internal/sys/dynlib"
)

// NewQueue returns a queue whose events have times.
func (c Context) NewQueue(d Device) (Queue, error) {
	defer dynlib.KeepSignals()()
	var status Status
	q := api.CreateCommandQueue.Call(uintptr(c), uintptr(d), queueProfilingEnable, uintptr(unsafe.Pointer(&status)))
	return Queue(q), check("clCreateCommandQueue", status)
}

// Release destroys the queue.
func (q Queue) Release() { api.ReleaseCommandQueue.Call(uintptr(q)) }

// Write enqueues a transfer. The caller keeps src pinned until the event ends.
func (q Queue) Write(dst Mem, offset int64, src []byte) (e Event, err error) {
	err = check("clEnqueueWriteBuffer", api.EnqueueWriteBuffer.Call(uintptr(q), uintptr(dst), 0, uintptr(offset),
		uintptr(len(src)), uintptr(unsafe.Pointer(&src[0])), 0, 0, uintptr(unsafe.Pointer(&e))))
	return e, err
}

// Read enqueues a transfer. The caller keeps dst pinned until the event ends.
func (q Queue) Read(dst []byte, src Mem, offset int64) (e Event, err error) {
	err = check("clEnqueueReadBuffer", api.EnqueueReadBuffer.Call(uintptr(q), uintptr(src), 0, uintptr(offset),
		uintptr(len(dst)), uintptr(unsafe.Pointer(&dst[0])), 0, 0, uintptr(unsafe.Pointer(&e))))
	return e, err
}

// Copy enqueues a copy between ranges that do not overlap.
func (q Queue) Copy(dst Mem, dstOffset int64, src Mem, srcOffset, size int64) (e Event, err error) {
	err = check("clEnqueueCopyBuffer", api.EnqueueCopyBuffer.Call(uintptr(q), uintptr(src), uintptr(dst),
		uintptr(srcOffset), uintptr(dstOffset), uintptr(size), 0, 0, uintptr(unsafe.Pointer(&e))))
	return e, err
}

// Fill enqueues the repetition of a pattern, which the library copies.
func (q Queue) Fill(dst Mem, offset, size int64, pattern []byte) (e Event, err error) {
	err = check("clEnqueueFillBuffer", api.EnqueueFillBuffer.Call(uintptr(q), uintptr(dst), uintptr(unsafe.Pointer(&pattern[0])),
		uintptr(len(pattern)), uintptr(offset), uintptr(size), 0, 0, uintptr(unsafe.Pointer(&e))))
	return e, err
}

// Launch enqueues a kernel on a one-dimensional grid of groups, with its current arguments.
func (q Queue) Launch(k Kernel, groups int64, threads int) (Event, error) {
	call := struct { // in one allocation
		global, local uintptr
		event         Event
	}{global: uintptr(groups) * uintptr(threads), local: uintptr(threads)}
	err := check("clEnqueueNDRangeKernel", api.EnqueueNDRangeKernel.Call(uintptr(q), uintptr(k), 1, 0,
		uintptr(unsafe.Pointer(&call.global)), uintptr(unsafe.Pointer(&call.local)), 0, 0, uintptr(unsafe.Pointer(&call.event))))
	return call.event, err
}

// Marker enqueues a command that does nothing.
func (q Queue) Marker() (e Event, err error) {
	err = check("clEnqueueMarkerWithWaitList", api.EnqueueMarkerWithWaitList.Call(uintptr(q), 0, 0, uintptr(unsafe.Pointer(&e))))
	return e, err
}

// Flush hands the queue's commands to the device.
func (q Queue) Flush() error { return check("clFlush", api.Flush.Call(uintptr(q))) }

// Finish waits for all the queue's commands.
func (q Queue) Finish() error { return check("clFinish", api.Finish.Call(uintptr(q))) }

// Wait waits for at least one event, and returns the first failure among their commands.
func Wait(events ...Event) error {
	err := check("clWaitForEvents", api.WaitForEvents.Call(uintptr(len(events)), uintptr(unsafe.Pointer(&events[0]))))
	for i := 0; err != nil && i < len(events); i++ {
		var status Status
		api.GetEventInfo.Call(uintptr(events[i]), uintptr(eventCommandExecutionStatus), unsafe.Sizeof(status), uintptr(unsafe.Pointer(&status)), 0)
		if status < 0 {
			return check("a command failed", status)
		}
	}
	return err
}

// Time returns one of the times of a command that has ended, in nanoseconds on the device's clock.
func (e Event) Time(which Param) (t int64, err error) {
	err = check("clGetEventProfilingInfo", api.GetEventProfilingInfo.Call(uintptr(e), uintptr(which), unsafe.Sizeof(t), uintptr(unsafe.Pointer(&t)), 0))
	return t, err
}

// Release destroys the event, and leaves its command to run.
func (e Event) Release() { api.ReleaseEvent.Call(uintptr(e)) }
