// Package custom has the rules that users' own kernels keep to, and the hooks through
// which package lang makes such kernels of text.
package custom

// Root is the root package's [Hooks], which it sets when it is initialised.
var Root any

// Hooks has the root package's types as parameters, as it cannot import them.
type Hooks[Runtime, Array, Reduction any] struct {
	// Define returns what runs body when it is applied, with the caching, the
	// failures and the name that any reduction has.
	Define func(name string, results int, body Body[Runtime, Array]) *Reduction
	// Fail returns an array that carries the failure of a kernel.
	Fail func(name string, err error) *Array
	// Bare returns a runtime with a CPU and no other device.
	Bare func() (*Runtime, error)
}

// Body traces a kernel in rt, for inputs of which none has failed.
type Body[Runtime, Array any] func(rt *Runtime, name string, axes []int, in []*Array) ([]*Array, error)
