package hal_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
)

func TestResolvePlacement(t *testing.T) {
	gpu := func(index int, memory int64) *hal.Device {
		info := driver.Info{Type: driver.CUDA, Kind: driver.KindGPU, Memory: memory, DTypes: []dtype.DType{dtype.Float32}}
		return must(access.HAL.NewDevice(hardware(info), index, 0))
	}
	emulated, _ := newFake(t, 0, driver.Info{Memory: 16 * miB})
	small, large := gpu(0, miB), gpu(1, 4*miB)
	m := newManager(t, emulated, large, small, newCPU(t, 1, 2*miB), newCPU(t, 0, 2*miB))
	resolves := func(spec hal.PlacementSpec, want string) {
		t.Helper()
		prints(t, must(m.ResolvePlacement(spec)), want)
	}
	doubles := []hal.DType{dtype.Float32, dtype.Float64}
	resolves(hal.PlacementSpec{}, "cuda:0")
	resolves(hal.PlacementSpec{Memory: miB}, "cuda:0")
	resolves(hal.PlacementSpec{Memory: miB + 1}, "cuda:1")
	resolves(hal.PlacementSpec{DTypes: doubles}, "cpu:0")
	resolves(hal.PlacementSpec{Kind: hal.Accelerator}, "test:0")
	resolves(hal.PlacementSpec{Prefer: hal.PreferCPU}, "cpu:0")
	resolves(hal.PlacementSpec{Prefer: hal.PreferCPU, Memory: 3 * miB}, "cuda:1")
	resolves(hal.PlacementSpec{Prefer: hal.PreferMostMemory}, "test:0")

	b := allocate(t, large, 4*miB)
	resolves(hal.PlacementSpec{Kind: hal.GPU, Prefer: hal.PreferMostMemory}, "cuda:0")
	b.Release()
	resolves(hal.PlacementSpec{Kind: hal.GPU, Prefer: hal.PreferMostMemory}, "cuda:1")

	start := new(hal.Semaphore)
	submit(t, small.Queue(), start)
	resolves(hal.PlacementSpec{Prefer: hal.PreferLeastBusy}, "cuda:1")
	ok(t, start.Signal(1))
	ok(t, small.Synchronize(t.Context()))
	resolves(hal.PlacementSpec{Prefer: hal.PreferLeastBusy}, "cuda:0")

	ok(t, emulated.Close())
	fails(t, errOf(m.ResolvePlacement(hal.PlacementSpec{Kind: hal.GPU, DTypes: doubles, Memory: 2 * miB})), hal.ErrNotFound,
		"cpu:0 is of kind cpu, not gpu;", "cpu:1 is of kind", "cuda:0 lacks float64 and has 1", "cuda:1 lacks float64;", "test:0 is closed")
	fails(t, errOf(new(hal.Manager).ResolvePlacement(hal.PlacementSpec{})), hal.ErrNotFound, "there are no devices")
	for _, spec := range []hal.PlacementSpec{{Memory: -1}, {Kind: 9}, {Prefer: 9}} {
		fails(t, errOf(m.ResolvePlacement(spec)), hal.ErrArgument)
	}
}

func TestSharedAllocation(t *testing.T) {
	cpu0, cpu1 := newCPU(t, 0, 0), newCPU(t, 1, 0)
	left, _ := newFake(t, 0, driver.Info{Pins: true, Domain: "bus"})
	right, _ := newFake(t, 1, driver.Info{Pins: true, Domain: "bus"})
	apart, _ := newFake(t, 2, driver.Info{Pins: true})
	unpinned, _ := newFake(t, 3, driver.Info{})
	m, ctx := newManager(t, cpu0, cpu1, left, right, apart, unpinned), t.Context()
	local := hal.BufferSpec{Size: 8, Type: hal.DeviceLocal}
	visible := hal.BufferSpec{Size: 8, Type: hal.HostLocal, Usage: hal.UsageRead | hal.UsageWrite | hal.UsageDispatch}
	for _, c := range []struct {
		placements     []*hal.Device
		local, visible bool
	}{
		{[]*hal.Device{cpu1, cpu0}, true, true},
		{[]*hal.Device{apart, apart}, true, true},
		{[]*hal.Device{unpinned}, true, false},
		{[]*hal.Device{right, left}, false, true},
		{[]*hal.Device{left, right, apart}, false, false},
		{[]*hal.Device{cpu0, left}, false, false}, // the CPU reaches pinned memory, but not the other way round
		{[]*hal.Device{left, cpu0}, false, false},
	} {
		check := func(b *hal.Buffer, err error, possible bool, flags hal.MemoryType) {
			t.Helper()
			if !possible {
				fails(t, err, hal.ErrUnsupported, "test:")
			} else if ok(t, err); b.Device() != c.placements[0] || !b.Type().Has(flags) {
				t.Errorf("%v get %v memory on %v", c.placements, b.Type(), b.Device())
			}
		}
		b, err := m.AllocateDeviceLocal(ctx, local, c.placements...)
		check(b, err, c.local, hal.DeviceLocal)
		b, err = m.AllocateDeviceVisible(ctx, visible, c.placements...)
		check(b, err, c.visible, hal.HostLocal|hal.DeviceVisible)
		b = must(m.TryAllocateDeviceVisible(ctx, visible, c.placements...))
		if b.Type().Has(hal.DeviceVisible) != c.visible || b.Usage().Has(hal.UsageDispatch) != c.visible || (b.Device() != nil) != c.visible {
			t.Errorf("trying %v gives %v memory for %v", c.placements, b.Type(), b.Usage())
		}
		for i, d := range c.placements {
			ok(t, submit(t, d.Queue(), nil, fill(b, byte(i))).Wait(ctx, 1))
			prints(t, contents(t, b)[7], fmt.Sprint(i))
		}
		b.Release()
	}
	fails(t, errOf(m.FindCompatibleAllocator(visible, cpu0, left)), hal.ErrUnsupported, "test:0 cannot use", "from cpu:0")
	fails(t, errOf(m.FindCompatibleAllocator(local)), hal.ErrArgument, "no placements")
	fails(t, errOf(m.TryAllocateDeviceVisible(ctx, visible)), hal.ErrArgument, "no placements")
	fails(t, errOf(m.FindCompatibleAllocator(local, newCPU(t, 0, 0))), hal.ErrNotFound)
	fails(t, errOf(m.AllocateDeviceLocal(ctx, visible, cpu0)), hal.ErrArgument, "device-local")
	fails(t, errOf(m.AllocateDeviceVisible(ctx, local, cpu0)), hal.ErrArgument, "host-local")
	fails(t, errOf(m.TryAllocateDeviceVisible(ctx, local, cpu0)), hal.ErrArgument, "host-local")
}

func TestCopyBetweenDevices(t *testing.T) {
	const size = 16*miB + 5 // more than is staged at once
	left, _ := newFake(t, 0, driver.Info{})
	right, _ := newFake(t, 1, driver.Info{})
	src, dst, want := allocate(t, left, size+3), allocate(t, right, size+1), make([]byte, size)
	must(rand.NewChaCha8([32]byte{}).Read(want))
	ok(t, src.Write(t.Context(), 3, want))
	ok(t, dst.CopyFrom(t.Context(), 1, src, 3, size))
	if !bytes.Equal(contents(t, dst)[1:], want) {
		t.Error("the copy differs")
	}
}
