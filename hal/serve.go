package hal

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/backend/driver"
)

// A ready batch passes through two lanes. One goroutine gives batches to the
// device without waiting for them, so that the device always has work ahead of
// it, and another waits for each in turn and ends it. A batch that fails before
// it begins takes a third, so that no running work delays the news.

// lane is batches that one goroutine serves in order. The queue's lock guards it.
type lane struct {
	serve   func(*batch)
	batches []*batch // while there are any, a goroutine has the first
	in      uint64   // how many so far
}

// push adds b to a lane. The caller holds the lock.
func (q *Queue) push(l *lane, b *batch) {
	if l.in++; l == &q.ready {
		b.turn = l.in
	}
	if l.batches = append(l.batches, b); len(l.batches) == 1 {
		go q.work(l)
	}
}

// remove takes a batch out of a lane. The caller holds the lock.
func (q *Queue) remove(l *lane, i int) {
	b := l.batches[i]
	if i == 0 {
		l.batches[0], l.batches = nil, l.batches[1:]
	} else {
		l.batches = slices.Delete(l.batches, i, i+1)
	}
	if l == &q.ready && b.unbounded {
		q.calls--
		for j := 0; j < len(l.batches) && !l.batches[j].unbounded; j++ {
			l.batches[j].run()
		}
	}
	q.advance()
}

func (q *Queue) work(l *lane) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(l.batches) > 0 {
		b := l.batches[0]
		q.mu.Unlock()
		l.serve(b)
		q.mu.Lock()
		q.remove(l, 0)
	}
}

// issue gives b to the device, unless it has failed already.
func (q *Queue) issue(b *batch) {
	if b.err = cmp.Or(b.inherited(), checkContext(b.ctx), q.device.loss()); b.err == nil {
		b.err = q.start(b)
	}
	if q.device.info.OnHost {
		q.retire(b)
	} else {
		q.locked(func() { q.push(&q.issued, b) })
	}
}

func (q *Queue) start(b *batch) error {
	if err := b.enter(); err != nil {
		return err
	}
	s := issuer{ctx: b.ctx, device: q.device, stream: q.device.hostStream, batch: b, trail: b.trail}
	if q.device.info.OnHost {
		return b.issue(s)
	}
	if q.async == nil {
		opened, err := q.device.impl.NewStream()
		if err != nil {
			return q.device.noteLoss(err)
		}
		q.async = opened.(driver.AsyncStream)
	}
	if b.trail != nil {
		q.async.Time(&b.trail.spans)
		defer q.async.Time(nil)
	}
	s.stream, s.async = q.async, q.async
	err := b.issue(s)
	b.fence = q.async.Flush()
	return err
}

// retire waits for b's work, and ends it.
func (q *Queue) retire(b *batch) {
	var late error
	if b.fence != nil {
		late = cmp.Or(q.device.noteLoss(b.waitFlushed()), q.device.noteLoss(b.fence()))
	}
	b.err = cmp.Or(b.inherited(), late, b.err)
	if b.err != nil && b.reported {
		q.locked(func() { q.failures.add(b.err) })
	}
	if b.follower != nil {
		if b.err != nil {
			b.follower.Failed(q.device.observer.device, b.err)
		}
		defer b.follower.Ended()
	}
	b.end()
	q.locked(func() {
		q.unfinished.Remove(b.element)
		<-q.slots
	})
}
