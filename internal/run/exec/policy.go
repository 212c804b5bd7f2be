package exec

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/run/tune"
	"github.com/weft/weft/internal/sys/meter"
	"github.com/weft/weft/internal/sys/sysinfo"
)

// Policy is how an engine has kernels compiled. It never changes, but is replaced.
type Policy struct {
	// The accelerators for built-in reductions and for custom ones, as in driver.Request.
	BuiltIn, Custom []string
	Tuner           *tune.Tuner // or nil
}

// Policy returns the current policy.
func (e *Engine) Policy() Policy { return *e.policy.Load() }

// SetAccelerators replaces the policy's lists.
func (e *Engine) SetAccelerators(builtIn, custom []string) {
	e.amend(func(p *Policy) { p.BuiltIn, p.Custom = builtIn, custom })
}

// SetTuner replaces the policy's tuner, even with itself, whose records may have changed.
func (e *Engine) SetTuner(t *tune.Tuner) { e.amend(func(p *Policy) { p.Tuner = t }) }

// amend changes the policy. Each program is compiled again before it next runs.
func (e *Engine) amend(change func(*Policy)) {
	for {
		old := e.policy.Load()
		changed := new(*old)
		if change(changed); e.policy.CompareAndSwap(old, changed) {
			return
		}
	}
}

// compileAll compiles one kernel for each group of twins, and shares many among the cores. Kernels that are to be timed go one by one.
func (p *Policy) compileAll(ctx context.Context, d *hal.Device, steps []*fuse.Step) ([]driver.Launch, error) {
	if err := meter.Reserve[driver.Launch](len(steps)); err != nil {
		return nil, err
	}
	groups := findTwins(steps, p.Tuner == nil)
	launches, errs := make([]driver.Launch, len(steps)), make([]error, len(groups))
	const kernelWork = 64 // in a meter's units
	var next atomic.Int64
	work := func() {
		m := meter.New(ctx)
		for i := int(next.Add(1)) - 1; i < len(groups); i = int(next.Add(1)) - 1 {
			g, first := groups[i], *steps[groups[i].steps[0]]
			var e driver.Executable
			if errs[i] = cmp.Or(context.Cause(ctx), m.Spend(kernelWork)); errs[i] == nil {
				first.Kernel = first.Kernel.WithParams(g.varying)
				e, errs[i] = p.compile(ctx, d, first)
			}
			if errs[i] != nil {
				next.Store(int64(len(groups)))
			}
			for _, j := range g.steps {
				launches[j] = driver.Launch{Executable: e, Params: steps[j].Params, Literals: g.literals(steps[j].Kernel), Event: describe(*steps[j])}
			}
		}
	}
	const worthAGoroutine = 2
	var others sync.WaitGroup
	for n := 1; p.Tuner == nil && n < len(groups)/worthAGoroutine && n < sysinfo.Workers(); n++ {
		others.Go(work)
	}
	work()
	others.Wait()
	return launches, cmp.Or(errs...)
}

func (p *Policy) compile(ctx context.Context, d *hal.Device, step fuse.Step) (driver.Executable, error) {
	k, r := step.Kernel, driver.Request{Accelerators: p.BuiltIn}
	if slices.ContainsFunc(k.Reductions, func(r kernel.Reduction) bool { return r.Reducer.Custom }) {
		r.Accelerators = p.Custom
	}
	if p.Tuner == nil || k.Recurrence != nil { // on the tuner's made-up inputs, a loop might never end
		return access.HAL.Compile(d, k, r)
	}
	subject := tune.Subject{Device: d, Kernel: k, Request: r, Name: operations(step), Arguments: arguments(step)}
	for _, o := range step.Operands {
		subject.Spans = append(subject.Spans, tune.Span{First: o.First, End: o.End})
	}
	return p.Tuner.Compile(ctx, subject)
}

// arguments describes a step's arrays, as in "float32(3, 4) strides [1 3]; float32(3,); axes [1]".
func arguments(step fuse.Step) string {
	var parts []string
	for _, o := range step.Operands {
		l := o.Layout
		text := fmt.Sprintf("%v%v", l.Type, l.Shape)
		if !l.Dense {
			text += fmt.Sprint(" strides ", l.Strides)
		}
		parts = append(parts, text)
	}
	for _, axes := range step.Axes {
		parts = append(parts, fmt.Sprint("axes ", axes))
	}
	return strings.Join(parts, "; ")
}
