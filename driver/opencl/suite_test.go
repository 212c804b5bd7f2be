package opencl

import (
	"testing"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/testkit/conformance"
	"github.com/weft/weft/internal/testkit/extremes"
	"github.com/weft/weft/internal/testkit/proptest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/vectors"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func TestConformance(t *testing.T) {
	conformance.Run(t, func(t *testing.T) *hal.Device { return openDevice(t) })
}

func TestRandomPrograms(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t)
	proptest.Run(t, rt, proptest.Config{Count: testenv.Scale(3, 100)})
}

func TestExtremes(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t)
	extremes.Run(t, rt, extremes.Config{Every: testenv.Scale(100, 1), Shapes: testenv.Scale(0, 8)})
}

func TestVectors(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t)
	vectors.Sample(t, rt, testenv.Scale(1000, 1))
}

func TestBadIndexIsNamed(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t)
	wefttest.BadIndices(t, rt)
}
