package stress

import (
	"context"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testdevice"
)

func TestDeviceIsLostAtEveryPoint(t *testing.T) {
	for name, at := range map[string]testdevice.Point{
		"allocating": testdevice.Alloc, "compiling": testdevice.Compile, "opening a stream": testdevice.NewStream,
		"enqueueing": testdevice.Enqueue, "executing": testdevice.Execute,
	} {
		t.Run(name, func(t *testing.T) {
			sweep(t, strike{at: at, want: weft.ErrDevice, fatal: true, fail: func(d *testdevice.Device, _ func(), _ int) error {
				d.Lose()
				return nil
			}})
		})
	}
}

func TestCallIsCancelledAtEveryCommand(t *testing.T) {
	sweep(t, strike{at: testdevice.Enqueue, want: context.Canceled, fail: func(_ *testdevice.Device, cancel func(), _ int) error {
		cancel()
		return nil
	}})
}
