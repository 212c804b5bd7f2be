package weft

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/collective"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/fault"
)

// NoAxis stands for an array that each replica of a [PMap], each call of a [Split] or each member of a [VMap] has whole.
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

// sharding is how an array is spread over a group.
type sharding struct {
	group *Group
	axis  int      // or NoAxis, if each part is the whole
	parts []*Array // by replica
	freed atomic.Bool
	stamp uint64 // if not 0, an ID that all the group's processes give this replicated result
}

// adopt returns the array that takes over a value on each device, all of one layout.
// Whole is the layout of all the parts together, from [collective.Group.Joined].
func (g *Group) adopt(values []exec.Value, axis int, whole *layout.Layout) *Array {
	both := &struct { // one allocation for the two
		Array
		sharding
	}{sharding: sharding{group: g, axis: axis, parts: make([]*Array, len(values))}}
	for i, v := range values {
		both.parts[i] = g.home.shared.home(g.group.Devices[i]).adopt(v)
	}
	x := &both.Array
	x.rt, x.layout, x.shards = g.home, whole, &both.sharding
	return x
}

// Shards returns the part of x that is on each device of its group, without the
// axis that it is sharded along. Those of a replicated array are its copies, and an
// array on one device is its own only shard.
func (x *Array) Shards() []*Array {
	if x.flaw() != nil || x.owner().shards == nil {
		return []*Array{x.again("shards")}
	}
	parts := slices.Clone(x.owner().shards.parts)
	for i, part := range parts {
		parts[i] = part.again("shards")
	}
	return parts
}

// stamp returns the ID that x has in every process of its group, or 0. Processes compare it in place of x's elements.
func (x *Array) stamp() uint64 {
	if s := x.owner().shards; s != nil {
		return s.stamp
	}
	return 0
}

func (s *sharding) free() {
	s.freed.Store(true)
	for _, part := range s.parts {
		part.Free()
	}
}

// holdEach yields each part's value, which the caller must release.
func (s *sharding) holdEach(yield func(replica int, v exec.Value)) error {
	for i, part := range s.parts {
		v, err := part.hold()
		if err != nil {
			return err
		}
		yield(i, v)
	}
	return nil
}

// gather is hold for an array that is spread over a group. It keeps no copy, so each use gathers again.
func (x *Array) gather() (exec.Value, error) {
	s := x.shards
	if s.axis == NoAxis {
		return s.parts[0].hold()
	}
	values := make([]exec.Value, len(s.parts))
	defer exec.ReleaseAll(values)
	if err := s.holdEach(func(i int, v exec.Value) { values[i] = v }); err != nil {
		return exec.Value{}, err
	}
	return s.group.local.Gather(context.Background(), values, s.axis)
}

// withParts is [Array.with], except that it gives use a sharded array's parts one by one and gathers nothing.
func (x *Array) withParts(ctx context.Context, op string, use func(exec.Value) error) error {
	if x.flaw() != nil || x.owner().shards == nil {
		return x.with(ctx, op, use)
	}
	for _, part := range x.owner().shards.parts {
		if err := part.with(ctx, op, use); err != nil {
			return err
		}
	}
	return nil
}
