package weft

import (
	"log/slog"
	"os"
	"strconv"

	"github.com/weft/weft/internal/sys/fault"
)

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
// "cpu:0" if there is none.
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
