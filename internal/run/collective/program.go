package collective

import (
	"context"
	"fmt"
	"strings"
	"sync"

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
	identity func() identity
}

type phase struct {
	fuse.Phase
	kernels *exec.Planned
	heavy   bool  // its kernels take longer than starting a goroutine does
	copies  []int // see copiedFrom
}

// newProgram cuts a plan into phases. The signature describes the arguments and results. It
// appears in error messages, and is part of the program's identity.
func newProgram(whole *exec.Planned, keys int, signature string) *Program {
	const heavyWork = 1 << 19 // bytes and operations
	p := &Program{Planned: whole, Keys: keys, identity: sync.OnceValue(func() identity { return identify(whole.Plan, signature) })}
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
		p.phases = append(p.phases, phase{Phase: part, kernels: &exec.Planned{Plan: part.Plan}, heavy: work >= heavyWork})
	}
	last := &p.phases[len(p.phases)-1]
	last.copies = copiedFrom(last.Phase, whole.Plan.Inputs)
	return p
}

// Call is one run of a program on a group.
type Call struct {
	*Group
	program  *Program
	replicas []replica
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
	return c, nil
}

// Explain describes the first replica's kernels, with the exchanges between them.
func (c *Call) Explain() string {
	var text strings.Builder
	size, _ := c.Transport.Replicas()
	fmt.Fprintf(&text, "%d replicas on %v\n", size, c.Devices)
	for i, phase := range c.program.phases {
		if len(phase.Plan.Steps) > 0 {
			text.WriteString(c.replicas[0].kernels[i].Explain())
		}
		for _, step := range phase.Exchanges {
			l := step.Operands[0].Layout
			fmt.Fprintf(&text, "exchange: %s of %v%v, %s\n", step.Origins[0].Name, l.Type, l.Shape, fault.Bytes(l.Bytes()))
		}
	}
	return text.String()
}
