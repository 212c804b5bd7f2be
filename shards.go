package weft

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
)

// sharding is how an array is spread over a group.
type sharding struct {
	group *Group
	axis  int      // or NoAxis, if each part is the whole
	parts []*Array // by replica
	freed atomic.Bool
	stamp uint64 // if not 0, it names a replicated result in every process of its group
}

// adopt returns the array that takes over a value on each device, all of one layout.
// That of the whole is given by [collective.Group.Joined].
func (g *Group) adopt(values []exec.Value, axis int, whole *layout.Layout) *Array {
	both := &struct {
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

// stamp returns the name that x has in every process of its group, or 0.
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

// withParts is with for a use that can take an array's shards one by one.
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
