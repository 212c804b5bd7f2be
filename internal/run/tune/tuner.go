package tune

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/kernel"
)

// Subject is a kernel to compile, with the device that it is for.
type Subject struct {
	Device  *hal.Device
	Kernel  *kernel.Kernel
	Request driver.Request
	Spans   []Span // for each of the kernel's buffers

	Name, Arguments string // as in Problem
}

// Span is the range of elements in a buffer that a kernel can touch, from First up to End.
type Span struct{ First, End int64 }

// Progress describes a search, after each of its trials and at its end.
type Progress struct {
	Record // the best so far
	Done   bool
}

// Config is how a tuner searches.
type Config struct {
	Context *Context
	SaveTo  string // the file that the context is saved to at the end, if any
	// Trials and Budget bound each search. With no trials, there are no searches.
	Trials   int
	Budget   time.Duration
	Progress func(Progress) // optional
	Logger   *slog.Logger
}

// Load adds the records of the file at path, which need not exist. An empty path does
// nothing. Load also checks that SaveTo can be written, so that the user hears of a problem
// before the searches and not after them.
func (c *Config) Load(path string) error {
	if path == "" {
		return nil
	}
	switch err := c.Context.Load(path); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case c.SaveTo != "":
		return checkWritable(c.SaveTo)
	case err != nil:
		c.Logger.Warn("weft: the tuning file does not exist", "path", path)
	}
	return nil
}

// Tuner compiles kernels with the parameters that its context has recorded, and searches
// for those that it lacks.
type Tuner struct {
	Config
	stopped  context.Context
	stop     context.CancelFunc
	searches atomic.Int64
}

// searchLock lets one search run at a time in the process, since two would spoil each
// other's timings. It is a channel so that waiting for it can be cancelled.
var searchLock = make(chan struct{}, 1)

func newTuner(c Config) *Tuner {
	t := &Tuner{Config: c}
	t.stopped, t.stop = context.WithCancel(context.Background())
	return t
}

// Searches returns how many searches the tuner has finished.
func (t *Tuner) Searches() int { return int(t.searches.Load()) }

// Compile returns the subject's best known executable. It fails only if the default
// does not compile, the device is lost, or ctx ends during a search.
func (t *Tuner) Compile(ctx context.Context, s Subject) (driver.Executable, error) {
	e, err := access.HAL.Compile(s.Device, s.Kernel, s.Request)
	byDefault, tunable := e.(driver.Tunable)
	if err != nil || !tunable {
		return e, err
	}
	problem := s.problem(byDefault)
	recorded, err := t.fromRecord(s, problem)
	if err != nil {
		t.Logger.Warn("weft: a tuning record is not usable", "kernel", problem.Kernel, "device", problem.Device, "error", err)
	}
	if recorded != nil {
		return recorded, nil
	}
	if t.Trials == 0 || t.Context.Len() >= MaxRecords || len(byDefault.Alternatives()) == 0 {
		return byDefault, nil
	}
	best, err := t.search(ctx, s, problem, byDefault)
	switch {
	case err == nil:
		return best, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case t.stopped.Err() == nil && s.Device.Err() == nil && !errors.Is(err, errNoInputs):
		t.Logger.Warn("weft: a kernel could not be tuned", "kernel", problem.Kernel, "device", problem.Device, "error", err)
	}
	return byDefault, s.Device.Err()
}

func (s *Subject) problem(e driver.Tunable) Problem {
	implementation, _ := e.Choice()
	return Problem{
		Kernel: storable(s.Name), Body: fmt.Sprintf("%.12x", sha256.Sum256([]byte(s.Kernel.Key()))), Arguments: storable(s.Arguments),
		Implementation: implementation, Device: s.Device.String(),
		Hardware:  storable(strings.TrimSpace(s.Device.Description() + " " + s.Device.Model())),
		Generator: storable(access.HAL.Generator(s.Device)),
	}
}

// storable makes text fit for a record. It cuts long text short, adding a hash, to keep the
// record within its size limit. It replaces invalid UTF-8, which would not survive JSON
// unchanged.
func storable(text string) string {
	const most = 4096
	if len(text) > most {
		text = fmt.Sprintf("%s… %.12x", text[:most], sha256.Sum256([]byte(text)))
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

func (s *Subject) compile(params driver.Params) (driver.Tunable, error) {
	e, err := access.HAL.Compile(s.Device, s.Kernel, driver.Request{Accelerators: s.Request.Accelerators, Params: params})
	if err != nil {
		return nil, err
	}
	return e.(driver.Tunable), nil
}

// fromRecord compiles the subject with the parameters recorded for p. It returns nil if
// there is no such record.
func (t *Tuner) fromRecord(s Subject, p Problem) (driver.Tunable, error) {
	r, ok := t.Context.Find(p)
	if !ok {
		return nil, nil
	}
	return s.compile(r.Params)
}

// search takes searchLock and runs a search, unless another caller has recorded the problem
// in the meantime.
func (t *Tuner) search(ctx context.Context, s Subject, p Problem, byDefault driver.Tunable) (driver.Tunable, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.stopped, cancel)()
	select {
	case searchLock <- struct{}{}:
		defer func() { <-searchLock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if recorded, _ := t.fromRecord(s, p); recorded != nil {
		return recorded, nil
	}
	if err := cmp.Or(ctx.Err(), t.stopped.Err()); err != nil {
		return nil, err
	}
	climb := &search{Config: &t.Config, ctx: ctx, subject: &s, began: time.Now(), record: Record{Problem: p}}
	best, err := climb.run(byDefault)
	if err = errors.Join(err, t.stopped.Err()); err == nil {
		err = t.Context.Add(climb.record)
		t.searches.Add(1)
	}
	climb.report(true)
	return best, err
}
