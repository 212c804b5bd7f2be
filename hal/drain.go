package hal

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/sys/fault"
)

// Flush returns once every batch that is ready has been handed to the device,
// which will then finish it unprompted. A queue does that by itself as soon as it
// can; Flush is for knowing that it has. It does not wait for batches that still
// wait for a semaphore.
func (q *Queue) Flush(ctx context.Context) error {
	if !q.exists() {
		return errNoQueue
	}
	var last uint64
	q.locked(func() { last = q.ready.in })
	if err := q.await(ctx, func() bool { return len(q.ready.batches) == 0 || q.ready.batches[0].turn > last }); err != nil {
		return err
	}
	return q.device.Err()
}

// WaitIdle waits for the work that has been submitted so far. It returns the
// failures of the batches from Submit that have ended since it was last called,
// and an error if the device is lost.
func (q *Queue) WaitIdle(ctx context.Context) error {
	if !q.exists() {
		return errNoQueue
	}
	return waitIdle(ctx, []*Queue{q})
}

// Close ends a queue that came from [Device.NewQueue]. It finishes the work that
// can run, and fails the batches that still wait for a semaphore.
func (q *Queue) Close() error {
	switch {
	case !q.exists():
		return nil
	case q == q.device.queue:
		return fault.New(fault.Argument, "%v is closed only with its device", q)
	}
	q.refuse()
	defer q.device.removeQueue(q)
	return closeQueues([]*Queue{q})
}

// await returns when done holds, which it tests under the lock, or when ctx ends.
func (q *Queue) await(ctx context.Context, done func() bool) error {
	if ctx == nil {
		return errNoContext
	}
	for {
		q.mu.Lock()
		if done() {
			q.mu.Unlock()
			return nil
		}
		if q.progress == nil {
			q.progress = make(chan struct{})
		}
		progress := q.progress
		q.mu.Unlock()
		if err := receive(ctx, progress); err != nil {
			return err
		}
	}
}

// advance wakes those who await. The caller holds the lock.
func (q *Queue) advance() {
	if q.progress != nil {
		close(q.progress)
		q.progress = nil
	}
}

// drain waits for the batches that the queues have now, and not for later ones.
func drain(ctx context.Context, queues []*Queue) error {
	marks := make([]uint64, len(queues))
	for i, q := range queues {
		q.locked(func() { marks[i] = q.submitted })
	}
	for i, q := range queues {
		trail, blocked := q.device.observer.watch(), false
		err := q.await(ctx, func() bool {
			oldest := q.unfinished.Front()
			drained := oldest == nil || oldest.Value.(*batch).serial > marks[i]
			blocked = blocked || !drained
			return drained
		})
		if blocked {
			trail.end(event.Wait, "wait idle")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func waitIdle(ctx context.Context, queues []*Queue) error {
	if err := drain(ctx, queues); err != nil {
		return err
	}
	var errs []error
	for _, q := range queues {
		q.locked(func() { errs = q.failures.take(errs, q) })
		if lost := q.device.loss(); lost != nil && !slices.ContainsFunc(errs, func(err error) bool { return errors.Is(err, lost) }) {
			errs = append(errs, lost)
		}
	}
	return errors.Join(errs...)
}

// failures holds the first few errors, and counts the rest.
type failures struct {
	first []error
	more  int
}

func (f *failures) add(err error) {
	const most = 8
	if len(f.first) < most {
		f.first = append(f.first, err)
	} else {
		f.more++
	}
}

func (f *failures) take(errs []error, q *Queue) []error {
	for _, err := range f.first {
		errs = append(errs, fmt.Errorf("%v: %w", q, err))
	}
	if f.more > 0 {
		errs = append(errs, fmt.Errorf("%v: %d more batches failed", q, f.more))
	}
	*f = failures{}
	return errs
}

func (q *Queue) refuse() { q.locked(func() { q.closed.Store(true) }) }

// settle waits until none of the queues, which take no more batches, can go on.
// The end of a batch on one may ready a batch on another.
func settle(queues []*Queue) {
	for last := ^uint64(0); ; {
		var served uint64
		for _, q := range queues {
			_ = q.await(context.Background(), func() bool { // which cannot fail
				if !q.isStill() {
					return false
				}
				served += q.ready.in + q.failed.in
				return true
			})
		}
		if served == last {
			return
		}
		last = served
	}
}

// isStill reports whether all the queue's batches wait for semaphores. The caller holds the lock.
func (q *Queue) isStill() bool {
	if len(q.ready.batches)+len(q.issued.batches)+len(q.failed.batches) > 0 {
		return false
	}
	for e := q.unfinished.Front(); e != nil; e = e.Next() {
		if e.Value.(*batch).state != waiting {
			return false
		}
	}
	return true
}

// closeQueues runs what can run, and fails the rest.
func closeQueues(queues []*Queue) error {
	settle(queues)
	for _, q := range queues {
		q.locked(func() {
			for e := q.unfinished.Front(); e != nil; e = e.Next() {
				if b := e.Value.(*batch); b.state == waiting {
					b.err = q.errClosed()
					q.review(b)
				}
			}
		})
	}
	settle(queues)
	var errs []error
	for _, q := range queues {
		errs = append(errs, q.closeStream())
	}
	return errors.Join(errs...)
}

// backlog returns how many batches the device has not finished.
func (d *Device) backlog() (n int) {
	for _, q := range d.allQueues() {
		n += len(q.slots)
	}
	return n
}
