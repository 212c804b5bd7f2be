package stress

import (
	"context"
	"errors"
	"runtime/debug"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weft/weft/internal/testkit/testdevice"
)

// The table of a sweep is large enough that a CPU device pools it.
const sweptRows, sweptColumns = 26, 40

// strike is a fault at one kind of point.
type strike struct {
	at   testdevice.Point
	want error // or nil if the work must succeed all the same
	// fail is called at the chosen point and at each later one, which since counts.
	fail func(d *testdevice.Device, cancel func(), since int) error
	// fatal says that the device does no more work afterwards.
	fatal bool
}

// sweep strikes each workload at the first point that it comes to, in a new runtime
// at the second, and so on until it has no more.
func sweep(t *testing.T, s strike) {
	var points, failures int
	defer goleak.VerifyNone(t)
	// The collector would give back what a failure forgot to.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(256 << 20))
	for _, w := range workloads {
		for step := 0; !t.Failed(); step++ {
			struck, failed := s.once(t, w, step)
			if !struck {
				break
			}
			if points++; failed {
				failures++
			}
		}
	}
	t.Logf("struck at %d points, of which %d failed their calls", points, failures)
	if points < len(workloads)/2 || s.want != nil && failures == 0 {
		t.Error("the faults did not reach the workloads")
	}
}

func (s strike) once(t *testing.T, w workload, step int) (struck, failed bool) {
	r, d := onFake(t, open())
	defer r.close(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var count atomic.Int64
	d.Hook(s.at, func() error {
		if since := int(count.Add(1)) - 1 - step; since >= 0 {
			return s.fail(d, cancel, since)
		}
		return nil
	})
	err := r.do(ctx, w, sweptRows, sweptColumns, step)
	d.Hook(s.at, nil)
	struck = count.Load() > int64(step)
	if err != nil && (!struck || !errors.Is(err, s.want)) {
		t.Errorf("%s, struck at point %d: %v; want %v", w.name, step, err, s.want)
	}

	switch again := r.do(t.Context(), w, sweptRows, sweptColumns, step+1); {
	case struck && s.fatal && !errors.Is(again, s.want):
		t.Errorf("%s, after point %d: %v; want %v", w.name, step, again, s.want)
	case (!struck || !s.fatal) && again != nil:
		t.Errorf("%s, after point %d: %v", w.name, step, again)
	}
	var kept int64
	if w.name == "constants" { // whose program has a copy of each, in the least block
		kept = 2 * 64
	}
	if !eventually(5*time.Second, func() bool { return r.inUse() <= kept }) {
		t.Errorf("%s, struck at point %d: %d bytes are in use, not %d", w.name, step, r.inUse(), kept)
	}
	if s.fatal {
		if err := onCPU(r.host).do(t.Context(), w, 3, 5, step); err != nil {
			t.Errorf("%s, after point %d, on another device: %v", w.name, step, err)
		}
	}
	return struck, err != nil
}
