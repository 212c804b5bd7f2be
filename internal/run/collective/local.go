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

// scatterSize is the bytes per replica from which an all-reduce or a broadcast is done in
// parts, one on each device. Each device then sends and receives less than twice the array,
// however many devices there are.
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

// Vote implements Transport.
func (*Local) Vote(context.Context, bool) (unanimous bool, err error) { return true, nil }

// Direct implements Transport.
func (l *Local) Direct() bool {
	return !slices.ContainsFunc(l.Devices, func(d *hal.Device) bool { return !isCPU(d) })
}

func isCPU(d *hal.Device) bool { return d.Driver() == "cpu" }

// Exchange implements Transport.
func (l *Local) Exchange(ctx context.Context, c *graph.Collective, values []exec.Value) ([]exec.Value, error) {
	w := &work{ctx: ctx, engine: l.Engine}
	results, t, shape := make([]exec.Value, len(values)), values[0].Layout.Type, values[0].Layout.Shape
	// toEachReplica sets every result. The CPU devices can share one value, so it makes just
	// one for them.
	toEachReplica := func(make func(d *hal.Device) exec.Value) {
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
			toEachReplica(func(d *hal.Device) exec.Value { return w.moveTo(d, merged) })
			break
		}
		parts := make([]exec.Value, n)
		for i, d := range l.Devices {
			start, part := evenPart(shape, i, n)
			parts[i] = w.merge(d, c.Op, t, segments(values, start, part))
		}
		toEachReplica(func(d *hal.Device) exec.Value { return w.join(d, parts, shape) })
	case graph.ReduceScatter:
		for i, d := range l.Devices {
			results[i] = w.merge(d, c.Op, t, segments(values, i*shape[1:].Size(), shape[1:]))
		}
	case graph.AllGather:
		toEachReplica(func(d *hal.Device) exec.Value { return w.join(d, values, slices.Concat(layout.Shape{n}, shape)) })
	case graph.AllToAll:
		for i, d := range l.Devices {
			results[i] = w.join(d, segments(values, i*shape[1:].Size(), shape[1:]), shape)
		}
	case graph.Permute:
		if root, ok := broadcastRoot(c); ok && large && n > 2 {
			parts := make([]exec.Value, n)
			for i, d := range l.Devices {
				start, part := evenPart(shape, i, n)
				parts[i] = w.moveTo(d, segment(values[root], start, part))
			}
			toEachReplica(func(d *hal.Device) exec.Value {
				if canRead(d, values[root]) {
					return values[root]
				}
				return w.join(d, parts, shape)
			})
			break
		}
		for i, d := range l.Devices {
			if source := c.Sources[i]; source != graph.NoSource {
				results[i] = w.moveTo(d, values[source])
			} else {
				results[i] = w.apply(d, ops.Zeros, values[i:i+1])
			}
		}
	}
	return w.finish(results)
}

// Gather stacks the values along an axis, into a dense array on the first device.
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

// broadcastRoot reports whether a permutation is a broadcast, in which all replicas have
// the same source, and returns that source.
func broadcastRoot(c *graph.Collective) (root int, ok bool) {
	return c.Sources[0], c.Sources[0] != graph.NoSource && slices.Min(c.Sources) == slices.Max(c.Sources)
}
