package cpu

import (
	"cmp"
	"context"

	"github.com/weft/weft/driver/cpu/internal/amd64"
	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/cache"
)

var recurrences = cache.New[*recurrence](512)

// recurrence is the executable of a kernel that is a loop. It cannot be tuned, because
// the tuner makes up inputs, and on those a while loop might never end.
type recurrence struct {
	*executable
	kernel *kernel.Kernel // the form that a launch tries first
}

func compileRecurrence(k *kernel.Kernel, b *vec.Backend) (*recurrence, error) {
	// A few members leave most lanes empty, and each step waits for the one before.
	// Instructions on narrower registers then finish sooner.
	if members, _ := k.Points(); b == avx512 && members <= amd64.AVX2.Lanes(8) {
		b = amd64.AVX2
	}
	return recurrences.Load(context.Background(), b.Name+k.Key(), func() (_ *recurrence, err error) {
		r := &recurrence{kernel: cmp.Or(k.Quick, k)}
		if r.executable, err = load(plan.Recurrence(r.kernel, machine(b)), b); err == nil && k.Quick != nil {
			r.fallback = newFallback(k, b)
		}
		return r, err
	})
}

// Listing returns the stage, and each routine's vector instructions and machine code.
func (r *recurrence) Listing() string {
	return listing(plan.Recurrence(r.kernel, machine(r.backend)), r.backend, "recurrence")
}
