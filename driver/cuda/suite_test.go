package cuda

import (
	"fmt"
	"log/slog"
	"os"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/testkit/complextest"
	"github.com/weft/weft/internal/testkit/conformance"
	"github.com/weft/weft/internal/testkit/ffttest"
	"github.com/weft/weft/internal/testkit/gputest"
	"github.com/weft/weft/internal/testkit/imagetest"
	"github.com/weft/weft/internal/testkit/looptest"
	"github.com/weft/weft/internal/testkit/proptest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/tiletest"
	"github.com/weft/weft/internal/testkit/tunetest"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/lang"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/random"
)

func TestConformance(t *testing.T) {
	conformance.Run(t, func(t *testing.T) *hal.Device { return openDevice(t) })
}

func TestRandomPrograms(t *testing.T) {
	rt := openRuntime(t)
	proptest.Run(t, rt, proptest.Config{Count: testenv.Scale(1, 25)})
	proptest.Run(t, rt, proptest.Config{Seed: 80_000, Count: testenv.Scale(1, 15), MaxSize: 20_000, Control: true})
	complextest.Programs(t, rt, testrt.Open(t, weft.WithDefaultDevice("cpu")), testenv.Scale(1, 4))
}

func TestFourierTransforms(t *testing.T) {
	rt := openRuntime(t)
	ffttest.Lengths(t, rt, testenv.Scale(8, 1))
	if testenv.IsLong() {
		ffttest.Programs(t, rt, testrt.Open(t, weft.WithDefaultDevice("cpu")))
	}
}

func TestTemplates(t *testing.T) {
	rt := openRuntime(t)
	for i := 0; i < len(gputest.Templates); i += testenv.Scale(4, 1) {
		c := gputest.Templates[i]
		t.Run(c.Name, func(t *testing.T) { c.Compare(t, rt) })
	}
}

func TestContractions(t *testing.T) { gputest.Contractions(t, openDevice(t)) }

func TestAnyScheduleIsRight(t *testing.T) {
	for seed := range testenv.Scale(1, 2) {
		rt := openRuntime(t, func(d *device) { d.compiler.Choose = gputest.Wander(uint64(seed)) })
		for i := testenv.Scale(6, 0); i < len(gputest.Templates); i += testenv.Scale(7, 1) {
			c := gputest.Templates[i]
			t.Run(fmt.Sprint(c.Name, seed), func(t *testing.T) { c.Compare(t, rt) })
		}
	}
}

func TestVectorsThatAreNotAligned(t *testing.T) {
	gputest.Case{Program: "x[1:401] + x[2:402], float16(x)[3:403] * 2", Shapes: [][]int{{404}}}.Compare(t, openRuntime(t))
}

func TestTuning(t *testing.T) {
	openDouble(t)
	rt := testrt.Open(t, weft.WithDefaultDevice("cuda:0"), weft.WithLogger(slog.New(slog.DiscardHandler)))
	twin := must(access.HAL.NewDevice(newDevice(must(discover())[0]), 100, 0))
	succeeds(t, rt.Manager().Register(twin))
	tunetest.Run(t, rt, rt.On(twin), testenv.Scale(2, 6))
}

func TestDigits(t *testing.T) {
	rt := openRuntime(t)
	cpu := rt.On(rt.Devices()[0])
	script := must(lang.Parse("digits", string(must(os.ReadFile("../../examples/digits.weft")))))
	data := must(arrayio.Load(t.Context(), cpu, "../../examples/digits.csv.gz")).Slice(weft.Range(0, testenv.Scale(300, 1797)))
	correct := func(rt *weft.Runtime) int64 {
		return must(weft.Item[int64](must(script.Compile(rt).Call(t.Context(), lang.Inputs{"data": data.To(rt.DefaultDevice())}))[0].Array))
	}
	if got, want := correct(rt), correct(cpu); got != want || want < 290 {
		t.Errorf("%d are correct, and on the CPU %d", got, want)
	}
}

func TestSmallLoops(t *testing.T) {
	rt := openRuntime(t)
	if looptest.Run(t, rt, rt.On(must(rt.Device("cpu"))), testenv.Scale(2, 30)) == 0 {
		t.Error("no loop ran in a kernel")
	}
}

func TestWindows(t *testing.T) { wefttest.Windows(t, openRuntime(t)) }

func TestImages(t *testing.T) {
	rt := openRuntime(t)
	for _, c := range imagetest.Cases[:testenv.Scale(1, len(imagetest.Cases))] {
		t.Run(c.Name, func(t *testing.T) { c.Compare(t, rt, rt.On(must(rt.Device("cpu")))) })
	}
}

func TestGroupedWeights(t *testing.T) {
	rt := openRuntime(t)
	cpu := rt.On(must(rt.Device("cpu")))
	weight := random.Normal(random.Key(cpu, 1), weft.Float32, 40, 72)
	for i, rows := range []int{2, 17, 1, 20}[:testenv.Scale(1, 4)] { // the product has one form for few rows, and one for many
		x := random.Normal(random.Key(cpu, 2), weft.Float32, rows, 72)
		w := nn.QuantizePerGroup(weight, nn.PerGroupConfig{Bits: 4 << (i / 2), ZeroPoints: i%3 == 0})
		got := weft.JIT(rt, func(x *weft.Array) *weft.Array { return nn.GroupedLinear(x, w, nil) })(x.To(rt.DefaultDevice()))
		want := x.MatMul(nn.DequantizePerGroup(w).Transpose())
		if worst := must(weft.Item[float32](got.To(cpu.DefaultDevice()).Sub(want).Abs().Max())); !(worst < 1e-4) || got.Device() != rt.DefaultDevice() {
			t.Errorf("%d rows on %v are off by %g", rows, got.Device(), worst)
		}
	}
}

func TestBadIndexIsNamed(t *testing.T) { wefttest.BadIndices(t, openRuntime(t)) }

func TestScoresAreTakenInBlocks(t *testing.T) {
	if !testenv.IsLong() {
		t.Skip("millions of scores are slow on the double; set WEFT_TEST_LONG")
	}
	s := tiletest.Suite{Runtime: openRuntime(t), Scores: 1 << 21, Sign: "a loop"}
	s.Attention(t, weft.Float32, 1, 2)
	s.Lengths(t)
	s.Gradients(t, 0, 1)
}
