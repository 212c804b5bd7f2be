package weft

import (
	"slices"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/fault"
)

// Accelerator is a specialised implementation of reductions. It declines the
// kernels that it is not for, and a generic implementation takes what all decline.
// [Program.Explain] shows which one runs.
type Accelerator string

// The accelerators, in their default order.
const (
	// AccelerateProduct takes sums that have the form of a matrix product, whose operands it tiles and reuses.
	AccelerateProduct Accelerator = driver.Product
	// AccelerateContiguous takes reductions over trailing axes that lie side by side in memory.
	AccelerateContiguous Accelerator = driver.Contiguous
)

// Accelerators lists those that are tried, in order.
type Accelerators struct {
	Routines   []Accelerator // for built-in ops, such as Sum and MatMul
	Reductions []Accelerator // for a kernel that has a custom [Reduction]
}

// Accelerators returns the runtime's lists.
func (rt *Runtime) Accelerators() Accelerators {
	if !rt.isOpen() {
		return Accelerators{}
	}
	list := func(names []string) (list []Accelerator) {
		if names == nil {
			names = driver.Accelerators()
		}
		for _, name := range names {
			list = append(list, Accelerator(name))
		}
		return list
	}
	policy := rt.shared.engine.Policy()
	return Accelerators{list(policy.BuiltIn), list(policy.Custom)}
}

// SetAccelerators replaces both lists, for the runtime and all its views. With an
// empty list, only the generic implementation runs.
func (rt *Runtime) SetAccelerators(a Accelerators) error {
	if err := rt.check(); err != nil {
		return blame("set_accelerators", err)
	}
	names := [2][]string{{}, {}}
	for i, list := range [][]Accelerator{a.Routines, a.Reductions} {
		for _, name := range list {
			if !slices.Contains(driver.Accelerators(), string(name)) {
				return blame("set_accelerators", fault.New(fault.Argument, "there is no accelerator %q, only %q", name, driver.Accelerators()))
			}
			names[i] = append(names[i], string(name))
		}
	}
	rt.shared.engine.SetAccelerators(names[0], names[1])
	return nil
}
