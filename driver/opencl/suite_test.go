package opencl

import (
	"errors"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/testkit/complextest"
	"github.com/weft/weft/internal/testkit/conformance"
	"github.com/weft/weft/internal/testkit/extremes"
	"github.com/weft/weft/internal/testkit/ffttest"
	"github.com/weft/weft/internal/testkit/gradtest"
	"github.com/weft/weft/internal/testkit/looptest"
	"github.com/weft/weft/internal/testkit/proptest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/vectors"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func TestConformance(t *testing.T) {
	conformance.Run(t, func(t *testing.T) *hal.Device { return openDevice(t) })
}

func TestRandomPrograms(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t)
	proptest.Run(t, rt, proptest.Config{Count: testenv.Scale(1, 100)})
	proptest.Run(t, rt, proptest.Config{Seed: 70_000, Count: testenv.Scale(1, 60), MaxSize: 20_000, Mapped: true})
	proptest.Run(t, rt, proptest.Config{Seed: 90_000, Count: testenv.Scale(1, 40), MaxSize: 2000, Mapped: true, Control: true})
	proptest.Run(t, rt, proptest.Config{Seed: 80_000, Count: testenv.Scale(1, 60), MaxSize: 20_000, Control: true})
}

func TestExtremes(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t)
	extremes.Run(t, rt, extremes.Config{Every: testenv.Scale(100, 1), Shapes: testenv.Scale(0, 8)})
}

func TestComplexNumbers(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t)
	complextest.Programs(t, rt, testrt.Open(t, weft.WithDefaultDevice("cpu")), testenv.Scale(1, 12))
	complextest.Functions(t, rt, testenv.Scale(2, len(complextest.All)))
}

func TestFourierTransforms(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t)
	ffttest.Lengths(t, rt, testenv.Scale(8, 1))
	if testenv.IsLong() {
		ffttest.Programs(t, rt, testrt.Open(t, weft.WithDefaultDevice("cpu")))
	}
}

func TestMappedGradients(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t)
	gradtest.Batches(t, rt, testrt.Open(t, weft.WithDefaultDevice("cpu")), testenv.Scale(1, 2))
}

func TestGradients(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t)
	for _, typ := range gradtest.Floats[:testenv.Scale(1, len(gradtest.Floats))] {
		t.Run(typ.String(), func(t *testing.T) {
			if err := rt.Zeros(typ).Copy().Wait(t.Context()); errors.Is(err, weft.ErrUnsupported) {
				t.Skip(err) // not every GPU has float64
			}
			gradtest.Kinds(t, rt, typ)
			if testenv.IsLong() {
				gradtest.Examples(t, rt, typ)
				gradtest.SweepRows(t, rt, typ, 300)
				gradtest.Sweep(t, rt, typ, 2000)
			}
		})
	}
}

func TestGradientsThroughLoops(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t)
	gradtest.Control(t, rt, weft.Float32, testenv.Scale(12, 1))
}

func TestVectors(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t)
	vectors.Sample(t, rt, testenv.Scale(1000, 1))
}

func TestSmallLoops(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t)
	if looptest.Run(t, rt, rt.On(rt.Devices()[0]), testenv.Scale(4, 150)) == 0 {
		t.Error("no loop ran in a kernel")
	}
}

func TestWindows(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t)
	wefttest.Windows(t, rt)
}

func TestValueShapes(t *testing.T) {
	t.Parallel()
	testenv.SkipUnlessLong(t, "PoCL takes half a minute to compile each round")
	rounds := 10
	if testing.Short() {
		rounds = 1
	}
	rt, _ := openRuntime(t)
	wefttest.ValueShapes(t, rt, rounds)
}

func TestBadIndexIsNamed(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t)
	wefttest.BadIndices(t, rt)
}
