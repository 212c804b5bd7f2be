// Package cl binds the part of OpenCL 1.2 that the driver uses, without cgo. Its names follow
// the C headers, and a test checks every constant and call against those. Of weft's packages
// it imports only dynlib.
//
// Pointers reach the library only as arguments of function.Call, which keeps them valid
// during the call. Only transfers use one for longer, and their callers pin it.
package cl

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/sys/dynlib"
)

// The library's objects.
type (
	// Platform is one vendor's runtime.
	Platform uintptr
	// Device is a cl_device_id.
	Device uintptr
	// Context owns the other objects of a device.
	Context uintptr
	// Queue carries out commands in order.
	Queue uintptr
	// Mem is a buffer.
	Mem uintptr
	// Program is compiled source.
	Program uintptr
	// Kernel is one of a program's entries, with arguments.
	Kernel uintptr
	// Event follows a command.
	Event uintptr
)

var api struct {
	GetPlatformIDs, GetPlatformInfo, GetDeviceIDs, GetDeviceInfo                function
	CreateContext, ReleaseContext, CreateCommandQueue, ReleaseCommandQueue      function
	CreateBuffer, ReleaseMemObject, EnqueueMapBuffer, EnqueueUnmapMemObject     function
	CreateProgramWithSource, CreateProgramWithBinary, BuildProgram              function
	GetProgramBuildInfo, GetProgramInfo, ReleaseProgram                         function
	CreateKernel, GetKernelWorkGroupInfo, SetKernelArg, ReleaseKernel           function
	EnqueueWriteBuffer, EnqueueReadBuffer, EnqueueCopyBuffer, EnqueueFillBuffer function
	EnqueueNDRangeKernel, EnqueueMarkerWithWaitList, Flush, Finish              function
	WaitForEvents, GetEventInfo, GetEventProfilingInfo, ReleaseEvent            function
}

// function is a function of the library.
type function dynlib.Func

// Call is dynlib.Func.Call.
//
//go:uintptrescapes
func (f function) Call(args ...uintptr) uintptr {
	if serial.enabled.Load() {
		serial.Lock()
		defer serial.Unlock()
	}
	return dynlib.Func(f).Call(args...)
}

var serial struct {
	sync.Mutex
	enabled atomic.Bool
}

// Serialize makes all later calls run one at a time. It is for a platform that crashes on
// concurrent calls, although OpenCL allows them.
func Serialize() { serial.enabled.Store(true) }

var library struct {
	sync.Once
	err error
}

// load finds the ICD loader, which finds the vendors' runtimes.
func load() error {
	library.Do(func() {
		l, err := dynlib.Open(cmp.Or(os.Getenv("WEFT_OPENCL_LIBRARY"), libraryName()))
		if err == nil {
			err = l.Bind("cl", &api)
		}
		if err != nil {
			library.err = fmt.Errorf("no OpenCL library could be loaded: %w", err)
		}
	})
	return library.err
}

func libraryName() string {
	switch runtime.GOOS {
	case "darwin":
		return "/System/Library/Frameworks/OpenCL.framework/OpenCL"
	case "windows":
		return "OpenCL.dll"
	}
	return "libOpenCL.so.1"
}
