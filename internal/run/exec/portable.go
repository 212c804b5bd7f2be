package exec

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/lower/legalise"
	"github.com/weft/weft/internal/lower/pipeline"
	"github.com/weft/weft/internal/lower/target"
	"github.com/weft/weft/internal/sys/fault"
)

// Trace is a function as it was traced. Whoever has one holds its constants.
type Trace struct {
	graph.Body
	// Constants are the graph's last inputs.
	Constants []Value
	// Folds, unless nil, is where the traces of one function share what they compute from constants alone.
	Folds *Folds

	// letGo, unless nil, asks whoever holds the constants to swap those with some contents for stand-ins.
	letGo func(*Contents)
}

// Portable is a function that can run on any device. It keeps its graph, and
// compiles that for each target when it is first needed there.
type Portable struct {
	// Keys is how many random keys each run takes. Their words are its last parameters.
	Keys int

	mu    sync.Mutex
	trace Trace
	// owns says that the trace's holds on its constants are p's to release: no plan has them, and no caller has seen them.
	owns bool

	devices PerDevice[*Planned]
}

// Portable returns the function, which takes over the constants. It releases those that its
// first plan does not read, and the collector frees the rest.
func (t Trace) Portable() *Portable {
	t.Trim()
	return &Portable{Keys: t.Keys(), trace: t, owns: true}
}

// Trace returns p's graph and constants. Once p has been planned, the values that were
// computed from constants take the place of that work, and of the arrays that only it read.
// A constant may be a stand-in: see [Restore].
func (p *Portable) Trace() Trace {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.owns = false
	return p.trace
}

// peek is Trace for a caller that will not use the constants after p's next plan.
func (p *Portable) peek() Trace {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.trace
}

// replace gives p the graph and the constants of a plan.
func (p *Portable) replace(body graph.Body, constants []Value) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.owns {
		ReleaseAll(p.trace.Constants)
	}
	p.trace.Body, p.trace.Constants, p.owns = body, constants, false
}

// letGo swaps p's constants with some contents for stand-ins, unless a caller has seen them.
func (p *Portable) letGo(c *Contents) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, v := range p.trace.Constants {
		if p.owns && ContentsOf(v.Buffer) == c {
			p.trace.Constants[i] = c.standInFor(v).Again()
			v.Release()
		}
	}
}

func (t Trace) function() pipeline.Function {
	return pipeline.Function{Body: t.Body, Constants: len(t.Constants)}
}

// Program returns p's program for d. The first time, it compiles that and copies
// the constants to d. It compiles the kernels again after the policy has changed.
func (e *Engine) Program(ctx context.Context, p *Portable, d *hal.Device) (*Program, error) {
	planned, ok := p.devices.Get(d)
	if !ok {
		var err error
		if planned, err = p.devices.LoadContext(ctx, d, func() (*Planned, error) { return e.planFor(ctx, p, d) }); err != nil {
			return nil, err
		}
	}
	return e.Compile(ctx, planned, d)
}

// planFor shares the plan of a device with an equal target, if p has run on one.
func (e *Engine) planFor(ctx context.Context, p *Portable, d *hal.Device) (*Planned, error) {
	t := access.HAL.Target(d)
	for other, planned := range p.devices.All() {
		if access.HAL.Target(other).Equal(t) {
			return planned, nil
		}
	}
	f := p.peek()
	f.letGo = p.letGo
	planned, folded, err := e.plan(ctx, f, t)
	if err != nil {
		return nil, Blame(d, err)
	}
	p.replace(folded, planned.constants.unpacked)
	return planned, nil
}

// Plan compiles a function as far as kernels, and does its work on constants.
func (e *Engine) Plan(ctx context.Context, f Trace, t *target.Target) (*Planned, error) {
	p, _, err := e.plan(ctx, f, t)
	if err != nil {
		return nil, err
	}
	held := p.constants.values // the caller may bind them itself, so none can be left for a run to restore
	defer ReleaseAll(held)
	if p.constants.values, err = Restore(ctx, held); err != nil {
		return nil, err
	}
	return p, nil
}

// plan also returns f's graph without the work on constants.
func (e *Engine) plan(ctx context.Context, f Trace, t *target.Target) (*Planned, graph.Body, error) {
	start := time.Now()
	result, err := pipeline.Compile(ctx, f.function(), t)
	e.CompileTime.Stop(start)
	if err != nil {
		return nil, graph.Body{}, err
	}
	f.Body = result.Source
	c, err := e.constants(ctx, f, &result)
	if err != nil {
		return nil, graph.Body{}, err
	}
	return &Planned{Plan: result.Plan, constants: *c}, result.Folded, nil
}

// Lacks lists what d lacks to run p.
func (p *Portable) Lacks(ctx context.Context, d *hal.Device) ([]legalise.Lack, error) {
	return pipeline.Lacks(ctx, p.peek().function(), access.HAL.Target(d))
}

// CheckType returns an error unless d supports t.
func CheckType(d *hal.Device, t dtype.DType) error {
	if d.Supports(t) {
		return nil
	}
	return Blame(d, &legalise.Lack{Type: t})
}

// Blame adds the device's name and some advice to an error about something that a target
// lacks. It returns any other error unchanged.
func Blame(d *hal.Device, err error) error {
	lack, ok := errors.AsType[*legalise.Lack](err)
	if !ok {
		return err
	}
	var user string
	if lack.Origin != nil {
		user = ", which " + lack.Origin.Name + " needs"
	}
	if lack.Routine != "" {
		return fault.New(fault.Unsupported, "%v cannot %s%s; move the array to a CPU device with To", d, lack.Routine, user)
	}
	instead := "Int32"
	if lack.Type.IsFloat() {
		instead = "Float32"
	} else if lack.Type.IsComplex() {
		instead = "Complex64"
	}
	return fault.New(fault.Unsupported, "%v has no %v%s; cast with AsType(%s)", d, lack.Type, user, instead)
}
