// Package gpu holds what the drivers that compile C have in common. It takes a kernel,
// has package crender write its source and the driver build that, and gives an executable
// that fits the device. It also caches built programs and releases them.
//
// It reaches a vendor's library only through the functions that the driver gives it, and
// imports no driver.
package gpu

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/weft/weft/internal/backend/crender"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/cache"
	"github.com/weft/weft/internal/sys/fault"
)

// cachedPrograms is how many programs a device keeps beyond those that executables hold.
const cachedPrograms = 512

// Compiler makes the executables for one device. O is the driver's type for built source,
// such as an OpenCL program with its kernel objects.
type Compiler[O any] struct {
	Target *crender.Target
	// Choose picks the schedule when a request has no parameters. Tests replace it.
	Choose func(*crender.Kernel) crender.Schedule
	// Build compiles the source, and reports whether the device can run groups of the stages' sizes.
	Build   func(*crender.Program) (objects *O, fits bool, err error)
	Release func(*O)
	Cache   *cache.Cache[*Program[O]] // by source

	mu   sync.Mutex
	live map[*O]bool // the objects that are still to be released
}

// NewCompiler returns a compiler with the default schedules and an empty cache.
func NewCompiler[O any](t *crender.Target, build func(*crender.Program) (*O, bool, error), release func(*O)) *Compiler[O] {
	return &Compiler[O]{
		Target: t, Choose: (*crender.Kernel).Choose, Build: build, Release: release,
		Cache: cache.New[*Program[O]](cachedPrograms),
	}
}

// Program is built source. Its objects are released when it is garbage collected, or when
// its compiler is closed. So whoever uses the objects must keep the Program reachable.
type Program[O any] struct {
	Objects *O
	fits    bool
}

// Executable holds the launches that run one kernel. Kernels that differ only in their sizes share a Program.
type Executable[O any] struct {
	Program *Program[O]
	Stages  []crender.Stage
	Bounds  Bounds // unless it is empty, a launch needs a status buffer

	kernel    *crender.Kernel
	schedule  crender.Schedule
	workspace int64
}

// Workspace implements driver.Executable.
func (e *Executable[O]) Workspace() int64 { return e.workspace }

// Describe implements driver.Executable.
func (e *Executable[O]) Describe() string { return e.schedule.String() }

// Choice implements driver.Tunable.
func (e *Executable[O]) Choice() (string, driver.Params) {
	return e.kernel.Implementation, e.schedule.Params()
}

// Alternatives implements driver.Tunable.
func (e *Executable[O]) Alternatives() (all []driver.Params) {
	for _, s := range e.kernel.Near(e.schedule) {
		all = append(all, s.Params())
	}
	return all
}

// Listing returns the C source of the kernel. It renders the source again, so that
// an executable need not hold it.
func (e *Executable[O]) Listing() string {
	rendered, err := e.kernel.Render(e.schedule)
	if err != nil { // unreachable, as Compile has rendered the same
		return "// " + err.Error() + "\n"
	}
	return rendered.Source
}

// Prepare expands a kernel for the compiler's device, and chooses its implementation.
func (c *Compiler[O]) Prepare(k *kernel.Kernel, r driver.Request) (*crender.Kernel, error) {
	return crender.New(k, c.Target, r.Accelerators)
}

// Compile builds a prepared kernel with the given parameters, or with the default
// schedule if they are nil.
//
// Only the vendor's compiler knows how many registers and how much local memory a
// program takes. So Compile halves the size of the groups until the program fits.
// Given parameters that do not fit are refused in the second round.
func (c *Compiler[O]) Compile(k *crender.Kernel, params driver.Params) (*Executable[O], error) {
	for {
		schedule := c.Choose(k)
		if params != nil {
			var err error
			if schedule, err = crender.ScheduleOf(params); err != nil {
				return nil, err
			}
		}
		rendered, err := k.Render(schedule)
		if err != nil {
			return nil, err
		}
		p, err := c.Cache.Load(context.Background(), rendered.Source, func() (*Program[O], error) { return c.build(rendered) })
		switch {
		case err != nil:
			return nil, fmt.Errorf("building the kernel %s: %w", k.Name, err)
		case p.fits:
			return &Executable[O]{p, rendered.Stages, rendered.Bounds, k, rendered.Schedule, rendered.Workspace}, nil
		case rendered.Group == 1:
			return nil, fault.New(fault.Unsupported, "the kernel %s is too large for the device", k.Name)
		}
		k = k.WithMaxGroup(rendered.Group / 2)
	}
}

func (c *Compiler[O]) build(r *crender.Program) (*Program[O], error) {
	objects, fits, err := c.Build(r)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.live == nil {
		c.live = make(map[*O]bool)
	}
	c.live[objects] = true
	p := &Program[O]{objects, fits}
	// Releasing may wait for the device, and other cleanups should not.
	runtime.AddCleanup(p, func(o *O) { go c.forget(o) }, objects)
	return p, nil
}

// forget releases the objects of a program that was collected, unless Close has.
func (c *Compiler[O]) forget(o *O) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.live[o] {
		delete(c.live, o)
		c.Release(o)
	}
}

// Live returns the number of programs that have not been released.
func (c *Compiler[O]) Live() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.live)
}

// Close releases every program.
func (c *Compiler[O]) Close() {
	c.Cache.Clear()
	c.mu.Lock()
	defer c.mu.Unlock()
	for o := range c.live {
		c.Release(o)
	}
	c.live = nil
}
