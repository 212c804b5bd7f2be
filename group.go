package weft

import (
	"context"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/collective"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/fault"
)

// NoAxis stands for an array that each replica of a [PMap], or each call of a [Split], has whole.
const NoAxis = graph.NoAxis

// Group is the devices that [PMap] runs on, one for each replica. It is safe for concurrent use.
type Group struct {
	home  *Runtime // on the first device
	group collective.Group
	local *collective.Local
}

// Group returns the group of some of the runtime's devices, in order. They may be of any drivers.
func (rt *Runtime) Group(devices ...*Device) (*Group, error) {
	g, err := rt.localGroup(devices)
	return g, blame("group", err)
}

func (rt *Runtime) localGroup(devices []*Device) (*Group, error) {
	err := rt.check()
	if err == nil && len(devices) == 0 {
		err = fault.New(fault.Argument, "a group needs at least one device")
	}
	for i := 0; i < len(devices) && err == nil; i++ {
		if err = rt.shared.checkDevice(devices[i]); err == nil && slices.Contains(devices[:i], devices[i]) {
			err = fault.New(fault.Argument, "%v is given twice", devices[i])
		}
	}
	if err != nil {
		return nil, err
	}
	local := &collective.Local{Engine: rt.shared.engine, Devices: slices.Clone(devices)}
	return &Group{rt.shared.home(devices[0]), collective.Group{Engine: local.Engine, Devices: local.Devices, Transport: local}, local}, nil
}

var errNoGroup = fault.New(fault.Argument, "the group is nil, or did not come from a runtime")

func (g *Group) exists() bool { return g != nil && g.home != nil }

// Devices returns the group's devices in this process.
func (g *Group) Devices() []*Device {
	if !g.exists() {
		return nil
	}
	return slices.Clone(g.group.Devices)
}

// First returns the index of the first replica in this process. The others follow
// it, in the order of [Group.Devices]. It is 0 unless the group came from package mpi.
func (g *Group) First() int {
	if !g.exists() {
		return 0
	}
	_, first := g.group.Transport.Replicas()
	return first
}

// Size returns the number of replicas, in all processes.
func (g *Group) Size() int {
	if !g.exists() {
		return 0
	}
	size, _ := g.group.Transport.Replicas()
	return size
}

// Shard returns x with each position along an axis on one of the group's devices,
// so that a [PMap] over that axis need not move it. The axis must have their number
// as its length; see [Group.Batch]. Each part has storage of its own, which it can donate.
func (g *Group) Shard(x *Array, axis int) *Array { return g.spread("shard", x, axis) }

// Replicate returns x with a copy on each of the group's devices.
func (g *Group) Replicate(x *Array) *Array { return g.spread("replicate", x, NoAxis) }

func (g *Group) spread(op string, x *Array, axis int) *Array {
	if err := x.flaw(); err != nil || !g.exists() {
		return x.fail(op, errNoGroup)
	}
	axis, err := g.checkAxis(x, axis)
	parts := make([]exec.Value, len(g.group.Devices))
	if err == nil {
		err = g.distribute(context.Background(), x, axis, func(i int, v exec.Value) { parts[i] = v })
	}
	for i := 0; i < len(parts) && err == nil; i++ {
		if v := parts[i]; v.Buffer.Size() > v.Layout.Bytes() { // a view, which would keep all of x alive
			parts[i], err = g.group.Engine.Densify(context.Background(), v)
			v.Release()
		}
	}
	if err == nil {
		_, err = g.home.shared.consume([]*Array{x})
	}
	if err != nil {
		exec.ReleaseAll(parts)
		return x.fail(op, err)
	}
	return g.adopt(parts, axis, g.group.Joined(parts[0].Layout, axis))
}

// Batch reshapes the rows of x into a batch for each of the group's devices, along
// a new first axis. If they do not divide evenly it adds rows of zeros at the end.
// The mask has the first two axes of that, and is true for the rows that are real.
func (g *Group) Batch(x *Array) (batches, mask *Array) {
	n, rows := len(g.Devices()), x.Dim(0)
	if n == 0 {
		x = x.fail("batch", errNoGroup)
	} else if x.Rank() == 0 {
		x = x.fail("batch", fault.New(fault.Shape, "an array with no axes has no rows"))
	}
	if err := x.flaw(); err != nil {
		return failed("batch", err), failed("batch", err)
	}
	each, widths := (rows+n-1)/n, make([][2]int, x.Rank())
	widths[0][1] = n*each - rows
	padded, positions := x.Pad(PadConfig{Widths: widths}), x.rt.Arange(Int64, n*each)
	real := positions.Less(rows)
	for _, temporary := range []*Array{padded, positions, real} {
		defer temporary.Free()
	}
	return padded.Reshape(slices.Replace(x.Shape(), 0, 1, n, each)...), real.Reshape(n, each)
}

// checkAxis returns an axis of x that can be mapped over the group, counted from the start, or NoAxis.
func (g *Group) checkAxis(x *Array, axis int) (_ int, err error) {
	if x.rt.shared != g.home.shared {
		return 0, errOtherRuntime
	}
	if axis == NoAxis {
		return axis, nil
	}
	shape := x.layout.Shape
	if len(shape) == 0 {
		return 0, fault.New(fault.Shape, "an array with no axes cannot be shared out along axis %d; NoAxis gives every replica the whole", axis)
	}
	if axis, err = layout.Axis(axis, len(shape)); err == nil && shape[axis] != len(g.group.Devices) {
		err = fault.New(fault.Shape, "axis %d of shape %v must have length %d, one for each of the devices %v; Group.Batch makes such an axis",
			axis, shape, len(g.group.Devices), g.group.Devices)
	}
	return axis, err
}

// distribute yields each replica's part of x, on its device. They have one layout.
func (g *Group) distribute(ctx context.Context, x *Array, axis int, yield func(replica int, v exec.Value)) error {
	if s := x.owner().shards; s != nil && s.axis == axis && slices.Equal(s.group.group.Devices, g.group.Devices) {
		return s.holdEach(yield)
	}
	whole, err := x.hold()
	if err != nil {
		return err
	}
	defer whole.Release()
	for i, d := range g.group.Devices {
		part := whole
		if axis != NoAxis {
			part = whole.View(layout.Pick(whole.Layout.Shape, axis, i))
		}
		if part.Layout.Dense && part.Buffer.Device() == d {
			part = part.Again()
		} else if part, err = g.group.Engine.Transfer(ctx, part, exec.Target{Device: d}); err != nil {
			return err
		}
		yield(i, part)
	}
	return nil
}
