package collective

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/run/exec"
)

// An exchange of up to packedSize bytes costs mostly latency, so several of them are packed
// into one.
const packedSize = 64 << 10

// exchange carries out the exchanges of a phase, which are independent of each other. It
// packs small ones of the same kind together.
func (r *run) exchange(steps []fuse.Step) error {
	done := make([]bool, len(steps))
	for i := range steps {
		packet := make([]*fuse.Step, 0, 4)
		for j := i; j < len(steps); j++ {
			if !done[j] && (j == i || len(packet) > 0 && !r.Transport.Direct() && canPack(&steps[i], &steps[j])) {
				packet, done[j] = append(packet, &steps[j]), true
			}
		}
		if len(packet) > 0 {
			if err := r.send(packet); err != nil {
				return err
			}
		}
	}
	return nil
}

// canPack reports whether two exchanges are small and of the same kind.
func canPack(a, b *fuse.Step) bool {
	x, y, c := a.Operands[0].Layout, b.Operands[0].Layout, a.Collective
	return x.Type == y.Type && max(x.Bytes(), y.Bytes()) <= packedSize &&
		c.Pattern == b.Collective.Pattern && c.Op == b.Collective.Op && slices.Equal(c.Sources, b.Collective.Sources)
}

// send carries out the exchanges of a packet as a single one.
func (r *run) send(packet []*fuse.Step) error {
	began, c := time.Now(), packet[0].Collective
	w, sent := &work{ctx: r.ctx, engine: r.Engine}, make([]exec.Value, len(r.replicas))
	defer func() { exec.ReleaseAll(w.made) }()
	for i, replica := range r.replicas {
		parts := make([]exec.Value, 0, 4)
		for _, step := range packet {
			parts = append(parts, operandOf(replica.buffers[step.Buffers[0]], step, 0))
		}
		sent[i] = w.pack(replica.device, c, parts)
	}
	if w.err != nil {
		return w.err
	}
	arrived, err := r.Transport.Exchange(r.ctx, c, sent)
	if _, hasDevice := errors.AsType[*replicaError](err); hasDevice {
		return err
	} else if err != nil {
		return fmt.Errorf("%s: %w", packet[0].Origins[0].Name, err)
	}
	defer exec.ReleaseAll(arrived)
	for i, v := range arrived {
		replica := &r.replicas[i]
		for j, part := range w.unpack(make([]exec.Value, 0, 4), replica.device, v, packet) {
			replica.buffers[packet[j].Buffers[1]] = part.Again()
		}
		access.HAL.Note(replica.device, event.Event{Kind: event.Collective, Name: packet[0].Origins[0].Name, Start: began, Bytes: sent[i].Layout.Bytes()})
	}
	return w.err
}

// pack joins dense arrays into one matrix, side by side. If the collective sends a
// different part to each replica, the matrix has a row for each replica. Otherwise it has
// one row. For an all-to-all of two replicas, shapes (2, 3) and (2, 5) give (2, 8).
func (w *work) pack(d *hal.Device, c *graph.Collective, parts []exec.Value) exec.Value {
	if len(parts) == 1 {
		return parts[0]
	}
	rows := 1
	if c.Pattern == graph.AllToAll || c.Pattern == graph.ReduceScatter {
		rows = parts[0].Layout.Shape[0]
	}
	for i, v := range parts {
		parts[i] = segment(v, 0, layout.Shape{rows, v.Layout.Size / rows})
	}
	return w.apply(d, ops.Concat.With(ops.AxisAttrs{Axis: 1}), parts)
}

// unpack undoes pack: it appends to parts each step's columns of the array that arrived. It
// returns nil after a failure.
func (w *work) unpack(parts []exec.Value, d *hal.Device, arrived exec.Value, packet []*fuse.Step) []exec.Value {
	if len(packet) == 1 {
		arrived.Layout = packet[0].Operands[1].Layout
		return append(parts, arrived)
	}
	width := arrived.Layout.Shape[len(arrived.Layout.Shape)-1]
	shape, start := layout.Shape{arrived.Layout.Size / width, width}, 0
	for _, step := range packet {
		l := step.Operands[1].Layout
		part := segment(arrived, 0, shape).View(layout.Stretch(shape, 1, start, l.Size/shape[0]))
		if start += l.Size / shape[0]; !part.Layout.Dense {
			part = w.apply(d, ops.Copy, []exec.Value{part})
		}
		if w.err != nil {
			return nil
		}
		part.Layout = l
		parts = append(parts, part)
	}
	return parts
}
