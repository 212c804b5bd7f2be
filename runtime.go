package weft

import (
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/run/tune"
	"github.com/weft/weft/internal/sys/cache"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/live"
)

// Runtime owns devices and caches, and creates arrays. It is safe for concurrent use.
//
// [Runtime.On], [Runtime.Soft] and [Runtime.Strict] return views, which share
// all that and differ only in where they place work.
type Runtime struct {
	shared *shared
	device *Device
	pinned bool // its programs run on device, wherever their operands are
	soft   bool
	trace  *trace // where its arrays are recorded, if it came from a tracer
	err    error  // why it cannot create arrays
}

// shared is what all views of a runtime have in common.
type shared struct {
	manager *hal.Manager
	engine  *exec.Engine
	config  *config
	homes   exec.PerDevice[*Runtime]

	generators   exec.PerDevice[*generator]
	splitFactors exec.PerDevice[*atomic.Pointer[float64]]
	uploads      exec.PerDevice[*hal.Queue] // for chunks
	tracing      atomic.Int32               // how many functions are being traced

	reductions *cache.Cache[*Program] // compiled, by Reduction and axes
	tuners     *tune.Stack
	arrays     *live.Set[Array]
	donating   sync.Mutex // held while a call consumes its donated arguments
}

// Open returns a runtime, which must be closed to release its devices.
func Open(opts ...Option) (*Runtime, error) {
	c, err := newConfig(opts)
	if err != nil {
		return nil, blame("open", err)
	}
	s := newShared(c)
	d, err := s.openDevices()
	if err != nil {
		return nil, blame("open", errors.Join(err, s.manager.Close()))
	}
	return &Runtime{shared: s, device: d, soft: c.softPlacement}, nil
}

func newShared(c *config) *shared {
	s := &shared{manager: new(hal.Manager), engine: exec.NewEngine(), config: c, arrays: live.New((*Array).isFreed)}
	s.reductions = cache.New[*Program](defaultMaxTraces)
	s.tuners = tune.NewStack(s.engine.SetTuner)
	return s
}

// home returns the view that arrays on d belong to.
func (s *shared) home(d *Device) *Runtime {
	rt, _ := s.homes.Load(d, func() (*Runtime, error) {
		return &Runtime{shared: s, device: d, pinned: true, soft: s.config.softPlacement}, nil
	})
	return rt
}

var errNoRuntime = fault.New(fault.Argument, "the runtime is nil, or did not come from Open")

// isOpen reports whether rt came from Open. It may have been closed since.
func (rt *Runtime) isOpen() bool { return rt != nil && rt.shared != nil }

// check returns the reason why rt cannot create arrays or run programs, if any.
func (rt *Runtime) check() error {
	switch {
	case rt != nil && rt.err != nil:
		return rt.err
	case !rt.isOpen():
		return errNoRuntime
	}
	return nil
}

// Close closes any [Tuner], waits for running work and frees every device. Later use of the runtime,
// its views or its arrays is [ErrClosed]. Closing again has no effect.
func (rt *Runtime) Close() error {
	if !rt.isOpen() {
		return nil
	}
	defer rt.shared.engine.Close()
	return blame("close", errors.Join(rt.shared.closeTuners(), rt.shared.manager.Close()))
}

// Logger returns the logger that receives the runtime's warnings.
func (rt *Runtime) Logger() *slog.Logger {
	if !rt.isOpen() {
		return slog.Default()
	}
	return rt.shared.config.logger
}

// On returns a view that creates arrays on d and runs its programs there. Their
// operands must be on d too, unless the view is [Runtime.Soft].
func (rt *Runtime) On(d *Device) *Runtime {
	view := rt.view()
	view.device, view.pinned = d, true
	if view.err == nil {
		view.err = blame("on", view.shared.checkDevice(d))
	}
	return view
}

// Soft returns a view whose programs move their operands to the device on which they run.
func (rt *Runtime) Soft() *Runtime {
	view := rt.view()
	view.soft = true
	return view
}

// Strict returns a view whose programs fail with [ErrDevice] if an operand is
// on another device. That is the default.
func (rt *Runtime) Strict() *Runtime {
	view := rt.view()
	view.soft = false
	return view
}

// IsSoft reports whether the view's programs move their operands.
func (rt *Runtime) IsSoft() bool { return rt != nil && rt.soft }

func (rt *Runtime) view() *Runtime {
	if !rt.isOpen() {
		return &Runtime{err: rt.check()}
	}
	return new(*rt)
}
