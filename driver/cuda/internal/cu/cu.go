// Package cu binds the part of NVIDIA's CUDA driver API that weft uses, without cgo.
// A test checks it against NVIDIA's headers. It imports only leaves of weft.
//
// Calls on devices and those that make a context current need no context. All the
// others must be made within [Context.Do].
package cu

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/sys/dynlib"
)

var api struct {
	Init, DriverGetVersion, GetErrorName, GetErrorString dynlib.Func

	DeviceGetCount, DeviceGet, DeviceGetName, DeviceGetAttribute, DeviceCanAccessPeer dynlib.Func
	DeviceGetUuid, DeviceTotalMem                                                     dynlib.Func `version:"_v2"`

	DevicePrimaryCtxRetain, CtxEnablePeerAccess            dynlib.Func
	DevicePrimaryCtxRelease, CtxPushCurrent, CtxPopCurrent dynlib.Func `version:"_v2"`

	MemHostAlloc, MemFreeHost     dynlib.Func
	MemAlloc, MemFree, MemGetInfo dynlib.Func `version:"_v2"`

	StreamCreate, StreamSynchronize, MemcpyPeerAsync                 dynlib.Func
	MemsetD8Async, MemsetD16Async, MemsetD32Async, MemsetD2D32Async  dynlib.Func
	StreamDestroy, MemcpyHtoDAsync, MemcpyDtoHAsync, MemcpyDtoDAsync dynlib.Func `version:"_v2"`

	EventCreate, EventRecord, EventSynchronize, EventElapsedTime dynlib.Func
	EventDestroy                                                 dynlib.Func `version:"_v2"`

	ModuleLoadData, ModuleUnload, ModuleGetFunction, FuncGetAttribute, LaunchKernel dynlib.Func
}

// Load starts the library, once, and returns the newest CUDA that it supports, such as 12090 for 12.9.
var Load = sync.OnceValues(func() (int, error) {
	l, err := dynlib.Open(dynlib.Named("WEFT_CUDA_LIBRARY", "libcuda.so.1", "nvcuda.dll")...)
	if err != nil {
		return 0, fmt.Errorf("NVIDIA's driver is not installed: %w", err)
	}
	if err := l.Bind("cu", &api); err != nil {
		return 0, fmt.Errorf("NVIDIA's driver is older than CUDA 11.4: %w", err)
	}
	defer dynlib.KeepSignals()()
	if err := check("cuInit", api.Init.Call(0)); errors.Is(err, NoDevice) {
		return 0, fmt.Errorf("there is no GPU, or CUDA_VISIBLE_DEVICES hides them all: %w", err)
	} else if err != nil {
		return 0, err
	}
	var version int32
	err = check("cuDriverGetVersion", api.DriverGetVersion.Call(uintptr(unsafe.Pointer(&version))))
	return int(version), err
})

// Result is a call's failure.
type Result uint32

// The results that weft tells apart.
const (
	OutOfMemory              Result = 2   // CUDA_ERROR_OUT_OF_MEMORY
	NoDevice                 Result = 100 // CUDA_ERROR_NO_DEVICE
	PeerAccessAlreadyEnabled Result = 704 // CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED

	deinitialized       Result = 4   // CUDA_ERROR_DEINITIALIZED
	eccUncorrectable    Result = 214 // CUDA_ERROR_ECC_UNCORRECTABLE
	nvlinkUncorrectable Result = 220 // CUDA_ERROR_NVLINK_UNCORRECTABLE
	contained           Result = 226 // CUDA_ERROR_CONTAINED
	illegalAddress      Result = 700 // CUDA_ERROR_ILLEGAL_ADDRESS
	launchTimeout       Result = 702 // CUDA_ERROR_LAUNCH_TIMEOUT
	contextIsDestroyed  Result = 709 // CUDA_ERROR_CONTEXT_IS_DESTROYED
	failedAssertion     Result = 710 // CUDA_ERROR_ASSERT
	hardwareStackError  Result = 714 // CUDA_ERROR_HARDWARE_STACK_ERROR
	illegalInstruction  Result = 715 // CUDA_ERROR_ILLEGAL_INSTRUCTION
	misalignedAddress   Result = 716 // CUDA_ERROR_MISALIGNED_ADDRESS
	invalidAddressSpace Result = 717 // CUDA_ERROR_INVALID_ADDRESS_SPACE
	invalidPC           Result = 718 // CUDA_ERROR_INVALID_PC
	launchFailed        Result = 719 // CUDA_ERROR_LAUNCH_FAILED
	tensorMemoryLeak    Result = 721 // CUDA_ERROR_TENSOR_MEMORY_LEAK
	mpsClientTerminated Result = 810 // CUDA_ERROR_MPS_CLIENT_TERMINATED
	externalDevice      Result = 911 // CUDA_ERROR_EXTERNAL_DEVICE
)

// IsSticky reports whether the context can do no more work after r.
func (r Result) IsSticky() bool {
	switch r {
	case deinitialized, eccUncorrectable, nvlinkUncorrectable, contained, illegalAddress, launchTimeout,
		contextIsDestroyed, failedAssertion, hardwareStackError, illegalInstruction, misalignedAddress,
		invalidAddressSpace, invalidPC, launchFailed, tensorMemoryLeak, mpsClientTerminated, externalDevice:
		return true
	}
	return false
}

func (r Result) Error() string {
	var name, meaning uintptr
	if uint32(api.GetErrorName.Call(uintptr(r), uintptr(unsafe.Pointer(&name)))) != 0 ||
		uint32(api.GetErrorString.Call(uintptr(r), uintptr(unsafe.Pointer(&meaning)))) != 0 {
		return fmt.Sprint("CUDA error ", uint32(r))
	}
	return fmt.Sprintf("%s (%s)", dynlib.String(name), dynlib.String(meaning))
}

func check(call string, result uintptr) error {
	if uint32(result) == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", call, Result(result))
}
