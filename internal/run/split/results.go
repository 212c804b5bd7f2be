package split

import (
	"context"
	"fmt"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/run/exec"
)

// Sink takes the part, from start on along an axis, of a result that has the given
// length along that axis. The part stays the caller's.
type Sink func(ctx context.Context, part exec.Value, axis, start, length int) error

// partial is a result so far.
type partial struct {
	values []exec.Value // the whole of one that is joined in memory, or a sum and what it has lost to rounding
	filled int          // of one that is joined: its length so far
}

func (c *Call) sink(slot int) Sink {
	if slot < len(c.Sinks) {
		return c.Sinks[slot]
	}
	return nil
}

// collect takes in the outputs of one of the calls of a run, which stay the caller's.
func (c *Call) collect(ctx context.Context, run int, outputs []exec.Value) error {
	l := c.loop
	for slot, axis := range l.Out {
		r, words := &c.results[slot], outputs[:l.Words(slot)]
		outputs = outputs[len(words):]
		if sink := c.sink(slot); sink != nil {
			if err := sink(ctx, words[0], axis, r.filled, l.Result(slot).Shape[axis]); err != nil {
				return fmt.Errorf("result %d: %w", slot, unrepeatable{err})
			}
		} else if axis == graph.NoAxis || l.Calls() == 1 {
			exec.ReleaseAll(r.values)
			r.values = r.values[:0]
			for _, v := range words {
				r.values = append(r.values, v.Again())
			}
		}
		if axis != graph.NoAxis {
			r.filled += l.Runs[run].Outputs[slot].Shape[axis]
		}
	}
	return nil
}

// unrepeatable marks a failure after which a chunk cannot be run again, as a sink may have had it.
type unrepeatable struct{ error }

func (u unrepeatable) Unwrap() error { return u.error }

// bind returns the sums so far, and the outputs of a step with the places that some are to be written to.
func (c *Call) bind(ctx context.Context) (carried, outputs []exec.Value, err error) {
	l := c.loop
	for slot, axis := range l.Out {
		r, words := &c.results[slot], l.Words(slot)
		outputs = append(outputs, make([]exec.Value, words)...)
		if l.Calls() == 1 || c.sink(slot) != nil {
			continue
		}
		for len(r.values) < words {
			create := exec.Allocate
			if axis == graph.NoAxis {
				create = exec.Zeros
			}
			v, err := create(ctx, c.Device, l.Result(slot))
			if err != nil {
				return nil, nil, err
			}
			r.values = append(r.values, v)
		}
		if v := r.values[0]; axis == graph.NoAxis {
			carried = append(carried, r.values...)
		} else if v.Layout.Size > 0 {
			outputs[len(outputs)-1] = exec.Value{Buffer: v.Buffer, Offset: int64(r.filled) * v.Layout.Strides[axis]}
		}
	}
	return carried, outputs, nil
}

// Results returns how many results there are, once the call is planned.
func (c *Call) Results() int { return len(c.results) }

// Result returns one that has no sink, which stays the call's, and the type that it is to be cast to.
func (c *Call) Result(slot int) (exec.Value, dtype.DType) {
	return c.results[slot].values[0], c.loop.Types[slot]
}

func (c *Call) releaseResults() {
	for _, r := range c.results {
		exec.ReleaseAll(r.values)
	}
}
