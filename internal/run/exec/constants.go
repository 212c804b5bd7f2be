package exec

import (
	"context"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/lower/pack"
	"github.com/weft/weft/internal/lower/pipeline"
)

// constants are the last inputs of a plan. It has a hold on each, which the collector ends.
type constants struct {
	values []Value // as the plan reads them, on whichever devices they are
	// unpacked has the same values as the plan's graph would read them, with a stand-in for each that is packed.
	unpacked []Value

	// These stay reachable, so that other traces find them.
	folded []*folded
	packed []*packed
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
	sources, err := e.findConstants(ctx, f, plan.Constants, c)
	if err != nil {
		return nil, err
	}
	c.values = make([]Value, len(c.unpacked))
	err = plan.Pack(ctx, func(forms []*pack.Form) ([]bool, error) {
		isPacked := make([]bool, len(forms))
		return isPacked, e.packConstants(ctx, c.unpacked, forms, func(i int, p *packed) {
			v, key := c.unpacked[i], formOf(c.unpacked[i], forms[i]).Key()
			isPacked[i], *forms[i], c.packed = true, forms[i].From(p.forms[key]), append(c.packed, p)
			c.values[i], c.unpacked[i] = p.values[key], ContentsOf(v.Buffer).standInFor(v)
			if source := sources[i]; source != nil && source.packed == nil {
				source.Release()
				source.Value, source.packed = c.unpacked[i].Again(), p
			}
		})
	})
	for i := 0; i < len(c.values) && err == nil; i++ {
		if c.values[i].Buffer == nil {
			c.values[i], err = e.Restore(ctx, c.unpacked[i])
			c.unpacked[i] = c.values[i]
		} else {
			c.values[i].Again()
		}
	}
	if err != nil {
		return nil, err
	}
	f.Folds.latest = c
	return c, nil
}

// findConstants sets c's unpacked values, which it does not hold, to those of some nodes. Those are f's constants or
// depend on them alone. It returns the folded value of each node, or nil for one of f's own constants.
func (e *Engine) findConstants(ctx context.Context, f Trace, nodes []*graph.Node, c *constants) (sources []*folded, err error) {
	for _, v := range f.Constants {
		if err := f.Folds.closeOver(v); err != nil {
			return nil, err
		}
	}
	if c.folded, err = e.fold(ctx, f, slices.DeleteFunc(slices.Clone(nodes), func(n *graph.Node) bool { return n.Kind == graph.Input })); err != nil {
		return nil, err
	}
	sources, next := make([]*folded, len(nodes)), c.folded
	for i, n := range nodes {
		if n.Kind == graph.Input {
			c.unpacked = append(c.unpacked, f.constant(n))
			continue
		}
		sources[i], next = next[0], next[1:]
		c.unpacked = append(c.unpacked, sources[i].Value)
		if err := f.Folds.closeOver(sources[i].Value); err != nil {
			return nil, err
		}
	}
	return sources, nil
}
