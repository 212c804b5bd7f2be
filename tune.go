package weft

import (
	"cmp"
	"errors"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/run/tune"
	"github.com/weft/weft/internal/sys/fault"
)

// TuneConfig holds the options of [Runtime.Optimize].
type TuneConfig struct {
	// Key names the context whose records are used and added to. A context lasts as
	// long as the runtime, and one with a new key starts empty.
	Key string
	// Path, if set, is a file that Optimize loads, if it exists, and that Close saves.
	Path string
	// ReadOnly writes no file, and warns if Path is missing. Searches still run.
	ReadOnly bool
	// NoSearch is ReadOnly, and runs no search either: a kernel without a record keeps
	// its defaults. So no call is ever held up, as suits production.
	NoSearch bool

	// MaxTrials and Budget bound the search for each kernel. Their defaults are 64 and one second.
	MaxTrials int
	Budget    time.Duration

	// Progress, if set, is called after each trial and at the end of each search, on
	// the goroutine that searches. It must not run array ops.
	Progress func(TuneProgress)
}

// TuneProgress describes a search.
type TuneProgress struct {
	Kernel    string // the ops that it computes
	Arguments string // their types, shapes, strides and axes
	Device    string
	Trials    int           // so far, counting the default
	Default   time.Duration // for a launch
	Best      time.Duration
	Done      bool
}

// Tuner is a period of tuning, from [Runtime.Optimize] to Close. It is safe for concurrent use.
type Tuner struct {
	stack    *tune.Stack
	tuner    *tune.Tuner
	readOnly bool
}

// Optimize has the runtime, with all its views, launch each kernel in the fastest
// way that it knows, until the tuner is closed. The first call of a kernel that has
// no record searches for one, on scratch memory, under that call's context.
//
// Tuning can change how float reductions round, within their bounds, and no other
// result. Tuners nest: the latest that is open is in force.
func (rt *Runtime) Optimize(c TuneConfig) (*Tuner, error) {
	t, err := rt.optimize(c)
	return t, blame("optimize", err)
}

func (rt *Runtime) optimize(c TuneConfig) (*Tuner, error) {
	if err := rt.check(); err != nil {
		return nil, err
	}
	if err := rt.device.Err(); errors.Is(err, ErrClosed) {
		return nil, err
	}
	if c.MaxTrials < 0 || c.Budget < 0 {
		return nil, fault.New(fault.Argument, "a search cannot have %d trials and a budget of %v", c.MaxTrials, c.Budget)
	}
	if !utf8.ValidString(c.Key) { // which a file could not hold
		return nil, fault.New(fault.Argument, "the key %q is not UTF-8", c.Key)
	}
	readOnly := c.ReadOnly || c.NoSearch
	config := tune.Config{Context: &tune.Context{Key: c.Key}, Trials: cmp.Or(c.MaxTrials, 64), Budget: cmp.Or(c.Budget, time.Second), Logger: rt.Logger()}
	if c.NoSearch {
		config.Trials = 0
	}
	if !readOnly {
		config.SaveTo = c.Path
	}
	if c.Progress != nil {
		config.Progress = func(p tune.Progress) {
			c.Progress(TuneProgress{p.Kernel, p.Arguments, p.Device, p.Trials, duration(p.DefaultSeconds), duration(p.TunedSeconds), p.Done})
		}
	}
	if err := config.Load(c.Path); err != nil {
		return nil, err
	}
	t, err := rt.shared.tuners.Open(config)
	if err != nil {
		return nil, err
	}
	return &Tuner{rt.shared.tuners, t, readOnly}, nil
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// TuningKeys returns the keys of the runtime's contexts, in order.
func (rt *Runtime) TuningKeys() []string {
	if !rt.isOpen() {
		return nil
	}
	return rt.shared.tuners.Keys()
}

// ClearTuning drops the records under some keys, or under all if none is given,
// and the contexts too unless an open tuner has them. It changes no file.
func (rt *Runtime) ClearTuning(keys ...string) {
	if rt.isOpen() {
		rt.shared.tuners.Clear(keys...)
	}
}

var errNoTuner = fault.New(fault.Argument, "the tuner is nil, or did not come from Optimize")

func (t *Tuner) exists() bool { return t != nil && t.tuner != nil }

// Searches returns how many searches have been run, to their end, through this tuner.
func (t *Tuner) Searches() int {
	if !t.exists() {
		return 0
	}
	return t.tuner.Searches()
}

// Len returns how many records are held under the tuner's key, for any hardware.
func (t *Tuner) Len() int {
	if !t.exists() {
		return 0
	}
	return t.tuner.Context.Len()
}

// Save merges the records under the tuner's key into a file, which it locks and
// replaces atomically, so that processes can share one. A file that Load would
// refuse is an error, and is left as it is.
func (t *Tuner) Save(path string) error {
	switch {
	case !t.exists():
		return blame("save", errNoTuner)
	case t.readOnly:
		return blame("save", fault.New(fault.Argument, "the tuner is read-only"))
	}
	return blame("save", t.tuner.Context.Save(path))
}

// Load adds a file's records to those under the tuner's key. It is an error if the
// file is damaged, is of a newer format or was saved under another key.
func (t *Tuner) Load(path string) error {
	if !t.exists() {
		return blame("load", errNoTuner)
	}
	return blame("load", t.stack.Load(t.tuner, path))
}

// Close ends the tuning, and saves to Path. It cancels any search, whose call goes
// on with the kernel's defaults. Closing again has no effect.
func (t *Tuner) Close() error {
	if !t.exists() {
		return nil
	}
	return blame("save", t.stack.Close(t.tuner))
}

func (s *shared) closeTuners() (err error) {
	for _, t := range s.tuners.Tuners() {
		err = errors.Join(err, blame("save", s.tuners.Close(t)))
	}
	return err
}

// Accelerator is a specialised implementation of reductions. It declines the
// kernels that it is not for, and a generic implementation takes what all decline.
// [Program.Explain] shows which one runs.
type Accelerator string

// The accelerators, in their default order.
const (
	// AccelerateProduct takes sums that have the form of a matrix product, whose operands it tiles and reuses.
	AccelerateProduct Accelerator = driver.Product
	// AccelerateContiguous takes reductions over trailing axes that lie side by side in memory.
	AccelerateContiguous Accelerator = driver.Contiguous
)

// Accelerators lists those that are tried, in order.
type Accelerators struct {
	Routines   []Accelerator // for built-in ops, such as Sum and MatMul
	Reductions []Accelerator // for a kernel that has a custom [Reduction]
}

// Accelerators returns the runtime's lists.
func (rt *Runtime) Accelerators() Accelerators {
	if !rt.isOpen() {
		return Accelerators{}
	}
	list := func(names []string) (list []Accelerator) {
		if names == nil {
			names = driver.Accelerators()
		}
		for _, name := range names {
			list = append(list, Accelerator(name))
		}
		return list
	}
	policy := rt.shared.engine.Policy()
	return Accelerators{list(policy.BuiltIn), list(policy.Custom)}
}

// SetAccelerators replaces both lists, for the runtime and all its views. With an
// empty list, only the generic implementation runs.
func (rt *Runtime) SetAccelerators(a Accelerators) error {
	if err := rt.check(); err != nil {
		return blame("set_accelerators", err)
	}
	names := [2][]string{{}, {}}
	for i, list := range [][]Accelerator{a.Routines, a.Reductions} {
		for _, name := range list {
			if !slices.Contains(driver.Accelerators(), string(name)) {
				return blame("set_accelerators", fault.New(fault.Argument, "there is no accelerator %q, only %q", name, driver.Accelerators()))
			}
			names[i] = append(names[i], string(name))
		}
	}
	rt.shared.engine.SetAccelerators(names[0], names[1])
	return nil
}
