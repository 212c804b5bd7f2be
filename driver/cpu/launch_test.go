package cpu

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/driver/cpu/internal/workers"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/pages"
)

// Under js/wasm, the runtime starts a goroutine of its own for each event.
func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("runtime.handleEvent"))
}

// setProcs first lets any sweep end. Go 1.26 never runs the cleanups that a sweep has
// queued on a processor that is then removed, and TestCodeIsReleased would see their code.
func setProcs(n int) {
	runtime.GC()
	runtime.GOMAXPROCS(n)
}

// Both the plan and the threads that run it depend on the number of cores.
func TestCoresDoNotChangeRounding(t *testing.T) {
	defer setProcs(runtime.GOMAXPROCS(0))
	noise := func(b *builder, shape ...int) node {
		return b.filled(layout.Dense(dtype.Float32, shape), func() dtype.Scalar { return dtype.Float(b.random.NormFloat64()) })
	}
	// Products of a column and a row make much work of little data.
	table := func(b *builder, m, n int) node { return b.do(ops.Mul, noise(b, m, 1), noise(b, n)) }
	for name, define := range map[string]func(*builder) node{
		"total":   func(b *builder) node { return b.reduce(ops.Sum, table(b, 1031, 2053)) },
		"rows":    func(b *builder) node { return b.reduce(ops.Sum, table(b, 37, 50021), 1) },
		"columns": func(b *builder) node { return b.reduce(ops.Sum, table(b, 50021, 37), 0) },
		"matmul":  func(b *builder) node { return b.do(ops.MatMul, noise(b, 137, 1531), noise(b, 1531, 267)) },
	} {
		t.Run(name, func(t *testing.T) {
			p := newProgram(define)
			onEachBackend(t, func(t *testing.T, b *vec.Backend) {
				var first [][]byte
				for _, procs := range []int{1, 2, 3, 16} {
					setProcs(procs)
					workers.Dismiss()
					code := p.compileFor(b, plan.Machine{L2: 128 << 10, L3: 1 << 20, Cores: procs})
					got := must(p.run(t.Context(), code, pages.Aligned))
					if first == nil {
						first = got
					} else if !slices.EqualFunc(got, first, slices.Equal) {
						t.Errorf("%d cores give other bits than one", procs)
					}
				}
			})
		})
	}
}

func TestCancellation(t *testing.T) {
	const n = 1 << 16
	long := newProgram(func(b *builder) node {
		return b.reduce(ops.Sum, b.do(ops.Maximum, b.input(dtype.Float32, n, 1), b.input(dtype.Float32, n)), 1)
	})
	short := newProgram(func(b *builder) node { return b.reduce(ops.Sum, b.input(dtype.Float32, 9, 300), 1) })
	onEachBackend(t, func(t *testing.T, b *vec.Backend) {
		var whole, late atomic.Int64
		must(long.run(t.Context(), intercept(long.compile(b), func(vec.Routine, *vec.Frame) { whole.Add(1) }), pages.Aligned))

		// Each thread may finish the tile that it is on, which takes a few calls.
		allowed, cause := int64(8*runtime.GOMAXPROCS(0)), errors.New("no longer needed")
		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		_, err := long.run(ctx, intercept(long.compile(b), func(r vec.Routine, f *vec.Frame) {
			if cancel(cause); late.Add(1) <= allowed {
				r.Run(f)
			}
		}), pages.Aligned)
		if !errors.Is(err, cause) {
			t.Errorf("a cancelled launch gives %v", err)
		}
		if late.Load() > allowed || late.Load() >= whole.Load() {
			t.Errorf("%d of its %d calls came after the cancellation", late.Load(), whole.Load())
		}
		if err := short.check(short.compile(b), pages.Aligned, short.expected()); err != nil {
			t.Errorf("the next launch: %v", err)
		}
	})
}
