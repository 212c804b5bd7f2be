package stress

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
)

const goroutines = 64

// crowd is what the goroutines of one round share.
type crowd struct {
	rigs    []*rig // of one runtime
	dir     string
	slots   [4]atomic.Pointer[filled]
	closing atomic.Bool
}

// filled is an array whose elements all have one value.
type filled struct {
	*weft.Array
	value float32
	rig   *rig
}

const filledSize = 1100 // which is pooled

// tally counts actions by their outcomes.
type tally struct{ right, cancelled, freed, closed atomic.Int64 }

// Rounds take turns to end with a Close amid the work, and with a search for leaks.
func TestGoroutinesMixEverything(t *testing.T) {
	defer goleak.VerifyNone(t)
	var all tally
	rounds := testenv.Scale(2, 200)
	for round := 0; round < rounds && !t.Failed(); round++ {
		mix(t, round%2 == 0, &all)
	}
	t.Logf("%d rounds: %d actions were right, %d cancelled, %d lost a race for an array, and %d met Close",
		rounds, all.right.Load(), all.cancelled.Load(), all.freed.Load(), all.closed.Load())
	if all.right.Load() == 0 || all.cancelled.Load() == 0 || all.closed.Load() == 0 {
		t.Error("some outcome never came about")
	}
}

func mix(t *testing.T, closes bool, all *tally) {
	host := open()
	fake, _ := onFake(t, host)
	defer fake.close(t)
	c := &crowd{rigs: []*rig{fake, onCPU(host), onCPU(host)}, dir: t.TempDir()}
	each := testenv.Scale(5, 10)
	var begun atomic.Int64
	closeAt := int64(goroutines + rand.N(goroutines*each/2))
	var crew sync.WaitGroup
	for range goroutines {
		crew.Go(func() {
			for range each {
				n, action := begun.Add(1), rand.N(100)
				if n <= rareActions { // a short run would often draw none of them
					action = int(n) - 1
				}
				// Several in a row, so that Close races with itself too.
				if closes && n >= closeAt && n < closeAt+3 {
					c.closing.Store(true)
					fake.close(t)
				}
				if err := c.act(t.Context(), action, all); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	crew.Wait()
	if closes {
		return
	}
	for i := range c.slots {
		if f := c.slots[i].Load(); f != nil {
			f.Free()
		}
	}
	for _, r := range c.rigs {
		r.programs = programs{} // with the copies of their constants
	}
	if !eventually(10*time.Second, func() bool {
		runtime.GC()
		return !slices.ContainsFunc(c.rigs, func(r *rig) bool { return r.inUse() > 0 })
	}) {
		t.Errorf("%d and %d bytes are still in use", c.rigs[0].inUse(), c.rigs[1].inUse())
	}
}

// The actions below rareActions tune, profile or clear caches.
const rareActions = 5

// act does one of 100 actions, and returns any failure that other goroutines' actions do not explain.
func (c *crowd) act(ctx context.Context, action int, all *tally) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if rand.N(4) == 0 {
		defer time.AfterFunc(rand.N(time.Microsecond<<rand.N(14)), cancel).Stop()
	}
	var err error
	r, shares := c.rigs[rand.N(len(c.rigs))], false
	switch {
	case action < 2:
		err = c.tune(ctx, r)
	case action < 4:
		err = c.profile(ctx, r)
	case action < rareActions:
		r.rt.ClearTuning()
		r.rt.DefaultDevice().Allocator().ClearCache()
	case action < 50:
		err, shares = c.share(ctx, r), true
	default:
		err = work(ctx, r)
	}
	switch {
	case err == nil:
		all.right.Add(1)
	case errors.Is(err, errWrong):
		return err
	case errors.Is(err, weft.ErrClosed) && c.closing.Load():
		all.closed.Add(1)
	case errors.Is(err, context.Canceled) && (shares || ctx.Err() != nil):
		all.cancelled.Add(1)
	case errors.Is(err, weft.ErrFreed) && shares:
		all.freed.Add(1)
	default:
		return err
	}
	return nil
}

func work(ctx context.Context, r *rig) error {
	w := workloads[rand.N(len(workloads))]
	if err := r.do(ctx, w, 1+25*rand.N(2), 40+rand.N(2), rand.N(11)); err != nil {
		return fmt.Errorf("%s on %v: %w", w.name, r.rt.DefaultDevice(), err)
	}
	return nil
}

func (c *crowd) tune(ctx context.Context, r *rig) error {
	key := fmt.Sprint(rand.N(2))
	tuner, err := r.rt.Optimize(weft.TuneConfig{Key: key, Path: filepath.Join(c.dir, key+".json"), MaxTrials: 3, Budget: time.Millisecond})
	if err != nil {
		return err
	}
	err = work(ctx, r)
	if err := tuner.Close(); err != nil {
		return err
	}
	return err
}

func (c *crowd) profile(ctx context.Context, r *rig) error {
	profiler, err := r.rt.Profile(c.dir)
	if errors.Is(err, weft.ErrArgument) { // another has the profiler
		return nil
	} else if err != nil {
		return err
	}
	if err = work(ctx, r); profiler.Summary() == "" {
		err = errors.New("the profile has no summary")
	}
	if err := profiler.Close(); err != nil {
		return err
	}
	return err
}

// share reads, frees or donates an array that others are doing the same to.
func (c *crowd) share(ctx context.Context, r *rig) error {
	slot := &c.slots[rand.N(len(c.slots))]
	replace := func(f *filled) error {
		err := f.Err()
		if old := slot.Swap(f); old != nil {
			old.Free()
		}
		return err
	}
	f := slot.Load()
	switch n := rand.N(6); {
	case f == nil || n == 0:
		value := float32(rand.N(1000))
		return replace(&filled{r.rt.Full(weft.Float32, value, filledSize), value, r})
	case n < 3:
		out, err := f.rig.increment.Call(ctx, f.Donate())
		if err != nil {
			return err
		}
		return replace(&filled{out[0], f.value + 1, f.rig})
	}
	view := f.Flip(0)
	defer view.Free()
	runtime.Gosched()
	return (&job{ctx: ctx}).expectShaped(view, 1, filledSize, func(int, int) float32 { return f.value })
}
