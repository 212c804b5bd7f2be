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
	Steps *weft.Array // how many are behind the network
}

func checkpointOf(net network, steps int) checkpoint {
	return checkpoint{net, net.W1.Runtime().Scalar(weft.Int64, steps)}
}

// save replaces the checkpoint at once or not at all, so it may be killed at any time.
func save(ctx context.Context, path string, net network, steps int) error {
	named, err := tree.ToMap(checkpointOf(net, steps))
	if err != nil {
		return err
	}
	return arrayio.SaveAll(ctx, path, named)
}

// resume gives every device the checkpoint's network, or the fresh one if there is none.
// Only rank 0 reads the file, so the other machines need not see it.
func resume(ctx context.Context, group *weft.Group, path string, fresh network) (net network, steps int, err error) {
	state := checkpointOf(fresh, 0)
	if group.First() == 0 {
		if state, err = restore(ctx, path, state); err != nil {
			return network{}, 0, err
		}
	}
	shared, err := weft.PMap(group, broadcast, weft.InAxes(weft.NoAxis), weft.OutAxes(weft.NoAxis)).Call(ctx, tree.Flatten(state)...)
	if err != nil {
		return network{}, 0, err
	}
	state = tree.Unflatten(state, shared)
	done, err := weft.Item[int64](state.Steps)
	return state.network, int(done), err
}

// restore returns the checkpoint in a file, or the fresh one if there is no file.
func restore(ctx context.Context, path string, fresh checkpoint) (checkpoint, error) {
	saved, err := arrayio.LoadAll(ctx, fresh.Steps.Runtime(), path)
	if errors.Is(err, fs.ErrNotExist) {
		return fresh, nil
	} else if err != nil {
		return checkpoint{}, err
	}
	state, err := tree.FromMap(fresh, saved)
	if err != nil {
		return checkpoint{}, fmt.Errorf("%s is not a checkpoint of this network: %w", path, err)
	}
	log.Printf("resuming after step %v", state.Steps)
	return state, nil
}

func broadcast(ax weft.Axis, in ...*weft.Array) []*weft.Array {
	return tree.Map(func(x ...*weft.Array) *weft.Array { return ax.Broadcast(x[0], 0) }, in)
}
