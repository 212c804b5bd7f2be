package hal

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/sys/fault"
)

// Manager holds a set of devices. The zero value has none, and is ready for use.
type Manager struct {
	mu      sync.Mutex
	devices []*Device // in the order of their IDs
	drivers []*loader
	sink    *event.Sink
	closed  bool
}

var errManagerClosed = fault.New(fault.Closed, "the manager is closed")

// Register adds a device, which the manager will close. It is an error if the
// manager has that device already, or another of its name.
func (m *Manager) Register(d *Device) error {
	if m == nil {
		return errNoManager
	}
	if err := d.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	i, taken := m.search(d.id)
	switch {
	case m.closed:
		return errManagerClosed
	case taken && m.devices[i] == d:
		return fault.New(fault.Argument, "%v is registered already", d)
	case taken:
		return fault.New(fault.Argument, "another device is registered as %v", d)
	}
	m.devices = slices.Insert(m.devices, i, d)
	if m.sink != nil {
		d.observer.sink.Store(m.sink)
	}
	return nil
}

func (m *Manager) search(id ID) (int, bool) {
	return slices.BinarySearchFunc(m.devices, id, func(d *Device, id ID) int { return cmp.Compare(d.id, id) })
}

// Unregister waits for the work that d has been given, and then removes it. The
// device stays open, and is the caller's to close. If ctx ends first, it stays registered.
func (m *Manager) Unregister(ctx context.Context, d *Device) error {
	unknown := fault.New(fault.NotFound, "%v is not registered", d)
	if !m.Has(d) {
		return unknown
	}
	if err := drain(ctx, d.allQueues()); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	i := slices.Index(m.devices, d)
	if i < 0 {
		return unknown
	}
	m.devices = slices.Delete(m.devices, i, i+1)
	d.observer.sink.CompareAndSwap(m.sink, nil)
	return nil
}

// Has reports whether d is registered. It loads no driver.
func (m *Manager) Has(d *Device) bool {
	if m == nil {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	i, found := m.search(d.ID())
	return found && m.devices[i] == d
}

// registered returns the devices that there are without loading a driver.
func (m *Manager) registered() []*Device {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.devices)
}

func (m *Manager) queues() (all []*Queue) {
	for _, d := range m.registered() {
		all = append(all, d.allQueues()...)
	}
	return all
}

// Flush is [Queue.Flush] for every queue of every device. It joins their errors.
func (m *Manager) Flush(ctx context.Context) error {
	var errs []error
	for _, q := range m.queues() {
		if err := q.Flush(ctx); err != nil && !slices.ContainsFunc(errs, func(e error) bool { return errors.Is(e, err) }) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// WaitIdle is [Queue.WaitIdle] for every queue of every device. It joins their
// errors. Devices can be registered and unregistered meanwhile.
func (m *Manager) WaitIdle(ctx context.Context) error { return waitIdle(ctx, m.queues()) }

// observe sends the events of the manager's devices, present and future, to sink until stop is called.
func (m *Manager) observe(sink event.Sink) (stop func(), err error) {
	switch {
	case m == nil:
		return nil, errNoManager
	case sink == nil:
		return nil, fault.New(fault.Argument, "the sink is nil")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.closed:
		return nil, errManagerClosed
	case m.sink != nil:
		return nil, fault.New(fault.Argument, "a profiler is running already")
	}
	m.setSink(&sink)
	return sync.OnceFunc(func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.setSink(nil)
	}), nil
}

func (m *Manager) setSink(sink *event.Sink) {
	m.sink = sink
	for _, d := range m.devices {
		d.observer.sink.Store(sink)
	}
}

// Close finishes all the work that can run, including that which waits for
// another of the devices, and then closes each device.
func (m *Manager) Close() error {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	m.closed = true
	drivers := m.drivers
	m.mu.Unlock()
	for _, l := range drivers {
		l.once.Do(func() { l.err = errManagerClosed }) // which waits for one that is loading
	}
	devices := m.registered()
	var queues []*Queue
	for _, d := range devices {
		queues = append(queues, d.refuseWork()...)
	}
	settle(queues)
	var errs []error
	for _, d := range devices {
		errs = append(errs, d.Close())
	}
	return errors.Join(errs...)
}
