package hal_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/driver"
)

// step is a batch that sets its own cell to the sum of those that it waits for, plus one.
type step struct {
	after  []int
	cause  error // its own failure, if any
	cancel func()
	causes []error // by the model: any of these may be its failure
	want   byte
	cell   *hal.Buffer
	done   hal.Semaphore
	ran    atomic.Bool
}

func TestRandomBatches(t *testing.T) {
	for seed := range uint64(25) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { randomBatches(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func randomBatches(t *testing.T, random *rand.Rand) {
	fake, _ := newFake(t, 0, driver.Info{})
	m := newManager(t, fake, newCPU(t, 0, 0), newCPU(t, 1, 0))
	var queues []*hal.Queue
	for _, d := range m.Devices() {
		queues = append(queues, d.Queue(), must(d.NewQueue()))
	}
	steps := make([]step, 120)
	for i := range steps {
		s := &steps[i]
		s.want, s.cell = 1, must(hal.AllocateHost(t.Context(), hal.BufferSpec{Size: 1}))
		defer s.cell.Release()
		for range min(i, random.IntN(3)) {
			j := random.IntN(i)
			s.after, s.want, s.causes = append(s.after, j), s.want+steps[j].want, append(s.causes, steps[j].causes...)
		}
		if random.IntN(10) == 0 {
			s.cause = fmt.Errorf("step %d", i)
			s.causes = append(s.causes, s.cause)
		}
	}

	var all sync.WaitGroup
	racy := errors.New("cancelled at some moment")
	for _, i := range random.Perm(len(steps)) {
		s, q := &steps[i], queues[random.IntN(len(queues))]
		ctx, cancel := context.WithCancelCause(t.Context())
		scratch := allocate(t, q.Device(), 4*kiB)
		batch := s.batch(steps, scratch)
		switch dice := random.IntN(20); {
		case s.cause != nil && dice < 10:
			batch.Wait, s.cancel = append(batch.Wait, at(new(hal.Semaphore), 1)...), func() { cancel(s.cause) }
		case dice == 10:
			s.cancel = func() { cancel(racy) }
		default:
			defer cancel(nil)
		}
		all.Go(func() {
			if err := q.Submit(ctx, batch); err != nil {
				t.Error(err)
			}
			if scratch.Release(); s.cancel != nil {
				runtime.Gosched()
				s.cancel()
			}
		})
	}
	all.Wait()
	reported := m.WaitIdle(t.Context())

	for i := range steps {
		s := &steps[i]
		value, err := s.done.Query()
		var doomed, raced bool
		for _, j := range s.after {
			_, err := steps[j].done.Query()
			doomed, raced = doomed || err != nil, raced || errors.Is(err, racy)
		}
		switch {
		case doomed && s.ran.Load():
			t.Errorf("step %d ran after a failure", i)
		case err == nil && (value != 1 || doomed || s.causes != nil || contents(t, s.cell)[0] != s.want):
			t.Errorf("step %d is at %d with %v, want %d or one of %v", i, value, contents(t, s.cell), s.want, s.causes)
		case errors.Is(err, racy) && (raced || s.cancel != nil):
		case err != nil && (!slices.Contains(s.causes, err) || reported == nil):
			t.Errorf("step %d gives %v, want one of %v; WaitIdle gave %v", i, err, s.causes, reported)
		}
	}
	for _, d := range m.Devices() {
		prints(t, d.Allocator().Stats().Active, "0")
	}
}

// batch passes the sum through scratch, a buffer of the device that runs it.
func (s *step) batch(steps []step, scratch *hal.Buffer) hal.Batch {
	b := hal.Batch{Signal: at(&s.done, 1), Commands: []hal.Command{hal.Fill(scratch, 0, 1, []byte{1})}}
	for n, j := range s.after {
		b.Wait = append(b.Wait, at(&steps[j].done, 1)...)
		b.Commands = append(b.Commands, hal.Copy(scratch, int64(n+1), steps[j].cell, 0, 1))
	}
	if s.cause != nil || len(s.after) > 0 {
		b.Commands = append(b.Commands, hal.Call(func(ctx context.Context) error {
			s.ran.Store(true)
			terms := make([]byte, 3)
			err := scratch.Read(ctx, 0, terms[:1+len(s.after)])
			return cmp.Or(s.cause, err, scratch.Write(ctx, 0, []byte{terms[0] + terms[1] + terms[2]}))
		}))
	}
	b.Commands = append(b.Commands, hal.Copy(s.cell, 0, scratch, 0, 1))
	return b
}
