package hal_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
)

func TestNames(t *testing.T) {
	for name, want := range map[string]string{
		"cpu": "cpu:0", "CPU:1": "cpu:1", "OpenCL:0": "opencl:0", "cuda:07": "cuda:7", "Gpu:3": "gpu:3",
		"METAL:0": "metal:0", "tpu": "tpu:0", "ipu:16777215": "ipu:16777215",
	} {
		id := must(hal.ParseID(name))
		prints(t, id, want)
		prints(t, fmt.Sprintf("%s:%d", id.Driver(), id.Index()), want)
		var back hal.ID
		if ok(t, json.Unmarshal(must(json.Marshal(id)), &back)); back != id {
			t.Errorf("%v comes back from JSON as %v", id, back)
		}
	}
	for _, name := range []string{"", ":0", "cpu:", "cpu:-1", "cpu:+1", "cpu:1:2", "cpu:x", "cpu0", "cpu:16777216", "vulkan:0"} {
		fails(t, errOf(hal.ParseID(name)), hal.ErrArgument, fmt.Sprintf("%q", name))
	}
	prints(t, must(hal.ParseID(" cpu:1\n")), "cpu:1")
	prints(t, uint32(must(hal.ParseID("opencl:2"))), fmt.Sprint(0x03000002)) // users may store IDs
	fails(t, errOf(hal.ID(0xff000000).MarshalText()), hal.ErrArgument)
}

func TestIdentity(t *testing.T) {
	devices := []*hal.Device{newCPU(t, 1, 0), newCPU(t, 0, 0), must(access.HAL.NewDevice(hardware(driver.Info{Type: driver.CUDA, Variant: "sm80"}), 0, 0))}
	m := newManager(t, devices...)
	prints(t, m.Devices(), "[cpu:0 cpu:1 cuda:0]")
	for _, d := range devices {
		if must(m.DeviceByID(d.ID())) != d || must(m.Device(string(must(d.MarshalText())))) != d || must(m.DeviceByHandle(d.Driver(), d.Handle())) != d {
			t.Errorf("%v is not found as itself", d)
		}
		prints(t, d.IsEmulated(), "false")
	}
	prints(t, devices[2].Description(), "cuda<sm80>")
	prints(t, m.Has(newCPU(t, 0, 0)), "false")
	fails(t, errOf(m.DeviceByHandle("cpu", 0)), hal.ErrNotFound)
}

func TestNothingStandsIn(t *testing.T) {
	m := newManager(t, newCPU(t, 0, 0), newCPU(t, 1, 0))
	for name, why := range map[string]string{
		"metal:0": "no Metal driver", "TPU:0": "no driver for TPUs", "ipu:0": "no driver for IPUs", "cpu:2": "none with that index",
		"cuda:0": "does not import the cuda driver", "gpu": "no driver for GPUs", "": "names look like", "vulkan": "names look like",
		"opencl:0": `import _ "github.com/weft/weft/driver/opencl"`, "metal": "through OpenCL",
	} {
		fails(t, errOf(m.Device(name)), hal.ErrNotFound, why, "the devices are cpu:0, cpu:1")
	}
}

// addDriver returns how often the driver has been opened.
func addDriver(t *testing.T, typ driver.Type, err error, devices ...driver.Device) *atomic.Int32 {
	var opened atomic.Int32
	t.Cleanup(driver.Register(driver.Driver{Type: typ, Open: func() ([]driver.Device, error) {
		opened.Add(1)
		return devices, err
	}}))
	return &opened
}

func TestDriversLoadOnceWhenNeeded(t *testing.T) {
	cuda := addDriver(t, driver.CUDA, errBroken)
	opencl := addDriver(t, driver.OpenCL, nil, hardware(driver.Info{Type: driver.OpenCL}))
	m := newManager(t, newCPU(t, 0, 0))
	ok(t, m.Discover(miB))
	must(m.Device("cpu"))
	ok(t, m.WaitIdle(t.Context()))
	prints(t, []int32{cuda.Load(), opencl.Load()}, "[0 0]")
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() { prints(t, must(m.Device("opencl")).Allocator().Stats().Limit, fmt.Sprint(miB)) })
	}
	all.Wait()
	prints(t, []int32{cuda.Load(), opencl.Load()}, "[0 1]")

	fails(t, errOf(m.Device("cuda")), hal.ErrNotFound, errBroken.Error(), "cpu:0, opencl:0")
	fails(t, errOf(m.Device("gpu")), hal.ErrNotFound, "no driver found a GPU", errBroken.Error())
	prints(t, m.Drivers(), "[{cpu [cpu:0] <nil>} {cuda [] broken on purpose} {opencl [opencl:0] <nil>}]")
	prints(t, []int32{cuda.Load(), opencl.Load()}, "[1 1]")

	closed := new(hal.Manager)
	ok(t, closed.Discover(0))
	ok(t, closed.Close())
	prints(t, closed.Devices(), "[]")
	prints(t, opencl.Load(), "1")
}

func TestGPUsAcrossDrivers(t *testing.T) {
	gpu := func(typ driver.Type, uuid string) driver.Device {
		return hardware(driver.Info{Type: typ, Kind: driver.KindGPU, UUID: uuid})
	}
	addDriver(t, driver.OpenCL, nil, hardware(driver.Info{Type: driver.OpenCL, Kind: driver.KindCPU}), gpu(driver.OpenCL, "a"), gpu(driver.OpenCL, ""))
	addDriver(t, driver.CUDA, nil, gpu(driver.CUDA, "a"))
	emulated, _ := newFake(t, 0, driver.Info{Kind: driver.KindGPU})
	m := newManager(t, newCPU(t, 0, 0), newCPU(t, 1, 0), emulated)
	prints(t, m.Inventory().HasGPU(), "false")
	ok(t, m.Discover(0))
	for i, want := range []string{"cuda:0", "opencl:2", "test:0"} {
		prints(t, must(m.Device(fmt.Sprint("GPU:", i))), want)
	}
	fails(t, errOf(m.Device("gpu:3")), hal.ErrNotFound, "the last GPU is gpu:2")
	prints(t, m.DevicesOfKind(hal.CPU), "[cpu:0 cpu:1 opencl:0]")
	prints(t, m.DevicesOfDriver("OpenCL"), "[opencl:0 opencl:1 opencl:2]")

	n := m.Inventory()
	if n.GPUs != 2 || !n.HasGPU() || n.HasTPU() || n.UsableCores < 1 || n.UsableCores > runtime.NumCPU() ||
		n.LogicalCores.Known && n.LogicalCores.Value < max(runtime.NumCPU(), n.PhysicalCores.Value) {
		t.Errorf("the inventory is %+v", n)
	}
	ok(t, must(m.Device("gpu")).Close())
	prints(t, m.Inventory().GPUs, "1")
}
