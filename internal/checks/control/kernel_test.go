package control_test

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/lower/target"
	"github.com/weft/weft/internal/testkit/looptest"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

// This file tests the loops that run inside one kernel.

// withLoops returns a view of a device that evaluates kernels naively, and allows loops in them within some limits.
func withLoops(t *testing.T, limits target.Loops) *weft.Runtime {
	costs := target.Baseline()
	costs.Loops = limits
	return testrt.On(t, testrt.Open(t), testdevice.New(testdevice.Config{Info: driver.Info{Costs: costs}}))
}

func TestRandomSmallLoops(t *testing.T) {
	mostInKernels := func(t *testing.T, rt *weft.Runtime, count int) {
		if n := looptest.Run(t, rt, rt, count); n < count*9/10 {
			t.Errorf("only %d of %d loops ran in a kernel", n, count)
		}
	}
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) { mostInKernels(t, rt, testenv.Scale(60, 3000)) })
	t.Run("naive", func(t *testing.T) {
		mostInKernels(t, withLoops(t, target.Loops{MaxStep: 3000, MaxBuffers: 64}), testenv.Scale(10, 1000))
	})
	t.Run("short launches", func(t *testing.T) {
		rt := withLoops(t, target.Loops{MaxStep: 3000, MaxBuffers: 64, MaxLaunch: 200})
		if looptest.Run(t, rt, rt, testenv.Scale(25, 1000)) == 0 {
			t.Error("no loop ran in a kernel")
		}
	})
	t.Run("a launch for each step", func(t *testing.T) {
		rt := withLoops(t, target.Loops{})
		if n := looptest.Run(t, rt, rt, testenv.Scale(10, 1000)); n > 0 {
			t.Errorf("%d loops ran in a kernel, which the device does not allow", n)
		}
	})
}
