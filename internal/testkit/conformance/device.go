package conformance

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/ir/dtype"
)

func (s suite) identity() {
	d := s.device
	var m hal.Manager
	s.ok(m.Register(d))
	if found, err := m.Device(strings.ToUpper(d.String())); found != d {
		s.Errorf("the name of %v finds %v, %v", d, found, err)
	}
	if found, err := m.DeviceByHandle(d.Driver(), d.Handle()); found != d || d.Handle() == 0 {
		s.Errorf("the handle %#x finds %v, %v", d.Handle(), found, err)
	}
	if text := d.Description(); !strings.HasPrefix(text, d.Driver()+"<") || strings.HasSuffix(text, "<>") {
		s.Errorf("the description is %q", text)
	}
	if d.Kind() < hal.CPU || d.Kind() > hal.Accelerator {
		s.Errorf("the kind is %d", d.Kind())
	}
	for _, t := range []dtype.DType{dtype.Bool, dtype.Int32, dtype.Int64, dtype.Float32} {
		if !d.Supports(t) {
			s.Errorf("the device lacks %v, which all must have", t)
		}
	}
	if slices.ContainsFunc(d.DTypes(), func(t dtype.DType) bool { return !dtype.Valid(t) }) {
		s.Errorf("the types are %v", d.DTypes())
	}
}

func (s suite) figures() {
	s.allocate(hal.BufferSpec{Size: pooled})
	before := s.device.Allocator().Stats()
	memory, busy := s.device.Memory(), s.device.Utilization(s.ctx, time.Millisecond)
	if memory.Total.Known && memory.Total.Value < pooled {
		s.Errorf("the memory is %+v", memory)
	}
	for _, percent := range []hal.Reading[float64]{memory.Percent(), memory.ProcessPercent(), busy.System, busy.Process} {
		if percent.Value > 100 {
			s.Errorf("%v is no percentage; the figures are %+v and %+v", percent, memory, busy)
		}
	}
	if after := s.device.Allocator().Stats(); after != before {
		s.Errorf("reading the figures changed %+v to %+v", before, after)
	}
}

type recording struct {
	mu     sync.Mutex
	events []event.Event
}

func (r *recording) Record(e event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, e)
}

func (s suite) events() {
	var m hal.Manager
	var r recording
	s.ok(m.Register(s.device))
	began := time.Now()
	stop, err := access.HAL.Observe(&m, &r)
	s.ok(err)
	b, q := s.upload(s.noise(pooled)), s.device.Queue()
	s.ok(s.wait(s.submit(q, nil, fill(b, 1), hal.Call(func(context.Context) error { return nil }))))
	p := s.prepare(scaleKernel(dtype.Int32))
	result, done := s.dispatch(q, p, nil, []uint64{1}, access.Binding{Buffer: b})
	s.ok(done.wait(s))
	stop()
	ended, n := time.Now(), len(r.events)
	s.ok(s.wait(s.submit(q, nil, fill(result, 0))))
	if len(r.events) != n {
		s.Errorf("%+v came after stop", r.events[n:])
	}

	// A device's clock is only roughly aligned with the host's.
	const skew = 50 * time.Millisecond
	for _, e := range r.events {
		if e.Device != s.device.String() || e.End.Before(e.Start) || e.Start.Before(began.Add(-skew)) || e.End.After(ended.Add(skew)) {
			s.Errorf("%+v is not on %v between %v and %v", e, s.device, began, ended)
		}
	}
	last := began.Add(-skew)
	for _, want := range []event.Event{
		{Kind: event.Allocate, Name: "new", Bytes: pooled, Queue: event.NoQueue},
		{Kind: event.Transfer, Name: "fill", Bytes: pooled},
		{Kind: event.Host, Name: "call"},
		{Kind: event.Compile, Name: "scale", Queue: event.NoQueue},
		{Kind: event.Kernel, Name: "scale"},
	} {
		i := slices.IndexFunc(r.events, func(e event.Event) bool {
			return e.Kind == want.Kind && e.Name == want.Name && e.Bytes == want.Bytes && e.Queue == want.Queue
		})
		if i < 0 || r.events[i].Start.Before(last.Add(-skew)) {
			s.Fatalf("%+v is missing or out of order in %+v", want, r.events)
		}
		last = r.events[i].End
	}
}

func (s suite) close() {
	d, q := s.device, s.newQueue()
	buffers := s.everyMemory(pooled)
	own, host := buffers[0], buffers[len(buffers)-1]
	k := scaleKernel(dtype.Int32)
	p := s.prepare(k)
	filling := s.submit(d.Queue(), nil, fill(own, 7))
	copying := s.submit(q, filling, hal.Copy(host, 0, own, 0, pooled))
	stuck := s.submit(q, new(hal.Semaphore), fill(host, 8))
	s.ok(d.Close())
	s.ok(s.wait(copying))
	s.fails("a batch that could not run", s.wait(stuck), hal.ErrClosed)
	s.holds("Close", host, filled(host, 7))

	_, errAllocate := d.Allocator().Allocate(s.ctx, hal.BufferSpec{Size: 1})
	_, errQueue := d.NewQueue()
	_, errCompile := access.HAL.Compile(d, k, driver.Request{})
	_, errDispatch := access.HAL.Dispatch(s.ctx, q, p, append([]access.Binding{{Buffer: own}}, make([]access.Binding, len(p.Sizes))...), []uint64{1}, nil)
	for what, err := range map[string]error{
		"Err": d.Err(), "Allocate": errAllocate, "NewQueue": errQueue, "Compile": errCompile, "Dispatch": errDispatch,
		"Submit": q.Submit(s.ctx, hal.Batch{}), "Read": own.Read(s.ctx, 0, make([]byte, 1)),
		"Fill": own.Fill(s.ctx, 0, 1, []byte{1}), "CopyFrom": host.CopyFrom(s.ctx, 0, own, 0, 1),
	} {
		s.fails(what+" after Close", err, hal.ErrClosed)
	}
	if stats := d.Allocator().Stats(); stats.Active != 0 || stats.Cached != 0 {
		s.Errorf("after Close the pool has %+v", stats)
	}
}
