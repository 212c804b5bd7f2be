package cpu

import (
	"context"
	"hash/crc64"
	"math/rand/v2"

	"github.com/weft/weft/driver/cpu/internal/amd64"
	"github.com/weft/weft/driver/cpu/internal/interp"
	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/kernel"
)

var acceleratorLists = [][]string{nil, nil, {}, {driver.Product}, {driver.Contiguous}, {driver.Contiguous, driver.Product}}

// compileAtRandom compiles k for random accelerators, with the options that a random walk through their space ends at.
func compileAtRandom(k *kernel.Kernel, b *vec.Backend, r *rand.Rand) (*tunable, error) {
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
	if k.Call != nil || k.Recurrence != nil {
		return d.device.Compile(k, r)
	}
	return compileAtRandom(k, d.backend, rand.New(rand.NewPCG(crc64.Checksum([]byte(k.Key()), crc64.MakeTable(crc64.ISO)), 0)))
}

// NewErraticDevice is for the tests that import package weft, and so are outside this one.
func NewErraticDevice(index int) (*hal.Device, error) {
	return access.HAL.NewDevice(erratic{&device{backend: must(chooseBackend()), handle: lastHandle.Add(1)}}, index, 0)
}

// compileFor compiles k with its default options, for a machine that has b's instruction set and m's caches and cores.
func compileFor(k *kernel.Kernel, b *vec.Backend, m plan.Machine) (_ *tunable, err error) {
	m.Target = &b.Target
	space := plan.NewSpace(k, m, nil)
	t := &tunable{implementation: space.Implementation, options: space.Default, space: func() *plan.Space { return space }}
	t.executable, err = build(k, b, space, t.options)
	return t, err
}

// described is a device that plans for a described machine, and is its own stream.
type described struct {
	*device
	machine  plan.Machine
	launched *plan.Strategies
}

func (d described) Compile(k *kernel.Kernel, r driver.Request) (driver.Executable, error) {
	switch {
	case k.Recurrence != nil, k.Call != nil:
		return d.device.Compile(k, r)
	case takesWinograd(k, r):
		d.machine.Target = &d.backend.Target
		return newWinograd(k, d.backend, d.machine)
	}
	return compileFor(k, d.backend, d.machine)
}

func (d described) NewStream() (driver.Stream, error) { return d, nil }

func (d described) Launch(ctx context.Context, e driver.Executable, args []driver.Region, params []uint64) error {
	switch e := e.(type) {
	case *tunable:
		*d.launched |= strategiesOf(e)
	case *winograd:
		*d.launched |= e.stages[0].Strategies
		e.fallback = nil // which would hide a wrong result that is not finite
	}
	return stream{&d.closing}.Launch(ctx, e, args, params)
}

// NewDescribedDevice returns a device that plans for m, and adds the strategies of each kernel that it runs to launched.
func NewDescribedDevice(index int, m plan.Machine, launched *plan.Strategies) (*hal.Device, error) {
	return access.HAL.NewDevice(described{&device{backend: must(chooseBackend()), handle: lastHandle.Add(1)}, m, launched}, index, 0)
}

// NewInterpretedAVX512 is NewDescribedDevice for AVX-512, on any processor. It encodes each routine, but interprets its vector code.
func NewInterpretedAVX512(index int, m plan.Machine, launched *plan.Strategies) (*hal.Device, error) {
	b := interp.For(amd64.AVX512.Target)
	interpret := b.Load
	b.Name, b.Load = "interpreted avx512", func(programs []*vec.Program) ([]vec.Routine, error) {
		for _, p := range programs {
			amd64.AVX512.Assemble(p)
		}
		return interpret(programs)
	}
	return access.HAL.NewDevice(described{&device{backend: b, handle: lastHandle.Add(1)}, m, launched}, index, 0)
}
