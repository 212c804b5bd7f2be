package collective

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/fault"
)

// Group is the devices of this process's replicas, and the transport among all replicas.
type Group struct {
	Engine    *exec.Engine
	Devices   []*hal.Device
	Transport Transport
}

// Program is a plan that each replica runs.
type Program struct {
	*exec.Planned
	Keys     int // how many random keys each replica takes
	phases   []phase
	heavy    bool // some phase is, at any depth
	identity func() identity
	// roundsConditions says that rounding alone could make the replicas disagree on a condition around a collective.
	roundsConditions bool
}

type phase struct {
	fuse.Phase
	kernels *exec.Planned
	heavy   bool         // its kernels take longer than starting a goroutine does
	copies  []int        // see copiedFrom
	bodies  [][]*Program // of each step in Lockstep

	// These are for the body of a loop.
	updates []int // the inputs that are carries which it may overwrite
	stacked []int // the outputs that it writes into the loop's stacks
}

// newProgram cuts a plan, and those that the replicas go through in lockstep, into phases.
func newProgram(whole *exec.Planned) *Program {
	const heavyWork = 1 << 19 // bytes and operations
	p := &Program{Planned: whole}
	for _, part := range whole.Plan.Phases() {
		var work int64
		for _, step := range part.Plan.Steps {
			if step.Control != nil {
				work += heavyWork
				continue
			}
			read, written := step.Kernel.Traffic()
			work += min(read+written+step.Kernel.Flops()/8, heavyWork)
		}
		next := phase{Phase: part, kernels: &exec.Planned{Plan: part.Plan}, heavy: work >= heavyWork}
		for _, step := range part.Lockstep {
			bodies := newBodies(step.Control)
			next.bodies, p.heavy = append(next.bodies, bodies), p.heavy || slices.ContainsFunc(bodies, func(b *Program) bool { return b.heavy })
		}
		p.phases, p.heavy = append(p.phases, next), p.heavy || next.heavy
	}
	last := &p.phases[len(p.phases)-1]
	last.copies = copiedFrom(last.Phase, whole.Plan.Inputs)
	return p
}

func newBodies(c *fuse.Control) (bodies []*Program) {
	for _, block := range c.Blocks {
		bodies = append(bodies, newProgram(&exec.Planned{Plan: block.Plan}))
	}
	if len(bodies) == 1 {
		bodies[0].findUpdates(c.Carries)
		bodies[0].findStacked(c.Carries)
	}
	return bodies
}

// Call is one run of a program on a group.
type Call struct {
	*Group
	program  *Program
	replicas []replica
	bodies   map[*Program]*Call // of the program's own steps in lockstep; all of a loop's steps use the same
}

type replica struct {
	device  *hal.Device
	kernels []*exec.Program // by phase
	buffers []exec.Value    // by the plan's numbers; the call holds all but the inputs
	params  []uint64
}

// Prepare compiles the program for each of the group's devices.
func (p *Program) Prepare(ctx context.Context, g *Group) (*Call, error) {
	n, buffers := len(g.Devices), p.Plan.Inputs+len(p.Plan.Homes)
	c := &Call{Group: g, program: p, replicas: make([]replica, n)}
	kernels, values := make([]*exec.Program, n*len(p.phases)), make([]exec.Value, n*buffers)
	for i, d := range g.Devices {
		r := replica{device: d, kernels: kernels[i*len(p.phases):][:len(p.phases)], buffers: values[i*buffers:][:buffers]}
		if err := d.Err(); err != nil {
			return nil, onDevice(d, err)
		}
		constants, err := g.Engine.Constants(ctx, p.Planned, d)
		for j := 0; j < len(p.phases) && err == nil; j++ {
			r.kernels[j], err = g.Engine.Compile(ctx, p.phases[j].kernels, d)
		}
		if err != nil {
			return nil, onDevice(d, err)
		}
		copy(r.buffers[p.Plan.Inputs-len(constants):], constants)
		c.replicas[i] = r
	}
	for j := range p.phases {
		for _, body := range slices.Concat(p.phases[j].bodies...) {
			nested, err := body.Prepare(ctx, g)
			if err != nil {
				return nil, err
			} else if c.bodies == nil {
				c.bodies = make(map[*Program]*Call)
			}
			c.bodies[body] = nested
		}
	}
	return c, nil
}

// Explain describes the first replica's kernels, with the exchanges between them.
func (c *Call) Explain() string {
	size, _ := c.Transport.Replicas()
	return fmt.Sprintf("%d replicas on %v\n%s", size, c.Devices, c.explainPhases())
}

func (c *Call) explainPhases() string {
	var text strings.Builder
	for i, phase := range c.program.phases {
		if len(phase.Plan.Steps) > 0 {
			text.WriteString(c.replicas[0].kernels[i].Explain())
		}
		for _, step := range phase.Exchanges {
			l := step.Operands[0].Layout
			fmt.Fprintf(&text, "exchange: %s of %v%v, %s\n", step.Origins[0].Name, l.Type, l.Shape, fault.Bytes(l.Bytes()))
		}
		for j, step := range phase.Lockstep {
			fmt.Fprintf(&text, "%s: %v, with all replicas in lockstep\n", step.Origins[0].Name, step.Control)
			for side, body := range phase.bodies[j] {
				if side > 0 {
					text.WriteString("or else:\n")
				}
				for line := range strings.Lines(c.bodies[body].explainPhases()) {
					text.WriteString("    " + line)
				}
			}
		}
	}
	return text.String()
}
