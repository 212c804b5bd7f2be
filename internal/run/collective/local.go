package collective

import (
	"context"
	"slices"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
)

// scatterSize is the bytes for each replica from which a reduction or a broadcast is shared out.
// Each device then sends and receives under twice the array, however many there are.
const scatterSize = 32 << 10

// Local is the transport among the devices of one process.
type Local struct {
	Engine  *exec.Engine
	Devices []*hal.Device
}

// Replicas implements Transport.
func (l *Local) Replicas() (size, first int) { return len(l.Devices), 0 }

// Begin implements Transport.
func (*Local) Begin(_ context.Context, intent Intent) (Turn, error) {
	return Turn{Alike: true}, intent.Err
}

// End implements Transport.
func (*Local) End(err error) error { return err }

// Direct implements Transport.
func (l *Local) Direct() bool {
	return !slices.ContainsFunc(l.Devices, func(d *hal.Device) bool { return !isCPU(d) })
}

func isCPU(d *hal.Device) bool { return d.Driver() == "cpu" }

// Exchange implements Transport.
func (l *Local) Exchange(ctx context.Context, c *graph.Collective, values []exec.Value) ([]exec.Value, error) {
	w := &work{ctx: ctx, engine: l.Engine}
	results, t, shape := make([]exec.Value, len(values)), values[0].Layout.Type, values[0].Layout.Shape
	// everywhere makes a value once for all the CPU devices, and once on each other.
	everywhere := func(make func(d *hal.Device) exec.Value) {
		cpu := slices.IndexFunc(l.Devices, isCPU)
		for i, d := range l.Devices {
			if isCPU(d) && i > cpu {
				results[i] = results[cpu]
			} else {
				results[i] = make(d)
			}
		}
	}
	n := len(values)
	large := values[0].Layout.Bytes() >= int64(n)*scatterSize && !l.Direct()
	switch c.Pattern {
	case graph.AllReduce:
		if !large {
			merged := w.merge(l.Devices[0], c.Op, t, values)
			everywhere(func(d *hal.Device) exec.Value { return w.reach(d, merged) })
			break
		}
		parts := make([]exec.Value, n)
		for i, d := range l.Devices {
			start, part := share(shape, i, n)
			parts[i] = w.merge(d, c.Op, t, stretches(values, start, part))
		}
		everywhere(func(d *hal.Device) exec.Value { return w.join(d, parts, shape) })
	case graph.ReduceScatter:
		for i, d := range l.Devices {
			results[i] = w.merge(d, c.Op, t, stretches(values, i*shape[1:].Size(), shape[1:]))
		}
	case graph.AllGather:
		everywhere(func(d *hal.Device) exec.Value { return w.join(d, values, slices.Concat(layout.Shape{n}, shape)) })
	case graph.AllToAll:
		for i, d := range l.Devices {
			results[i] = w.join(d, stretches(values, i*shape[1:].Size(), shape[1:]), shape)
		}
	case graph.Permute:
		if root, ok := broadcaster(c); ok && large && n > 2 {
			parts := make([]exec.Value, n)
			for i, d := range l.Devices {
				start, part := share(shape, i, n)
				parts[i] = w.reach(d, stretch(values[root], start, part))
			}
			everywhere(func(d *hal.Device) exec.Value {
				if reads(d, values[root]) {
					return values[root]
				}
				return w.join(d, parts, shape)
			})
			break
		}
		for i, d := range l.Devices {
			if source := c.Sources[i]; source != graph.NoSource {
				results[i] = w.reach(d, values[source])
			} else {
				results[i] = w.apply(d, ops.Zeros, values[i:i+1])
			}
		}
	}
	return w.finish(results)
}

// Gather returns the dense array on the first device that has the values along an axis.
func (l *Local) Gather(ctx context.Context, values []exec.Value, axis int) (exec.Value, error) {
	w := &work{ctx: ctx, engine: l.Engine}
	whole := w.apply(l.Devices[0], ops.Stack.With(ops.AxisAttrs{Axis: axis}), values)
	if w.err == nil && !whole.Layout.Dense {
		whole = w.apply(l.Devices[0], ops.Copy, []exec.Value{whole})
	}
	results, err := w.finish([]exec.Value{whole})
	if err != nil {
		return exec.Value{}, err
	}
	return results[0], nil
}

// broadcaster returns the source of a permutation in which every replica has the same.
func broadcaster(c *graph.Collective) (root int, ok bool) {
	return c.Sources[0], c.Sources[0] != graph.NoSource && slices.Min(c.Sources) == slices.Max(c.Sources)
}
