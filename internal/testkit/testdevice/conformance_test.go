package testdevice_test

import (
	"testing"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/conformance"
	"github.com/weft/weft/internal/testkit/testdevice"
)

func TestConformance(t *testing.T) {
	for name, info := range map[string]driver.Info{
		"plain":  {},
		"pinned": {Pins: true, DTypes: []dtype.DType{dtype.Bool, dtype.Int32, dtype.Int64, dtype.Float32}},
	} {
		t.Run(name, func(t *testing.T) {
			conformance.Run(t, func(t *testing.T) *hal.Device {
				d, err := access.HAL.NewDevice(testdevice.New(testdevice.Config{Info: info}), 0, 0)
				if err != nil {
					t.Fatal(err)
				}
				return d
			})
		})
	}
}
