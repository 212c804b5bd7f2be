package hal

import (
	"cmp"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/event"
)

// observer sends a device's events to whoever profiles it. While no one does,
// that costs a load for each call.
type observer struct {
	device string
	sink   atomic.Pointer[event.Sink]
}

// trail follows one caller's request. All its methods accept nil, which is what
// watch gives when the device is not being profiled.
type trail struct {
	sink    event.Sink
	device  string
	queue   int
	callers []uintptr
	began   time.Time

	// A stream fills in a span for each of the events that only it can time.
	untimed []event.Event
	spans   []driver.Span
}

func (o *observer) watch() *trail {
	if sink := o.sink.Load(); sink != nil {
		return o.follow(*sink)
	}
	return nil
}

func (o *observer) follow(sink event.Sink) *trail {
	const depth = 48
	callers := make([]uintptr, depth)
	return &trail{sink: sink, device: o.device, queue: event.NoQueue, callers: callers[:runtime.Callers(3, callers)], began: time.Now()}
}

func (t *trail) record(e event.Event, queue int, span driver.Span) {
	e.Device, e.Queue, e.Callers, e.Start, e.End = t.device, queue, t.callers, span.Start, span.End
	t.sink.Record(e)
}

// end records what the caller has been doing since the trail began.
func (t *trail) end(kind event.Kind, name string) {
	if t != nil {
		t.record(event.Event{Kind: kind, Name: name}, event.NoQueue, driver.Span{Start: t.began, End: time.Now()})
	}
}

// time records e as lasting until the result is called.
func (t *trail) time(e event.Event) (stop func()) {
	if t == nil {
		return func() {}
	}
	start := time.Now()
	return func() { t.record(e, t.queue, driver.Span{Start: start, End: time.Now()}) }
}

// collect records the events that the stream has timed.
func (t *trail) collect() {
	for i := 0; t != nil && i < min(len(t.untimed), len(t.spans)); i++ {
		t.record(t.untimed[i], t.queue, t.spans[i])
	}
}

func (t *trail) allocated(b *Buffer) {
	if t == nil {
		return
	}
	name := "new"
	if b.block != nil && b.block.reused {
		name = "reused"
	}
	t.memory(event.Event{Kind: event.Allocate, Name: name, Bytes: b.size}, b.device.allocator.Stats())
}

func (t *trail) memory(e event.Event, stats PoolStats) {
	e.Active, e.Cached = stats.Active, stats.Cached
	span := driver.Span{Start: t.began, End: time.Now()}
	t.record(e, event.NoQueue, span)
	t.began = span.End
}

// note sends an event that only the layers above can see to the device's profiler,
// if it has one. The event ends now, and has no length unless it has a start.
func (d *Device) note(e event.Event) {
	if t := d.described().observer.watch(); t != nil {
		t.record(e, event.NoQueue, driver.Span{Start: cmp.Or(e.Start, t.began), End: t.began})
	}
}
