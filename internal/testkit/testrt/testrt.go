// Package testrt opens runtimes for tests, and closes them when the test ends: one with the
// default devices, one for each CPU instruction set, or a view on a test device.
//
// It may import the root package and what is below it, and testdevice.
package testrt

import (
	"errors"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/testkit/testdevice"
)

// Open returns a runtime that is closed when the test ends.
func Open(t testing.TB, opts ...weft.Option) *weft.Runtime {
	t.Helper()
	rt, err := weft.Open(opts...)
	if err != nil {
		t.Fatal(err)
	}
	closeAfter(t, rt)
	return rt
}

// EachISA runs test once for each instruction set, as a subtest with a runtime of its
// own. It skips those that the machine lacks. The subtests cannot be parallel, because
// the environment chooses the instruction set.
func EachISA(t *testing.T, test func(t *testing.T, rt *weft.Runtime), opts ...weft.Option) {
	t.Helper()
	for _, isa := range []string{"avx512", "avx2", "neon", "portable"} {
		t.Run(isa, func(t *testing.T) {
			t.Setenv("WEFT_CPU_ISA", isa)
			rt, err := weft.Open(opts...)
			if errors.Is(err, weft.ErrUnsupported) && isa != "portable" {
				t.Skip(err) // even under WEFT_TEST_NOSKIP, as no machine has every one
			} else if err != nil {
				t.Fatal(err)
			}
			closeAfter(t, rt)
			test(t, rt)
		})
	}
}

// On adds d to rt's devices, and returns the view that is on it.
func On(t testing.TB, rt *weft.Runtime, d *testdevice.Device) *weft.Runtime {
	t.Helper()
	device, err := access.HAL.NewDevice(d, len(rt.Manager().DevicesOfDriver(d.Info().Type.String())), 0)
	if err == nil {
		err = rt.Manager().Register(device)
	}
	if err != nil {
		t.Fatal(err)
	}
	return rt.On(device)
}

func closeAfter(t testing.TB, rt *weft.Runtime) {
	t.Cleanup(func() {
		if err := rt.Close(); err != nil {
			t.Error(err)
		}
	})
}
