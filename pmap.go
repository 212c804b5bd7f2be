package weft

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/front/trace"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/collective"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/cache"
	"github.com/weft/weft/internal/sys/fault"
)

// PMapOption configures [PMap].
type PMapOption func(*mapping)

// InAxes gives the axis that each argument is mapped over, or [NoAxis] for one that
// every replica gets whole. A single axis stands for all, and the default is 0.
func InAxes(axes ...int) PMapOption { return func(m *mapping) { m.in = slices.Clone(axes) } }

// OutAxes gives the axis of each result along which the replicas' values lie, or
// [NoAxis] for one that is replica 0's value, replicated. A single axis stands for
// all, and the default is 0.
func OutAxes(axes ...int) PMapOption { return func(m *mapping) { m.out = slices.Clone(axes) } }

// mapping is the extra state of a function from PMap.
type mapping struct {
	group   *Group
	body    func(Axis, ...*Array) []*Array
	in, out []int
	plans   *cache.Cache[*collective.Mapped]
}

// PMap returns the program that runs f on each of a group's devices at once. It is
// traced once for all of them, as by [Compile].
//
// A mapped axis must have a position for each of the group's devices in this
// process, and each replica gets the array at its own, without that axis. Arguments
// may be on any device. Results stay on the group's, where the next call takes
// them as they are. They are ordinary arrays: any other use gathers one to the first device.
//
// Call returns when the work has ended. If a replica fails, all stop, and the error
// names its device.
//
// [Runtime.NextKey] gives each replica a key of its own. A key that they all get
// whole gives them all the same numbers, unless [Axis.Index] is folded into it.
func PMap(g *Group, f func(ax Axis, in ...*Array) []*Array, opts ...PMapOption) *Program {
	m := &mapping{group: g, body: f, in: []int{0}, out: []int{0}}
	for _, apply := range opts {
		if apply != nil {
			apply(m)
		}
	}
	p := &Program{function: &function{name: "pmap", mapping: m}}
	switch {
	case !g.exists():
		p.err = blame(p.name, errNoGroup)
	case f == nil:
		p.err = blame(p.name, errNoFunction)
	default:
		p.rt = g.home
	}
	m.plans = cache.New[*collective.Mapped](defaultMaxTraces).CountEvictions(p.rt.evictions())
	return p
}

var errMappedInTrace = fault.New(fault.Unsupported, "a program from PMap cannot be called inside a compiled function; call that inside it")

func (p *Program) callMapped(ctx context.Context, into, args []*Array) ([]*Array, error) {
	g := p.mapping.group
	values := make([]exec.Value, len(g.group.Devices)*len(args)) // by replica, and then by argument
	defer exec.ReleaseAll(values)
	// A process that cannot make the call must still tell the others so.
	plan, call, intent := p.intend(ctx, args, values)
	turn, err := g.group.Transport.Begin(cmp.Or(ctx, context.Background()), intent)
	if err != nil {
		return nil, err
	}
	outputs, err := g.run(ctx, plan, call, args, values)
	if err == nil && !turn.Alike {
		err = call.BroadcastResults(ctx, outputs, plan.LocalResults.Outputs)
	}
	if err = g.group.Transport.End(err); err != nil {
		return nil, err
	}
	parts := slices.Grow(make([]exec.Value, 0, 4), len(outputs))[:len(outputs)]
	for j, axis := range plan.Axes {
		for i := range parts {
			parts[i] = outputs[i][j]
		}
		x := g.adopt(parts, axis, plan.Layouts[j])
		if axis == NoAxis && turn.Number != 0 {
			x.shards.stamp = turn.Number<<24 + uint64(j)
		}
		into = append(into, x)
	}
	return into, nil
}

// intend does the part of a call that needs no other process. The intent, which may hold
// a failure, is what this process then compares with the others.
func (p *Program) intend(ctx context.Context, args []*Array, values []exec.Value) (plan *collective.Mapped, call *collective.Call, intent collective.Intent) {
	home, err := p.place(ctx, args)
	if err == nil && (home.trace != nil || home.shared.callerIsTraced()) {
		err = errMappedInTrace
	}
	if err == nil {
		plan, call, err = p.prepareMapped(ctx, args, values)
	}
	if err == nil {
		intent.Program = plan.Program
		intent.Common, err = plan.LocalResults.Digest(ctx, call.Engine, values, func(j int) uint64 { return args[j].stamp() })
	}
	intent.Err = err
	return plan, call, intent
}

// run returns each replica's outputs.
func (g *Group) run(ctx context.Context, plan *collective.Mapped, call *collective.Call, args []*Array, values []exec.Value) (_ [][]exec.Value, err error) {
	size, first := g.group.Transport.Replicas()
	keys, err := g.home.drawKeys(size * plan.Keys)
	if err != nil {
		return nil, err
	}
	for i := range g.group.Devices {
		call.Bind(i, values[i*len(args):][:len(args)], append([]uint64{uint64(first + i)}, keys[2*plan.Keys*(first+i):][:2*plan.Keys]...))
	}
	donated, err := g.home.shared.consume(args)
	if err != nil {
		return nil, err
	}
	outputs, err := call.Run(ctx)
	return outputs, launched(donated, err)
}

func (p *Program) explainMapped(ctx context.Context, args []*Array) (string, error) {
	values := make([]exec.Value, len(p.mapping.group.group.Devices)*len(args))
	defer exec.ReleaseAll(values)
	_, call, err := p.prepareMapped(ctx, args, values)
	if err != nil {
		return "", err
	}
	return call.Explain(), nil
}

// prepareMapped fills in each replica's values, and compiles the function for them.
func (p *Program) prepareMapped(ctx context.Context, args []*Array, values []exec.Value) (*collective.Mapped, *collective.Call, error) {
	m, axes := p.mapping, make([]int, len(args))
	for j, x := range args {
		axis, err := layout.AxisFor("InAxes", m.in, j, len(args))
		if err != nil {
			return nil, nil, err
		}
		if axes[j], err = m.group.checkAxis(x, axis); err != nil {
			return nil, nil, fmt.Errorf("argument %d: %w", j, err)
		}
	}
	key := make([]byte, 0, 128)
	for j, x := range args {
		err := m.group.distribute(ctx, x, axes[j], func(i int, v exec.Value) {
			v.Donated = x.isDonated()
			values[i*len(args)+j] = v
		})
		if err != nil {
			return nil, nil, err
		}
		key = append(key, values[j].Layout.Key...)
	}
	plan, ok := m.plans.Get(key)
	if !ok {
		var err error
		plan, err = trace.Once(ctx, &p.recursion, m.plans, string(key), func() (*collective.Mapped, error) {
			return p.traceMapped(ctx, values[:len(args)], axes)
		})
		if err != nil {
			return nil, nil, err
		}
	}
	call, err := plan.Prepare(ctx, &m.group.group)
	return plan, call, err
}

// traceMapped plans the function for one replica's values, which were mapped over some axes.
func (p *Program) traceMapped(ctx context.Context, values []exec.Value, in []int) (*collective.Mapped, error) {
	m := p.mapping
	// Processes must have the same program, but each may close over arrays that it works out in its own way.
	spansProcesses := m.group.Size() > len(m.group.group.Devices)
	recording := m.group.home.newTrace(ctx, traceConfig{Eager: spansProcesses})
	t, err := p.record(p.rt.shared, recording, asReplica(recording, m.body, m.group.Size()), exec.Layouts(values))
	if err != nil {
		return nil, err
	}
	plan, err := m.group.group.Map(ctx, t, in, m.out)
	if err != nil {
		exec.ReleaseAll(t.Constants)
	}
	return plan, err
}

// asReplica returns f as the function that t is to trace for one of some number of
// replicas. The replica's index is the graph's first parameter.
func asReplica(t *tracing, f func(Axis, ...*Array) []*Array, replicas int) func(...*Array) []*Array {
	return func(in ...*Array) []*Array {
		index, err := t.Extend(nil, func(g *graph.Graph, _ []*graph.Node) ([]*graph.Node, error) {
			return []*graph.Node{g.ReplicaIndex()}, nil
		})
		if err != nil {
			return []*Array{failed("pmap", err)}
		}
		return f(Axis{index[0], replicas}, in...)
	}
}
