package cu

import (
	"runtime"
	"unsafe"
)

// Module is loaded code.
type Module uintptr

// LoadModule takes a cubin, or PTX that ends in a NUL.
func LoadModule(image []byte) (m Module, err error) {
	err = check("cuModuleLoadData", api.ModuleLoadData.Call(uintptr(unsafe.Pointer(&m)), uintptr(unsafe.Pointer(&image[0]))))
	return m, err
}

// Unload destroys the module and its functions.
func (m Module) Unload() { api.ModuleUnload.Call(uintptr(m)) }

// Function is a kernel.
type Function uintptr

// Function returns the module's kernel that has a name.
func (m Module) Function(name string) (f Function, err error) {
	text := []byte(name + "\x00")
	err = check("cuModuleGetFunction", api.ModuleGetFunction.Call(uintptr(unsafe.Pointer(&f)), uintptr(m), uintptr(unsafe.Pointer(&text[0]))))
	return f, err
}

const functionMaxThreadsPerBlock = 0 // CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK

// MaxThreads returns the size of the largest block that has the registers to run f.
func (f Function) MaxThreads() (int, error) {
	var n int32
	err := check("cuFuncGetAttribute", api.FuncGetAttribute.Call(uintptr(unsafe.Pointer(&n)), functionMaxThreadsPerBlock, uintptr(f)))
	return int(n), err
}

// Launch enqueues a one-dimensional grid of blocks. Each argument has 64 bits, and is copied before Launch returns.
func (s Stream) Launch(f Function, blocks int64, threads int, args []uint64) error {
	var pin runtime.Pinner
	defer pin.Unpin()
	pin.Pin(&args[0])
	addresses := make([]*uint64, len(args))
	for i := range args {
		addresses[i] = &args[i]
	}
	return check("cuLaunchKernel", api.LaunchKernel.Call(uintptr(f), uintptr(blocks), 1, 1, uintptr(threads), 1, 1, 0, uintptr(s), uintptr(unsafe.Pointer(&addresses[0])), 0))
}
