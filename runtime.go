package weft

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/front/threefry"
	"github.com/weft/weft/internal/front/trace"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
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
	trace  *tracing // where its arrays are recorded, if it came from a tracer
	err    error    // why it cannot create arrays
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
	tracing      trace.Active[*Array]

	reductions *cache.Cache[*Program] // compiled, by Reduction and axes
	tuners     *tune.Stack
	arrays     *live.Set[Array]
	staysOpen  bool       // Close has no effect, as no user owns it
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
	s.reductions = cache.New[*Program](defaultMaxTraces).CountEvictions(&s.engine.Evictions)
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
	if !rt.isOpen() || rt.shared.staysOpen {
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

// maxCPUDevices is the most logical CPU devices that a runtime can have.
const maxCPUDevices = 1024

// Option configures [Open]. An option overrides the environment.
type Option func(*config)

type config struct {
	cpuDevices    *int
	memoryLimit   int64
	defaultDevice string
	softPlacement bool
	logger        *slog.Logger
}

// WithCPUDevices gives the runtime n logical CPU devices, from 1 to 1024, which
// share the machine's cores. The default is WEFT_CPU_DEVICES, or else 1.
func WithCPUDevices(n int) Option { return func(c *config) { c.cpuDevices = &n } }

// WithMemoryLimit bounds the memory that weft holds on each device. The default,
// 0, leaves only the device's own bound.
func WithMemoryLimit(bytes int64) Option { return func(c *config) { c.memoryLimit = bytes } }

// WithDefaultDevice names the device on which arrays are created. The default is
// WEFT_DEVICE, or else "auto": the first working GPU of an imported driver, or
// "cpu:0" if there is none. In an MPI job, each rank starts at a GPU of its own.
func WithDefaultDevice(name string) Option { return func(c *config) { c.defaultDevice = name } }

// WithSoftPlacement makes eager ops move their operands to the device of the
// first, where they would fail with [ErrDevice], and makes the runtime
// [Runtime.Soft].
func WithSoftPlacement() Option { return func(c *config) { c.softPlacement = true } }

// WithLogger sends warnings to l. By default they go to [slog.Default].
func WithLogger(l *slog.Logger) Option { return func(c *config) { c.logger = l } }

func newConfig(opts []Option) (*config, error) {
	c := &config{defaultDevice: os.Getenv("WEFT_DEVICE")}
	for _, apply := range opts {
		if apply != nil {
			apply(c)
		}
	}
	if text := os.Getenv("WEFT_CPU_DEVICES"); c.cpuDevices == nil {
		n, err := strconv.Atoi(text)
		if text == "" {
			n = 1
		} else if err != nil {
			return nil, fault.New(fault.Argument, "WEFT_CPU_DEVICES is %q, which is not a number", text)
		}
		c.cpuDevices = &n
	}
	if n := *c.cpuDevices; n < 1 || n > maxCPUDevices {
		return nil, fault.New(fault.Argument, "there can be 1 to %d CPU devices, not %d", maxCPUDevices, n)
	}
	if c.memoryLimit < 0 {
		return nil, fault.New(fault.Argument, "the memory limit %d is negative", c.memoryLimit)
	}
	if c.defaultDevice == "" {
		c.defaultDevice = "auto"
	}
	if c.logger == nil {
		c.logger = slog.Default()
	}
	return c, nil
}

// generator is a device's source of random keys. Seeding replaces its stream.
type generator struct{ atomic.Pointer[stream] }

// stream gives keys that never repeat: key i is the number i encrypted under the seed.
type stream struct {
	seed  uint64
	drawn atomic.Uint64
}

func (rt *Runtime) generator() *generator {
	g, _ := rt.shared.generators.Load(rt.device, func() (*generator, error) {
		g := new(generator)
		g.Store(&stream{seed: rand.Uint64()}) // which Go seeds from the system's entropy
		return g, nil
	})
	return g
}

const nextKeyOp = "next_key"

var (
	errSeedInTrace = fault.New(fault.Tracer, "a compiled function cannot seed a generator; seed it before the call")
	errFrozenKey   = fault.New(fault.Tracer, "random numbers that are drawn apart from a compiled function's arguments "+
		"would be the same on every call; use x.Runtime().NextKey() for an argument x, or pass a key in")
)

// Seed restarts the generator of the view's device, so that [Runtime.NextKey] gives
// the keys of random.Split(random.Key(rt, seed), n) in turn. Other devices are not
// affected. Until it is seeded, a generator starts from the system's entropy.
//
// Inside a compiled function, which runs only when it is traced, Seed is [ErrTracer].
func (rt *Runtime) Seed(seed uint64) error {
	if err := rt.check(); err != nil {
		return blame("seed", err)
	}
	if rt.trace != nil || rt.shared.callerIsTraced() {
		return blame("seed", errSeedInTrace)
	}
	rt.generator().Store(&stream{seed: seed})
	return nil
}

// NextKey returns a new key for package random from the generator of the view's
// device. No key comes twice from one seeding, however many goroutines draw.
//
// Inside a compiled function, call it on an argument's runtime: x.Runtime().NextKey().
// Each call of the function then takes a new key from the device that it runs on, the
// same one that it would take uncompiled. On a runtime that the function closes
// over, the key would be a constant, so that is [ErrTracer].
func (rt *Runtime) NextKey() *Array {
	if err := rt.check(); err != nil {
		return failed(nextKeyOp, err)
	}
	if rt.trace != nil {
		return rt.recordKey()
	}
	words, err := rt.drawKeys(1)
	if err != nil {
		return failed(nextKeyOp, err)
	}
	return rt.generate(ops.Key, dtype.Scalar{Type: Uint32, Bits: words[0]}, dtype.Scalar{Type: Uint32, Bits: words[1]})
}

// recordKey records a key whose words are parameters, which each call fills in.
func (rt *Runtime) recordKey() *Array {
	keys, err := rt.trace.Extend(nil, func(g *graph.Graph, _ []*graph.Node) ([]*graph.Node, error) {
		key, err := ops.Key.Apply(g, g.Key())
		return []*graph.Node{key}, err
	})
	if err != nil {
		return rt.fail(nextKeyOp, err)
	}
	return keys[0]
}

// drawKeys returns the words of the next n keys, as launch arguments.
func (rt *Runtime) drawKeys(n int) ([]uint64, error) {
	if n == 0 {
		return nil, nil
	}
	if rt.shared.callerIsTraced() {
		return nil, errFrozenKey
	}
	return rt.generator().Load().draw(n), nil
}

// clone returns a stream that gives the keys that s will give next.
func (s *stream) clone() *stream {
	again := &stream{seed: s.seed}
	again.drawn.Store(s.drawn.Load())
	return again
}

// draw returns the words of the next n keys.
func (s *stream) draw(n int) []uint64 {
	first := s.drawn.Add(uint64(n)) - uint64(n)
	words := make([]uint64, 0, 2*n)
	for i := range uint64(n) {
		key := threefry.Block(threefry.Words(s.seed), threefry.Words(first+i))
		words = append(words, uint64(key[0]), uint64(key[1]))
	}
	return words
}
