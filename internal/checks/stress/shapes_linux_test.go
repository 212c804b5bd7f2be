package stress

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weft/weft/internal/sys/hostmem"
	"github.com/weft/weft/internal/testkit/testenv"
)

// footprint is what a process holds once its garbage is collected, in KiB.
type footprint struct{ resident, heap, code, pooled int64 }

func measure(r *rig) (f footprint) {
	hostmem.Collect()
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	f.heap, f.pooled = int64(stats.HeapAlloc>>10), r.rt.DefaultDevice().Allocator().Stats().Cached>>10
	_, status, _ := strings.Cut(string(must(os.ReadFile("/proc/self/status"))), "VmRSS:")
	must(fmt.Sscan(status, &f.resident))
	for line := range strings.Lines(string(must(os.ReadFile("/proc/self/maps")))) {
		if fields := strings.Fields(line); len(fields) == 5 && fields[1] == "r-xp" { // it has no file
			var start, end uint64
			must(fmt.Sscanf(fields[0], "%x-%x", &start, &end))
			f.code += int64((end - start) >> 10)
		}
	}
	return f
}

// Every call has a shape that none had before. Once the caches are full, nothing may grow.
func TestEndlessShapes(t *testing.T) {
	alone(t, 2<<30, func() {
		defer goleak.VerifyNone(t)
		r := onCPU(open())
		defer r.close(t)
		rows, columns := testenv.Scale(40, 250), testenv.Scale(100, 400)
		shapes := rows * columns
		chosen := slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool {
			return !testenv.IsLong() && w.name != "eager" && w.name != "jit" // a short run could fill the caches of no more
		})
		var full footprint
		for i := range shapes {
			// The multiplier is prime, so each shape comes once, and large ones come early too.
			n, w := i*7919%shapes, chosen[i%len(chosen)]
			if err := r.do(t.Context(), w, 1+n/columns, 1+n%columns, i); err != nil {
				t.Fatalf("%s: %v", w.name, err)
			}
			if done := i + 1; done%(shapes/4) == 0 {
				now := measure(r)
				if t.Logf("after %d shapes, in KiB: %+v", done, now); done <= shapes/2 {
					full = now
				} else if now.heap > full.heap*5/4 || now.code > full.code*5/4 || now.resident > full.resident*3/2 {
					t.Errorf("it has grown from %+v", full)
				}
			}
		}
		if r.inUse() != 0 {
			t.Errorf("%d bytes are still in use", r.inUse())
		}
	})
}
