package hal_test

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

func forcedCollections() uint64 {
	sample := []metrics.Sample{{Name: "/gc/cycles/forced:gc-cycles"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestRefusalsShareACollection(t *testing.T) {
	const requests = 40
	d := newCPU(t, 0, 4*miB)
	allocate(t, d, 3*miB)
	var all sync.WaitGroup
	errs, start := make([]error, requests), make(chan struct{})
	for i := range errs {
		all.Go(func() {
			<-start
			errs[i] = errOf(d.Allocator().Allocate(t.Context(), hal.BufferSpec{Size: 3 * miB}))
		})
	}
	before := forcedCollections()
	close(start)
	all.Wait()
	for _, err := range errs {
		fails(t, err, hal.ErrOutOfMemory, "3.0 MiB requested", "limit of 4.0 MiB")
	}
	// It is one or two, unless the system keeps some of the goroutines from starting.
	if n := forcedCollections() - before; n == 0 || n > requests/4 {
		t.Errorf("%d refusals ran %d collections", requests, n)
	}
}

func TestGarbageMadeJustAfterARefusalIsFound(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	d, spec := newCPU(t, 0, 4*miB), hal.BufferSpec{Size: 3 * miB}
	for range 10 {
		b := must(d.Allocator().Allocate(t.Context(), spec))
		fails(t, errOf(d.Allocator().Allocate(t.Context(), spec)), hal.ErrOutOfMemory)
		ok(t, b.Retain()) // which keeps it reachable until here
	}
}

// Each call fits alone and holds nothing afterwards, so any refusal is wrong.
func TestCallsThatFitInTurnAreNeverRefused(t *testing.T) {
	const limit = 96 * kiB
	rt := testrt.Open(t, weft.WithMemoryLimit(limit))
	row := weft.FromSlice(rt, make([]float32, 256))
	var all sync.WaitGroup
	for _, rows := range []int{84, 48, 24, 16} { // of 1 KiB, in a temporary
		f := weft.JIT(rt, func(x *weft.Array) *weft.Array {
			y := x.Add(x.Runtime().Arange(weft.Float32, rows).ExpandDims(1)).CumSum(0)
			return y.Flip(0).Mul(y).Sum()
		})
		for range 8 {
			all.Go(func() {
				for range testenv.Scale(3000, 30_000) {
					if err := f(row).Err(); err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
	}
	all.Wait()
}

func TestRefusalDoesNotWaitForWorkThatCannotHelp(t *testing.T) {
	d, fake := newFake(t, 0, driver.Info{Memory: 4 * miB})
	allocate(t, d, 3*miB)
	small, resume := allocate(t, d, 16*kiB), pause(t, fake)
	submit(t, d.Queue(), nil, fill(small, 1))
	fails(t, errOf(d.Allocator().Allocate(t.Context(), hal.BufferSpec{Size: 3 * miB})), hal.ErrOutOfMemory)
	resume()
}

// stepwise makes each of a device's commands wait for a word on a channel, until they are all let go.
func stepwise(t *testing.T, fake *testdevice.Device) (proceed chan<- struct{}, letGo func()) {
	words := make(chan struct{})
	fake.Hook(testdevice.Execute, func() error { <-words; return nil })
	letGo = sync.OnceFunc(func() { close(words) })
	t.Cleanup(letGo)
	return words, letGo
}

func TestWaitingRequestHoldsUpNobody(t *testing.T) {
	d, fake := newFake(t, 0, driver.Info{Memory: 4 * miB})
	proceed, _ := stepwise(t, fake)
	submit(t, d.Queue(), nil, fill(allocate(t, d, 3*miB), 1))
	wait := blocked(t, func() error { return errOf(d.Allocator().Allocate(t.Context(), hal.BufferSpec{Size: 3 * miB})) })
	small := allocate(t, d, 16*kiB)

	// Nor does it wait for work that came after it.
	submit(t, d.Queue(), nil, fill(small, 1))
	proceed <- struct{}{}
	fails(t, wait(), hal.ErrOutOfMemory)
}

func TestOvertakenRequestGetsItsTurn(t *testing.T) {
	d, fake := newFake(t, 0, driver.Info{Memory: 4 * miB})
	proceed, letGo := stepwise(t, fake)
	use := func(size int64) *hal.Semaphore {
		b := allocate(t, d, size)
		defer b.Release()
		return submit(t, d.Queue(), nil, fill(b, 1))
	}
	first := use(2 * miB)
	wait := blocked(t, func() error { return errOf(d.Allocator().Allocate(t.Context(), hal.BufferSpec{Size: 3 * miB})) })
	use(2 * miB) // which fits, and so goes ahead
	proceed <- struct{}{}
	ok(t, first.Wait(t.Context(), 1))

	// Soon new requests wait behind it, though they fit.
	var err error
	for start := time.Now(); err == nil && time.Since(start) < 10*time.Second; time.Sleep(time.Millisecond) {
		var b *hal.Buffer
		b, err = d.Allocator().Allocate(brief(t), hal.BufferSpec{Size: miB})
		b.Release()
	}
	fails(t, err, context.DeadlineExceeded)
	letGo()
	ok(t, wait())
}
