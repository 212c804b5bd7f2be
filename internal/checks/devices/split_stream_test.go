package devices

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// tampered is an array as a source whose chunks pass through a function.
type tampered struct {
	*weft.Array
	change func(chunk *weft.Array, start int) (*weft.Array, error)
}

func (s tampered) Chunk(ctx context.Context, rt *weft.Runtime, axis, start, n int) (*weft.Array, error) {
	chunk, err := s.Array.Chunk(ctx, rt, axis, start, n)
	if err != nil {
		return nil, err
	}
	return s.change(chunk, start)
}

type sinkFunc func(chunk *weft.Array, axis, start, length int) error

func (f sinkFunc) Put(_ context.Context, chunk *weft.Array, axis, start, length int) error {
	return f(chunk, axis, start, length)
}

// expectNothingKept checks that f leaves as many bytes in use as there were.
func expectNothingKept(t *testing.T, r *rig, f func()) {
	t.Helper()
	active := func() int64 {
		_ = r.cpu.Manager().WaitIdle(t.Context()) // which repeats the failures of copies
		return r.active() + r.cpu.DefaultDevice().Allocator().Stats().Active
	}
	before := active()
	if f(); active() > before {
		t.Errorf("the bytes in use went from %d to %d", before, active())
	}
}

func TestStreamGivesASinkItsPartsInOrder(t *testing.T) {
	rt := testrt.Open(t)
	p := weft.Split(rt, func(in ...*weft.Array) arrays { return arrays{in[0].Neg(), in[0].Repeat(2, 1)} }, weft.SplitConfig{ChunkSize: 2, InputAxes: []int{-1}})
	for length, want := range map[int]string{0: "1 0 0 [];", 2: "1 0 4 [0 0 1 1];", 3: "1 0 6 [0 0 1 1];1 4 6 [2 2];"} {
		x, got := wefttest.Counting(rt, 1, length), ""
		out, err := p.Stream(t.Context(), []weft.Source{x}, []weft.Sink{nil, sinkFunc(func(chunk *weft.Array, axis, start, length int) error {
			got += fmt.Sprintf("%d %d %d %v;", axis, start, length, wefttest.Elements[float32](t, chunk))
			chunk.Free() // which it need not
			return nil
		})})
		if err != nil || got != want || out[1] != nil {
			t.Fatalf("got the parts %q, the results %v and %v", got, out, err)
		}
		wefttest.ExpectSame(t, out[0], x.Neg())
	}
}

func TestSplitUploadsTheNextChunkWhileThisOneRuns(t *testing.T) {
	r := newRig(t, "t")
	// The first chunk's kernel waits for an argument that comes only once the second chunk has arrived.
	slow := testdevice.New(testdevice.Config{})
	late := wefttest.Ready(t, testrt.On(t, r.cpu, slow).Ones(weft.Float32, 1))
	resume := slow.Pause()
	defer resume()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	source := tampered{wefttest.Counting(r.cpu, 4), func(chunk *weft.Array, start int) (*weft.Array, error) {
		if start > 0 {
			defer resume()
		}
		return chunk, chunk.Wait(ctx)
	}}
	p := weft.Split(r.views[0].Soft(), func(in ...*weft.Array) arrays { return arrays{in[0].Add(in[1])} }, weft.SplitConfig{ChunkSize: 2, InputAxes: []int{0, weft.NoAxis}})
	out, err := p.Stream(ctx, []weft.Source{source, late.To(r.Devices()[0])}, nil)
	if err != nil {
		t.Fatal(err)
	}
	wefttest.Expect[float32](t, out[0], 1, 2, 3, 4)
}

func TestSplitStopsAtAFailure(t *testing.T) {
	eachRig(t, func(t *testing.T, r *rig) {
		rt, x, table := r.views[0].Soft(), weft.FromSlice(r.cpu, []int32{0, 1, 0, 1, 0, 7, 0}), wefttest.Vector(r.cpu, 1, 2)
		for _, mode := range []weft.SplitMode{weft.SplitConcat, weft.SplitSum} {
			ctx, cancel := context.WithCancel(t.Context())
			var log chunkLog
			stop := false
			p := weft.Split(rt, func(in ...*weft.Array) arrays {
				return arrays{in[1].Take(in[0], 0).Reduce(weft.ReduceSum, wefttest.AlongRows)}
			},
				weft.SplitConfig{Mode: mode, ChunkSize: 2, InputAxes: []int{0, weft.NoAxis}, Progress: func(done, total int) {
					if log.note(done, total); stop {
						cancel()
					}
				}})
			expectNothingKept(t, r, func() {
				if wefttest.ExpectError(t, wefttest.ErrorOf(p.Call(ctx, x, table)), weft.ErrIndex); log.done != 4 {
					t.Errorf("%d were done before the bad index", log.done)
				}
				stop = true
				if wefttest.ExpectError(t, wefttest.ErrorOf(p.Call(ctx, x, table)), context.Canceled); log.done != 2 {
					t.Errorf("%d were done in a cancelled call", log.done)
				}
			})
			cancel()
		}
	}, "c", "t")
}

func TestSplitOnADeviceThatFailsAtEveryStep(t *testing.T) {
	broken, r := errors.New("broken"), newRig(t, "t")
	x, p := wefttest.Vector(r.cpu, 1, 2, 3, 4, 5), weft.Split(r.views[0].Soft(), negated, weft.SplitConfig{ChunkSize: 2})
	for _, at := range []testdevice.Point{testdevice.Compile, testdevice.Enqueue, testdevice.Execute} {
		for step, struck := int64(0), true; struck; step++ {
			var count atomic.Int64
			r.fakes[0].Hook(at, func() error {
				if count.Add(1)-1 == step {
					return broken
				}
				return nil
			})
			expectNothingKept(t, r, func() {
				out, err := p.Call(t.Context(), x)
				r.fakes[0].Hook(at, nil)
				if struck = count.Load() > step; struck || step == 0 {
					wefttest.ExpectError(t, err, broken)
					return
				}
				wefttest.Expect[float32](t, out[0], -1, -2, -3, -4, -5)
				out[0].Free()
			})
		}
	}
}

func TestStreamDistrustsSourcesAndSinks(t *testing.T) {
	r, broken := newRig(t, "t"), errors.New("broken")
	rt, x := r.views[0].Soft(), wefttest.Counting(r.cpu, 6)
	p := weft.Split(rt, negated, weft.SplitConfig{ChunkSize: 2})
	for _, c := range []struct {
		kind   error
		change func(*weft.Array) (*weft.Array, error)
	}{
		{broken, func(y *weft.Array) (*weft.Array, error) { return y, broken }},
		{weft.ErrArgument, func(y *weft.Array) (*weft.Array, error) { y.Free(); return nil, nil }},
		{weft.ErrArgument, func(y *weft.Array) (*weft.Array, error) { y.Free(); runtime.Goexit(); return y, nil }},
		{weft.ErrFreed, func(y *weft.Array) (*weft.Array, error) { y.Free(); return y, nil }},
		{weft.ErrShape, func(y *weft.Array) (*weft.Array, error) { defer y.Free(); return y.Slice(weft.From(1)), nil }},
		{weft.ErrShape, func(y *weft.Array) (*weft.Array, error) { defer y.Free(); return y.AsType(weft.Int32), nil }},
		{weft.ErrDevice, func(y *weft.Array) (*weft.Array, error) { defer y.Free(); return y.To(x.Device()), nil }},
	} {
		expectNothingKept(t, r, func() {
			wefttest.ExpectError(t, wefttest.ErrorOf(p.Stream(t.Context(), []weft.Source{tampered{x, func(y *weft.Array, start int) (*weft.Array, error) {
				if start == 2 {
					return c.change(y)
				}
				return y, nil
			}}}, nil)), c.kind)
		})
	}
	in, puts := []weft.Source{x}, 0
	full := sinkFunc(func(*weft.Array, int, int, int) error { puts++; return weft.ErrOutOfMemory })
	expectNothingKept(t, r, func() {
		wefttest.ExpectError(t, wefttest.ErrorOf(weft.Split(rt, negated, weft.SplitConfig{}).Stream(t.Context(), in, []weft.Sink{full})), weft.ErrOutOfMemory, "result 0")
	})
	if puts != 1 {
		t.Errorf("a sink that failed was given %d parts", puts)
	}
	wefttest.ExpectError(t, wefttest.ErrorOf(p.Stream(t.Context(), in, []weft.Sink{full, full})), weft.ErrArgument, "2 sinks for 1")
	wefttest.ExpectError(t, wefttest.ErrorOf(p.Stream(t.Context(), []weft.Source{nil}, nil)), weft.ErrArgument, "source 0 is nil")
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.Compile(rt, negated).Stream(t.Context(), in, nil)), weft.ErrUnsupported)
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.Split(rt, negated, weft.SplitConfig{Mode: weft.SplitSum}).Stream(t.Context(), in, []weft.Sink{full})), weft.ErrArgument, "SplitConcat")
}

func TestStreamCancelsAReadThatIsNoLongerNeeded(t *testing.T) {
	rt := testrt.Open(t)
	take := weft.Split(rt, func(in ...*weft.Array) arrays { return arrays{in[0].Take(in[0], 0)} }, weft.SplitConfig{ChunkSize: 1})
	wefttest.ExpectError(t, wefttest.ErrorOf(take.Stream(t.Context(), []weft.Source{stalling{weft.FromSlice(rt, []int32{5, 0})}}, nil)), weft.ErrIndex)
}

// stalling is a source that has only its first chunk.
type stalling struct{ *weft.Array }

func (s stalling) Chunk(ctx context.Context, rt *weft.Runtime, axis, start, n int) (*weft.Array, error) {
	if start > 0 {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return s.Array.Chunk(ctx, rt, axis, start, n)
}

func TestStreamPanicsOnTheCallersGoroutine(t *testing.T) {
	r := newRig(t, "t")
	x := wefttest.Counting(r.cpu, 7)
	for _, culprit := range []string{"function", "progress", "source", "sink"} {
		armed := true
		trip := func(who string) {
			if armed && who == culprit {
				panic(who)
			}
		}
		p := weft.Split(r.views[0].Soft(), func(in ...*weft.Array) arrays { trip("function"); return arrays{in[0].Neg(), in[0].Abs()} },
			weft.SplitConfig{ChunkSize: 2, Progress: func(int, int) { trip("progress") }})
		in := []weft.Source{x, tampered{x, func(y *weft.Array, start int) (*weft.Array, error) {
			if start > 0 {
				defer y.Free()
				trip("source")
				return y.Copy(), nil
			}
			return y, nil
		}}}
		out := []weft.Sink{sinkFunc(func(*weft.Array, int, int, int) error { trip("sink"); return nil })}
		expectNothingKept(t, r, func() {
			defer func() {
				if got := recover(); got != culprit {
					t.Errorf("recovered %v from a panic in the %s", got, culprit)
				}
			}()
			t.Error(p.Stream(t.Context(), in, out))
		})
		armed = false
		if _, err := p.Stream(t.Context(), in, out); err != nil {
			t.Errorf("after a panic in the %s: %v", culprit, err)
		}
	}
}
