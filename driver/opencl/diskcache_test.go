package opencl

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/internal/testkit/testenv"
)

func TestSecondProcessCompilesNothing(t *testing.T) {
	if testenv.IsChild(t) {
		rt, impl := openRuntime(t)
		succeeds(t, addTo(rt, 1001, 1))
		fmt.Println("compiled", impl.compiled.Load())
		return
	}
	t.Parallel()
	h, _ := testHardware(t)
	dir := t.TempDir()
	// run starts with PoCL's own cache empty, and reports whether PoCL generated machine code.
	run := func(when string, compiled int) bool {
		t.Helper()
		out := testenv.RunChild(t, "WEFT_CACHE_DIR="+dir, "POCL_CACHE_DIR="+t.TempDir(), "POCL_DEBUG=llvm")
		if !strings.Contains(out, fmt.Sprintln("compiled", compiled)) {
			t.Fatalf("%s, want %d programs compiled:\n%s", when, compiled, out)
		}
		return strings.Contains(out, "llvm_codegen")
	}
	first, second := run("at first", 1), run("in a second process", 0)
	t.Run("machine code", func(t *testing.T) {
		if !first && (h.info.Variant != "Portable Computing Language" || !strings.HasPrefix(h.info.Model(), "pthread")) {
			t.Skip("this platform's log does not show when it generates machine code")
		}
		if !first || second {
			t.Errorf("PoCL generated machine code in the first process: %v; in the second: %v", first, second)
		}
	})
	entries, err := filepath.Glob(filepath.Join(dir, "opencl", "*"))
	if err != nil || len(entries) != 1 {
		t.Fatal(entries, err)
	}
	succeeds(t, os.Truncate(entries[0], 100))
	run("after damage", 1)
	run("after the repair", 0)
}
