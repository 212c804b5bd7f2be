package opencl

import (
	"cmp"
	"runtime"
	"time"

	"github.com/weft/weft/driver/opencl/internal/cl"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/gpu"
)

// batch is the commands that one fence waits for, with all that they use.
type batch struct {
	events   []cl.Event
	pins     runtime.Pinner // for the Go memory of transfers
	programs []*gpu.Program[program]
	checks   []*check
	timings  []timing
}

// add records a command's event, unless enqueueing it failed.
func (b *batch) add(e cl.Event, err error) error {
	if err == nil {
		b.events = append(b.events, e)
	}
	return err
}

// check is the buffer in which a launch stores an index that is out of range, with its copy on the host.
type check struct {
	status cl.Mem
	bounds gpu.Bounds
	copied []byte // nil unless the launch and the copy were both enqueued
}

// finish waits for a batch, releases what it used, and returns its failure. The given error is
// that of flushing the batch.
func (s *stream) finish(b *batch, err error) error {
	if err == nil {
		err = cl.Wait(b.events...)
	}
	finished := err == nil
	if finished {
		b.time()
	} else {
		_ = s.queue.Finish() // so that no transfer outlives its memory
		err = lost(err)
	}
	for _, p := range b.programs {
		s.device.end(p.Objects, finished)
	}
	for _, c := range b.checks {
		var bad error
		if finished && c.copied != nil {
			bad = c.bounds.Err(c.copied)
		}
		s.device.returnStatus(c.status, finished && c.copied != nil && bad == nil)
		err = cmp.Or(err, bad)
	}
	for _, e := range b.events {
		e.Release()
	}
	b.pins.Unpin()
	return err
}

// timing is a command whose span is wanted.
type timing struct {
	spans    *[]driver.Span
	issued   time.Time
	from, to int // among the batch's events
}

// time computes the commands' spans on the host's clock. OpenCL 1.2 cannot relate a device's
// clock to the host's. But each command has a host time at which it was issued, and a device
// time at which it was queued just afterwards. The command with the least delay between the
// two gives the best estimate of the clocks' offset.
func (b *batch) time() {
	var anchor time.Time // the host's time when the device's clock read queued
	var queued int64
	onHost := func(t int64) time.Time { return anchor.Add(time.Duration(t - queued)) }
	for _, t := range b.timings {
		if t.from < t.to {
			if at, err := b.events[t.from].Time(cl.ProfilingCommandQueued); err == nil && (anchor.IsZero() || onHost(at).Before(t.issued)) {
				anchor, queued = t.issued, at
			}
		}
	}
	for _, t := range b.timings {
		span := driver.Span{Start: t.issued, End: t.issued} // if the device does not say
		if t.from < t.to && !anchor.IsZero() {
			start, errStart := b.events[t.from].Time(cl.ProfilingCommandStart)
			end, errEnd := b.events[t.to-1].Time(cl.ProfilingCommandEnd)
			if errStart == nil && errEnd == nil && start <= end {
				span = driver.Span{Start: onHost(start), End: onHost(end)}
			}
		}
		*t.spans = append(*t.spans, span)
	}
}
