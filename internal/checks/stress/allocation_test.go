package stress

import (
	"errors"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testenv"
)

func TestEveryAllocationFails(t *testing.T) {
	full, broken := fault.New(fault.OutOfMemory, "out of memory"), errors.New("broken")
	first := func(n int, err error) func(*testdevice.Device, func(), int) error {
		return func(_ *testdevice.Device, _ func(), since int) error {
			if since < n {
				return err
			}
			return nil
		}
	}
	for name, s := range map[string]strike{
		"for good":           {want: weft.ErrOutOfMemory, fail: first(1<<30, full)},
		"for a moment":       {fail: first(1, full)},
		"for another reason": {want: broken, fail: first(1, broken)},
	} {
		s.at = testdevice.Alloc
		t.Run(name, func(t *testing.T) { sweep(t, s) })
	}
}

// A CPU device has no hooks, but a limit that rises in steps smaller than any of
// its pooled buffers stops each allocation that could ever be refused.
func TestEveryLimitOnTheCPU(t *testing.T) {
	defer goleak.VerifyNone(t)
	failures, step := 0, int64(testenv.Scale(4000, 256))
	for _, w := range workloads {
		for limit, fits := step, false; !fits && !t.Failed(); limit += step {
			r := onCPU(open(weft.WithMemoryLimit(limit)))
			err := r.do(t.Context(), w, sweptRows, sweptColumns, 0)
			if fits = err == nil; !fits {
				failures++
			}
			if !fits && (!errors.Is(err, weft.ErrOutOfMemory) || limit > 1<<20) {
				t.Errorf("%s, under a limit of %d: %v", w.name, limit, err)
			}
			if !eventually(5*time.Second, func() bool { return r.inUse() == 0 }) {
				t.Errorf("%s, under a limit of %d: %d bytes are still in use", w.name, limit, r.inUse())
			}
			if peak := r.rt.DefaultDevice().Allocator().Stats().Peak; peak > limit {
				t.Errorf("%s held %d bytes under a limit of %d", w.name, peak, limit)
			}
			r.close(t)
		}
	}
	if t.Logf("%d limits were too low", failures); failures < len(workloads) {
		t.Error("some workload ran with no room for its table")
	}
}
