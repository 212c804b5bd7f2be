package weft

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/run/profile"
)

// Profiler records what a runtime's devices do. It is safe for concurrent use.
type Profiler struct {
	recorder *profile.Recorder
	manager  *hal.Manager
	dir      string

	mu    sync.Mutex
	stop  func() // nil once it has been called
	saved bool
}

// Profile records the work of the whole runtime, on every view and device, until
// [Profiler.Close] saves these files in dir, in place of any older ones:
//
//   - trace.json, a timeline in Chrome's format, which Perfetto opens;
//   - profile.pb.gz, for go tool pprof, by kernel and source line;
//   - summary.txt, which holds [Profiler.Summary].
//
// It makes dir now, and fails if it could not save there. A runtime has one
// profiler at a time; a second is [ErrArgument].
//
// A profiler's memory is bounded. The timeline keeps the first 262,144 events,
// while the pprof profile and the summary go on counting.
func (rt *Runtime) Profile(dir string) (*Profiler, error) {
	if err := rt.check(); err != nil {
		return nil, blame("profile", err)
	}
	p := &Profiler{recorder: profile.NewRecorder(time.Now()), manager: rt.Manager()}
	var err error
	if p.stop, err = access.HAL.Observe(p.manager, p.recorder); err != nil {
		return nil, blame("profile", err)
	}
	if p.dir, err = profile.Prepare(dir); err != nil {
		p.stop()
		return nil, blame("profile", err)
	}
	return p, nil
}

// Close waits for the work that has been submitted, stops recording and saves the
// files, each atomically. It works after [Runtime.Close] too. Closing again has no
// effect, unless saving failed, in which case it tries again.
func (p *Profiler) Close() error {
	if p == nil || p.recorder == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.saved {
		return nil
	}
	if p.stop != nil {
		p.drain()
		p.stop()
		p.stop = nil
	}
	err := p.recorder.Save(p.dir)
	p.saved = err == nil
	return blame("profile", err)
}

// drain waits for the devices that were used. One that is gone has no work left,
// and work that failed is for its results to report.
func (p *Profiler) drain() {
	for _, name := range p.recorder.Devices() {
		if d, err := p.manager.Device(name); err == nil {
			_ = d.Synchronize(context.Background())
		}
	}
}

// Summary describes, for people, the work that has ended so far: the calls, time,
// GB/s and GFLOP/s of each kernel, and the totals for compiles, transfers,
// allocations and missed donations. Its layout may change.
func (p *Profiler) Summary() string {
	if p == nil || p.recorder == nil {
		return ""
	}
	return p.recorder.Summary()
}

// Stats has a runtime's totals since it was opened, for a service's metrics. It marshals to JSON.
type Stats struct {
	// Traces counts the times that a compiled function was run on tracers. It goes on rising
	// if calls keep bringing new shapes.
	Traces    int64
	TraceTime time.Duration
	// Compiles counts the traces and eager ops that were compiled, once for each device.
	// Their time includes any tuning. Work on several goroutines adds up.
	Compiles    int64
	CompileTime time.Duration
	// Evictions counts the traces and compiled eager ops that were dropped to make room for others.
	Evictions int64

	// Devices has the figures of each device by its name. A GPU is there once its driver has been loaded.
	Devices map[string]DeviceStats
}

// DeviceStats is one device's part of [Stats].
type DeviceStats struct {
	Launches int64 // of kernels
	Refusals int64 // requests for its memory that ended in [ErrOutOfMemory]
	hal.PoolStats
}

// Stats returns the runtime's current figures. They are always kept, and reading them neither waits nor changes anything.
func (rt *Runtime) Stats() Stats {
	if !rt.isOpen() {
		return Stats{}
	}
	c := &rt.shared.engine.Counts
	s := Stats{
		Traces: c.Traces.Load(), TraceTime: c.TraceTime.Total(), Compiles: c.Compiles.Load(), CompileTime: c.CompileTime.Total(),
		Evictions: c.Evictions.Load(), Devices: make(map[string]DeviceStats),
	}
	for _, d := range access.HAL.Opened(rt.shared.manager) {
		launches, refusals := access.HAL.Counts(d)
		s.Devices[d.String()] = DeviceStats{launches, refusals, d.Allocator().Stats()}
	}
	return s
}

// evictions returns the count that the caches of rt's functions add to, or nil if rt is not a runtime.
func (rt *Runtime) evictions() *atomic.Int64 {
	if !rt.isOpen() {
		return nil
	}
	return &rt.shared.engine.Evictions
}
