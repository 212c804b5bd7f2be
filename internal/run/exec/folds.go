package exec

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"weak"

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

	// latest keeps the constants of the last plan for the next, even if that one's trace has evicted it.
	latest *constants
}

// digest names a computation on particular arrays.
type digest [sha256.Size]byte

// folded is a value that was computed from constants. The collector frees it.
type folded struct {
	Value
	// Once a plan has packed the value, that is a stand-in, and this keeps the copy.
	packed *packed
}

// replace lets go of f's value, which a plan has packed. It does nothing if f is nil.
func (f *folded) replace(standIn Value, p *packed) {
	if f != nil && f.packed == nil {
		f.Release()
		f.Value, f.packed = standIn.Again(), p
	}
}

// sweep forgets what has been collected. It also makes the map, the first time.
func (f *Folds) sweep() {
	if f.values == nil {
		f.values = make(map[digest]weak.Pointer[folded])
	}
	maps.DeleteFunc(f.values, func(_ digest, p weak.Pointer[folded]) bool { return p.Value() == nil })
}

// constant returns the value of one of the last inputs.
func (t Trace) constant(input *graph.Node) Value {
	return t.Constants[input.Slot()-len(t.Inputs)+len(t.Constants)]
}

// fold finds or computes each of the nodes. The caller holds the lock of f's Folds.
func (e *Engine) fold(ctx context.Context, f Trace, nodes []*graph.Node) ([]*folded, error) {
	if len(nodes) == 0 {
		return nil, nil
	}
	folds := f.Folds
	folds.sweep()

	digests, found := f.digests(nodes), make([]*folded, len(nodes))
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
			found[i], results = &folded{Value: results[0]}, results[1:]
			folds.values[digests[n]] = weak.Make(found[i])
		}
	}
	return found, nil
}

// digests returns one for each of the nodes. Those that share a sum of floats must be computed
// together, since another kernel might round it differently. So each one's digest covers the others.
func (t Trace) digests(nodes []*graph.Node) map[*graph.Node]digest {
	digests, live := make(map[*graph.Node]digest), graph.Body{Graph: t.Graph, Outputs: nodes}.Live()
	var key []byte
	groups := make(sumGroups)
	for _, n := range t.Nodes {
		if !live[n.ID] {
			continue
		}
		if n.Kind == graph.Input { // whose slot differs from trace to trace
			v := t.constant(n)
			key = fmt.Appendf(key[:0], "%c%d %d %s", graph.Input, ContentsOf(v.Buffer).serial, v.Offset, v.Layout.Key)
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
	if from, err = Restore(ctx, from); err != nil {
		return nil, err
	}
	defer ReleaseAll(from)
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
