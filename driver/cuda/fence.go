package cuda

import (
	"runtime"
	"time"

	"github.com/weft/weft/driver/cuda/internal/cu"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/gpu"
)

// batch is the commands that one fence waits for, with all that they use.
type batch struct {
	end      cu.Event       // follows the last command; 0 if it could not be created
	pins     runtime.Pinner // for the Go memory of transfers
	programs []*gpu.Program[module]
	checks   []check
	timings  []timing
}

// timing is a command whose span is wanted.
type timing struct {
	spans      *[]driver.Span
	start, end cu.Event
}

// finish waits for a batch, releases what it used, and returns its failure.
func (s *stream) finish(b *batch) error {
	defer b.pins.Unpin()
	d, wait := s.device, b.end.Synchronize
	if b.end == 0 {
		wait = s.handle.Synchronize
	}
	err := d.context.Do(func() error {
		defer b.destroyEvents()
		if err := wait(); err != nil {
			return err
		}
		b.time(d.service)
		return nil
	})
	if err != nil { // after any failure to wait, there is no way to know when work ends
		return lost(err)
	}
	return d.statuses.release(b.checks)
}

func (b *batch) destroyEvents() {
	b.end.Destroy()
	for _, t := range b.timings {
		t.start.Destroy()
		t.end.Destroy()
	}
}

// time computes the commands' spans on the host's clock. CUDA gives only the time between two
// events. So this records an event on an idle stream, takes that as now, and counts back from it.
func (b *batch) time(idle cu.Stream) {
	if len(b.timings) == 0 {
		return
	}
	anchor, err := idle.Mark(true)
	defer anchor.Destroy()
	if err == nil {
		err = anchor.Synchronize()
	}
	now := time.Now()
	for _, t := range b.timings {
		span := driver.Span{Start: now, End: now}
		if err == nil && t.start != 0 && t.end != 0 {
			ago, errAgo := anchor.Since(t.start)
			took, errTook := t.end.Since(t.start)
			if errAgo == nil && errTook == nil {
				span = driver.Span{Start: now.Add(-ago), End: now.Add(took - ago)}
			}
		}
		*t.spans = append(*t.spans, span)
	}
}
