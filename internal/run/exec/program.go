package exec

import (
	"context"
	"slices"
	"sync"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/lower/pipeline"
	"github.com/weft/weft/internal/sys/meter"
)

// Program is a plan that has been compiled for one device.
type Program struct {
	plan      *fuse.Plan
	device    *hal.Device
	policy    *Policy
	script    driver.Script
	constants []Value
	restores  bool   // some of the constants are stand-ins
	outputs   []int  // the slot of each in the script's table
	repeats   []bool // by output: an argument or an earlier output has its buffer
	donations func() [][]fuse.Donation
}

// compile prepares plan to run on d, with constants as its last inputs.
func compile(ctx context.Context, plan *fuse.Plan, constants []Value, d *hal.Device, policy *Policy) (*Program, error) {
	p := &Program{plan: plan, device: d, policy: policy, constants: constants, restores: slices.ContainsFunc(constants, Value.isStandIn)}
	var steps []*fuse.Step
	for step := range plan.All {
		if step.Kernel != nil {
			steps = append(steps, step)
		}
	}
	launches, err := policy.compileAll(ctx, d, steps)
	if err != nil {
		return nil, err
	}
	w := scriptWriter{meter.New(ctx), make(map[*kernel.Kernel]driver.Launch, len(steps))}
	for i, step := range steps {
		w.launches[step.Kernel] = launches[i]
	}
	if err := p.writeScript(w); err != nil {
		return nil, err
	}
	p.donations = sync.OnceValue(plan.Donations)
	if pipeline.Dumping() {
		p.dump(launches)
	}
	return p, nil
}

// describe returns what a profiler is told of a step. Its site is that of its last op.
func describe(step fuse.Step) event.Event {
	read, written := step.Kernel.Traffic()
	e := event.Event{Kind: event.Kernel, Name: step.Kernel.Name, Bytes: read + written, Flops: step.Kernel.Flops()}
	if n := len(step.Origins); n > 0 {
		e.Site = step.Origins[n-1].Site
	}
	return e
}

// Outputs returns the number of values that Run gives.
func (p *Program) Outputs() int { return len(p.outputs) }

// Run launches the program on args, which have the layouts that it was planned
// for and stay the caller's, and fills results. It may append to args.
func (p *Program) Run(ctx context.Context, args []Value, params []uint64, results []Value) error {
	clear(results)
	return p.RunInto(ctx, args, params, results)
}

// RunInto is Run, except that a result that has a buffer already is written there, at its offset.
func (p *Program) RunInto(ctx context.Context, args []Value, params []uint64, results []Value) error {
	if !p.restores {
		return p.launch(ctx, append(args, p.constants...), params, results)
	}
	constants, err := Restore(ctx, p.constants)
	if err != nil {
		return err
	}
	defer ReleaseAll(constants)
	return p.launch(ctx, append(args, constants...), params, results)
}

// launch is RunInto for arguments that end with the constants.
func (p *Program) launch(ctx context.Context, args []Value, params []uint64, results []Value) error {
	slots := len(args) + len(p.script.Sizes)
	table := slices.Grow(make([]access.Binding, 0, 12), slots)[:slots]
	var wait []hal.Timepoint
	donations := false
	for i := range args {
		arg := &args[i] // copying each Value would show in the time of a tiny call
		table[i] = access.Binding{Buffer: arg.Buffer, Offset: arg.Offset * int64(arg.Layout.Type.Size())}
		if donations = donations || arg.Donated; arg.Ready != nil {
			wait = arg.appendWait(wait)
		}
	}
	for i, slot := range p.outputs {
		if v := &results[i]; v.Buffer != nil {
			table[slot] = access.Binding{Buffer: v.Buffer, Offset: v.Offset * int64(p.plan.Outputs[i].Layout.Type.Size())}
		}
	}
	script := &p.script
	if donations {
		script = p.bindDonated(args, table)
	}
	ready, err := access.HAL.Dispatch(ctx, p.device.Queue(), script, table, params, wait)
	if err != nil {
		return err
	}
	for i, slot := range p.outputs {
		place, v := &p.plan.Outputs[i], &results[i]
		v.Buffer, v.Offset, v.Layout, v.Ready = table[slot].Buffer, place.Offset+v.Offset, place.Layout, ready
		if slot < len(args) {
			v.Offset, v.Ready = v.Offset+args[slot].OffsetIn(place.Layout.Type), args[slot].Ready
		}
		if p.repeats[i] {
			_ = v.Buffer.Retain() // cannot fail, as the caller or an earlier result holds it
		}
	}
	return nil
}
