package cpu_test

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/driver/cpu"
	"github.com/weft/weft/internal/testkit/proptest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

func TestRandomProgramsWithAnyOptions(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		d, err := cpu.NewErraticDevice(1)
		if err == nil {
			err = rt.Manager().Register(d)
		}
		if err != nil {
			t.Fatal(err)
		}
		proptest.Run(t, rt.On(d), proptest.Config{Count: testenv.Scale(20, 80)})
	}, weft.WithCPUDevices(1))
}
