package weft

import (
	"fmt"
	"strings"

	"github.com/weft/weft/driver/cpu"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/sys/fault"
)

// Device is a processor with its memory. Its String method gives a name such as
// "cpu:0", and others describe it, measure it and wait for it.
type Device = hal.Device

// Manager returns the device layer beneath the runtime.
func (rt *Runtime) Manager() *hal.Manager {
	if !rt.isOpen() {
		return new(hal.Manager)
	}
	return rt.shared.manager
}

// Devices returns the runtime's devices, with the CPU driver's first.
func (rt *Runtime) Devices() []*Device { return rt.Manager().Devices() }

// Device returns the device with a name such as "cpu", "cpu:1", "opencl:0" or
// "gpu:0", in any letter case. If there is none, the error is [ErrNotFound].
func (rt *Runtime) Device(name string) (*Device, error) {
	d, err := rt.Manager().Device(name)
	return d, blame("device", err)
}

// DefaultDevice returns the device on which this view creates arrays.
func (rt *Runtime) DefaultDevice() *Device {
	if rt == nil {
		return nil
	}
	return rt.device
}

// openDevices returns the default one.
func (s *shared) openDevices() (*Device, error) {
	for i := range *s.config.cpuDevices {
		d, err := cpu.NewDevice(cpu.Config{Index: i, MemoryLimit: s.config.memoryLimit})
		if err == nil {
			err = s.manager.Register(d)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := s.manager.Discover(s.config.memoryLimit); err != nil {
		return nil, err
	}
	if !strings.EqualFold(strings.TrimSpace(s.config.defaultDevice), "auto") {
		return s.manager.Device(s.config.defaultDevice)
	}
	for i := 0; ; i++ { // by name, as listing the GPUs may test them all
		d, err := s.manager.Device(fmt.Sprint("gpu:", i))
		if err != nil {
			return s.manager.Device("cpu")
		} else if d.IsEmulated() {
			continue
		}
		if err = selfTest(s.home(d)); err == nil {
			return d, nil
		}
		s.config.logger.Warn("weft: a GPU failed its self-test, and is not the default device", "device", d.String(), "error", err)
	}
}

// selfTest has a device take data, compile, compute, reduce and give data back.
func selfTest(rt *Runtime) error {
	const n = 1000
	data := make([]float32, n)
	for i := range data {
		data[i] = float32(i)
	}
	x := FromSlice(rt, data)
	defer x.Free()
	sum := JIT(rt, func(x *Array) *Array { return x.Mul(2).Add(1).Sum() })(x)
	defer sum.Free()
	got, err := Item[float32](sum)
	if err == nil && got != n*n {
		err = fmt.Errorf("it summed the first %d odd numbers to %v", n, got)
	}
	return err
}

func (s *shared) checkDevice(d *Device) error {
	switch {
	case d == nil:
		return fault.New(fault.Device, "the device is nil")
	case !s.manager.Has(d):
		return fault.New(fault.Device, "%v is not a device of this runtime", d)
	}
	return nil
}
