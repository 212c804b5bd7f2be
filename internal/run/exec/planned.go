package exec

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/lower/fuse"
)

// Planned is a function as kernels for one target, with its programs for the devices that it has run on.
type Planned struct {
	Plan *fuse.Plan

	constants constants
	residents PerDevice[*resident]
}

// resident is what a plan has on one device.
type resident struct {
	constants []Value
	program   atomic.Pointer[Program] // for the policy that it last ran under
}

// Compile returns p's program for d, which must support everything that p's target does.
func (e *Engine) Compile(ctx context.Context, p *Planned, d *hal.Device) (*Program, error) {
	r, err := e.resident(ctx, p, d)
	if err != nil {
		return nil, err
	}
	program, policy := r.program.Load(), e.policy.Load()
	if program == nil || program.policy != policy {
		defer e.CompileTime.Stop(time.Now())
		// A tuner's trials may fail, and that is no failure of the caller's work.
		if program, err = compile(event.Follow(ctx, nil), p.Plan, r.constants, d, policy); err == nil {
			r.program.Store(program)
			e.Compiles.Add(1)
		}
	}
	return program, err
}

// Constants returns p's constants on d.
func (e *Engine) Constants(ctx context.Context, p *Planned, d *hal.Device) ([]Value, error) {
	r, err := e.resident(ctx, p, d)
	if err != nil {
		return nil, err
	}
	return r.constants, nil
}

func (e *Engine) resident(ctx context.Context, p *Planned, d *hal.Device) (*resident, error) {
	if r, ok := p.residents.Get(d); ok {
		return r, nil
	}
	return p.residents.LoadContext(ctx, d, func() (*resident, error) {
		constants, _, err := e.mirrorAll(ctx, p.constants.values, d)
		return &resident{constants: constants}, err
	})
}

// mirrorAll returns the values on d, and those of them that are new copies.
func (e *Engine) mirrorAll(ctx context.Context, values []Value, d *hal.Device) (mirrored, copies []Value, err error) {
	for _, v := range values {
		if v.Buffer.Device() != d {
			var original Value
			if original, err = v.restore(ctx); err == nil {
				v, err = e.mirror(ctx, original, d)
				original.Release()
			}
			if err != nil {
				ReleaseAll(copies)
				return nil, nil, err
			}
			copies = append(copies, v)
		}
		mirrored = append(mirrored, v)
	}
	return mirrored, copies, nil
}
