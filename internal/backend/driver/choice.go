package driver

import "github.com/weft/weft/internal/ir/kernel"

// The implementations that a reduction can have. A specialised one declines the
// kernels that it is not for, and Generic takes any.
const (
	// Contiguous reduces trailing axes that lie side by side in memory, with vector loads along them.
	Contiguous = "contiguous"
	// Product is for a sum that has the form of a matrix product, whose operands it tiles and reuses.
	Product = "product"
	// Generic is also the one implementation of a kernel that does not reduce.
	Generic = "generic"
)

// Accelerators returns the specialised implementations, in the order in which they are tried by default.
func Accelerators() []string { return []string{Product, Contiguous} }

// Params are the parameters of an implementation, by name. They may come from a
// file, so a driver trusts none of them.
type Params map[string]int

// Request says how to compile a kernel.
type Request struct {
	// Accelerators are tried in order, and then Generic. Nil means the default ones.
	Accelerators []string
	// Params, unless nil, replace the defaults of the implementation that takes the
	// kernel. If they are not in its space, the error is fault.Argument.
	Params Params
}

// Tunable is an Executable that could run with other parameters.
type Tunable interface {
	Executable
	// Choice returns the implementation that took the kernel, and its parameters.
	Choice() (implementation string, params Params)
	// Alternatives returns other parameters of that implementation, the most promising first.
	Alternatives() []Params
}

// Implementation returns the first of the accelerators that takes k, or else
// Generic. Whether k is worth running as a product is for the driver to say.
func Implementation(accelerators []string, k *kernel.Kernel, multiplies func() bool) string {
	if accelerators == nil {
		accelerators = Accelerators()
	}
	for _, name := range accelerators {
		if name == Contiguous && k.ReducesContiguous() || name == Product && multiplies() {
			return name
		}
	}
	return Generic
}
