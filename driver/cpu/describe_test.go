package cpu

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/kerneltest"
	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/driver/cpu/internal/vec"
)

func TestListing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, b *vec.Backend) {
		var loaded []*vec.Program
		spied := *b
		spied.Load = func(programs []*vec.Program) ([]vec.Routine, error) {
			loaded = programs
			return b.Load(programs)
		}
		e := must(compileFor(kerneltest.Softmax(512, 2048), &spied, plan.Machine{L2: 1 << 20, L3: 32 << 20, Cores: 2}))
		if got := e.Describe(); !strings.HasPrefix(got, b.Name+": ") || !strings.HasSuffix(got, ", next-row-prefetch, cached-rows") {
			t.Errorf("the description is %q", got)
		}
		listing := e.Listing()
		squeezed := strings.Join(strings.Fields(listing), "")
		for _, want := range []string{"stage 0: " + strings.TrimPrefix(e.Describe(), b.Name+": "), "routine 0 computes", "prefetch arg0[", "divide.float32x"} {
			if !strings.Contains(listing, want) {
				t.Errorf("the listing lacks %q:\n%s", want, listing)
			}
		}
		for i, p := range loaded {
			if !strings.Contains(squeezed, strings.Join(strings.Fields(p.String()), "")) ||
				b.Assemble != nil && !strings.Contains(squeezed, hex.EncodeToString(b.Assemble(p))) {
				t.Errorf("routine %d is not listed as it was loaded", i)
			}
		}
	})
}
