package cpu

import (
	"io"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/pages"
)

// TestKernelsUnderTheRuntime runs generated code while Go's runtime stops the
// world, sends signals and walks stacks. Executables are dropped all the while,
// so a code page that went too early would be a fault.
func TestKernelsUnderTheRuntime(t *testing.T) {
	programs := []*program{
		newProgram(func(b *builder) node { return b.centre(b.input(dtype.Float32, 37, 301), 1) }),
		newProgram(func(b *builder) node {
			return b.do(ops.MatMul, b.input(dtype.Float32, 23, 41), b.input(dtype.Float32, 41, 67))
		}),
		newProgram(func(b *builder) node { return crowds["pointers"](b, dtype.Int64, 7, 149) }),
		newProgram(func(b *builder) node { return crowds["vectors"](b, dtype.Float32, 7, 149) }),
	}
	var wanted [][][]byte
	for _, p := range programs {
		wanted = append(wanted, p.expected())
	}

	// Starting fails only if the flags of go test have already done it.
	if pprof.StartCPUProfile(io.Discard) == nil {
		defer pprof.StopCPUProfile()
	}
	if trace.Start(io.Discard) == nil {
		defer trace.Stop()
	}
	var stop atomic.Bool
	var rounds [4]atomic.Int32
	var wg sync.WaitGroup
	for i, p := range programs {
		wg.Go(func() {
			for ; !stop.Load(); rounds[i].Add(1) {
				for _, b := range backends() {
					code := p.compile(b)
					executables.Clear()
					for range 8 {
						if err := p.check(code, pages.Aligned, wanted[i]); err != nil {
							t.Error(err)
							stop.Store(true)
							return
						}
						runtime.Gosched()
					}
				}
			}
		})
	}
	// Profiling takes a hundred samples a second.
	start := time.Now()
	for i := range rounds {
		for !stop.Load() && (rounds[i].Load() < 2 || time.Since(start) < 500*time.Millisecond) {
			runtime.GC()
			runtime.Stack(make([]byte, 1<<12), true)
		}
	}
	stop.Store(true)
	wg.Wait()
}
