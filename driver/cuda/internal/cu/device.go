package cu

import (
	"runtime"
	"strings"
	"unsafe"

	"github.com/weft/weft/internal/sys/dynlib"
)

// Device is a GPU that CUDA_VISIBLE_DEVICES lets the process see.
type Device int32

// Devices returns the devices in the order of their ordinals.
func Devices() ([]Device, error) {
	var n int32
	err := check("cuDeviceGetCount", api.DeviceGetCount.Call(uintptr(unsafe.Pointer(&n))))
	devices := make([]Device, max(n, 0))
	for i := 0; i < len(devices) && err == nil; i++ {
		err = check("cuDeviceGet", api.DeviceGet.Call(uintptr(unsafe.Pointer(&devices[i])), uintptr(i)))
	}
	return devices, err
}

// Name returns the model's name.
func (d Device) Name() (string, error) {
	text := make([]byte, 256)
	err := check("cuDeviceGetName", api.DeviceGetName.Call(uintptr(unsafe.Pointer(&text[0])), uintptr(len(text)), uintptr(d)))
	name, _, _ := strings.Cut(string(text), "\x00")
	return name, err
}

// UUID returns the GPU's UUID, or that of its instance under MIG.
func (d Device) UUID() (id [16]byte, err error) {
	err = check("cuDeviceGetUuid", api.DeviceGetUuid.Call(uintptr(unsafe.Pointer(&id)), uintptr(d)))
	return id, err
}

// Memory returns the bytes that the device has.
func (d Device) Memory() (size int64, err error) {
	err = check("cuDeviceTotalMem", api.DeviceTotalMem.Call(uintptr(unsafe.Pointer(&size)), uintptr(d)))
	return size, err
}

// Attribute names a property of a device.
type Attribute int32

// The attributes that weft reads, and one value of ComputeMode.
const (
	MaxThreadsPerBlock      Attribute = 1  // CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK
	MaxBlockDimX            Attribute = 2  // CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X
	MaxGridDimX             Attribute = 5  // CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X
	MaxSharedMemoryPerBlock Attribute = 8  // CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK
	Integrated              Attribute = 18 // CU_DEVICE_ATTRIBUTE_INTEGRATED
	CanMapHostMemory        Attribute = 19 // CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY
	ComputeMode             Attribute = 20 // CU_DEVICE_ATTRIBUTE_COMPUTE_MODE
	UnifiedAddressing       Attribute = 41 // CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING
	ComputeCapabilityMajor  Attribute = 75 // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
	ComputeCapabilityMinor  Attribute = 76 // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR

	ComputeModeProhibited = 2 // CU_COMPUTEMODE_PROHIBITED
)

// Attribute returns a property of the device.
func (d Device) Attribute(a Attribute) (int, error) {
	var v int32
	err := check("cuDeviceGetAttribute", api.DeviceGetAttribute.Call(uintptr(unsafe.Pointer(&v)), uintptr(a), uintptr(d)))
	return int(v), err
}

// CanAccess reports whether d could reach a peer's memory.
func (d Device) CanAccess(peer Device) bool {
	var can int32
	return uint32(api.DeviceCanAccessPeer.Call(uintptr(unsafe.Pointer(&can)), uintptr(d), uintptr(peer))) == 0 && can != 0
}

// Context owns memory, streams, events and modules.
type Context uintptr

// Retain returns the primary context, which the device's other users in the process share.
func (d Device) Retain() (c Context, err error) {
	defer dynlib.KeepSignals()()
	err = check("cuDevicePrimaryCtxRetain", api.DevicePrimaryCtxRetain.Call(uintptr(unsafe.Pointer(&c)), uintptr(d)))
	return c, err
}

// Release undoes a Retain.
func (d Device) Release() { api.DevicePrimaryCtxRelease.Call(uintptr(d)) }

// Do calls f with c as the current context. That is a property of the thread, so Do locks the
// goroutine to its thread, and restores the thread's previous context afterwards.
func (c Context) Do(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := check("cuCtxPushCurrent", api.CtxPushCurrent.Call(uintptr(c))); err != nil {
		return err
	}
	defer func() { api.CtxPopCurrent.Call(uintptr(unsafe.Pointer(new(Context)))) }()
	return f()
}

// EnablePeerAccess lets the current context reach a peer's memory.
func EnablePeerAccess(peer Context) error {
	return check("cuCtxEnablePeerAccess", api.CtxEnablePeerAccess.Call(uintptr(peer), 0))
}
