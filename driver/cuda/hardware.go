package cuda

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/weft/weft/driver/cuda/internal/cu"
	"github.com/weft/weft/driver/cuda/internal/nvrtc"
	"github.com/weft/weft/internal/backend/crender"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/gpu"
	"github.com/weft/weft/internal/ir/dtype"
)

// hardware is what is known of a device before it is used.
type hardware struct {
	id       cu.Device
	info     driver.Info
	unusable error // why weft cannot use it, or nil

	capability int // such as 86 for 8.6
	maxBlocks  int64
	target     crender.Target
	nvrtc      *nvrtc.Library
	arch       nvrtc.Arch

	driverVersion int
	tf32          bool
}

// pinnedDomain is the memory domain that all CUDA devices share, because every context can use pinned memory.
type pinnedDomain struct{}

func describe(id cu.Device, all compilers) hardware {
	model, errName := id.Name()
	uuid, errUUID := id.UUID()
	memory, errMemory := id.Memory()
	failure := cmp.Or(errName, errUUID, errMemory)
	ask := func(a cu.Attribute) int {
		v, err := id.Attribute(a)
		failure = cmp.Or(failure, err)
		return v
	}
	h := hardware{id: id, capability: 10*ask(cu.ComputeCapabilityMajor) + ask(cu.ComputeCapabilityMinor), maxBlocks: int64(ask(cu.MaxGridDimX))}
	h.target = newTarget(min(ask(cu.MaxThreadsPerBlock), ask(cu.MaxBlockDimX)), ask(cu.MaxSharedMemoryPerBlock))
	h.info = driver.Info{
		Type: driver.CUDA, Kind: driver.KindGPU, Variant: fmt.Sprint("sm_", h.capability), Model: func() string { return model },
		Handle: uintptr(id) + 1, UUID: gpu.FormatUUID(uuid[:]), DTypes: dtype.Reals(), Costs: gpu.Costs(),
		Memory: memory, InHostMemory: ask(cu.Integrated) != 0, Pins: true, Domain: pinnedDomain{},
	}
	switch {
	case ask(cu.ComputeMode) == cu.ComputeModeProhibited:
		h.unusable = errors.New("its compute mode is prohibited")
	case ask(cu.UnifiedAddressing) == 0 || ask(cu.CanMapHostMemory) == 0:
		h.unusable = errors.New("it shares no address space with the host")
	default:
		h.nvrtc, h.arch, h.unusable = all.choose(h.capability)
	}
	if h.unusable = cmp.Or(failure, h.unusable); h.unusable == nil {
		h.info.Generator = fmt.Sprintf("%d on NVRTC %d.%d", crender.Generator, h.nvrtc.Major, h.nvrtc.Minor)
	}
	return h
}
