package cpu

import (
	"hash/crc64"
	"math/rand/v2"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/kernel"
)

var acceleratorLists = [][]string{nil, nil, {}, {driver.Product}, {driver.Contiguous}, {driver.Contiguous, driver.Product}}

// anyhow compiles k for random accelerators, with the options that a random walk through their space ends at.
func anyhow(k *kernel.Kernel, b *vec.Backend, r *rand.Rand) (*tunable, error) {
	const steps, workers = 60, 64
	request := driver.Request{Accelerators: acceleratorLists[r.IntN(len(acceleratorLists))]}
	space := newSpace(k, b, request.Accelerators)
	for o, step := space.Default, 0; step < steps || request.Params == nil; step++ {
		near := space.Near(o, workers)
		if o = near[r.IntN(len(near))]; step >= steps {
			if _, err := space.Parse(o.Params()); err == nil {
				request.Params = o.Params()
			}
		}
	}
	return generate(k, b, request)
}

// erratic is a device whose kernels each get random options, which depend only on the kernel.
type erratic struct{ *device }

func (d erratic) Compile(k *kernel.Kernel, r driver.Request) (driver.Executable, error) {
	if k.Call != nil {
		return d.device.Compile(k, r)
	}
	return anyhow(k, d.backend, rand.New(rand.NewPCG(crc64.Checksum([]byte(k.Key()), crc64.MakeTable(crc64.ISO)), 0)))
}

// NewErraticDevice is for the tests that import package weft, and so are outside this one.
func NewErraticDevice(index int) (*hal.Device, error) {
	return access.HAL.NewDevice(erratic{&device{must(chooseBackend()), lastHandle.Add(1)}}, index, 0)
}
