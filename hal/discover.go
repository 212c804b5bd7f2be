package hal

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/sysinfo"
)

// loader is a driver that is loaded when it is first needed.
type loader struct {
	*driver.Driver
	memoryLimit int64

	once sync.Once
	err  error
}

// Discover gives the manager the devices of the drivers that the program imports,
// as a runtime's has, each with a limit on its memory unless that is 0. A driver
// loads when it is first named or listed. Only the first call has an effect.
func (m *Manager) Discover(memoryLimit int64) error {
	if m == nil {
		return errNoManager
	}
	if memoryLimit < 0 {
		return fault.New(fault.Argument, "the memory limit %d is negative", memoryLimit)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return errManagerClosed
	}
	if m.drivers == nil {
		m.drivers = []*loader{}
		for _, d := range driver.Registered() {
			m.drivers = append(m.drivers, &loader{Driver: d, memoryLimit: memoryLimit})
		}
	}
	return nil
}

// load loads the drivers of type t, or all if that is AnyGPU, and returns them.
func (m *Manager) load(t driver.Type) (loaded []*loader) {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	drivers := m.drivers
	m.mu.Unlock()
	for _, l := range drivers {
		if t == l.Type || t == driver.AnyGPU {
			l.once.Do(func() { l.err = m.open(l) })
			loaded = append(loaded, l)
		}
	}
	return loaded
}

func (m *Manager) open(l *loader) error {
	found, err := l.Open()
	errs := []error{err}
	for i, impl := range found {
		d, err := newDevice(impl, i, l.memoryLimit)
		if err == nil {
			err = m.Register(d)
		}
		if err != nil {
			errs = append(errs, err, d.Close())
		}
	}
	return errors.Join(errs...)
}

// Devices returns all the devices, the CPU driver's first, in the order of their IDs.
func (m *Manager) Devices() []*Device {
	m.load(driver.AnyGPU)
	return m.registered()
}

// DevicesOfDriver returns the devices of a driver such as "opencl", and loads no other.
func (m *Manager) DevicesOfDriver(name string) []*Device {
	t := parseDriver(name)
	if t == driver.AnyGPU {
		return m.DevicesOfKind(GPU)
	}
	m.load(t)
	return slices.DeleteFunc(m.registered(), func(d *Device) bool { return d.info.Type != t })
}

// DevicesOfKind returns the devices of one kind. Hardware that several drivers see is
// listed once, under the first whose self-test it passes. "gpu:N" names the Nth of the GPUs.
func (m *Manager) DevicesOfKind(k Kind) (devices []*Device) {
	for _, v := range m.hardware(k) {
		devices = append(devices, v.preferred())
	}
	return devices
}

// views is one piece of hardware under each driver that sees it.
type views []*Device

func (m *Manager) hardware(k Kind) (all []views) {
	for _, d := range m.Devices() {
		if i := slices.IndexFunc(all, func(v views) bool { return d.info.UUID != "" && v[0].info.UUID == d.info.UUID }); i >= 0 {
			all[i] = append(all[i], d)
		} else {
			all = append(all, views{d})
		}
	}
	return slices.DeleteFunc(all, func(v views) bool { return v[0].Kind() != k })
}

func (v views) preferred() *Device {
	for len(v) > 1 && v[0].check() != nil {
		v = v[1:]
	}
	return v[0]
}

// check returns the failure of the driver's self-test, if it has one.
func (d *Device) check() error {
	if c, ok := d.impl.(driver.Checker); ok {
		if err := c.Check(); err != nil {
			return fmt.Errorf("%v failed its self-test: %w", d, err)
		}
	}
	return nil
}

// DriverStatus tells what came of loading a driver.
type DriverStatus struct {
	Name    string
	Devices []*Device
	// Err tells why the driver has no devices, lacks some, or has some that do not work.
	Err error
}

// Drivers loads the drivers that were discovered, and describes them and those
// of the devices that were registered. It runs the drivers' self-tests.
func (m *Manager) Drivers() (all []DriverStatus) {
	m.load(driver.AnyGPU)
	for t := driver.CPU; t.String() != ""; t++ {
		if s, known := m.status(t); known {
			all = append(all, s)
		}
	}
	return all
}

func (m *Manager) status(t driver.Type) (s DriverStatus, known bool) {
	if t == driver.AnyGPU {
		return s, false
	}
	s = DriverStatus{Name: t.String(), Devices: m.DevicesOfDriver(t.String())}
	for _, l := range m.load(t) {
		s.Err, known = errors.Join(s.Err, l.err), true
	}
	for _, d := range s.Devices {
		s.Err = errors.Join(s.Err, d.check())
	}
	return s, known || len(s.Devices) > 0
}

// Inventory counts hardware. Logical CPU devices and emulated ones add nothing to it.
type Inventory struct {
	GPUs, TPUs int
	// The machine has these cores, of which the process may use UsableCores at
	// once, given its affinity mask, its container's quota and GOMAXPROCS.
	LogicalCores, PhysicalCores Reading[int]
	UsableCores                 int
}

// HasGPU reports whether a GPU is available.
func (i Inventory) HasGPU() bool { return i.GPUs > 0 }

// HasTPU reports whether a TPU is available.
func (i Inventory) HasTPU() bool { return i.TPUs > 0 }

// Inventory counts the machine's cores, and the manager's devices that work.
func (m *Manager) Inventory() Inventory {
	count := func(k Kind) int {
		return len(slices.DeleteFunc(m.DevicesOfKind(k), func(d *Device) bool { return d.IsEmulated() || d.Err() != nil }))
	}
	logical, physical := sysinfo.Cores()
	return Inventory{
		GPUs: count(GPU), TPUs: count(TPU),
		LogicalCores: reading(logical), PhysicalCores: reading(physical), UsableCores: sysinfo.Workers(),
	}
}
