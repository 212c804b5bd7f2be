package hal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/fault"
)

// Device returns the device with a name that [ParseID] reads. If there is none,
// the error is [ErrNotFound], and says why and what there is. No other device
// ever stands in.
func (m *Manager) Device(name string) (*Device, error) {
	id, err := ParseID(name)
	if err != nil {
		return nil, m.notFound(fmt.Sprintf("%q", name), `names look like "cpu", "cpu:1", "gpu:0" or "opencl:0"`)
	}
	return m.DeviceByID(id)
}

// DeviceByID is [Manager.Device] for a name in compact form.
func (m *Manager) DeviceByID(id ID) (*Device, error) {
	if id.driver() == driver.AnyGPU { // of which only the one is tested
		gpus := m.hardware(GPU)
		if id.Index() >= len(gpus) {
			return nil, m.notFound(fmt.Sprintf("%q", id), m.whyNone(driver.AnyGPU, len(gpus)))
		}
		return gpus[id.Index()].preferred(), nil
	}
	devices := m.DevicesOfDriver(id.Driver())
	i := slices.IndexFunc(devices, func(d *Device) bool { return d.id == id })
	if i < 0 {
		return nil, m.notFound(fmt.Sprintf("%q", id), m.whyNone(id.driver(), len(devices)))
	}
	return devices[i], nil
}

// DeviceByHandle returns the device of a driver, such as "opencl", that has the given [Device.Handle].
func (m *Manager) DeviceByHandle(driver string, handle uintptr) (*Device, error) {
	for _, d := range m.DevicesOfDriver(driver) {
		if d.Handle() == handle {
			return d, nil
		}
	}
	return nil, m.notFound(fmt.Sprintf("of the driver %q with the handle %#x", driver, handle), "")
}

func (m *Manager) notFound(which, why string) error {
	if why != "" {
		why = ": " + why
	}
	return fault.New(fault.NotFound, "there is no device %s%s; %s", which, why, listDevices(m.Devices()))
}

func listDevices(devices []*Device) string {
	const most = 16
	var names []string
	for _, d := range devices[:min(len(devices), most)] {
		names = append(names, d.String())
	}
	switch {
	case len(devices) == 0:
		return "there are no devices"
	case len(devices) == 1:
		return "the only device is " + names[0]
	case len(devices) > most:
		names = append(names, fmt.Sprintf("and %d more", len(devices)-most))
	}
	return "the devices are " + strings.Join(names, ", ")
}

func importHint(t driver.Type) string {
	return fmt.Sprintf(` (add import _ "github.com/weft/weft/driver/%v")`, t)
}

// whyNone tells why a driver that has n devices has not the one that was asked for.
func (m *Manager) whyNone(t driver.Type, n int) string {
	var failures []string
	loaders := m.load(t)
	for _, l := range loaders {
		if l.err != nil {
			failures = append(failures, fmt.Sprintf("%v: %v", l.Type, l.err))
		}
	}
	var why string
	switch {
	case t == driver.AnyGPU && n > 0:
		why = fmt.Sprintf("the last GPU is gpu:%d", n-1)
	case n > 0:
		why = fmt.Sprintf("the %v driver has none with that index", t)
	case t == driver.Metal:
		why = "weft has no Metal driver, and runs Apple GPUs through OpenCL"
	case t == driver.TPU || t == driver.IPU:
		why = "weft has no driver for " + strings.ToUpper(t.String()) + "s"
	case t == driver.AnyGPU && loaders == nil:
		why = "this program imports no driver for GPUs" + importHint(driver.OpenCL)
	case t == driver.AnyGPU:
		why = "no driver found a GPU"
	case t == driver.CPU || t.String() == "":
		why = "none is registered"
	case (t == driver.OpenCL || t == driver.CUDA) && loaders == nil:
		why = fmt.Sprintf("this program does not import the %v driver", t) + importHint(t)
	case loaders == nil:
		why = fmt.Sprintf("this program does not import the %v driver", t)
	default:
		why = fmt.Sprintf("the %v driver found none", t)
	}
	if failures != nil {
		why += " (" + strings.Join(failures, "; ") + ")"
	}
	return why
}
