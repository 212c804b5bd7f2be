package exec

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"weak"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/sys/meter"
)

// Folds holds the values that a function computes from constants alone, so that each is
// computed once for all its traces. A value lasts as long as some plan uses it. The
// zero Folds is ready for use.
type Folds struct {
	lock   lock
	values map[digest]weak.Pointer[folded]

	// serials numbers the constants' buffers, without keeping them from the collector.
	// An address would not do, as a later buffer may have it.
	serials map[weak.Pointer[hal.Buffer]]int
	last    int
}

// digest names a computation on particular arrays.
type digest [sha256.Size]byte

// folded is a value that was computed from constants. The collector frees it.
type folded struct{ Value }

// serial returns the number that stands for a constant's contents in digests.
func (f *Folds) serial(v Value) int {
	key := weak.Make(v.Buffer)
	if f.serials[key] == 0 {
		v.Again() // never released, so that no donation overwrites the contents
		f.last++
		f.serials[key] = f.last
	}
	return f.serials[key]
}

// sweep forgets what has been collected. It also makes the maps, the first time.
func (f *Folds) sweep() {
	if f.values == nil {
		f.values, f.serials = make(map[digest]weak.Pointer[folded]), make(map[weak.Pointer[hal.Buffer]]int)
	}
	maps.DeleteFunc(f.values, func(_ digest, p weak.Pointer[folded]) bool { return p.Value() == nil })
	maps.DeleteFunc(f.serials, func(p weak.Pointer[hal.Buffer], _ int) bool { return p.Value() == nil })
}

// constants returns a value for each of some nodes, which are f's constants or depend on
// those alone. It also returns what must stay reachable for other traces to find them.
func (e *Engine) constants(ctx context.Context, f Trace, nodes []*graph.Node) (values []Value, kept []*folded, err error) {
	computed := slices.DeleteFunc(slices.Clone(nodes), func(n *graph.Node) bool { return n.Kind == graph.Input })
	if len(computed) > 0 {
		if kept, err = e.fold(ctx, f, computed); err != nil {
			return nil, nil, err
		}
	}
	next := 0
	for _, n := range nodes {
		if n.Kind == graph.Input {
			values = append(values, f.constant(n))
		} else {
			values, next = append(values, kept[next].Value), next+1
		}
	}
	return values, kept, nil
}

// constant returns the value of one of the last inputs.
func (t Trace) constant(input *graph.Node) Value {
	return t.Constants[input.Slot()-len(t.Inputs)+len(t.Constants)]
}

// fold finds or computes each of the nodes.
func (e *Engine) fold(ctx context.Context, f Trace, nodes []*graph.Node) ([]*folded, error) {
	folds := f.Folds
	if folds == nil {
		folds = new(Folds)
	}
	if err := folds.lock.acquire(ctx); err != nil {
		return nil, err
	}
	defer folds.lock.release()
	folds.sweep()

	digests, found := folds.digests(f, nodes), make([]*folded, len(nodes))
	var missing []*graph.Node
	for i, n := range nodes {
		if found[i] = folds.values[digests[n]].Value(); found[i] == nil {
			missing = append(missing, n)
		}
	}
	if missing == nil {
		return found, nil
	}
	results, err := e.evaluate(ctx, f, missing)
	if err != nil {
		return nil, err
	}
	for i, n := range nodes {
		if found[i] == nil {
			found[i], results = &folded{results[0]}, results[1:]
			folds.values[digests[n]] = weak.Make(found[i])
		}
	}
	return found, nil
}

// digests returns one for each of the nodes. Those that share a sum of floats must be computed
// together, since another kernel might round it differently. So each one's digest covers the others.
func (f *Folds) digests(t Trace, nodes []*graph.Node) map[*graph.Node]digest {
	digests, live := make(map[*graph.Node]digest), graph.Body{Graph: t.Graph, Outputs: nodes}.Live()
	var key []byte
	groups := make(sumGroups)
	for _, n := range t.Nodes {
		if !live[n.ID] {
			continue
		}
		if n.Kind == graph.Input { // whose slot differs from trace to trace
			v := t.constant(n)
			key = fmt.Appendf(key[:0], "%c%d %d %s", graph.Input, f.serial(v), v.Offset, v.Layout.Key)
		} else {
			key = n.AppendKey(key[:0])
		}
		for _, arg := range n.Args {
			d := digests[arg]
			key = append(key, d[:]...)
		}
		digests[n] = sha256.Sum256(key)
		groups.add(n)
	}
	members := make(map[*graph.Node]digest)
	for _, n := range nodes {
		if group := groups.of(n); group != nil {
			members[group] = chain(members[group], digests[n])
		}
	}
	for _, n := range nodes {
		digests[n] = chain(members[groups.of(n)], digests[n])
	}
	return digests
}

func chain(a, b digest) digest { return sha256.Sum256(append(a[:], b[:]...)) }

// sumGroups joins the nodes that depend on a common sum of floats. It is a union-find forest.
type sumGroups map[*graph.Node]*graph.Node

// add takes the nodes in the graph's order.
func (g sumGroups) add(n *graph.Node) {
	if n.IsOrderSensitive() {
		g[n] = n
	}
	for _, arg := range n.Args {
		if root := g.of(arg); root != nil {
			g[root], g[n] = n, n
		}
	}
}

// of returns the node that stands for n's group, or nil if n depends on no such sum.
func (g sumGroups) of(n *graph.Node) *graph.Node {
	for g[n] != n && g[n] != nil {
		g[n] = g[g[n]]
		n = g[n]
	}
	return g[n]
}

// evaluate computes nodes from f's constants, on the device of the first that they need.
// Its results are dense.
func (e *Engine) evaluate(ctx context.Context, f Trace, nodes []*graph.Node) (results []Value, err error) {
	var from []Value
	work := graph.Body{Graph: f.Graph, Outputs: nodes}
	live := work.Live()
	inputs := slices.DeleteFunc(slices.Clone(f.Inputs), func(n *graph.Node) bool { return !live[n.ID] })
	for _, n := range inputs {
		from = append(from, f.constant(n))
	}
	if work, err = work.Rewrite(meter.New(ctx), graph.Rewrite{Inputs: inputs}); err != nil {
		return nil, err
	}
	d := from[0].Buffer.Device()
	planned, err := e.Plan(ctx, Trace{Body: work}, access.HAL.Target(d))
	if err != nil {
		return nil, Blame(d, err)
	}
	program, err := e.Compile(ctx, planned, d)
	if err != nil {
		return nil, err
	}
	args, copies, err := e.mirrorAll(ctx, from, d)
	if err != nil {
		return nil, err
	}
	defer ReleaseAll(copies)
	results = make([]Value, len(nodes))
	if err := program.Run(ctx, args, nil, results); err != nil {
		return nil, err
	}
	for i := 0; i < len(results) && err == nil; i++ {
		if v := results[i]; !v.Layout.Dense { // it turned out to be a view of a constant
			results[i], err = e.Densify(ctx, v)
			v.Release()
		}
		if err == nil {
			err = results[i].Wait(ctx)
		}
	}
	if err != nil {
		ReleaseAll(results)
		return nil, err
	}
	return results, nil
}
