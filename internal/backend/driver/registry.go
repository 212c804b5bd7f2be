package driver

import (
	"cmp"
	"slices"
	"sync"
)

// Driver finds the devices of one type.
type Driver struct {
	Type Type
	// Open returns devices in the order of their indices. Its error tells why
	// there are none, or why some are missing.
	Open func() ([]Device, error)
}

var registry struct {
	sync.Mutex
	drivers []*Driver
}

// Register makes a driver known to the runtimes that are opened from now on, as
// importing its package does. The result undoes that, for tests.
func Register(d Driver) (unregister func()) {
	registry.Lock()
	defer registry.Unlock()
	registry.drivers = append(registry.drivers, &d)
	return func() {
		registry.Lock()
		defer registry.Unlock()
		registry.drivers = slices.DeleteFunc(registry.drivers, func(other *Driver) bool { return other == &d })
	}
}

// Registered returns the drivers in the order of their types.
func Registered() []*Driver {
	registry.Lock()
	defer registry.Unlock()
	return slices.SortedFunc(slices.Values(registry.drivers), func(a, b *Driver) int { return cmp.Compare(a.Type, b.Type) })
}
