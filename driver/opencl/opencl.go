// Package opencl is the driver for GPUs and other devices that have OpenCL 1.2
// or later. Importing it is all that a program does:
//
//	import _ "github.com/weft/weft/driver/opencl"
//
// Runtimes then have the devices "opencl:0", "opencl:1" and so on. The system's
// OpenCL library is loaded when they are first named or listed, without cgo. If
// there is none there are no such devices, and naming one says why.
//
// On Linux, the import makes a program dynamically linked against the C library.
//
// Compiled kernels are kept in the user's cache folder. WEFT_CACHE_DIR names
// another, or is "off". WEFT_OPENCL_LIBRARY names the library, if it is not where
// the system looks.
//
// The driver takes fused kernels, has weft's C renderer write them as OpenCL C, and
// builds and launches them through the system's library. It imports weft's internal
// backend packages, and not the root package.
package opencl

import (
	"errors"
	"fmt"
	"sync"

	"github.com/weft/weft/driver/opencl/internal/cl"
	"github.com/weft/weft/internal/backend/driver"
)

func init() { driver.Register(driver.Driver{Type: driver.OpenCL, Open: open}) }

func open() (all []driver.Device, err error) {
	found, err := discover()
	for _, h := range found {
		all = append(all, newDevice(h))
	}
	return all, err
}

// discovering lets one goroutine at a time list devices. PoCL 3.1 crashes if a second asks while it sets them up.
var discovering sync.Mutex

// discover returns the devices that weft can use, and why it cannot use the rest.
func discover() (found []hardware, _ error) {
	discovering.Lock()
	defer discovering.Unlock()
	platforms, err := cl.Platforms()
	if err != nil {
		return nil, err
	} else if len(platforms) == 0 {
		return nil, errors.New("the OpenCL library found no platform; a vendor's OpenCL runtime must be installed")
	}
	var errs []error
	for _, p := range platforms {
		name, _ := p.Info(cl.PlatformName) // describe reports a failure
		if name.String() == simulator {
			cl.Serialize()
		}
		ids, err := p.Devices()
		if err != nil {
			errs = append(errs, fmt.Errorf("the platform %q: %w", name, err))
		} else if len(ids) == 0 {
			errs = append(errs, fmt.Errorf("the platform %q has no devices", name))
		}
		for _, id := range ids {
			h, err := describe(p.Info, id.Info)
			if err != nil {
				errs = append(errs, fmt.Errorf("%q is left out: %w", h.info.Model(), err))
				continue
			}
			h.platform, h.id, h.info.Handle = p, id, uintptr(id)
			found = append(found, h)
		}
	}
	return found, errors.Join(errs...)
}
