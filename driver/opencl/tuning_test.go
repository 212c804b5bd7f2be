package opencl

import (
	"log/slog"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/tunetest"
)

func TestTuning(t *testing.T) {
	t.Parallel()
	h, index := testHardware(t)
	rt := testrt.Open(t, weft.WithDefaultDevice("cpu"), weft.WithLogger(slog.New(slog.DiscardHandler)))
	var views [2]*weft.Runtime
	for i := range views {
		d, err := access.HAL.NewDevice(newDevice(h), index+i, 0)
		succeeds(t, err)
		succeeds(t, rt.Manager().Register(d))
		views[i] = rt.On(d)
	}
	tunetest.Run(t, views[0], views[1], testenv.Scale(2, 24))
}

// BenchmarkTuning has a longer budget than the default, since each trial needs a compilation.
func BenchmarkTuning(b *testing.B) {
	rt, _ := openRuntime(b)
	tunetest.Benchmark(b, rt, 2*time.Second)
}
