package opencl

import (
	"encoding/binary"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/driver/opencl/internal/cl"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/nvtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

type facts map[cl.Param]any

// describeFacts describes a made-up GPU that has the least that weft accepts, but for some changes.
func describeFacts(changes facts) (hardware, error) {
	all := facts{
		cl.PlatformName: "Acme", cl.PlatformVersion: "OpenCL 1.2", cl.DeviceName: "Anvil ", cl.DriverVersion: "1",
		cl.DeviceVersion: "OpenCL 1.2 ", cl.DeviceOpenCLCVersion: "OpenCL C 1.2 ", cl.DeviceProfile: "FULL_PROFILE",
		cl.DeviceVendorID: 1, cl.DeviceAvailable: 1, cl.DeviceCompilerAvailable: 1, cl.DeviceEndianLittle: 1, cl.DeviceType: cl.DeviceTypeGPU,
		cl.DeviceSingleFPConfig: cl.FPInfNaN | cl.FPRoundToNearest, cl.DeviceExtensions: "cl_khr_fp16 cl_khr_fp64_not",
		cl.DeviceGlobalMemSize: 1 << 30, cl.DeviceMaxMemAllocSize: 1 << 28, cl.DeviceLocalMemSize: 1 << 15,
		cl.DeviceMaxWorkGroupSize: 256, cl.DeviceMaxWorkItemSizes: 128, cl.DeviceMaxParameterSize: 1024,
	}
	maps.Copy(all, changes)
	ask := func(what cl.Param) (cl.Value, error) {
		switch v := all[what].(type) {
		case string:
			return cl.Value(v + "\x00"), nil
		case int:
			return binary.LittleEndian.AppendUint64(nil, uint64(v)), nil
		case []byte:
			return v, nil
		}
		return nil, cl.Status(-30)
	}
	return describe(ask, ask)
}

func TestNVIDIAsDevicesHaveTelemetry(t *testing.T) {
	double := nvtest.Open(t)
	path, _ := nvtest.Library()
	t.Setenv("WEFT_NVML_LIBRARY", path)
	uuid, _ := hex.DecodeString(strings.ReplaceAll(double.UUID(0), "-", ""))
	for vendor, want := range map[int]int64{nvidiaVendor: 2 << 30, 1: 1 << 30} {
		h, err := describeFacts(facts{cl.DeviceVendorID: vendor, cl.DeviceExtensions: "cl_khr_device_uuid", cl.DeviceUUIDKHR: uuid})
		if total, used, _ := newDevice(h).MemoryUse(); err != nil || total != want || (used > 0) != (vendor == nvidiaVendor) {
			t.Errorf("vendor %#x: %d of %d bytes are used, %v", vendor, used, total, err)
		}
	}
}

func TestModestDevice(t *testing.T) {
	h, err := describeFacts(nil)
	succeeds(t, err)
	if i := h.info; i.Kind != driver.KindGPU || i.Model() != "Anvil" || i.Memory != 1<<30 || i.MaxAllocation != 1<<28 || i.UUID != "" ||
		i.Emulated || i.InHostMemory || len(i.DTypes) != len(dtype.Reals())-1 || slices.Contains(i.DTypes, dtype.Float64) ||
		i.Deviations != driver.FlushesSubnormals|driver.InexactDivision|driver.NoFMA {
		t.Errorf("got %+v", i)
	}
	if g := h.target; g.MaxGroup != 128 || g.LocalMemory != 1<<15 || g.ArgBytes != 1024 || g.Serial || g.Float64 != "" || strings.Contains(h.options, "sqrt") {
		t.Errorf("got %+v and the options %q", g, h.options)
	}
}

func TestCapableDevice(t *testing.T) {
	h, err := describeFacts(facts{
		cl.PlatformName: "Oclgrind", cl.DeviceExtensions: "cl_khr_device_uuid cl_khr_fp64", cl.DeviceSingleFPConfig: 0xff,
		cl.DeviceHostUnifiedMemory: 1, cl.DeviceUUIDKHR: []byte("0123456789abcde\x00"),
	})
	succeeds(t, err)
	if i := h.info; !i.Emulated || !i.InHostMemory || i.Deviations != 0 || !slices.Contains(i.DTypes, dtype.Float64) ||
		i.UUID != "30313233-3435-3637-3839-616263646500" || !strings.Contains(h.options, "correctly-rounded-divide-sqrt") {
		t.Errorf("got %+v and the options %q", i, h.options)
	}
}

func TestUpgradesChangeTheIdentity(t *testing.T) {
	before, _ := describeFacts(nil)
	for _, what := range []cl.Param{cl.PlatformVersion, cl.DeviceName, cl.DeviceVersion, cl.DriverVersion} {
		if after, err := describeFacts(facts{what: "OpenCL 3.0"}); err != nil || after.identity == before.identity {
			t.Errorf("with another %#x, got %s, %v", what, after.identity, err)
		}
	}
}

func TestUnusableDevices(t *testing.T) {
	for why, changes := range map[string]facts{
		"not available":    {cl.DeviceAvailable: 0},
		"no compiler":      {cl.DeviceCompilerAvailable: 0},
		"big-endian":       {cl.DeviceEndianLittle: 0},
		"64-bit integers":  {cl.DeviceProfile: "EMBEDDED_PROFILE"},
		"OpenCL 1.1":       {cl.DeviceVersion: "OpenCL 1.1 Mesa"},
		"OpenCL C 1.1":     {cl.DeviceOpenCLCVersion: "OpenCL C 1.1"},
		"infinities":       {cl.DeviceSingleFPConfig: cl.FPRoundToNearest},
		"CL_INVALID_VALUE": {cl.DeviceLocalMemSize: nil},
	} {
		if h, err := describeFacts(changes); err == nil || !strings.Contains(err.Error(), why) || h.info.Model() != "Anvil" {
			t.Errorf("got %v, want %q", err, why)
		}
	}
	_, err := describeFacts(facts{cl.DeviceProfile: "EMBEDDED_PROFILE", cl.DeviceExtensions: "cles_khr_int64"})
	succeeds(t, err)
}

// hasNoDevices checks that a runtime opens all the same, and says why.
func hasNoDevices(t *testing.T, why string) {
	rt := testrt.Open(t, weft.WithDefaultDevice("auto"))
	_, err := rt.Device("opencl:0")
	refuses(t, err, weft.ErrNotFound, why, "the only device is cpu:0")
}

func TestNoLibrary(t *testing.T) {
	if testenv.IsChild(t) {
		hasNoDevices(t, "no OpenCL library could be loaded: /no/such/library")
	} else {
		testenv.RunChild(t, "WEFT_OPENCL_LIBRARY=/no/such/library")
	}
}

func TestNoPlatform(t *testing.T) {
	if testenv.IsChild(t) {
		hasNoDevices(t, "found no platform")
		return
	}
	onlyOnLinux(t)
	testHardware(t)
	testenv.RunChild(t, "OCL_ICD_VENDORS="+t.TempDir(), "OCL_ICD_FILENAMES=")
}
