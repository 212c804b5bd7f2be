package exec

import (
	"context"
	"slices"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/lower/pack"
	"github.com/weft/weft/internal/lower/pipeline"
)

// constants are the last inputs of a plan. It has a hold on each, which the collector ends.
type constants struct {
	// values are as the plan reads them, on whichever devices they are. Each run restores those that are stand-ins.
	values []Value
	// unpacked has the same values as the plan's graph would read them, with a stand-in for each that is packed.
	unpacked []Value

	// These stay reachable, so that other traces find them.
	folded  []*folded
	packed  []*packed
	sources []*hal.Buffer // see [Trace.sourcesToKeep]
}

// constants finds or computes the constants of f's plan, and finishes that plan.
func (e *Engine) constants(ctx context.Context, f Trace, plan *pipeline.Result) (*constants, error) {
	c := new(constants)
	if len(f.Constants) == 0 {
		return c, plan.Pack(ctx, nil)
	}
	if f.Folds == nil {
		f.Folds = new(Folds)
	}
	if err := f.Folds.lock.acquire(ctx); err != nil {
		return nil, err
	}
	defer f.Folds.lock.release()
	computed, err := e.findConstants(ctx, f, plan.Constants, c)
	if err != nil {
		return nil, err
	}
	c.values = make([]Value, len(c.unpacked))
	err = plan.Pack(ctx, func(readers []*pack.Reader) ([]*pack.Form, error) {
		return c.pack(ctx, f, plan.Plan, readers, computed)
	})
	if err != nil {
		return nil, err
	}
	for i, v := range c.values {
		if v.Buffer != nil {
			v.Again()
		} else if c.values[i], err = c.unpacked[i].restore(ctx); err != nil {
			ReleaseAll(c.values[:i])
			return nil, err
		} else {
			c.unpacked[i] = c.values[i]
		}
	}
	c.sources, f.Folds.latest = f.sourcesToKeep(plan.Constants), c
	return c, nil
}

// findConstants sets c's unpacked values, which it does not hold, to those of some nodes. Those are f's constants or
// depend on them alone. It returns the folded value of each node, or nil for one of f's own constants.
func (e *Engine) findConstants(ctx context.Context, f Trace, nodes []*graph.Node, c *constants) (computed []*folded, err error) {
	if err := f.Folds.CloseOver(f.Constants...); err != nil {
		return nil, err
	}
	if c.folded, err = e.fold(ctx, f, slices.DeleteFunc(slices.Clone(nodes), func(n *graph.Node) bool { return n.Kind == graph.Input })); err != nil {
		return nil, err
	}
	computed, next := make([]*folded, len(nodes)), c.folded
	for i, n := range nodes {
		if n.Kind == graph.Input {
			c.unpacked = append(c.unpacked, f.constant(n))
		} else {
			computed[i], next = next[0], next[1:]
			c.unpacked = append(c.unpacked, computed[i].Value)
		}
	}
	return computed, f.Folds.CloseOver(c.unpacked...)
}

// sourcesToKeep holds those of t's constants which its plan, given the nodes that it takes, does not read, but from which
// a trace for other shapes is likely to compute something else. Those are small arrays, such as the frequencies
// of a rotary embedding, and ones of which t reads only a part, such as a table of positions.
func (t Trace) sourcesToKeep(taken []*graph.Node) (kept []*hal.Buffer) {
	const smallBytes, tableBytes = 64 << 10, 64 << 20
	seen := make(map[*Contents]int64)
	for _, v := range t.Constants {
		seen[ContentsOf(v.Buffer)] += v.Layout.Bytes()
	}
	for _, n := range taken {
		if n.Kind == graph.Input {
			delete(seen, ContentsOf(t.constant(n).Buffer))
		}
	}
	for c, bytes := range seen {
		if c.size <= smallBytes || bytes < c.size && c.size <= tableBytes {
			if b := c.holdOriginal(); b != nil {
				kept = append(kept, b)
			}
		}
	}
	return kept
}
