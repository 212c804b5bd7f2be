package driver

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/lower/target"
)

// Type names a driver. The numbers are part of devices' IDs, so they never change.
// Of two drivers that see one GPU, the lower is preferred.
type Type uint8

// The drivers, of which some are only names that users may try.
const (
	CPU Type = iota + 1
	CUDA
	OpenCL
	Metal
	TPU
	IPU
	AnyGPU
	Test
)

var typeNames = [...]string{CPU: "cpu", CUDA: "cuda", OpenCL: "opencl", Metal: "metal", TPU: "tpu", IPU: "ipu", AnyGPU: "gpu", Test: "test"}

// String returns the name that devices' names start with, or "" if t is no driver.
func (t Type) String() string {
	if int(t) >= len(typeNames) {
		return ""
	}
	return typeNames[t]
}

// Kind is a class of hardware. Package hal exports and documents it.
type Kind uint8

// The kinds of hardware.
const (
	KindCPU Kind = iota + 1
	KindGPU
	KindTPU
	KindAccelerator
)

// Deviations is a set of ways in which a device's float32 arithmetic falls short
// of IEEE 754. Package hal exports and documents it.
type Deviations uint8

// The deviations.
const (
	FlushesSubnormals Deviations = 1 << iota
	InexactDivision
	NoFMA
)

// Info describes a device.
type Info struct {
	Type     Type
	Kind     Kind
	Variant  string // what sets it apart among its driver's devices, such as "avx512"
	Emulated bool
	Handle   uintptr // its driver's own name for it, which is not 0
	UUID     string  // equal for one piece of hardware under all drivers, or empty
	DTypes   []dtype.DType

	Deviations Deviations
	Routines   []string     // the name of each kernel.Routine that it has
	Costs      target.Costs // by which kernels are fused for it; the zero value means target.Baseline

	// Model returns the maker's name for the hardware. It is a function, as
	// finding out may take longer than a short program runs.
	Model func() string

	// Generator changes whenever the same Params could come to mean other code.
	Generator string

	Memory        int64 // bytes in all
	MaxAllocation int64 // or 0 if only Memory bounds it

	// OnHost says that the device computes in the host's memory and on its
	// caller's goroutine. Any slice will serve as its Memory.
	OnHost bool
	// InHostMemory says that the device's own memory comes out of the host's,
	// though the host cannot address it. It then counts towards the host's budget.
	InHostMemory bool
	// Pins says that the device can allocate pinned memory. Other devices reach
	// that too if they have the same Domain, and it is not nil.
	Pins   bool
	Domain any
}
