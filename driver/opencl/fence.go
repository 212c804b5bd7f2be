package opencl

import (
	"runtime"
	"time"

	"github.com/weft/weft/driver/opencl/internal/cl"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/gpu"
	"github.com/weft/weft/internal/sys/fault"
)

// batch is the commands that one fence waits for, with all that they use.
type batch struct {
	events   []cl.Event
	pins     runtime.Pinner // for the Go memory of transfers
	programs []*gpu.Program[program]
	checks   []*check
	timings  []timing
}

// add notes a command, if it was enqueued.
func (b *batch) add(e cl.Event, err error) error {
	if err == nil {
		b.events = append(b.events, e)
	}
	return err
}

// check is the status word of a launch, and its copy on the host.
type check struct {
	word  cl.Mem
	value *[statusSize]byte
}

// unread starts a copy that the device has not written, as its launch was refused.
const unread = 0xff

// finish is a batch's fence. The error is that of flushing it.
func (s *stream) finish(b *batch, err error) error {
	if err == nil {
		err = cl.Wait(b.events...)
	}
	if err == nil {
		b.time()
		for _, p := range b.programs {
			s.device.save(p.Objects)
		}
	} else {
		_ = s.queue.Finish() // so that no transfer outlives its memory
		err = lost(err)
	}
	for _, c := range b.checks {
		if err == nil && c.value[0] != 0 && c.value[0] != unread {
			err = fault.New(fault.Index, "an index is out of range")
		}
		s.device.returnStatus(c.word, c.value[0] == 0)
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

// time gives the commands their spans. OpenCL 1.2 cannot relate a device's clock
// to the host's, but each command was queued on the one just after it was issued
// on the other. The command with the least delay gives the best estimate.
func (b *batch) time() {
	var anchor time.Time // on the host's clock, when the device's was at queued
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
