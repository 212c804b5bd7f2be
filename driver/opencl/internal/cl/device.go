package cl

import (
	"encoding/binary"
	"errors"
	"strings"
	"unsafe"

	"github.com/weft/weft/internal/sys/dynlib"
)

// Platforms loads the library, and returns the runtimes that are installed.
// It comes before any other call.
func Platforms() ([]Platform, error) {
	if err := load(); err != nil {
		return nil, err
	}
	return list("clGetPlatformIDs", PlatformNotFoundKHR, func(n uintptr, into *Platform, count *uint32) uintptr {
		return api.GetPlatformIDs.Call(n, uintptr(unsafe.Pointer(into)), uintptr(unsafe.Pointer(count)))
	})
}

// Devices returns the platform's devices.
func (p Platform) Devices() ([]Device, error) {
	return list("clGetDeviceIDs", DeviceNotFound, func(n uintptr, into *Device, count *uint32) uintptr {
		return api.GetDeviceIDs.Call(uintptr(p), deviceTypeAll, n, uintptr(unsafe.Pointer(into)), uintptr(unsafe.Pointer(count)))
	})
}

// list asks how many objects there are, and then for them.
func list[T any](call string, none Status, get func(n uintptr, into *T, count *uint32) uintptr) ([]T, error) {
	defer dynlib.KeepSignals()()
	var count uint32
	if err := check(call, get(0, nil, &count)); errors.Is(err, none) {
		return nil, nil
	} else if err != nil || count == 0 {
		return nil, err
	}
	all := make([]T, count)
	if err := check(call, get(uintptr(count), &all[0], nil)); err != nil {
		return nil, err
	}
	return all, nil
}

// Value is the value of a property, as bytes.
type Value []byte

// String returns a value that is text.
func (v Value) String() string { return strings.Trim(string(v), "\x00 \n") }

// Uint returns a value that is a number of any width, or the first of a list of sizes.
func (v Value) Uint() uint64 {
	var word [8]byte
	copy(word[:], v)
	return binary.LittleEndian.Uint64(word[:])
}

// query asks for the size of a value, and then for the value.
func query(call string, get func(size uintptr, into *byte, needed *uintptr) uintptr) (Value, error) {
	var size uintptr
	if err := check(call, get(0, nil, &size)); err != nil || size == 0 {
		return nil, err
	}
	v := make(Value, size)
	return v, check(call, get(size, &v[0], nil))
}

// Info returns a property of the platform.
func (p Platform) Info(what Param) (Value, error) {
	return query("clGetPlatformInfo", func(size uintptr, into *byte, needed *uintptr) uintptr {
		return api.GetPlatformInfo.Call(uintptr(p), uintptr(what), size, uintptr(unsafe.Pointer(into)), uintptr(unsafe.Pointer(needed)))
	})
}

// Info returns a property of the device.
func (d Device) Info(what Param) (Value, error) {
	return query("clGetDeviceInfo", func(size uintptr, into *byte, needed *uintptr) uintptr {
		return api.GetDeviceInfo.Call(uintptr(d), uintptr(what), size, uintptr(unsafe.Pointer(into)), uintptr(unsafe.Pointer(needed)))
	})
}

// NewContext returns a context for one of the platform's devices.
func (p Platform) NewContext(d Device) (Context, error) {
	defer dynlib.KeepSignals()()
	var status Status
	properties := [...]uintptr{uintptr(contextPlatform), uintptr(p), 0}
	c := api.CreateContext.Call(uintptr(unsafe.Pointer(&properties[0])), 1, uintptr(unsafe.Pointer(&d)), 0, 0, uintptr(unsafe.Pointer(&status)))
	return Context(c), check("clCreateContext", status)
}

// Release destroys the context once its objects are gone. Like the other objects'
// Release, it reports nothing, since nothing could be done about a failure.
func (c Context) Release() {
	defer dynlib.KeepSignals()()
	api.ReleaseContext.Call(uintptr(c))
}
