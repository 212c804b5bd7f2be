package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weft/weft/driver/opencl/internal/cl"
	"github.com/weft/weft/internal/backend/crender"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/gpu"
	"github.com/weft/weft/internal/ir/dtype"
)

// simulator is the name of a platform that checks kernels as it interprets them.
const simulator = "Oclgrind"

// nvidiaVendor is NVIDIA's number on the PCI bus.
const nvidiaVendor = 0x10de

// hardware is what is known of a device before it is used.
type hardware struct {
	platform cl.Platform
	id       cl.Device
	info     driver.Info
	target   crender.Target
	nvidia   bool
	options  string // for the compiler
	identity string // the part of a disk cache's key that changes with the device or its driver
}

// querier reads the properties of a platform or a device, and keeps the first failure.
type querier struct {
	ask func(cl.Param) (cl.Value, error)
	err error
}

func (q *querier) value(what cl.Param) cl.Value {
	v, err := q.ask(what)
	q.err = cmp.Or(q.err, err)
	return v
}

func (q *querier) text(what cl.Param) string { return q.value(what).String() }
func (q *querier) bits(what cl.Param) uint64 { return q.value(what).Uint() }
func (q *querier) size(what cl.Param) int64  { return int64(min(q.bits(what), math.MaxInt64)) }
func (q *querier) count(what cl.Param) int   { return int(min(q.bits(what), math.MaxInt32)) }

func (q *querier) has(extension string) bool {
	return slices.Contains(strings.Fields(q.text(cl.DeviceExtensions)), extension)
}

// describe reads a device's properties. An error says why weft cannot use the device, and then
// only its model is set.
func describe(ofPlatform, ofDevice func(cl.Param) (cl.Value, error)) (hardware, error) {
	p, d := &querier{ask: ofPlatform}, &querier{ask: ofDevice}
	platform, model := p.text(cl.PlatformName), d.text(cl.DeviceName)
	h := hardware{info: driver.Info{Model: func() string { return model }}}
	if err := unusable(d); err != nil {
		return h, cmp.Or(d.err, err)
	}
	kind, floats := kindOf(d.bits(cl.DeviceType)), d.bits(cl.DeviceSingleFPConfig)
	h.info = driver.Info{
		Type: driver.OpenCL, Kind: kind, Variant: platform, Model: h.info.Model, Emulated: platform == simulator,
		DTypes: dtype.Reals(), Memory: d.size(cl.DeviceGlobalMemSize), MaxAllocation: d.size(cl.DeviceMaxMemAllocSize),
		Deviations: deviations(floats), Pins: true, InHostMemory: kind == driver.KindCPU,
	}
	h.info.Costs = gpu.Costs()
	h.info.Costs.MaxPrologue = 8                                                                 // the product template computes it as it fills local memory
	if unified, err := ofDevice(cl.DeviceHostUnifiedMemory); err == nil && unified.Uint() != 0 { // the query is deprecated, and may fail
		h.info.InHostMemory = true
	}
	if d.has("cl_khr_device_uuid") {
		h.info.UUID = gpu.FormatUUID(d.value(cl.DeviceUUIDKHR))
	}
	h.nvidia = d.bits(cl.DeviceVendorID) == nvidiaVendor
	h.target = crender.Target{
		Prelude: prelude, Float64: float64Prelude, Serial: kind == driver.KindCPU,
		MaxGroup:    min(d.count(cl.DeviceMaxWorkGroupSize), d.count(cl.DeviceMaxWorkItemSizes)),
		LocalMemory: d.count(cl.DeviceLocalMemSize), ArgBytes: d.count(cl.DeviceMaxParameterSize),
	}
	if !d.has("cl_khr_fp64") {
		h.dropFloat64()
	}
	// Without -w, some compilers write their warnings to the program's standard error.
	if h.options = "-cl-std=CL1.2 -w"; floats&cl.FPCorrectlyRoundedDivideSqrt != 0 {
		h.options += " -cl-fp32-correctly-rounded-divide-sqrt"
	}
	h.info.Generator = fmt.Sprintf("%d on driver %s", crender.Generator, d.text(cl.DriverVersion))
	h.identity = fmt.Sprintf("%q", []string{platform, p.text(cl.PlatformVersion), model, d.text(cl.DeviceVersion), d.text(cl.DriverVersion)})
	return h, cmp.Or(p.err, d.err)
}

func (h *hardware) dropFloat64() {
	h.target.Float64 = ""
	h.info.DTypes = slices.DeleteFunc(slices.Clone(h.info.DTypes), func(t dtype.DType) bool { return t == dtype.Float64 })
}

// unusable returns an error if a device lacks something that all kernels need.
func unusable(d *querier) error {
	const ieee = cl.FPInfNaN | cl.FPRoundToNearest
	switch {
	case d.bits(cl.DeviceAvailable) == 0:
		return errors.New("it is not available")
	case !atLeast12(d.text(cl.DeviceVersion), "OpenCL "):
		return fmt.Errorf("it has %s, and weft needs 1.2", d.text(cl.DeviceVersion))
	case d.bits(cl.DeviceCompilerAvailable) == 0:
		return errors.New("it has no compiler")
	case !atLeast12(d.text(cl.DeviceOpenCLCVersion), "OpenCL C "):
		return fmt.Errorf("it has %s, and weft needs 1.2", d.text(cl.DeviceOpenCLCVersion))
	case d.bits(cl.DeviceEndianLittle) == 0:
		return errors.New("it is big-endian")
	case d.text(cl.DeviceProfile) != "FULL_PROFILE" && !d.has("cles_khr_int64"):
		return errors.New("it has no 64-bit integers")
	case d.bits(cl.DeviceSingleFPConfig)&ieee != ieee:
		return errors.New("its floats lack infinities and NaNs, or rounding to nearest")
	}
	return nil
}

func atLeast12(version, prefix string) bool {
	var major, minor int
	_, err := fmt.Sscanf(version, prefix+"%d.%d", &major, &minor)
	return err == nil && (major > 1 || major == 1 && minor >= 2)
}

// kindOf returns the kind for the bits of CL_DEVICE_TYPE. A device that claims several types,
// as simulators do, counts as a GPU.
func kindOf(types uint64) driver.Kind {
	switch {
	case types&cl.DeviceTypeGPU != 0:
		return driver.KindGPU
	case types&cl.DeviceTypeCPU != 0:
		return driver.KindCPU
	}
	return driver.KindAccelerator
}

// deviations returns how a device's float32 departs from IEEE 754. OpenCL allows no such departure for float64.
func deviations(floats uint64) (all driver.Deviations) {
	if floats&cl.FPDenorm == 0 {
		all |= driver.FlushesSubnormals
	}
	if floats&cl.FPCorrectlyRoundedDivideSqrt == 0 {
		all |= driver.InexactDivision
	}
	if floats&cl.FPFMA == 0 {
		all |= driver.NoFMA
	}
	return all
}
