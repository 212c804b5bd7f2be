package linalg_test

import (
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/linalg"
)

// The tuner makes up a kernel's inputs, and must pass over those that the kernel takes for faults.
func TestKernelsThatReportFaultsAreTuned(t *testing.T) {
	var log strings.Builder
	rt := openCPU(t, weft.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))))
	r := rand.New(rand.NewPCG(7, 3))
	a, b := drawBenign(rt, r, weft.Float64, false, 19, 7, 7), drawArray(rt, r, weft.Float64, 19, 7, 2)
	tuner, err := rt.Optimize(weft.TuneConfig{MaxTrials: 2})
	if err != nil {
		t.Fatal(err)
	}
	defer tuner.Close()
	expectAgree(t, "the product", a.Triu(0).MatMul(linalg.SolveTriangular(a, b)), b, 1e-12)
	if tuner.Searches() == 0 || log.Len() > 0 {
		t.Errorf("%d searches logged:\n%s", tuner.Searches(), &log)
	}
}
