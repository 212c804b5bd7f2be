package cpu_test

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/driver/cpu"
	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/internal/testkit/imagetest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/tiletest"
)

// asAVX512 returns a runtime that runs on any processor. The layouts, panels, plans and vector code are those of a Zen 5, and each routine is also encoded.
func asAVX512(t *testing.T, rt *weft.Runtime, launched *plan.Strategies) *weft.Runtime {
	d, err := cpu.NewInterpretedAVX512(1, plan.Machine{L2: 1 << 20, L3: 32 << 20, Cores: 16}, launched)
	if err == nil {
		err = rt.Manager().Register(d)
	}
	if err != nil {
		t.Fatal(err)
	}
	return rt.On(d)
}

func TestAttentionAsPlannedForAVX512(t *testing.T) {
	rt := asAVX512(t, testrt.Open(t, weft.WithCPUDevices(1)), new(plan.Strategies))
	tiletest.Suite{Runtime: rt, Scores: 1 << 14, Sign: "through a chain of"}.Attention(t, weft.Float32, 13, testenv.Scale(15, 64))
}

func TestImagesAsPlannedForAVX512(t *testing.T) {
	rt, launched := testrt.Open(t, weft.WithCPUDevices(1)), new(plan.Strategies)
	wide := asAVX512(t, rt, launched)
	for _, c := range imagetest.Cases {
		t.Run(c.Name, func(t *testing.T) { c.Compare(t, wide, rt) })
	}
	for _, s := range []plan.Strategy{plan.WinogradSquares, plan.WindowRows, plan.PeeledEdges, plan.Panels} {
		if !launched.Has(s) {
			t.Errorf("%v did not run, only: %v", plan.Strategies(0).With(s), *launched)
		}
	}
}
