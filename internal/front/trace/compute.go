package trace

import (
	"context"

	"github.com/weft/weft/internal/ir/graph"
)

// Value returns the stored array that d stands for, which stays d's. The first call computes
// it, together with the pending steps that it needs, as one program. A failure is for good.
func (d *Deferred[A]) Value() (A, error) { return d.store(fuseSteps) }

// method is a way to compute a pending expression.
type method bool

const (
	fuseSteps method = true  // as one program
	eachStep  method = false // as eager ops would
)

func (d *Deferred[A]) store(m method) (value A, err error) {
	s := d.step
	s.mu.Lock()
	defer s.mu.Unlock()
	if d.holders == 0 {
		return value, ErrFreed
	}
	s.compute(m)
	return d.value, s.err
}

// The methods below are called with the step's lock held.

// compute sets the step's results or its error, unless it is done.
func (s *step[A]) compute(m method) {
	if s.done {
		return
	}
	values, err := s.run(m)
	if err != nil {
		s.err = s.host.Blame(s.name, s.site, err)
	}
	for i, value := range values {
		if s.results[i].holders > 0 {
			s.results[i].value = value
		} else {
			s.host.Free(value)
		}
	}
	s.done = true
	s.dropOperands()
}

func (s *step[A]) run(m method) ([]A, error) {
	// On single values, kernels that are cached already beat compiling one for these numbers.
	const singleValue = 8
	if s.extent.largest <= singleValue {
		m = eachStep
	}
	if m == fuseSteps && !s.isView && s.hasPendingOperand() {
		if values, err := s.runFused(); err == nil {
			return values, nil
		}
		m = eachStep // to find the op that fails
	}
	if err := s.storeOperands(m); err != nil {
		return nil, err
	}
	if s.alone != nil {
		return s.alone(s.operands)
	}
	return s.runFused()
}

// runFused replays the step in a trace of its own, and runs that.
func (s *step[A]) runFused() ([]A, error) {
	t := &Trace[A]{host: s.host, ctx: context.Background(), graph: new(graph.Graph), reading: s}
	defer func() { freeAll(s.host, t.captured) }()
	outputs, err := t.inline(s)
	if err != nil {
		return nil, err
	}
	return s.host.Run(graph.Body{Graph: t.graph, Outputs: outputs}, t.captured)
}

func (s *step[A]) hasPendingOperand() bool {
	for _, x := range s.operands {
		if array, _ := s.host.Inspect(x); array.Deferred != nil && array.Deferred.IsPending() {
			return true
		}
	}
	return false
}

func (s *step[A]) storeOperands(m method) error {
	for _, x := range s.operands {
		if array, _ := s.host.Inspect(x); array.Deferred != nil {
			if _, err := array.Deferred.store(m); err != nil {
				return err
			}
		}
	}
	return nil
}
