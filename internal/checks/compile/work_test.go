package compile

import (
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// work is what the kernels of some calls did. Tests of cost count this, and never time.
type work struct {
	mu       sync.Mutex
	bytes    int64          // read and written
	launches map[string]int // by the kernel's name
}

func (w *work) Record(e event.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if e.Kind == event.Kernel {
		w.bytes += e.Bytes
		w.launches[e.Name]++
	}
}

// measure returns f's results, once they are there, and the work that they took.
func measure(t *testing.T, rt *weft.Runtime, f func() arrays) (arrays, *work) {
	t.Helper()
	w := &work{launches: make(map[string]int)}
	stop, err := access.HAL.Observe(rt.Manager(), w)
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	results := f()
	for _, x := range results {
		wefttest.Ready(t, x)
	}
	settle(t, rt)
	return results, w
}

func settle(t *testing.T, rt *weft.Runtime) {
	t.Helper()
	if err := rt.Manager().WaitIdle(t.Context()); err != nil {
		t.Fatal(err)
	}
}
