// Package cuda is the driver for NVIDIA's GPUs. Importing it is all that a program does:
//
//	import _ "github.com/weft/weft/driver/cuda"
//
// Runtimes then have the devices "cuda:0", "cuda:1" and so on, by the ordinals that
// CUDA_VISIBLE_DEVICES leaves. NVIDIA's driver and its compiler NVRTC are loaded when
// they are first named or listed, without cgo or headers. If either is missing there
// are no such devices, and naming one says why. Matrix products use cuBLAS if it is
// installed, and never TF32 unless WEFT_CUDA_TF32 is 1.
//
// This driver has been compiled and emulated, but has not run on NVIDIA's hardware.
//
// On Linux, the import makes a program dynamically linked against the C library.
//
// The driver takes fused kernels, has weft's C renderer write them as CUDA C++, and
// compiles and launches them through NVIDIA's libraries. It imports weft's internal
// backend packages, and not the root package.
package cuda

import (
	"fmt"
	"os"
	"strconv"

	"github.com/weft/weft/driver/cuda/internal/cu"
	"github.com/weft/weft/internal/backend/driver"
)

func init() { driver.Register(driver.Driver{Type: driver.CUDA, Open: open}) }

func open() (all []driver.Device, err error) {
	found, err := discover()
	for _, h := range found {
		all = append(all, newDevice(h))
	}
	return all, err
}

// discover returns every GPU, even one that weft cannot use, so that the others keep their ordinals.
func discover() ([]hardware, error) {
	version, err := cu.Load()
	if err != nil {
		return nil, err
	}
	ids, err := cu.Devices()
	if err != nil {
		return nil, err
	}
	tf32, err := wantsTF32()
	if err != nil {
		return nil, err
	}
	compilers, err := findCompilers(version)
	if err != nil {
		return nil, err
	}
	found := make([]hardware, len(ids))
	for i, id := range ids {
		found[i] = describe(id, compilers)
		found[i].driverVersion, found[i].tf32 = version, tf32
	}
	return found, nil
}

func wantsTF32() (bool, error) {
	text := os.Getenv("WEFT_CUDA_TF32")
	wanted, err := strconv.ParseBool(text)
	if err != nil && text != "" {
		return false, fmt.Errorf("WEFT_CUDA_TF32 is %q, and must be 0 or 1", text)
	}
	return wanted, nil
}
