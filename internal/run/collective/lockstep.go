package collective

import (
	"context"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/run/exec"
)

// A loop or a branch that has exchanges cannot be a script on each device. The replicas go
// through it in lockstep: each of its bodies is a program of its own, with its own phases,
// and each step is one run of that program.

// lockstep runs such a loop or branch, whose bodies have the given programs.
func (r *run) lockstep(step *fuse.Step, bodies []*Program) error {
	values := make([][]exec.Value, len(r.replicas)) // by replica: the step's arguments, and then its results
	defer func() { releaseEach(values) }()
	args := len(step.Buffers) - len(step.Control.Written)
	for i := range r.replicas {
		values[i] = make([]exec.Value, len(step.Buffers))
		for j := range args {
			var err error
			if values[i][j], err = r.operand(i, step, j); err != nil {
				return err
			}
		}
	}
	run := r.loop
	if len(bodies) > 1 {
		run = r.branch
	}
	if err := run(step, bodies, values); err != nil {
		return err
	}
	for i, replica := range r.replicas {
		for _, j := range step.Control.Written {
			if step.Operands[j].Layout.Size > 0 {
				replica.buffers[step.Buffers[j]] = values[i][j].Again()
			}
		}
	}
	return nil
}

// operand returns a replica's value of one of a step's arguments, with a hold on it. That of
// a sliced argument is its first step's.
func (r *run) operand(replica int, step *fuse.Step, j int) (exec.Value, error) {
	l, d := step.Operands[j].Layout, r.replicas[replica].device
	if l.Size == 0 { // no phase has made it
		v, err := exec.Allocate(r.ctx, d, l)
		return v, onDevice(d, err)
	}
	return operandOf(r.replicas[replica].buffers[step.Buffers[j]], step, j).Again(), nil
}

// operandOf returns what a step sees of the value in its jth buffer.
func operandOf(v exec.Value, step *fuse.Step, j int) exec.Value {
	l := step.Operands[j].Layout
	return exec.Value{Buffer: v.Buffer, Offset: v.OffsetIn(l.Type) + step.Offsets[j]/int64(l.Type.Size()), Layout: l, Ready: v.Ready}
}

func (r *run) branch(step *fuse.Step, sides []*Program, values [][]exec.Value) error {
	holds, err := r.decide(step, values[0][0])
	if err != nil {
		return err
	}
	side := r.enter(sides[1])
	if holds {
		side = r.enter(sides[0])
	}
	inputs := side.program.Plan.Inputs
	for i := range values {
		side.Bind(i, values[i][1:][:inputs], nil)
	}
	outputs, err := side.runBody()
	for i := range outputs {
		copy(values[i][1+inputs:], outputs[i])
	}
	return err
}

func (r *run) loop(step *fuse.Step, bodies []*Program, values [][]exec.Value) error {
	c, body := step.Control, r.enter(bodies[0])
	inputs, stacks := body.program.Plan.Inputs, c.Written[c.Carries:]
	for i, replica := range r.replicas {
		for _, j := range stacks {
			whole, err := exec.Allocate(r.ctx, replica.device, r.program.Plan.Homes[step.Buffers[j]-r.program.Plan.Inputs])
			if err != nil {
				return onDevice(replica.device, err)
			}
			values[i][j] = operandOf(whole, step, j)
		}
	}
	var before, last []exec.Value // the outputs of the last two steps, only to be waited for
	for n := 0; n != c.Steps; n++ {
		if more, err := r.goesOn(step, values[0][0]); err != nil {
			return err
		} else if !more {
			break
		}
		for i, replica := range body.replicas {
			body.Bind(i, values[i][:inputs], nil)
			for _, j := range stacks { // the step writes its part in place
				replica.buffers[body.program.Plan.Outputs[j-inputs].Buffer] = values[i][j].Again()
			}
		}
		outputs, err := body.runBody()
		if err != nil {
			return err
		}
		before, last = last, before[:0]
		for i := range values {
			last = append(last, outputs[i]...)
			advance(c, values[i], outputs[i])
		}
		// The devices have this step to work on meanwhile, and no more than two steps ever hold memory.
		for _, v := range before {
			if err := v.Wait(r.ctx); err != nil {
				return err
			}
		}
	}
	for _, own := range values {
		for slot, j := range c.Written {
			if slot < c.Carries {
				own[j] = own[slot].Again()
			} else {
				own[j].Offset = 0 // from one step's part to the whole stack
				own[j].Layout = r.program.Plan.Homes[step.Buffers[j]-r.program.Plan.Inputs]
			}
		}
	}
	return nil
}

// stepsApart is how many steps of loops one process may be ahead of another. One that only
// sends would otherwise run on, and its messages would pile up in the others' memory.
const stepsApart = 64

// goesOn reports whether a loop that has not used up its count takes another step. First is replica 0's first argument.
func (r *run) goesOn(step *fuse.Step, first exec.Value) (bool, error) {
	if err := context.Cause(r.ctx); err != nil {
		return false, err
	}
	if step.Control.Steps == graph.Unbounded {
		return r.decide(step, first)
	}
	if r.steps++; r.steps%stepsApart == 0 {
		return r.agree(step, true)
	}
	return true, nil
}

// advance takes over a step's outputs, and makes a replica's values those of the next step.
func advance(c *fuse.Control, values, outputs []exec.Value) {
	for slot, v := range outputs {
		if slot < c.Carries {
			values[slot].Release()
			values[slot] = v
		} else {
			values[c.Written[slot]].Ready = v.Ready
			v.Release()
		}
	}
	for j, bytes := range c.Advance {
		if bytes != 0 {
			values[j].Offset += bytes / int64(values[j].Layout.Type.Size())
		}
	}
}

// enter returns the run of a body that is nested in r's program.
func (r *run) enter(body *Program) *run { return &run{r.bodies[body], r.progress} }

// runBody is runPhases, with each output dense. One that is a view of an input need not be.
func (r *run) runBody() ([][]exec.Value, error) {
	outputs, err := r.runPhases()
	for i, values := range outputs {
		for j, v := range values {
			if v.Layout.Dense {
				continue
			}
			dense, err := r.Engine.Densify(r.ctx, v)
			if err != nil {
				releaseEach(outputs)
				return nil, onDevice(r.replicas[i].device, err)
			}
			v.Release()
			values[j] = dense
		}
	}
	return outputs, err
}

// decide returns the value of a step's condition, given that of this process's first replica.
// [Group.Map] has made sure that its other replicas have the same, but for rounding.
func (r *run) decide(step *fuse.Step, condition exec.Value) (bool, error) {
	var value [1]byte
	if err := r.Engine.Read(r.ctx, condition, value[:]); err != nil {
		return false, onDevice(r.replicas[0].device, err)
	}
	return r.agree(step, value[0] != 0)
}

// agree returns the value of a condition that all the processes act on. If rounding may
// be why they differ, either value will do, and all take false.
func (r *run) agree(step *fuse.Step, holds bool) (bool, error) {
	unanimous, err := r.Transport.Vote(r.ctx, holds)
	switch {
	case err != nil:
		return false, fmt.Errorf("%s: %w", step.Origins[0].Name, err)
	case !unanimous && !r.root.roundsConditions:
		return false, errConditionDiffers(step.Origins[0])
	}
	return holds && unanimous, nil
}

// resultBuffer returns the buffer of the whole plan that an output of phase n is in.
func (p *Program) resultBuffer(n, output int) int {
	if n == len(p.phases)-1 {
		return p.Plan.Outputs[output].Buffer
	}
	return p.phases[n].Results[output]
}

// findStacked fills in which outputs of each phase of a loop's body are parts of a stack.
func (p *Program) findStacked(carries int) {
	for n := range p.phases {
		phase := &p.phases[n]
		for j, out := range phase.Plan.Outputs {
			isIt := func(stacked fuse.Place) bool { return stacked.Buffer == p.resultBuffer(n, j) }
			if out.Buffer >= phase.Plan.Inputs && slices.ContainsFunc(p.Plan.Outputs[carries:], isIt) {
				phase.stacked = append(phase.stacked, j)
			}
		}
	}
}

// findUpdates fills in which carries each phase of a loop's body may overwrite. Those
// are the ones that it would otherwise copy to change a part, and that nothing reads afterwards.
func (p *Program) findUpdates(carries int) {
	needed := make(map[int]bool)
	need := func(buffers []int) {
		for _, b := range buffers {
			needed[b] = true
		}
	}
	for n := range slices.Backward(p.phases) {
		phase := &p.phases[n]
		for _, step := range slices.Concat(phase.Exchanges, phase.Lockstep) {
			need(step.Buffers)
		}
		for j, donations := range phase.Plan.Donations() {
			if b := phase.Inputs[j]; b < carries && !needed[b] && len(donations) > 0 && donations[0].Skips >= 0 {
				phase.updates = append(phase.updates, j)
			}
		}
		var read []int
		for _, step := range phase.Plan.Steps {
			read = append(read, step.Buffers...)
		}
		for _, out := range phase.Plan.Outputs {
			read = append(read, out.Buffer)
		}
		need(layout.Shape(phase.Inputs).Pick(slices.DeleteFunc(read, func(b int) bool { return b >= len(phase.Inputs) })))
	}
}

// copiedSize is the bytes up to which copying a carry costs less than waiting to overwrite it.
const copiedSize = 64 << 10

// mustWaitToUpdate reports whether earlier work may still hold a large carry that a phase could overwrite.
func (r *run) mustWaitToUpdate(phase *phase) bool {
	for _, j := range phase.updates {
		for _, replica := range r.replicas {
			if v := replica.buffers[phase.Inputs[j]]; v.Layout.Bytes() > copiedSize && !canOverwrite(v) {
				return true
			}
		}
	}
	return false
}

// canOverwrite reports whether v fills a buffer that nothing else holds.
func canOverwrite(v exec.Value) bool {
	return v.Buffer.Size() == v.Layout.Bytes() && access.HAL.CanOverwrite(v.Buffer)
}

func releaseEach(values [][]exec.Value) {
	for _, own := range values {
		exec.ReleaseAll(own)
	}
}
