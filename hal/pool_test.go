package hal_test

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testenv"
)

func TestCachedMemoryMakesRoom(t *testing.T) {
	if hostmem.Budget() < 1<<30 {
		testenv.Skip(t, "the host has too little memory")
	}
	d := newCPU(t, 0, 1<<30)
	allocate(t, d, 512*miB).Release()
	prints(t, d.Allocator().Stats(), fmt.Sprint(hal.PoolStats{Cached: 512 * miB, Peak: 512 * miB, Limit: 1 << 30}))
	allocate(t, d, 768*miB)
	prints(t, d.Allocator().Stats(), fmt.Sprint(hal.PoolStats{Active: 768 * miB, Peak: 768 * miB, Limit: 1 << 30}))
	fails(t, errOf(d.Allocator().Allocate(t.Context(), hal.BufferSpec{Size: 512 * miB})), hal.ErrOutOfMemory, "cpu:0", "512", "768")
	allocate(t, d, 256*miB)
}

func TestUnreachableBuffersMakeRoom(t *testing.T) {
	d := newCPU(t, 0, 4*miB)
	for range 20 {
		must(d.Allocator().Allocate(t.Context(), hal.BufferSpec{Size: miB}))
	}
}

func TestRequestsWaitForRunningWork(t *testing.T) {
	d, fake := newFake(t, 0, driver.Info{Memory: miB})
	b, resume := allocate(t, d, miB), pause(t, fake)
	submit(t, must(d.NewQueue()), submit(t, d.Queue(), nil, fill(b, 1)), fill(b, 2))
	b.Release()
	spec := hal.BufferSpec{Size: miB}
	fails(t, errOf(d.Allocator().Allocate(brief(t), spec)), context.DeadlineExceeded)
	wait := blocked(t, func() (err error) { b, err = d.Allocator().Allocate(t.Context(), spec); return err })
	resume()
	ok(t, wait())

	// Work that may never start is not waited for.
	submit(t, d.Queue(), new(hal.Semaphore), fill(b, 3))
	b.Release()
	fails(t, errOf(d.Allocator().Allocate(t.Context(), spec)), hal.ErrOutOfMemory)
}

func TestRequestsDoNotWaitForHostFunctions(t *testing.T) {
	d, fake := newFake(t, 0, driver.Info{Memory: miB})
	b, spec, resume := allocate(t, d, miB), hal.BufferSpec{Size: miB}, pause(t, fake)
	slow, release := stall(t)
	asking := submit(t, d.Queue(), nil, slow, hal.Call(func(ctx context.Context) error { return errOf(d.Allocator().Allocate(ctx, spec)) }))
	submit(t, d.Queue(), nil, fill(b, 1))
	b.Release()
	release()
	fails(t, asking.Wait(t.Context(), 1), hal.ErrOutOfMemory)

	// With the function out of the way, the batch behind it is worth waiting for.
	ok(t, d.Queue().Flush(t.Context()))
	wait := blocked(t, func() error { return errOf(d.Allocator().Allocate(t.Context(), spec)) })
	resume()
	ok(t, wait())
}

func TestDriverRefusesMemory(t *testing.T) {
	d, fake := newFake(t, 0, driver.Info{MaxAllocation: miB})
	a, ctx, spec := d.Allocator(), t.Context(), hal.BufferSpec{Size: miB}
	fails(t, errOf(a.Allocate(ctx, hal.BufferSpec{Size: miB + 1})), hal.ErrOutOfMemory, "largest allocation")
	fake.FailNext(testdevice.Alloc, errBroken)
	fails(t, errOf(a.Allocate(ctx, spec)), errBroken)
	prints(t, a.Stats(), fmt.Sprint(hal.PoolStats{Limit: 1 << 30}))

	b, resume := allocate(t, d, miB), pause(t, fake)
	var asked atomic.Int32
	fake.Hook(testdevice.Alloc, func() error { asked.Add(1); return fault.OutOfMemory })
	submit(t, d.Queue(), nil, fill(b, 1))
	b.Release()
	wait := blocked(t, func() error { return errOf(a.Allocate(ctx, spec)) })
	resume()
	if ok(t, wait()); asked.Load() > 8 {
		t.Errorf("the driver was asked %d times while nothing changed", asked.Load())
	}
}

func TestLimitHoldsUnderContention(t *testing.T) {
	d, _ := newFake(t, 0, driver.Info{Memory: 256 * kiB})
	var all sync.WaitGroup
	for worker := range 4 {
		all.Go(func() {
			for i := range 100 {
				// Each worker holds at most a quarter, so a refusal would be wrong.
				b := must(d.Allocator().Allocate(t.Context(), hal.BufferSpec{Size: int64(1+(worker+i)%4) * 16 * kiB}))
				if err := b.Fill(t.Context(), 0, b.Size(), []byte{1}); err != nil {
					t.Error(err)
				}
				if s := d.Allocator().Stats(); s.Active+s.Cached > s.Limit {
					t.Errorf("the pool has %+v", s)
				}
				b.Release()
			}
		})
	}
	all.Wait()
	d.Allocator().ClearCache()
	prints(t, d.Memory().Used, "0")
}

func TestMemoryReturnsToTheSystem(t *testing.T) {
	const size = 128 * miB
	for name, giveBack := range map[string]func(*hal.Device, *hal.Buffer){
		"ClearCache": func(d *hal.Device, b *hal.Buffer) { b.Release(); d.Allocator().ClearCache() },
		"Close":      func(d *hal.Device, _ *hal.Buffer) { ok(t, d.Close()) },
	} {
		d, watcher := newCPU(t, 0, 0), newCPU(t, 1, 0)
		b := allocate(t, d, size)
		ok(t, b.Fill(t.Context(), 0, size, []byte{1}))
		full := watcher.Memory().Process
		if !full.Known {
			testenv.Skip(t, "the process's memory is unknown")
		}
		giveBack(d, b)
		if now := watcher.Memory().Process; now.Value > full.Value-size/2 {
			t.Errorf("%s took the process from %v to %v bytes", name, full, now)
		}
	}
}

func TestFigures(t *testing.T) {
	d, fake := newFake(t, 0, driver.Info{Memory: 4 * miB})
	allocate(t, d, miB)
	allocate(t, d, 2*miB).Release()
	for range 2 {
		u := d.Memory()
		prints(t, []any{u, u.Percent(), u.ProcessPercent()}, "[{4194304 3145728 unknown} 75 unknown]")
		prints(t, d.Utilization(t.Context(), time.Millisecond), "{unknown unknown}")
		prints(t, d.Allocator().Stats(), fmt.Sprint(hal.PoolStats{Active: miB, Cached: 2 * miB, Peak: 3 * miB, Limit: 4 * miB}))
		prints(t, fake.Allocations(), "2")
	}
	d.Allocator().ClearCache()
	text := must(json.Marshal(d.Memory()))
	prints(t, string(text), `{"Total":4194304,"Used":1048576,"Process":null}`)
	var back hal.MemoryUsage
	ok(t, json.Unmarshal(text, &back))
	prints(t, back, "{4194304 1048576 unknown}")
	ok(t, d.Close())
	prints(t, d.Memory(), "{4194304 unknown unknown}")
}
