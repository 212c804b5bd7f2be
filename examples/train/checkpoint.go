package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/tree"
)

// checkpoint is what a run saves. The file's members are w1, b1, w2, b2 and steps.
type checkpoint struct {
	network
	Steps *weft.Array
}

// save replaces the checkpoint at once or not at all, so it may be killed at any time.
func save(ctx context.Context, path string, s state) error {
	named, err := tree.ToMap(checkpoint{s.Params, s.Steps})
	if err != nil {
		return err
	}
	return arrayio.SaveAll(ctx, path, named)
}

// resume gives every device the checkpoint's state, or the fresh one if there is none.
// Only rank 0 reads the file, so the other machines need not see it.
func resume(ctx context.Context, group *weft.Group, path string, s state) (state, error) {
	if group.First() == 0 {
		if saved, err := arrayio.LoadAll(ctx, s.Steps.Runtime(), path); err == nil {
			c, err := tree.FromMap(checkpoint{s.Params, s.Steps}, saved)
			if err != nil {
				return s, fmt.Errorf("%s is not a checkpoint of this network: %w", path, err)
			}
			s.Params, s.Steps = c.network, c.Steps
			log.Printf("resuming after step %v", s.Steps)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return s, err
		}
	}
	leaves, err := weft.PMap(group, broadcast, weft.InAxes(weft.NoAxis), weft.OutAxes(weft.NoAxis)).Call(ctx, tree.Flatten(s)...)
	return tree.Unflatten(s, leaves), err
}

func broadcast(ax weft.Axis, in ...*weft.Array) []*weft.Array {
	return tree.Map(func(x ...*weft.Array) *weft.Array { return ax.Broadcast(x[0], 0) }, in)
}
