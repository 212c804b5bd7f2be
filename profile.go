package weft

import (
	"context"
	"sync"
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
