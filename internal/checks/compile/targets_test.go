package compile

import (
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/lower/target"
	"github.com/weft/weft/internal/testkit/proptest"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func onTarget(t *testing.T, rt *weft.Runtime, info driver.Info) *weft.Runtime {
	return testrt.On(t, rt, testdevice.New(testdevice.Config{Info: info}))
}

// cramped has small arrays take the paths that large ones take elsewhere, and fuses every prologue.
var cramped = target.Costs{MaxNodes: 12, MaxBuffers: 6, MaxRow: 16, MaxStridedRow: 4, LaunchPoints: 1, MaxPrologue: 100, VectorBytes: 8}

func TestRandomProgramsForACrampedTarget(t *testing.T) {
	rt := onTarget(t, testrt.Open(t), driver.Info{Costs: cramped})
	proptest.Run(t, rt, proptest.Config{Seed: 50_000, Count: testenv.Scale(300, 5000), MaxSize: 2000})
	proptest.Run(t, rt, proptest.Config{Seed: 90_000, Count: testenv.Scale(60, 3000), MaxSize: 2000, Control: true})
}

func TestOneTraceIsPlannedForEachTarget(t *testing.T) {
	rt := testrt.Open(t)
	traces, small := 0, onTarget(t, rt, driver.Info{Costs: cramped})
	p := weft.Compile(rt, func(in ...*weft.Array) arrays {
		traces++
		return arrays{wefttest.Softmax(in[0])}
	})
	x := wefttest.Counting(rt, 4, 100).Sin()
	for view, want := range map[*weft.Runtime]string{rt: "1 kernel ", small: "3 kernels "} {
		arg := x.To(view.DefaultDevice())
		if plan, err := p.Explain(t.Context(), arg); err != nil || !strings.HasPrefix(plan, want) {
			t.Errorf("want %s, got %v\n%s", want, err, plan)
		}
		wefttest.ExpectClose(t, wefttest.Call(t, p, arg), wefttest.AsDoubles(t, wefttest.Softmax(x.AsType(weft.Float64))), 1e-5)
	}
	if traces != 1 {
		t.Errorf("it was traced %d times", traces)
	}
}
