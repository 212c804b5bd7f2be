package exec

import (
	"context"
	"sync/atomic"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/sys/fault"
)

// Portable is a plan with its programs for the devices that it has run on.
type Portable struct {
	Plan *fuse.Plan

	// Constants are the plan's last inputs. They stay held until the plan is collected.
	Constants []Value

	// Keys is how many random keys each run takes. Their words are the plan's parameters.
	Keys int

	residents PerDevice[*resident]
}

// resident is what a plan has on one device.
type resident struct {
	constants []Value
	program   atomic.Pointer[Program] // for the policy that it last ran under
}

// Program returns p's program for d. The first time, it compiles that and copies
// the constants to d. It compiles it again after the policy has changed.
func (e *Engine) Program(ctx context.Context, p *Portable, d *hal.Device) (*Program, error) {
	r, err := e.resident(ctx, p, d)
	if err != nil {
		return nil, err
	}
	program, policy := r.program.Load(), e.policy.Load()
	if program == nil || program.policy != policy {
		// A tuner's trials may fail, and that is no failure of the caller's work.
		if program, err = compile(event.Follow(ctx, nil), p.Plan, r.constants, d, policy); err == nil {
			r.program.Store(program)
		}
	}
	return program, err
}

// Constants returns p's constants on d, having checked that d can run p.
func (e *Engine) Constants(ctx context.Context, p *Portable, d *hal.Device) ([]Value, error) {
	r, err := e.resident(ctx, p, d)
	if err != nil {
		return nil, err
	}
	return r.constants, nil
}

func (e *Engine) resident(ctx context.Context, p *Portable, d *hal.Device) (*resident, error) {
	return p.residents.Load(d, func() (*resident, error) {
		if p.Plan.Err != nil {
			return nil, p.Plan.Err
		}
		if unmet := p.Unmet(d); unmet != nil {
			return nil, errLacks(d, unmet[0])
		}
		constants := make([]Value, len(p.Constants))
		for i, v := range p.Constants {
			var err error
			if constants[i] = v; v.Buffer.Device() != d {
				constants[i], err = e.mirror(ctx, v, d)
			}
			if err != nil {
				for j, copied := range constants[:i] {
					if copied.Buffer != p.Constants[j].Buffer {
						copied.Release()
					}
				}
				return nil, err
			}
		}
		return &resident{constants: constants}, nil
	})
}

// Unmet returns the plan's needs that d does not meet.
func (p *Portable) Unmet(d *hal.Device) (unmet []fuse.Need) {
	for _, need := range p.Plan.Needs {
		if need.Sort && !d.CanSort() || !need.Sort && !d.Supports(need.Type) {
			unmet = append(unmet, need)
		}
	}
	return unmet
}

// CheckType returns an error unless d supports t.
func CheckType(d *hal.Device, t dtype.DType) error {
	if d.Supports(t) {
		return nil
	}
	return errLacks(d, fuse.Need{Type: t})
}

func errLacks(d *hal.Device, need fuse.Need) error {
	var user string
	if need.Origin != nil {
		user = ", which " + need.Origin.Name + " needs"
	}
	if need.Sort {
		return fault.New(fault.Unsupported, "%v cannot sort%s; move the array to a CPU device with To", d, user)
	}
	instead := "Int32"
	if need.Type.IsFloat() {
		instead = "Float32"
	}
	return fault.New(fault.Unsupported, "%v has no %v%s; cast with AsType(%s)", d, need.Type, user, instead)
}

// Trace is a function as it was traced. Its last inputs and its parameters are
// as in a [Portable]. Whoever has one holds its constants.
type Trace struct {
	graph.Body
	Constants []Value
	Keys      int
	// Folds, unless nil, is where the traces of one function share what they compute from constants alone.
	Folds *Folds
}

// Folds holds the values that a function computes from constants alone. The zero value is ready for use.
type Folds struct{}

// Portable fuses the function. The result takes over the constants.
func (t Trace) Portable() *Portable {
	return &Portable{Plan: fuse.Fuse(t.Graph, t.Outputs), Constants: t.Constants, Keys: t.Keys}
}
