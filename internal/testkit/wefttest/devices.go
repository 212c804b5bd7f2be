package wefttest

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
)

// EachPair runs test with a runtime on cpu:0 and a view on another device: a
// second CPU, and one with memory of its own.
func EachPair(t *testing.T, test func(t *testing.T, rt, other *weft.Runtime), opts ...weft.Option) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		test(t, rt, rt.On(rt.Devices()[1]))
	}, append(opts, weft.WithCPUDevices(2))...)
	t.Run("naive", func(t *testing.T) {
		rt := testrt.Open(t, opts...)
		test(t, rt, testrt.On(t, rt, testdevice.New(testdevice.Config{})))
	})
}

// Mixed returns views on two CPU devices and two with memory of their own, of
// which the last can pin the host's.
func Mixed(t *testing.T) []*weft.Runtime {
	rt := testrt.Open(t, weft.WithCPUDevices(2))
	return []*weft.Runtime{
		rt.On(rt.Devices()[0]), rt.On(rt.Devices()[1]),
		testrt.On(t, rt, testdevice.New(testdevice.Config{})),
		testrt.On(t, rt, testdevice.New(testdevice.Config{Info: driver.Info{Pins: true}})),
	}
}
