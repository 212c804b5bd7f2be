package stress

import (
	"log/slog"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
)

// patience bounds every wait. It is far more than a loaded machine needs.
const patience = time.Minute

// rig is a runtime with a device under test, and the programs of the workloads.
type rig struct {
	rt   *weft.Runtime // on the device under test
	host *weft.Runtime // on cpu:0
	programs
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// open returns a runtime with two CPU devices. The caller closes it, so that a loop holds one at a time.
func open(opts ...weft.Option) *weft.Runtime {
	return must(weft.Open(append(opts, weft.WithCPUDevices(2), weft.WithDefaultDevice("cpu"), weft.WithLogger(slog.New(slog.DiscardHandler)))...))
}

func newRig(host, on *weft.Runtime) *rig { return &rig{on, host, compile(host, on)} }

func onCPU(host *weft.Runtime) *rig { return newRig(host, host.On(must(host.Device("cpu:1")))) }

// onFake tests a device that works as a GPU does, and fails on demand.
func onFake(t *testing.T, host *weft.Runtime) (*rig, *testdevice.Device) {
	d := testdevice.New(testdevice.Config{Info: driver.Info{Pins: true}, Variants: make([]testdevice.Variant, 2)})
	return newRig(host, testrt.On(t, host, d)), d
}

// close fails the test if a device has leaked.
func (r *rig) close(t *testing.T) {
	t.Helper()
	if err := r.host.Close(); err != nil {
		t.Error(err)
	}
}

// inUse returns the bytes that buffers hold in the two devices' pools.
func (r *rig) inUse() int64 {
	return r.rt.DefaultDevice().Allocator().Stats().Active + r.host.DefaultDevice().Allocator().Stats().Active
}

// eventually reports whether a condition comes to hold within a time.
func eventually(within time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(within); !holds(); time.Sleep(200 * time.Microsecond) {
		if time.Now().After(deadline) {
			return holds()
		}
	}
	return true
}
