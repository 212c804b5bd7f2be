package cu

import (
	"encoding/binary"
	"time"
	"unsafe"
)

// Stream does its work in order.
type Stream uintptr

const streamNonBlocking = 1 // CU_STREAM_NON_BLOCKING

// NewStream returns a stream that does not wait for the default stream, which other libraries use.
func NewStream() (s Stream, err error) {
	err = check("cuStreamCreate", api.StreamCreate.Call(uintptr(unsafe.Pointer(&s)), streamNonBlocking))
	return s, err
}

// Destroy destroys the stream.
func (s Stream) Destroy() { api.StreamDestroy.Call(uintptr(s)) }

// Synchronize waits for the stream's work.
func (s Stream) Synchronize() error {
	return check("cuStreamSynchronize", api.StreamSynchronize.Call(uintptr(s)))
}

// Write enqueues a copy from the host. The caller keeps src pinned until it is done.
func (s Stream) Write(dst Pointer, src []byte) error {
	return check("cuMemcpyHtoDAsync", api.MemcpyHtoDAsync.Call(uintptr(dst), uintptr(unsafe.Pointer(&src[0])), uintptr(len(src)), uintptr(s)))
}

// Read enqueues a copy to the host. The caller keeps dst pinned until it is done.
func (s Stream) Read(dst []byte, src Pointer) error {
	return check("cuMemcpyDtoHAsync", api.MemcpyDtoHAsync.Call(uintptr(unsafe.Pointer(&dst[0])), uintptr(src), uintptr(len(dst)), uintptr(s)))
}

// Copy enqueues a copy within the device.
func (s Stream) Copy(dst, src Pointer, size int64) error {
	return check("cuMemcpyDtoDAsync", api.MemcpyDtoDAsync.Call(uintptr(dst), uintptr(src), uintptr(size), uintptr(s)))
}

// CopyPeer enqueues a copy from one context to another.
func (s Stream) CopyPeer(dst Pointer, to Context, src Pointer, from Context, size int64) error {
	return check("cuMemcpyPeerAsync", api.MemcpyPeerAsync.Call(uintptr(dst), uintptr(to), uintptr(src), uintptr(from), uintptr(size), uintptr(s)))
}

// Fill enqueues the repetition of 1, 2, 4 or 8 bytes, whose number divides dst and size.
func (s Stream) Fill(dst Pointer, size int64, pattern []byte) error {
	n, order := uintptr(size)/uintptr(len(pattern)), binary.LittleEndian
	switch len(pattern) {
	case 1:
		return check("cuMemsetD8Async", api.MemsetD8Async.Call(uintptr(dst), uintptr(pattern[0]), n, uintptr(s)))
	case 2:
		return check("cuMemsetD16Async", api.MemsetD16Async.Call(uintptr(dst), uintptr(order.Uint16(pattern)), n, uintptr(s)))
	case 4:
		return check("cuMemsetD32Async", api.MemsetD32Async.Call(uintptr(dst), uintptr(order.Uint32(pattern)), n, uintptr(s)))
	}
	// CUDA has no wider fill. So fill every word with the pattern's first half, and then every
	// second word with its other half, as a two-dimensional fill that is one word wide.
	if err := s.Fill(dst, size, pattern[:4]); err != nil || order.Uint32(pattern) == order.Uint32(pattern[4:]) {
		return err
	}
	return check("cuMemsetD2D32Async", api.MemsetD2D32Async.Call(uintptr(dst+4), 8, uintptr(order.Uint32(pattern[4:])), 1, n, uintptr(s)))
}

// Event marks a place in a stream.
type Event uintptr

const (
	eventBlockingSync  = 1 // CU_EVENT_BLOCKING_SYNC
	eventDisableTiming = 2 // CU_EVENT_DISABLE_TIMING
)

// Mark returns a new event after the stream's work so far. A thread that waits for it sleeps.
func (s Stream) Mark(timed bool) (e Event, err error) {
	flags := uintptr(eventBlockingSync)
	if !timed {
		flags |= eventDisableTiming
	}
	if err := check("cuEventCreate", api.EventCreate.Call(uintptr(unsafe.Pointer(&e)), flags)); err != nil {
		return 0, err
	}
	if err := check("cuEventRecord", api.EventRecord.Call(uintptr(e), uintptr(s))); err != nil {
		e.Destroy()
		return 0, err
	}
	return e, nil
}

// Synchronize waits until the event is reached.
func (e Event) Synchronize() error {
	return check("cuEventSynchronize", api.EventSynchronize.Call(uintptr(e)))
}

// Since returns the time between two timed events that have been reached.
func (e Event) Since(start Event) (time.Duration, error) {
	var ms float32
	err := check("cuEventElapsedTime", api.EventElapsedTime.Call(uintptr(unsafe.Pointer(&ms)), uintptr(start), uintptr(e)))
	return time.Duration(float64(ms) * float64(time.Millisecond)), err
}

// Destroy destroys the event, unless it is 0.
func (e Event) Destroy() {
	if e != 0 {
		api.EventDestroy.Call(uintptr(e))
	}
}
