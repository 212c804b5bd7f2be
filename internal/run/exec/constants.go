package exec

import (
	"context"
	"slices"
	"sync"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/lower/fuse"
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
		return c.pack(ctx, f.Folds, plan.Plan, readers, computed)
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

// pack sets c's values for the constants that the function keeps packed. For each that
// the plan is to read from the copy, it returns the form. The others have nil.
func (c *constants) pack(ctx context.Context, f *Folds, plan *fuse.Plan, readers []*pack.Reader, computed []*folded) ([]*pack.Form, error) {
	forms, sharers := make([]*pack.Form, len(readers)), make(map[*Contents][]int)
	for i, v := range c.unpacked {
		if readers[i] != nil {
			readers[i].Offset += v.Offset // a packing's forms are of the whole buffer
		}
		sharers[ContentsOf(v.Buffer)] = append(sharers[ContentsOf(v.Buffer)], i)
	}
	needs, traffic := largestStep(plan), sync.OnceValue(func() int64 { return bytesRead(plan) })
	for first, v := range c.unpacked {
		contents := ContentsOf(v.Buffer)
		if sharers[contents][0] != first {
			continue
		}
		var own []*pack.Reader
		for _, i := range sharers[contents] {
			own = append(own, readers[i])
		}
		p, err := contents.packedFor(ctx, f, v, own, needs)
		if err != nil {
			return nil, err
		} else if p == nil {
			continue
		}
		c.packed = append(c.packed, p)
		for _, i := range sharers[contents] {
			standIn := contents.standInFor(c.unpacked[i])
			if j := readers[i].Choose(p.forms); j >= 0 {
				forms[i], c.values[i], c.unpacked[i] = &p.forms[j], p.values[j], standIn
				computed[i].replace(standIn, p)
			} else if computed[i] == nil && traffic() >= contents.size {
				// The plan needs the original, but need not hold it. It has the user's for as long as the
				// user does. After that each run rebuilds it, which takes about as long as the plan's own reading.
				c.values[i], c.unpacked[i] = standIn, standIn
			}
		}
	}
	return forms, nil
}

// largestStep returns the most bytes of results and intermediates that one step has.
func largestStep(plan *fuse.Plan) (most int64) {
	for _, step := range plan.Steps {
		var bytes int64
		for _, b := range step.Buffers {
			if b >= plan.Inputs {
				bytes += plan.Homes[b-plan.Inputs].Bytes()
			}
		}
		most = max(most, bytes)
	}
	return most
}

func bytesRead(plan *fuse.Plan) (total int64) {
	for step := range plan.All {
		if step.Kernel != nil {
			read, _ := step.Kernel.Traffic()
			total += read
		}
	}
	return total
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
