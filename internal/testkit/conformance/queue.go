package conformance

import (
	"context"
	"runtime"
	"strings"
	"time"

	"github.com/weft/weft/hal"
)

// order checks that the commands of a queue run in order. It copies one byte along a buffer
// a step at a time, which works only if each copy follows the last.
func (s suite) order() {
	const steps = 60
	b, q := s.upload(make([]byte, steps+1)), s.device.Queue()
	s.submit(q, nil, hal.Fill(b, 0, 1, []byte{9}))
	for i := int64(0); i < steps; i += 2 {
		s.submit(q, nil, hal.Copy(b, i+1, b, i, 1), hal.Copy(b, i+2, b, i+1, 1))
	}
	s.ok(q.Flush(s.ctx))
	s.ok(q.WaitIdle(s.ctx))
	s.holds("the chain", b, filled(b, 9))
}

// semaphores makes the same copies as order on three queues, and submits the last step
// first.
func (s suite) semaphores() {
	const steps = 30
	b := s.upload(make([]byte, steps+1))
	queues := []*hal.Queue{s.device.Queue(), s.newQueue(), s.newQueue()}
	var timeline hal.Semaphore
	at := func(value int64) []hal.Timepoint {
		return []hal.Timepoint{{Semaphore: &timeline, Value: uint64(value)}}
	}
	for i := int64(steps); i > 0; i-- {
		s.ok(queues[i%3].Submit(s.ctx, hal.Batch{Wait: at(i), Commands: []hal.Command{hal.Copy(b, i, b, i-1, 1)}, Signal: at(i + 1)}))
	}
	// Those that wait do not hold this one up.
	s.ok(queues[0].Submit(s.ctx, hal.Batch{Commands: []hal.Command{hal.Fill(b, 0, 1, []byte{9})}, Signal: at(1)}))
	s.ok(timeline.Wait(s.ctx, steps+1))
	s.holds("the chain", b, filled(b, 9))
	s.ok(queues[1].Close())
	s.fails("a closed queue", queues[1].Submit(s.ctx, hal.Batch{}), hal.ErrClosed)
	s.ok(s.wait(s.submit(queues[2], nil)))
}

func (s suite) hostFunctions() {
	b, after := s.upload(make([]byte, pooled)), s.upload(make([]byte, 2))
	seen := make([]byte, 1)
	s.submit(s.device.Queue(), nil, fill(b, 3))
	s.ok(s.wait(s.submit(s.device.Queue(), nil,
		hal.Copy(after, 0, b, pooled-1, 1),
		hal.Call(func(ctx context.Context) error { return after.Read(ctx, 0, seen) }),
		hal.Call(func(ctx context.Context) error { return b.Write(ctx, 0, []byte{seen[0] + 1}) }),
		hal.Copy(after, 1, b, 0, 1),
	)))
	s.holds("host functions between commands", after, []byte{3, 4})

	for want, f := range map[string]func(context.Context) error{
		"panicked: oops":      func(context.Context) error { panic("oops") },
		"ended its goroutine": func(context.Context) error { runtime.Goexit(); return nil },
	} {
		if err := s.wait(s.submit(s.device.Queue(), nil, hal.Call(f))); err == nil || !strings.Contains(err.Error(), want) {
			s.Errorf("a host function gives %v, want %q", err, want)
		}
	}
}

func (s suite) failures() {
	q, other := s.device.Queue(), s.newQueue()
	skipped, unrelated := s.upload(make([]byte, 8)), s.upload(make([]byte, 8))
	start := new(hal.Semaphore)
	failing := s.submit(q, start, hal.Call(func(context.Context) error { return errBroken }), fill(skipped, 1))
	near, far := s.submit(q, failing, fill(skipped, 2)), s.submit(other, failing, fill(skipped, 3))
	further := s.submit(q, far, fill(skipped, 4))
	beside := s.submit(q, start, fill(unrelated, 5))
	s.ok(start.Signal(1))
	for _, done := range []*hal.Semaphore{failing, near, far, further} {
		s.fails("a waiter", s.wait(done), errBroken)
	}
	s.fails("a late waiter", s.wait(s.submit(q, failing, fill(skipped, 6))), errBroken)
	s.ok(s.wait(beside))
	s.holds("a failure", skipped, filled(skipped, 0))
	s.holds("a failure", unrelated, filled(unrelated, 5))
	s.ok(s.device.Synchronize(s.ctx))
	s.fails("WaitIdle", s.device.WaitIdle(s.ctx), errBroken)
	s.ok(s.device.WaitIdle(s.ctx))
	s.ok(s.device.Err())
}

func (s suite) cancellation() {
	b, q := s.upload(make([]byte, pooled)), s.device.Queue()
	submit := func(ctx context.Context, after *hal.Semaphore, commands ...hal.Command) *hal.Semaphore {
		done := new(hal.Semaphore)
		s.ok(q.Submit(ctx, hal.Batch{Wait: first(after), Commands: commands, Signal: first(done)}))
		return done
	}

	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	running := submit(ctx, nil, hal.Call(func(context.Context) error { cancel(); return nil }), fill(b, 1))
	s.fails("a running batch", s.wait(running), context.Canceled)
	s.fails("Submit", q.Submit(ctx, hal.Batch{Commands: []hal.Command{fill(b, 2)}}), context.Canceled)
	s.fails("Write", b.Write(ctx, 0, []byte{3}), context.Canceled)

	ctx, cancel = context.WithCancel(s.ctx)
	never := new(hal.Semaphore)
	waiting := submit(ctx, never, fill(b, 4))
	brief, stop := context.WithTimeout(s.ctx, time.Millisecond)
	defer stop()
	s.fails("Wait", waiting.Wait(brief, 1), context.DeadlineExceeded)
	s.fails("Synchronize", s.device.Synchronize(brief), context.DeadlineExceeded)
	cancel()
	s.fails("a waiting batch", s.wait(waiting), context.Canceled)

	// The deadline may pass before Submit, or after.
	brief, stop = context.WithTimeout(s.ctx, 5*time.Millisecond)
	defer stop()
	late := new(hal.Semaphore)
	err := q.Submit(brief, hal.Batch{Wait: first(never), Commands: []hal.Command{fill(b, 5)}, Signal: first(late)})
	if err == nil {
		err = s.wait(late)
	}
	s.fails("a batch with a deadline", err, context.DeadlineExceeded)

	s.ok(never.Signal(1))
	s.ok(s.wait(s.submit(q, never)))
	s.holds("cancelled batches", b, filled(b, 0))
}
