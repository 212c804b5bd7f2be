package cl

import (
	"cmp"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/weft/weft/internal/sys/dynlib"
)

// Build compiles source for the context's device. Its error has the compiler's log.
func (c Context) Build(d Device, source, options string) (Program, error) {
	defer dynlib.KeepSignals()()
	var status Status
	var pins runtime.Pinner
	defer pins.Unpin()
	text := cString(source)
	pins.Pin(text)
	p := api.CreateProgramWithSource.Call(uintptr(c), 1, uintptr(unsafe.Pointer(&text)), 0, uintptr(unsafe.Pointer(&status)))
	if err := check("clCreateProgramWithSource", status); err != nil {
		return 0, err
	}
	return Program(p).build(d, options)
}

// Load is Build for what Program.Binary returned. A damaged binary may crash the process.
func (c Context) Load(d Device, binary []byte, options string) (Program, error) {
	defer dynlib.KeepSignals()()
	var status Status
	var pins runtime.Pinner
	defer pins.Unpin()
	data, size := unsafe.SliceData(binary), uintptr(len(binary))
	pins.Pin(data)
	p := api.CreateProgramWithBinary.Call(uintptr(c), 1, uintptr(unsafe.Pointer(&d)),
		uintptr(unsafe.Pointer(&size)), uintptr(unsafe.Pointer(&data)), 0, uintptr(unsafe.Pointer(&status)))
	if err := check("clCreateProgramWithBinary", status); err != nil {
		return 0, err
	}
	return Program(p).build(d, options)
}

// build releases p if it fails.
func (p Program) build(d Device, options string) (Program, error) {
	err := check("clBuildProgram", api.BuildProgram.Call(uintptr(p), 1, uintptr(unsafe.Pointer(&d)), uintptr(unsafe.Pointer(cString(options))), 0, 0))
	if err == nil {
		return p, nil
	}
	defer p.Release()
	log, _ := query("clGetProgramBuildInfo", func(size uintptr, into *byte, needed *uintptr) uintptr {
		return api.GetProgramBuildInfo.Call(uintptr(p), uintptr(d), uintptr(programBuildLog), size, uintptr(unsafe.Pointer(into)), uintptr(unsafe.Pointer(needed)))
	})
	const mostLog = 4000 // characters
	return 0, fmt.Errorf("%w\n%.*s", err, mostLog, cmp.Or(log.String(), "(the compiler left no log)"))
}

// Binary returns the compiled form of a program for one device. It is empty if there is none.
func (p Program) Binary() ([]byte, error) {
	defer dynlib.KeepSignals()()
	var size uintptr
	err := check("clGetProgramInfo", api.GetProgramInfo.Call(uintptr(p), uintptr(programBinarySizes), unsafe.Sizeof(size), uintptr(unsafe.Pointer(&size)), 0))
	if err != nil || size == 0 {
		return nil, err
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	binary := make([]byte, size)
	data := &binary[0]
	pins.Pin(data)
	return binary, check("clGetProgramInfo", api.GetProgramInfo.Call(uintptr(p), uintptr(programBinaries), unsafe.Sizeof(data), uintptr(unsafe.Pointer(&data)), 0))
}

// Release destroys the program once its kernels are gone.
func (p Program) Release() { api.ReleaseProgram.Call(uintptr(p)) }

// NewKernel returns one of the program's entries.
func (p Program) NewKernel(name string) (Kernel, error) {
	defer dynlib.KeepSignals()()
	var status Status
	k := api.CreateKernel.Call(uintptr(p), uintptr(unsafe.Pointer(cString(name))), uintptr(unsafe.Pointer(&status)))
	return Kernel(k), check("clCreateKernel", status)
}

// Size returns KernelWorkGroupSize or KernelLocalMemSize.
func (k Kernel) Size(d Device, which Param) (size uint64, err error) {
	err = check("clGetKernelWorkGroupInfo", api.GetKernelWorkGroupInfo.Call(uintptr(k), uintptr(d), uintptr(which), unsafe.Sizeof(size), uintptr(unsafe.Pointer(&size)), 0))
	return size, err
}

// SetArg sets an argument to a 64-bit integer or a Mem, which it copies. Unlike
// all other calls, it is not safe for concurrent use on one object.
func (k Kernel) SetArg(index int, word *uint64) error {
	return check("clSetKernelArg", api.SetKernelArg.Call(uintptr(k), uintptr(index), unsafe.Sizeof(*word), uintptr(unsafe.Pointer(word))))
}

// Release destroys the kernel once its launches are gone.
func (k Kernel) Release() { api.ReleaseKernel.Call(uintptr(k)) }

func cString(s string) *byte { return &append([]byte(s), 0)[0] }
