package cpu

import (
	"testing"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/testkit/conformance"
)

func TestConformance(t *testing.T) {
	onEachBackend(t, func(t *testing.T, b *vec.Backend) {
		t.Setenv("WEFT_CPU_ISA", b.Name)
		conformance.Run(t, func(*testing.T) *hal.Device { return must(NewDevice(Config{})) })
	})
}
