package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/lang"
	"github.com/weft/weft/onnx"
)

// callOnGroup gives each of the group's devices an equal share of the rows, and joins their results.
func (m *modelJob) callOnGroup(c *runCommand, rt *weft.Runtime, model *onnx.Model, values lang.Inputs) ([]lang.Result, error) {
	ctx, g, sharded := c.Context(), c.group.group, c.group.shard
	if !c.Flags().Changed("shard") {
		sharded = likeFirst(m.batched(), values)
	}
	j, err := m.newRowJob(ctx, rt, model, values, "shard", firstAxes(sharded))
	if err != nil {
		return nil, err
	} else if j.rows < g.Size() {
		return nil, fmt.Errorf("cannot shard %s among %d devices", counted(j.rows, "row"), g.Size())
	}
	share := (j.rows + g.Size() - 1) / g.Size()
	joins, err := j.checkShares(ctx, rt, share)
	if err != nil {
		return nil, err
	}
	shares := make([]*weft.Array, len(j.sources))
	for i, source := range j.sources {
		if shares[i], err = deal(ctx, rt, g, source, share); err != nil {
			return nil, err
		}
	}
	program := weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) []*weft.Array {
		out := j.apply(in...)
		for i, x := range out {
			if x.DType() != 0 { // or else it carries an error
				length := x.Dim(joins[i]) / share * j.rows // without the copies that deal added
				out[i] = ax.AllGather(x, joins[i]).Slice(append(slices.Repeat([]weft.Index{weft.All()}, joins[i]), weft.Until(length))...)
			}
		}
		return out
	}, weft.OutAxes(weft.NoAxis))
	if err := c.printPlan(func() (string, error) { return program.Explain(ctx, shares...) }); err != nil {
		return nil, err
	}
	arrays, err := program.Call(ctx, shares...)
	return m.named(arrays), err
}

// checkShares makes the check for chunks as long as a share. Explain runs nothing, so its arguments need only have the shapes.
func (j *rowJob) checkShares(ctx context.Context, rt *weft.Runtime, share int) (joins []int, err error) {
	args := make([]*weft.Array, len(j.sources))
	for i, source := range j.sources {
		args[i] = rt.Zeros(source.DType()).BroadcastTo(source.Shape()...)
	}
	return j.checked(rt, weft.SplitConfig{ChunkSize: share}, func(p *weft.Program) error {
		_, err := p.Explain(ctx, args...)
		return err
	})
}

// deal reads this process's shares of a source, along a new first axis. Copies of the last row fill any that are short.
func deal(ctx context.Context, rt *weft.Runtime, g *weft.Group, source weft.Source, share int) (*weft.Array, error) {
	shape, devices := source.Shape(), len(g.Devices())
	start := min(g.First()*share, shape[0]-1)
	x, err := source.Chunk(ctx, rt, 0, start, min(devices*share, shape[0]-start))
	if err != nil {
		return nil, err
	}
	defer x.Free()
	widths := make([][2]int, len(shape))
	widths[0][1] = devices*share - x.Dim(0)
	shares := x.Pad(weft.PadConfig{Widths: widths, Mode: weft.PadEdge}).Reshape(slices.Concat([]int{devices, share}, shape[1:])...)
	return shares, shares.Err()
}
