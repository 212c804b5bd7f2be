package cpu

import (
	"context"
	"slices"

	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/cache"
)

var winograds = cache.New[*winograd](256)

// winograd is the executable of a convolution that takes the offer of [kernel.Winograd]. Its fallback is the plain convolution.
type winograd struct {
	*executable
	kernel *kernel.Kernel
}

// takesWinograd reports whether k has an offer that the planner can use, and the request allows a product with the driver's own options.
func takesWinograd(k *kernel.Kernel, r driver.Request) bool {
	return (r.Accelerators == nil || slices.Contains(r.Accelerators, driver.Product)) && r.Params == nil && plan.FitsWinograd(k)
}

func compileWinograd(k *kernel.Kernel, b *vec.Backend) (*winograd, error) {
	return winograds.Load(context.Background(), b.Name+k.Key(), func() (*winograd, error) { return newWinograd(k, b, machine(b)) })
}

func newWinograd(k *kernel.Kernel, b *vec.Backend, m plan.Machine) (*winograd, error) {
	e, err := load(plan.Winograd(k, m), b)
	if err != nil {
		return nil, err
	}
	e.fallback = newFallback(k, b)
	return &winograd{e, k}, nil
}

// Listing returns the stage, and each routine's vector instructions and machine code.
func (w *winograd) Listing() string {
	return listing(plan.Winograd(w.kernel, machine(w.backend)), w.backend, "winograd")
}
