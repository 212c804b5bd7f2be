package cpu

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/driver/cpu/internal/interp"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/pages"
)

// mappedBytes returns the size of the executable mappings that have no file or name.
func mappedBytes() (total uint64) {
	for line := range strings.Lines(string(must(os.ReadFile("/proc/self/maps")))) {
		if fields := strings.Fields(line); len(fields) == 5 && fields[1] == "r-xp" {
			var start, end uint64
			must(fmt.Sscanf(fields[0], "%x-%x", &start, &end))
			total += end - start
		}
	}
	return total
}

// An emulator has such a mapping of its own, for returning from signals.
var mappedAtStart = mappedBytes()

func codeBytes() uint64 { return mappedBytes() - mappedAtStart }

func awaitNoCode(t *testing.T) {
	executables.Clear()
	for start := time.Now(); codeBytes() > 0; runtime.GC() {
		if time.Since(start) > 20*time.Second {
			t.Fatalf("%d bytes of code outlive their executables", codeBytes())
		}
	}
}

func TestCodeIsReleased(t *testing.T) {
	p := newProgram(func(b *builder) node { return b.reduce(ops.Sum, b.input(dtype.Float32, 9, 300), 1) })
	onEachBackend(t, func(t *testing.T, b *vec.Backend) {
		awaitNoCode(t)
		code := intercept(p.compile(b), func(r vec.Routine, f *vec.Frame) {
			runtime.GC()
			time.Sleep(time.Millisecond) // for cleanups to run
			if mapped := codeBytes() > 0; mapped != (b != interp.Backend) {
				t.Errorf("during a launch, code is mapped: %v", mapped)
			}
			r.Run(f)
		})
		executables.Clear()
		if err := p.check(code, pages.Aligned, p.expected()); err != nil {
			t.Error(err)
		}
		awaitNoCode(t)
	})
}
