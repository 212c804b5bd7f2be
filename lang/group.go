package lang

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/cache"
	"github.com/weft/weft/internal/sys/fault"
)

// Across returns the program that runs on all of a group's devices at once, as by
// [weft.PMap]. Each gets an equal share of the rows of the inputs that are named,
// and the others whole. The script's collectives, such as psum, act on the group.
//
// A result that is the same on every device is returned once, and one that has each
// device's rows is joined along them. Any other, such as the plain sum of a sharded
// input, would be only a part of the answer, and is an [*Error]. The rows must divide
// evenly if the script has a collective.
//
// If the group spans processes, all make the same calls with the same, whole inputs.
// Of a sharded [weft.Source], each reads only its own devices' rows. A result that has
// rows is joined in the process of the first device, and its Array is nil in the others.
func (p *Program) Across(g *weft.Group, sharded ...string) *Program {
	if p == nil {
		return nil
	}
	across := p.script.Compile(p.rt)
	across.sharing = &sharing{g, slices.Clone(sharded)}
	return across
}

// sharing is how a program's inputs are shared out.
type sharing struct {
	group   *weft.Group
	sharded []string
}

func (p *Program) newGroupRunner(b binding) (runner, error) {
	if p.sharing.group.Size() == 0 {
		return nil, fault.New(fault.Argument, "the group is nil, or did not come from a runtime")
	}
	sharded, err := b.choose("shard", p.sharing.sharded)
	if err != nil {
		return nil, err
	}
	g := p.sharing.group
	return &groupRunner{p, b, sharded, g, cache.New[*groupPlan](maxVariants), cache.New[*weft.Program](maxVariants * g.Size())}, nil
}

// groupRunner is a runner on a group. What its results mean depends on its arguments' shapes.
type groupRunner struct {
	program *Program
	binding
	sharded  []bool // for each of the binding's arrays
	group    *weft.Group
	plans    *cache.Cache[*groupPlan]
	couriers *cache.Cache[*weft.Program]
}

// groupPlan is a script for one set of shapes and types.
type groupPlan struct {
	*weft.Program
	axes   []int          // along which each result has rows, or weft.NoAxis
	shapes []layout.Shape // of the whole results
}

func (r *groupRunner) isSharded(arg int) bool {
	return arg < len(r.sharded) && r.sharded[arg]
}

// share returns how many of some rows each device gets.
func (r *groupRunner) share(rows int) int { return (rows + r.group.Size() - 1) / r.group.Size() }

func (r *groupRunner) Call(ctx context.Context, args []weft.Source) ([]*array, error) {
	plan, dealt, err := r.prepare(ctx, args)
	if err != nil {
		return nil, err
	}
	results, err := plan.Call(ctx, dealt.arrays...)
	dealt.free()
	for i := 0; i < len(results) && err == nil; i++ {
		if plan.axes[i] != weft.NoAxis {
			results[i], err = r.join(ctx, results[i], plan.axes[i], plan.shapes[i][plan.axes[i]])
		}
	}
	if err != nil {
		freeAll(results)
		return nil, err
	}
	return results, nil
}

func (r *groupRunner) Explain(ctx context.Context, args []weft.Source) (string, error) {
	plan, dealt, err := r.prepare(ctx, args)
	if err != nil {
		return "", err
	}
	defer dealt.free()
	return plan.Explain(ctx, dealt.arrays...)
}

// prepare returns the plan for args, and the arguments that the plan takes.
func (r *groupRunner) prepare(ctx context.Context, args []weft.Source) (*groupPlan, arguments, error) {
	layouts := make([]*layout.Layout, len(args))
	var key strings.Builder
	for i, source := range args {
		if x, ok := source.(*array); ok && x.Err() != nil {
			return nil, arguments{}, fmt.Errorf("input: %w", x.Err())
		}
		layouts[i] = layout.Dense(source.DType(), source.Shape())
		key.WriteString(layouts[i].Key)
	}
	plan, err := r.plans.Load(context.Background(), key.String(), func() (*groupPlan, error) { return r.plan(layouts) })
	if err != nil {
		return nil, arguments{}, err
	}
	rt := r.program.rt.On(r.group.Devices()[0])
	dealt, err := readAll(args, func(i int, source weft.Source) (*array, error) {
		if r.isSharded(i) {
			return r.deal(ctx, rt, source)
		}
		return readWhole(ctx, rt, source)
	})
	return plan, dealt, err
}

func (r *groupRunner) plan(args []*layout.Layout) (*groupPlan, error) {
	axes, shapes, err := r.study(args)
	if err != nil {
		return nil, err
	}
	in := slices.Repeat([]int{weft.NoAxis}, len(args))
	for i := range in {
		if r.isSharded(i) {
			in[i] = 0
		}
	}
	return &groupPlan{weft.PMap(r.group, r.replica(func(*evaluator) {}), weft.InAxes(in...), weft.OutAxes(axes...)), axes, shapes}, nil
}

// replica returns the script as a function for each device to run.
func (r *groupRunner) replica(prepare func(*evaluator)) func(weft.Axis, ...*array) []*array {
	return func(ax weft.Axis, in ...*array) []*array {
		return r.program.body(r.binding, func(e *evaluator) {
			e.replicas = &ax
			prepare(e)
		})(in...)
	}
}
