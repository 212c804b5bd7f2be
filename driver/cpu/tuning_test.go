package cpu_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/tunetest"
)

func TestTuning(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		tunetest.Run(t, rt, rt.On(rt.Devices()[1]), 8)
	}, weft.WithCPUDevices(2), weft.WithDefaultDevice("cpu:0"), weft.WithLogger(slog.New(slog.DiscardHandler)))
}

func BenchmarkTuning(b *testing.B) {
	tunetest.Benchmark(b, testrt.Open(b, weft.WithDefaultDevice("cpu")), time.Second)
}
