package split

import (
	"context"
	"fmt"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/run/exec"
)

// Sink receives one part of a result. The part begins at start along axis, and the whole
// result has the given length along that axis. The caller still owns the part.
type Sink func(ctx context.Context, part exec.Value, axis, start, length int) error

// partial is a result while it is being put together.
type partial struct {
	values []exec.Value // the whole array of a concatenation, or a running sum and its compensation term
	filled int          // how much of a concatenation has been written, along its axis
}

func (c *Call) sink(slot int) Sink {
	if slot < len(c.Sinks) {
		return c.Sinks[slot]
	}
	return nil
}

// collect passes the outputs of one chunk to their sinks, or keeps them as the results so
// far. The caller still owns the outputs.
func (c *Call) collect(ctx context.Context, run int, outputs []exec.Value) error {
	l := c.loop
	for slot, axis := range l.Out {
		r, words := &c.results[slot], outputs[:l.words(slot)]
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

// unrepeatable marks a failure after which a chunk must not be retried, since a sink may
// already have received it.
type unrepeatable struct{ error }

func (u unrepeatable) Unwrap() error { return u.error }

// bind prepares a step. Carried is the running sums, which the step takes as inputs.
// Outputs has a slot for each output. That of a concatenated result points into the whole
// array, so that the step writes there directly.
func (c *Call) bind(ctx context.Context) (carried, outputs []exec.Value, err error) {
	l := c.loop
	for slot, axis := range l.Out {
		r, words := &c.results[slot], l.words(slot)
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

// Result returns a result that has no sink, and the type that the caller must cast it to.
// The call still owns the value.
func (c *Call) Result(slot int) (exec.Value, dtype.DType) {
	return c.results[slot].values[0], c.loop.Types[slot]
}

func (c *Call) releaseResults() {
	for _, r := range c.results {
		exec.ReleaseAll(r.values)
	}
}
